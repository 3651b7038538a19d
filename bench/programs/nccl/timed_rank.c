/*
 * One process of an allreduce that is timed from its first operation, for the scenarios of nccl-compare.
 *
 *   timed_rank LIBNCCL NEW_FILE RANK RANKS SECONDS BYTES noise|gradients
 *
 * The ranks meet in NEW_FILE, never through the network that is being measured. Each prints "operations" with the
 * seconds of each, and "cpu" with the CPU seconds of all threads but this one, which spins while it waits for the GPU.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "rank.h"

enum { MIN_OPERATIONS = 3, MAX_OPERATIONS = 65536 };

struct shared {
    unique_id job_id;
    atomic_int arrivals;
    /* 0 until rank 0 is about to start the last one. No other rank can finish that before it sees the count. */
    atomic_int operation_count;
};

static struct shared *map_shared(const char *path) {
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || ftruncate(file, sizeof(struct shared)) != 0) fail("cannot make %s: %s", path, strerror(errno));
    struct shared *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED) fail("cannot map %s: %s", path, strerror(errno));
    return shared;
}

static void barrier(struct shared *shared, int ranks) {
    int complete_at = (shared->arrivals++ / ranks + 1) * ranks;
    while (shared->arrivals < complete_at) usleep(100);
}

static double other_threads_cpu_s(void) {
    struct timespec all, own;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
    return (double)(all.tv_sec - own.tv_sec) + (double)(all.tv_nsec - own.tv_nsec) / 1e9;
}

int main(int argc, char **argv) {
    if (argc != 8) fail("usage: timed_rank LIBNCCL NEW_FILE RANK RANKS SECONDS BYTES noise|gradients");
    struct shared *shared = map_shared(argv[2]);
    struct rank self = {.index = atoi(argv[3]), .gradients = strcmp(argv[7], "gradients") == 0};
    int ranks = atoi(argv[4]);
    size_t bytes = strtoull(argv[6], NULL, 10);

    cuda_open();
    rank_load_nccl(&self, argv[1], 0);
    rank_allocate(&self, bytes);
    if (self.index == 0) CHECK(self.get_unique_id(&shared->job_id));
    barrier(shared, ranks);
    fputs("connecting\n", stderr);
    CHECK(self.init_rank(&self.comm, ranks, shared->job_id, self.index));
    /* One element makes CUDA load NCCL's kernels, which takes as long on any network. */
    rank_queue_allreduce(&self, sizeof(float));
    rank_synchronize(&self);
    barrier(shared, ranks);
    fputs("measuring\n", stderr);

    static double seconds[MAX_OPERATIONS];
    int count = 0;
    double cpu_before_s = other_threads_cpu_s(), last_s = now_s(), end_s = last_s + atof(argv[5]);
    do {
        if (self.index == 0 && count + 1 >= MIN_OPERATIONS && (last_s >= end_s || count + 1 == MAX_OPERATIONS)) {
            shared->operation_count = count + 1;
        }
        rank_queue_allreduce(&self, bytes);
        rank_synchronize(&self);
        double finished_s = now_s();
        seconds[count++] = finished_s - last_s;
        last_s = finished_s;
    } while (count != shared->operation_count);
    double cpu_s = other_threads_cpu_s() - cpu_before_s;
    /* Checking would take a core from a rank that is still being timed. */
    barrier(shared, ranks);
    rank_check_last_result(&self, ranks, bytes);

    printf("\ncpu %.6f\noperations", cpu_s > 0 ? cpu_s : 0);
    for (int i = 0; i < count; i++) printf(" %.6f", seconds[i]);
    putchar('\n');
    fflush(stdout);
    barrier(shared, ranks);
    _exit(0);
}
