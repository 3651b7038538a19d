#include "collnet.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bootstrap.h"

/* The slots that version 8 moved. */
#define LATE_SLOT(coll, slot) ((coll)->abi >= 8 ? (coll)->v8->slot : (coll)->v6->slot)

/* NCCL's choice follows the hardware. Here every other node takes its last rank, so heads and nodes differ in order. */
static bool is_head(int rank, int node_count) {
    return rank % node_count % 2 == 0 ? rank + node_count >= bootstrap_rank_count() : rank < node_count;
}

static void connect_heads(struct collnet *coll, int device, int node_count) {
    struct handle own = {0};
    void *listener = NULL;
    if (is_head(bootstrap_rank(), node_count)) {
        MUST(coll->abi >= 11 ? coll->v11->listen(coll->context, device, &own, &listener)
                             : coll->v6->listen(device, &own, &listener));
    }
    struct handle *handles = bootstrap_all_gather(&own, sizeof own);
    void **pointers = allocate((size_t)node_count, sizeof *pointers);
    for (int rank = 0, place = 0; rank < bootstrap_rank_count(); rank++) {
        if (is_head(rank, node_count)) {
            coll->place += rank < bootstrap_rank();
            pointers[place++] = &handles[rank];
        }
    }
    if (listener != NULL) {
        coll->comm = &own;
        int node = bootstrap_rank() % node_count;
        if (coll->v6->connect(pointers, node_count, node, listener, &coll->comm) == NET_SUCCESS) {
            MUST(LATE_SLOT(coll, close_listen)(listener));
        }
        EXPECT(coll->comm != &own, "connect did not write its comm");
    }
    memset(handles, 0, (size_t)bootstrap_rank_count() * sizeof *handles);
    free(handles);
    free(pointers);
}

struct collnet collnet_open(const struct net *net, int node_count) {
    char symbol[32];
    snprintf(symbol, sizeof symbol, "ncclCollNetPlugin_v%d", net->abi);
    struct collnet coll = {.abi = net->abi, .v6 = dlsym(net->library, symbol)};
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
        connect_heads(&coll, net->device, node_count);
    }
    int count = (int)bootstrap_sum(coll.comm != NULL);
    EXPECT(count == 0 || count == node_count, "connect failed on only some nodes, which would hang NCCL");
    coll.connected = count > 0;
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
