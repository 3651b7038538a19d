#include "classes.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "fork_guard.h"
#include "log.h"
#include "signal_guard.h"

struct device devices[MAX_DEVICES];
int device_count;

static void copy_text(JNIEnv *env, jbyteArray utf8, char *text, jsize capacity) {
    jsize length = (*env)->GetArrayLength(env, utf8);
    length = length < capacity ? length : capacity - 1;
    (*env)->GetByteArrayRegion(env, utf8, 0, length, (jbyte *)text);
    text[length] = '\0';
}

#define NATIVE_ARGUMENTS JNIEnv *env __attribute__((unused)), jclass owner __attribute__((unused))

static void JNICALL native_log(NATIVE_ARGUMENTS, jint level, jbyteArray utf8) {
    char line[LOG_LINE_BYTES];
    copy_text(env, utf8, line, sizeof line);
    log_line((enum log_level)level, "%s", line);
}

static void JNICALL native_describe_device(NATIVE_ARGUMENTS, jint index, jbyteArray name, jbyteArray pci_path,
                                           jint speed_mbps) {
    static char names[MAX_DEVICES][64], pci_paths[MAX_DEVICES][PATH_MAX];
    if (index >= 0 && index < MAX_DEVICES) {
        copy_text(env, name, names[index], sizeof *names);
        copy_text(env, pci_path, pci_paths[index], sizeof *pci_paths);
        devices[index] = (struct device){names[index], pci_paths[index][0] ? pci_paths[index] : NULL, speed_mbps};
        device_count = index + 1;
    }
}

static void JNICALL native_guard_faults(NATIVE_ARGUMENTS) {
    signal_guard_check_faults();
}

static void JNICALL native_descriptor_opened(NATIVE_ARGUMENTS, jint descriptor) {
    fork_guard_add(descriptor);
}

static void JNICALL native_descriptor_closing(NATIVE_ARGUMENTS, jint descriptor) {
    fork_guard_remove(descriptor);
}

static jint JNICALL native_recv(NATIVE_ARGUMENTS, jint socket, jlong address, jint length, jint flags) {
    ssize_t count = recv(socket, (void *)(intptr_t)address, (size_t)length, flags);
    return count >= 0 ? (jint)count : -errno;
}

static const JNINativeMethod NATIVES[] = {
    {"log", "(I[B)V", native_log},
    {"describeDevice", "(I[B[BI)V", native_describe_device},
    {"guardFaults", "()V", native_guard_faults},
    {"descriptorOpened", "(I)V", native_descriptor_opened},
    {"descriptorClosing", "(I)V", native_descriptor_closing},
    {"recv", "(IJII)I", native_recv},
};

/* These helpers do nothing while an exception is pending, so a chain of them needs one check, at its end. */
static jclass find(JNIEnv *env, const char *name) {
    return (*env)->ExceptionCheck(env) ? NULL : (*env)->FindClass(env, name);
}

static jstring string(JNIEnv *env, const char *text) {
    return (*env)->ExceptionCheck(env) ? NULL : (*env)->NewStringUTF(env, text);
}

enum call_kind { CONSTRUCTOR, STATIC, VIRTUAL };

static jobject call(JNIEnv *env, enum call_kind kind, jobject target, const char *name, const char *signature, ...) {
    if ((*env)->ExceptionCheck(env)) {
        return NULL;
    }
    jmethodID method = kind == STATIC ? (*env)->GetStaticMethodID(env, target, name, signature)
                       : (*env)->GetMethodID(env, kind == VIRTUAL ? (*env)->GetObjectClass(env, target) : target, name,
                                             signature);
    if (method == NULL) {
        return NULL;
    }
    va_list arguments;
    va_start(arguments, signature);
    jobject result = kind == CONSTRUCTOR ? (*env)->NewObjectV(env, target, method, arguments)
                     : kind == STATIC    ? (*env)->CallStaticObjectMethodV(env, target, method, arguments)
                                         : (*env)->CallObjectMethodV(env, target, method, arguments);
    va_end(arguments);
    return (*env)->ExceptionCheck(env) ? NULL : result;
}

static jclass load_through(JNIEnv *env, jobject loader, const char *name) {
    return call(env, VIRTUAL, loader, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;", string(env, name));
}

/* TreeLoader has to come from somewhere too: a plain loader over the jars serves for that one class. */
static jobject new_tree_loader(JNIEnv *env, const struct tree *tree) {
    jsize count = 1;
    for (const char *c = tree->class_path; *c != '\0'; c++) {
        count += *c == ':';
    }
    jclass url_class = find(env, "java/net/URL");
    jobjectArray urls = url_class == NULL ? NULL : (*env)->NewObjectArray(env, count, url_class, NULL);
    const char *at = tree->class_path;
    for (jsize i = 0; i < count && urls != NULL; i++) {
        char jar[PATH_MAX + NAME_MAX];
        int length = (int)strcspn(at, ":");
        snprintf(jar, sizeof jar, "%.*s", length, at);
        at += length + 1;
        jobject file =
            call(env, CONSTRUCTOR, find(env, "java/io/File"), "<init>", "(Ljava/lang/String;)V", string(env, jar));
        jobject uri = call(env, VIRTUAL, file, "toURI", "()Ljava/net/URI;");
        jobject url = call(env, VIRTUAL, uri, "toURL", "()Ljava/net/URL;");
        if (url == NULL) {
            return NULL;
        }
        (*env)->SetObjectArrayElement(env, urls, i, url);
    }
    jobject plain = call(env, CONSTRUCTOR, find(env, "java/net/URLClassLoader"), "<init>",
                         "([Ljava/net/URL;Ljava/lang/ClassLoader;)V", urls, NULL);
    return call(env, CONSTRUCTOR, load_through(env, plain, "io.braid.internal.nccl.TreeLoader"), "<init>",
                "([Ljava/net/URL;Ljava/lang/String;)V", urls, string(env, tree->lib));
}

jclass classes_load(JNIEnv *env, const struct tree *tree, bool shared_jvm) {
    jobject loader = shared_jvm ? new_tree_loader(env, tree)
                                : call(env, STATIC, find(env, "java/lang/ClassLoader"), "getSystemClassLoader",
                                       "()Ljava/lang/ClassLoader;");
    jclass natives = load_through(env, loader, "io.braid.internal.nccl.Native");
    if (natives == NULL || (*env)->RegisterNatives(env, natives, NATIVES, sizeof NATIVES / sizeof *NATIVES) != JNI_OK) {
        return NULL;
    }
    return load_through(env, loader, "io.braid.internal.nccl.Entry");
}

void classes_describe_exception(JNIEnv *env, char *text) {
    jthrowable thrown = (*env)->ExceptionOccurred(env);
    (*env)->ExceptionClear(env);
    if (thrown != NULL && (*env)->PushLocalFrame(env, 8) == JNI_OK) {
        jstring description = call(env, VIRTUAL, thrown, "toString", "()Ljava/lang/String;");
        const char *utf8 = description == NULL ? NULL : (*env)->GetStringUTFChars(env, description, NULL);
        if (utf8 != NULL) {
            log_append(text, "%s", utf8);
            (*env)->ReleaseStringUTFChars(env, description, utf8);
        }
        (*env)->PopLocalFrame(env, NULL);
    }
    (*env)->ExceptionClear(env);
    (*env)->DeleteLocalRef(env, thrown);
}
