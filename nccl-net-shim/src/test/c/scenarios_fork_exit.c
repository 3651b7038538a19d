/* Scenarios in which the host forks, spawns, exits or is killed. */
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenarios.h"

enum { CLEAN = 7, LEAKY = 8 };

void exit_by_socket_count(const char *plugin) {
    (void)plugin;
    exit(count_ip_sockets() == 0 ? CLEAN : LEAKY);
}

static int exit_status_of(pid_t child) {
    int status;
    EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status), "a child ended with wait status %#x", status);
    return WEXITSTATUS(status);
}

void fork_during_traffic(const char *plugin) {
    traffic_load(plugin);
    traffic_open();
    traffic_start();
    traffic_await(100);
    /* A socket that is being made at that very moment can slip through; without the guard, all would, every time. */
    int leaky_forks = 0, leaky_spawns = 0;
    for (int round = 0; round < 10; round++) {
        pid_t child = fork();
        if (child == 0) {
            void *request;
            alarm(20);
            net_hide_warnings(true);
            EXPECT(net_post(&traffic_net, true, traffic_out.comm, &request, 1, NULL, &request) != NET_SUCCESS
                       && net_init(&traffic_net) != NET_SUCCESS && net_warned("forked", "spawn"),
                   "a call in a forked child did not fail with its reason");
            exit_by_socket_count(plugin);
        }
        int status = exit_status_of(child);
        EXPECT(status == CLEAN || status == LEAKY, "a forked child exited with %d", status);
        leaky_forks += status == LEAKY;
        char *command[] = {"test-host", "exit_by_socket_count", "", NULL};
        EXPECT(posix_spawn(&child, "/proc/self/exe", NULL, NULL, command, environ) == 0, "cannot spawn");
        leaky_spawns += exit_status_of(child) != CLEAN;
        traffic_await(10);
    }
    EXPECT(leaky_forks < 5 && leaky_spawns < 5, "%d forks and %d spawns inherited sockets", leaky_forks, leaky_spawns);
    traffic_stop();
    traffic_close();
}

/* Forks before loading anything. The child gets the sending end of a link and the parent the receiving end. */
static pid_t open_to_child(const char *plugin, struct link *link) {
    int ends[2];
    EXPECT(pipe(ends) == 0, "no pipe");
    pid_t child = fork();
    alarm(60);
    traffic_load(plugin);
    *link = (struct link){.net = &traffic_net, .sending = child == 0};
    if (child == 0) {
        EXPECT(read(ends[0], &link->handle, NET_HANDLE_BYTES) == NET_HANDLE_BYTES, "no handle came");
    } else {
        MUST(net_listen(&traffic_net, &link->handle, &link->listener));
        EXPECT(write(ends[1], &link->handle, NET_HANDLE_BYTES) == NET_HANDLE_BYTES, "the handle was not sent");
    }
    while (!link_try_open(link)) {
        sched_yield();
    }
    link_register(link, 8, 1024);
    return child;
}

/* With no timeout, only the closing of the peer's sockets can fail the link. */
void killed_peer_with_child(const char *plugin) {
    setenv("BRAID_PEER_TIMEOUT", "0", 1);
    int parent_alive[2];
    EXPECT(pipe(parent_alive) == 0, "no pipe");
    struct link link;
    pid_t peer = open_to_child(plugin, &link);
    if (peer == 0 && fork() == 0) {
        /* The data loader lives for as long as the surviving rank does. */
        close(parent_alive[1]);
        _exit((int)read(parent_alive[0], &link, 1));
    }
    link_post_checked(&link, 8);
    link_finish_checked(&link, 8);
    while (peer == 0) {
        pause();
    }

    link_post(&link, 8);
    kill(peer, SIGKILL);
    waitpid(peer, NULL, 0);
    double killed_at = now_seconds();
    bool done = false;
    net_result result;
    while ((result = net_test(&traffic_net, link.requests[1], &done, NULL)) == NET_SUCCESS && !done) {
        EXPECT(now_seconds() - killed_at < 30, "the peer's death went unnoticed");
        sched_yield();
    }
    EXPECT(result == NET_REMOTE_ERROR, "a dead peer gave result %d", result);
    link_close(&link);
}

/* An exit that waited for the linger time to pass would be ended by the alarm. */
void exit_during_traffic(const char *plugin) {
    setenv("BRAID_LINGER", "10min", 1);
    pid_t host = fork();
    if (host == 0) {
        alarm(60);
        traffic_load(plugin);
        traffic_open();
        traffic_start();
        traffic_await(200);
        exit(42);
    }
    EXPECT(exit_status_of(host) == 42, "the host's status was lost");
}

/* The sender exits with its link open, before the receiver has asked for anything. */
void exit_after_last_send(const char *plugin) {
    struct link link;
    pid_t sender = open_to_child(plugin, &link);
    if (sender != 0) {
        EXPECT(exit_status_of(sender) == 0, "the sender failed");
    }
    for (int i = 0; i < 8; i++) {
        link_post_checked(&link, 100);
        link_finish_checked(&link, 100);
    }
}
