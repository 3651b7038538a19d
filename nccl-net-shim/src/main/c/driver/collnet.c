#include "collnet.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bootstrap.h"

/* The slots that version 8 moved. */
#define LATE_SLOT(coll, slot) ((coll)->abi >= 8 ? (coll)->v8->slot : (coll)->v6->slot)

static void *find_table(const struct net *net, const char *kind, int version) {
    char symbol[32];
    snprintf(symbol, sizeof symbol, "nccl%sPlugin_v%d", kind, version);
    return dlsym(net->library, symbol);
}

static void connect_ranks(struct collnet *coll, int device) {
    struct handle own;
    void *listener;
    MUST(coll->abi >= 11 ? coll->v11->listen(coll->context, device, &own, &listener)
                         : coll->v6->listen(device, &own, &listener));
    int count = bootstrap_rank_count();
    struct handle *handles = bootstrap_all_gather(&own, sizeof own);
    void **pointers = allocate((size_t)count, sizeof *pointers);
    for (int rank = 0; rank < count; rank++) {
        pointers[rank] = &handles[rank];
    }
    coll->comm = &own;
    if (coll->v6->connect(pointers, count, bootstrap_rank(), listener, &coll->comm) == NET_SUCCESS) {
        MUST(LATE_SLOT(coll, close_listen)(listener));
    }
    EXPECT(coll->comm != &own, "connect did not write its comm");
    memset(handles, 0, (size_t)count * sizeof *handles);
    free(handles);
    free(pointers);
}

struct collnet collnet_open(const struct net *net) {
    struct collnet coll = {.abi = net->abi, .v6 = find_table(net, "CollNet", net->abi)};
    EXPECT(coll.v6 != NULL, "the plugin exports no ncclCollNetPlugin_v%d", net->abi);
    MUST(coll.abi >= 11 ? coll.v11->init(&coll.context, 1, net_log) : coll.v6->init(net_log));
    int device_count = -1;
    MUST(coll.v6->devices(&device_count));
    const char *enabled = getenv("NCCL_COLLNET_ENABLE");
    if (device_count != 0 && (enabled == NULL || strcmp(enabled, "0") != 0)) {
        unsigned char ours[256] = {0}, theirs[256] = {0};
        MUST(coll.v6->properties(net->device, ours));
        MUST(net->v6->properties(net->device, theirs));
        EXPECT(strcmp(*(char **)ours, *(char **)theirs) == 0, "CollNet's device %d is not the net's", net->device);
        connect_ranks(&coll, net->device);
    }
    bool connected = coll.comm != NULL, *all = bootstrap_all_gather(&connected, sizeof connected);
    for (int rank = 0; rank < bootstrap_rank_count(); rank++) {
        EXPECT(all[rank] == connected, "connect failed on only some ranks, which would hang NCCL");
    }
    free(all);
    return coll;
}

void collnet_close(struct collnet *coll) {
    if (coll->comm != NULL) {
        MUST(LATE_SLOT(coll, close_comm)(coll->comm));
    }
    if (coll->abi >= 11) {
        MUST(coll->v11->finalize(coll->context));
    }
}

void *collnet_register(const struct collnet *coll, void *data, size_t size_bytes) {
    void *region = NULL;
    MUST(coll->abi >= 8 ? coll->v8->register_region(coll->comm, data, size_bytes, NET_HOST_MEMORY, &region)
                        : coll->v6->register_region(coll->comm, data, (int)size_bytes, NET_HOST_MEMORY, &region));
    EXPECT(region != NULL, "regMr gave no handle, so NCCL would free the memory without a deregMr");
    return region;
}

void *collnet_allreduce(const struct collnet *coll, void *input, void *output, size_t count, enum coll_type type,
                        enum coll_op op, void *region) {
    void *request;
    MUST(coll->abi >= 9
             ? coll->v9->allreduce(coll->comm, input, output, count, type, op, region, region, &request)
             : coll->v6->allreduce(coll->comm, input, output, (int)count, type, op, region, region, &request));
    return request;
}

bool collnet_test(const struct collnet *coll, void *request) {
    int done, size_bytes;
    net_require(LATE_SLOT(coll, test)(request, &done, &size_bytes), "CollNet's test");
    return done;
}

bool collnet_is_chosen(const struct net *net, bool connected, size_t size_bytes) {
    static const int VERSIONS[] = {2, 2, 3, 4, 4, 5, 6};
    enum { ALGORITHMS = 7, PROTOCOLS = 3 };
    int version = VERSIONS[net->abi - NET_OLDEST_ABI];
    union {
        const struct tuner_v2 *v2;
        const struct tuner_v3 *v3;
        const struct tuner_v4 *v4;
        const struct tuner_v6 *v6;
    } tuner = {find_table(net, "Tuner", version)};
    if (tuner.v2 == NULL) {
        return true;
    }
    void *context;
    MUST(version >= 5 ? tuner.v6->init(&context, 1, 4, 4, net_log, NULL, NULL)
                      : tuner.v2->init(4, 4, net_log, &context));
    float costs[ALGORITHMS][PROTOCOLS] = {[TUNER_RING] = {9, 9, 9}};
    for (int i = 0; !connected && i < PROTOCOLS; i++) {
        costs[TUNER_COLLNET_DIRECT][i] = costs[TUNER_COLLNET_CHAIN][i] = TUNER_UNAVAILABLE;
    }
    int algorithm = -1, protocol = -1, channels = 0;
    MUST(version == 2
             ? tuner.v2->choose(context, TUNER_ALLREDUCE, size_bytes, connected, 0, 1, &algorithm, &protocol, &channels)
         : version == 3
             ? tuner.v3->choose(context, TUNER_ALLREDUCE, size_bytes, 1, *costs, ALGORITHMS, PROTOCOLS, &channels)
             : tuner.v4->choose(context, TUNER_ALLREDUCE, size_bytes, 1, *costs, ALGORITHMS, PROTOCOLS, 0, &channels));
    MUST(tuner.v2->finalize(context));
    EXPECT(channels == 0, "the tuner asks for %d channels, which NCCL does not check for CollNet", channels);
    return algorithm != TUNER_RING && costs[TUNER_COLLNET_CHAIN][TUNER_SIMPLE] >= 0;
}
