/* What a host can do to the plugin. Each scenario is a process of its own, and returns if all went well. */
#ifndef TEST_SCENARIOS_H
#define TEST_SCENARIOS_H

#include "traffic.h"

#define EACH_SCENARIO(X)                                                                                      \
    X(try_init) X(keep_host_state) X(wait_for_signal) X(broken_pipe) X(crash_with_early_handler)              \
    X(crash_with_late_handler) X(crash_with_no_handler) X(deep_stack) X(fork_during_traffic)                  \
    X(killed_peer_with_child) X(exit_during_traffic) X(exit_after_last_send) X(reload) X(open_and_close)      \
    X(misuse) X(other_wire_version) X(exit_by_socket_count) X(awaited_messages) X(finalize_parent)            \
    X(deleted_folder) X(java_after_plugin)

#define DECLARE_SCENARIO(name) void name(const char *plugin);
EACH_SCENARIO(DECLARE_SCENARIO)

int count_ip_sockets(void);

#endif
