/* What a process has used, read from outside through /proc. */
#pragma once

#include <sys/types.h>

#include "common/format/records.h"
#include "common/table.h"

/* Starts zeroed. */
struct usage {
    /* The last figures, in the fields for resource use. They stay when the process is gone. */
    struct record_sample sample;
    /* By thread, as /proc has no sum: a thread that has ended counts as it was last seen. */
    struct table voluntary_switches, involuntary_switches;
};

void usage_update(struct usage *usage, pid_t pid);
void usage_deinit(struct usage *usage);

/* 0 if the process has ended. */
uint64_t usage_resident_bytes(pid_t pid);

/* False if the process is gone. */
bool usage_process_cpu(pid_t pid, uint64_t *cpu_ns);

/* Whether more threads want to run now than there are CPUs. */
bool usage_cpus_are_contended(void);

/* The period of the kernel's tick, the only moment at which a CPU timer fires. */
uint64_t usage_tick_ns(void);

/* How many this process may run on. */
unsigned usage_count_cpus(void);

/* The inode of the namespace in which these IDs hold, or 0. */
uint32_t usage_pid_namespace(void);
