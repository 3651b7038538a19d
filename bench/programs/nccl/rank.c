#include "rank.h"

#include <dlfcn.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { NCCL_FLOAT32 = 7, NCCL_SUM = 0, STREAM_NON_BLOCKING = 1 };
/* Each operation reads from another shift of the input, so that stale data cannot pass for a result. */
enum { SHIFTS = 61, SHIFT_FLOATS = 128 };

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

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    fflush(stdout);
    _exit(1);
}

static void *need(void *found) {
    if (!found) fail("%s", dlerror());
    return found;
}

double now_s(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static uint64_t hash(uint64_t number) {
    uint64_t mixed = (number + 1) * 0x9e3779b97f4a7c15u;
    mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15u;
    return mixed ^ mixed >> 29;
}

static float element(const struct rank *self, int rank, size_t index) {
    union {
        uint32_t bits;
        float value;
    } number;
    if (self->gradients) {
        /* Nearly normal, with scales that differ, and cut to bfloat16. */
        uint64_t bits = hash(index * 64 + (uint64_t)rank);
        int normal = (int16_t)bits + (int16_t)(bits >> 16) + (int16_t)(bits >> 32);
        number.value = (float)normal * 1e-9f * (float)(1 << (bits >> 62));
        number.bits &= 0xffff0000u;
        return number.value;
    }
    /* Noise. The exponent stays off both ends of its range, so that sums stay finite and normal. */
    uint64_t bits = hash(index);
    number.bits = ((uint32_t)bits & 0x807fffffu) | (uint32_t)(4 + (bits >> 32) % 240) << 23;
    return (float)(rank + 1) * number.value;
}

void cuda_open(void) {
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
    cuda_use_context();
}

void cuda_use_context(void) { CHECK(cuda.set_context(cuda.context)); }

void rank_load_nccl(struct rank *self, const char *path, int dlopen_flags) {
    void *library = need(dlopen(path, RTLD_NOW | RTLD_LOCAL | dlopen_flags));
    self->get_unique_id = need(dlsym(library, "ncclGetUniqueId"));
    self->init_rank = need(dlsym(library, "ncclCommInitRank"));
    self->all_reduce = need(dlsym(library, "ncclAllReduce"));
}

void rank_allocate(struct rank *self, size_t max_bytes) {
    size_t floats = max_bytes / sizeof(float) + SHIFTS * SHIFT_FLOATS;
    self->host = malloc(floats * sizeof(float));
    if (!self->host) fail("no memory for %zu bytes", max_bytes);
    for (size_t i = 0; i < floats; i++) self->host[i] = element(self, self->index, i);
    cuda_use_context();
    CHECK(cuda.allocate(&self->input, floats * sizeof(float)));
    CHECK(cuda.allocate(&self->output, max_bytes));
    CHECK(cuda.upload(self->input, self->host, floats * sizeof(float)));
    CHECK(cuda.create_stream(&self->stream, STREAM_NON_BLOCKING));
    CHECK(cuda.wait_for_context());
}

void rank_queue_allreduce(struct rank *self, size_t bytes) {
    const float *input = (const float *)self->input + ++self->operations % SHIFTS * SHIFT_FLOATS;
    CHECK(self->all_reduce(input, (void *)self->output, bytes / sizeof(float), NCCL_FLOAT32, NCCL_SUM, self->comm,
                           self->stream));
}

void rank_synchronize(struct rank *self) { CHECK(cuda.wait_for_stream(self->stream)); }

void rank_check_last_result(struct rank *self, int ranks, size_t bytes) {
    size_t shift = self->operations % SHIFTS * SHIFT_FLOATS;
    CHECK(cuda.download(self->host, self->output, bytes));
    for (size_t i = 0; i < bytes / sizeof(float); i++) {
        double sum = 0, magnitude = 0;
        for (int rank = 0; rank < ranks; rank++) {
            double term = element(self, rank, i + shift);
            sum += term;
            magnitude += fabs(term);
        }
        /* The order of the additions changes the last bits. */
        if (!(fabs(self->host[i] - sum) <= ranks * FLT_EPSILON * magnitude)) {
            fail("WRONG RESULT on rank %d: element %zu of %zu bytes is %g and should be %g", self->index, i, bytes,
                 self->host[i], sum);
        }
    }
}
