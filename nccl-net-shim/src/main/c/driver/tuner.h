/* A plugin's tuner, asked as NCCL asks it. Any failure ends the process. */
#ifndef DRIVER_TUNER_H
#define DRIVER_TUNER_H

#include "net.h"

#define TUNER_NEVER ((size_t)1 << 40)

struct layout {
    int ranks;
    int nodes;
    bool has_collnet;
};

/* The smallest allreduce that goes to CollNet, to the byte, by the newest tuner that a NCCL with the net's ABI knows. */
size_t tuner_least_collnet_bytes(const struct net *net, struct layout layout);

#endif
