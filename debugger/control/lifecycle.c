/* How the debugger comes by a process, and how it parts with one. */
#include "common/file.h"
#include "common/os/procfs.h"
#include "debugger/events/hooks.h"
#include "debugger/process/attach.h"
#include "debugger/process/core.h"
#include "debugger/process/loader.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"

#include <elf.h>
#include <sys/wait.h>
#include <unistd.h>

static struct error *check_not_running(const struct debugger *debugger)
{
    if (debugger->depth)
        return error_format("the program is running; a handler can only \"stop\" it first");
    return NULL;
}

/* Handlers belong to a program, unless they were made before there was one. */
static void set_program(struct debugger *debugger, const char *path)
{
    char *copy = string_copy(path);
    if (debugger->program && strcmp(debugger->program, path) != 0) {
        launch_clear_arguments(&debugger->launch);
        for (struct handler *handler = handler_after(debugger, 0), *next; handler; handler = next) {
            next = handler_after(debugger, handler->id);
            if (!handler->is_permanent)
                handler_delete(handler);
        }
    }
    free(debugger->program);
    debugger->program = copy;
}

/* A program that has been deleted meanwhile leaves an image with nothing in it. */
static void return_to_image(struct debugger *debugger)
{
    struct process *image = NULL;
    job_end(&debugger->job);
    error_destroy(process_create_image(&debugger->host, debugger->program, &image));
    debugger_replace_process(debugger,
                             image ? image : process_create(&debugger->host, PROCESS_IMAGE, 0));
}

static struct error *open_program(struct debugger *debugger, const char *program, char **path)
{
    struct symbols *symbols;
    TRY(launch_find_program(program, path));
    return module_pool_open(&debugger->host.pool, *path, *path, &symbols);
}

struct error *debugger_load(struct debugger *debugger, const char *program)
{
    AUTO_FREE char *path = NULL;
    TRY(check_not_running(debugger));
    TRY(open_program(debugger, program, &path));
    debugger_release(debugger);
    set_program(debugger, path);
    return_to_image(debugger);
    debugger_set_stop(debugger, (struct stop){0});
    return NULL;
}

void lifecycle_announce_link(struct debugger *debugger)
{
    debugger->is_linked = true;
    NOTIFY(debugger, linked, debugger->process)
}

void lifecycle_link_if_static(struct debugger *debugger)
{
    if (process_auxiliary_value(debugger->process, AT_BASE))
        return;
    breakpoints_await_indirect(debugger);
    lifecycle_announce_link(debugger);
}

static void announce_start(struct debugger *debugger)
{
    handlers_reset_counts(debugger);
    NOTIFY(debugger, started, debugger->process)
}

static struct error *start_process(struct debugger *debugger)
{
    CLEANUP(launch_deinit) struct launch launch;
    launch_init_copy(&launch, &debugger->launch);
    for (size_t index = 0; index < debugger->subscriptions.count; index++) {
        struct subscription next = debugger->subscriptions.items[index];
        if (next.observer && next.observer->launching)
            TRY(next.observer->launching(next.data, &launch));
    }
    pid_t pid;
    TRY(launch_start(&launch, debugger->program, debugger->loop, &debugger->job, &pid));
    struct process *process = process_create(&debugger->host, PROCESS_LIVE, pid);
    struct thread *thread = process_add_thread(process, pid);
    debugger_replace_process(debugger, process);
    thread->running = true;
    while (thread->running)
        wait_collect(process, true);
    thread->event.kind = WAIT_NONE;
    struct error *error = loader_start(process);
    if (error) {
        kill(pid, SIGKILL);
        process_reap(process);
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
    announce_start(debugger);
    lifecycle_link_if_static(debugger);
    execution_run(debugger, 0);
    return NULL;
}

static char *program_of(const struct process *process)
{
    pid_t tid = process_live_tid(process);
    return procfs_executable(tid) ?: string_format("/proc/%d/exe", tid);
}

static void name_program(struct debugger *debugger, const char *asked, const char *actual)
{
    if (asked && !path_is_same_file(asked, actual))
        debugger_warn(debugger, error_format("the process is running %s, not %s", actual, asked));
    if (asked && path_is_same_file(asked, actual))
        actual = asked;
    if (!debugger->program || !path_is_same_file(debugger->program, actual))
        set_program(debugger, actual);
}

struct error *debugger_attach(struct debugger *debugger, const char *program, pid_t pid)
{
    AUTO_FREE char *asked = NULL;
    TRY(check_not_running(debugger));
    if (program)
        TRY(open_program(debugger, program, &asked));
    if (debugger_is_live(debugger))
        return error_format("process %d is being debugged; \"detach\" from it or \"kill\" it first",
                            debugger->process->pid);
    struct process *process = process_create(&debugger->host, PROCESS_LIVE, pid);
    struct error *error = attach_process(process);
    if (error) {
        process_destroy(process);
        return error;
    }
    AUTO_FREE char *actual = program_of(process);
    name_program(debugger, asked, actual);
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
    execution_enter(debugger);
    announce_start(debugger);
    lifecycle_announce_link(debugger);
    breakpoints_resolve_indirect(debugger, debugger->thread);
    execution_leave(debugger);
    return NULL;
}

struct error *debugger_load_core(struct debugger *debugger, const char *program, const char *core)
{
    AUTO_FREE char *path = NULL;
    TRY(check_not_running(debugger));
    if (program)
        TRY(open_program(debugger, program, &path));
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

void lifecycle_finish(struct debugger *debugger)
{
    int status = debugger->process->wait_status;
    struct stop stop = {.reason = STOP_EXITED, .exit_code = WEXITSTATUS(status)};
    if (WIFSIGNALED(status)) {
        stop = (struct stop){.reason = STOP_KILLED, .signal.si_signo = WTERMSIG(status)};
        if (debugger->last_signal.si_signo == WTERMSIG(status))
            stop.signal = debugger->last_signal;
    }
    job_end(&debugger->job);
    debugger_set_stop(debugger, stop);
    NOTIFY(debugger, exited, &debugger->stop)
    return_to_image(debugger);
}

struct error *debugger_kill(struct debugger *debugger)
{
    TRY(debugger_require_live(debugger));
    struct process *process = debugger->process;
    execution_settle(debugger);
    if (!debugger->end_announced && debugger->thread)
        NOTIFY(debugger, exiting, debugger->thread, SIGKILL)
    if (!process->ended)
        kill(process->pid, SIGKILL);
    process_reap(process);
    bool crashed = debugger->crashed;
    lifecycle_finish(debugger);
    debugger->crashed = crashed;
    return NULL;
}

/* A signal that the user was shown goes on to the process, unless it only served to stop it. */
static void return_caught_signal(struct debugger *debugger)
{
    int number = debugger->stop.signal.si_signo;
    struct thread *thread = process_thread_by_number(debugger->process, debugger->signalled_thread);
    if (thread && number != SIGINT && number != SIGTRAP && number != SIGTSTP)
        thread->signal = debugger->stop.signal;
    ARRAY_FOREACH(report, &debugger->reports)
        if (report->reason == STOP_SIGNAL)
            report->thread->signal = report->signal;
}

/* Returns false if the process ended first. */
static bool let_go(struct debugger *debugger)
{
    struct process *process = debugger->process;
    execution_settle(debugger);
    if (!process->ended)
        NOTIFY(debugger, detaching, process)
    if (process != debugger->process)
        return false;
    if (process->ended) {
        lifecycle_finish(debugger);
        return false;
    }
    return_caught_signal(debugger);
    attach_release(process);
    return true;
}

struct error *debugger_detach(struct debugger *debugger)
{
    TRY(debugger_require_live(debugger));
    if (!let_go(debugger))
        return NULL;
    return_to_image(debugger);
    bool crashed = debugger->crashed;
    debugger_set_stop(debugger, (struct stop){.reason = STOP_DETACHED});
    debugger->crashed = crashed;
    return NULL;
}

void debugger_release(struct debugger *debugger)
{
    if (debugger_is_live(debugger))
        error_destroy(debugger->process->attached ? debugger_detach(debugger)
                                                  : debugger_kill(debugger));
}

void lifecycle_follow_child(struct debugger *debugger)
{
    struct process *parent = debugger->process;
    struct process *child =
        process_create(&debugger->host, PROCESS_LIVE, debugger->child_to_follow);
    bool shares_memory = debugger->child_shares_memory;
    child->attached = parent->attached;
    process_add_thread(child, child->pid)->halt = HALT_INTERRUPT;
    debugger->child_to_follow = 0;
    if (!shares_memory)
        sites_clean_child(parent, child->pid);
    debugger_warn(debugger,
                  error_format("leaving process %d for its child, %d", parent->pid, child->pid));
    let_go(debugger);
    debugger_replace_process(debugger, child);
    /* The parent would die of a breakpoint in the memory that it lends. */
    debugger->borrows_memory = shares_memory;
    if (shares_memory)
        sites_lift(child);
    debugger_warn(debugger, loader_start(child));
    NOTIFY(debugger, started, child)
    lifecycle_announce_link(debugger);
    if (!shares_memory)
        breakpoints_resolve_indirect(debugger, debugger->thread);
}
