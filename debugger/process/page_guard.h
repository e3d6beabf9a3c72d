/* Takes away and gives back the access to the pages that hold `process->soft.ranges`. */
#pragma once

#include "debugger/process/process.h"

/* Finds the pages and their protections, or an obstacle. The guard must be lifted. */
void page_guard_survey(struct process *process);

/* `thread` is stopped outside any system call, and makes the calls of mprotect. A failure becomes
 * the guard's obstacle. */
void page_guard_apply(struct thread *thread);

/* Does nothing unless the guard is applied. First stops the threads that rely on it. `thread` is
 * the stopped thread that should make the calls, or NULL for any. */
void page_guard_lift(struct process *process, struct thread *thread);

/* For a process that has just been attached to: restores the `pages` of its guard, which a debugger
 * that was killed has left protected. */
void page_guard_take_over(struct process *process);

/* Whether the access would fault while the guard is applied. */
bool page_guard_covers(const struct page_guard *guard, const struct memory_range *access);

/* Whether the signal is a fault that the guard has caused. */
bool page_guard_explains(const struct process *process, const siginfo_t *signal);
