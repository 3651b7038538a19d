#include "tuner.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../nccl_collnet.h"
#include "util.h"

enum { ALGORITHMS = 7, PROTOCOLS = 3, ENTRIES = ALGORITHMS * PROTOCOLS };

struct tuner {
    int version;
    union {
        const struct tuner_v2 *v2;
        const struct tuner_v3 *v3;
        const struct tuner_v4 *v4;
        const struct tuner_v6 *v6;
    };
};

/* As in NCCL's model, CollNet is the cheapest at every size. Of NCCL_ALGO, only "collnetchain" is understood. */
static void estimate_costs(struct layout layout, float *costs) {
    const char *allowed = getenv("NCCL_ALGO");
    bool only_chain = allowed != NULL && strstr(allowed, "collnetchain") != NULL && layout.has_collnet;
    bool has_nvls = layout.ranks > layout.nodes && (layout.has_collnet || layout.nodes == 1);
    for (int i = 0; i < ENTRIES; i++) {
        costs[i] = i / PROTOCOLS <= TUNER_RING && !only_chain ? 9 : TUNER_UNAVAILABLE;
    }
    costs[TUNER_COLLNET_CHAIN * PROTOCOLS + TUNER_SIMPLE] = layout.has_collnet ? 1 : TUNER_UNAVAILABLE;
    costs[TUNER_COLLNET_DIRECT * PROTOCOLS + TUNER_SIMPLE] = layout.has_collnet && !only_chain ? 2 : TUNER_UNAVAILABLE;
    costs[TUNER_NVLS * PROTOCOLS + TUNER_SIMPLE] = has_nvls && !only_chain ? 3 : TUNER_UNAVAILABLE;
}

/* Up to NCCL 2.30: the least cost that is neither negative nor above an hour. -1 if there is none. */
static int select_valid_minimum(const float *costs) {
    int best = -1;
    for (int i = 0; i < ENTRIES; i++) {
        best = costs[i] >= 0 && costs[i] < (best < 0 ? 3.6e9f : costs[best]) ? i : best;
    }
    return best;
}

/* NCCL 2.32: the least cost, whatever its sign, of the entries that the tuner was offered. */
static int select_plain_minimum(const float *offered, const float *costs) {
    int best = -1;
    for (int i = 0; i < ENTRIES; i++) {
        best = offered[i] >= 0 && (best < 0 || costs[i] < costs[best]) ? i : best;
    }
    return best;
}

/* Returns the algorithm that the tuner names, or -1 if it leaves the choice to the costs. */
static int ask(struct tuner tuner, struct layout layout, size_t size_bytes, float *costs) {
    void *context;
    size_t ranks = (size_t)layout.ranks, nodes = (size_t)layout.nodes;
    MUST(tuner.version >= 5 ? tuner.v6->init(&context, 1, ranks, nodes, net_log, NULL, NULL)
                            : tuner.v2->init(ranks, nodes, net_log, &context));
    int algorithm = -1, protocol = -1, channels = 0;
    if (tuner.version == 2) {
        MUST(tuner.v2->choose(context, TUNER_ALLREDUCE, size_bytes, layout.has_collnet, ranks > nodes, 1, &algorithm,
                              &protocol, &channels));
    } else if (tuner.version == 3) {
        MUST(tuner.v3->choose(context, TUNER_ALLREDUCE, size_bytes, 1, costs, ALGORITHMS, PROTOCOLS, &channels));
    } else {
        MUST(tuner.v4->choose(context, TUNER_ALLREDUCE, size_bytes, 1, costs, ALGORITHMS, PROTOCOLS, 0, &channels));
    }
    MUST(tuner.v2->finalize(context));
    EXPECT(channels == 0, "the tuner asks for %d channels, which NCCL does not check for CollNet", channels);
    return algorithm;
}

static int choose_algorithm(struct tuner tuner, struct layout layout, size_t size_bytes) {
    float offered[ENTRIES], costs[ENTRIES];
    estimate_costs(layout, offered);
    memcpy(costs, offered, sizeof costs);
    int named = tuner.v2 == NULL ? -1 : ask(tuner, layout, size_bytes, costs);
    for (int i = 0; i < ENTRIES; i++) {
        EXPECT(offered[i] >= 0 || costs[i] < 0, "the tuner revives algorithm %d, which is unavailable", i / PROTOCOLS);
    }
    int older = select_valid_minimum(costs), newer = select_plain_minimum(offered, costs);
    EXPECT(older == newer, "for %zu bytes, NCCL 2.30 would take entry %d of the tuner's costs, and 2.32 entry %d",
           size_bytes, older, newer);
    return named >= 0 ? named : older / PROTOCOLS;
}

size_t tuner_least_collnet_bytes(const struct net *net, struct layout layout) {
    static const int VERSIONS[] = {2, 2, 3, 4, 4, 5, 6};
    struct tuner tuner = {.version = VERSIONS[net->abi - NET_OLDEST_ABI]};
    char symbol[32];
    snprintf(symbol, sizeof symbol, "ncclTunerPlugin_v%d", tuner.version);
    tuner.v2 = dlsym(net->library, symbol);
    EXPECT(choose_algorithm(tuner, (struct layout){.ranks = 8, .nodes = 1}, 4) == TUNER_NVLS,
           "the tuner takes NVLS from a single node, where it needs no CollNet");
    size_t refused = 0, chosen = TUNER_NEVER;
    while (chosen - refused > 1) {
        size_t middle = (refused + chosen) / 2;
        if (choose_algorithm(tuner, layout, middle) > TUNER_RING) {
            chosen = middle;
        } else {
            refused = middle;
        }
    }
    return chosen;
}
