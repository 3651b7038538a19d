#include "callers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "fork_guard.h"
#include "signal_guard.h"

/* A thread that comes back sooner than this has not been changing handlers; a polling loop mostly does. */
#define SHORT_ABSENCE_NS 1500

/* Catches the changes that other threads make. */
#define CHECK_PERIOD_NS 1000000

static JavaVM *_Atomic jvm;

/* Not a thread-local variable: in a loaded library, the first use of one allocates, which a signal handler must not. */
static pthread_key_t caller_key;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void thread_ended(void *record) {
    struct caller *caller = record;
    JavaVM *vm = jvm;
    if (caller->attached_by_us && !fork_guard_in_child) {
        signal_guard_check_faults();
        (*vm)->DetachCurrentThread(vm);
    }
    free(caller);
}

bool callers_use(JavaVM *vm) {
    if (pthread_key_create(&caller_key, thread_ended) != 0) {
        return false;
    }
    jvm = vm;
    return true;
}

static bool attach(struct caller *caller) {
    JavaVM *vm = jvm;
    if ((*vm)->GetEnv(vm, (void **)&caller->env, JNI_VERSION_1_8) == JNI_OK) {
        return true;
    }
    JavaVMAttachArgs arguments = {.version = JNI_VERSION_1_8, .name = "braid-caller"};
    caller->attached_by_us = (*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&caller->env, &arguments) == JNI_OK;
    return caller->attached_by_us;
}

struct caller *callers_enter(void) {
    struct caller *caller = pthread_getspecific(caller_key);
    if (caller == NULL) {
        caller = calloc(1, sizeof *caller);
        if (caller == NULL || pthread_setspecific(caller_key, caller) != 0) {
            free(caller);
            return NULL;
        }
    }
    int64_t entered_ns = now_ns();
    if (entered_ns - caller->checked_ns >= CHECK_PERIOD_NS) {
        caller->checked_ns = entered_ns;
        signal_guard_check_all();
    } else if (entered_ns - caller->left_ns >= SHORT_ABSENCE_NS) {
        signal_guard_check_faults();
    }
    if (!caller->attached_by_us && !attach(caller)) {
        return NULL;
    }
    caller->in_call = true;
    return caller;
}

void callers_leave(struct caller *caller) {
    caller->in_call = false;
    caller->left_ns = now_ns();
}

bool callers_thread_is_in_call(void) {
    struct caller *caller = jvm == NULL ? NULL : pthread_getspecific(caller_key);
    return caller != NULL && caller->in_call;
}

bool callers_thread_belongs_to_jvm(void) {
    JavaVM *vm = jvm;
    void *env;
    return vm != NULL && pthread_getspecific(caller_key) == NULL && (*vm)->GetEnv(vm, &env, JNI_VERSION_1_8) == JNI_OK;
}
