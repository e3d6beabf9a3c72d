/* Keeps threads' stops out of probes. At each stop the pc goes back to the original instruction,
 * and at each resumption forward to its copy. The one exception is a stop in the hook of an adopted
 * probe, which cannot be undone: then only the stack shows the original place. */
#pragma once

#include "debugger/process/process.h"

/* Whether a signal that the kernel has raised for the instruction at the pc must be collected
 * before the thread is taken out of its probe. */
bool probe_thread_awaits(struct thread *thread, const siginfo_t *signal);

/* For a thread that has stopped for `thread->pending.event.signal`. If that is a probe's trap, or a
 * fault in a filter, makes the event a hit of the site and returns true. */
bool probe_thread_decode_signal(struct thread *thread);

/* For each stop, once it is decoded. The thread runs on if a step has to cross more of a probe. */
void probe_thread_notice_stop(struct thread *thread, bool was_stepping);

/* The part of that which moves the pc back. */
void probe_thread_leave(struct thread *thread);

/* Moves the pc forward, for a thread that is about to run. Returns false if it must not run yet:
 * it has a new event, or a filter was in the way of its signal, and any thread may have one. */
bool probe_thread_enter(struct thread *thread, bool step);

/* Gives the kernel the registers with which the thread can run if the debugger lets go. */
void probe_thread_flush(struct thread *thread);
