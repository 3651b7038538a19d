#include "lockstep.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

bool lockstep_poll_sends(struct link *link) {
    int size_bytes;
    return link_try_finish(link, &size_bytes);
}

bool lockstep_poll_receives(struct link *link, uint64_t consumed, uint64_t end) {
    int size_bytes;
    bool posted = link->posted < end && link->posted - consumed < (uint64_t)link->slot_count
                  && link_try_post(link, link->slot_bytes);
    return link_try_finish(link, &size_bytes) || posted;
}

/* Returns how long it took. */
static double run_operation(struct lockstep *lockstep) {
    double started_at = now_seconds(), noted_at = started_at;
    bootstrap_restart_timeout();
    for (enum progress progress; (progress = lockstep->poll(lockstep)) != PROGRESS_DONE;) {
        if (progress == PROGRESS_NONE) {
            sched_yield();
        } else if (now_seconds() - noted_at > 0.25) {
            noted_at = now_seconds();
            bootstrap_restart_timeout();
        }
    }
    return now_seconds() - started_at;
}

static void report(const struct run *run, const struct lockstep *lockstep, const double *own_seconds, double own_cpu,
                   double own_polling_cpu) {
    const struct options *options = &run->options;
    double own_total = 0, slowest = 0;
    for (int i = 0; i < options->operations; i++) {
        own_total += own_seconds[i];
    }
    double seconds = report_largest(run, own_total), most_bytes = report_largest(run, lockstep->sent_bytes);
    double bytes = report_sum(run, lockstep->sent_bytes), cpu = report_sum(run, own_cpu);
    double background_cpu = report_sum(run, own_cpu > own_polling_cpu ? own_cpu - own_polling_cpu : 0);
    double *all = bootstrap_all_gather(own_seconds, (size_t)options->operations * sizeof *all);
    if (report_begin(run, own_cpu)) {
        printf(",\"links\":%d,\"size_bytes\":%zu,\"inflight\":%d,\"buffer_bytes\":%zu,\"operations\":%d,"
               "\"seconds\":%.6f,\"bytes\":%.0f,\"verified\":%s,\"busiest_rank_gb_per_s\":%.6f,"
               "\"cpu_seconds_per_gb\":%.4f,\"background_cpu_seconds_per_gb\":%.4f,\"operation_seconds\":[",
               options->links, options->size_bytes, options->inflight, options->buffer_bytes, options->operations,
               seconds, bytes, options->verify ? "true" : "false", most_bytes / seconds / 1e9, cpu / bytes * 1e9,
               background_cpu / bytes * 1e9);
        for (int i = 0; i < options->operations; i++) {
            double longest = 0;
            for (int rank = 0; rank < options->ranks; rank++) {
                double each = all[rank * options->operations + i];
                longest = each > longest ? each : longest;
            }
            slowest = longest > slowest ? longest : slowest;
            printf("%s%.6f", i == 0 ? "" : ",", longest);
        }
        printf("],\"slowest_operation_seconds\":%.6f", slowest);
        report_end();
    }
    free(all);
}

void lockstep_run(const struct run *run, struct lockstep *lockstep) {
    double *seconds = allocate((size_t)run->options.operations, sizeof *seconds);
    bootstrap_barrier();
    fputs(run->rank == 0 ? "measuring\n" : "", stderr);
    double cpu_before = cpu_seconds(), polling_cpu_before = thread_cpu_seconds();
    for (lockstep->operation = 0; lockstep->operation < run->options.operations; lockstep->operation++) {
        seconds[lockstep->operation] = run_operation(lockstep);
        double pause = run->options.pause_seconds;
        if (pause > 0) {
            nanosleep(&(struct timespec){(time_t)pause, (long)((pause - (double)(time_t)pause) * 1e9)}, NULL);
        }
    }
    double polling_cpu = thread_cpu_seconds() - polling_cpu_before;
    report(run, lockstep, seconds, cpu_seconds() - cpu_before, polling_cpu);
    links_close(lockstep->links);
    free(seconds);
}
