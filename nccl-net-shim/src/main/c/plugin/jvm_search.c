#include "jvm_search.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "environment.h"
#include "log.h"

enum { OLDEST_RELEASE = 17, LONG_PATH = PATH_MAX + 64 };

/* A JVM that finds one of these broken after it has started cannot be replaced by another, so all are loaded first. */
static const char *const LIBRARIES[] = {"server/libjvm.so", "libjimage.so", "libjava.so",
                                        "libzip.so",        "libnet.so",    "libnio.so"};
enum { LIBRARY_COUNT = sizeof LIBRARIES / sizeof *LIBRARIES };

static int release_of(const char *home) {
    char path[LONG_PATH], line[256];
    int release = 0;
    snprintf(path, sizeof path, "%s/release", home);
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return 0;
    }
    while (release == 0 && fgets(line, sizeof line, file) != NULL) {
        if (sscanf(line, "JAVA_VERSION=\"1.%d", &release) != 1) {
            sscanf(line, "JAVA_VERSION=\"%d", &release);
        }
    }
    fclose(file);
    return release;
}

/* dlopen maps a library that a full disk cut short without complaint, and then dies of SIGBUS. */
static bool is_truncated(const char *path) {
    Elf64_Ehdr header;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    bool cut = read(file, &header, sizeof header) == sizeof header && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0
               && header.e_ident[EI_CLASS] == ELFCLASS64 && (Elf64_Off)lseek(file, 0, SEEK_END) < header.e_shoff;
    close(file);
    return cut;
}

/* For a Java that lacks its release file, as conda's does. HotSpot has had this function since Java 17. */
static bool is_too_old(const struct jvm_library *library) {
    return library->release != 0 ? library->release < OLDEST_RELEASE
                                 : dlsym(library->handle, "JVM_DumpClassListToFile") == NULL;
}

static void *load_libraries(const char *home, int release, char *problem) {
    void *handles[LIBRARY_COUNT];
    for (int i = 0; i < LIBRARY_COUNT; i++) {
        char path[LONG_PATH];
        snprintf(path, sizeof path, "%s/lib/%s", home, LIBRARIES[i]);
        bool cut = is_truncated(path);
        handles[i] = cut ? NULL : dlopen(path, RTLD_LAZY | RTLD_LOCAL);
        if (handles[i] == NULL) {
            log_append(problem, "%s%s; ", cut ? path : dlerror(), cut ? " is cut short" : "");
            while (i-- > 0) {
                dlclose(handles[i]);
            }
            return NULL;
        }
        if (i == 0 && is_too_old(&(struct jvm_library){handles[0], release})) {
            log_append(problem, "%s is older than Java %d; ", home, OLDEST_RELEASE);
            dlclose(handles[0]);
            return NULL;
        }
    }
    return handles[0];
}

static bool try_home(const char *source, const char *home, struct jvm_library *found, char *problem) {
    char modules[LONG_PATH];
    snprintf(modules, sizeof modules, "%s/lib/modules", home);
    log_append(problem, "%s: ", source);
    found->release = release_of(home);
    if (found->release != 0 && found->release < OLDEST_RELEASE) {
        log_append(problem, "%s is Java %d; ", home, found->release);
        return false;
    }
    if (access(modules, R_OK) != 0) {
        log_append(problem, "%s holds no Java runtime (lib/modules: %s); ", home, strerror(errno));
        return false;
    }
    found->handle = load_libraries(home, found->release, problem);
    return found->handle != NULL;
}

static void drop_components(char *path, int count) {
    for (char *slash; count-- > 0 && (slash = strrchr(path, '/')) != NULL;) {
        *slash = '\0';
    }
}

static bool try_path(struct jvm_library *found, char *problem) {
    char previous[PATH_MAX] = "";
    const char *folders = getenv("PATH");
    for (const char *at = folders == NULL ? "" : folders; *at != '\0'; at += strspn(at, ":")) {
        int length = (int)strcspn(at, ":");
        char launcher[LONG_PATH], home[PATH_MAX];
        snprintf(launcher, sizeof launcher, "%.*s/java", length, at);
        /* A relative entry would load a library from wherever the job happens to run. */
        if (*at == '/' && realpath(launcher, home) != NULL) {
            drop_components(home, 2);
            if (strcmp(home, previous) != 0 && try_home("PATH", home, found, problem)) {
                return true;
            }
            strcpy(previous, home);
        }
        at += length;
    }
    if (previous[0] == '\0') {
        log_append(problem, "PATH has no java; ");
    }
    return false;
}

static bool find_loaded(struct jvm_library *found, char home[PATH_MAX]) {
    Dl_info library;
    found->handle = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
    if (found->handle == NULL || dladdr(dlsym(found->handle, "JNI_CreateJavaVM"), &library) == 0) {
        return false;
    }
    snprintf(home, PATH_MAX, "%s", library.dli_fname);
    drop_components(home, 3);
    found->release = release_of(home);
    return true;
}

JavaVM *jvm_created(const struct jvm_library *library) {
    jint (*list)(JavaVM **, jsize, jsize *) = dlsym(library->handle, "JNI_GetCreatedJavaVMs");
    JavaVM *vm;
    jsize count;
    return list != NULL && list(&vm, 1, &count) == JNI_OK && count > 0 ? vm : NULL;
}

/* Only an isolated runtime can be loaded beside the host's. One that the host has not started is best left to it. */
static bool choose_beside_loaded(const char *loaded_home, const char *bundled, struct jvm_library *found, char *problem) {
    struct jvm_library loaded = *found;
    bool usable = !is_too_old(&loaded);
    char marker[LONG_PATH + 32], tried[LOG_LINE_BYTES] = "";
    snprintf(marker, sizeof marker, "%s/lib/brdnet.so", bundled);
    if ((!usable || jvm_created(&loaded) == NULL) && access(marker, F_OK) == 0
        && try_home("the bundled runtime", bundled, found, tried)) {
        return true;
    }
    *found = loaded;
    if (!usable) {
        log_append(problem,
                   "%sthis process has loaded an older Java from %s, beside which only Braid's runtime can run: "
                   "unpack Braid with a runtime/ that works here, or give the program Java %d or later",
                   tried, loaded_home, OLDEST_RELEASE);
    }
    return usable;
}

bool jvm_search(const struct install_tree *tree, struct jvm_library *found, char *problem) {
    char tried[LOG_LINE_BYTES] = "", home[PATH_MAX], bundled[LONG_PATH];
    strcpy(home, tree->lib);
    drop_components(home, 1);
    snprintf(bundled, sizeof bundled, "%s/runtime", home);
    if (find_loaded(found, home)) {
        return choose_beside_loaded(home, bundled, found, problem);
    }
    if (environment_read("BRAID_JAVA_HOME", home, sizeof home)) {
        if (try_home("BRAID_JAVA_HOME", home, found, tried)) {
            return true;
        }
        log_append(problem, "%sset BRAID_JAVA_HOME to a Java %d or later, or unset it", tried, OLDEST_RELEASE);
        return false;
    }
    if (try_home("the bundled runtime", bundled, found, tried)) {
        return true;
    }
    size_t bundled_length = strlen(tried);
    if ((environment_read("JAVA_HOME", home, sizeof home) && try_home("JAVA_HOME", home, found, tried))
        || try_path(found, tried)) {
        if (access(bundled, F_OK) == 0) {
            log_line(LOG_WARNING, "skipping %.*staking the next Java found", (int)bundled_length, tried);
        }
        return true;
    }
    log_append(problem, "no usable Java was found (%.*s): install Java %d or later, and name it in BRAID_JAVA_HOME",
               (int)strlen(tried) - 2, tried, OLDEST_RELEASE);
    return false;
}
