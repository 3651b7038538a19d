#include "jvm_options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "environment.h"
#include "log.h"

enum { MAX_USER_OPTIONS = 128, MAX_USER_BYTES = 16384 };

static char *const FIXED[] = {
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:+UnlockExperimentalVMOptions",

    /* The host keeps its signals, its temporary folder and the full depth of its main thread's stack. */
    "-Xrs",
    "-XX:+AllowUserSignalHandlers",
    "-XX:-UsePerfData",
    "-XX:+DisableAttachMechanism",
    "-XX:+DisablePrimordialThreadGuardPages",
    "-Xss8m",

    /* Without these JNA makes a cache folder, and runs ldconfig as a child of the host. */
    "-Djna.nounpack=true",
    "-Djna.platform.library.path=/usr/lib64:/usr/lib",

    /* Every deliberate fault is a chance to meet a handler that the host has only just installed. */
    "-XX:-ImplicitNullChecks",
    "-XX:GuaranteedSafepointInterval=0",

    /* Payload never enters the heap. A fixed number of compiler threads keeps the thread count flat. */
    "-XX:+UseSerialGC",
    "-Xms16m",
    "-Xmx256m",
    "-XX:MaxDirectMemorySize=4g",
    "-XX:ReservedCodeCacheSize=48m",
    "-XX:CompressedClassSpaceSize=64m",
    "-XX:CICompilerCount=1",

    /*
     * The time goes into system calls, so the optimising compiler gains next to nothing. It costs seconds of a core,
     * and until it is done all threads fight over the profile counters of the code that they share. Deeper inlining
     * in the quick compiler likewise costs more at the start than it gains.
     */
    "-XX:TieredStopAtLevel=1",

    /* So the warm-up reaches the code that runs only every few milliseconds too. */
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=CompileThresholdScaling,io.braid.internal.*::*,0.1",
    "-XX:CompileCommand=CompileThresholdScaling,io.braid.internal.codec.*::*,0.01",

    /* Otherwise threads that share no object still write to the same lines of the collector's card table. */
    "-XX:+UseCondCardMark",

    /* The jars are as trusted as this library, and verifying them would delay every start. */
    "-XX:-BytecodeVerificationRemote",
    "-Xshare:auto",
};

_Static_assert(sizeof FIXED / sizeof *FIXED + MAX_USER_OPTIONS + 16 <= MAX_JVM_OPTIONS, "all options must fit");

static void add(struct jvm_options *options, char *text) {
    options->items[options->count++].optionString = text;
}

/* The text is never freed: a JVM may keep pointers into its options. */
static bool add_joined(struct jvm_options *options, const char *key, const char *path, const char *tail) {
    char *text;
    if (asprintf(&text, "%s=%s%s", key, path, tail) < 0) {
        return false;
    }
    add(options, text);
    return true;
}

/* Splits at blanks; quotes group, as in a shell. */
static bool add_user_options(struct jvm_options *options, char *problem) {
    static char text[MAX_USER_BYTES + 2];
    if (!environment_read("BRAID_JAVA_OPTS", text, sizeof text)) {
        return true;
    }
    bool fits = strlen(text) <= MAX_USER_BYTES;
    int limit = options->count + MAX_USER_OPTIONS;
    char quote = '\0';
    char *word = text, *out = text;
    for (const char *in = text; fits; in++) {
        char c = *in;
        if (c == '\0' || (quote == '\0' && strchr(" \t\r\n", c) != NULL)) {
            if (out > word && (fits = options->count < limit)) {
                *out++ = '\0';
                add(options, word);
                word = out;
            }
            if (c == '\0') {
                break;
            }
        } else if (c == quote || (quote == '\0' && (c == '"' || c == '\''))) {
            quote = c == quote ? '\0' : c;
        } else {
            *out++ = c;
        }
    }
    if (!fits) {
        log_append(problem, "BRAID_JAVA_OPTS is too long: use at most %d options and %d bytes", MAX_USER_OPTIONS,
                   MAX_USER_BYTES);
    } else if (quote != '\0') {
        log_append(problem, "BRAID_JAVA_OPTS=%s has an open quote: close it", getenv("BRAID_JAVA_OPTS"));
    }
    return fits && quote == '\0';
}

bool jvm_options_add(struct jvm_options *options, const struct install_tree *tree, int release, char *problem) {
    for (size_t i = 0; i < sizeof FIXED / sizeof *FIXED; i++) {
        add(options, FIXED[i]);
    }
    if (release >= 23) {
        add(options, "--enable-native-access=ALL-UNNAMED");
        add(options, "--sun-misc-unsafe-memory-access=allow");
    }
    /* Netty and JNA would otherwise unpack their native parts into a temporary folder, which may be noexec. */
    if (!add_joined(options, "-Djava.class.path", tree->class_path, "")
        || !add_joined(options, "-Djava.library.path", tree->lib, "/braid/native")
        || !add_joined(options, "-Djna.boot.library.path", tree->lib, "/braid/native")) {
        log_append(problem, "the process is out of memory");
        return false;
    }
    return add_user_options(options, problem);
}
