/* The experiment's table of threads (common/format/control_block.h), mapped a page at a time. Other
 * processes share the table; within this one, every function here needs the global lock. */
#pragma once

#include "common/format/control_block.h"
#include "common/format/events.h"

#include <sys/types.h>

enum { SLOTS_PER_PAGE = EVENTS_PAGE / sizeof(struct control_thread) };

struct slots {
    struct events_header *events;
    struct control_thread *pages[CONTROL_THREAD_SLOTS / SLOTS_PER_PAGE];
};

/* A slot whose `tid` is -1, for the caller to fill; NULL if the table or the disk is full. */
struct control_thread *slots_claim(struct slots *slots);

/* Gives a slot to the calling process, whose number in the experiment is `process`. */
void slots_fill(struct control_thread *slot, uint32_t process, pid_t tid,
                uint64_t accounted_cpu_ns);

/* The number in the experiment of the running process `pid`, or 0. */
uint32_t slots_find_process(struct slots *slots, pid_t pid);

/* Frees the slots of the program that `pid` ran before an exec, and returns its number or 0. Gives
 * how much CPU time has been recorded for the thread that lives on: all of it, if the ring engine
 * has taken the thread over. */
uint32_t slots_free_process(struct slots *slots, pid_t pid, uint64_t *accounted_cpu_ns);

void slots_unmap(struct slots *slots);
