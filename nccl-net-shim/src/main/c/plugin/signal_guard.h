/*
 * Shares the fault signals and SIGPIPE between the host and a JVM that we started.
 *
 * Compiled Java code stops at a safepoint by faulting on purpose, and hosts replace the SIGSEGV handler whenever they
 * like. So a dispatcher stands in front of whatever the host installed: the JVM sees a fault first, and the host gets
 * the rest as if we were not there. Until signal_guard_install, the checks do nothing.
 */
#ifndef BRAID_SIGNAL_GUARD_H
#define BRAID_SIGNAL_GUARD_H

#include <signal.h>
#include <stdbool.h>

/* libjvm's JVM_handle_linux_signal: nonzero if the signal was the JVM's. */
typedef int jvm_signal_handler(int number, siginfo_t *info, void *context, int abort_if_foreign);

/* What the dispatcher asks about the thread that got a signal. */
struct signal_guard_queries {
    /* Whether it is inside a call into Java. Must be safe in the handler of a fault. */
    bool (*is_in_call)(void);
    /* Whether Java started it. Asked only for SIGPIPE. */
    bool (*belongs_to_jvm)(void);
};

/* Comes before the JVM starts, which must be told to leave installed handlers alone. */
void signal_guard_install(jvm_signal_handler *handler, struct signal_guard_queries queries);

/* Comes after the attempt to start: gives back the signals that a JVM takes in order to ignore them. */
void signal_guard_restore_ignored(void);

/* Puts the dispatcher back in front of SIGSEGV if need be, at the cost of one system call. */
void signal_guard_check_faults(void);

/* The same for every guarded signal. */
void signal_guard_check_all(void);

#endif
