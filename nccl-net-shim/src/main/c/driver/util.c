#include "util.h"

#include <dirent.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static int failing_rank;
static void (*failure_notice)(void);

void fail_as(int rank, void (*notify)(void)) {
    failing_rank = rank;
    failure_notice = notify;
}

void fail(const char *format, ...) {
    char cause[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: rank %d: %s\n", program_invocation_short_name, failing_rank, cause);
    if (failure_notice != NULL) {
        failure_notice();
    }
    fflush(stdout);
    _exit(1);
}

static double read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

double now_seconds(void) {
    return read_clock(CLOCK_MONOTONIC);
}

double cpu_seconds(void) {
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

double thread_cpu_seconds(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void sleep_seconds(double seconds) {
    struct timespec left = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

size_t divide_up(size_t dividend, size_t divisor) {
    return (dividend + divisor - 1) / divisor;
}

void *allocate(size_t count, size_t size_bytes) {
    void *memory = calloc(count > 0 ? count : 1, size_bytes);
    EXPECT(memory != NULL, "no memory for %zu items of %zu bytes", count, size_bytes);
    return memory;
}

void *allocate_pages(size_t size_bytes) {
    void *pages = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    EXPECT(pages != MAP_FAILED, "no memory for %zu bytes: lower --size, --inflight or --links", size_bytes);
    return pages;
}

void release_pages(void *pages, size_t size_bytes) {
    munmap(pages, size_bytes);
}

enum { MAX_PAYLOAD_WORDS = 8 << 20, PAYLOAD_WORDS_PER_SEED = 8 << 10 };

static uint64_t *payload;
static size_t payload_words;

void pattern_use_file(const char *path) {
    FILE *file = fopen(path, "re");
    EXPECT(file != NULL, "cannot read --payload %s: %s", path, strerror(errno));
    payload = allocate(MAX_PAYLOAD_WORDS, sizeof *payload);
    payload_words = fread(payload, sizeof *payload, MAX_PAYLOAD_WORDS, file);
    EXPECT(payload_words > 0 && fgetc(file) == EOF, "--payload %s must be a file of 8 bytes to 64 MiB", path);
    fclose(file);
}

static uint64_t pattern_word(uint64_t seed, size_t offset) {
    if (payload != NULL) {
        return payload[(seed * PAYLOAD_WORDS_PER_SEED + offset / sizeof *payload) % payload_words];
    }
    /* Noise, so that nothing on the way can carry it in fewer bytes. */
    uint64_t word = (seed + 1) * UINT64_C(0x9e3779b97f4a7c15) + offset * UINT64_C(0x0101010301050107);
    word = (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return word ^ word >> 29;
}

void pattern_fill(void *data, size_t size_bytes, uint64_t seed) {
    size_t at = 0;
    for (; at + 8 <= size_bytes; at += 8) {
        uint64_t word = pattern_word(seed, at);
        memcpy((char *)data + at, &word, 8);
    }
    uint64_t last = pattern_word(seed, at);
    memcpy((char *)data + at, &last, size_bytes - at);
}

void pattern_verify(const void *data, size_t size_bytes, uint64_t seed) {
    size_t at = 0;
    uint64_t word = pattern_word(seed, 0);
    while (at + 8 <= size_bytes && memcmp((const char *)data + at, &word, 8) == 0) {
        at += 8;
        word = pattern_word(seed, at);
    }
    EXPECT(at + 8 > size_bytes && memcmp((const char *)data + at, &word, size_bytes - at) == 0,
           "message %#llx of %zu bytes is wrong at offset %zu", (unsigned long long)seed, size_bytes, at);
}

static long count_entries(const char *path) {
    DIR *folder = opendir(path);
    EXPECT(folder != NULL, "cannot read %s: %s", path, strerror(errno));
    long count = 0;
    for (struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        count += entry->d_name[0] != '.';
    }
    closedir(folder);
    return count;
}

struct footprint footprint_now(void) {
    long pages;
    FILE *memory = fopen("/proc/self/statm", "re");
    EXPECT(memory != NULL && fscanf(memory, "%*d %ld", &pages) == 1, "cannot read /proc/self/statm");
    fclose(memory);
    /* Listing the descriptors takes one. */
    return (struct footprint){count_entries("/proc/self/task"), count_entries("/proc/self/fd") - 1,
                              pages * sysconf(_SC_PAGESIZE)};
}
