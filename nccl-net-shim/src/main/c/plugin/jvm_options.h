/* The command line of a JVM that lives in someone else's process. */
#ifndef BRAID_JVM_OPTIONS_H
#define BRAID_JVM_OPTIONS_H

#include <jni.h>

#include "install_tree.h"

/* What -Xss says. */
enum { JVM_STACK_BYTES = 8 << 20 };

enum { MAX_JVM_OPTIONS = 256 };

struct jvm_options {
    JavaVMOption items[MAX_JVM_OPTIONS];
    int count;
};

/* Appends Braid's options, then BRAID_JAVA_OPTS, which so has the last word. On failure, adds to `problem`. */
bool jvm_options_add(struct jvm_options *options, const struct install_tree *tree, int release, char *problem);

#endif
