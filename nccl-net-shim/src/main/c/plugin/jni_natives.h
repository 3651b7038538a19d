/* The C side of NativeMethods.java, and the devices that Java describes through it. */
#ifndef BRAID_JNI_NATIVES_H
#define BRAID_JNI_NATIVES_H

#include <jni.h>
#include <stdbool.h>

enum { MAX_DEVICES = 16 };

/* Java describes the devices during the first init; they and their strings never change after it. */
struct device {
    const char *name;
    const char *pci_path;
    int speed_mbps;
};

extern struct device devices[MAX_DEVICES];
extern int device_count;

/* False with an exception pending. */
bool jni_natives_register(JNIEnv *env, jclass owner);

/* How long Java may wait for its peers when the process exits. */
long long jni_natives_linger_ns(void);

#endif
