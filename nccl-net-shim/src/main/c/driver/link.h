/* One end of a connection, with a registered ring of buffers. Any error from the plugin ends the process. */
#ifndef DRIVER_LINK_H
#define DRIVER_LINK_H

#include "net.h"

struct link {
    const struct net *net;
    bool sending;
    /* The rank at the other end, and which of the links to or from it this is. */
    int peer;
    int channel;
    void *comm;
    /* Until the link is connected. */
    void *listener;
    struct handle handle;

    int slot_count;
    size_t slot_bytes;
    char *slots;
    void *region;
    void *requests[NET_MAX_REQUESTS];
    uint64_t posted;
    uint64_t finished;
    /* Both ends agree on it, and no other link has it: a message's pattern is seeded with this plus its number. */
    uint64_t seed;
};

/* One attempt to connect or accept. Returns whether the link is connected. */
bool link_try_open(struct link *link);

void link_register(struct link *link, int slot_count, size_t slot_bytes);

/* The buffer of a message, by its number. */
char *link_slot(const struct link *link, uint64_t message);

bool link_has_room(const struct link *link);

/* One attempt to post the next message. */
bool link_try_post(struct link *link, size_t size_bytes);

/* Tests the oldest request once. `size_bytes` becomes -1 if the plugin does not report it. */
bool link_try_finish(struct link *link, int *size_bytes);

void link_expect_size(const struct link *link, int reported_bytes, size_t sent_bytes);

/* These two retry until they succeed; the second returns the message's size. */
void link_post(struct link *link, size_t size_bytes);
int link_finish(struct link *link);

/* Posts a patterned send or a receive for it; then waits for it, and checks what a receive got. */
void link_post_checked(struct link *link, size_t size_bytes);
void link_finish_checked(struct link *link, size_t size_bytes);

/* In NCCL's order: deregister, free the buffers, close. Requests may be open. */
void link_close(struct link *link);

#endif
