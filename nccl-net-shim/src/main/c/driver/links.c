#include "links.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "bootstrap.h"

/* Whether `from` sends to the rank that lies `distance` further round the ring. */
static bool sends(enum pattern pattern, int from, int distance) {
    int ranks = bootstrap_rank_count();
    switch (pattern) {
    case PATTERN_ONEWAY: return distance == ranks / 2 && from < ranks / 2;
    case PATTERN_BOTH: return distance == ranks / 2;
    case PATTERN_ACROSS: return (from < ranks / 2) != ((from + distance) % ranks < ranks / 2);
    default: return distance == 1;
    }
}

static uint64_t seed_of(int source, int target, int index) {
    return (uint64_t)source << 56 | (uint64_t)target << 48 | (uint64_t)index << 32;
}

struct links links_plan(const struct net *net, enum pattern pattern, int per_pair) {
    int rank = bootstrap_rank(), ranks = bootstrap_rank_count();
    size_t pair_count = (size_t)per_pair;
    size_t most_per_side = pair_count * (size_t)(pattern == PATTERN_ACROSS ? ranks / 2 : 1);
    struct link *senders = allocate(2 * most_per_side, sizeof *senders);
    struct link *receivers = allocate(most_per_side, sizeof *receivers);
    struct handle *handles = allocate(pair_count, sizeof *handles);
    int sender_count = 0, receiver_count = 0;
    for (int distance = 1; distance < ranks; distance++) {
        if (pattern != PATTERN_ACROSS && !sends(pattern, 0, distance)) {
            continue;
        }
        int source = (rank - distance + ranks) % ranks, target = (rank + distance) % ranks;
        for (int i = 0; i < per_pair && sends(pattern, source, distance); i++) {
            struct link *link = &receivers[receiver_count++];
            *link = (struct link){.net = net, .peer = source, .channel = i, .seed = seed_of(source, rank, i)};
            MUST(net_listen(net, &handles[i], &link->listener));
        }
        struct handle *all = bootstrap_all_gather(handles, pair_count * sizeof *handles);
        for (int i = 0; i < per_pair && sends(pattern, rank, distance); i++) {
            senders[sender_count++] = (struct link){.net = net,
                                                    .sending = true,
                                                    .peer = target,
                                                    .channel = i,
                                                    .handle = all[target * per_pair + i],
                                                    .seed = seed_of(rank, target, i)};
        }
        free(all);
    }
    memcpy(senders + sender_count, receivers, (size_t)receiver_count * sizeof *receivers);
    free(receivers);
    free(handles);
    return (struct links){senders, sender_count + receiver_count};
}

struct link *links_find(struct links links, bool sending, int peer, int channel) {
    for (struct link *link = links.all; link < links.all + links.count; link++) {
        if (link->sending == sending && link->peer == peer && link->channel == channel) {
            return link;
        }
    }
    fail("no link %d %s rank %d was planned", channel, sending ? "to" : "from", peer);
}

static void open_side(const struct links *links, bool sending) {
    for (bool pending = true; pending; sched_yield()) {
        pending = false;
        for (int i = 0; i < links->count; i++) {
            pending |= links->all[i].sending == sending && !link_try_open(&links->all[i]);
        }
    }
}

static void *accept_all(void *links) {
    open_side(links, false);
    return NULL;
}

void links_open(struct links links, int slot_count, size_t slot_bytes) {
    pthread_t acceptor;
    EXPECT(pthread_create(&acceptor, NULL, accept_all, &links) == 0, "cannot start a thread");
    open_side(&links, true);
    pthread_join(acceptor, NULL);
    for (int i = 0; i < links.count; i++) {
        link_register(&links.all[i], slot_count, slot_bytes);
    }
}

void links_close(struct links links) {
    for (int i = 0; i < links.count; i++) {
        link_close(&links.all[i]);
    }
    free(links.all);
}
