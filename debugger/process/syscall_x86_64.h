/* The system call that a stopped thread is in, or was in when it was stopped. */
#ifndef DEBUGGER_PROCESS_SYSCALL_X86_64_H
#define DEBUGGER_PROCESS_SYSCALL_X86_64_H

#include "debugger/process/thread.h"

enum { SYSCALL_INSTRUCTION_SIZE = 2 };

/* -1 if there is none. */
long syscall_number(struct thread *thread);

/* At the event of a fork, vfork or clone: the CLONE_ flags that it amounts to. */
uint64_t syscall_clone_flags(struct thread *thread);

/* Some calls fail with EINTR on any stop, even if no handler runs. Marks such a call so that the
 * kernel restarts it unless a handler does run, as it does for the others. */
void syscall_undo_interruption(struct thread *thread);

/* For a thread that has come to `thread->timed_wait.pc`, or is gone. */
void syscall_end_timed_wait(struct thread *thread);

/* For a thread that has been stopped because `thread->timed_wait.deadline_ns` has passed: forgets
 * the wait if a signal handler has taken the thread out of it. */
void syscall_check_timed_wait(struct thread *thread);

/* Whether the kernel will restart the call if the thread resumes without a signal. */
bool syscall_will_restart(struct thread *thread);

/* Does that restart now: the pc goes back to the instruction that makes the call. */
void syscall_restart(struct thread *thread);

/* The kernel keeps the remainder of one timed wait for each thread, and loses it when the thread
 * makes another or returns from a signal handler. Makes the call restart from its arguments. */
void syscall_drop_remainder(struct thread *thread);

/* Whether the call that the thread is about to make starts a thread or a process. */
bool syscall_next_clones(struct thread *thread);

#endif
