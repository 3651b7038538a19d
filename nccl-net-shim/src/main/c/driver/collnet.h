/* A plugin's CollNet table, of any ABI version, behind one set of calls. Any failure ends the process. */
#ifndef DRIVER_COLLNET_H
#define DRIVER_COLLNET_H

#include "../nccl_collnet.h"
#include "net.h"

struct collnet {
    int abi;
    void *context;
    void *comm;
    /* Slots that never changed or moved are called through `v6`. */
    union {
        const struct coll_v6 *v6;
        const struct coll_v8 *v8;
        const struct coll_v9 *v9;
        const struct coll_v11 *v11;
    };
};

/* Collective. The table has the net's version. `comm` is NULL on all ranks if NCCL would go on without CollNet. */
struct collnet collnet_open(const struct net *net);
void collnet_close(struct collnet *coll);

void *collnet_register(const struct collnet *coll, void *data, size_t size_bytes);

/* NULL means "try again". */
void *collnet_allreduce(const struct collnet *coll, void *input, void *output, size_t count, enum coll_type type,
                        enum coll_op op, void *region);

bool collnet_test(const struct collnet *coll, void *request);

/* Whether an allreduce of this size may use CollNet, by the newest tuner that a NCCL with this ABI knows. */
bool collnet_is_chosen(const struct net *net, bool connected, size_t size_bytes);

#endif
