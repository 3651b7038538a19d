/*
 * One rank of an allreduce on the first GPU. Any failure ends the process.
 * CUDA and NCCL are bound at run time: building needs a C compiler and nothing else.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char bytes[128];
} unique_id;

struct rank {
    int index;
    /* Whether it sums bfloat16 values as float32, as DDP does under autocast; or else noise. */
    bool gradients;
    int (*get_unique_id)(unique_id *);
    int (*init_rank)(void **comm, int ranks, unique_id, int rank);
    int (*all_reduce)(const void *in, void *out, size_t count, int type, int op, void *comm, void *stream);
    void *comm, *stream;
    uint64_t input, output;
    float *host;
    size_t operations;
};

/* Ends without exit handlers, which would wait for another rank's kernel. */
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

#define CHECK(call)                                                                                                    \
    do {                                                                                                               \
        int status = (call);                                                                                           \
        if (status != 0) fail("%s returned %d", #call, status);                                                        \
    } while (0)

double now_s(void);

void cuda_open(void);

/* Once on each further thread that uses the GPU. */
void cuda_use_context(void);

void rank_load_nccl(struct rank *self, const char *path, int dlopen_flags);
void rank_allocate(struct rank *self, size_t max_bytes);
void rank_queue_allreduce(struct rank *self, size_t bytes);
void rank_synchronize(struct rank *self);
void rank_check_last_result(struct rank *self, int ranks, size_t bytes);
