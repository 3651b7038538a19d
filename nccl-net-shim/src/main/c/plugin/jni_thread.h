/* Attaches the host's threads to the JVM as daemons on their first call, and detaches them when they end. */
#ifndef BRAID_JNI_THREAD_H
#define BRAID_JNI_THREAD_H

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

struct jni_thread {
    JNIEnv *env;
    /* False if the host attached the thread, and so may detach it between two calls. */
    bool attached_by_us;
    volatile bool in_call;
    int64_t left_ns;
    int64_t checked_ns;
};

/* Once, before any thread enters. */
bool jni_thread_init(JavaVM *vm);

/*
 * Makes it safe for this thread to run Java code. NULL if it cannot be attached. A call that is `amid_transfer` checks
 * the signal handlers only once a millisecond: a host must not change them while a request is open.
 */
struct jni_thread *jni_thread_enter(bool amid_transfer);

void jni_thread_leave(struct jni_thread *caller);

/* For signal handlers. */
bool jni_thread_is_in_call(void);

/* Whether Java started this thread. It may allocate, so it is not for the handler of a fault. */
bool jni_thread_belongs_to_jvm(void);

#endif
