/* Times operations that each start when this rank has finished the one before. There is no warm-up. */
#ifndef DRIVER_LOCKSTEP_H
#define DRIVER_LOCKSTEP_H

#include "modes.h"

enum progress { PROGRESS_NONE, PROGRESS_SOME, PROGRESS_DONE };

struct lockstep {
    struct links links;
    void *state;
    /* Does what can be done without waiting. After PROGRESS_DONE, the next call begins the next operation. */
    enum progress (*poll)(struct lockstep *self);
    /* Counted from 0. */
    int operation;
    double sent_bytes;
};

/* Collective. Runs --operations operations, prints the result and closes the links. */
void lockstep_run(const struct run *run, struct lockstep *lockstep);

/*
 * Tests the oldest request of a link, and keeps a receive posted for each free slot. A receive's slot is free once its
 * message is among the first `consumed`; no receive is posted for message `end` or later. Returns whether any moved.
 */
bool lockstep_poll_receives(struct link *link, uint64_t consumed, uint64_t end);

/* Tests the oldest request of a link. Returns whether it has finished. */
bool lockstep_poll_sends(struct link *link);

#endif
