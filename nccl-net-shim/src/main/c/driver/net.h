/* Any NCCL net plugin, of any ABI version, behind one set of calls that are made as NCCL's proxy makes them. */
#ifndef DRIVER_NET_H
#define DRIVER_NET_H

#include "../nccl_net.h"
#include "util.h"

struct net {
    void *library;
    int abi;
    int device;
    void *context;
    /* Whether test may leave a message's size unreported, as Fast Socket's does. */
    bool lenient;
    /* Slots whose signature never changed are called through `v6`. */
    union {
        const struct net_v6 *v6;
        const struct net_v7 *v7;
        const struct net_v8 *v8;
        const struct net_v9 *v9;
        const struct net_v10 *v10;
        const struct net_v11 *v11;
    };
};

struct handle {
    _Alignas(8) unsigned char bytes[NET_HANDLE_BYTES];
};

/* Fails unless a call into the plugin succeeds. */
#define MUST(call) net_require(call, #call)
void net_require(net_result result, const char *call);

/* ABI 0 is the newest that the plugin exports. */
struct net net_load(const char *path, int abi);
void net_unload(struct net *net);

/* Another copy of `net` can be given a context of its own, as each communicator is. */
net_result net_init(struct net *net);
net_result net_finalize(struct net *net);

/* Checks the properties of a device, and returns its name. */
const char *net_device_name(const struct net *net, int device);

net_result net_listen(const struct net *net, struct handle *handle, void **listener);
net_result net_connect(const struct net *net, struct handle *handle, void **comm);
net_result net_accept(const struct net *net, void *listener, void **comm);
net_result net_register(const struct net *net, void *comm, void *data, size_t size_bytes, void **region);

/* Sends or receives. A NULL request means "try again". */
net_result net_post(const struct net *net, bool sending, void *comm, void *data, size_t size_bytes, void *region,
                    void **request);

/* `size_bytes` may be NULL. */
net_result net_test(const struct net *net, void *request, bool *done, int *size_bytes);

/* The logger that a plugin is given. */
void net_log(int level, unsigned long topics, const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 5, 6)));

/* Whether a warning since the previous call held both texts. */
bool net_warned(const char *text, const char *other_text);

/* Keeps warnings that are provoked on purpose off standard error. */
void net_hide_warnings(bool hidden);

#endif
