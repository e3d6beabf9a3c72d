/* A process that takes the breakpoints out of an attached one if the debugger is killed.
 *
 * It can act only once the debugger has gone, so a thread that hits one at that very moment still
 * dies of it. */
#ifndef DEBUGGER_PROCESS_GUARD_H
#define DEBUGGER_PROCESS_GUARD_H

#include <sys/types.h>

struct process;
struct site;

/* Zeroed, there is none, and the functions below do nothing. */
struct guard {
    pid_t pid;
    int channel; /* its closing wakes the guard */
    int log;     /* a file in memory, of what the guard is to undo */
};

/* For a process that has no site yet. A failure is a warning to its host. */
void guard_start(struct process *process);
void guard_end(struct guard *guard);

/* To be called before a site is planted over a byte that the guard does not know yet. */
void guard_note_site(const struct guard *guard, const struct site *site);
void guard_note_watchpoint(const struct guard *guard);

/* Starts the log anew, after sites have been forgotten. */
void guard_note_all(const struct process *process);

#endif
