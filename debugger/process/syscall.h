/* The system call that a stopped thread is in, or was in when it was stopped. */
#pragma once

#include "debugger/process/thread.h"

/* "openat", or NULL for a number that has no name. */
const char *syscall_name(long number);
long syscall_name_count(void); /* no number from this one on has a name */

/* Takes a name or a number. */
struct error *syscall_parse(const char *text, long *number);

/* As syscall_number(), but for restart_syscall gives the call that it continues, if known. */
long syscall_original_number(struct thread *thread);

/* Whether the call that the thread is about to make starts a thread or a process. */
bool syscall_next_clones(struct thread *thread);

/* Whether the call has been cut short, and either will be restarted or can be. */
bool syscall_was_interrupted(struct thread *thread);

/* Some calls fail with EINTR on any stop, even if no handler runs. Marks such a call so that the
 * kernel restarts it unless a handler does run, as it does for the others. */
void syscall_undo_interruption(struct thread *thread);

/* Gives a deadline to a wait that is to be restarted, if it has a time limit. This sets a site, so
 * after an attach it must be called again once the memory is open. */
void syscall_begin_timed_wait(struct thread *thread);

/* For a thread that has come to `thread->timed_wait.pc`, or is gone. */
void syscall_end_timed_wait(struct thread *thread);

/* For a thread that has been stopped because `thread->timed_wait.deadline_ns` has passed: forgets
 * the wait if a signal handler has taken the thread out of it. */
void syscall_check_timed_wait(struct thread *thread);

/* For a thread that is about to be detached: makes its wait restart with the time that is left. */
void syscall_shorten_timed_wait(struct thread *thread);

/* For each thread the kernel keeps one remainder: the time left of an interrupted wait. That is
 * lost when another wait is interrupted, a signal handler returns, or the thread starts a sleep. */
bool syscall_is_sleep(struct thread *thread);

/* Makes a call whose remainder is lost restart from its arguments. */
void syscall_drop_remainder(struct thread *thread);

/* The functions below are the machine's. */

/* -1 if the thread is in no call. */
long syscall_number(struct thread *thread);

/* For a call that only some machines have, the call with which the others do its job: ppoll for
 * poll, clone for fork. Any other number is returned as it is. */
long syscall_portable_number(long number);

/* For a thread that is about to execute the instruction that makes a call. */
long syscall_next_number(struct thread *thread);

/* The number that the instructions before the pc load for the call, or -1. */
long syscall_number_in_code(struct thread *thread);

/* For a thread that has just completed a call: its result, or minus an errno value. */
long syscall_result(struct thread *thread);
void syscall_set_result(struct thread *thread, long result);

/* At the event of a fork, vfork or clone: the CLONE_ flags that it amounts to. */
uint64_t syscall_clone_flags(struct thread *thread);

/* For a thread that is entering a call: puts another in its place, and returns the number of the
 * original. Afterwards syscall_make_again() makes the original start when the thread resumes. */
long syscall_substitute(struct thread *thread, long substitute);
void syscall_make_again(struct thread *thread, long number);

/* Whether the kernel will restart the call if the thread resumes without a signal, and whether it
 * will do so from the remainder that it keeps. */
bool syscall_will_restart(struct thread *thread);
bool syscall_has_remainder(struct thread *thread);

/* Does the kernel's restart now: the pc goes back to the instruction that makes the call. */
void syscall_restart(struct thread *thread);

/* Makes the kernel start call `number` when the thread resumes, unless a signal handler runs. */
void syscall_restart_unless_handled(struct thread *thread, long number);
