/* Traffic that stops and goes: in each operation, rank 0 sends an equal share of the buffer on each of --links links. */
#include "lockstep.h"

static bool poll_sender(struct lockstep *lockstep, struct link *link, uint64_t end) {
    bool posted = link->posted < end && link_has_room(link) && link_try_post(link, link->slot_bytes);
    lockstep->sent_bytes += posted ? (double)link->slot_bytes : 0;
    return lockstep_poll_sends(link) || posted;
}

static enum progress poll_links(struct lockstep *lockstep) {
    const uint64_t *messages_per_link = lockstep->state;
    uint64_t end = *messages_per_link * (uint64_t)(lockstep->operation + 1);
    bool moved = false, done = true;
    for (int i = 0; i < lockstep->links.count; i++) {
        struct link *link = &lockstep->links.all[i];
        moved |= link->sending ? poll_sender(lockstep, link, end) : lockstep_poll_receives(link, link->finished, end);
        done &= link->finished == end;
    }
    return done ? PROGRESS_DONE : moved ? PROGRESS_SOME : PROGRESS_NONE;
}

void run_bursts(struct run *run) {
    const struct options *options = &run->options;
    struct links links = links_plan(&run->net, PATTERN_ONEWAY, options->links);
    links_open(links, options->inflight, options->size_bytes);
    uint64_t messages_per_link = divide_up(options->buffer_bytes, (size_t)options->links * options->size_bytes);
    lockstep_run(run, &(struct lockstep){.links = links, .state = &messages_per_link, .poll = poll_links});
}
