#include "options.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "../nccl_net.h"

enum { MAX_RANKS = 256, MAX_LINKS = 4096, MAX_INTERVALS = 100000, MAX_OPERATIONS = 100000, DAY_SECONDS = 86400 };

static const char *const MODE_NAMES[MODE_COUNT] = {"check",  "bandwidth", "pingpong", "ring", "fanin",
                                                   "bursts", "collnet",   "idle",     "start"};
static const char *const PATTERN_NAMES[PATTERN_COUNT] = {"oneway", "both", "across", "ring"};

static const char HELP[] =
    "Usage: braid-plugin-driver MODE --plugin PATH [OPTION]...\n"
    "Loads an NCCL net plugin in several processes and uses it as NCCL's proxy does, with no GPU.\n"
    "Rank 0 prints one line of JSON. Exit status: 0 success, 1 failure, 2 bad command line.\n"
    "\n"
    "Modes:\n"
    "  check      conformance, with NCCL's awkward habits (2 ranks)\n"
    "  bandwidth  bytes received per second, summed over all links\n"
    "  pingpong   median and 99th percentile of a round trip (2 ranks)\n"
    "  ring       the traffic of a ring allreduce: each rank passes on what it received\n"
    "  fanin      half of the ranks shard a buffer over the others, which answer a part once all have sent it\n"
    "  bursts     rank 0 sends a buffer over all its links, again and again (2 ranks)\n"
    "  collnet    float32 allreduces through the plugin's CollNet table, and teardown with open requests\n"
    "  idle       threads, descriptors, CPU and memory with open, silent links\n"
    "  start      time from dlopen to the first message\n"
    "\n"
    "Options:\n"
    "  --plugin PATH       the plugin's shared library\n"
    "  --abi N             ABI version, 6 to 12 (the newest exported)\n"
    "  --ranks N           number of processes (2)\n"
    "  --rank R --dir DIR  be rank R only; the ranks meet in DIR, an empty local folder\n"
    "  --timeout SECONDS   give up after this long without progress (60)\n"
    "  --pattern NAME      oneway or both (rank r with r + N/2), across (each rank with all of the\n"
    "                      other half) or ring (oneway)\n"
    "  --links N           links per pair and direction (1)\n"
    "  --size BYTES        message size, such as 4096, 512K or 1M (512K; pingpong 8)\n"
    "  --inflight N        open requests per link, up to 32 (8)\n"
    "  --buffer BYTES      ring, fanin, bursts and collnet: each rank's data in one operation (25M)\n"
    "  --operations N      the same modes: how many, all timed; replaces --warmup and --seconds (10)\n"
    "  --pause SECONDS     the same modes: idle time after each operation, not timed (0)\n"
    "  --nodes N           collnet: rank r is on node r mod N, and one rank of each connects (--ranks)\n"
    "  --warmup SECONDS    before measuring (1); rank 0 then says 'measuring' on standard error\n"
    "  --seconds SECONDS   length of the measurement (3)\n"
    "  --interval SECONDS  bandwidth: also give the rate in each such interval\n"
    "  --payload FILE      what messages hold, over and over (noise)\n"
    "  --verify            bandwidth, ring, fanin and collnet: check every byte\n"
    "  --help              show this text\n"
    "\n"
    "The plugin's warnings go to standard error, and with NCCL_DEBUG=INFO all its lines do.\n";

__attribute__((format(printf, 1, 2))) static _Noreturn void refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("braid-plugin-driver: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs(" (see --help)\n", stderr);
    va_end(arguments);
    exit(2);
}

static int integer(const char *flag, int min, int max) {
    char *end;
    long value = strtol(optarg, &end, 10);
    if (end == optarg || *end != '\0' || value < min || value > max) {
        refuse("--%s %s is not allowed: use a whole number from %d to %d", flag, optarg, min, max);
    }
    return (int)value;
}

static double seconds(const char *flag, double min) {
    char *end;
    double value = strtod(optarg, &end);
    if (end == optarg || *end != '\0' || !(value >= min && value <= DAY_SECONDS)) {
        refuse("--%s %s is not allowed: use %g to %d seconds", flag, optarg, min, DAY_SECONDS);
    }
    return value;
}

static size_t size(const char *flag) {
    static const char *const UNITS[] = {"", "K", "M", "G"};
    char *end;
    long long count = strtoll(optarg, &end, 10);
    for (size_t i = 0; i < sizeof UNITS / sizeof *UNITS; i++) {
        if (strcasecmp(end, UNITS[i]) == 0 && count >= 1 && count <= (1LL << 30) >> 10 * i) {
            return (size_t)count << 10 * i;
        }
    }
    refuse("--%s %s is not allowed: use 1 byte to 1G, such as 512K", flag, optarg);
}

static int choice(const char *what, const char *text, const char *const *names, int count) {
    char allowed[128] = "";
    for (int i = 0; i < count; i++) {
        if (strcasecmp(text, names[i]) == 0) {
            return i;
        }
        strcat(strcat(allowed, i == 0 ? "" : ", "), names[i]);
    }
    refuse("'%s' is not a %s: use one of %s", text, what, allowed);
}

static bool is_lockstep(enum mode mode) {
    return mode == MODE_RING || mode == MODE_FANIN || mode == MODE_BURSTS || mode == MODE_COLLNET;
}

static void check_together(const struct options *options) {
    if (options->plugin == NULL) {
        refuse("--plugin is missing: give the path of an NCCL net plugin");
    }
    if ((options->rank >= 0) != (options->folder != NULL)) {
        refuse("--rank and --dir go together");
    }
    if (options->rank >= options->ranks) {
        refuse("--rank %d is not below --ranks %d", options->rank, options->ranks);
    }
    bool paired = options->mode == MODE_CHECK || options->mode == MODE_PINGPONG || options->mode == MODE_BURSTS;
    if (paired && options->ranks != 2) {
        refuse("%s runs on 2 ranks, not %d", MODE_NAMES[options->mode], options->ranks);
    }
    if (options->nodes > options->ranks) {
        refuse("--nodes %d leaves a node without one of the %d ranks: raise --ranks", options->nodes, options->ranks);
    }
    if (options->mode == MODE_RING && options->inflight < RING_SLICES_PER_CHUNK) {
        refuse("--inflight %d would stall a ring: use %d or more", options->inflight, RING_SLICES_PER_CHUNK);
    }
    if (options->mode == MODE_COLLNET && options->size_bytes % sizeof(float) != 0) {
        refuse("--size %zu is no whole number of floats: use a multiple of 4", options->size_bytes);
    }
    bool halves = is_lockstep(options->mode) ? options->mode == MODE_FANIN : options->pattern != PATTERN_RING;
    if (halves && options->ranks % 2 != 0) {
        refuse("%s cannot pair %d ranks: use an even number", MODE_NAMES[options->mode], options->ranks);
    }
    if (options->mode == MODE_BURSTS && options->verify) {
        refuse("bursts has no --verify: use bandwidth");
    }
    if (options->interval_seconds > 0 && options->seconds / options->interval_seconds > MAX_INTERVALS) {
        refuse("--interval %g gives more than %d intervals: lengthen it", options->interval_seconds, MAX_INTERVALS);
    }
}

struct options options_parse(int argc, char **argv) {
    static const struct option FLAGS[] = {
        {"plugin", 1, NULL, 'p'},   {"abi", 1, NULL, 'a'},        {"ranks", 1, NULL, 'N'},   {"rank", 1, NULL, 'r'},
        {"dir", 1, NULL, 'D'},      {"timeout", 1, NULL, 't'},    {"pattern", 1, NULL, 'g'}, {"links", 1, NULL, 'l'},
        {"size", 1, NULL, 'b'},     {"inflight", 1, NULL, 'f'},   {"warmup", 1, NULL, 'w'},  {"seconds", 1, NULL, 's'},
        {"interval", 1, NULL, 'i'}, {"verify", 0, NULL, 'v'},     {"buffer", 1, NULL, 'B'},  {"nodes", 1, NULL, 'n'},
        {"payload", 1, NULL, 'y'},  {"operations", 1, NULL, 'o'}, {"pause", 1, NULL, 'z'},   {"help", 0, NULL, 'h'},
        {0}};
    struct options options = {.timeout_seconds = 60, .ranks = 2, .rank = -1, .links = 1, .inflight = 8,
                              .buffer_bytes = 25 << 20, .operations = 10, .warmup_seconds = 1, .seconds = 3};
    for (int flag; (flag = getopt_long(argc, argv, ":h", FLAGS, NULL)) != -1;) {
        switch (flag) {
        case 'p': options.plugin = optarg; break;
        case 'a': options.abi = integer("abi", NET_OLDEST_ABI, NET_NEWEST_ABI); break;
        case 'N': options.ranks = integer("ranks", 2, MAX_RANKS); break;
        case 'r': options.rank = integer("rank", 0, MAX_RANKS - 1); break;
        case 'D': options.folder = optarg; break;
        case 't': options.timeout_seconds = integer("timeout", 1, DAY_SECONDS); break;
        case 'g': options.pattern = (enum pattern)choice("pattern", optarg, PATTERN_NAMES, PATTERN_COUNT); break;
        case 'l': options.links = integer("links", 1, MAX_LINKS); break;
        case 'b': options.size_bytes = size("size"); break;
        case 'B': options.buffer_bytes = size("buffer"); break;
        case 'o': options.operations = integer("operations", 1, MAX_OPERATIONS); break;
        case 'z': options.pause_seconds = seconds("pause", 0); break;
        case 'n': options.nodes = integer("nodes", 2, MAX_RANKS); break;
        case 'f': options.inflight = integer("inflight", 1, NET_MAX_REQUESTS); break;
        case 'w': options.warmup_seconds = seconds("warmup", 0); break;
        case 's': options.seconds = seconds("seconds", 0.001); break;
        case 'i': options.interval_seconds = seconds("interval", 0.001); break;
        case 'y': options.payload = optarg; break;
        case 'v': options.verify = true; break;
        case 'h': fputs(HELP, stdout); exit(0);
        case ':': refuse("%s needs a value", argv[optind - 1]);
        default: refuse("%s is not an option", argv[optind - 1]);
        }
    }
    if (optind != argc - 1) {
        refuse("give one mode, not %d", argc - optind);
    }
    options.mode = (enum mode)choice("mode", argv[optind], MODE_NAMES, MODE_COUNT);
    if (options.size_bytes == 0) {
        options.size_bytes = options.mode == MODE_BANDWIDTH || is_lockstep(options.mode) ? 512 << 10 : 8;
    }
    if (options.nodes == 0) {
        options.nodes = options.ranks;
    }
    check_together(&options);
    return options;
}
