/*
 * Allreduces as NCCL's CollNet proxy makes them: whole calls of --size, up to --inflight of them open, from one half of
 * a registered buffer to the other, and only the oldest tested.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "collnet.h"
#include "modes.h"
#include "tuner.h"

struct proxy {
    const struct run *run;
    struct collnet coll;
    char *memory;
    void *region;
    void *requests[NET_MAX_REQUESTS];
    /* Calls, counted over all operations. */
    uint64_t posted;
    uint64_t finished;
};

static float *slot(const struct proxy *proxy, uint64_t call, bool output) {
    const struct options *options = &proxy->run->options;
    uint64_t index = 2 * (call % (uint64_t)options->inflight) + output;
    return (float *)(proxy->memory + index * options->size_bytes);
}

/* Thirds are rounded, so the sum depends on the order. */
static float element(int place, uint64_t call, size_t index) {
    return (float)((index + 7 * call) % 1021 * (uint64_t)(place * place + 1)) / 3;
}

static bool try_post(struct proxy *proxy) {
    const struct options *options = &proxy->run->options;
    size_t count = options->size_bytes / sizeof(float);
    float *input = slot(proxy, proxy->posted, false);
    for (size_t i = 0; options->verify && i < count; i++) {
        input[i] = element(proxy->coll.place, proxy->posted, i);
    }
    void *request = collnet_allreduce(&proxy->coll, input, slot(proxy, proxy->posted, true), count, COLL_FLOAT32,
                                      COLL_SUM, proxy->region);
    proxy->requests[proxy->posted % NET_MAX_REQUESTS] = request;
    proxy->posted += request != NULL;
    return request != NULL;
}

static bool try_finish(struct proxy *proxy) {
    const struct options *options = &proxy->run->options;
    if (!collnet_test(&proxy->coll, proxy->requests[proxy->finished % NET_MAX_REQUESTS])) {
        return false;
    }
    const float *output = slot(proxy, proxy->finished, true);
    for (size_t i = 0; options->verify && i < options->size_bytes / sizeof(float); i++) {
        float sum = 0;
        for (int place = 0; place < options->nodes; place++) {
            sum += element(place, proxy->finished, i);
        }
        EXPECT(output[i] == sum, "element %zu of call %llu is %.9g, and the sum in rank order is %.9g", i,
               (unsigned long long)proxy->finished, output[i], sum);
    }
    proxy->finished++;
    bootstrap_note_progress(now_seconds());
    return true;
}

static void run_operation(struct proxy *proxy) {
    const struct options *options = &proxy->run->options;
    uint64_t end = proxy->posted + divide_up(options->buffer_bytes, options->size_bytes);
    while (proxy->finished < end) {
        bool has_room = proxy->posted < end && proxy->posted - proxy->finished < (uint64_t)options->inflight;
        bool moved = has_room && try_post(proxy);
        moved |= proxy->finished < proxy->posted && try_finish(proxy);
        if (!moved) {
            sched_yield();
        }
    }
}

/* Every supported integer type and operation, on one element: -2 from the first head, and 1 from each of the others. */
static void check_integers(struct proxy *proxy) {
    static const int BITS[] = {8, 8, 32, 32, 64, 64};
    uint64_t *input = (uint64_t *)slot(proxy, 0, false), *output = (uint64_t *)slot(proxy, 0, true);
    for (int type = COLL_INT8; type <= COLL_UINT64; type++) {
        bool is_signed = type % 2 == 0;
        const int64_t expected[] = {proxy->run->options.nodes - 3, -2, is_signed ? 1 : -2, is_signed ? -2 : 1};
        for (int op = COLL_SUM; op <= COLL_MIN; op++) {
            int supported;
            MUST(proxy->coll.v6->supports(type, op, &supported));
            *input = (uint64_t)(proxy->coll.place == 0 ? -2 : 1);
            for (void *request = NULL; supported && (request == NULL || !collnet_test(&proxy->coll, request));) {
                request = request ? request : collnet_allreduce(&proxy->coll, input, output, 1, type, op, proxy->region);
                sched_yield();
            }
            EXPECT(!supported || (*output ^ (uint64_t)expected[op]) << (64 - BITS[type]) == 0,
                   "operation %d on type %d gave 0x%llx", op, type, (unsigned long long)*output);
        }
    }
}

/* As in an abort: results are on their way, and the memory goes right after the first deregMr. */
static void tear_down(struct proxy *proxy, size_t memory_bytes) {
    void *second_region = collnet_register(&proxy->coll, proxy->memory, memory_bytes);
    for (int i = proxy->coll.place % 2; i < proxy->run->options.inflight; i++) {
        try_post(proxy);
    }
    MUST(proxy->coll.v6->deregister_region(proxy->coll.comm, proxy->region));
    release_pages(proxy->memory, memory_bytes);
    bootstrap_barrier();
    sleep_seconds(0.05);
    MUST(proxy->coll.v6->deregister_region(proxy->coll.comm, second_region));
}

static void run_head(struct proxy *proxy, double *seconds) {
    const struct options *options = &proxy->run->options;
    size_t memory_bytes = 2 * (size_t)options->inflight * options->size_bytes;
    proxy->memory = allocate_pages(memory_bytes);
    pattern_fill(proxy->memory, memory_bytes, (uint64_t)proxy->run->rank);
    proxy->region = collnet_register(&proxy->coll, proxy->memory, memory_bytes);
    for (int i = 0; i < options->operations; i++) {
        double started = now_seconds();
        run_operation(proxy);
        /* This also leaves the ranks that finish first outside the plugin. */
        seconds[i] = bootstrap_largest(now_seconds() - started);
    }
    if (options->verify && options->size_bytes % sizeof(uint64_t) == 0) {
        check_integers(proxy);
    }
    bootstrap_barrier();
    tear_down(proxy, memory_bytes);
}

/* A node's other ranks only keep in step with the heads. */
static void follow_heads(const struct run *run, double *seconds) {
    for (int i = 0; i < run->options.operations; i++) {
        seconds[i] = bootstrap_largest(0);
    }
    bootstrap_barrier();
    bootstrap_barrier();
}

void run_collnet(struct run *run) {
    const struct options *options = &run->options;
    struct proxy proxy = {.run = run, .coll = collnet_open(&run->net, options->nodes)};
    struct layout layout = {options->ranks, options->nodes, proxy.coll.connected};
    size_t from_bytes = run->rank == 0 ? tuner_least_collnet_bytes(&run->net, layout) : 0;
    from_bytes = (size_t)bootstrap_largest((double)from_bytes);
    int operations = from_bytes < TUNER_NEVER ? options->operations : 0;
    double *seconds = allocate((size_t)options->operations, sizeof *seconds);
    if (operations > 0 && proxy.coll.comm != NULL) {
        run_head(&proxy, seconds);
    } else if (operations > 0) {
        follow_heads(run, seconds);
    }
    collnet_close(&proxy.coll);
    if (report_begin(run)) {
        printf(",\"connected\":%s,\"tuner_from_bytes\":%zu", proxy.coll.connected ? "true" : "false", from_bytes);
        report_list("operation_seconds", seconds, (size_t)operations);
        report_end();
    }
    free(seconds);
}
