#include <stdio.h>
#include <stdlib.h>

#include "modes.h"

double report_largest(const struct run *run, double own) {
    double *all = bootstrap_all_gather(&own, sizeof own);
    for (int rank = 0; rank < run->options.ranks; rank++) {
        own = all[rank] > own ? all[rank] : own;
    }
    free(all);
    return own;
}

bool report_begin(const struct run *run, double own_cpu_seconds) {
    struct footprint own = footprint_now();
    double threads = report_largest(run, (double)own.threads);
    double descriptors = report_largest(run, (double)own.descriptors);
    double rss_bytes = report_largest(run, (double)own.rss_bytes);
    double cpu = report_sum(run, own_cpu_seconds);
    if (run->rank != 0) {
        return false;
    }
    printf("{\"mode\":\"%s\",\"plugin\":", MODE_NAMES[run->options.mode]);
    report_text(run->net.v6->name);
    printf(",\"abi\":%d,\"ranks\":%d,\"cpu_seconds\":%.4f,\"threads\":%.0f,\"descriptors\":%.0f,\"rss_bytes\":%.0f",
           run->net.abi, run->options.ranks, cpu, threads, descriptors, rss_bytes);
    return true;
}

double report_sum(const struct run *run, double own) {
    double *all = bootstrap_all_gather(&own, sizeof own);
    double sum = 0;
    for (int rank = 0; rank < run->options.ranks; rank++) {
        sum += all[rank];
    }
    free(all);
    return sum;
}

void report_text(const char *text) {
    putchar('"');
    for (const unsigned char *c = (const unsigned char *)text; *c != '\0'; c++) {
        if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\') {
            printf("\\u%04x", *c);
        } else {
            putchar(*c);
        }
    }
    putchar('"');
}

void report_end(void) {
    puts("}");
    fflush(stdout);
}
