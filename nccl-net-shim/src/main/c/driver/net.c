#include "net.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* What NCCL leaves in the request of an LL receive, and a fair stand-in for any uninitialised output. */
#define PRESET ((void *)1)
/* NCCL presets the receives of its LL protocol, which have up to this size. */
enum { MAX_LL_BYTES = 64 << 10 };
#define POISON 0xa5

static pthread_mutex_t warnings_lock = PTHREAD_MUTEX_INITIALIZER;
static char warnings[8192];
static atomic_bool warnings_hidden;
static bool verbose;

void net_log(int level, unsigned long topics, const char *file, int line, const char *format, ...) {
    (void)topics, (void)file, (void)line;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (level == NET_LOG_WARN) {
        pthread_mutex_lock(&warnings_lock);
        size_t length = strlen(warnings);
        snprintf(warnings + length, sizeof warnings - length, "%s\n", text);
        pthread_mutex_unlock(&warnings_lock);
    }
    if (verbose || (level == NET_LOG_WARN && !warnings_hidden)) {
        fprintf(stderr, "%s %s\n", level == NET_LOG_WARN ? "WARN" : "INFO", text);
    }
}

bool net_warned(const char *text, const char *other_text) {
    pthread_mutex_lock(&warnings_lock);
    bool found = strstr(warnings, text) != NULL && strstr(warnings, other_text) != NULL;
    warnings[0] = '\0';
    pthread_mutex_unlock(&warnings_lock);
    return found;
}

void net_hide_warnings(bool hidden) {
    warnings_hidden = hidden;
}

void net_require(net_result result, const char *call) {
    static const char *const NAMES[] = {"ncclSuccess",         "ncclUnhandledCudaError", "ncclSystemError",
                                        "ncclInternalError",   "ncclInvalidArgument",    "ncclInvalidUsage",
                                        "ncclRemoteError",     "ncclInProgress",         "ncclTimeout"};
    EXPECT(result == NET_SUCCESS, "%.*s returned %s (%d)%s%s", (int)strcspn(call, "("), call,
           result < sizeof NAMES / sizeof *NAMES ? NAMES[result] : "an unknown result", result,
           warnings_hidden ? " after: " : "", warnings_hidden ? warnings : "");
}

struct net net_load(const char *path, int abi) {
    const char *debug = getenv("NCCL_DEBUG");
    verbose = debug != NULL && (strcasecmp(debug, "INFO") == 0 || strcasecmp(debug, "TRACE") == 0);
    struct net net = {.library = dlopen(path, RTLD_NOW | RTLD_LOCAL)};
    EXPECT(net.library != NULL, "cannot load the plugin: %s", dlerror());
    int newest = abi != 0 ? abi : NET_NEWEST_ABI, oldest = abi != 0 ? abi : NET_OLDEST_ABI;
    for (net.abi = newest; net.abi >= oldest; net.abi--) {
        char symbol[32];
        snprintf(symbol, sizeof symbol, "ncclNetPlugin_v%d", net.abi);
        if ((net.v6 = dlsym(net.library, symbol)) != NULL) {
            return net;
        }
    }
    fail("%s exports no ncclNetPlugin_vN with N from %d to %d: check --plugin and --abi", path, oldest, newest);
}

void net_unload(struct net *net) {
    EXPECT(dlclose(net->library) == 0, "cannot unload the plugin: %s", dlerror());
}

net_result net_init(struct net *net) {
    struct net_config config = {.traffic_class = -1};
    return net->abi >= 11   ? net->v11->init(&net->context, 1, &config, net_log, NULL)
           : net->abi == 10 ? net->v10->init(net_log, NULL)
                            : net->v6->init(net_log);
}

net_result net_finalize(struct net *net) {
    return net->abi >= 11 ? net->v11->finalize(net->context) : NET_SUCCESS;
}

const char *net_device_name(const struct net *net, int device) {
    static const size_t SIZES[] = {48, 56, 64, 104, 104, 112, 128};
    union {
        struct net_properties_v6 v6;
        struct net_properties_v8 v8;
        struct net_properties_v9 v9;
        struct net_properties_v12 v12;
        unsigned char bytes[256];
    } found;
    memset(&found, POISON, sizeof found);
    MUST(net->v6->properties(device, &found));
    for (size_t at = SIZES[net->abi - NET_OLDEST_ABI]; at < sizeof found; at++) {
        EXPECT(found.bytes[at] == POISON, "getProperties wrote byte %zu, past its structure", at);
    }
    /* The poison is negative in every field. */
    int speed_mbps = net->abi >= 8 ? found.v8.speed_mbps : found.v6.speed_mbps;
    int max_receives = net->abi >= 8 ? found.v8.max_receives : found.v6.max_receives;
    EXPECT(found.v6.memory_kinds > 0 && (found.v6.memory_kinds & NET_HOST_MEMORY) && speed_mbps >= 0
               && max_receives > 0,
           "device %d has ptrSupport %d, speed %d and maxRecvs %d", device, found.v6.memory_kinds, speed_mbps,
           max_receives);
    size_t max_bytes = net->abi >= 12 ? found.v12.max_message_bytes : net->abi >= 9 ? found.v9.max_message_bytes : 1;
    EXPECT(max_bytes >= 1 && max_bytes <= (size_t)1 << 40, "NCCL refuses the maxP2pBytes of %zu", max_bytes);
    return found.v6.name;
}

net_result net_listen(const struct net *net, struct handle *handle, void **listener) {
    struct {
        struct handle handle;
        unsigned char after[64];
    } padded = {0};
    memset(padded.after, POISON, sizeof padded.after);
    net_result result = net->abi >= 11 ? net->v11->listen(net->context, net->device, &padded, listener)
                                       : net->v6->listen(net->device, &padded, listener);
    for (size_t at = 0; at < sizeof padded.after; at++) {
        EXPECT(padded.after[at] == POISON, "listen wrote past the %d bytes of its handle", NET_HANDLE_BYTES);
    }
    *handle = padded.handle;
    return result;
}

net_result net_connect(const struct net *net, struct handle *handle, void **comm) {
    struct net_config config = {.traffic_class = -1};
    void *offload = NULL;
    *comm = NULL;
    return net->abi >= 11   ? net->v11->connect(net->context, net->device, handle, comm, &offload)
           : net->abi == 10 ? net->v10->connect(net->device, &config, handle, comm, &offload)
           : net->abi >= 7  ? net->v7->connect(net->device, handle, comm, &offload)
                            : net->v6->connect(net->device, handle, comm);
}

net_result net_accept(const struct net *net, void *listener, void **comm) {
    void *offload = NULL;
    *comm = NULL;
    return net->abi >= 7 ? net->v7->accept(listener, comm, &offload) : net->v6->accept(listener, comm);
}

net_result net_register(const struct net *net, void *comm, void *data, size_t size_bytes, void **region) {
    *region = NULL;
    EXPECT(net->abi >= 8 || size_bytes <= INT32_MAX, "ABI %d cannot register %zu bytes", net->abi, size_bytes);
    return net->abi >= 8 ? net->v8->register_region(comm, data, size_bytes, NET_HOST_MEMORY, region)
                         : net->v6->register_region(comm, data, (int)size_bytes, NET_HOST_MEMORY, region);
}

net_result net_post(const struct net *net, bool sending, void *comm, void *data, size_t size_bytes, void *region,
                    void **request) {
    int tag = 3, int_bytes = (int)size_bytes;
    void *profile = NULL;
    *request = !sending && net->abi >= 9 && size_bytes <= MAX_LL_BYTES ? PRESET : NULL;
    net_result result;
    if (sending) {
        result = net->abi >= 10  ? net->v10->send(comm, data, size_bytes, tag, region, profile, request)
                 : net->abi == 9 ? net->v9->send(comm, data, size_bytes, tag, region, request)
                                 : net->v6->send(comm, data, int_bytes, tag, region, request);
    } else {
        result = net->abi >= 10  ? net->v10->receive(comm, 1, &data, &size_bytes, &tag, &region, &profile, request)
                 : net->abi == 9 ? net->v9->receive(comm, 1, &data, &size_bytes, &tag, &region, request)
                                 : net->v6->receive(comm, 1, &data, &int_bytes, &tag, &region, request);
    }
    EXPECT(result != NET_SUCCESS || *request != PRESET, "irecv left the preset request in place");
    return result;
}

net_result net_test(const struct net *net, void *request, bool *done, int *size_bytes) {
    int flag = -1;
    net_result result = net->v6->test(request, &flag, size_bytes);
    EXPECT(result != NET_SUCCESS || flag != -1, "test did not write its done flag");
    *done = flag > 0;
    return result;
}
