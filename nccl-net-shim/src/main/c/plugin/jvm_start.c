#include "jvm_start.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "environment.h"
#include "jni_thread.h"
#include "jvm_options.h"
#include "log.h"
#include "signal_guard.h"

/* The JVM's hooks take no argument, so the one attempt of this process keeps its state here. */
static struct {
    jint (*create)(JavaVM **vm, void **env, void *arguments);
    struct jvm_options options;
    atomic_bool under_way;
    pthread_t thread;
    sem_t ended;
    JavaVM *vm;
    pthread_mutex_t output_lock;
    char output[LOG_LINE_BYTES / 2];
    char failure[LOG_LINE_BYTES];
} attempt = {.output_lock = PTHREAD_MUTEX_INITIALIZER};

int jvm_spawn_thread(pthread_t *thread, void *(*work)(void *), void *argument) {
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 4 << 20);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int error = pthread_create(thread, &attributes, work, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

JavaVM *jvm_running(const struct jvm_library *library) {
    /* A JVM that gave up halfway through our attempt may count itself as created. */
    return attempt.failure[0] == '\0' ? jvm_created(library) : NULL;
}

/* Keeps the JVM off the host's standard output, and holds back what it says while starting, to explain a failure. */
__attribute__((format(printf, 2, 0))) static jint JNICALL on_output(FILE *stream, const char *format,
                                                                    va_list arguments) {
    if (stream != stdout && stream != stderr) {
        return vfprintf(stream, format, arguments);
    }
    if (!attempt.under_way) {
        return vfprintf(stderr, format, arguments);
    }
    pthread_mutex_lock(&attempt.output_lock);
    size_t length = strlen(attempt.output);
    int written = vsnprintf(attempt.output + length, sizeof attempt.output - length, format, arguments);
    pthread_mutex_unlock(&attempt.output_lock);
    return written;
}

/* The JVM ends the process when this returns, so during the start it never does. */
static void JNICALL on_abort(void) {
    if (attempt.under_way) {
        sem_post(&attempt.ended);
        for (;;) {
            pause();
        }
    }
}

static void JNICALL on_exit_call(jint status) {
    (void)status;
    on_abort();
}

/* Options such as -Xlog:help call exit past the hooks. Parking there could block the host's own exit for good. */
static void on_direct_exit(void) {
    if (attempt.under_way && pthread_equal(pthread_self(), attempt.thread)) {
        log_line(LOG_START_FAILURE, "an option ends the process: remove it from BRAID_JAVA_OPTS (%s)", attempt.output);
        _exit(1);
    }
}

/*
 * When first used, the one class resets SIGCHLD, and the other needs a working folder. On newer JDKs even System.getenv
 * uses the former. So they are used now.
 */
static void preload_classes(JNIEnv *env) {
    struct sigaction hosts;
    sigaction(SIGCHLD, NULL, &hosts);
    (*env)->FindClass(env, "java/lang/ProcessImpl");
    (*env)->ExceptionClear(env);
    sigaction(SIGCHLD, &hosts, NULL);
    (*env)->FindClass(env, "sun/nio/fs/DefaultFileSystemProvider");
    (*env)->ExceptionClear(env);
}

static void *create(void *unused) {
    attempt.thread = pthread_self();
    atexit(on_direct_exit);
    JavaVMInitArgs arguments = {
        .version = JNI_VERSION_1_8, .nOptions = attempt.options.count, .options = attempt.options.items};
    JavaVM *vm;
    void *env;
    if (attempt.create(&vm, &env, &arguments) == JNI_OK) {
        preload_classes(env);
        (*vm)->DetachCurrentThread(vm);
        attempt.vm = vm;
    }
    attempt.under_way = false;
    sem_post(&attempt.ended);
    return unused;
}

/* For the JVM to suspend threads with, instead of SIGUSR2. Its class library takes SIGRTMAX - 2. */
static int free_realtime_signal(void) {
    int number = SIGRTMAX - 3;
    struct sigaction action;
    while (number > SIGRTMIN && (sigaction(number, NULL, &action) != 0 || action.sa_handler != SIG_DFL)) {
        number--;
    }
    return number;
}

/*
 * A JVM does not start in a folder that has no name, such as a deleted one. Nothing can be created in /proc either, so
 * the host's other threads notice little. Returns the folder to go back to, or -1.
 */
static int leave_nameless_folder(void) {
    char name[PATH_MAX];
    int folder = getcwd(name, sizeof name) != NULL ? -1 : open(".", O_PATH | O_CLOEXEC);
    if (folder >= 0 && chdir("/proc") != 0) {
        close(folder);
        return -1;
    }
    return folder;
}

static void return_to_folder(int folder) {
    char name[sizeof "/proc"];
    bool host_has_moved = getcwd(name, sizeof name) == NULL || strcmp(name, "/proc") != 0;
    if (!host_has_moved && fchdir(folder) != 0) {
        log_line(LOG_WARNING, "the process cannot go back to its working folder, and stays in /proc");
    }
    close(folder);
}

/* glibc reserves 64 MiB for each thread that allocates, so the JVM's threads would use up a small address space. */
static void limit_malloc_arenas(void) {
#ifdef M_ARENA_MAX
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < (rlim_t)4 << 30) {
        mallopt(M_ARENA_MAX, 4);
    }
#endif
}

static void create_preserving_host_state(jvm_signal_handler *handler) {
    static char hidden[2][1], suspend_signal[32];
    snprintf(suspend_signal, sizeof suspend_signal, "_JAVA_SR_SIGNUM=%d", free_realtime_signal());
    struct environment_override overrides[] = {
        {.name = "JAVA_TOOL_OPTIONS", .entry = hidden[0]},
        {.name = "_JAVA_OPTIONS", .entry = hidden[1]},
        {.name = "_JAVA_SR_SIGNUM", .entry = suspend_signal},
        /* Java spells file names in the locale's encoding, which in most containers is ASCII, and fails on some. */
        {.name = "LC_ALL", .entry = "LC_ALL=C.UTF-8"},
    };
    int override_count = sizeof overrides / sizeof *overrides;
    char *locale = strdup(setlocale(LC_ALL, NULL));
    if (locale == NULL || !environment_apply(overrides, override_count)) {
        free(locale);
        strcpy(attempt.output, "the process is out of memory");
        return;
    }
    signal_guard_install(handler, (struct signal_guard_queries){.is_in_call = jni_thread_is_in_call,
                                                                .belongs_to_jvm = jni_thread_belongs_to_jvm});

    int working_folder = leave_nameless_folder();
    pthread_t thread;
    sem_init(&attempt.ended, 0, 0);
    attempt.under_way = true;
    int error = jvm_spawn_thread(&thread, create, NULL);
    if (error != 0) {
        snprintf(attempt.output, sizeof attempt.output, "no thread for it: %s", strerror(error));
    }
    while (error == 0 && sem_wait(&attempt.ended) != 0) {
    }
    if (attempt.vm != NULL) {
        pthread_join(thread, NULL);
    }

    if (working_folder >= 0) {
        return_to_folder(working_folder);
    }
    signal_guard_restore_ignored();
    environment_restore(overrides, override_count);
    setlocale(LC_ALL, locale);
    free(locale);
}

JavaVM *jvm_start(const struct jvm_library *library, const struct install_tree *tree, char *problem) {
    if (attempt.failure[0] != '\0') {
        log_append(problem, "%s", attempt.failure);
        return NULL;
    }
    attempt.create = dlsym(library->handle, "JNI_CreateJavaVM");
    jvm_signal_handler *handler = dlsym(library->handle, "JVM_handle_linux_signal");
    if (attempt.create == NULL || handler == NULL) {
        log_append(problem, "the Java found is not built on HotSpot: name an OpenJDK in BRAID_JAVA_HOME");
        return NULL;
    }
    attempt.options = (struct jvm_options){
        .items = {{"vfprintf", on_output}, {"abort", on_abort}, {"exit", on_exit_call}}, .count = 3};
    if (!jvm_options_add(&attempt.options, tree, library->release, problem)) {
        return NULL;
    }

    limit_malloc_arenas();
    create_preserving_host_state(handler);
    pthread_mutex_lock(&attempt.output_lock);
    for (size_t end = strlen(attempt.output); end > 0 && attempt.output[end - 1] == '\n'; end--) {
        attempt.output[end - 1] = '\0';
    }
    if (attempt.vm == NULL) {
        const char *user_options = getenv("BRAID_JAVA_OPTS");
        log_append(attempt.failure,
                   "the JVM did not start (%s): ", attempt.output[0] ? attempt.output : "no reason given");
        if (user_options != NULL && user_options[0] != '\0') {
            log_append(attempt.failure, "check BRAID_JAVA_OPTS=%s", user_options);
        } else {
            log_append(attempt.failure, "check the limits that ulimit -a shows, or name another Java in BRAID_JAVA_HOME");
        }
        log_append(problem, "%s", attempt.failure);
    } else if (attempt.output[0] != '\0') {
        log_line(LOG_INFO, "the JVM says: %s", attempt.output);
    }
    pthread_mutex_unlock(&attempt.output_lock);
    return attempt.vm;
}
