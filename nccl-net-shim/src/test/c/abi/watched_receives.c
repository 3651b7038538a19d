/* Links net_abi.c to a stand-in for Java, and prints which receives of each ABI version reach that as watched. */
#include <stdio.h>

#include "jni_natives.h"
#include "net_abi.h"

extern struct net_v6 ncclNetPlugin_v6;
extern struct net_v7 ncclNetPlugin_v7;
extern struct net_v8 ncclNetPlugin_v8;
extern struct net_v9 ncclNetPlugin_v9;
extern struct net_v10 ncclNetPlugin_v10;
extern struct net_v11 ncclNetPlugin_v11, ncclNetPlugin_v12;

struct device devices[MAX_DEVICES];
int device_count;

jlong jni_bridge_init(net_logger logger UNUSED, bool finalized_later UNUSED) {
    return JAVA_FIRST_VALUE;
}

bool jni_bridge_is_ready(void) {
    return true;
}

jlong jni_bridge_call(enum java_method method UNUSED, const jvalue *arguments) {
    printf(" %s", arguments[4].z ? "watched" : "plain");
    return JAVA_FIRST_VALUE;
}

/* For its LL and LL128 protocols, NCCL presets the request to 1. Before version 9 it clears that again. */
static void receive_in_each_version(const char *protocol, void *preset) {
    void *data = NULL, *request = NULL;
    int int_bytes = 8;
    size_t size_bytes = 8;
    printf("%s:", protocol);
    ncclNetPlugin_v6.receive(NULL, 1, &data, &int_bytes, NULL, NULL, &request);
    ncclNetPlugin_v7.receive(NULL, 1, &data, &int_bytes, NULL, NULL, &request);
    ncclNetPlugin_v8.receive(NULL, 1, &data, &int_bytes, NULL, NULL, &request);
    ncclNetPlugin_v9.receive(NULL, 1, &data, &size_bytes, NULL, NULL, (void *[]){preset});
    ncclNetPlugin_v10.receive(NULL, 1, &data, &size_bytes, NULL, NULL, NULL, (void *[]){preset});
    ncclNetPlugin_v11.receive(NULL, 1, &data, &size_bytes, NULL, NULL, NULL, (void *[]){preset});
    ncclNetPlugin_v12.receive(NULL, 1, &data, &size_bytes, NULL, NULL, NULL, (void *[]){preset});
    puts("");
}

int main(void) {
    ncclNetPlugin_v6.init(NULL);
    receive_in_each_version("LL", (void *)1);
    receive_in_each_version("Simple", NULL);
    return 0;
}
