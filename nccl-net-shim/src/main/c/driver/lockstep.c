#include "lockstep.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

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
    double started_at = now_seconds();
    bootstrap_note_progress(started_at);
    for (enum progress progress; (progress = lockstep->poll(lockstep)) != PROGRESS_DONE;) {
        if (progress == PROGRESS_NONE) {
            sched_yield();
        } else {
            bootstrap_note_progress(now_seconds());
        }
    }
    return now_seconds() - started_at;
}

static void report(const struct run *run, const struct lockstep *lockstep, double *seconds, double own_cpu,
                   double own_polling_cpu) {
    size_t operations = (size_t)run->options.operations;
    double own_total = 0;
    for (size_t i = 0; i < operations; i++) {
        own_total += seconds[i];
    }
    double total = bootstrap_largest(own_total), most_bytes = bootstrap_largest(lockstep->sent_bytes);
    double bytes = bootstrap_sum(lockstep->sent_bytes), cpu = bootstrap_sum(own_cpu);
    double background_cpu = bootstrap_sum(own_cpu > own_polling_cpu ? own_cpu - own_polling_cpu : 0);
    bootstrap_all_reduce(seconds, operations, REDUCE_LARGEST);
    if (report_begin(run)) {
        printf(",\"bytes\":%.0f,\"verified\":%s,\"busiest_rank_gb_per_s\":%.6f,\"cpu_seconds_per_gb\":%.4f,"
               "\"background_cpu_seconds_per_gb\":%.4f",
               bytes, run->options.verify ? "true" : "false", most_bytes / total / 1e9, cpu / bytes * 1e9,
               background_cpu / bytes * 1e9);
        report_list("operation_seconds", seconds, operations);
        report_end();
    }
}

void lockstep_run(const struct run *run, struct lockstep *lockstep) {
    double *seconds = allocate((size_t)run->options.operations, sizeof *seconds);
    bootstrap_barrier();
    fputs(run->rank == 0 ? "measuring\n" : "", stderr);
    double cpu_before = cpu_seconds(), polling_cpu_before = thread_cpu_seconds();
    for (lockstep->operation = 0; lockstep->operation < run->options.operations; lockstep->operation++) {
        seconds[lockstep->operation] = run_operation(lockstep);
        if (run->options.pause_seconds > 0) {
            sleep_seconds(run->options.pause_seconds);
        }
    }
    double polling_cpu = thread_cpu_seconds() - polling_cpu_before;
    report(run, lockstep, seconds, cpu_seconds() - cpu_before, polling_cpu);
    links_close(lockstep->links);
    free(seconds);
}
