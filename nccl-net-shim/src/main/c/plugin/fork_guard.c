#include "fork_guard.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <unistd.h>

/* Linux's default ceiling for a process; the kernel hands out the lowest free number. */
enum { MAX_DESCRIPTORS = 1 << 20, WORD_BITS = 64 };

bool fork_guard_in_child;

/* A bit per descriptor and no lock, since a child can wait for none. */
static _Atomic uint64_t ours[MAX_DESCRIPTORS / WORD_BITS];
static atomic_int words_used;

static void after_fork_in_child(void) {
    fork_guard_in_child = true;
    for (int word = 0; word < words_used; word++) {
        /* Cleared, or a grandchild would lose whatever the child opens under these numbers. */
        for (uint64_t bits = atomic_exchange(&ours[word], 0); bits != 0; bits &= bits - 1) {
            close(word * WORD_BITS + __builtin_ctzll(bits));
        }
    }
}

static void install(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

void fork_guard_install(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}

void fork_guard_add(int descriptor) {
    /* posix_spawn and vfork run no fork handlers. */
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    if (descriptor < 0 || descriptor >= MAX_DESCRIPTORS) {
        return;
    }
    int word = descriptor / WORD_BITS;
    int used = words_used;
    while (used <= word && !atomic_compare_exchange_weak(&words_used, &used, word + 1)) {
    }
    atomic_fetch_or(&ours[word], UINT64_C(1) << descriptor % WORD_BITS);
}

void fork_guard_remove(int descriptor) {
    if (descriptor >= 0 && descriptor < MAX_DESCRIPTORS) {
        atomic_fetch_and(&ours[descriptor / WORD_BITS], ~(UINT64_C(1) << descriptor % WORD_BITS));
    }
}
