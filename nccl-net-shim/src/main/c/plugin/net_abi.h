/* What the net, CollNet and tuner tables have in common. */
#ifndef BRAID_NET_ABI_H
#define BRAID_NET_ABI_H

#include "jni_bridge.h"

#define EXPORTED __attribute__((visibility("default")))
#define UNUSED __attribute__((unused))
#define POINTER(pointer) {.j = (jlong)(intptr_t)(pointer)}
#define CALL(method, ...) jni_bridge_call(method, (const jvalue[]){__VA_ARGS__})

static inline net_result status(jlong result) {
    return result < 0 ? (net_result)-result : NET_SUCCESS;
}

/* The output is written on every path: NCCL presets some, and reads some after an error. */
static inline net_result write_output(jlong result, void **output) {
    *output = result >= JAVA_FIRST_VALUE ? (void *)(intptr_t)result : NULL;
    return status(result);
}

typedef net_result properties_function(int index, void *properties);
properties_function properties_v6, properties_v7, properties_v8, properties_v9, properties_v11, properties_v12;

/* For the result of a test in Java. */
net_result write_test_result(jlong result, int *done, int *size_bytes);

net_result close_any(void *resource);

/* Whether BRAID_REDUCERS is set. */
bool has_reduction_servers(void);

/* CollNet's connect has said why the servers go unused, so the tuner need not. */
void tuner_note_refused_connect(void);

#endif
