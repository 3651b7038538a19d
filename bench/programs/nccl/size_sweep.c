/*
 * Times NCCL's allreduce through a network on a single GPU, for nccl-compare.
 *
 *   size_sweep LIBNCCL_A LIBNCCL_B WARM_UP_SECONDS SECONDS_PER_SIZE BYTES...
 *
 * Two processes would take turns on the GPU, at milliseconds a turn. So two copies of libnccl run one rank each in
 * this process. Each copy takes itself for another host, and all data goes through the network.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "rank.h"

enum { RANKS = 2, MIN_BATCHES = 5, MAX_BATCHES = 4096 };

static unique_id job_id;
static double warm_up_s, per_size_s;
static size_t sizes[64];
static int size_count;

/* Both ranks meet here, and get rank 0's `proposal`. It spins, as a wake-up costs more than a small allreduce. */
static bool agree(const struct rank *self, bool proposal) {
    static atomic_ulong arrivals;
    static atomic_bool decisions[2];
    unsigned long meeting = atomic_load(&arrivals) / RANKS;
    if (self->index == 0) decisions[meeting % 2] = proposal;
    arrivals++;
    while (arrivals < (meeting + 1) * RANKS) sched_yield();
    return decisions[meeting % 2];
}

/* Queues operations back to back, as nccl-tests does, and returns the seconds that one took. */
static double run_batch(struct rank *self, size_t bytes) {
    int batch = bytes <= 1 << 19 ? 20 : bytes <= 1 << 23 ? 4 : 1;
    double started_s = now_s();
    for (int i = 0; i < batch; i++) rank_queue_allreduce(self, bytes);
    rank_synchronize(self);
    return (now_s() - started_s) / batch;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void measure(struct rank *self, size_t bytes) {
    double seconds[MAX_BATCHES];
    size_t batches = 0;
    agree(self, true);
    run_batch(self, bytes);
    double end_s = now_s() + per_size_s;
    while (agree(self, batches < MIN_BATCHES || (batches < MAX_BATCHES && now_s() < end_s))) {
        seconds[batches++] = run_batch(self, bytes);
    }
    rank_check_last_result(self, RANKS, bytes);
    qsort(seconds, batches, sizeof *seconds, ascending);
    if (self->index == 0) printf("result %zu %.3f\n", bytes, seconds[batches / 2] * 1e6);
}

static void *run_rank(void *argument) {
    struct rank *self = argument;
    cuda_use_context();
    CHECK(self->init_rank(&self->comm, RANKS, job_id, self->index));
    /* The first pass connects. Then every size gets an equal time, so that a JIT has seen each path often. */
    for (int i = 0; i < size_count; i++) {
        agree(self, true);
        run_batch(self, sizes[i]);
    }
    for (int i = size_count - 1; i >= 0; i--) {
        double end_s = now_s() + warm_up_s / size_count;
        while (agree(self, now_s() < end_s)) run_batch(self, sizes[i]);
    }
    for (int i = 0; i < size_count; i++) measure(self, sizes[i]);
    return NULL;
}

static void open_rank(struct rank *self, const char *path, size_t max_bytes) {
    rank_load_nccl(self, path, RTLD_DEEPBIND);
    /* A copy reads NCCL_HOSTID once, for its first communicator. That one stays open and keeps the plugin loaded. */
    unique_id lone_id;
    void *lone_comm;
    setenv("NCCL_HOSTID", self->index == 0 ? "first-host" : "second-host", 1);
    CHECK(self->get_unique_id(&lone_id));
    CHECK(self->init_rank(&lone_comm, 1, lone_id, 0));
    rank_allocate(self, max_bytes);
}

int main(int argc, char **argv) {
    static struct rank ranks[RANKS] = {{.index = 0}, {.index = 1}};
    size_t max_bytes = 0;
    size_count = argc - 5;
    if (size_count < 1 || size_count > (int)(sizeof sizes / sizeof *sizes)) {
        fail("usage: size_sweep LIBNCCL_A LIBNCCL_B WARM_UP_SECONDS SECONDS_PER_SIZE BYTES... (at most 64)");
    }
    warm_up_s = atof(argv[3]);
    per_size_s = atof(argv[4]);
    for (int i = 0; i < size_count; i++) {
        sizes[i] = strtoull(argv[5 + i], NULL, 10);
        if (sizes[i] > max_bytes) max_bytes = sizes[i];
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    cuda_open();
    for (int i = 0; i < RANKS; i++) open_rank(&ranks[i], argv[1 + i], max_bytes);
    CHECK(ranks[0].get_unique_id(&job_id));

    pthread_t second;
    CHECK(pthread_create(&second, NULL, run_rank, &ranks[1]));
    run_rank(&ranks[0]);
    CHECK(pthread_join(second, NULL));
    _exit(0);
}
