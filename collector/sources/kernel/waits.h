/* Where and why a thread is blocked, learnt without disturbing it. */
#pragma once

#include "collector/sources/kernel/tasks.h"

/* Beside enum record_offcpu_reason: held by a debugger, which is charged to nothing. */
enum { WAIT_FOR_DEBUGGER = OFFCPU_RUNNABLE + 1 };

struct offcpu_wait {
    uint32_t stack;
    unsigned reason;
};

/* From the kernel frames and the registers of a sample taken as its thread blocked. */
unsigned wait_reason_of_sample(const struct kernel_symbols *kernel, pid_t tid,
                               const struct ring_sample *sample);

/*
 * Looks at the thread through /proc. False if it is running or gone. `reads_code` is for a process
 * whose mappings no ring reports.
 */
bool wait_look(struct tasks *tasks, struct task_thread *thread, bool reads_code, uint64_t time_ns,
               struct offcpu_wait *wait);

/* False if the thread runs, waits for a CPU or is gone. */
bool wait_is_blocked(const struct task_thread *thread);

/* Each machine defines this. /proc does not give a blocked thread's frame pointer, so it is
 * searched for on the stack. Returns 0 if none is found for `frame`. */
uint64_t arch_find_frame_pointer(const struct code_space *code, struct unwind_cursor *frame);
