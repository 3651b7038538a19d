/* A link from this process to itself, for the hosts written in C, Python and Java. Any failure ends the process. */
#ifndef TEST_TRAFFIC_H
#define TEST_TRAFFIC_H

#include "link.h"

extern struct net traffic_net;
extern struct link traffic_out, traffic_in;

/* Loads the plugin and calls init. */
void traffic_load(const char *plugin);
void traffic_unload(void);

void traffic_open(void);
void traffic_close(void);

/* Passes checked messages of up to 256 KiB, on the calling thread. */
void traffic_transfer(int message_count, int size_bytes);

/* Passes messages on a thread of its own, until stopped. */
void traffic_start(void);
void traffic_stop(void);

/* Returns once that thread has passed this many more. */
void traffic_await(int message_count);

#endif
