#include "install_tree.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "log.h"

static char library_path[PATH_MAX];

/* At load time, because the path may be relative and the host may change its folder before init. */
__attribute__((constructor)) static void remember_library_path(void) {
    Dl_info library;
    if (dladdr((void *)install_tree_find, &library) == 0 || realpath(library.dli_fname, library_path) == NULL) {
        library_path[0] = '\0';
    }
}

static int is_jar(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix != NULL && strcmp(suffix, ".jar") == 0;
}

/* Not alphasort, whose order depends on the host's locale. */
static int by_name(const struct dirent **left, const struct dirent **right) {
    return strcmp((*left)->d_name, (*right)->d_name);
}

/* Java would pass over a jar that it cannot open, and then only miss its classes. */
static char *join_jars(const char *folder, char *problem) {
    struct dirent **jars = NULL;
    int count = scandir(folder, &jars, is_jar, by_name);
    char *joined = count <= 0 ? NULL : malloc((size_t)count * (strlen(folder) + NAME_MAX + 3));
    if (count == 0 || (count < 0 && errno == ENOENT)) {
        log_append(problem,
                   "there is no readable jar in %s: keep the plugin in its install tree, and link to it instead of "
                   "copying it",
                   folder);
    } else if (joined == NULL) {
        log_append(problem, "%s cannot be read (%s): check its permissions, and ulimit -a", folder, strerror(errno));
    }
    char *end = joined;
    for (int i = 0; i < count; i++) {
        if (joined != NULL) {
            const char *jar = end + (i > 0);
            end += sprintf(end, "%s%s/%s", i == 0 ? "" : ":", folder, jars[i]->d_name);
            if (faccessat(AT_FDCWD, jar, R_OK, AT_EACCESS) != 0 && errno == EACCES) {
                log_append(problem, "this user may not read %s: change its permissions", jar);
                free(joined);
                joined = NULL;
            }
        }
        free(jars[i]);
    }
    free(jars);
    return joined;
}

bool install_tree_find(struct install_tree *tree, char *problem) {
    strcpy(tree->lib, library_path);
    char *slash = strrchr(tree->lib, '/');
    if (slash == NULL) {
        log_append(problem, "the plugin cannot find its own file: load it from Braid's lib folder");
        return false;
    }
    *slash = '\0';
    if (strchr(tree->lib, ':') != NULL) {
        log_append(problem, "Java cannot load from %s, as the path has a colon: move Braid to another folder",
                   tree->lib);
        return false;
    }
    char jars[PATH_MAX + sizeof "/braid"];
    snprintf(jars, sizeof jars, "%s/braid", tree->lib);
    free(tree->class_path);
    tree->class_path = join_jars(jars, problem);
    return tree->class_path != NULL;
}
