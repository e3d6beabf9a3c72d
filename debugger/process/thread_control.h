/* Starting and stopping the threads of a live process. None of these functions returns an error:
 * a request that the kernel refuses is a warning, as ptrace.h describes. */
#pragma once

#include "debugger/process/process.h"

/* Resumes a stopped thread that has no event waiting, with `thread->pending.signal` if there is
 * one, and takes it past a breakpoint that it has arrived at. The thread may be stopped again on
 * return, with or without an event. If the instruction under the breakpoint can only run at its own
 * address, every other thread is stopped too. */
void thread_resume(struct thread *thread, bool step);

/* Arranges for `thread->pending.signal` to be delivered, and returns the signal to resume with. */
int thread_hand_over_signal(struct thread *thread);

/* Has the kernel queue a signal for the thread. It is delivered with these details, unreported. */
void thread_send_signal(struct thread *thread, const siginfo_t *signal);

#define THREAD_SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* The signals that a stopped thread blocks. The first returns false if the thread has ended. */
bool thread_get_signal_mask(const struct thread *thread, uint64_t *mask);
void thread_set_signal_mask(const struct thread *thread, uint64_t mask);

/* Waits until a thread that is stepping, or has been interrupted, has stopped. */
void thread_await_stop(struct thread *thread);

/* Stops one thread, or all. Whatever they report meanwhile is left in their `pending.event`. */
void thread_stop(struct thread *thread);
void process_stop_threads(struct process *process);

/* The two halves of process_stop_threads(), so that many processes can stop at the same time. */
void process_interrupt_threads(struct process *process);
void process_await_threads(struct process *process);

/* With all threads stopped: collects the ends of those that have been killed since they stopped,
 * for example by another thread's exit. */
void process_notice_kills(struct process *process);

/* Lets a thread finish the clone, fork or exec that it is stopped in, and no more. A call that it
 * was only entering is put off until it resumes. */
void thread_leave_kernel(struct thread *thread);

/* For a hit of a breakpoint: whether the thread has just come back from a signal handler to a
 * breakpoint that was reported before the handler ran. */
bool thread_returned_to_breakpoint(struct thread *thread);

/* Detaches from the child of a WAIT_FORK, and leaves no breakpoint in it. */
void process_release_child(struct thread *parent, const struct wait_event *event);

bool thread_blocks_signal(const struct thread *thread, int signal);
bool thread_handles_signal(const struct thread *thread, int signal);
bool process_ignores_signal(const struct process *process, int signal);

/* Whether a signal to the whole process is queued, or is a thread's event that is not acted on. */
bool process_has_signal(const struct process *process, int signal);

/* With all threads stopped: drops such a signal, unless every thread blocks it. */
void process_discard_signal(struct process *process, int signal);

/* Ends a stop by job control, which resuming the threads would not. */
void process_continue_job(struct process *process);

/* Sends SIGKILL, and waits for the end of the process. */
void process_kill(struct process *process);

/* A thread in exec waits for the others to end, so a wait for it must not keep those at their exit.
 */
void process_release_threads_ended_by_exec(struct process *process);
