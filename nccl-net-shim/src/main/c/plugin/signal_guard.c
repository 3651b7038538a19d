#include "signal_guard.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "fork_guard.h"

/*
 * Hosts save the handler that they replace, to call or restore it later. Each distinct host action therefore gets a
 * dispatcher of its own, which stands for that action for good. With a single dispatcher, a crash handler that
 * restores its predecessor and raises the signal again would be called for ever.
 */
#define EACH_SLOT(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) \
    X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
enum { SLOTS = 32 };

static const int GUARDED[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPIPE};
static const int IGNORED_BY_JVM[] = {SIGPIPE, SIGXFSZ};

/* Written before jvm_handler, without which no dispatcher is installed. */
static struct signal_guard_queries current_thread;
static jvm_signal_handler *_Atomic jvm_handler;
static struct sigaction before_jvm[sizeof IGNORED_BY_JVM / sizeof *IGNORED_BY_JVM];
static atomic_bool terminating;

static pthread_mutex_t slots_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction host_actions[SLOTS];
static int slots_used;

static void pass_to_host(const struct sigaction *host, int number, siginfo_t *info, void *context) {
    const struct sigaction fatal = {.sa_handler = SIG_DFL};
    bool is_fault = number != SIGPIPE && info->si_code > 0;
    if (host->sa_handler == SIG_IGN && !is_fault) {
        return;
    }
    if (host->sa_handler == SIG_DFL || host->sa_handler == SIG_IGN) {
        terminating = true;
        sigaction(number, &fatal, NULL);
        /* A fault recurs on return, which keeps its address in the core dump. */
        if (!is_fault) {
            raise(number);
        }
        return;
    }
    if (host->sa_flags & SA_RESETHAND) {
        sigaction(number, &fatal, NULL);
    }
    if (host->sa_flags & SA_SIGINFO) {
        host->sa_sigaction(number, info, context);
    } else {
        host->sa_handler(number);
    }
}

static bool is_ours(const struct sigaction *host, int number, siginfo_t *info, void *context) {
    if (fork_guard_in_child) {
        return false;
    }
    if (number == SIGPIPE) {
        return current_thread.is_in_call() || current_thread.belongs_to_jvm();
    }
    /* The JVM's crash report is worth having for a crash in our own call that the host would not report. */
    bool report = host->sa_handler == SIG_DFL && current_thread.is_in_call();
    return info->si_code > 0 && jvm_handler(number, info, context, report) != 0;
}

static void dispatch(int slot, int number, siginfo_t *info, void *context) {
    const struct sigaction *host = &host_actions[slot];
    int saved_errno = errno;
    /* A host that chains by calling us as a plain handler may pass no details. */
    siginfo_t unknown = {.si_signo = number, .si_code = SI_USER};
    bool handled = info != NULL && context != NULL && is_ours(host, number, info, context);
    errno = saved_errno;
    if (!handled) {
        pass_to_host(host, number, info != NULL ? info : &unknown, context);
    }
}

#define DEFINE_DISPATCHER(slot) \
    static void dispatch_##slot(int number, siginfo_t *info, void *context) { dispatch(slot, number, info, context); }
EACH_SLOT(DEFINE_DISPATCHER)

#define NAME_DISPATCHER(slot) dispatch_##slot,
static void (*const DISPATCHERS[SLOTS])(int, siginfo_t *, void *) = {EACH_SLOT(NAME_DISPATCHER)};

static int slot_of_dispatcher(const struct sigaction *action) {
    for (int slot = 0; slot < SLOTS; slot++) {
        if (action->sa_sigaction == DISPATCHERS[slot]) {
            return slot;
        }
    }
    return -1;
}

static int slot_for(const struct sigaction *host) {
    for (int slot = 0; slot < slots_used; slot++) {
        if (host_actions[slot].sa_handler == host->sa_handler && host_actions[slot].sa_flags == host->sa_flags) {
            return slot;
        }
    }
    /* Once the slots run out, the last one follows the newest action. */
    int slot = slots_used < SLOTS ? slots_used++ : SLOTS - 1;
    host_actions[slot] = *host;
    return slot;
}

static bool is_guarded(int number, const struct sigaction *action) {
    /* A dispatcher that the host restored through signal() has lost SA_SIGINFO. */
    return (slot_of_dispatcher(action) >= 0 && (action->sa_flags & SA_SIGINFO))
           || (number == SIGPIPE && action->sa_handler == SIG_IGN);
}

static struct sigaction with_dispatcher(int number, const struct sigaction *host) {
    struct sigaction guarded = *host;
    if (!is_guarded(number, host)) {
        guarded.sa_sigaction = slot_of_dispatcher(host) >= 0 ? host->sa_sigaction : DISPATCHERS[slot_for(host)];
        guarded.sa_flags = SA_SIGINFO | (host->sa_flags & (SA_ONSTACK | SA_NODEFER | SA_RESTART));
    }
    return guarded;
}

/* Returns whether the host had changed the action. */
static bool check(int number) {
    struct sigaction host;
    if (jvm_handler == NULL || sigaction(number, NULL, &host) != 0 || is_guarded(number, &host)) {
        return false;
    }
    pthread_mutex_lock(&slots_lock);
    sigaction(number, NULL, &host);
    /* There is no compare-and-swap for actions: if ours displaced a newer one of the host's, that one is guarded. */
    for (struct sigaction expected = host; !terminating;) {
        struct sigaction guarded = with_dispatcher(number, &host);
        if (sigaction(number, &guarded, &host) != 0 || host.sa_handler == expected.sa_handler) {
            break;
        }
        expected = guarded;
    }
    pthread_mutex_unlock(&slots_lock);
    return true;
}

void signal_guard_check_all(void) {
    for (size_t i = 0; i < sizeof GUARDED / sizeof *GUARDED; i++) {
        check(GUARDED[i]);
    }
}

void signal_guard_check_faults(void) {
    if (check(SIGSEGV)) {
        signal_guard_check_all();
    }
}

void signal_guard_install(jvm_signal_handler *handler, struct signal_guard_queries queries) {
    current_thread = queries;
    jvm_handler = handler;
    signal_guard_check_all();
    for (size_t i = 0; i < sizeof before_jvm / sizeof *before_jvm; i++) {
        sigaction(IGNORED_BY_JVM[i], NULL, &before_jvm[i]);
    }
}

void signal_guard_restore_ignored(void) {
    for (size_t i = 0; i < sizeof before_jvm / sizeof *before_jvm; i++) {
        struct sigaction now;
        Dl_info owner, jvm;
        if (sigaction(IGNORED_BY_JVM[i], NULL, &now) == 0 && dladdr((void *)now.sa_sigaction, &owner) != 0
            && dladdr((void *)jvm_handler, &jvm) != 0 && owner.dli_fbase == jvm.dli_fbase) {
            sigaction(IGNORED_BY_JVM[i], &before_jvm[i], NULL);
        }
    }
}
