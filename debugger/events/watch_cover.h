/* The memory that one handler watches, by whichever means is to be had for each range. */
#pragma once

#include "debugger/control/debugger.h"

struct watch_cover {
    memory_range_array ranges;
    memory_range_array soft;     /* those that have no debug registers */
    unsigned slots, first_slots; /* the registers of all the ranges, and of the first */
};

/* Takes `wanted`, of which earlier ranges have the first claim to registers. Stops all threads,
 * unless nothing changes. */
void watch_cover_set(struct watch_cover *cover, struct debugger *debugger,
                     memory_range_array *wanted, bool uses_registers);
void watch_cover_release(struct watch_cover *cover, struct process *process);

/* For the `watchpoint_hit` of an observer: the access by which a stepped instruction has touched
 * `range`, or NULL. */
const struct memory_range *watch_cover_access(const struct thread *thread, unsigned slots,
                                              const struct memory_range *range);
bool watch_cover_is_hit(const struct watch_cover *cover, const struct thread *thread,
                        unsigned slots);

/* Whether a stopped thread has a hit that has not been acted on yet. */
bool watch_cover_has_waiting_hit(const struct watch_cover *cover, const struct process *process);
