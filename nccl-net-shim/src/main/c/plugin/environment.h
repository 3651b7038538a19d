/* Reads environment variables, and changes some for the time that the JVM takes to start. */
#ifndef BRAID_ENVIRONMENT_H
#define BRAID_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>

/* Copies a value without the spaces and the pair of quotes around it. False if that leaves nothing. */
bool environment_read(const char *name, char *value, size_t capacity);

/* A temporary change. */
struct environment_override {
    const char *name;
    /* "NAME=value", or "" to hide the variable. It must stay valid for good. */
    char *entry;
    char *original;
};

/* Unlike setenv, these free nothing, so the host's other threads can go on reading the environment meanwhile. */
bool environment_apply(struct environment_override *overrides, int count);
void environment_restore(const struct environment_override *overrides, int count);

#endif
