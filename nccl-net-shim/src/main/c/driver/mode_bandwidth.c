/*
 * Every link keeps its requests in flight until the time is up. Receivers count the messages that finish inside the
 * measured window. A message's first byte says whether it is one of the closing ones: a sender ends with one per slot,
 * which uses up the receives that are posted by then.
 */
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "modes.h"

enum { MORE_FOLLOWS = 'm', CLOSING = 'c' };

struct meter {
    const struct options *options;
    double opens_at;
    double closes_at;
    double *interval_bytes;
    size_t interval_count;
};

struct transfer {
    struct link *link;
    /* The number of the first closing message, once known. */
    uint64_t end;
    /* The send buffer of this message already holds its pattern, if the plugin asked us to try again. */
    uint64_t filled;
    double measured_bytes;
};

static bool is_over(const struct transfer *transfer) {
    return transfer->end != UINT64_MAX &&
           transfer->link->finished == transfer->end + (uint64_t)transfer->link->slot_count;
}

static bool post_next(struct transfer *transfer, const struct meter *meter, double now) {
    struct link *link = transfer->link;
    if (link->sending && now >= meter->closes_at && transfer->end == UINT64_MAX) {
        transfer->end = link->posted;
    }
    bool ending = link->posted >= transfer->end;
    if (!link_has_room(link) || (ending && link->posted == transfer->end + (uint64_t)link->slot_count)) {
        return false;
    }
    char *slot = link_slot(link, link->posted);
    slot[0] = !link->sending ? '\0' : ending ? CLOSING : MORE_FOLLOWS;
    if (link->sending && meter->options->verify && transfer->filled != link->posted) {
        transfer->filled = link->posted;
        pattern_fill(slot + 1, link->slot_bytes - 1, link->seed + link->posted);
    }
    return link_try_post(link, link->sending && ending ? 1 : link->slot_bytes);
}

static bool finish_next(struct transfer *transfer, struct meter *meter) {
    struct link *link = transfer->link;
    uint64_t message = link->finished;
    int size_bytes;
    if (!link_try_finish(link, &size_bytes)) {
        return false;
    }
    if (link->sending) {
        return true;
    }
    const char *slot = link_slot(link, message);
    if (slot[0] == CLOSING) {
        transfer->end = message < transfer->end ? message : transfer->end;
        return true;
    }
    EXPECT(slot[0] == MORE_FOLLOWS, "message %#llx is wrong at offset 0", (unsigned long long)(link->seed + message));
    link_expect_size(link, size_bytes, link->slot_bytes);
    double now = now_seconds();
    if (now >= meter->opens_at && now < meter->closes_at) {
        transfer->measured_bytes += (double)link->slot_bytes;
        if (meter->interval_count > 0) {
            /* The array has one more element, for a last interval that is not whole. */
            size_t interval = (size_t)((now - meter->opens_at) / meter->options->interval_seconds);
            meter->interval_bytes[interval] += (double)link->slot_bytes;
        }
    }
    if (meter->options->verify) {
        pattern_verify(slot + 1, link->slot_bytes - 1, link->seed + message);
    }
    return true;
}

/* Returns the CPU seconds used inside the window. */
static double poll_links(struct transfer *transfers, int count, struct meter *meter, bool announcing) {
    double cpu_at_open = -1, cpu_at_close = -1;
    for (bool running = true; running || cpu_at_close < 0;) {
        double now = now_seconds();
        if (cpu_at_open < 0 && now >= meter->opens_at) {
            cpu_at_open = cpu_seconds();
            fputs(announcing ? "measuring\n" : "", stderr);
        }
        if (cpu_at_close < 0 && now >= meter->closes_at) {
            cpu_at_close = cpu_seconds();
        }
        bool moved = false;
        running = false;
        for (int i = 0; i < count; i++) {
            moved |= post_next(&transfers[i], meter, now);
            moved |= finish_next(&transfers[i], meter);
            running |= !is_over(&transfers[i]);
        }
        if (!moved) {
            sched_yield();
        } else {
            bootstrap_note_progress(now);
        }
    }
    return cpu_at_close - cpu_at_open;
}

static void report(const struct run *run, const struct transfer *transfers, int count, const struct meter *meter,
                   double own_cpu) {
    const struct options *options = &run->options;
    double own_bytes = 0, least_bytes = INFINITY;
    for (int i = 0; i < count; i++) {
        own_bytes += transfers[i].measured_bytes;
        if (!transfers[i].link->sending && transfers[i].measured_bytes < least_bytes) {
            least_bytes = transfers[i].measured_bytes;
        }
    }
    least_bytes = -bootstrap_largest(-least_bytes);
    double bytes = bootstrap_sum(own_bytes), cpu = bootstrap_sum(own_cpu), *series = meter->interval_bytes;
    for (size_t i = 0; i < meter->interval_count; i++) {
        series[i] /= options->interval_seconds * 1e9;
    }
    bootstrap_all_reduce(series, meter->interval_count, REDUCE_SUM);
    if (report_begin(run)) {
        printf(",\"size_bytes\":%zu,\"bytes\":%.0f,\"gb_per_s\":%.6f,\"slowest_link_gb_per_s\":%.6f,\"verified\":%s",
               options->size_bytes, bytes, bytes / options->seconds / 1e9, least_bytes / options->seconds / 1e9,
               options->verify ? "true" : "false");
        if (bytes > 0) {
            printf(",\"cpu_seconds_per_gb\":%.4f", cpu / bytes * 1e9);
        }
        report_list("series_gb_per_s", series, meter->interval_count);
        report_end();
    }
}

void run_bandwidth(struct run *run) {
    const struct options *options = &run->options;
    struct links links = links_plan(&run->net, options->pattern, options->links);
    links_open(links, options->inflight, options->size_bytes);
    struct transfer *transfers = allocate((size_t)links.count, sizeof *transfers);
    for (int i = 0; i < links.count; i++) {
        transfers[i] = (struct transfer){.link = &links.all[i], .end = UINT64_MAX, .filled = UINT64_MAX};
    }
    struct meter meter = {.options = options};
    if (options->interval_seconds > 0) {
        meter.interval_count = (size_t)(options->seconds / options->interval_seconds + 1e-6);
    }
    meter.interval_bytes = allocate(meter.interval_count + 1, sizeof *meter.interval_bytes);

    bootstrap_barrier();
    meter.opens_at = now_seconds() + options->warmup_seconds;
    meter.closes_at = meter.opens_at + options->seconds;
    report(run, transfers, links.count, &meter, poll_links(transfers, links.count, &meter, run->rank == 0));
    links_close(links);
    free(meter.interval_bytes);
    free(transfers);
}
