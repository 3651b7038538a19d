/* Finds and loads a libjvm, without starting it. */
#ifndef BRAID_JVM_SEARCH_H
#define BRAID_JVM_SEARCH_H

#include "install_tree.h"

struct jvm_library {
    void *handle;
    /* Such as 17; 0 if the installation does not say. */
    int release;
};

/*
 * Takes the libjvm that the process has loaded already, as there can be only one; else that of BRAID_JAVA_HOME; else
 * the first that loads of the bundled runtime, JAVA_HOME and PATH. On failure, adds to `problem`.
 */
bool jvm_search(const struct install_tree *tree, struct jvm_library *found, char *problem);

#endif
