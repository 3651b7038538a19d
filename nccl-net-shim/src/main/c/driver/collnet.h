/* A plugin's CollNet table, of any ABI version, behind one set of calls. Any failure ends the process. */
#ifndef DRIVER_COLLNET_H
#define DRIVER_COLLNET_H

#include "../nccl_collnet.h"
#include "net.h"

struct collnet {
    int abi;
    void *context;
    /* The same on all ranks. If not, NCCL would go on without CollNet. */
    bool connected;
    /* Only a node's head has a comm, and a place among the heads, which are in the order of their ranks. */
    void *comm;
    int place;
    /* Slots that never changed or moved are called through `v6`. */
    union {
        const struct coll_v6 *v6;
        const struct coll_v8 *v8;
        const struct coll_v9 *v9;
        const struct coll_v11 *v11;
    };
};

/* Collective. The table has the net's version. */
struct collnet collnet_open(const struct net *net, int node_count);
void collnet_close(struct collnet *coll);

void *collnet_register(const struct collnet *coll, void *data, size_t size_bytes);

/* NULL means "try again". */
void *collnet_allreduce(const struct collnet *coll, void *input, void *output, size_t count, enum coll_type type,
                        enum coll_op op, void *region);

bool collnet_test(const struct collnet *coll, void *request);

#endif
