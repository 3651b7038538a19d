/* Starts a JVM without letting it end the process or change the host's signals, locale or environment. */
#ifndef BRAID_JVM_START_H
#define BRAID_JVM_START_H

#include <jni.h>
#include <pthread.h>

#include "jvm_search.h"

/* The JVM that the process runs already, or NULL. */
JavaVM *jvm_running(const struct jvm_library *library);

/* NULL on failure, with the cause added to `problem`. A process gets one attempt; later ones repeat its failure. */
JavaVM *jvm_start(const struct jvm_library *library, const struct install_tree *tree, char *problem);

/* Starts a thread that blocks the host's signals, as will the threads that it starts. Returns an errno value. */
int jvm_spawn_thread(pthread_t *thread, void *(*work)(void *), void *argument);

#endif
