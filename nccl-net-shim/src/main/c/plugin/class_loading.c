#include "class_loading.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "jni_natives.h"
#include "log.h"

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

/* The class IsolatingClassLoader itself comes from a plain loader over the same jars. */
static jobject new_isolating_loader(JNIEnv *env, const struct install_tree *tree) {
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
    return call(env, CONSTRUCTOR, load_through(env, plain, "io.braid.internal.nccl.IsolatingClassLoader"), "<init>",
                "([Ljava/net/URL;Ljava/lang/String;)V", urls, string(env, tree->lib));
}

jclass class_loading_load_entry_points(JNIEnv *env, const struct install_tree *tree, bool shared_jvm) {
    jobject loader = shared_jvm ? new_isolating_loader(env, tree)
                                : call(env, STATIC, find(env, "java/lang/ClassLoader"), "getSystemClassLoader",
                                       "()Ljava/lang/ClassLoader;");
    jclass natives = load_through(env, loader, "io.braid.internal.nccl.NativeMethods");
    if (natives == NULL || !jni_natives_register(env, natives)) {
        return NULL;
    }
    return load_through(env, loader, "io.braid.internal.nccl.JniEntryPoints");
}

void class_loading_describe_exception(JNIEnv *env, char *text) {
    enum { MAX_CAUSES = 4 };
    jthrowable thrown = (*env)->ExceptionOccurred(env);
    (*env)->ExceptionClear(env);
    if (thrown != NULL && (*env)->PushLocalFrame(env, 4 * MAX_CAUSES) == JNI_OK) {
        jobject cause = thrown;
        for (int depth = 0; depth < MAX_CAUSES && cause != NULL; depth++) {
            jstring description = call(env, VIRTUAL, cause, "toString", "()Ljava/lang/String;");
            const char *utf8 = description == NULL ? NULL : (*env)->GetStringUTFChars(env, description, NULL);
            if (utf8 != NULL) {
                log_append(text, "%s%s", depth == 0 ? "" : ", caused by ", utf8);
                (*env)->ReleaseStringUTFChars(env, description, utf8);
            }
            cause = call(env, VIRTUAL, cause, "getCause", "()Ljava/lang/Throwable;");
        }
        (*env)->PopLocalFrame(env, NULL);
    }
    (*env)->ExceptionClear(env);
    (*env)->DeleteLocalRef(env, thrown);
}
