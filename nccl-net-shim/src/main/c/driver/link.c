#include "link.h"

#include <sched.h>
#include <string.h>

enum { UNTOUCHED = 0x5a };

static size_t ring_bytes(const struct link *link) {
    return (size_t)link->slot_count * link->slot_bytes;
}

bool link_try_open(struct link *link) {
    if (link->comm == NULL && link->sending) {
        MUST(net_connect(link->net, &link->handle, &link->comm));
    } else if (link->comm == NULL) {
        MUST(net_accept(link->net, link->listener, &link->comm));
        if (link->comm != NULL) {
            MUST(link->net->v6->close_listen(link->listener));
        }
    }
    return link->comm != NULL;
}

void link_register(struct link *link, int slot_count, size_t slot_bytes) {
    link->slot_count = slot_count;
    link->slot_bytes = slot_bytes > 0 ? slot_bytes : 1;
    link->slots = allocate_pages(ring_bytes(link));
    if (link->sending) {
        pattern_fill(link->slots, ring_bytes(link), link->seed);
    }
    MUST(net_register(link->net, link->comm, link->slots, ring_bytes(link), &link->region));
}

char *link_slot(const struct link *link, uint64_t message) {
    return link->slots + message % (uint64_t)link->slot_count * link->slot_bytes;
}

bool link_has_room(const struct link *link) {
    return link->posted - link->finished < (uint64_t)link->slot_count;
}

bool link_try_post(struct link *link, size_t size_bytes) {
    void **request = &link->requests[link->posted % NET_MAX_REQUESTS];
    MUST(net_post(link->net, link->sending, link->comm, link_slot(link, link->posted), size_bytes, link->region,
                  request));
    link->posted += *request != NULL;
    return *request != NULL;
}

bool link_try_finish(struct link *link, int *size_bytes) {
    bool done = false;
    *size_bytes = -1;
    if (link->finished < link->posted) {
        MUST(net_test(link->net, link->requests[link->finished % NET_MAX_REQUESTS], &done, size_bytes));
        link->finished += done;
    }
    return done;
}

void link_expect_size(const struct link *link, int reported_bytes, size_t sent_bytes) {
    EXPECT((size_t)reported_bytes == sent_bytes || (reported_bytes == -1 && link->net->lenient),
           "a message of %zu bytes arrived as %d", sent_bytes, reported_bytes);
}

/* Like NCCL's proxy, every loop here yields after a pass that got nowhere. */
void link_post(struct link *link, size_t size_bytes) {
    while (!link_try_post(link, size_bytes)) {
        sched_yield();
    }
}

int link_finish(struct link *link) {
    int size_bytes;
    while (!link_try_finish(link, &size_bytes)) {
        sched_yield();
    }
    return size_bytes;
}

void link_post_checked(struct link *link, size_t size_bytes) {
    char *slot = link_slot(link, link->posted);
    if (link->sending) {
        pattern_fill(slot, size_bytes, link->seed + link->posted);
    } else {
        memset(slot, UNTOUCHED, link->slot_bytes);
    }
    link_post(link, link->sending ? size_bytes : link->slot_bytes);
}

void link_finish_checked(struct link *link, size_t size_bytes) {
    uint64_t message = link->finished;
    char *slot = link_slot(link, message);
    int reported_bytes = link_finish(link);
    if (link->sending) {
        /* NCCL reuses a send buffer at once. */
        memset(slot, 0, size_bytes);
        return;
    }
    link_expect_size(link, reported_bytes, size_bytes);
    pattern_verify(slot, size_bytes, link->seed + message);
    for (size_t at = size_bytes; at < link->slot_bytes; at++) {
        EXPECT(slot[at] == UNTOUCHED, "a message of %zu bytes changed byte %zu of its receive", size_bytes, at);
    }
}

void link_close(struct link *link) {
    if (link->slots != NULL) {
        MUST(link->net->v6->deregister_region(link->comm, link->region));
        release_pages(link->slots, ring_bytes(link));
    }
    if (link->sending) {
        MUST(link->net->v6->close_send(link->comm));
    } else {
        MUST(link->net->v6->close_receive(link->comm));
    }
}
