#include "job.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Byte 0 of the board says that a rank has failed. Then each gather has, per rank, a payload and a "written" byte. */
static int board;
static off_t board_end = 1;
static int rank, ranks;
static unsigned timeout_seconds;
static char timeout_message[128];

static bool is_marked(off_t at) {
    char mark = 0;
    return pread(board, &mark, 1, at) == 1 && mark != 0;
}

static void announce_failure(void) {
    if (pwrite(board, "!", 1, 0) != 1) {
        _exit(1);
    }
}

static void on_timeout(int number) {
    (void)number;
    if (write(STDERR_FILENO, timeout_message, strlen(timeout_message)) > 0) {
        announce_failure();
    }
    _exit(1);
}

void job_progress(void) {
    alarm(timeout_seconds);
}

static _Noreturn void supervise(pid_t *children) {
    int exit_status = 0, status;
    for (pid_t ended; (ended = wait(&status)) > 0;) {
        for (int child = 0; child < ranks; child++) {
            if (children[child] != ended) {
                continue;
            }
            children[child] = 0;
            if (exit_status == 0 && WIFSIGNALED(status)) {
                fprintf(stderr, "braid-plugin-driver: rank %d died: %s\n", child, strsignal(WTERMSIG(status)));
            }
        }
        if (status != 0 && exit_status == 0) {
            exit_status = 1;
            announce_failure();
            /* The others get a moment to give their side of it. */
            sleep_seconds(0.3);
            for (int child = 0; child < ranks; child++) {
                if (children[child] != 0) {
                    kill(children[child], SIGKILL);
                }
            }
        }
    }
    exit(exit_status);
}

static int fork_ranks(void) {
    pid_t *children = allocate((size_t)ranks, sizeof *children);
    for (int child = 0; child < ranks; child++) {
        children[child] = fork();
        EXPECT(children[child] >= 0, "cannot start rank %d: %s", child, strerror(errno));
        if (children[child] == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            free(children);
            return child;
        }
    }
    supervise(children);
}

int job_join(const struct options *options) {
    char path[PATH_MAX] = "a file in memory";
    if (options->folder != NULL) {
        snprintf(path, sizeof path, "%s/board", options->folder);
    }
    board = options->folder != NULL ? open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)
                                    : memfd_create("board", MFD_CLOEXEC);
    EXPECT(board >= 0, "cannot open %s: %s", path, strerror(errno));
    ranks = options->ranks;
    rank = options->rank >= 0 ? options->rank : fork_ranks();
    fail_as(rank, announce_failure);

    timeout_seconds = (unsigned)options->timeout_seconds;
    snprintf(timeout_message, sizeof timeout_message,
             "braid-plugin-driver: rank %d: no progress for %u s (--timeout)\n", rank, timeout_seconds);
    signal(SIGALRM, on_timeout);
    job_barrier();
    return rank;
}

void *job_gather(const void *mine, size_t size_bytes) {
    off_t stride = (off_t)size_bytes + 1, own = board_end + rank * stride;
    EXPECT(!is_marked(own + stride - 1), "--dir has been used by this rank before: give each run an empty folder");
    EXPECT(pwrite(board, mine, size_bytes, own) == stride - 1 && pwrite(board, "+", 1, own + stride - 1) == 1,
           "cannot write to --dir: %s", strerror(errno));
    job_progress();
    char *all = allocate((size_t)ranks, size_bytes + 1);
    for (int other = 0; other < ranks; other++, board_end += stride) {
        while (!is_marked(board_end + stride - 1)) {
            EXPECT(!is_marked(0), "another rank has failed");
            sleep_seconds(0.0005);
        }
        EXPECT(pread(board, all + (size_t)other * size_bytes, size_bytes, board_end) == stride - 1,
               "cannot read from --dir: %s", strerror(errno));
    }
    job_progress();
    return all;
}

void job_barrier(void) {
    free(job_gather("", 0));
}

/* Whether `from` sends to the rank that lies `distance` further round the ring. */
static bool sends(enum pattern pattern, int from, int distance) {
    switch (pattern) {
    case PATTERN_ONEWAY: return distance == ranks / 2 && from < ranks / 2;
    case PATTERN_BOTH: return distance == ranks / 2;
    case PATTERN_ACROSS: return (from < ranks / 2) != ((from + distance) % ranks < ranks / 2);
    case PATTERN_RING: return distance == 1;
    default: return true;
    }
}

static uint64_t seed_of(int source, int target, int index) {
    return (uint64_t)source << 56 | (uint64_t)target << 48 | (uint64_t)index << 32;
}

struct links job_plan_links(const struct net *net, enum pattern pattern, int per_pair) {
    size_t pair_count = (size_t)per_pair;
    size_t most_per_side =
        pair_count * (size_t)(pattern == PATTERN_ALLTOALL || pattern == PATTERN_ACROSS ? ranks - 1 : 1);
    struct link *senders = allocate(2 * most_per_side, sizeof *senders);
    struct link *receivers = allocate(most_per_side, sizeof *receivers);
    struct handle *handles = allocate(pair_count, sizeof *handles);
    int sender_count = 0, receiver_count = 0;
    for (int distance = 1; distance < ranks; distance++) {
        if (pattern != PATTERN_ACROSS && !sends(pattern, 0, distance)) {
            continue;
        }
        int source = (rank - distance + ranks) % ranks, target = (rank + distance) % ranks;
        for (int i = 0; i < per_pair && sends(pattern, source, distance); i++) {
            struct link *link = &receivers[receiver_count++];
            *link = (struct link){.net = net, .seed = seed_of(source, rank, i)};
            MUST(net_listen(net, &handles[i], &link->listener));
        }
        struct handle *all = job_gather(handles, pair_count * sizeof *handles);
        for (int i = 0; i < per_pair && sends(pattern, rank, distance); i++) {
            senders[sender_count++] = (struct link){.net = net,
                                                    .sending = true,
                                                    .handle = all[target * per_pair + i],
                                                    .seed = seed_of(rank, target, i)};
        }
        free(all);
    }
    memcpy(senders + sender_count, receivers, (size_t)receiver_count * sizeof *receivers);
    free(receivers);
    free(handles);
    return (struct links){senders, sender_count + receiver_count};
}

static void open_side(const struct links *links, bool sending) {
    for (bool pending = true; pending; sched_yield()) {
        pending = false;
        for (int i = 0; i < links->count; i++) {
            pending |= links->all[i].sending == sending && !link_try_open(&links->all[i]);
        }
    }
}

static void *accept_all(void *links) {
    open_side(links, false);
    return NULL;
}

void links_open(struct links links, int slot_count, size_t slot_bytes) {
    pthread_t acceptor;
    EXPECT(pthread_create(&acceptor, NULL, accept_all, &links) == 0, "cannot start a thread");
    open_side(&links, true);
    pthread_join(acceptor, NULL);
    for (int i = 0; i < links.count; i++) {
        link_register(&links.all[i], slot_count, slot_bytes);
    }
}

void links_close(struct links links) {
    for (int i = 0; i < links.count; i++) {
        link_close(&links.all[i]);
    }
    free(links.all);
}
