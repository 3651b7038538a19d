/*
 * A tuner that leaves to the reduction servers only what they speed up: large allreduces with one rank on each node.
 * Left alone, NCCL also sends them the smallest, padded to 32 KiB. With several ranks on a node, releases before 2.30.7
 * may send from a GPU that they never connected, and fail. Only a tuner is told how many ranks there are.
 *
 * NCCL does not compare the ranks' answers, so these depend only on what all ranks share. The tuner runs on the
 * application's threads, and so stays out of Java.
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

/* Not TUNER_UNAVAILABLE: NCCL 2.32 takes the plain minimum of the costs, so that would win. */
#define PROHIBITIVE_COST 1e30f

/* The context of a communicator that spans several nodes; others have NULL, and are left alone. */
struct communicator {
    bool shares_nodes;
    bool has_had_collnet;
};

static atomic_bool ring_is_explained;

void tuner_note_refused_connect(void) {
    ring_is_explained = true;
}

/* Says once why large allreduces stay on the ring, unless CollNet's connect has. */
static bool gains_by_servers(struct communicator *communicator, int collective, size_t size_bytes, bool has_collnet) {
    communicator->has_had_collnet |= has_collnet && collective == TUNER_ALLREDUCE;
    if (collective != TUNER_ALLREDUCE || size_bytes < MIN_ALLREDUCE_BYTES) {
        return false;
    }
    bool gains = communicator->has_had_collnet && !communicator->shares_nodes;
    if (!gains && !atomic_exchange(&ring_is_explained, true)) {
        log_line(LOG_WARNING, "allreduces use the ring, not reduction servers: %s",
                 communicator->shares_nodes
                     ? "a communicator has several ranks on a node, and NCCL uses servers well only with one"
                     : "NCCL gives a communicator no CollNet. Every node needs BRAID_REDUCERS and"
                       " NCCL_COLLNET_ENABLE=1, and docs/reduction-servers.md has the other conditions");
    }
    return gains;
}

static net_result init_v2(size_t rank_count, size_t node_count, net_logger logger UNUSED, void **context) {
    *context = NULL;
    if (node_count > 1) {
        struct communicator *communicator = malloc(sizeof *communicator);
        if (communicator == NULL) {
            return NET_SYSTEM_ERROR;
        }
        *communicator = (struct communicator){.shares_nodes = rank_count > node_count};
        *context = communicator;
    }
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
    if (context != NULL && collective == TUNER_ALLREDUCE
        && !gains_by_servers(context, collective, size_bytes, has_collnet) && has_collnet) {
        *algorithm = TUNER_RING;
        *protocol = size_bytes < MIN_SIMPLE_BYTES ? TUNER_LL : TUNER_SIMPLE;
    }
    return NET_SUCCESS;
}

/* Between nodes, NVLS goes through CollNet too. */
static bool is_collnet(int algorithm) {
    return algorithm == TUNER_COLLNET_DIRECT || algorithm == TUNER_COLLNET_CHAIN || algorithm == TUNER_NVLS;
}

static net_result choose_v3(void *context, int collective, size_t size_bytes, int grouped_count UNUSED,
                            float *costs, int algorithm_count, int protocol_count, int *channel_count UNUSED) {
    int entries = algorithm_count * protocol_count;
    bool has_collnet = false, has_other = false;
    for (int i = 0; i < entries; i++) {
        has_collnet |= is_collnet(i / protocol_count) && costs[i] >= 0;
        has_other |= !is_collnet(i / protocol_count) && costs[i] >= 0;
    }
    /* NCCL_ALGO may have left nothing else. */
    if (context == NULL || !has_other || gains_by_servers(context, collective, size_bytes, has_collnet)) {
        return NET_SUCCESS;
    }
    for (int i = 0; i < entries; i++) {
        if (is_collnet(i / protocol_count) && costs[i] >= 0) {
            costs[i] = PROHIBITIVE_COST;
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
