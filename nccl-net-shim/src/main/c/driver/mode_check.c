/* Conformance: what NCCL really does to a plugin. Both ranks run each step; on one-way links, rank 0 sends. */
#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "modes.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

enum { KIB = 1 << 10, MIB = 1 << 20 };

static struct links open_links(const struct net *net, enum pattern pattern, int slot_count, size_t slot_bytes) {
    struct links links = links_plan(net, pattern, 1);
    links_open(links, slot_count, slot_bytes);
    return links;
}

static void transfer(struct link *link, size_t size_bytes) {
    link_post_checked(link, size_bytes);
    link_finish_checked(link, size_bytes);
}

/* Keeps every slot busy, with sizes that change from message to message. */
static void stream(struct link *link, int message_count) {
    static const size_t SIZES[] = {1, 0, 8, 127, 128, 129, 0, 0, 4095, 64 * KIB, 64 * KIB + 1, 600 * KIB, 3, MIB, 7};
    for (int posted = 0, finished = 0; finished < message_count;) {
        if (posted < message_count && link_has_room(link)) {
            link_post_checked(link, SIZES[posted++ % COUNT(SIZES)] % link->slot_bytes);
        } else {
            link_finish_checked(link, SIZES[finished++ % COUNT(SIZES)] % link->slot_bytes);
        }
    }
}

static void *stream_briefly(void *link) {
    stream(link, 45);
    return NULL;
}

static pthread_t start_streaming(struct link *link) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, stream_briefly, link) == 0, "cannot start a thread");
    return thread;
}

static net_result await_result(const struct link *link, void *request) {
    bool done = false;
    net_result result;
    while ((result = net_test(link->net, request, &done, NULL)) == NET_SUCCESS && !done) {
        sched_yield();
    }
    return result;
}

static void uninitialised_properties(struct run *run) {
    int device_count;
    MUST(run->net.v6->devices(&device_count));
    for (int device = 0; device < device_count; device++) {
        const char *name = net_device_name(&run->net, device);
        EXPECT(name != NULL && name[0] != '\0', "device %d has no name", device);
        for (int other = 0; other < device; other++) {
            EXPECT(strcmp(name, net_device_name(&run->net, other)) != 0, "two devices are called %s", name);
        }
    }
}

static void sizes_on_a_progress_thread(struct run *run) {
    struct links links = open_links(&run->net, PATTERN_ONEWAY, 8, MIB + 128);
    pthread_join(start_streaming(links.all), NULL);
    links_close(links);
}

static void links_opened_amid_traffic(struct run *run) {
    struct links busy = open_links(&run->net, PATTERN_BOTH, 4, MIB + 128);
    pthread_t threads[] = {start_streaming(&busy.all[0]), start_streaming(&busy.all[1])};
    for (int round = 0; round < 3; round++) {
        struct links late = open_links(&run->net, PATTERN_ONEWAY, 1, 4 * KIB);
        transfer(late.all, 100);
        links_close(late);
    }
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    links_close(busy);
}

/* The bootstrap ring registers around each transfer on a live comm, and asks for no size. */
static void bootstrap_habits(struct run *run) {
    struct links links = open_links(&run->net, PATTERN_ONEWAY, 1, 1);
    struct link *link = links.all;
    for (uint64_t step = 0; step < 5; step++) {
        char data[300] = "";
        void *region, *request = NULL;
        if (link->sending) {
            pattern_fill(data, sizeof data, step);
        }
        MUST(net_register(link->net, link->comm, data, sizeof data, &region));
        EXPECT(region != NULL, "regMr gave a NULL handle, for which NCCL skips deregMr");
        while (request == NULL) {
            MUST(net_post(link->net, link->sending, link->comm, data, sizeof data, region, &request));
        }
        MUST(await_result(link, request));
        MUST(link->net->v6->deregister_region(link->comm, region));
        pattern_verify(data, sizeof data, step);
    }
    links_close(links);
}

static void close_right_after_last_send(struct run *run) {
    struct links links = open_links(&run->net, PATTERN_ONEWAY, 1, 64);
    if (!links.all->sending) {
        sleep_seconds(0.1);
    }
    transfer(links.all, 64);
    links_close(links);
}

static void many_pending_on_one_thread(struct run *run) {
    struct links links = links_plan(&run->net, PATTERN_BOTH, 16);
    for (int i = links.count / 2; i < links.count; i++) {
        EXPECT(!link_try_open(&links.all[i]), "accept returned a comm that nobody had asked for");
    }
    bootstrap_barrier();
    for (int pending = 1; pending > 0; sched_yield()) {
        pending = 0;
        for (int i = links.count - 1; i >= 0; i--) {
            pending += !link_try_open(&links.all[i]);
        }
    }
    for (int i = 0; i < links.count; i++) {
        link_register(&links.all[i], 1, 32);
        link_post_checked(&links.all[i], 24);
    }
    for (int i = 0; i < links.count; i++) {
        link_finish_checked(&links.all[i], 24);
    }
    links_close(links);
}

static void all_requests_open(struct run *run) {
    struct links links = open_links(&run->net, PATTERN_ONEWAY, NET_MAX_REQUESTS, 70 * KIB);
    stream(links.all, 3 * NET_MAX_REQUESTS);
    links_close(links);
}

static void closing_null(struct run *run) {
    MUST(run->net.v6->close_send(NULL));
    MUST(run->net.v6->close_receive(NULL));
}

static void message_larger_than_receive(struct run *run) {
    static const size_t SIZES[][2] = {{101, 100}, {MIB, 300000}};
    for (int i = 0; i < COUNT(SIZES); i++) {
        size_t sent_bytes = SIZES[i][0], room_bytes = SIZES[i][1];
        struct links links = open_links(&run->net, PATTERN_ONEWAY, 1, sent_bytes);
        struct link *link = links.all;
        pattern_fill(link->slots + room_bytes, sent_bytes - room_bytes, (uint64_t)run->rank);
        bootstrap_barrier();
        net_warned("", "");
        void *request;
        net_result result = net_post(link->net, link->sending, link->comm, link->slots,
                                     link->sending ? sent_bytes : room_bytes, link->region, &request);
        result = result == NET_SUCCESS ? await_result(link, request) : result;
        if (!link->sending) {
            char sent[24], room[24];
            snprintf(sent, sizeof sent, "%zu", sent_bytes);
            snprintf(room, sizeof room, "%zu", room_bytes);
            EXPECT(result == NET_INVALID_USAGE, "%s bytes for a receive of %s gave result %d", sent, room, result);
            EXPECT(net_warned(sent, room), "no warning named both %s and %s", sent, room);
            pattern_verify(link->slots + room_bytes, sent_bytes - room_bytes, (uint64_t)run->rank);
        }
        bootstrap_barrier();
        links_close(links);
    }
}

/* NCCL's own handles start with a socket address; this one is ours, so that a dial would be seen. */
static void foreign_handles(struct run *run) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    struct pollfd trap = {.fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), .events = POLLIN};
    EXPECT(bind(trap.fd, (void *)&address, length) == 0 && listen(trap.fd, 1) == 0
               && getsockname(trap.fd, (void *)&address, &length) == 0,
           "cannot listen on loopback: %s", strerror(errno));
    struct handle handles[3] = {0};
    pattern_fill(&handles[1], sizeof *handles, 7);
    memcpy(&handles[2], &address, sizeof address);
    for (int i = 0; i < COUNT(handles); i++) {
        void *comm;
        net_warned("", "");
        net_result result = net_connect(&run->net, &handles[i], &comm);
        EXPECT(result == NET_INVALID_USAGE && comm == NULL, "foreign handle %d gave result %d", i, result);
        EXPECT(net_warned("connect", "address"), "foreign handle %d was refused with no reason", i);
    }
    EXPECT(poll(&trap, 1, 50) == 0, "the address in another plugin's handle was dialled");
    close(trap.fd);
}

/* Each rank in turn aborts with requests open, while the other goes on using the link. */
static void teardown_with_open_requests(struct run *run) {
    for (int aborting = 0; aborting < 2; aborting++) {
        struct links links = open_links(&run->net, PATTERN_ONEWAY, 8, 2 * MIB);
        struct link *link = links.all;
        transfer(link, 2 * MIB);
        for (int i = 0; i < 8 && run->rank == aborting; i++) {
            link_post(link, 2 * MIB);
        }
        bootstrap_barrier();
        if (run->rank == aborting) {
            sleep_seconds(0.001);
            MUST(link->net->v6->deregister_region(link->comm, link->region));
            mprotect(link->slots, 16 * MIB, PROT_NONE);
        } else {
            net_result result = NET_SUCCESS;
            for (int i = 0; i < 9 && result == NET_SUCCESS; i++) {
                void *request;
                result = net_post(link->net, link->sending, link->comm, link->slots, 2 * MIB, link->region, &request);
                result = result == NET_SUCCESS ? await_result(link, request) : result;
            }
            EXPECT(result != NET_SUCCESS, "a ninth message passed through a link whose peer had posted eight");
            MUST(link->net->v6->deregister_region(link->comm, link->region));
        }
        char *slots = link->slots;
        link->slots = NULL;
        links_close(links);
        bootstrap_barrier();
        release_pages(slots, 16 * MIB);
    }
}

/* A second communicator comes and goes, leaving a listener and a pending connect behind, while the first works on. */
static void overlapping_communicators(struct run *run) {
    struct links first = open_links(&run->net, PATTERN_ONEWAY, 1, 4 * KIB);
    struct net other = run->net;
    MUST(net_init(&other));
    struct links second = open_links(&other, PATTERN_ONEWAY, 1, 4 * KIB);
    transfer(second.all, 1000);
    links_close(second);

    struct links abandoned = links_plan(&other, PATTERN_ONEWAY, 1);
    if (abandoned.all->sending) {
        link_try_open(abandoned.all);
    }
    free(abandoned.all);
    bootstrap_barrier();
    MUST(net_finalize(&other));
    transfer(first.all, 1000);
    links_close(first);
}

/* NCCL 2.22 and 2.23, whose newest ABI is 8, do not repeat init after loading a plugin again. */
static void unload_and_load_again(struct run *run) {
    for (int round = 0; round < 2; round++) {
        MUST(net_finalize(&run->net));
        net_unload(&run->net);
        run->net = net_load(run->options.plugin, run->options.abi);
        if (round > 0 || run->net.abi > 8) {
            MUST(net_init(&run->net));
        }
        struct links links = open_links(&run->net, PATTERN_ONEWAY, 1, 4 * KIB);
        transfer(links.all, 1000);
        links_close(links);
    }
}

#define STEP(function) {#function, function}

static const struct {
    const char *name;
    void (*run)(struct run *);
} STEPS[] = {
    STEP(uninitialised_properties),    STEP(sizes_on_a_progress_thread),  STEP(links_opened_amid_traffic),
    STEP(bootstrap_habits),            STEP(close_right_after_last_send), STEP(many_pending_on_one_thread),
    STEP(all_requests_open),           STEP(closing_null),                STEP(message_larger_than_receive),
    STEP(foreign_handles),             STEP(teardown_with_open_requests), STEP(overlapping_communicators),
    STEP(unload_and_load_again),
};

void run_check(struct run *run) {
    net_hide_warnings(true);
    for (int i = 0; i < COUNT(STEPS); i++) {
        if (run->rank == 0) {
            fprintf(stderr, "checking %s\n", STEPS[i].name);
        }
        STEPS[i].run(run);
        bootstrap_barrier();
    }
    if (report_begin(run)) {
        printf(",\"passed\":%d", COUNT(STEPS));
        report_end();
    }
}
