/* What a plugin costs before and between transfers. */
#include <stdio.h>
#include <unistd.h>

#include "modes.h"

static struct links open_and_exchange(const struct run *run) {
    struct links links = links_plan(&run->net, run->options.pattern, run->options.links);
    links_open(links, 1, run->options.size_bytes);
    for (int i = 0; i < links.count; i++) {
        link_post_checked(&links.all[i], run->options.size_bytes);
    }
    for (int i = 0; i < links.count; i++) {
        link_finish_checked(&links.all[i], run->options.size_bytes);
    }
    return links;
}

void run_start(struct run *run) {
    struct links links = open_and_exchange(run);
    double first_message_seconds = bootstrap_largest(now_seconds() - run->loading_at);
    if (report_begin(run)) {
        printf(",\"first_message_seconds\":%.4f", first_message_seconds);
        report_end();
    }
    links_close(links);
}

void run_idle(struct run *run) {
    struct links links = open_and_exchange(run);
    bootstrap_barrier();
    alarm(0);
    sleep_seconds(run->options.warmup_seconds);
    double cpu_before = cpu_seconds();
    sleep_seconds(run->options.seconds);
    double busiest = bootstrap_largest(cpu_seconds() - cpu_before);
    if (report_begin(run)) {
        printf(",\"cpu_percent\":%.3f", 100 * busiest / run->options.seconds);
        report_end();
    }
    links_close(links);
}
