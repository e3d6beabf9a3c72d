/* Typed events, made from wait statuses. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct process;

enum wait_kind {
    WAIT_NONE,       /* nothing to act on: the thread has merely stopped */
    WAIT_BREAKPOINT, /* the pc is back on the breakpoint */
    WAIT_TRAP,       /* a single step is complete, a watchpoint was hit, or both */
    WAIT_SIGNAL,
    WAIT_THREAD, /* `child` is a new thread, and already in the process */
    WAIT_FORK,   /* `child` is a new process, stopped before its first instruction */
    WAIT_EXEC,   /* the thread is now the only one; modules and memory are stale */
    WAIT_EXITING,
    WAIT_SYSCALL_ENTRY, /* not again for a call that is restarted */
    WAIT_SYSCALL_EXIT,  /* not for a call that a signal or a stop has interrupted */
};

struct wait_event {
    enum wait_kind kind;
    siginfo_t signal;
    bool stepped;
    unsigned watches; /* a mask of slots */
    pid_t child;
    bool shares_memory; /* with the child */
    int status;         /* with which the thread is exiting */
    bool ends_process;  /* and not just the thread */
    bool voluntary;     /* the thread asked to end, and it alone */
};

/* Takes one wait status, if there is one or `block` is set, and records it in the thread that it
 * concerns, or in `process->ended`. Returns whether there was one. */
bool wait_collect(struct process *process, bool block);
