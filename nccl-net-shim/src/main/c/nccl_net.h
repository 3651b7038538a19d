/* NCCL's net plugin ABI, versions 6 to 12, as far as a plugin for host memory needs it. */
#ifndef BRAID_NCCL_NET_H
#define BRAID_NCCL_NET_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    NET_SUCCESS = 0,
    NET_SYSTEM_ERROR = 2,
    NET_INTERNAL_ERROR = 3,
    NET_INVALID_ARGUMENT = 4,
    NET_INVALID_USAGE = 5,
    NET_REMOTE_ERROR = 6
} net_result;

enum { NET_OLDEST_ABI = 6, NET_NEWEST_ABI = 12, NET_HANDLE_BYTES = 128, NET_MAX_REQUESTS = 32 };
enum { NET_HOST_MEMORY = 1, NET_CUDA_MEMORY = 2 };
enum { NET_LOG_WARN = 2, NET_LOG_INFO = 3 };
enum { NET_TOPIC_INIT = 0x1, NET_TOPIC_NET = 0x10 };
#define NET_TOPIC_ALL (~0UL)

typedef void (*net_logger)(int level, unsigned long topics, const char *file, int line, const char *format, ...);

struct net_config {
    int traffic_class;
};

/* Each version inserted or appended fields, so the layouts are spelt as runs of fields. */
#define NET_IDENTITY_FIELDS \
    const char *name;       \
    const char *pci_path;   \
    uint64_t guid;          \
    int memory_kinds

#define NET_LINK_FIELDS \
    int speed_mbps;     \
    int port;           \
    float latency_us;   \
    int max_comms;      \
    int max_receives

#define NET_OFFLOAD_FIELDS \
    int offload_kind;      \
    int offload_version

#define NET_V9_FIELDS(member_slots) \
    NET_IDENTITY_FIELDS;            \
    int registration_is_global;     \
    int force_flush;                \
    NET_LINK_FIELDS;                \
    NET_OFFLOAD_FIELDS;             \
    int member_count;               \
    int members[member_slots];      \
    size_t max_message_bytes;       \
    size_t max_collective_bytes

struct net_properties_v6 {
    NET_IDENTITY_FIELDS;
    NET_LINK_FIELDS;
};

struct net_properties_v7 {
    NET_IDENTITY_FIELDS;
    NET_LINK_FIELDS;
    NET_OFFLOAD_FIELDS;
};

struct net_properties_v8 {
    NET_IDENTITY_FIELDS;
    int registration_is_global;
    NET_LINK_FIELDS;
    NET_OFFLOAD_FIELDS;
};

/* Version 10 has the same layout. */
struct net_properties_v9 {
    NET_V9_FIELDS(4);
};

struct net_properties_v11 {
    NET_V9_FIELDS(4);
    int max_multi_request;
};

struct net_properties_v12 {
    NET_V9_FIELDS(8);
    int max_multi_request;
    int16_t rail;
    int16_t plane;
};

typedef net_result net_init_v6(net_logger logger);
typedef net_result net_init_v10(net_logger logger, void *profiler);
typedef net_result net_init_v11(void **context, uint64_t communicator_id, struct net_config *config,
                                net_logger logger, void *profiler);
typedef net_result net_listen_v6(int device, void *handle, void **listener);
typedef net_result net_listen_v11(void *context, int device, void *handle, void **listener);
typedef net_result net_connect_v6(int device, void *handle, void **comm);
typedef net_result net_connect_v7(int device, void *handle, void **comm, void **offload);
typedef net_result net_connect_v10(int device, struct net_config *config, void *handle, void **comm, void **offload);
typedef net_result net_connect_v11(void *context, int device, void *handle, void **comm, void **offload);
typedef net_result net_accept_v6(void *listener, void **comm);
typedef net_result net_accept_v7(void *listener, void **comm, void **offload);
typedef net_result net_register_v6(void *comm, void *data, int size_bytes, int memory_kind, void **region);
typedef net_result net_register_v8(void *comm, void *data, size_t size_bytes, int memory_kind, void **region);
typedef net_result net_send_v6(void *comm, void *data, int size_bytes, int tag, void *region, void **request);
typedef net_result net_send_v9(void *comm, void *data, size_t size_bytes, int tag, void *region, void **request);
typedef net_result net_send_v10(void *comm, void *data, size_t size_bytes, int tag, void *region, void *profile,
                                void **request);
typedef net_result net_receive_v6(void *comm, int count, void **data, int *sizes, int *tags, void **regions,
                                  void **request);
typedef net_result net_receive_v9(void *comm, int count, void **data, size_t *sizes, int *tags, void **regions,
                                  void **request);
typedef net_result net_receive_v10(void *comm, int count, void **data, size_t *sizes, int *tags, void **regions,
                                   void **profiles, void **request);

/* The 17 slots of every table; the arguments are the versions in which each signature last changed. */
#define NET_SLOTS(init_v, listen_v, connect_v, accept_v, register_v, transfer_v)                       \
    const char *name;                                                                                  \
    net_init_##init_v *init;                                                                           \
    net_result (*devices)(int *count);                                                                 \
    net_result (*properties)(int device, void *properties);                                            \
    net_listen_##listen_v *listen;                                                                     \
    net_connect_##connect_v *connect;                                                                  \
    net_accept_##accept_v *accept;                                                                     \
    net_register_##register_v *register_region;                                                        \
    void *register_dma_buffer;                                                                         \
    net_result (*deregister_region)(void *comm, void *region);                                         \
    net_send_##transfer_v *send;                                                                       \
    net_receive_##transfer_v *receive;                                                                 \
    net_result (*flush)(void *comm, int count, void **data, int *sizes, void **regions, void **request); \
    net_result (*test)(void *request, int *done, int *sizes);                                          \
    net_result (*close_send)(void *comm);                                                              \
    net_result (*close_receive)(void *comm);                                                           \
    net_result (*close_listen)(void *listener)

struct net_v6 {
    NET_SLOTS(v6, v6, v6, v6, v6, v6);
};

struct net_v7 {
    NET_SLOTS(v6, v6, v7, v7, v6, v6);
    void *offload_slots[2];
};

struct net_v8 {
    NET_SLOTS(v6, v6, v7, v7, v8, v6);
    void *offload_slots[2];
};

struct net_v9 {
    NET_SLOTS(v6, v6, v7, v7, v8, v9);
    void *offload_slots[2];
    void *merge_devices;
};

struct net_v10 {
    NET_SLOTS(v10, v6, v10, v7, v8, v10);
    void *offload_slots[2];
    void *merge_devices;
};

/* Version 12 has the same table, and differs in its properties. */
struct net_v11 {
    NET_SLOTS(v11, v11, v11, v7, v8, v10);
    void *offload_slots[2];
    void *merge_devices;
    net_result (*finalize)(void *context);
    void *set_hints;
};

_Static_assert(sizeof(net_result) == 4 && sizeof(void *) == 8, "the ABI is that of 64-bit Linux");
_Static_assert(sizeof(struct net_properties_v6) == 48 && sizeof(struct net_properties_v7) == 56
                   && sizeof(struct net_properties_v8) == 64 && sizeof(struct net_properties_v9) == 104
                   && sizeof(struct net_properties_v11) == 112 && sizeof(struct net_properties_v12) == 128,
               "NCCL allocates exactly these sizes");
_Static_assert(sizeof(struct net_v6) == 17 * 8 && sizeof(struct net_v7) == 19 * 8 && sizeof(struct net_v8) == 19 * 8
                   && sizeof(struct net_v9) == 20 * 8 && sizeof(struct net_v10) == 20 * 8
                   && sizeof(struct net_v11) == 22 * 8,
               "NCCL reads exactly these slots");

#endif
