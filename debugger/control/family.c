/* The list of processes, which of them is current, and how one joins and leaves it. */
#include "debugger/control/family.h"

#include "common/os/procfs.h"
#include "debugger/control/debugger_state.h"
#include "debugger/process/attach.h"
#include "debugger/process/loader.h"
#include "debugger/process/probe.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"

#include <unistd.h>

/* Each process takes a descriptor, so from this many on the limit is raised. */
enum { MANY_PROCESSES = 16 };

bool debugger_has_family(const struct debugger *debugger)
{
    return debugger->family.last_number > 1;
}

size_t debugger_process_count(const struct debugger *debugger)
{
    return debugger->family.members.count;
}

struct tracee *family_after(const struct debugger *debugger, int number)
{
    const struct family *family = &debugger->family;
    size_t index =
        PARTITION_POINT(i, family->members.count, family->members.items[i]->number <= number);
    return index < family->members.count ? family->members.items[index] : NULL;
}

struct process *debugger_process_after(const struct debugger *debugger, int number)
{
    struct tracee *tracee = family_after(debugger, number);
    while (tracee && !process_is_live(tracee->process))
        tracee = family_after(debugger, tracee->number);
    return tracee ? tracee->process : NULL;
}

struct process *debugger_process_numbered(const struct debugger *debugger, int number)
{
    struct process *process = debugger_process_after(debugger, number - 1);
    return process && process->number == number ? process : NULL;
}

struct process *debugger_process_of(const struct debugger *debugger, pid_t tid)
{
    return wait_find_process(&debugger->host.router, tid);
}

int debugger_parent_number(const struct process *process)
{
    return process->tracee->parent_number;
}

struct thread *debugger_thread_of(const struct process *process)
{
    return process->tracee->thread;
}

int debugger_stopped_process(const struct debugger *debugger)
{
    return debugger->stopped ? debugger->stopped->number : 0;
}

bool debugger_process_waits(const struct debugger *debugger, const struct process *process)
{
    ARRAY_FOREACH(pending, &debugger->pending)
        if (pending->thread->process == process)
            return true;
    return false;
}

static void make_current(struct debugger *debugger, struct tracee *tracee)
{
    if (tracee == debugger->tracee)
        return;
    breakpoints_switch(debugger, debugger->tracee->slot, tracee->slot);
    debugger->tracee = tracee;
}

void family_choose(struct debugger *debugger, struct tracee *tracee)
{
    debugger->chosen = tracee->has_left ? debugger->chosen : tracee;
    make_current(debugger, debugger->chosen);
}

void debugger_select_process(struct debugger *debugger, struct process *process)
{
    family_choose(debugger, process->tracee);
    execution_stop_threads(debugger);
}

struct visit debugger_begin_visit(struct debugger *debugger, struct process *process)
{
    struct visit visit = {debugger, debugger_is_visiting(debugger) ? debugger->tracee : NULL};
    if (process && process->tracee && !process->tracee->has_left)
        make_current(debugger, process->tracee);
    return visit;
}

void debugger_end_visit(const struct visit *visit)
{
    make_current(visit->debugger,
                 visit->outer && !visit->outer->has_left ? visit->outer : visit->debugger->chosen);
}

bool debugger_is_visiting(const struct debugger *debugger)
{
    return debugger->tracee != debugger->chosen;
}

static struct tracee *add_member(struct family *family)
{
    struct tracee *tracee = memory_allocate(sizeof *tracee);
    tracee->number = ++family->last_number;
    tracee->slot = family->free_slots.count ? family->free_slots.items[--family->free_slots.count]
                                            : family->members.count;
    return *ARRAY_PUSH(&family->members, tracee);
}

void family_init(struct debugger *debugger)
{
    debugger->tracee = debugger->chosen = debugger->stopped = add_member(&debugger->family);
}

void family_free_departed(struct debugger *debugger)
{
    struct family *family = &debugger->family;
    if (!family->departed.count)
        return;
    ARRAY_FOREACH(each, &family->departed) {
        process_destroy((*each)->process);
        free(*each);
    }
    family->departed.count = 0;
    debugger_compact(debugger);
}

void family_deinit(struct debugger *debugger)
{
    family_free_departed(debugger);
    ARRAY_DEINIT(&debugger->family.departed);
    ARRAY_DEINIT(&debugger->family.members);
    ARRAY_DEINIT(&debugger->family.free_slots);
    free(debugger->tracee);
}

/* The next program must not inherit the limit, so family_reset() puts it back. */
static void raise_descriptor_limit(struct family *family)
{
    struct rlimit *limit = &family->descriptor_limit;
    if (family->members.count >= MANY_PROCESSES && !limit->rlim_cur &&
        getrlimit(RLIMIT_NOFILE, limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit->rlim_max, limit->rlim_max});
}

void family_reset(struct debugger *debugger)
{
    struct family *family = &debugger->family;
    debugger->tracee->number = family->last_number = 1;
    family->first_end.reason = STOP_NONE;
    if (family->descriptor_limit.rlim_cur)
        setrlimit(RLIMIT_NOFILE, &family->descriptor_limit);
    family->descriptor_limit.rlim_cur = 0;
}

static void join(struct debugger *debugger, struct process *process, int parent_number)
{
    struct tracee *tracee = process->tracee = add_member(&debugger->family);
    raise_descriptor_limit(&debugger->family);
    tracee->process = process;
    tracee->thread = process->threads[0];
    tracee->parent_number = parent_number;
    process->number = tracee->number;
    if (process->attached)
        watchdog_start(process);
    wait_stir(process);
}

/* Takes a process that is not the last out of the list, and tells no observer. */
static void remove_member(struct debugger *debugger, struct tracee *tracee)
{
    struct family *family = &debugger->family;
    {
        DEBUGGER_VISIT(debugger, tracee->process);
        debugger_close_process(debugger);
        ARRAY_REMOVE_IF(each, &family->members, *each == tracee);
        tracee->has_left = true;
        if (debugger->stopped == tracee)
            debugger->stopped = NULL;
        if (debugger->chosen == tracee) {
            struct process *next = debugger_process_numbered(debugger, tracee->parent_number)
                                       ?: debugger_process_after(debugger, 0);
            debugger->chosen = next ? next->tracee : family->members.items[0];
        }
    }
    ARRAY_PUSH(&family->free_slots, tracee->slot);
    ARRAY_PUSH(&family->departed, tracee);
}

void family_remove(struct debugger *debugger, struct tracee *tracee, const struct stop *how)
{
    DEBUGGER_VISIT(debugger, tracee->process);
    if (tracee->number == 1 && how->reason != STOP_DETACHED)
        debugger->family.first_end = *how;
    if (how->reason == STOP_KILLED)
        child_fates_note_reported(debugger, tracee->process->pid);
    NOTIFY(debugger, process_left, tracee->process, how)
    remove_member(debugger, tracee);
}

void family_remove_ended(struct debugger *debugger)
{
    if (!debugger->host.router.has_seen_end)
        return;
    debugger->host.router.has_seen_end = false;
    for (size_t index = 0;
         debugger_process_count(debugger) > 1 && index < debugger_process_count(debugger);) {
        struct tracee *tracee = debugger->family.members.items[index++];
        if (!tracee->process->ended)
            continue;
        /* A step that has lost its process must still give control back. */
        debugger->interrupted |= tracee == debugger->chosen && debugger->is_stepping;
        struct stop end = lifecycle_end_of(tracee);
        family_remove(debugger, tracee, &end);
        index--;
    }
}

struct process *family_adopt(struct debugger *debugger, struct thread *parent,
                             const struct wait_event *fork)
{
    struct process *child = process_create(&debugger->host, PROCESS_LIVE, fork->child);
    const struct tracee *origin = parent->process->tracee;
    child->attached = parent->process->attached;
    process_add_thread(child, child->pid)->halt = HALT_INTERRUPT;
    if (fork->shares_memory)
        sites_borrow(child, parent->process);
    else
        sites_clean_child(parent->process, child->pid);
    if (!fork->shares_memory)
        probes_inherit(child, parent->process);
    join(debugger, child, origin->number);
    DEBUGGER_VISIT(debugger, child);
    struct error *error = loader_inherit(child, parent->process);
    if (error) {
        debugger_warn(debugger, error_prefix(error, "a child runs free"));
        remove_member(debugger, child->tracee);
        process_release_child(parent, fork);
        return NULL;
    }
    if (parent->halt == HALT_IN_VFORK) {
        parent->lends_memory = true;
        child->tracee->vfork_parent = parent->tid;
    }
    breakpoints_inherit(debugger, origin->slot);
    child->tracee->phase = origin->phase == TRACEE_LOADING ? TRACEE_LOADING : TRACEE_LINKED;
    NOTIFY(debugger, process_joined, child, true)
    return child;
}

void family_end_vfork(struct debugger *debugger, struct tracee *child)
{
    struct process *process =
        child->vfork_parent ? debugger_process_of(debugger, child->vfork_parent) : NULL;
    struct thread *parent = process ? process_thread_by_tid(process, child->vfork_parent) : NULL;
    child->vfork_parent = 0;
    if (!parent)
        return;
    parent->lends_memory = false;
    wait_stir(process);
}

static struct error *attach_child(struct debugger *debugger, pid_t pid, int parent_number)
{
    struct process *process = process_create(&debugger->host, PROCESS_LIVE, pid);
    struct error *error = attach_process(process);
    if (error) {
        process_destroy(process);
        return error;
    }
    join(debugger, process, parent_number);
    DEBUGGER_VISIT(debugger, process);
    if ((error = loader_start(process))) {
        attach_release(process);
        remove_member(debugger, process->tracee);
        return error;
    }
    for (size_t index = 0; index < process->thread_count; index++)
        syscall_begin_timed_wait(process->threads[index]);
    NOTIFY(debugger, process_joined, process, false)
    lifecycle_announce_link(debugger);
    breakpoints_resolve_indirect(debugger, debugger->tracee->thread);
    return NULL;
}

/* The parents are stopped, so none of them can fork unseen. Returns whether any child joined. */
static bool attach_generation(struct debugger *debugger, int first_parent)
{
    int last_parent = debugger->family.last_number;
    AUTO_ARRAY pid_array pids = {0};
    procfs_list_processes(&pids);
    ARRAY_FOREACH(pid, &pids) {
        struct procfs_stat stat;
        if (*pid == getpid() || debugger_process_of(debugger, *pid) ||
            !procfs_read_stat(*pid, 0, &stat))
            continue;
        const struct process *parent = debugger_process_of(debugger, stat.parent);
        if (!parent || parent->number < first_parent || parent->number > last_parent)
            continue;
        /* Not found is a child that has ended, or whose fork is about to be reported. */
        AUTO_ERROR struct error *error = attach_child(debugger, *pid, parent->number);
        if (error && error->kind != ERROR_NOT_FOUND)
            debugger_warn(debugger, error_prefix(TAKE(error), "a child runs free"));
    }
    return debugger->family.last_number > last_parent;
}

void family_attach_descendants(struct debugger *debugger)
{
    for (int first = 1, next;
         next = debugger->family.last_number + 1, attach_generation(debugger, first);)
        first = next;
}

void debugger_attach_descendants(struct debugger *debugger)
{
    if (debugger->state != RUN_IDLE || !debugger_is_live(debugger) ||
        !debugger->tracee->process->attached)
        return;
    execution_enter(debugger, RUN_INTERNAL);
    family_attach_descendants(debugger);
    execution_leave(debugger);
}
