/* A host that starts Java after the plugin, as libhdfs does. */
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "scenarios.h"

static void *start_traffic(void *unused) {
    traffic_open();
    traffic_start();
    return unused;
}

/* HOST_LIBJVM names the library, and CLASSPATH holds SecondJvmProgram. */
void java_after_plugin(const char *plugin) {
    traffic_load(plugin);
    pthread_t proxy;
    EXPECT(pthread_create(&proxy, NULL, start_traffic, NULL) == 0 && pthread_join(proxy, NULL) == 0, "no thread");
    EXPECT(dlopen(getenv("HOST_LIBJVM"), RTLD_NOW) != NULL, "%s", dlerror());
    /* By this name, as for a library that was linked against it. */
    void *library = dlopen("libjvm.so", RTLD_NOW);
    jint (*list)(JavaVM **, jsize, jsize *) = dlsym(library, "JNI_GetCreatedJavaVMs");
    jint (*create)(JavaVM **, JNIEnv **, JavaVMInitArgs *) = dlsym(library, "JNI_CreateJavaVM");
    JavaVM *vm;
    JNIEnv *env;
    jsize count;
    EXPECT(list(&vm, 1, &count) == JNI_OK && count == 0, "the host would join the plugin's JVM");

    JavaVMOption options[] = {{.optionString = "-XX:-UsePerfData"}, {0}};
    EXPECT(asprintf(&options[1].optionString, "-Djava.class.path=%s", getenv("CLASSPATH")) > 0, "no memory");
    JavaVMInitArgs arguments = {.version = JNI_VERSION_1_8, .nOptions = 2, .options = options};
    EXPECT(create(&vm, &env, &arguments) == JNI_OK, "the host's JVM did not start");
    jclass program = (*env)->FindClass(env, "io/braid/internal/nccl/SecondJvmProgram");
    EXPECT(program != NULL, "the host's class is not found");
    (*env)->CallStaticVoidMethod(env, program, (*env)->GetStaticMethodID(env, program, "run", "()V"));
    (*env)->ExceptionDescribe(env);
    traffic_await(100);
    traffic_stop();
    /* The main thread enters the plugin's JVM only now, with the other JVM's guard pages in its stack. */
    traffic_transfer(10, 200000);
}
