/* NCCL's CollNet ABI, versions 6 to 12, and its tuner ABI, versions 2 to 6, as far as an allreduce needs them. */
#ifndef BRAID_NCCL_COLLNET_H
#define BRAID_NCCL_COLLNET_H

#include "nccl_net.h"

enum coll_type {
    COLL_INT8,
    COLL_UINT8,
    COLL_INT32,
    COLL_UINT32,
    COLL_INT64,
    COLL_UINT64,
    COLL_FLOAT16,
    COLL_FLOAT32,
    COLL_FLOAT64,
    COLL_BFLOAT16
};

enum coll_op { COLL_SUM, COLL_PRODUCT, COLL_MAX, COLL_MIN };

typedef net_result coll_init_v6(net_logger logger);
typedef net_result coll_init_v11(void **context, uint64_t communicator_id, net_logger logger);
typedef net_result coll_allreduce_v6(void *comm, void *input, void *output, int count, int type, int op,
                                     void *input_region, void *output_region, void **request);
typedef net_result coll_allreduce_v9(void *comm, void *input, void *output, size_t count, int type, int op,
                                     void *input_region, void *output_region, void **request);

/* The arguments are the versions in which each signature last changed. Version 8 added two slots between the halves. */
#define COLL_FIRST_SLOTS(init_v, listen_v, register_v, allreduce_v)                                \
    const char *name;                                                                              \
    coll_init_##init_v *init;                                                                      \
    net_result (*devices)(int *count);                                                             \
    net_result (*properties)(int device, void *properties);                                        \
    net_listen_##listen_v *listen;                                                                 \
    net_result (*connect)(void **handles, int rank_count, int rank, void *listener, void **comm); \
    net_result (*supports)(int type, int op, int *supported);                                      \
    net_register_##register_v *register_region;                                                    \
    void *register_dma_buffer;                                                                     \
    net_result (*deregister_region)(void *comm, void *region);                                     \
    coll_allreduce_##allreduce_v *allreduce

#define COLL_LAST_SLOTS                                                                        \
    net_result (*flush)(void *comm, void *data, int size_bytes, void *region, void **request); \
    net_result (*test)(void *request, int *done, int *size_bytes);                             \
    net_result (*close_comm)(void *comm);                                                      \
    net_result (*close_listen)(void *listener)

/* Versions 7, 10 and 12 each have the table of the one before. */
struct coll_v6 {
    COLL_FIRST_SLOTS(v6, v6, v6, v6);
    COLL_LAST_SLOTS;
};

struct coll_v8 {
    COLL_FIRST_SLOTS(v6, v6, v8, v6);
    void *other_collectives[2];
    COLL_LAST_SLOTS;
};

struct coll_v9 {
    COLL_FIRST_SLOTS(v6, v6, v8, v9);
    void *other_collectives[2];
    COLL_LAST_SLOTS;
    void *merge_devices;
};

struct coll_v11 {
    COLL_FIRST_SLOTS(v11, v11, v8, v9);
    void *other_collectives[2];
    COLL_LAST_SLOTS;
    void *merge_devices;
    net_result (*finalize)(void *context);
};

enum { TUNER_ALLREDUCE = 4 };
enum { TUNER_TREE, TUNER_RING, TUNER_COLLNET_DIRECT, TUNER_COLLNET_CHAIN, TUNER_NVLS };
enum { TUNER_LL, TUNER_LL128, TUNER_SIMPLE };
#define TUNER_UNAVAILABLE -1.0f

typedef net_result tuner_init_v2(size_t rank_count, size_t node_count, net_logger logger, void **context);
typedef net_result tuner_init_v5(void **context, uint64_t communicator_id, size_t rank_count, size_t node_count,
                                 net_logger logger, void *nvlink_domains, void *constants);
typedef net_result tuner_choose_v2(void *context, int collective, size_t size_bytes, int has_collnet, int has_nvls,
                                   int grouped_count, int *algorithm, int *protocol, int *channel_count);
/* `costs` has a row for each algorithm and a column for each protocol. */
typedef net_result tuner_choose_v3(void *context, int collective, size_t size_bytes, int grouped_count, float *costs,
                                   int algorithm_count, int protocol_count, int *channel_count);
typedef net_result tuner_choose_v4(void *context, int collective, size_t size_bytes, int grouped_count, float *costs,
                                   int algorithm_count, int protocol_count, int is_registered, int *channel_count);

#define TUNER_SLOTS(init_v, choose_v) \
    const char *name;                 \
    tuner_init_##init_v *init;        \
    tuner_choose_##choose_v *choose;  \
    net_result (*finalize)(void *context)

struct tuner_v2 {
    TUNER_SLOTS(v2, v2);
};

struct tuner_v3 {
    TUNER_SLOTS(v2, v3);
};

struct tuner_v4 {
    TUNER_SLOTS(v2, v4);
};

/* Version 5 lacks the last slot. */
struct tuner_v6 {
    TUNER_SLOTS(v5, v4);
    void *choose_chunk_size;
};

_Static_assert(sizeof(struct coll_v6) == 15 * 8 && sizeof(struct coll_v8) == 17 * 8 && sizeof(struct coll_v9) == 18 * 8
                   && sizeof(struct coll_v11) == 19 * 8,
               "NCCL reads exactly these slots");

#endif
