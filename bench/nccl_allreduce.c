/*
 * Times NCCL's allreduce through a network on a single GPU, for nccl-compare.
 *
 *   nccl_allreduce LIBNCCL_A LIBNCCL_B WARM_UP_SECONDS SECONDS_PER_SIZE BYTES...
 *
 * Two processes would take turns on the GPU, at milliseconds a turn. So two copies of libnccl run one rank each in
 * this process. Each copy takes itself for another host, and all data goes through the network.
 * CUDA and NCCL are bound at run time: building needs a C compiler and nothing else.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { RANKS = 2, NCCL_FLOAT32 = 7, NCCL_SUM = 0, STREAM_NON_BLOCKING = 1, MIN_BATCHES = 5, MAX_BATCHES = 4096 };
/* Each operation reads from another shift of the input, so that stale data cannot pass for a result. */
enum { SHIFTS = 61, SHIFT_FLOATS = 128 };

typedef struct {
    char bytes[128];
} unique_id;

struct rank {
    int index;
    int (*get_unique_id)(unique_id *);
    int (*init_rank)(void **comm, int ranks, unique_id, int rank);
    int (*all_reduce)(const void *in, void *out, size_t count, int type, int op, void *comm, void *stream);
    void *comm, *stream;
    uint64_t input, output;
    float *host;
    size_t operations;
};

static struct {
    int (*init)(unsigned);
    int (*device)(int *, int);
    int (*retain_context)(void **, int);
    int (*set_context)(void *);
    int (*wait_for_context)(void);
    int (*allocate)(uint64_t *, size_t);
    int (*upload)(uint64_t, const void *, size_t);
    int (*download)(void *, uint64_t, size_t);
    int (*create_stream)(void **, unsigned);
    int (*wait_for_stream)(void *);
    void *context;
} cuda;

static unique_id job_id;
static double warm_up_s, per_size_s;
static size_t sizes[64];
static int size_count;

/* Ends without exit handlers, which would wait for the other rank's kernel. */
__attribute__((noreturn, format(printf, 1, 2))) static void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    fflush(stdout);
    _exit(1);
}

#define CHECK(call)                                                                                                    \
    do {                                                                                                               \
        int status = (call);                                                                                           \
        if (status != 0) fail("%s returned %d", #call, status);                                                        \
    } while (0)

static void *need(void *found) {
    if (!found) fail("%s", dlerror());
    return found;
}

static double now_s(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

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

/* Whole numbers below 4096, which float32 adds exactly. */
static float element(size_t index) { return (float)((uint32_t)(index * 2654435761u) >> 20); }

/* Queues operations back to back, as nccl-tests does, and returns the seconds that one took. */
static double run_batch(struct rank *self, size_t bytes) {
    int batch = bytes <= 1 << 19 ? 20 : bytes <= 1 << 23 ? 4 : 1;
    double started_s = now_s();
    for (int i = 0; i < batch; i++) {
        const float *input = (const float *)self->input + ++self->operations % SHIFTS * SHIFT_FLOATS;
        CHECK(self->all_reduce(input, (void *)self->output, bytes / sizeof(float), NCCL_FLOAT32, NCCL_SUM, self->comm,
                               self->stream));
    }
    CHECK(cuda.wait_for_stream(self->stream));
    return (now_s() - started_s) / batch;
}

static void check_last_result(struct rank *self, size_t bytes) {
    size_t shift = self->operations % SHIFTS * SHIFT_FLOATS;
    CHECK(cuda.download(self->host, self->output, bytes));
    for (size_t i = 0; i < bytes / sizeof(float); i++) {
        if (self->host[i] != 3 * element(i + shift)) {
            fail("WRONG RESULT on rank %d: element %zu of %zu bytes is %g and should be %g", self->index, i, bytes,
                 self->host[i], 3 * element(i + shift));
        }
    }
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
    check_last_result(self, bytes);
    qsort(seconds, batches, sizeof *seconds, ascending);
    if (self->index == 0) printf("result %zu %.3f\n", bytes, seconds[batches / 2] * 1e6);
}

static void *run_rank(void *argument) {
    struct rank *self = argument;
    CHECK(cuda.set_context(cuda.context));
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

static void open_cuda(void) {
    void *library = need(dlopen("libcuda.so.1", RTLD_NOW));
    int device;
    cuda.init = need(dlsym(library, "cuInit"));
    cuda.device = need(dlsym(library, "cuDeviceGet"));
    cuda.retain_context = need(dlsym(library, "cuDevicePrimaryCtxRetain"));
    cuda.set_context = need(dlsym(library, "cuCtxSetCurrent"));
    cuda.wait_for_context = need(dlsym(library, "cuCtxSynchronize"));
    cuda.allocate = need(dlsym(library, "cuMemAlloc_v2"));
    cuda.upload = need(dlsym(library, "cuMemcpyHtoD_v2"));
    cuda.download = need(dlsym(library, "cuMemcpyDtoH_v2"));
    cuda.create_stream = need(dlsym(library, "cuStreamCreate"));
    cuda.wait_for_stream = need(dlsym(library, "cuStreamSynchronize"));
    CHECK(cuda.init(0));
    CHECK(cuda.device(&device, 0));
    CHECK(cuda.retain_context(&cuda.context, device));
    CHECK(cuda.set_context(cuda.context));
}

static void open_rank(struct rank *self, const char *path, size_t max_bytes) {
    void *library = need(dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND));
    self->get_unique_id = need(dlsym(library, "ncclGetUniqueId"));
    self->init_rank = need(dlsym(library, "ncclCommInitRank"));
    self->all_reduce = need(dlsym(library, "ncclAllReduce"));

    /* A copy reads NCCL_HOSTID once, for its first communicator. That one stays open and keeps the plugin loaded. */
    unique_id lone_id;
    void *lone_comm;
    setenv("NCCL_HOSTID", self->index == 0 ? "first-host" : "second-host", 1);
    CHECK(self->get_unique_id(&lone_id));
    CHECK(self->init_rank(&lone_comm, 1, lone_id, 0));

    size_t floats = max_bytes / sizeof(float) + SHIFTS * SHIFT_FLOATS;
    self->host = malloc(floats * sizeof(float));
    if (!self->host) fail("no memory for %zu bytes", max_bytes);
    for (size_t i = 0; i < floats; i++) self->host[i] = (float)(self->index + 1) * element(i);
    CHECK(cuda.set_context(cuda.context));
    CHECK(cuda.allocate(&self->input, floats * sizeof(float)));
    CHECK(cuda.allocate(&self->output, max_bytes));
    CHECK(cuda.upload(self->input, self->host, floats * sizeof(float)));
    CHECK(cuda.create_stream(&self->stream, STREAM_NON_BLOCKING));
    CHECK(cuda.wait_for_context());
}

int main(int argc, char **argv) {
    static struct rank ranks[RANKS] = {{.index = 0}, {.index = 1}};
    size_t max_bytes = 0;
    size_count = argc - 5;
    if (size_count < 1 || size_count > (int)(sizeof sizes / sizeof *sizes)) {
        fail("usage: nccl_allreduce LIBNCCL_A LIBNCCL_B WARM_UP_SECONDS SECONDS_PER_SIZE BYTES... (at most 64)");
    }
    warm_up_s = atof(argv[3]);
    per_size_s = atof(argv[4]);
    for (int i = 0; i < size_count; i++) {
        sizes[i] = strtoull(argv[5 + i], NULL, 10);
        if (sizes[i] > max_bytes) max_bytes = sizes[i];
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    open_cuda();
    for (int i = 0; i < RANKS; i++) open_rank(&ranks[i], argv[1 + i], max_bytes);
    CHECK(ranks[0].get_unique_id(&job_id));

    pthread_t second;
    CHECK(pthread_create(&second, NULL, run_rank, &ranks[1]));
    run_rank(&ranks[0]);
    CHECK(pthread_join(second, NULL));
    _exit(0);
}
