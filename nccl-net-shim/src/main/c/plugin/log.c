#include "log.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static _Atomic net_logger current;
static atomic_bool lives_in_a_file;

void log_set_logger(net_logger logger) {
    if (logger == current) {
        return;
    }
    /* Our threads and the exit handler log at any time, so the logger's library has to stay mapped. */
    Dl_info owner;
    lives_in_a_file = logger != NULL && dladdr((void *)logger, &owner) != 0;
    if (lives_in_a_file && dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD) == NULL) {
        dlerror(); /* It is the program itself, which cannot be unloaded. */
    }
    current = logger;
}

void log_exiting(void) {
    if (!lives_in_a_file) {
        current = NULL;
    }
}

void log_line(enum log_level level, const char *format, ...) {
    char line[LOG_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *c = line; *c != '\0'; c++) {
        if ((unsigned char)*c < ' ' || *c == 0x7f) {
            *c = ' ';
        }
    }

    if (level == LOG_START_FAILURE) {
        fprintf(stderr, "NET/Braid: cannot start: %s\n", line);
    }
    net_logger logger = current;
    if (logger == NULL) {
        return;
    }
    /* NCCL's default topics leave out NET and filter warnings too. */
    unsigned long topics = level == LOG_DETAIL ? NET_TOPIC_NET
                           : level == LOG_INFO ? NET_TOPIC_NET | NET_TOPIC_INIT
                                               : NET_TOPIC_ALL;
    logger(level >= LOG_WARNING ? NET_LOG_WARN : NET_LOG_INFO, topics, "braid", 0, "NET/Braid: %s%s",
           level == LOG_START_FAILURE ? "cannot start: " : "", line);
}

void log_append(char *text, const char *format, ...) {
    size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, LOG_LINE_BYTES - length, format, arguments);
    va_end(arguments);
}
