#include <stdio.h>

#include "modes.h"

bool report_begin(const struct run *run) {
    struct footprint own = footprint_now();
    double threads = bootstrap_largest((double)own.threads);
    double descriptors = bootstrap_largest((double)own.descriptors);
    double rss_bytes = bootstrap_largest((double)own.rss_bytes);
    if (run->rank == 0) {
        printf("{\"plugin\":\"%s\",\"abi\":%d,\"threads\":%.0f,\"descriptors\":%.0f,\"rss_bytes\":%.0f",
               run->net.v6->name, run->net.abi, threads, descriptors, rss_bytes);
    }
    return run->rank == 0;
}

void report_list(const char *name, const double *values, size_t count) {
    printf(",\"%s\":[", name);
    for (size_t i = 0; i < count; i++) {
        printf("%s%.6f", i == 0 ? "" : ",", values[i]);
    }
    putchar(']');
}

void report_end(void) {
    puts("}");
    fflush(stdout);
}
