/* The process's environment. */
#ifndef BRAID_VARIABLES_H
#define BRAID_VARIABLES_H

#include <stdbool.h>
#include <stddef.h>

/* Copies a value without the spaces and the pair of quotes around it. False if that leaves nothing. */
bool variables_read(const char *name, char *value, size_t capacity);

/* A temporary change. */
struct override {
    const char *name;
    /* "NAME=value", or "" to hide the variable. It must stay valid for good. */
    char *entry;
    char *original;
};

/* Unlike setenv, these free nothing, so the host's other threads can go on reading the environment meanwhile. */
bool variables_override(struct override *overrides, int count);
void variables_restore(const struct override *overrides, int count);

#endif
