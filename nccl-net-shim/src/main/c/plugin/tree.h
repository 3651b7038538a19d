/* The install tree that this library was loaded from. */
#ifndef BRAID_TREE_H
#define BRAID_TREE_H

#include <limits.h>
#include <stdbool.h>

struct tree {
    /* The folder that holds this library; the jars are in its braid/. */
    char lib[PATH_MAX];
    /* Every jar, sorted, with colons between them. */
    char *class_path;
};

/* On failure, adds the cause and the cure to `problem`, a text of LOG_LINE_BYTES. */
bool tree_find(struct tree *tree, char *problem);

#endif
