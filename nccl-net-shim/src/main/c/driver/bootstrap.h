/* The ranks of one run. They talk through a shared file, never through the network that is being measured. */
#ifndef DRIVER_BOOTSTRAP_H
#define DRIVER_BOOTSTRAP_H

#include "options.h"

/* Returns this process's rank. With no --rank, it returns in each child, and the parent exits with their status. */
int bootstrap_join(const struct options *options);

int bootstrap_rank(void);
int bootstrap_rank_count(void);

/* Restarts the countdown of --timeout, at most four times a second, so that a polling loop can call it. */
void bootstrap_note_progress(double now);

/* Every rank's `size_bytes`, in rank order, for the caller to free. */
void *bootstrap_all_gather(const void *mine, size_t size_bytes);

void bootstrap_barrier(void);

/* Replaces each of the values with its sum, or its largest, over all ranks. */
enum reduction { REDUCE_SUM, REDUCE_LARGEST };
void bootstrap_all_reduce(double *values, size_t count, enum reduction reduction);
double bootstrap_sum(double own);
double bootstrap_largest(double own);

#endif
