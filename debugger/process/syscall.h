/* The system call that a stopped thread is in, or was in when it was stopped. */
#ifndef DEBUGGER_PROCESS_SYSCALL_H
#define DEBUGGER_PROCESS_SYSCALL_H

#include "debugger/process/thread.h"

enum { SYSCALL_INSTRUCTION_SIZE = 2 };

/* -1 if there is none. */
long syscall_number(struct thread *thread);

/* The same, but for restart_syscall the call that it goes on with, if that is known. */
long syscall_original_number(struct thread *thread);

/* For a thread that has just completed a call: its result, or minus an errno value. */
long syscall_result(struct thread *thread);

/* "openat", or NULL for a number that has no name. */
const char *syscall_name(long number);
long syscall_name_count(void); /* no number from this one on has a name */

/* Takes a name or a number. */
struct error *syscall_parse(const char *text, long *number);

/* For a thread that is entering a call: puts a harmless one in its place, and returns its number.
 * After that one, syscall_make_again() has the kernel start the original when the thread resumes.
 */
long syscall_skip(struct thread *thread);
void syscall_make_again(struct thread *thread, long number);

/* At the event of a fork, vfork or clone: the CLONE_ flags that it amounts to. */
uint64_t syscall_clone_flags(struct thread *thread);

/* Some calls fail with EINTR on any stop, even if no handler runs. Marks such a call so that the
 * kernel restarts it unless a handler does run, as it does for the others. */
void syscall_undo_interruption(struct thread *thread);

/* Gives a deadline to a wait that is to be restarted, if it has a time limit. That takes a site, so
 * after an attach it has to be asked for once the memory is open. */
void syscall_begin_timed_wait(struct thread *thread);

/* For a thread that has come to `thread->timed_wait.pc`, or is gone. */
void syscall_end_timed_wait(struct thread *thread);

/* For a thread that has been stopped because `thread->timed_wait.deadline_ns` has passed: forgets
 * the wait if a signal handler has taken the thread out of it. */
void syscall_check_timed_wait(struct thread *thread);

/* For a thread that is about to be let go: has its wait restart with the time that is left. */
void syscall_shorten_timed_wait(struct thread *thread);

/* Whether the call has been cut short, and either will be restarted or can be. */
bool syscall_was_interrupted(struct thread *thread);

/* Whether the kernel will restart the call if the thread resumes without a signal. */
bool syscall_will_restart(struct thread *thread);

/* Does that restart now: the pc goes back to the instruction that makes the call. */
void syscall_restart(struct thread *thread);

/* The kernel keeps the remainder of one interrupted wait for each thread. It loses that when
 * another is interrupted, a signal handler returns, or the thread makes a call that is a sleep. */
bool syscall_has_remainder(struct thread *thread);
bool syscall_is_sleep(struct thread *thread);

/* Makes a call whose remainder is lost restart from its arguments. */
void syscall_drop_remainder(struct thread *thread);

/* Whether the call that the thread is about to make starts a thread or a process. */
bool syscall_next_clones(struct thread *thread);

#endif
