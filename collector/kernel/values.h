/* Small files of /proc and /sys, whose absence is ordinary: threads end, and kernels differ. */
#ifndef COLLECTOR_KERNEL_VALUES_H
#define COLLECTOR_KERNEL_VALUES_H

#include "common/array.h"
#include "common/buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Replaces `text` with the file, less its final newline. False if it is unreadable or empty. */
bool kernel_read_text(struct buffer *text, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* Reads the decimal number that the file starts with. A negative one wraps. */
bool kernel_read_number(uint64_t *number, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* Reads the number after `key` on the line of `text` that starts with it, as in meminfo. */
bool kernel_find_number(const char *text, const char *key, uint64_t *number);

typedef ARRAY(pid_t) pid_array;

/* Each appends to `ids`. */
void kernel_list_processes(pid_array *ids);
void kernel_list_threads(pid_t pid, pid_array *ids);
void kernel_list_children(pid_t pid, pid_t tid, pid_array *ids);

#endif
