/*
 * The traffic of an allreduce through reduction servers, without the arithmetic. A worker cuts its buffer into one
 * shard for each server and channel, and each shard into parts. It leaves at most --inflight parts of a shard
 * unanswered. A server answers a part once it has it from all workers: each gets that of the next worker.
 */
#include <stdlib.h>
#include <string.h>

#include "lockstep.h"

/* Message m of any link is part m % parts of operation m / parts. */
struct connection {
    struct link *out;
    struct link *in;
    /* Answers that a worker has taken. */
    uint64_t consumed;
};

struct fanin {
    const struct run *run;
    /* The first half of the ranks. The others are as many servers. */
    int workers;
    size_t shard_bytes;
    uint64_t parts;
    /* By channel, and then by peer. */
    struct connection *connections;
};

static size_t part_bytes(const struct fanin *fanin, uint64_t message) {
    size_t full_bytes = fanin->run->options.size_bytes;
    size_t left_bytes = fanin->shard_bytes - message % fanin->parts * full_bytes;
    return left_bytes < full_bytes ? left_bytes : full_bytes;
}

static uint64_t part_seed(int worker, const struct link *to_server, uint64_t message) {
    return (uint64_t)worker << 56 ^ (uint64_t)to_server->peer << 48 ^ (uint64_t)to_server->channel << 36 ^ message;
}

static bool try_send(struct lockstep *lockstep, struct link *out) {
    size_t size_bytes = part_bytes(lockstep->state, out->posted);
    bool posted = link_try_post(out, size_bytes);
    lockstep->sent_bytes += posted ? (double)size_bytes : 0;
    return posted;
}

static bool poll_shard_as_worker(struct lockstep *lockstep, struct connection *server, uint64_t end) {
    const struct fanin *fanin = lockstep->state;
    const struct run *run = fanin->run;
    struct link *out = server->out;
    bool moved = lockstep_poll_receives(server->in, server->consumed, end);
    if (server->consumed < server->in->finished) {
        if (run->options.verify) {
            pattern_verify(link_slot(server->in, server->consumed), part_bytes(fanin, server->consumed),
                           part_seed((run->rank + 1) % fanin->workers, out, server->consumed));
        }
        server->consumed++;
    }
    if (out->posted < end && link_has_room(out) && out->posted - server->consumed < (uint64_t)out->slot_count) {
        if (run->options.verify) {
            pattern_fill(link_slot(out, out->posted), part_bytes(fanin, out->posted),
                         part_seed(run->rank, out, out->posted));
        }
        moved |= try_send(lockstep, out);
    }
    return lockstep_poll_sends(out) || moved;
}

static bool poll_shard_as_server(struct lockstep *lockstep, struct connection *workers, uint64_t end) {
    const struct fanin *fanin = lockstep->state;
    uint64_t received_from_all = end, answered_to_all = end;
    for (int i = 0; i < fanin->workers; i++) {
        received_from_all = workers[i].in->finished < received_from_all ? workers[i].in->finished : received_from_all;
        answered_to_all = workers[i].out->posted < answered_to_all ? workers[i].out->posted : answered_to_all;
    }
    bool moved = false;
    for (int i = 0; i < fanin->workers; i++) {
        struct link *out = workers[i].out;
        moved |= lockstep_poll_receives(workers[i].in, answered_to_all, end);
        if (out->posted < received_from_all && link_has_room(out)) {
            if (fanin->run->options.verify) {
                memcpy(link_slot(out, out->posted), link_slot(workers[(i + 1) % fanin->workers].in, out->posted),
                       part_bytes(fanin, out->posted));
            }
            moved |= try_send(lockstep, out);
        }
        moved |= lockstep_poll_sends(out);
    }
    return moved;
}

static enum progress poll_shards(struct lockstep *lockstep) {
    const struct fanin *fanin = lockstep->state;
    uint64_t end = fanin->parts * (uint64_t)(lockstep->operation + 1);
    bool moved = false, done = true;
    for (int i = 0; i < fanin->run->options.links * fanin->workers; i++) {
        struct connection *connection = &fanin->connections[i];
        if (fanin->run->rank < fanin->workers) {
            moved |= poll_shard_as_worker(lockstep, connection, end);
        } else if (i % fanin->workers == 0) {
            moved |= poll_shard_as_server(lockstep, connection, end);
        }
        done &= connection->in->finished == end && connection->out->finished == end;
    }
    return done ? PROGRESS_DONE : moved ? PROGRESS_SOME : PROGRESS_NONE;
}

void run_fanin(struct run *run) {
    const struct options *options = &run->options;
    int workers = options->ranks / 2;
    struct links links = links_plan(&run->net, PATTERN_ACROSS, options->links);
    links_open(links, options->inflight, options->size_bytes);
    size_t shards = (size_t)workers * (size_t)options->links;
    struct fanin fanin = {.run = run,
                          .workers = workers,
                          .shard_bytes = divide_up(options->buffer_bytes, shards),
                          .connections = allocate((size_t)links.count / 2, sizeof *fanin.connections)};
    fanin.parts = divide_up(fanin.shard_bytes, options->size_bytes);
    for (int i = 0; i < links.count / 2; i++) {
        int peer = (run->rank < workers ? workers : 0) + i % workers;
        fanin.connections[i].out = links_find(links, true, peer, i / workers);
        fanin.connections[i].in = links_find(links, false, peer, i / workers);
    }
    lockstep_run(run, &(struct lockstep){.links = links, .state = &fanin, .poll = poll_shards});
    free(fanin.connections);
}
