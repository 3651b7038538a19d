/* The CollNet tables, through which NCCL hands allreduces to reduction servers. Pointers are Java's ids here too. */
#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <strings.h>

#include "../nccl_collnet.h"
#include "environment.h"
#include "jni_natives.h"
#include "log.h"
#include "net_abi.h"

/*
 * What keeps a node on the ring. It travels in the last byte of the node's handle, which Java leaves at zero, so every
 * node sees it and all decide alike.
 */
enum obstacle { NO_OBSTACLE, OLD_RELEASE, OTHER_TUNER, SEVERAL_CARDS, OBSTACLE_COUNT };
enum { OBSTACLE_OFFSET = NET_HANDLE_BYTES - 1 };

static const char *const OBSTACLES[OBSTACLE_COUNT] = {
    [OLD_RELEASE] = "a node's NCCL is older than 2.24, and may not load the tuner that the servers need",
    [OTHER_TUNER] = "on a node, NCCL_TUNER_PLUGIN or a libnccl-tuner.so displaces the tuner that the servers need",
    [SEVERAL_CARDS] = "a node has several network cards, of which a ring uses all and the servers only one"};

bool has_reduction_servers(void) {
    char start[64];
    return environment_read("BRAID_REDUCERS", start, sizeof start);
}

static net_result init_v6(net_logger logger) {
    return has_reduction_servers() ? status(jni_bridge_init(logger, false)) : NET_SUCCESS;
}

/* NCCL closes every CollNet comm itself, so the context of the whole process will do. */
static net_result init_v11(void **context, uint64_t communicator_id UNUSED, net_logger logger) {
    *context = NULL;
    return init_v6(logger);
}

static net_result finalize(void *context UNUSED) {
    return NET_SUCCESS;
}

/* With none, NCCL turns CollNet off. */
static net_result count_devices(int *count) {
    *count = has_reduction_servers() && jni_bridge_is_ready() ? device_count : 0;
    return NET_SUCCESS;
}

/* NCCL loads its one tuner only after CollNet has connected, so this looks where NCCL will look first. */
static bool has_other_tuner(void) {
    char name[PATH_MAX];
    if (environment_read("NCCL_TUNER_PLUGIN", name, sizeof name)) {
        return strstr(name, "braid") == NULL;
    }
    void *library = dlopen("libnccl-tuner.so", RTLD_LAZY | RTLD_LOCAL);
    if (library != NULL) {
        dlclose(library);
    }
    return library != NULL;
}

static enum obstacle find_obstacle(bool is_old_release) {
    char least[64];
    if (environment_read("BRAID_REDUCERS_MIN", least, sizeof least) && strcasecmp(least, "auto") != 0) {
        return NO_OBSTACLE;
    }
    if (is_old_release) {
        return OLD_RELEASE;
    }
    if (has_other_tuner()) {
        return OTHER_TUNER;
    }
    return device_count > 1 ? SEVERAL_CARDS : NO_OBSTACLE;
}

static net_result listen_with(enum obstacle obstacle, int device, unsigned char *handle, void **listener) {
    net_result result = write_output(CALL(JAVA_COLL_LISTEN, {.i = device}, POINTER(handle)), listener);
    if (result == NET_SUCCESS) {
        handle[OBSTACLE_OFFSET] = (unsigned char)obstacle;
    }
    return result;
}

/* Version 8 does not tell NCCL 2.20, which has no tuner of ours, from the releases up to 2.23. */
static net_result listen_v6(int device, void *handle, void **listener) {
    return listen_with(find_obstacle(true), device, handle, listener);
}

static net_result listen_v9(int device, void *handle, void **listener) {
    return listen_with(find_obstacle(false), device, handle, listener);
}

static net_result listen_v11(void *context UNUSED, int device, void *handle, void **listener) {
    return listen_v9(device, handle, listener);
}

/* The first node warns for all, and only once. */
static bool meets_obstacle(void **handles, int rank_count, int rank) {
    static atomic_bool has_warned;
    for (int i = 0; handles != NULL && i < rank_count; i++) {
        unsigned char obstacle = ((const unsigned char *)handles[i])[OBSTACLE_OFFSET];
        if (obstacle != NO_OBSTACLE && obstacle < OBSTACLE_COUNT) {
            log_line(rank == 0 && !atomic_exchange(&has_warned, true) ? LOG_WARNING : LOG_INFO,
                     "allreduces use the ring, not reduction servers: %s", OBSTACLES[obstacle]);
            return true;
        }
    }
    return false;
}

static net_result connect_ranks(void **handles, int rank_count, int rank, void *listener, void **comm) {
    jlong result = JAVA_NOTHING;
    if (!meets_obstacle(handles, rank_count, rank)) {
        result = CALL(JAVA_COLL_CONNECT, POINTER(listener), POINTER(handles), {.i = rank_count}, {.i = rank});
    }
    if (result < JAVA_FIRST_VALUE) {
        tuner_note_refused_connect();
    }
    return write_output(result, comm);
}

/*
 * Decided here, as NCCL asks on an application's thread. The servers have no order for wide unsigned integers, and
 * their least and greatest of floats keep a NaN that NCCL's would drop.
 */
static bool is_supported(int type, int op) {
    if (op == COLL_MAX || op == COLL_MIN) {
        return type == COLL_INT8 || type == COLL_UINT8 || type == COLL_INT32 || type == COLL_INT64;
    }
    return (op == COLL_SUM || op == COLL_PRODUCT) && type >= COLL_INT8 && type <= COLL_BFLOAT16;
}

static net_result supports(int type, int op, int *supported) {
    *supported = is_supported(type, op);
    return NET_SUCCESS;
}

/* Data is copied, so there is nothing to pin. NCCL would skip deregMr for a NULL region. */
static net_result register_v8(void *comm, void *data UNUSED, size_t size_bytes UNUSED, int memory_kind, void **region) {
    *region = memory_kind == NET_HOST_MEMORY ? comm : NULL;
    if (memory_kind != NET_HOST_MEMORY) {
        log_line(LOG_WARNING, "memory of type %d is not host memory, the only kind supported", memory_kind);
        return NET_INVALID_USAGE;
    }
    return NET_SUCCESS;
}

static net_result register_v6(void *comm, void *data, int size_bytes, int memory_kind, void **region) {
    return register_v8(comm, data, (size_t)size_bytes, memory_kind, region);
}

static net_result deregister_region(void *comm, void *region UNUSED) {
    return status(CALL(JAVA_COLL_DEREGISTER, POINTER(comm)));
}

static net_result allreduce_v9(void *comm, void *input, void *output, size_t count, int type, int op,
                               void *input_region UNUSED, void *output_region UNUSED, void **request) {
    if (!is_supported(type, op)) {
        log_line(LOG_WARNING, "iallreduce was given type %d and operation %d, which reduceSupport refuses", type, op);
        return write_output(-NET_INVALID_ARGUMENT, request);
    }
    return write_output(CALL(JAVA_COLL_ALLREDUCE, POINTER(comm), POINTER(input), POINTER(output), {.j = (jlong)count},
                             {.i = type}, {.i = op}),
                        request);
}

static net_result allreduce_v6(void *comm, void *input, void *output, int count, int type, int op, void *input_region,
                               void *output_region, void **request) {
    return allreduce_v9(comm, input, output, (size_t)count, type, op, input_region, output_region, request);
}

static net_result flush(void *comm UNUSED, void *data UNUSED, int size_bytes UNUSED, void *region UNUSED,
                        void **request) {
    return write_output(JAVA_NOTHING, request);
}

static net_result test(void *request, int *done, int *size_bytes) {
    return write_test_result(CALL(JAVA_COLL_TEST, POINTER(request)), done, size_bytes);
}

/* NCCL matches devices by name and takes their speed from here, so the properties are the net plugin's own. */
#define TABLE(init_v, listen_v, properties_v, register_v, allreduce_v)                                          \
    .name = "Braid", .init = init_##init_v, .devices = count_devices, .properties = properties_##properties_v,  \
    .listen = listen_##listen_v, .connect = connect_ranks, .supports = supports,                                \
    .register_region = register_##register_v, .deregister_region = deregister_region,                           \
    .allreduce = allreduce_##allreduce_v, .flush = flush, .test = test, .close_comm = close_any,                \
    .close_listen = close_any

/* All versions, because NCCL's adapters for older tables would hide that the other collectives are missing. */
EXPORTED struct coll_v6 ncclCollNetPlugin_v6 = {TABLE(v6, v6, v6, v6, v6)};
EXPORTED struct coll_v6 ncclCollNetPlugin_v7 = {TABLE(v6, v6, v7, v6, v6)};
EXPORTED struct coll_v8 ncclCollNetPlugin_v8 = {TABLE(v6, v6, v8, v8, v6)};
EXPORTED struct coll_v9 ncclCollNetPlugin_v9 = {TABLE(v6, v9, v9, v8, v9)};
EXPORTED struct coll_v9 ncclCollNetPlugin_v10 = {TABLE(v6, v9, v9, v8, v9)};
EXPORTED struct coll_v11 ncclCollNetPlugin_v11 = {TABLE(v11, v11, v11, v8, v9), .finalize = finalize};
EXPORTED struct coll_v11 ncclCollNetPlugin_v12 = {TABLE(v11, v11, v12, v8, v9), .finalize = finalize};
