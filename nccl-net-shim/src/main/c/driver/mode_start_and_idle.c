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
    double cpu = cpu_seconds();
    double first_message_seconds = report_largest(run, now_seconds() - run->loading_at);
    double init_seconds = report_largest(run, run->initialised_at - run->loading_at);
    if (report_begin(run, cpu)) {
        printf(",\"init_seconds\":%.4f,\"first_message_seconds\":%.4f,\"devices\":[", init_seconds,
               first_message_seconds);
        int device_count;
        MUST(run->net.v6->devices(&device_count));
        for (int device = 0; device < device_count; device++) {
            fputs(device == 0 ? "" : ",", stdout);
            report_text(net_device_name(&run->net, device));
        }
        putchar(']');
        report_end();
    }
    links_close(links);
}

void run_idle(struct run *run) {
    double descriptors_before = report_largest(run, (double)footprint_now().descriptors);
    struct links links = open_and_exchange(run);
    bootstrap_barrier();
    alarm(0);
    sleep_seconds(run->options.warmup_seconds);
    double cpu_before = cpu_seconds();
    sleep_seconds(run->options.seconds);
    double cpu = cpu_seconds() - cpu_before;
    double busiest = report_largest(run, cpu);
    if (report_begin(run, cpu)) {
        printf(",\"links\":%d,\"seconds\":%g,\"cpu_percent\":%.3f,\"descriptors_before\":%.0f", run->options.links,
               run->options.seconds, 100 * busiest / run->options.seconds, descriptors_before);
        report_end();
    }
    links_close(links);
}
