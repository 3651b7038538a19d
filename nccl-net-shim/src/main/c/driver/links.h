/* All links of one rank: which ranks they join, and opening and closing them together. */
#ifndef DRIVER_LINKS_H
#define DRIVER_LINKS_H

#include "link.h"
#include "options.h"

/* Each rank's sending ends come first, in the order of the pattern; then its receiving ends. */
struct links {
    struct link *all;
    int count;
};

/* Listens and exchanges handles for `per_pair` links from each rank to each of its targets. */
struct links links_plan(const struct net *net, enum pattern pattern, int per_pair);

/* The end of the link to or from `peer` that is number `channel` of that pair. */
struct link *links_find(struct links links, bool sending, int peer, int channel);

/* Connects and accepts on two threads, as some plugins block in either; then registers the buffers. */
void links_open(struct links links, int slot_count, size_t slot_bytes);

void links_close(struct links links);

#endif
