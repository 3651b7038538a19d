/* Loads the plugin's Java side and gives it its native methods. */
#ifndef BRAID_CLASSES_H
#define BRAID_CLASSES_H

#include <jni.h>

#include "tree.h"

enum { MAX_DEVICES = 16 };

/* Java describes the devices during the first init; they and their strings never change after it. */
struct device {
    const char *name;
    const char *pci_path;
    int speed_mbps;
};

extern struct device devices[MAX_DEVICES];
extern int device_count;

/*
 * Returns a local reference to the class Entry, or NULL with an exception pending. In a JVM of the host's, the classes
 * come from a loader of their own, which hides the host's Netty from ours and ours from the host.
 */
jclass classes_load(JNIEnv *env, const struct tree *tree, bool shared_jvm);

/* Clears the pending exception and adds its description to `text`, of LOG_LINE_BYTES. */
void classes_describe_exception(JNIEnv *env, char *text);

#endif
