/* The ranks of one run. They talk through a shared file, never through the network that is being measured. */
#ifndef DRIVER_JOB_H
#define DRIVER_JOB_H

#include "link.h"
#include "options.h"

/* Returns this process's rank. With no --rank, it returns in each child, and the parent exits with their status. */
int job_join(const struct options *options);

/* Restarts the countdown of --timeout. */
void job_progress(void);

/* Every rank's `size_bytes`, in rank order, for the caller to free. */
void *job_gather(const void *mine, size_t size_bytes);

void job_barrier(void);

/* Each rank's sending ends come first, in the order of the pattern; then its receiving ends. */
struct links {
    struct link *all;
    int count;
};

/* Listens and exchanges handles for `per_pair` links from each rank to each of its targets. */
struct links job_plan_links(const struct net *net, enum pattern pattern, int per_pair);

/* Connects and accepts on two threads, as some plugins block in either; then registers the buffers. */
void links_open(struct links links, int slot_count, size_t slot_bytes);

void links_close(struct links links);

#endif
