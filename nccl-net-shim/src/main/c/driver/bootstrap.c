#include "bootstrap.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util.h"

/* Byte 0 says that a rank has failed. Then each gather has, per rank, a payload and a "written" byte. */
static int shared_file;
static off_t file_end = 1;
static int rank, ranks;
static unsigned timeout_seconds;
static char timeout_message[128];

static bool is_marked(off_t at) {
    char mark = 0;
    return pread(shared_file, &mark, 1, at) == 1 && mark != 0;
}

static void announce_failure(void) {
    if (pwrite(shared_file, "!", 1, 0) != 1) {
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

void bootstrap_note_progress(double now) {
    static double noted_at;
    if (now - noted_at > 0.25) {
        noted_at = now;
        alarm(timeout_seconds);
    }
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

int bootstrap_join(const struct options *options) {
    char path[PATH_MAX] = "a file in memory";
    if (options->folder != NULL) {
        snprintf(path, sizeof path, "%s/bootstrap", options->folder);
    }
    shared_file = options->folder != NULL ? open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)
                                          : memfd_create("bootstrap", MFD_CLOEXEC);
    EXPECT(shared_file >= 0, "cannot open %s: %s", path, strerror(errno));
    ranks = options->ranks;
    rank = options->rank >= 0 ? options->rank : fork_ranks();
    fail_as(rank, announce_failure);

    timeout_seconds = (unsigned)options->timeout_seconds;
    snprintf(timeout_message, sizeof timeout_message,
             "braid-plugin-driver: rank %d: no progress for %u s (--timeout)\n", rank, timeout_seconds);
    signal(SIGALRM, on_timeout);
    bootstrap_barrier();
    return rank;
}

void *bootstrap_all_gather(const void *mine, size_t size_bytes) {
    off_t stride = (off_t)size_bytes + 1, own = file_end + rank * stride;
    EXPECT(!is_marked(own + stride - 1), "--dir has been used by this rank before: give each run an empty folder");
    EXPECT(pwrite(shared_file, mine, size_bytes, own) == stride - 1
               && pwrite(shared_file, "+", 1, own + stride - 1) == 1,
           "cannot write to --dir: %s", strerror(errno));
    alarm(timeout_seconds);
    char *all = allocate((size_t)ranks, size_bytes + 1);
    for (int other = 0; other < ranks; other++, file_end += stride) {
        while (!is_marked(file_end + stride - 1)) {
            EXPECT(!is_marked(0), "another rank has failed");
            sleep_seconds(0.0005);
        }
        EXPECT(pread(shared_file, all + (size_t)other * size_bytes, size_bytes, file_end) == stride - 1,
               "cannot read from --dir: %s", strerror(errno));
    }
    alarm(timeout_seconds);
    return all;
}

int bootstrap_rank(void) {
    return rank;
}

int bootstrap_rank_count(void) {
    return ranks;
}

void bootstrap_barrier(void) {
    free(bootstrap_all_gather("", 0));
}

void bootstrap_all_reduce(double *values, size_t count, enum reduction reduction) {
    double *all = bootstrap_all_gather(values, count * sizeof *values);
    memcpy(values, all, count * sizeof *values);
    for (size_t i = count; i < (size_t)ranks * count; i++) {
        double *value = &values[i % count];
        *value = reduction == REDUCE_SUM ? *value + all[i] : all[i] > *value ? all[i] : *value;
    }
    free(all);
}

double bootstrap_sum(double own) {
    bootstrap_all_reduce(&own, 1, REDUCE_SUM);
    return own;
}

double bootstrap_largest(double own) {
    bootstrap_all_reduce(&own, 1, REDUCE_LARGEST);
    return own;
}
