#include "traffic.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { SLOT_BYTES = 256 << 10 };

struct net traffic_net;
struct link traffic_out, traffic_in;

static pthread_t sender_thread;
static atomic_bool running;
static atomic_long passed;

void traffic_load(const char *plugin) {
    traffic_net = net_load(plugin, 0);
    MUST(net_init(&traffic_net));
}

void traffic_unload(void) {
    MUST(net_finalize(&traffic_net));
    net_unload(&traffic_net);
}

void traffic_open(void) {
    traffic_out = (struct link){.net = &traffic_net, .sending = true};
    traffic_in = (struct link){.net = &traffic_net};
    MUST(net_listen(&traffic_net, &traffic_out.handle, &traffic_in.listener));
    while (link_try_open(&traffic_out) + link_try_open(&traffic_in) < 2) {
        sched_yield();
    }
    link_register(&traffic_out, 1, SLOT_BYTES);
    link_register(&traffic_in, 1, SLOT_BYTES);
}

void traffic_close(void) {
    link_close(&traffic_out);
    link_close(&traffic_in);
}

void traffic_transfer(int message_count, int size_bytes) {
    for (int i = 0; i < message_count; i++) {
        uint64_t message = traffic_out.posted;
        pattern_fill(traffic_out.slots, (size_t)size_bytes, message);
        link_post(&traffic_in, SLOT_BYTES);
        link_post(&traffic_out, (size_t)size_bytes);
        for (int ignored; traffic_out.finished == message || traffic_in.finished == message;) {
            if (link_try_finish(&traffic_out, &ignored) + link_try_finish(&traffic_in, &ignored) == 0) {
                sched_yield();
            }
        }
        pattern_verify(traffic_in.slots, (size_t)size_bytes, message);
    }
}

static void *transfer_until_stopped(void *unused) {
    while (running) {
        traffic_transfer(1, passed % 8 == 0 ? SLOT_BYTES : 64);
        passed++;
    }
    return unused;
}

void traffic_start(void) {
    running = true;
    EXPECT(pthread_create(&sender_thread, NULL, transfer_until_stopped, NULL) == 0, "cannot start a thread");
}

void traffic_stop(void) {
    running = false;
    pthread_join(sender_thread, NULL);
}

void traffic_await(int message_count) {
    for (long goal = passed + message_count; passed < goal;) {
        sleep_seconds(0.0002);
    }
}
