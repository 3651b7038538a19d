/* What the driver can do with a plugin. Each mode runs on every rank, and rank 0 prints its result. */
#ifndef DRIVER_MODES_H
#define DRIVER_MODES_H

#include "bootstrap.h"
#include "links.h"

struct run {
    struct options options;
    int rank;
    struct net net;
    double loading_at;
};

void run_check(struct run *run);
void run_bandwidth(struct run *run);
void run_pingpong(struct run *run);
void run_ring(struct run *run);
void run_fanin(struct run *run);
void run_bursts(struct run *run);
void run_collnet(struct run *run);
void run_idle(struct run *run);
void run_start(struct run *run);

/* Collective. On rank 0, prints the fields that every result has and returns true: the mode adds its own. */
bool report_begin(const struct run *run);
void report_list(const char *name, const double *values, size_t count);
void report_end(void);

#endif
