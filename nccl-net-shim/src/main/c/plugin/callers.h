/* The host's threads as guests of the JVM: attached as daemons on their first call, detached when they end. */
#ifndef BRAID_CALLERS_H
#define BRAID_CALLERS_H

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

struct caller {
    JNIEnv *env;
    /* False if the host attached the thread, and so may detach it between two calls. */
    bool attached_by_us;
    volatile bool in_call;
    int64_t left_ns;
    int64_t checked_ns;
};

/* Once, before any thread enters. */
bool callers_use(JavaVM *vm);

/* Makes it safe for this thread to run Java code. NULL if it cannot be attached. */
struct caller *callers_enter(void);

void callers_leave(struct caller *caller);

/* For signal handlers. */
bool callers_thread_is_in_call(void);

/* Whether Java started this thread. It may allocate, so it is not for the handler of a fault. */
bool callers_thread_belongs_to_jvm(void);

#endif
