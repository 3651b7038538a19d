/* Finds and loads a libjvm, without starting it. */
#ifndef BRAID_JVM_SEARCH_H
#define BRAID_JVM_SEARCH_H

#include <jni.h>

#include "install_tree.h"

struct jvm_library {
    void *handle;
    /* Such as 17; 0 if the installation does not say. */
    int release;
};

/*
 * Takes a running JVM that is new enough; beside any other libjvm of the host's, the bundled runtime or else that one.
 * In a process without Java, takes BRAID_JAVA_HOME, or else the first that loads of the bundled runtime, JAVA_HOME and
 * PATH. On failure, adds to `problem`.
 */
bool jvm_search(const struct install_tree *tree, struct jvm_library *found, char *problem);

/* The JVM that has been created from this library, or NULL. */
JavaVM *jvm_created(const struct jvm_library *library);

#endif
