/* Launching, attaching and loading core files; killing and detaching. */
#include "common/file.h"
#include "common/os/procfs.h"
#include "debugger/control/debugger_state.h"
#include "debugger/process/attach.h"
#include "debugger/process/core.h"
#include "debugger/process/loader.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"

#include <elf.h>
#include <sys/wait.h>

static struct error *check_not_running(const struct debugger *debugger)
{
    if (debugger->state != RUN_IDLE)
        return error_of_kind(ERROR_STATE,
                             "the program is running; a handler can only \"stop\" it first");
    return NULL;
}

static void set_program(struct debugger *debugger, const char *path)
{
    char *copy = string_copy(path);
    if (debugger->program && strcmp(debugger->program, path) != 0) {
        launch_clear_arguments(&debugger->launch);
        NOTIFY(debugger, program_replaced)
    }
    free(debugger->program);
    debugger->program = copy;
}

/* A program that has been deleted meanwhile leaves an image with nothing in it. */
static void return_to_image(struct debugger *debugger)
{
    struct process *image = NULL;
    job_end(&debugger->job);
    family_reset(debugger);
    error_destroy(process_create_image(&debugger->host, debugger->program, &image));
    debugger_replace_process(debugger, image ?: process_create(&debugger->host, PROCESS_IMAGE, 0));
}

/* Checks that the debugger is idle, and finds and opens `program` unless that is NULL. */
static struct error *prepare_load(struct debugger *debugger, const char *program, char **path)
{
    struct symbols *symbols;
    TRY(check_not_running(debugger));
    if (!program)
        return NULL;
    TRY(launch_find_program(program, path));
    return module_pool_open(&debugger->host.pool, *path, *path, &symbols);
}

struct error *debugger_load(struct debugger *debugger, const char *program)
{
    AUTO_FREE char *path = NULL;
    TRY(prepare_load(debugger, program, &path));
    debugger_release(debugger);
    set_program(debugger, path);
    return_to_image(debugger);
    debugger_set_stop(debugger, (struct stop){0});
    return NULL;
}

void lifecycle_announce_link(struct debugger *debugger)
{
    debugger->tracee->phase = TRACEE_LINKED;
    NOTIFY(debugger, linked, debugger->tracee->process)
}

void lifecycle_link_if_static(struct debugger *debugger)
{
    if (process_auxiliary_value(debugger->tracee->process, AT_BASE))
        return;
    breakpoints_await_indirect(debugger);
    lifecycle_announce_link(debugger);
}

static struct error *start_process(struct debugger *debugger)
{
    CLEANUP(launch_deinit) struct launch launch;
    launch_init_copy(&launch, &debugger->launch);
    OBSERVER_FOREACH(each, debugger, launching)
        TRY(each.observer->launching(each.data, &launch));
    struct process *process = process_create(&debugger->host, PROCESS_LIVE, 0);
    struct error *error =
        attach_launch(process, &launch, debugger->program, debugger->loop, &debugger->job);
    if (error) {
        process_destroy(process);
        return error;
    }
    debugger_replace_process(debugger, process);
    error = loader_start(process);
    if (error) {
        process_kill(process);
        return_to_image(debugger);
    }
    return error;
}

struct error *debugger_run(struct debugger *debugger)
{
    TRY(check_not_running(debugger));
    if (!debugger->program)
        return debugger_require_live(debugger);
    debugger_release(debugger);
    struct error *error = start_process(debugger);
    if (error) {
        NOTIFY(debugger, launch_failed)
        return error;
    }
    debugger_set_stop(debugger, (struct stop){0});
    NOTIFY(debugger, started, debugger->tracee->process, START_LAUNCHED)
    lifecycle_link_if_static(debugger);
    run_begin(debugger, 0);
    return NULL;
}

/* Sets the program of an attached process, by the name that the user `asked` for if that fits. */
static void name_program(struct debugger *debugger, struct process *process, const char *asked)
{
    pid_t tid = process_live_tid(process);
    AUTO_FREE char *actual = procfs_executable(tid) ?: string_format("/proc/%d/exe", tid);
    bool fits = asked && path_is_same_file(asked, actual);
    if (asked && !fits)
        debugger_warn(debugger, error_format("the process is running %s, not %s", actual, asked));
    if (!debugger->program || !path_is_same_file(debugger->program, actual))
        set_program(debugger, fits ? asked : actual);
}

struct error *debugger_attach(struct debugger *debugger, const char *program, pid_t pid)
{
    AUTO_FREE char *asked = NULL;
    TRY(prepare_load(debugger, program, &asked));
    if (debugger_is_live(debugger))
        return error_of_kind(
            ERROR_STATE, "process %d is being debugged; \"detach\" from it or \"kill\" it first",
            debugger->tracee->process->pid);
    struct process *process = process_create(&debugger->host, PROCESS_LIVE, pid);
    struct error *error = attach_process(process);
    if (error) {
        process_destroy(process);
        return error;
    }
    name_program(debugger, process, asked);
    debugger_replace_process(debugger, process);
    error = loader_start(process);
    if (error) {
        attach_release(process);
        return_to_image(debugger);
        return error;
    }
    for (size_t index = 0; index < process->thread_count; index++)
        syscall_begin_timed_wait(process->threads[index]);
    debugger_set_stop(debugger, (struct stop){.reason = STOP_ATTACHED});
    execution_enter(debugger, RUN_INTERNAL);
    NOTIFY(debugger, started, process, START_ATTACHED)
    lifecycle_announce_link(debugger);
    breakpoints_resolve_indirect(debugger, debugger->tracee->thread);
    if (debugger->fork_mode == FOLLOW_BOTH)
        family_attach_descendants(debugger);
    execution_leave(debugger);
    if (debugger_is_live(debugger))
        NOTIFY_ALL(debugger, stopped, &debugger->stop)
    return NULL;
}

struct error *debugger_load_core(struct debugger *debugger, const char *program, const char *core)
{
    AUTO_FREE char *path = NULL;
    TRY(prepare_load(debugger, program, &path));
    struct process *process;
    struct stop stop = {.reason = STOP_SIGNAL};
    TRY(core_open(&debugger->host, core, path, &process, &stop.signal));
    if (!core_program(process)) {
        process_destroy(process);
        return error_format("%s is damaged: it does not say which files were mapped", core);
    }
    debugger_release(debugger);
    set_program(debugger, core_program(process));
    debugger_replace_process(debugger, process);
    core_load_modules(process);
    if (stop.signal.si_signo <= 0 || stop.signal.si_signo >= NSIG)
        stop = (struct stop){.reason = STOP_INTERRUPTED};
    debugger_set_stop(debugger, stop);
    return NULL;
}

struct stop lifecycle_end_of(const struct tracee *tracee)
{
    int status = tracee->process->wait_status;
    if (!WIFSIGNALED(status))
        return (struct stop){.reason = STOP_EXITED, .exit_code = WEXITSTATUS(status)};
    if (tracee->last_signal.si_signo == WTERMSIG(status))
        return (struct stop){.reason = STOP_KILLED, .signal = tracee->last_signal};
    return (struct stop){.reason = STOP_KILLED, .signal.si_signo = WTERMSIG(status)};
}

/* The run ends as the program itself did, whichever process is last, unless that one crashes. */
void lifecycle_finish(struct debugger *debugger)
{
    struct stop stop = lifecycle_end_of(debugger->tracee);
    job_end(&debugger->job);
    NOTIFY(debugger, process_left, debugger->tracee->process, &stop)
    if (debugger->family.first_end.reason != STOP_NONE &&
        !debugger_signal_is_crash(stop.signal.si_signo))
        stop = debugger->family.first_end;
    debugger_set_stop(debugger, stop);
    NOTIFY(debugger, exited, &debugger->stop)
    return_to_image(debugger);
}

/* For a process that is stopped and drained. */
static void kill_member(struct debugger *debugger, struct tracee *tracee)
{
    DEBUGGER_VISIT(debugger, tracee->process);
    forks_release(debugger, NULL);
    if (tracee->phase != TRACEE_EXITING && tracee->thread)
        NOTIFY(debugger, exiting, tracee->thread, SIGKILL)
    process_kill(tracee->process);
    struct stop end = lifecycle_end_of(tracee);
    if (debugger_process_count(debugger) > 1)
        family_remove(debugger, tracee, &end);
}

/* Children go first, since the first process of a PID namespace waits for the others' ends. */
struct error *debugger_kill(struct debugger *debugger)
{
    TRY(debugger_require_live(debugger));
    execution_drain_family(debugger);
    for (size_t count = debugger_process_count(debugger); count-- > 0;)
        kill_member(debugger, *ARRAY_LAST(&debugger->family.members));
    bool crashed = debugger->crashed;
    lifecycle_finish(debugger);
    debugger->crashed = crashed;
    return NULL;
}

struct error *debugger_kill_process(struct debugger *debugger, struct process *process)
{
    if (debugger_process_count(debugger) == 1)
        return debugger_kill(debugger);
    {
        DEBUGGER_VISIT(debugger, process);
        execution_stop_and_drain(debugger);
    }
    kill_member(debugger, process->tracee);
    return NULL;
}

/* A signal that the user was shown goes on to the process, unless it only served to stop it. */
static void return_caught_signal(struct debugger *debugger)
{
    struct tracee *tracee = debugger->tracee;
    int number = debugger->stop.signal.si_signo;
    struct thread *thread = process_thread_by_number(tracee->process, tracee->signalled_thread);
    if (thread && !debugger->withholds[number] && number != SIGTSTP)
        thread->pending.signal = debugger->stop.signal;
    ARRAY_FOREACH(pending, &debugger->pending)
        if (pending->reason == STOP_SIGNAL && pending->thread->process == tracee->process)
            pending->thread->pending.signal = pending->signal;
}

/* Detaches from the current process, unless it ends first. Returns false if the run has ended. */
static bool release_process(struct debugger *debugger)
{
    struct process *process = debugger->tracee->process;
    execution_stop_and_drain(debugger);
    if (!process->ended)
        NOTIFY(debugger, detaching, process)
    if (process != debugger->tracee->process)
        return debugger_is_live(debugger);
    forks_release(debugger, NULL);
    if (debugger->tracee->drops_next_interrupt)
        process_discard_signal(process, SIGINT);
    if (!process->ended) {
        return_caught_signal(debugger);
        attach_release(process);
    }
    struct stop how = process->ended ? lifecycle_end_of(debugger->tracee)
                                     : (struct stop){.reason = STOP_DETACHED};
    if (debugger_process_count(debugger) > 1) {
        family_remove(debugger, debugger->tracee, &how);
    } else if (process->ended) {
        lifecycle_finish(debugger);
        return false;
    }
    return true;
}

struct error *lifecycle_detach_member(struct debugger *debugger, struct process *process)
{
    if (sites_are_shared(process))
        return error_of_kind(ERROR_STATE,
                             "process %d shares its memory, and so its breakpoints, until the exec "
                             "that follows a vfork; it can be detached from at \"stop exec\"",
                             process->number);
    DEBUGGER_VISIT(debugger, process);
    release_process(debugger);
    return NULL;
}

struct error *debugger_detach_process(struct debugger *debugger, struct process *process)
{
    return debugger_process_count(debugger) == 1 ? debugger_detach(debugger)
                                                 : lifecycle_detach_member(debugger, process);
}

struct error *debugger_detach(struct debugger *debugger)
{
    TRY(debugger_require_live(debugger));
    execution_drain_family(debugger);
    while (debugger_process_count(debugger) > 1) {
        struct process *process = (*ARRAY_LAST(&debugger->family.members))->process;
        DEBUGGER_VISIT(debugger, process);
        if (sites_are_shared(process)) /* The one that stays must not set them again. */
            sites_lift(sites_holder(process));
        release_process(debugger);
    }
    if (!release_process(debugger))
        return NULL;
    NOTIFY(debugger, process_left, debugger->tracee->process,
           &(struct stop){.reason = STOP_DETACHED})
    return_to_image(debugger);
    bool crashed = debugger->crashed;
    debugger_set_stop(debugger, (struct stop){.reason = STOP_DETACHED});
    debugger->crashed = crashed;
    return NULL;
}

void debugger_release(struct debugger *debugger)
{
    if (debugger_is_live(debugger))
        error_destroy(debugger->tracee->process->attached ? debugger_detach(debugger)
                                                          : debugger_kill(debugger));
}

void lifecycle_follow_child(struct debugger *debugger, const struct wait_event *fork)
{
    struct process *parent = debugger->tracee->process;
    struct process *child = process_create(&debugger->host, PROCESS_LIVE, fork->child);
    bool shares_memory = fork->shares_memory;
    child->attached = parent->attached;
    process_add_thread(child, child->pid)->halt = HALT_INTERRUPT;
    if (!shares_memory)
        sites_clean_child(parent, child->pid);
    debugger_warn(debugger,
                  error_format("leaving process %d for its child, %d", parent->pid, child->pid));
    release_process(debugger);
    debugger_replace_process(debugger, child);
    /* The parent is no longer traced, so a breakpoint in the shared memory would kill it. */
    debugger->tracee->borrows_memory = shares_memory;
    if (shares_memory)
        sites_lift(child);
    debugger_warn(debugger, loader_start(child));
    NOTIFY(debugger, started, child, START_FOLLOWED)
    lifecycle_announce_link(debugger);
    if (!shares_memory)
        breakpoints_resolve_indirect(debugger, debugger->tracee->thread);
}
