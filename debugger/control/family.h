/* Several processes in one session: a program and the descendants that are debugged with it.
 *
 * The rest of the debugger's interface is about one of them, the current process. That is the one
 * of the last stop unless another has been selected, and in a callback it is the one of the event.
 * Breakpoints are in all of them, and all of them stop when the user gets control. */
#pragma once

#include "debugger/control/debugger.h"

/* Which side of a fork is debugged. The other runs free. */
enum fork_mode { FOLLOW_PARENT, FOLLOW_CHILD, FOLLOW_BOTH };

/* The mode also decides about a child whose fork has just been reported, at the next resumption. */
void debugger_set_fork_mode(struct debugger *debugger, enum fork_mode mode);

/* Whether this run has ever had two processes at once. */
bool debugger_has_family(const struct debugger *debugger);
size_t debugger_process_count(const struct debugger *debugger);

/* The live process with the lowest number above `number`, or NULL: processes may end during a walk.
 * Numbers count from 1, and are not reused within a run. */
struct process *debugger_process_after(const struct debugger *debugger, int number);
struct process *debugger_process_numbered(const struct debugger *debugger, int number);

#define DEBUGGER_FOREACH_PROCESS(name, debugger)                                                   \
    for (struct process *name = debugger_process_after(debugger, 0); name;                         \
         name = debugger_process_after(debugger, name->number))

/* The live process that has this process or thread ID, or NULL. */
struct process *debugger_process_of(const struct debugger *debugger, pid_t tid);

/* The number that the parent has or had, or 0 if it was not debugged. */
int debugger_parent_number(const struct process *process);

/* The current thread of any process; NULL if all have ended. */
struct thread *debugger_thread_of(const struct process *process);

/* The number of the process that the last stop or action was in, or 0 if that is gone. */
int debugger_stopped_process(const struct debugger *debugger);

/* Whether the process has a stop that the user has not seen yet. */
bool debugger_process_waits(const struct debugger *debugger, const struct process *process);

/* Makes a process current for the user. During an action, this stops it until the action ends. */
void debugger_select_process(struct debugger *debugger, struct process *process);

/* Makes a process current until the end of the scope. NULL changes nothing. */
#define DEBUGGER_VISIT(debugger, process)                                                          \
    CLEANUP(debugger_end_visit) struct visit visit = debugger_begin_visit(debugger, process)

struct visit {
    struct debugger *debugger;
    struct tracee *outer; /* NULL for the user's, which may change meanwhile */
};

struct visit debugger_begin_visit(struct debugger *debugger, struct process *process);
void debugger_end_visit(const struct visit *visit);

/* Whether the current process is only being visited, and is not the user's. */
bool debugger_is_visiting(const struct debugger *debugger);

/* The child that waits, at the stop that reports its fork, for the user's choice; or 0. It gets
 * `*number` if it is kept, and is the child of process `*parent`. */
pid_t debugger_waiting_child(const struct debugger *debugger, int *number, int *parent);

/* Debugs that child as well as its parent. Returns NULL if that fails, after a warning. */
struct process *debugger_keep_waiting_child(struct debugger *debugger);

/* Attaches to the descendants of the processes, if those were attached to and are stopped. Each
 * failure is a warning. */
void debugger_attach_descendants(struct debugger *debugger);

/* As debugger_kill() and debugger_detach(), for one process alone. */
struct error *debugger_kill_process(struct debugger *debugger, struct process *process);
struct error *debugger_detach_process(struct debugger *debugger, struct process *process);

/* Whether the `child_killed` observers are told of children that run free; see child_fates.c. */
void debugger_report_child_deaths(struct debugger *debugger, bool reports);
