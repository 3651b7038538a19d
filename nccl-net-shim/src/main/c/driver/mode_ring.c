/*
 * The traffic of NCCL's ring allreduce, without the arithmetic. Each of --links channels takes an equal share of the
 * buffer, in loops of one chunk for each rank. With n ranks, a loop has the steps 0 to 2(n-1): the first only sends,
 * the last only receives, and the others pass on what they received. A channel does its steps in order, by slices.
 */
#include <stdlib.h>
#include <string.h>

#include "lockstep.h"

struct channel {
    struct link *out;
    struct link *in;
    /* Slices of this operation that the channel has dealt with, over all loops and steps. */
    uint64_t position;
    /* Received messages that it no longer needs, since the link was opened. */
    uint64_t consumed;
};

struct ring {
    const struct run *run;
    struct channel *channels;
    /* What each slice of a chunk carries over all loops of an operation. */
    size_t slice_total_bytes;
    uint64_t loops;
    int last_step;
};

static uint64_t slice_seed(const struct lockstep *lockstep, int origin, int channel, uint64_t loop, uint64_t slice) {
    const struct ring *ring = lockstep->state;
    uint64_t number = ((uint64_t)lockstep->operation * ring->loops + loop) * RING_SLICES_PER_CHUNK + slice;
    return (uint64_t)origin << 56 ^ (uint64_t)channel << 44 ^ number;
}

static bool try_next_slice(struct lockstep *lockstep, struct channel *channel) {
    const struct ring *ring = lockstep->state;
    const struct options *options = &ring->run->options;
    uint64_t steps = (uint64_t)ring->last_step + 1, chunk = channel->position / RING_SLICES_PER_CHUNK;
    uint64_t loop = chunk / steps;
    int step = (int)(chunk % steps);
    bool receives = step > 0, sends = step < ring->last_step;
    if (loop == ring->loops || (receives && channel->in->finished == channel->consumed)
        || (sends && !link_has_room(channel->out))) {
        return false;
    }
    size_t left_bytes = ring->slice_total_bytes - loop * options->size_bytes;
    size_t size_bytes = left_bytes < options->size_bytes ? left_bytes : options->size_bytes;
    if (options->verify) {
        int origin = (ring->run->rank + 2 * options->ranks - step) % options->ranks;
        uint64_t seed =
            slice_seed(lockstep, origin, channel->in->channel, loop, channel->position % RING_SLICES_PER_CHUNK);
        char *received = link_slot(channel->in, channel->consumed);
        char *to_send = link_slot(channel->out, channel->out->posted);
        if (receives) {
            pattern_verify(received, size_bytes, seed);
        } else {
            pattern_fill(to_send, size_bytes, seed);
        }
        if (receives && sends) {
            memcpy(to_send, received, size_bytes);
        }
    }
    if (sends && !link_try_post(channel->out, size_bytes)) {
        return false;
    }
    lockstep->sent_bytes += sends ? (double)size_bytes : 0;
    channel->consumed += receives;
    channel->position++;
    return true;
}

static enum progress poll_channels(struct lockstep *lockstep) {
    struct ring *ring = lockstep->state;
    struct channel *end = ring->channels + ring->run->options.links;
    uint64_t messages = ring->loops * (uint64_t)ring->last_step * RING_SLICES_PER_CHUNK;
    uint64_t end_message = messages * (uint64_t)(lockstep->operation + 1);
    bool moved = false, done = true;
    for (struct channel *channel = ring->channels; channel < end; channel++) {
        moved |= lockstep_poll_receives(channel->in, channel->consumed, end_message);
        moved |= try_next_slice(lockstep, channel);
        moved |= lockstep_poll_sends(channel->out);
        done &= channel->consumed == end_message && channel->out->finished == end_message;
    }
    for (struct channel *channel = ring->channels; done && channel < end; channel++) {
        channel->position = 0;
    }
    return done ? PROGRESS_DONE : moved ? PROGRESS_SOME : PROGRESS_NONE;
}

void run_ring(struct run *run) {
    const struct options *options = &run->options;
    struct links links = links_plan(&run->net, PATTERN_RING, options->links);
    links_open(links, options->inflight, options->size_bytes);
    size_t slices = (size_t)options->links * (size_t)options->ranks * RING_SLICES_PER_CHUNK;
    struct ring ring = {.run = run,
                        .channels = allocate((size_t)options->links, sizeof *ring.channels),
                        .slice_total_bytes = divide_up(options->buffer_bytes, slices),
                        .last_step = 2 * (options->ranks - 1)};
    ring.loops = divide_up(ring.slice_total_bytes, options->size_bytes);
    for (int i = 0; i < options->links; i++) {
        ring.channels[i].out = links_find(links, true, (run->rank + 1) % options->ranks, i);
        ring.channels[i].in = links_find(links, false, (run->rank + options->ranks - 1) % options->ranks, i);
    }
    lockstep_run(run, &(struct lockstep){.links = links, .state = &ring, .poll = poll_channels});
    free(ring.channels);
}
