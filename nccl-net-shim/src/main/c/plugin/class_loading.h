/* Loads the plugin's Java side and gives it its native methods. */
#ifndef BRAID_CLASS_LOADING_H
#define BRAID_CLASS_LOADING_H

#include <jni.h>

#include "install_tree.h"

/*
 * Returns a local reference to the class JniEntryPoints, or NULL with an exception pending. In a JVM of the host's, the
 * classes come from a loader of their own, which hides the host's Netty from ours and ours from the host.
 */
jclass class_loading_load_entry_points(JNIEnv *env, const struct install_tree *tree, bool shared_jvm);

/* Clears the pending exception and adds its description to `text`, of LOG_LINE_BYTES. */
void class_loading_describe_exception(JNIEnv *env, char *text);

#endif
