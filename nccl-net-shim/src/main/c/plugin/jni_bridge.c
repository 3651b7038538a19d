#include "jni_bridge.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "class_loading.h"
#include "environment.h"
#include "fork_guard.h"
#include "jni_natives.h"
#include "jni_thread.h"
#include "jvm_start.h"
#include "log.h"

/* Java says how long it may wait for acknowledgements; this much later, the host exits without it. */
#define EXIT_MARGIN_NS 1500000000LL

static const struct {
    const char *name;
    const char *signature;
} METHODS[JAVA_METHOD_COUNT] = {
    [JAVA_INIT] = {"init", "([BZZ)J"},         [JAVA_EXIT] = {"exit", "()J"},
    [JAVA_LISTEN] = {"listen", "(JIJ)J"},      [JAVA_CONNECT] = {"connect", "(JIJ)J"},
    [JAVA_ACCEPT] = {"accept", "(J)J"},        [JAVA_REGISTER] = {"register", "(JJJI)J"},
    [JAVA_DEREGISTER] = {"deregister", "(JJ)J"}, [JAVA_SEND] = {"send", "(JJJ)J"},
    [JAVA_RECEIVE] = {"receive", "(JIJJZ)J"},  [JAVA_TEST] = {"test", "(J)J"},
    [JAVA_CLOSE] = {"close", "(J)J"},
    [JAVA_COLL_LISTEN] = {"collListen", "(IJ)J"},
    [JAVA_COLL_CONNECT] = {"collConnect", "(JJII)J"},
    [JAVA_COLL_DEREGISTER] = {"collDeregister", "(J)J"},
    [JAVA_COLL_ALLREDUCE] = {"collAllReduce", "(JJJJII)J"},
    [JAVA_COLL_TEST] = {"collTest", "(J)J"},
};

/* Written under init_lock, and read freely once `ready` is set. */
static pthread_mutex_t init_lock = PTHREAD_MUTEX_INITIALIZER;
static struct install_tree tree;
static JavaVM *jvm;
static bool jvm_is_shared;
static jclass entry_points;
static jmethodID methods[JAVA_METHOD_COUNT];
static atomic_bool ready;

static bool is_out_of_descriptors(void) {
    int spare = open("/", O_PATH | O_CLOEXEC);
    return spare < 0 ? errno == EMFILE || errno == ENFILE : close(spare) != 0;
}

/* Adds the pending exception and its cure. Java turns what it expects into results, so this is something else. */
static void describe_thrown(JNIEnv *env, char *text) {
    char cause[LOG_LINE_BYTES] = "";
    class_loading_describe_exception(env, cause);
    bool class_is_missing = strstr(cause, "ClassNotFoundException") || strstr(cause, "ClassFormatError")
                            || strstr(cause, "NoSuchMethodError") || strstr(cause, "NoSuchFieldError")
                            || (strstr(cause, "NoClassDefFoundError") && !strstr(cause, "Could not initialize"));
    log_append(text, "(%s): ", cause);
    if (strstr(cause, "OutOfMemoryError")) {
        log_append(text, "check ulimit -u and ulimit -v, or raise -Xmx in BRAID_JAVA_OPTS");
    } else if (strstr(cause, "UnsupportedClassVersionError")) {
        log_append(text, "use Java 17 or later");
    } else if (is_out_of_descriptors()) {
        log_append(text, "the process has no descriptor left, so raise ulimit -n");
    } else if (class_is_missing && (strstr(cause, ": java/") || strstr(cause, ": jdk/") || strstr(cause, ": sun/"))) {
        log_append(text, "this Java lacks a module, so use a full one");
    } else if (class_is_missing) {
        log_append(text, "a jar in %s/braid is missing or damaged, so install Braid again, whole", tree.lib);
    } else {
        log_append(text, "unless BRAID_JAVA_OPTS or the host's JVM causes it, this is a bug in Braid");
    }
}

__attribute__((cold, noinline)) static jlong report_thrown(JNIEnv *env, enum java_method method) {
    char text[LOG_LINE_BYTES] = "";
    describe_thrown(env, text);
    log_line(method == JAVA_INIT ? LOG_START_FAILURE : LOG_WARNING, "%s failed inside Java %s", METHODS[method].name,
             text);
    return -NET_INTERNAL_ERROR;
}

static jlong invoke(JNIEnv *env, enum java_method method, const jvalue *arguments) {
    jlong result = (*env)->CallStaticLongMethodA(env, entry_points, methods[method], arguments);
    return result != 0 ? result : report_thrown(env, method);
}

static bool refuse_in_child(enum log_level level) {
    if (fork_guard_in_child) {
        log_line(level, "this process was forked after the plugin had started, and cannot use it: start workers "
                        "that need NCCL with exec or Python's spawn method");
    }
    return fork_guard_in_child;
}

bool jni_bridge_is_ready(void) {
    if (refuse_in_child(LOG_WARNING)) {
        return false;
    }
    if (!ready) {
        log_line(LOG_WARNING, "the plugin was called before an init had succeeded");
    }
    return ready;
}

jlong jni_bridge_call(enum java_method method, const jvalue *arguments) {
    if (!jni_bridge_is_ready()) {
        return -NET_INVALID_USAGE;
    }
    struct jni_thread *caller = jni_thread_enter(method == JAVA_TEST || method == JAVA_COLL_TEST);
    if (caller == NULL) {
        log_line(LOG_WARNING, "the JVM refused a calling thread: it needs 256 KiB of free stack and some memory");
        return -NET_SYSTEM_ERROR;
    }
    jlong result = invoke(caller->env, method, arguments);
    jni_thread_leave(caller);
    return result;
}

static void *flush_links(void *unused) {
    jni_bridge_call(JAVA_EXIT, NULL);
    return unused;
}

/* On a thread that can be left behind, since exit may have been called with any lock held. */
static void at_exit(void) {
    pthread_t thread;
    log_exiting();
    if (fork_guard_in_child || jvm_spawn_thread(&thread, flush_links, NULL) != 0) {
        return;
    }
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    long long end_ns = deadline.tv_nsec + jni_natives_linger_ns() + EXIT_MARGIN_NS;
    deadline.tv_sec += end_ns / 1000000000L;
    deadline.tv_nsec = end_ns % 1000000000L;
    pthread_timedjoin_np(thread, NULL, &deadline);
}

static bool obtain_jvm(char *problem) {
    struct jvm_library library;
    if (!install_tree_find(&tree, problem) || !jvm_search(&tree, &library, problem)) {
        return false;
    }
    fork_guard_install();
    JavaVM *vm = jvm_running(&library);
    jvm_is_shared = vm != NULL;
    if (vm == NULL && (vm = jvm_start(&library, &tree, problem)) == NULL) {
        return false;
    }
    if (!jni_thread_init(vm)) {
        log_append(problem, "the process has run out of thread-specific keys");
        return false;
    }
    jvm = vm;
    return true;
}

static bool bind_entry_points(JNIEnv *env, char *problem) {
    jclass loaded = class_loading_load_entry_points(env, &tree, jvm_is_shared);
    for (int i = 0; i < JAVA_METHOD_COUNT && loaded != NULL; i++) {
        methods[i] = (*env)->GetStaticMethodID(env, loaded, METHODS[i].name, METHODS[i].signature);
        loaded = methods[i] == NULL ? NULL : loaded;
    }
    entry_points = loaded == NULL ? NULL : (*env)->NewGlobalRef(env, loaded);
    if (entry_points == NULL) {
        log_append(problem, "the jars in %s/braid cannot be loaded ", tree.lib);
        describe_thrown(env, problem);
    }
    return entry_points != NULL;
}

/* C's view, since a JVM that was running already has missed what NCCL exported from nccl.conf. */
static jbyteArray copy_environment(JNIEnv *env) {
    char *entries;
    size_t size_bytes;
    FILE *stream = open_memstream(&entries, &size_bytes);
    if (stream == NULL) {
        return NULL;
    }
    for (char **at = environ; at != NULL && *at != NULL; at++) {
        fwrite(*at, 1, strlen(*at) + 1, stream);
    }
    jbyteArray copy = fclose(stream) != 0 ? NULL : (*env)->NewByteArray(env, (jsize)size_bytes);
    if (copy != NULL) {
        (*env)->SetByteArrayRegion(env, copy, 0, (jsize)size_bytes, (jbyte *)entries);
    }
    free(entries);
    return copy;
}

struct init_call {
    bool finalized_later;
    jlong result;
    char problem[LOG_LINE_BYTES];
};

/* On a thread of its own, so that an application thread never becomes a Java thread. Its end frees the references. */
static void *init_in_java(void *argument) {
    struct init_call *call = argument;
    struct jni_thread *caller = jni_thread_enter(false);
    if (caller == NULL) {
        log_append(call->problem, "the JVM of this process takes no more threads; it may have been shut down");
        return NULL;
    }
    JNIEnv *env = caller->env;
    if (entry_points != NULL || bind_entry_points(env, call->problem)) {
        jvalue arguments[] = {{.l = copy_environment(env)}, {.z = call->finalized_later}, {.z = jvm_is_shared}};
        if (arguments[0].l != NULL) {
            call->result = invoke(env, JAVA_INIT, arguments);
        } else {
            (*env)->ExceptionClear(env);
            log_append(call->problem, "the process is out of memory");
        }
    }
    jni_thread_leave(caller);
    return NULL;
}

/* Decided here, so that a disabled plugin starts no JVM. */
static bool is_disabled(void) {
    char value[32], *end;
    if (!environment_read("NCCL_FAST_SOCKET_ENABLE", value, sizeof value)) {
        return false;
    }
    return (strtoll(value, &end, 0) == 0 && *end == '\0') || strcasecmp(value, "off") == 0
           || strcasecmp(value, "false") == 0 || strcasecmp(value, "no") == 0;
}

jlong jni_bridge_init(net_logger logger, bool finalized_later) {
    log_set_logger(logger);
    if (refuse_in_child(LOG_START_FAILURE)) {
        return -NET_INVALID_USAGE;
    }
    if (is_disabled()) {
        log_line(LOG_INFO, "disabled by NCCL_FAST_SOCKET_ENABLE=0");
        return -NET_INVALID_USAGE;
    }
    struct init_call call = {.finalized_later = finalized_later, .result = -NET_SYSTEM_ERROR};
    pthread_mutex_lock(&init_lock);
    if (jvm != NULL || obtain_jvm(call.problem)) {
        pthread_t thread;
        int error = jvm_spawn_thread(&thread, init_in_java, &call);
        if (error == 0) {
            pthread_join(thread, NULL);
        } else {
            log_append(call.problem, "no thread can be started (%s): raise ulimit -u", strerror(error));
        }
    }
    /* The host's own JVM has stopped by the time exit handlers run, so there Java uses a shutdown hook. */
    if (call.result > 0 && !atomic_exchange(&ready, true) && !jvm_is_shared) {
        atexit(at_exit);
    }
    pthread_mutex_unlock(&init_lock);
    if (call.problem[0] != '\0') {
        log_line(LOG_START_FAILURE, "%s", call.problem);
    }
    return call.result;
}
