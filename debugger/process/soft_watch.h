/* Watches that do not fit the debug registers. Their pages are protected, and an instruction that
 * faults there is stepped. Whenever protection could disturb the program, it is lifted and the
 * threads are stepped in turn instead. Either way a hit is a WAIT_TRAP with WATCH_STEPPED. */
#pragma once

#include "debugger/process/process.h"

/* In a mask of slots: `thread->soft.accesses` tells what the thread has touched. */
enum { WATCH_STEPPED = 1 << WATCH_SLOTS };

/* To add a range, all threads must be stopped. */
void soft_watch_add(struct process *process, struct memory_range range);
void soft_watch_remove(struct process *process, struct memory_range range);

/* Why every instruction must be stepped, or NULL if page protection serves. All threads must be
 * stopped. */
const char *soft_watch_obstacle(struct process *process);

enum soft_readiness {
    SOFT_READY,   /* soft_watch_resume() must follow */
    SOFT_WAITS,   /* another thread is being stepped */
    SOFT_CHANGED, /* threads may have stopped or ended; look at all of them again */
};

/* For a thread that is about to resume. `may_step` says that it may be for one instruction. */
enum soft_readiness soft_watch_prepare(struct thread *thread, bool may_step);

/* As thread_resume(). */
void soft_watch_resume(struct thread *thread, bool step);

/* The index of the thread to resume first, which moves on so that each gets its turn. */
size_t soft_watch_first_thread(const struct process *process);

/* Completes the event of a thread that has just stopped. */
void soft_watch_notice_stop(struct thread *thread);

/* Whether the system call that the thread is in, or has just made, may touch the range in one of
 * the ways that it names. */
bool soft_watch_call_may_touch(struct thread *thread, struct memory_range range);

/* The functions below are the machine's. */

/* Fills `thread->soft.accesses` from the next instruction. Returns false if that is a system
 * call. */
bool soft_watch_decode(struct thread *thread);

/* If the decoded instruction repeats to fill or copy a block, does in one go what would take a step
 * for each item, and widens `thread->soft.accesses`. Returns false if it must be stepped. */
bool soft_watch_emulate_block(struct thread *thread);

/* At each stop: removes the traces of stepping from the thread's memory and registers. `has_run`
 * says that the decoded instruction has been stepped. */
void soft_watch_hide_step(struct thread *thread, bool has_run);

/* The bytes of an instruction that makes a system call; SYSCALL_INSTRUCTION_SIZE of them. */
extern const uint8_t soft_watch_call_code[];

/* Makes such an instruction at `address` the thread's next, for the call `number`. */
void soft_watch_set_up_call(struct thread *thread, uint64_t address, long number);
