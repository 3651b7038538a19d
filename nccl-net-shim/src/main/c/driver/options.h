/* The command line. */
#ifndef DRIVER_OPTIONS_H
#define DRIVER_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

enum mode {
    MODE_CHECK,
    MODE_BANDWIDTH,
    MODE_PINGPONG,
    MODE_RING,
    MODE_FANIN,
    MODE_BURSTS,
    MODE_COLLNET,
    MODE_IDLE,
    MODE_START,
    MODE_COUNT
};
enum pattern { PATTERN_ONEWAY, PATTERN_BOTH, PATTERN_ACROSS, PATTERN_RING, PATTERN_COUNT };

/* As in NCCL, a rank of a ring sends a whole chunk before it takes the first slice that it receives. */
enum { RING_SLICES_PER_CHUNK = 2 };

struct options {
    enum mode mode;
    const char *plugin;
    int abi;
    int timeout_seconds;
    int ranks;
    /* -1 if this process starts all ranks. */
    int rank;
    const char *folder;
    enum pattern pattern;
    int links;
    size_t size_bytes;
    int inflight;
    size_t buffer_bytes;
    int operations;
    double pause_seconds;
    const char *payload;
    int nodes;
    double warmup_seconds;
    double seconds;
    /* 0 for no series. */
    double interval_seconds;
    bool verify;
};

/* Exits after --help, and with status 2 on a mistake. */
struct options options_parse(int argc, char **argv);

#endif
