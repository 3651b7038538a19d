/*
 * A tuner that keeps small allreduces off the reduction servers; left alone, NCCL sends them all there, padded to
 * 32 KiB. It runs on the application's threads, and so stays out of Java.
 */
#include <stdatomic.h>
#include <stdlib.h>

#include "../nccl_collnet.h"
#include "log.h"
#include "net_abi.h"

/* CollNetTest holds this equal to ReductionSettings.MIN_ALLREDUCE_BYTES. A tuner may run where no JVM has started. */
#define MIN_ALLREDUCE_BYTES (1 << 20)

/* About where NCCL itself changes from LL to Simple on TCP. */
#define MIN_SIMPLE_BYTES (64 << 10)

static bool is_small_allreduce(int collective, size_t size_bytes) {
    return collective == TUNER_ALLREDUCE && size_bytes < MIN_ALLREDUCE_BYTES;
}

/* The context of a communicator that spans several nodes; others have NULL. */
struct communicator {
    bool has_had_collnet;
};

static atomic_bool ring_is_explained;

void tuner_note_refused_connect(void) {
    ring_is_explained = true;
}

/* Where NCCL never calls connect, only a tuner can see that the servers go unused. */
static void explain_ring(struct communicator *communicator, int collective, size_t size_bytes, bool has_collnet) {
    if (communicator == NULL || collective != TUNER_ALLREDUCE) {
        return;
    }
    communicator->has_had_collnet |= has_collnet;
    if (!communicator->has_had_collnet && size_bytes >= MIN_ALLREDUCE_BYTES
        && !atomic_exchange(&ring_is_explained, true)) {
        log_line(LOG_WARNING, "NCCL keeps a communicator's large allreduces off the reduction servers: every node needs"
                              " BRAID_REDUCERS and NCCL_COLLNET_ENABLE=1, and docs/reduction-servers.md has the"
                              " other conditions");
    }
}

static net_result init_v2(size_t rank_count UNUSED, size_t node_count, net_logger logger UNUSED, void **context) {
    *context = node_count > 1 ? calloc(1, sizeof(struct communicator)) : NULL;
    return NET_SUCCESS;
}

static net_result init_v5(void **context, uint64_t communicator_id UNUSED, size_t rank_count, size_t node_count,
                          net_logger logger, void *nvlink_domains UNUSED, void *constants UNUSED) {
    return init_v2(rank_count, node_count, logger, context);
}

static net_result finalize(void *context) {
    free(context);
    return NET_SUCCESS;
}

/* This version cannot forbid an algorithm, only choose one. */
static net_result choose_v2(void *context, int collective, size_t size_bytes, int has_collnet,
                            int has_nvls UNUSED, int grouped_count UNUSED, int *algorithm, int *protocol,
                            int *channel_count UNUSED) {
    explain_ring(context, collective, size_bytes, has_collnet);
    if (has_collnet && is_small_allreduce(collective, size_bytes)) {
        *algorithm = TUNER_RING;
        *protocol = size_bytes < MIN_SIMPLE_BYTES ? TUNER_LL : TUNER_SIMPLE;
    }
    return NET_SUCCESS;
}

static bool is_collnet(int algorithm) {
    return algorithm == TUNER_COLLNET_DIRECT || algorithm == TUNER_COLLNET_CHAIN;
}

static net_result choose_v3(void *context, int collective, size_t size_bytes, int grouped_count UNUSED,
                            float *costs, int algorithm_count, int protocol_count, int *channel_count UNUSED) {
    int entries = algorithm_count * protocol_count;
    bool has_collnet = false, has_other = false;
    for (int i = 0; i < entries; i++) {
        has_collnet |= is_collnet(i / protocol_count) && costs[i] >= 0;
        has_other |= !is_collnet(i / protocol_count) && costs[i] >= 0;
    }
    explain_ring(context, collective, size_bytes, has_collnet);
    /* NCCL_ALGO may have left nothing else. */
    for (int i = 0; i < entries && has_other && is_small_allreduce(collective, size_bytes); i++) {
        if (is_collnet(i / protocol_count)) {
            costs[i] = TUNER_UNAVAILABLE;
        }
    }
    return NET_SUCCESS;
}

static net_result choose_v4(void *context, int collective, size_t size_bytes, int grouped_count, float *costs,
                            int algorithm_count, int protocol_count, int is_registered UNUSED, int *channel_count) {
    return choose_v3(context, collective, size_bytes, grouped_count, costs, algorithm_count, protocol_count,
                     channel_count);
}

/*
 * NCCL changes some choices of its own as soon as any tuner is loaded, and a tuner cannot decline. So each table is an
 * indirect symbol, for which dlsym calls a function: without servers it finds NULL, as if there were no such symbol.
 */
#define EXPORT_TUNER(version, type, init_v, choose_v)                                                     \
    static struct type table_##version = {                                                                \
        .name = "Braid", .init = init_##init_v, .choose = choose_##choose_v, .finalize = finalize};       \
    static void (*find_##version(void))(void) {                                                           \
        return has_reduction_servers() ? (void (*)(void))(uintptr_t)&table_##version : NULL;              \
    }                                                                                                     \
    EXPORTED void ncclTunerPlugin_##version(void) __attribute__((ifunc("find_" #version)))

EXPORT_TUNER(v2, tuner_v2, v2, v2);
EXPORT_TUNER(v3, tuner_v3, v2, v3);
EXPORT_TUNER(v4, tuner_v4, v2, v4);
EXPORT_TUNER(v5, tuner_v6, v5, v4);
EXPORT_TUNER(v6, tuner_v6, v5, v4);
