/* A process that takes the breakpoints out of an attached one if the debugger is killed.
 *
 * It can act only once the debugger has gone, so a thread that hits one at that very moment still
 * dies of it. */
#ifndef DEBUGGER_PROCESS_WATCHDOG_H
#define DEBUGGER_PROCESS_WATCHDOG_H

#include <sys/types.h>

struct process;
struct site;

/* Zeroed, there is none, and the functions below do nothing. */
struct watchdog {
    pid_t pid;
    int channel; /* its closing wakes the watchdog */
    int log;     /* a file in memory, of what the watchdog is to undo */
};

/* For a process that has no site yet. A failure is a warning to its host. */
void watchdog_start(struct process *process);
void watchdog_end(struct watchdog *watchdog);

/* To be called before a site is planted over a byte that the watchdog does not know yet. */
void watchdog_note_site(const struct watchdog *watchdog, const struct site *site);
void watchdog_note_watchpoint(const struct watchdog *watchdog);

/* Starts the log anew, after sites have been forgotten. */
void watchdog_note_all(const struct process *process);

#endif
