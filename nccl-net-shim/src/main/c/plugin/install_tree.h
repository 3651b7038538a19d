/* The install tree that this library was loaded from. */
#ifndef BRAID_INSTALL_TREE_H
#define BRAID_INSTALL_TREE_H

#include <limits.h>
#include <stdbool.h>

struct install_tree {
    /* The folder that holds this library; the jars are in its braid/. */
    char lib[PATH_MAX];
    /* Every jar, sorted, with colons between them. */
    char *class_path;
};

/* On failure, adds the cause and the cure to `problem`, a text of LOG_LINE_BYTES. */
bool install_tree_find(struct install_tree *tree, char *problem);

#endif
