/* Failing, clocks, memory and this process's use of the machine. */
#ifndef DRIVER_UTIL_H
#define DRIVER_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Prints the cause and ends the process with status 1. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define EXPECT(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))

/* Names this process in failures; `notify` runs just before it ends. */
void fail_as(int rank, void (*notify)(void));

double now_seconds(void);
double cpu_seconds(void);
double thread_cpu_seconds(void);
void sleep_seconds(double seconds);

size_t divide_up(size_t dividend, size_t divisor);

/* Zeroed, and never NULL. */
void *allocate(size_t count, size_t size_bytes);

/* Whole pages, so that any access after release_pages is a crash. */
void *allocate_pages(size_t size_bytes);
void release_pages(void *pages, size_t size_bytes);

/* From now on the patterns are parts of this file, over and over, and not noise. */
void pattern_use_file(const char *path);

/* Content that differs with the seed and at every offset. */
void pattern_fill(void *data, size_t size_bytes, uint64_t seed);
void pattern_verify(const void *data, size_t size_bytes, uint64_t seed);

struct footprint {
    long threads;
    long descriptors;
    long rss_bytes;
};

struct footprint footprint_now(void);

#endif
