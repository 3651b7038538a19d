/* Scenarios that repeat or misuse the calls of the net interface. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scenarios.h"

/* The compiler's scratch memory adds some 20 MiB, once; a leak of one link's buffers per round would add far more. */
enum { MEMORY_SLACK_BYTES = 32 << 20 };

/* Twice, since NCCL may try again, and neither attempt may harm the host. */
void try_init(const char *plugin) {
    for (int attempt = 0; attempt < 2; attempt++) {
        struct net net = net_load(plugin, 0);
        net_result result = net_init(&net);
        printf("init gave %d, %s a warning\n", result, net_warned("Braid", "") ? "with" : "without");
        net_unload(&net);
    }
}

static void *use_one_link(void *unused) {
    traffic_open();
    traffic_transfer(1, 64);
    traffic_transfer(1, 200000);
    traffic_close();
    return unused;
}

static bool has_grown(struct footprint before, struct footprint after) {
    return after.threads > before.threads || after.descriptors > before.descriptors
           || after.rss_bytes > before.rss_bytes + MEMORY_SLACK_BYTES;
}

/* A leak shows in every batch of rounds. What is set up once but late, such as a pipe to splice through, does not. */
static void expect_no_leak(void (*round)(const char *), const char *plugin, int warmup_count, int count) {
    enum { MAX_BATCHES = 5 };
    for (int i = 0; i < warmup_count; i++) {
        round(plugin);
    }
    for (int batch = 0; batch < MAX_BATCHES; batch++) {
        sleep_seconds(0.2);
        struct footprint before = footprint_now(), after;
        for (int i = 0; i < count; i++) {
            round(plugin);
        }
        /* Sockets are closed in the background. */
        double deadline = now_seconds() + (batch + 1) * 0.5;
        do {
            sleep_seconds(0.05);
            after = footprint_now();
        } while (has_grown(before, after) && now_seconds() < deadline);
        printf("threads %ld to %ld, descriptors %ld to %ld, resident KiB %ld to %ld\n", before.threads, after.threads,
               before.descriptors, after.descriptors, before.rss_bytes >> 10, after.rss_bytes >> 10);
        if (!has_grown(before, after)) {
            return;
        }
    }
    fail("something leaks");
}

/* Each communicator has a proxy thread of its own, and leaves a listener and a pending connect behind. */
static void one_communicator(const char *plugin) {
    pthread_t proxy;
    struct handle handle;
    void *abandoned;
    traffic_load(plugin);
    EXPECT(pthread_create(&proxy, NULL, use_one_link, NULL) == 0 && pthread_join(proxy, NULL) == 0, "no thread");
    MUST(net_listen(&traffic_net, &handle, &abandoned));
    MUST(net_connect(&traffic_net, &handle, &abandoned));
    traffic_unload();
}

void reload(const char *plugin) {
    expect_no_leak(one_communicator, plugin, 5, 50);
}

static void one_link(const char *plugin) {
    (void)plugin;
    use_one_link(NULL);
}

void open_and_close(const char *plugin) {
    traffic_load(plugin);
    expect_no_leak(one_link, plugin, 300, 2000);
}

/* A receiver that waits only peeks at small messages. It pauses at times, so that another thread takes over. */
void awaited_messages(const char *plugin) {
    static const size_t SIZES[] = {8, 0, 64, 255, 256, 257, 8, 8192, 8224, 8225, 16, 20000, 8, 8, 100000, 1, 8};
    traffic_load(plugin);
    traffic_open();
    for (size_t i = 0; i < 5000; i++) {
        size_t size_bytes = SIZES[i % (sizeof SIZES / sizeof *SIZES)];
        int ignored;
        link_post_checked(&traffic_in, size_bytes);
        for (size_t poll = 0; poll < i % 3; poll++) {
            EXPECT(!link_try_finish(&traffic_in, &ignored), "message %zu came before it was sent", i);
        }
        link_post_checked(&traffic_out, size_bytes);
        link_finish_checked(&traffic_in, size_bytes);
        link_finish_checked(&traffic_out, size_bytes);
        if (i % 100 == 99) {
            sleep_seconds(0.01);
        }
    }
    traffic_close();
}

#define REFUSED(call, expected) EXPECT((call) == (expected), #call " did not give " #expected)

static void await(void *request, int expected_bytes) {
    int size_bytes = -1;
    for (bool done = false; !done;) {
        MUST(net_test(&traffic_net, request, &done, &size_bytes));
    }
    EXPECT(size_bytes == expected_bytes, "a request of %d bytes reported %d", expected_bytes, size_bytes);
}

/* Requests may be tested newest first, and the 257th is turned away until one has been reported. */
static void fill_the_queue(void) {
    static char buffers[256][256];
    void *receives[256], *extra;
    for (int i = 0; i < 256; i++) {
        MUST(net_post(&traffic_net, false, traffic_in.comm, buffers[i], 256, NULL, &receives[i]));
    }
    MUST(net_post(&traffic_net, false, traffic_in.comm, buffers[0], 256, NULL, &extra));
    EXPECT(extra == NULL, "a 257th request was taken");
    for (size_t i = 0; i < 256; i++) {
        link_post(&traffic_out, i);
        link_finish(&traffic_out);
    }
    for (int i = 255; i >= 0; i--) {
        await(receives[i], i);
    }
    bool done;
    REFUSED(net_test(&traffic_net, receives[0], &done, NULL), NET_INVALID_ARGUMENT);
}

void misuse(const char *plugin) {
    const struct net *net = &traffic_net;
    char byte, properties[128];
    void *output;
    bool done;
    struct handle handle;
    net_hide_warnings(true);
    traffic_net = net_load(plugin, 0);
    REFUSED(net_listen(net, &handle, &output), NET_INVALID_USAGE);
    traffic_load(plugin);
    traffic_open();

    struct net no_such_device = *net;
    no_such_device.device = 99;
    REFUSED(net_listen(&no_such_device, &handle, &output), NET_INVALID_USAGE);
    REFUSED(net->v6->properties(-1, properties), NET_INVALID_ARGUMENT);
    REFUSED(net->v11->register_region(traffic_in.comm, &byte, 1, NET_CUDA_MEMORY, &output), NET_INVALID_USAGE);
    REFUSED(net_post(net, true, traffic_in.comm, &byte, 1, NULL, &output), NET_INVALID_ARGUMENT);
    REFUSED(net_post(net, true, traffic_out.comm, NULL, 1, NULL, &output), NET_INVALID_ARGUMENT);
    REFUSED(net_post(net, true, traffic_out.comm, &byte, SIZE_MAX, NULL, &output), NET_INVALID_ARGUMENT);
    REFUSED(net->v11->receive(traffic_in.comm, 0, NULL, NULL, NULL, NULL, NULL, &output), NET_INVALID_ARGUMENT);
    REFUSED(net_test(net, (void *)1, &done, NULL), NET_INVALID_ARGUMENT);
    REFUSED(net_test(net, (void *)-1, &done, NULL), NET_INVALID_ARGUMENT);
    REFUSED(net_accept(net, &byte, &output), NET_INVALID_ARGUMENT);
    traffic_transfer(1, 8);
    fill_the_queue();

    /* A stale comm must not reach the one that has taken its place. */
    void *stale = traffic_out.comm;
    traffic_close();
    traffic_open();
    MUST(net->v6->close_send(stale));
    MUST(net->v6->deregister_region(stale, traffic_out.region));
    REFUSED(net_post(net, true, stale, &byte, 1, NULL, &output), NET_INVALID_ARGUMENT);
    traffic_transfer(1, 8);
    MUST(net_finalize(&traffic_net));
    REFUSED(net_listen(net, &handle, &output), NET_INVALID_USAGE);
}

/* As in NCCL 2.28.3, where a split communicator has a context of its own, and uses its parent's. */
void finalize_parent(const char *plugin) {
    struct handle handle;
    void *abandoned, *output;
    traffic_load(plugin);
    struct net parent = traffic_net, child = traffic_net;
    MUST(net_init(&child));
    traffic_open();
    MUST(net_listen(&traffic_net, &handle, &abandoned));
    MUST(net_finalize(&parent));
    traffic_transfer(1, 200000);
    traffic_close();
    traffic_open();
    traffic_transfer(1, 8);

    MUST(net_finalize(&child));
    net_hide_warnings(true);
    REFUSED(net_accept(&traffic_net, abandoned, &output), NET_INVALID_ARGUMENT);
    REFUSED(net_post(&traffic_net, true, traffic_out.comm, &handle, 1, NULL, &output), NET_INVALID_ARGUMENT);
}

void deleted_folder(const char *plugin) {
    char folder[] = "/tmp/braid-test-XXXXXX";
    struct stat before, after;
    EXPECT(mkdtemp(folder) && chdir(folder) == 0 && stat(".", &before) == 0 && rmdir(folder) == 0, "no folder");
    traffic_load(plugin);
    use_one_link(NULL);
    EXPECT(stat(".", &after) == 0 && after.st_ino == before.st_ino, "the host is in another folder");
}

void other_wire_version(const char *plugin) {
    enum { VERSION_OFFSET = 4 };
    struct handle handle;
    void *listener, *comm;
    traffic_load(plugin);
    MUST(net_listen(&traffic_net, &handle, &listener));
    /* Other descriptors come at times of their own, such as the counters' file. */
    int sockets = count_ip_sockets();
    EXPECT(sockets > 0, "the listener has no socket");
    handle.bytes[VERSION_OFFSET]++;
    REFUSED(net_connect(&traffic_net, &handle, &comm), NET_INVALID_USAGE);
    EXPECT(net_warned("version", ""), "the warning does not speak of versions");
    /* A connection would stay, while a query about an interface holds its socket only for a moment. */
    for (int looks = 1; sleep_seconds(0.1), count_ip_sockets() > sockets; looks++) {
        EXPECT(looks < 10, "the handle was dialled");
    }
}
