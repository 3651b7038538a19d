#include "environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

bool environment_read(const char *name, char *value, size_t capacity) {
    const char *start = getenv(name);
    if (start == NULL) {
        return false;
    }
    const char *end = start + strlen(start);
    for (bool unquoted = false;; unquoted = true, start++, end--) {
        while (start < end && is_blank(*start)) {
            start++;
        }
        while (start < end && is_blank(end[-1])) {
            end--;
        }
        bool quoted = end - start >= 2 && (*start == '"' || *start == '\'') && strchr(start + 1, *start) == end - 1;
        if (unquoted || !quoted) {
            break;
        }
    }
    snprintf(value, capacity, "%.*s", (int)(end - start), start);
    return start < end;
}

static bool defines(const char *entry, const char *name) {
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=';
}

bool environment_apply(struct environment_override *overrides, int count) {
    size_t length = 0;
    while (environ != NULL && environ[length] != NULL) {
        length++;
    }
    char **copy = calloc(length + (size_t)count + 1, sizeof *copy);
    if (copy == NULL) {
        return false;
    }
    for (size_t at = 0; at < length; at++) {
        copy[at] = environ[at];
    }
    for (int i = 0; i < count; i++) {
        size_t at = 0;
        while (copy[at] != NULL && !defines(copy[at], overrides[i].name)) {
            at++;
        }
        overrides[i].original = copy[at];
        if (copy[at] != NULL || overrides[i].entry[0] != '\0') {
            copy[at] = overrides[i].entry;
        }
    }
    __atomic_store_n(&environ, copy, __ATOMIC_RELEASE);
    return true;
}

void environment_restore(const struct environment_override *overrides, int count) {
    for (int i = 0; i < count; i++) {
        for (char **entry = environ; entry != NULL && *entry != NULL; entry++) {
            if (*entry != overrides[i].entry) {
                continue;
            }
            if (overrides[i].original != NULL) {
                *entry = overrides[i].original;
            } else {
                unsetenv(overrides[i].name);
            }
            break;
        }
    }
}
