/* What becomes of the child of a fork: it is debugged too, it takes its parent's place, or it runs
 * free. If a handler reports the fork, the choice is made only when the parent goes on. */
#include "debugger/control/debugger_state.h"
#include "debugger/control/step.h"
#include "debugger/process/thread_control.h"

void debugger_set_fork_mode(struct debugger *debugger, enum fork_mode mode)
{
    debugger->fork_mode = mode;
}

static bool has_pending_stop(const struct debugger *debugger, const struct thread *thread)
{
    ARRAY_FOREACH(pending, &debugger->pending)
        if (pending->thread == thread)
            return true;
    return false;
}

static void let_go(struct debugger *debugger, struct thread *parent, const struct wait_event *fork)
{
    bool is_own = call_in_thread(debugger, parent);
    child_fates_expect(debugger, parent, fork);
    process_release_child(parent, fork);
    if (!is_own && debugger->state != RUN_IDLE)
        NOTIFY(debugger, child_let_go, fork->child, fork->shares_memory)
}

static struct process *adopt(struct debugger *debugger, struct thread *parent,
                             const struct wait_event *fork)
{
    struct process *child = family_adopt(debugger, parent, fork);
    DEBUGGER_VISIT(debugger, child);
    if (child && debugger->state == RUN_RUNNING)
        step_through_lines(debugger, child->threads[0], 0);
    return child;
}

void forks_notice(struct debugger *debugger, struct thread *thread, const struct wait_event *fork)
{
    NOTIFY(debugger, forked, thread, fork->child)
    struct newborn newborn = {.parent = thread, .fork = *fork};
    enum fork_mode mode = call_in_thread(debugger, thread) ? FOLLOW_PARENT : debugger->fork_mode;
    bool can_wait =
        !debugger->tracee->call && debugger->state != RUN_IDLE && !thread_is_gone(thread);
    bool waits = can_wait && (mode == FOLLOW_CHILD || has_pending_stop(debugger, thread));
    if (mode == FOLLOW_BOTH) {
        struct process *child = adopt(debugger, thread, fork);
        newborn.number = child ? child->number : 0;
        waits &= child != NULL;
    } else if (!waits) {
        let_go(debugger, thread, fork);
    } else if (!fork->shares_memory) { /* in case the debugger is killed before the choice */
        sites_clean_child(thread->process, fork->child);
    }
    if (waits) {
        thread->pending.holds++;
        ARRAY_PUSH(&debugger->newborns, newborn);
    }
}

static struct newborn take_newborn(struct debugger *debugger, const struct newborn *entry)
{
    struct newborn newborn = *entry;
    ARRAY_REMOVE(&debugger->newborns, (size_t)(entry - debugger->newborns.items));
    if (newborn.parent->pending.holds)
        newborn.parent->pending.holds--;
    wait_stir(newborn.parent->process);
    return newborn;
}

/* The first whose fork has been reported, or needs no report. */
static struct newborn *find_due(const struct debugger *debugger)
{
    ARRAY_FOREACH(newborn, &debugger->newborns)
        if (!has_pending_stop(debugger, newborn->parent))
            return newborn;
    return NULL;
}

bool forks_are_due(const struct debugger *debugger)
{
    return find_due(debugger) != NULL;
}

/* Both sides of the fork are being debugged, and the mode may want only one. */
static void keep_one(struct debugger *debugger, struct process *parent, struct process *child)
{
    if (!child || debugger->fork_mode == FOLLOW_BOTH)
        return;
    bool keeps_child = debugger->fork_mode == FOLLOW_CHILD;
    if (keeps_child && debugger->chosen == parent->tracee)
        family_choose(debugger, child->tracee);
    debugger_warn(debugger,
                  error_prefix(lifecycle_detach_member(debugger, keeps_child ? parent : child),
                               "both sides of the fork are debugged"));
}

bool forks_settle(struct debugger *debugger)
{
    const struct newborn *due = find_due(debugger);
    if (!due)
        return false;
    struct newborn newborn = take_newborn(debugger, due);
    struct process *parent = newborn.parent->process;
    DEBUGGER_VISIT(debugger, parent);
    if (newborn.number)
        keep_one(debugger, parent, debugger_process_numbered(debugger, newborn.number));
    else if (debugger->fork_mode == FOLLOW_PARENT)
        let_go(debugger, newborn.parent, &newborn.fork);
    else if (debugger->fork_mode == FOLLOW_CHILD && debugger_process_count(debugger) == 1)
        lifecycle_follow_child(debugger, &newborn.fork);
    else
        keep_one(debugger, parent, adopt(debugger, newborn.parent, &newborn.fork));
    return true;
}

void forks_release(struct debugger *debugger, const struct thread *thread)
{
    for (size_t index = debugger->newborns.count; index-- > 0;) {
        if (index >= debugger->newborns.count)
            continue;
        const struct newborn *entry = &debugger->newborns.items[index];
        if (thread ? entry->parent != thread : entry->parent->process != debugger->tracee->process)
            continue;
        struct newborn newborn = take_newborn(debugger, entry);
        /* A parent that is gone cannot be waited for, and no longer needs the memory. */
        newborn.fork.shares_memory &= !thread;
        if (!newborn.number)
            process_release_child(newborn.parent, &newborn.fork);
    }
}

static struct newborn *find_waiting(const struct debugger *debugger)
{
    struct newborn *newborn = debugger->state == RUN_IDLE ? find_due(debugger) : NULL;
    return newborn && !newborn->number ? newborn : NULL;
}

pid_t debugger_waiting_child(const struct debugger *debugger, int *number, int *parent)
{
    const struct newborn *newborn = find_waiting(debugger);
    *number = debugger->family.last_number + 1;
    *parent = newborn ? newborn->parent->process->number : 0;
    return newborn ? newborn->fork.child : 0;
}

struct process *debugger_keep_waiting_child(struct debugger *debugger)
{
    const struct newborn *waiting = find_waiting(debugger);
    if (!waiting)
        return NULL;
    struct newborn newborn = take_newborn(debugger, waiting);
    execution_enter(debugger, RUN_INTERNAL);
    struct process *child = adopt(debugger, newborn.parent, &newborn.fork);
    execution_leave(debugger);
    return process_is_live(child) ? child : NULL;
}
