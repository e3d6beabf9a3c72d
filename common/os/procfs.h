/* Small files of /proc and /sys, whose absence is ordinary: threads end, and kernels differ. */
#pragma once

#include "common/array.h"
#include "common/buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Replaces `text` with the file, less its final newline. False if it is unreadable or empty. */
bool procfs_read_text(struct buffer *text, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* Reads the decimal number that the file starts with. A negative one wraps. */
bool procfs_read_number(uint64_t *number, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* Reads the number after `key` on the line of `text` that starts with it, as in meminfo. */
bool procfs_find_number(const char *text, const char *key, uint64_t *number);

typedef ARRAY(pid_t) pid_array;

/* The ID that the kernel last gave to a process or thread in our namespace, or 0. */
pid_t procfs_newest_id(void);

/* Each appends to `ids`. */
void procfs_list_processes(pid_array *ids);
void procfs_list_threads(pid_t pid, pid_array *ids);
void procfs_list_descriptors(pid_array *ids); /* our own, except 0 */

/* The words of a process's command line with blanks between, or "". The caller frees it. */
ALLOCATOR char *procfs_command_line(pid_t pid);

/* The same without the padding that follows a title, and also once the first thread has ended. */
ALLOCATOR char *procfs_title(pid_t pid);

/* The path of a process's program, or NULL. The caller frees it. */
char *procfs_executable(pid_t pid);

/* A field of /proc/TID/status, such as "Name", up to any tab. The caller frees it. NULL if the
 * thread or the field does not exist. */
char *procfs_status_field(pid_t tid, const char *field);

/* False also for a thread that has ended but has not been waited for. */
bool procfs_thread_lives(pid_t pid, pid_t tid);

/* A thread of the process that lives, which is the first if that does; or 0. */
pid_t procfs_live_thread(pid_t pid);

struct procfs_stat {
    char state; /* a letter, as in ps(1) */
    uint64_t minor_faults, major_faults;
    uint64_t user_ns, system_ns; /* counted in ticks */
    pid_t parent;
    uint64_t start_ticks; /* since the boot */
};

struct procfs_schedule {
    uint64_t cpu_ns;
    uint64_t delay_ns; /* ready to run, with no CPU */
    uint64_t slices;   /* how often it was given a CPU */
};

enum { PROCFS_NO_CALL = -1, PROCFS_RUNNING = -2, PROCFS_CALL_ARGUMENTS = 6 };

/* Where a thread sleeps. For PROCFS_RUNNING only `number` is set, and for PROCFS_NO_CALL there are
 * no arguments. */
struct procfs_call {
    long number;
    uint64_t arguments[PROCFS_CALL_ARGUMENTS];
    uint64_t stack_pointer, pc;
};

/* Each is false if the thread is gone. For the first, a `tid` of 0 is the whole process. */
bool procfs_read_stat(pid_t pid, pid_t tid, struct procfs_stat *stat);
bool procfs_read_schedule(pid_t pid, pid_t tid, struct procfs_schedule *schedule);
bool procfs_read_call(pid_t pid, pid_t tid, struct procfs_call *call);
