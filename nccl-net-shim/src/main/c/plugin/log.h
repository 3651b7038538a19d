/* Lines for NCCL's logger. Any thread may write one. */
#ifndef BRAID_LOG_H
#define BRAID_LOG_H

#include "../nccl_net.h"

/* NativeMethods.java passes these numbers. LOG_START_FAILURE also goes to standard error, as NCCL hides warnings. */
enum log_level { LOG_DETAIL, LOG_INFO, LOG_WARNING, LOG_START_FAILURE };

enum { LOG_LINE_BYTES = 2048 };

void log_set_logger(net_logger logger);

/* The process is exiting: forgets a logger that may not outlive its interpreter. */
void log_exiting(void);

void log_line(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds to a text of LOG_LINE_BYTES, dropping what does not fit. */
void log_append(char *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
