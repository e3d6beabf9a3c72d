/* Typed events, made from wait statuses. */
#pragma once

#include "common/array.h"
#include "common/table.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct process;
struct thread;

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
    bool shares_memory;  /* with the child */
    bool is_child_clean; /* no patch is left in it */
    int status;          /* with which the thread is exiting */
    bool ends_process;   /* and not just the thread */
    bool voluntary;      /* the thread asked to end, and it alone */
};

/* A wait status that came before the event that announces its thread or child. */
struct early_stop {
    pid_t tid;
    int status;
};

/* One waitpid() serves every traced process, so each status has to find its own. A zeroed router is
 * empty. */
struct wait_router {
    struct table processes; /* by the ID of each thread, and of the process */
    ARRAY(struct early_stop) early_stops;
    struct process *first_stirred, *last_stirred;
    bool has_seen_end; /* of a process, since the owner last cleared this */
};

void wait_router_deinit(struct wait_router *router);

/* The traced process that has this thread or process ID, or NULL. */
struct process *wait_find_process(const struct wait_router *router, pid_t tid);

/* These keep the router up to date, for process.c. */
void wait_route_thread(struct thread *thread);
void wait_forget_thread(const struct thread *thread);
void wait_forget_process(struct process *process);

/* A process is stirred when it may have a thread to act on or to resume. Each status stirs its
 * process, so the cost of an event does not depend on the number of processes. The second function
 * takes the process that was stirred first, or gives NULL. */
void wait_stir(struct process *process);
struct process *wait_take_stirred(struct wait_router *router);

/* Takes one wait status, if there is one or `block` is set, and records it in the thread that it
 * concerns, or in `ended` of its process. That may be another than `process`, which must not have
 * ended. Returns whether there was a status. */
bool wait_collect(struct process *process, bool block);
