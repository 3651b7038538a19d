/* Traffic that stops and goes: in each operation, rank 0 sends an equal share of the buffer on each of --links links. */
#include "lockstep.h"

struct bursts {
    const struct options *options;
    /* On each link, in one operation. */
    uint64_t messages;
};

static bool poll_sender(struct lockstep *lockstep, struct link *link, uint64_t end) {
    const struct bursts *bursts = lockstep->state;
    bool posted = false;
    if (link->posted < end && link_has_room(link)) {
        if (bursts->options->verify) {
            pattern_fill(link_slot(link, link->posted), link->slot_bytes, link->seed + link->posted);
        }
        posted = link_try_post(link, link->slot_bytes);
        lockstep->sent_bytes += posted ? (double)link->slot_bytes : 0;
    }
    return lockstep_poll_sends(link) || posted;
}

static bool poll_receiver(const struct bursts *bursts, struct link *link, uint64_t end) {
    uint64_t message = link->finished;
    bool moved = lockstep_poll_receives(link, message, end);
    if (bursts->options->verify && link->finished > message) {
        pattern_verify(link_slot(link, message), link->slot_bytes, link->seed + message);
    }
    return moved;
}

static enum progress poll_links(struct lockstep *lockstep) {
    const struct bursts *bursts = lockstep->state;
    uint64_t end = bursts->messages * (uint64_t)(lockstep->operation + 1);
    bool moved = false, done = true;
    for (int i = 0; i < lockstep->links.count; i++) {
        struct link *link = &lockstep->links.all[i];
        moved |= link->sending ? poll_sender(lockstep, link, end) : poll_receiver(bursts, link, end);
        done &= link->finished == end;
    }
    return done ? PROGRESS_DONE : moved ? PROGRESS_SOME : PROGRESS_NONE;
}

void run_bursts(struct run *run) {
    const struct options *options = &run->options;
    struct links links = links_plan(&run->net, PATTERN_ONEWAY, options->links);
    links_open(links, options->inflight, options->size_bytes);
    struct bursts bursts = {options, divide_up(options->buffer_bytes, (size_t)options->links * options->size_bytes)};
    lockstep_run(run, &(struct lockstep){.links = links, .state = &bursts, .poll = poll_links});
}
