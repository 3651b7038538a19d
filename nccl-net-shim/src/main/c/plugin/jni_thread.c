#include "jni_thread.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "fork_guard.h"
#include "jvm_options.h"
#include "signal_guard.h"

/* A thread that comes back sooner than this has not been changing handlers; a polling loop mostly does. */
#define POLLING_GAP_NS 1500

/* Catches the changes that other threads make. */
#define CHECK_PERIOD_NS 1000000

static JavaVM *_Atomic jvm;

/* Not a thread-local variable: in a loaded library, the first use of one allocates, which a signal handler must not. */
static pthread_key_t thread_key;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void thread_ended(void *record) {
    struct jni_thread *thread = record;
    JavaVM *vm = jvm;
    if (thread->attached_by_us && !fork_guard_in_child) {
        signal_guard_check_faults();
        (*vm)->DetachCurrentThread(vm);
    }
    free(thread);
}

bool jni_thread_init(JavaVM *vm) {
    if (pthread_key_create(&thread_key, thread_ended) != 0) {
        return false;
    }
    jvm = vm;
    return true;
}

static bool is_mapped(char *page) {
    unsigned char resident;
    return mincore(page, 1, &resident) == 0;
}

/*
 * HotSpot attaches the main thread by touching the far end of its stack. If a JVM of the host's has put guard pages
 * in the way, the stack cannot grow there, so that memory is mapped for the moment. Returns its size.
 */
static size_t map_behind_foreign_guard(char **start) {
    pthread_attr_t attributes;
    if (syscall(SYS_gettid) != getpid() || pthread_getattr_np(pthread_self(), &attributes) != 0) {
        return 0;
    }
    void *low;
    size_t stack_bytes, page_bytes = (size_t)getpagesize(), hole_bytes = 0;
    pthread_attr_getstack(&attributes, &low, &stack_bytes);
    pthread_attr_destroy(&attributes);
    if (stack_bytes >= JVM_STACK_BYTES || !is_mapped((char *)low - page_bytes)) {
        return 0;
    }
    *start = (char *)low + stack_bytes - JVM_STACK_BYTES;
    while (!is_mapped(*start + hole_bytes)) {
        hole_bytes += page_bytes;
    }
    int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
    return hole_bytes > 0 && mmap(*start, hole_bytes, PROT_READ | PROT_WRITE, flags, -1, 0) == *start ? hole_bytes : 0;
}

static bool attach(struct jni_thread *thread) {
    JavaVM *vm = jvm;
    if ((*vm)->GetEnv(vm, (void **)&thread->env, JNI_VERSION_1_8) == JNI_OK) {
        return true;
    }
    JavaVMAttachArgs arguments = {.version = JNI_VERSION_1_8, .name = "braid-caller"};
    char *mapped = NULL;
    size_t mapped_bytes = map_behind_foreign_guard(&mapped);
    thread->attached_by_us = (*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&thread->env, &arguments) == JNI_OK;
    if (mapped_bytes > 0) {
        munmap(mapped, mapped_bytes);
    }
    return thread->attached_by_us;
}

struct jni_thread *jni_thread_enter(bool amid_transfer) {
    struct jni_thread *thread = pthread_getspecific(thread_key);
    if (thread == NULL) {
        thread = calloc(1, sizeof *thread);
        if (thread == NULL || pthread_setspecific(thread_key, thread) != 0) {
            free(thread);
            return NULL;
        }
    }
    int64_t entered_ns = now_ns();
    if (entered_ns - thread->checked_ns >= CHECK_PERIOD_NS) {
        thread->checked_ns = entered_ns;
        signal_guard_check_all();
    } else if (!amid_transfer && entered_ns - thread->left_ns >= POLLING_GAP_NS) {
        signal_guard_check_faults();
    }
    if (!thread->attached_by_us && !attach(thread)) {
        return NULL;
    }
    thread->in_call = true;
    return thread;
}

void jni_thread_leave(struct jni_thread *thread) {
    thread->in_call = false;
    thread->left_ns = now_ns();
}

bool jni_thread_is_in_call(void) {
    struct jni_thread *thread = jvm == NULL ? NULL : pthread_getspecific(thread_key);
    return thread != NULL && thread->in_call;
}

bool jni_thread_belongs_to_jvm(void) {
    JavaVM *vm = jvm;
    void *env;
    return vm != NULL && pthread_getspecific(thread_key) == NULL && (*vm)->GetEnv(vm, &env, JNI_VERSION_1_8) == JNI_OK;
}
