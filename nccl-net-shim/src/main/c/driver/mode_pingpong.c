/* Rank 0 sends and times; rank 1 echoes until a message's first byte is set. As in NCCL, receives are posted ahead. */
#include <stdio.h>
#include <stdlib.h>

#include "modes.h"

/* Beyond this many round trips, the newest are kept. */
enum { MAX_SAMPLES = 1 << 20 };

static int ascending(const void *left, const void *right) {
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

static void exchange(struct link *out, struct link *in, size_t size_bytes) {
    link_post(out, size_bytes);
    link_post(in, in->slot_bytes);
    link_finish(out);
    link_finish(in);
}

void run_pingpong(struct run *run) {
    const struct options *options = &run->options;
    struct links links = links_plan(&run->net, PATTERN_BOTH, 1);
    links_open(links, 1, options->size_bytes);
    struct link *out = &links.all[0], *in = &links.all[1];
    float *samples_us = allocate(MAX_SAMPLES, sizeof *samples_us);
    size_t trips = 0;
    /* A first byte of 1 ends the run. */
    out->slots[0] = 0;
    bootstrap_barrier();

    double now = now_seconds(), opens_at = now + options->warmup_seconds;
    if (run->rank == 1) {
        link_post(in, options->size_bytes);
        link_finish(in);
    }
    for (bool going = true; going;) {
        if (run->rank == 0 && trips == 0 && now >= opens_at) {
            fputs("measuring\n", stderr);
        }
        double sent_at = now;
        exchange(out, in, options->size_bytes);
        now = now_seconds();
        if (sent_at >= opens_at) {
            samples_us[trips++ % MAX_SAMPLES] = (float)((now - sent_at) * 1e6);
        }
        bootstrap_note_progress(now);
        going = run->rank == 0 ? trips == 0 || now < opens_at + options->seconds : in->slots[0] == 0;
    }
    if (run->rank == 0) {
        out->slots[0] = 1;
        link_post(out, options->size_bytes);
        link_finish(out);
    }

    if (report_begin(run)) {
        size_t kept = trips < MAX_SAMPLES ? trips : MAX_SAMPLES;
        qsort(samples_us, kept, sizeof *samples_us, ascending);
        printf(",\"median_us\":%.2f,\"p99_us\":%.2f", samples_us[kept / 2], samples_us[kept * 99 / 100]);
        report_end();
    }
    links_close(links);
    free(samples_us);
}
