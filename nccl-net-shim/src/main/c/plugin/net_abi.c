/* The tables that NCCL looks up. Comms, requests, regions and contexts are Java's ids, cast to pointers. */
#include "net_abi.h"

#include <limits.h>
#include <stdatomic.h>
#include <strings.h>

#include "environment.h"
#include "jni_natives.h"
#include "log.h"

/* Set once an init has failed and was reported as a success. Every call that needs Java then fails. */
static atomic_bool hides_failed_init;

/* What NCCL leaves in a receive's request if its GPU will read the buffer without waiting for test. */
#define WATCHED_REQUEST ((void *)1)

/* Set if NCCL was told to leave no such mark. */
static atomic_bool marks_no_receives;

/* NCCL answers a failed init with its own sockets, which do not encrypt, unless NCCL_NET forbids that. */
static bool must_hide_failed_init(void) {
    char value[8];
    if (environment_read("NCCL_NET", value, sizeof value) && strcasecmp(value, "Braid") == 0) {
        return false;
    }
    return environment_read("BRAID_TLS_CERT", value, sizeof value)
           || environment_read("BRAID_TLS_KEY", value, sizeof value)
           || environment_read("BRAID_TLS_CA", value, sizeof value);
}

static jlong init(net_logger logger, bool finalized_later) {
    char marks[8];
    marks_no_receives =
        environment_read("NCCL_NET_OPTIONAL_RECV_COMPLETION", marks, sizeof marks) && strcasecmp(marks, "1") != 0;
    jlong result = jni_bridge_init(logger, finalized_later);
    if (result >= 0 || !must_hide_failed_init()) {
        return result;
    }
    log_line(LOG_START_FAILURE, "TLS is set and the plugin has not started, so every connection will fail: NCCL's own "
                                "sockets would send the data in clear");
    if (device_count == 0) {
        devices[0] = (struct device){.name = "none", .speed_mbps = 10000};
        device_count = 1;
    }
    hides_failed_init = true;
    return JAVA_NOTHING;
}

static net_result init_v6(net_logger logger) {
    return status(init(logger, false));
}

static net_result init_v10(net_logger logger, void *profiler UNUSED) {
    return init_v6(logger);
}

static net_result init_v11(void **context, uint64_t communicator_id UNUSED, struct net_config *config UNUSED,
                           net_logger logger, void *profiler UNUSED) {
    return write_output(init(logger, true), context);
}

static net_result count_devices(int *count) {
    *count = hides_failed_init || jni_bridge_is_ready() ? device_count : 0;
    return *count > 0 ? NET_SUCCESS : NET_INVALID_USAGE;
}

static bool is_device(int index) {
    if (!hides_failed_init && !jni_bridge_is_ready()) {
        return false;
    }
    if (index < 0 || index >= device_count) {
        log_line(LOG_WARNING, "there is no device %d: use 0 to %d", index, device_count - 1);
        return false;
    }
    return true;
}

/* One receive per request keeps NCCL from sharing a comm between peers' buffers. Fields not named are zero. */
#define DEFINE_PROPERTIES(version, ...)                                                                             \
    net_result properties_##version(int index, void *properties) {                                                  \
        if (!is_device(index)) {                                                                                    \
            return NET_INVALID_ARGUMENT;                                                                            \
        }                                                                                                           \
        *(struct net_properties_##version *)properties = (struct net_properties_##version){                         \
            .name = devices[index].name, .pci_path = devices[index].pci_path, .guid = (uint64_t)index,              \
            .memory_kinds = NET_HOST_MEMORY, .speed_mbps = devices[index].speed_mbps, .max_comms = 65536,           \
            .max_receives = 1, __VA_ARGS__};                                                                        \
        return NET_SUCCESS;                                                                                         \
    }

/* The size limit is what test can report. */
#define SINCE_V9 .member_count = 1, .members = {index}, .max_message_bytes = INT_MAX, .max_collective_bytes = INT_MAX

DEFINE_PROPERTIES(v6, )
DEFINE_PROPERTIES(v7, )
DEFINE_PROPERTIES(v8, )
DEFINE_PROPERTIES(v9, SINCE_V9)
DEFINE_PROPERTIES(v11, SINCE_V9, .max_multi_request = 1)
DEFINE_PROPERTIES(v12, SINCE_V9, .max_multi_request = 1, .rail = -1, .plane = -1)

static net_result listen_v11(void *context, int device, void *handle, void **listener) {
    return write_output(CALL(JAVA_LISTEN, POINTER(context), {.i = device}, POINTER(handle)), listener);
}

static net_result listen_v6(int device, void *handle, void **listener) {
    return listen_v11(NULL, device, handle, listener);
}

static net_result connect_v11(void *context, int device, void *handle, void **comm, void **offload UNUSED) {
    return write_output(CALL(JAVA_CONNECT, POINTER(context), {.i = device}, POINTER(handle)), comm);
}

static net_result connect_v10(int device, struct net_config *config UNUSED, void *handle, void **comm, void **offload) {
    return connect_v11(NULL, device, handle, comm, offload);
}

static net_result connect_v7(int device, void *handle, void **comm, void **offload) {
    return connect_v11(NULL, device, handle, comm, offload);
}

static net_result connect_v6(int device, void *handle, void **comm) {
    return connect_v11(NULL, device, handle, comm, NULL);
}

static net_result accept_v6(void *listener, void **comm) {
    return write_output(CALL(JAVA_ACCEPT, POINTER(listener)), comm);
}

static net_result accept_v7(void *listener, void **comm, void **offload UNUSED) {
    return accept_v6(listener, comm);
}

static net_result register_v8(void *comm, void *data, size_t size_bytes, int memory_kind, void **region) {
    return write_output(CALL(JAVA_REGISTER, POINTER(comm), POINTER(data), {.j = (jlong)size_bytes}, {.i = memory_kind}),
                        region);
}

static net_result register_v6(void *comm, void *data, int size_bytes, int memory_kind, void **region) {
    return register_v8(comm, data, (size_t)size_bytes, memory_kind, region);
}

static net_result deregister_region(void *comm, void *region) {
    return status(CALL(JAVA_DEREGISTER, POINTER(comm), POINTER(region)));
}

static net_result send_v9(void *comm, void *data, size_t size_bytes, int tag UNUSED, void *region UNUSED,
                          void **request) {
    return write_output(CALL(JAVA_SEND, POINTER(comm), POINTER(data), {.j = (jlong)size_bytes}), request);
}

static net_result send_v6(void *comm, void *data, int size_bytes, int tag, void *region, void **request) {
    return send_v9(comm, data, (size_t)size_bytes, tag, region, request);
}

static net_result send_v10(void *comm, void *data, size_t size_bytes, int tag, void *region, void *profile UNUSED,
                           void **request) {
    return send_v9(comm, data, size_bytes, tag, region, request);
}

static net_result receive(void *comm, int count, void **data, size_t size_bytes, bool watched, void **request) {
    return write_output(CALL(JAVA_RECEIVE, POINTER(comm), {.i = count}, POINTER(count > 0 ? data[0] : NULL),
                             {.j = (jlong)size_bytes}, {.z = watched}),
                        request);
}

static net_result receive_v9(void *comm, int count, void **data, size_t *sizes, int *tags UNUSED, void **regions UNUSED,
                             void **request) {
    bool watched = *request == WATCHED_REQUEST || marks_no_receives;
    return receive(comm, count, data, count > 0 ? sizes[0] : 0, watched, request);
}

/* These versions do not say which receives are watched, so any may be. */
static net_result receive_v6(void *comm, int count, void **data, int *sizes, int *tags UNUSED, void **regions UNUSED,
                             void **request) {
    return receive(comm, count, data, count > 0 ? (size_t)sizes[0] : 0, true, request);
}

static net_result receive_v10(void *comm, int count, void **data, size_t *sizes, int *tags, void **regions,
                              void **profiles UNUSED, void **request) {
    return receive_v9(comm, count, data, sizes, tags, regions, request);
}

/* Host memory needs no flush. */
static net_result flush(void *comm UNUSED, int count UNUSED, void **data UNUSED, int *sizes UNUSED,
                        void **regions UNUSED, void **request) {
    return write_output(JAVA_NOTHING, request);
}

net_result write_test_result(jlong result, int *done, int *size_bytes) {
    *done = result >= JAVA_FIRST_VALUE;
    if (*done && size_bytes != NULL) {
        *size_bytes = result - JAVA_FIRST_VALUE < INT_MAX ? (int)(result - JAVA_FIRST_VALUE) : INT_MAX;
    }
    return status(result);
}

static net_result test(void *request, int *done, int *sizes) {
    jlong id = (jlong)(intptr_t)request;
    bool finished = (id & ~(jlong)INT_MAX) == JAVA_FINISHED;
    jlong result = finished ? JAVA_FIRST_VALUE + (id & INT_MAX) : CALL(JAVA_TEST, {.j = id});
    return write_test_result(result, done, sizes);
}

net_result close_any(void *resource) {
    return resource == NULL ? NET_SUCCESS : status(CALL(JAVA_CLOSE, POINTER(resource)));
}

#define TABLE(init_v, properties_v, listen_v, connect_v, accept_v, register_v, transfer_v)                          \
    .name = "Braid", .init = init_##init_v, .devices = count_devices, .properties = properties_##properties_v,      \
    .listen = listen_##listen_v, .connect = connect_##connect_v, .accept = accept_##accept_v,                       \
    .register_region = register_##register_v, .deregister_region = deregister_region, .send = send_##transfer_v,    \
    .receive = receive_##transfer_v, .flush = flush, .test = test, .close_send = close_any,                         \
    .close_receive = close_any, .close_listen = close_any

/* Not const, as NCCL takes them through pointers to writable tables. */
EXPORTED struct net_v6 ncclNetPlugin_v6 = {TABLE(v6, v6, v6, v6, v6, v6, v6)};
EXPORTED struct net_v7 ncclNetPlugin_v7 = {TABLE(v6, v7, v6, v7, v7, v6, v6)};
EXPORTED struct net_v8 ncclNetPlugin_v8 = {TABLE(v6, v8, v6, v7, v7, v8, v6)};
EXPORTED struct net_v9 ncclNetPlugin_v9 = {TABLE(v6, v9, v6, v7, v7, v8, v9)};
EXPORTED struct net_v10 ncclNetPlugin_v10 = {TABLE(v10, v9, v6, v10, v7, v8, v10)};
EXPORTED struct net_v11 ncclNetPlugin_v11 = {TABLE(v11, v11, v11, v11, v7, v8, v10), .finalize = close_any};
EXPORTED struct net_v11 ncclNetPlugin_v12 = {TABLE(v11, v12, v11, v11, v7, v8, v10), .finalize = close_any};
