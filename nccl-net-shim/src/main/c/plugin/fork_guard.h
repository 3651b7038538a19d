/* Keeps Braid's descriptors out of child processes, where they would keep a dead rank's sockets alive. */
#ifndef BRAID_FORK_GUARD_H
#define BRAID_FORK_GUARD_H

#include <stdbool.h>

/* True in a child forked after fork_guard_install. It has none of the JVM's threads, so it must never enter Java. */
extern bool fork_guard_in_child;

/* Idempotent. */
void fork_guard_install(void);

void fork_guard_add(int descriptor);
void fork_guard_remove(int descriptor);

#endif
