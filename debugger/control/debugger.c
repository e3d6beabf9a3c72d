#include "debugger/control/debugger.h"

#include "common/text.h"
#include "debugger/control/debugger_state.h"
#include "debugger/process/thread_control.h"

#include <sys/wait.h>

enum { FIRST_REALTIME_SIGNAL = 32 };

void debugger_subscribe(struct debugger *debugger, const struct observer *observer, void *data)
{
    ARRAY_PUSH(&debugger->subscriptions, (struct subscription){observer, data, NULL});
}

void debugger_subscribe_to_process(struct debugger *debugger, const struct observer *observer,
                                   void *data, const int *number)
{
    ARRAY_PUSH(&debugger->subscriptions, (struct subscription){observer, data, number});
}

void debugger_unsubscribe(struct debugger *debugger, const struct observer *observer, void *data)
{
    ARRAY_FOREACH(subscription, &debugger->subscriptions)
        if (subscription->observer == observer && subscription->data == data)
            subscription->observer = NULL;
}

void debugger_compact(struct debugger *debugger)
{
    ARRAY_REMOVE_IF(subscription, &debugger->subscriptions, !subscription->observer);
    size_t kept = 0;
    ARRAY_FOREACH(entry, &debugger->breakpoints)
        if (*entry)
            debugger->breakpoints.items[kept++] = *entry;
    debugger->breakpoints.count = kept;
}

void debugger_warn(struct debugger *debugger, struct error *error)
{
    if (!error)
        return;
    NOTIFY(debugger, warning, error->message)
    error_destroy(error);
}

static void on_module_loaded(void *data, struct module *module)
{
    struct debugger *debugger = data;
    module->is_hidden =
        debugger->hidden_prefix && text_starts_with(module->name, debugger->hidden_prefix);
    breakpoints_add_module(debugger, module);
    if (module->process->kind == PROCESS_LIVE)
        NOTIFY(debugger, module_loaded, module)
}

static void on_module_unloaded(void *data, struct module *module)
{
    struct debugger *debugger = data;
    if (module->process != debugger->tracee->process)
        return;
    if (module->process->kind == PROCESS_LIVE)
        NOTIFY(debugger, module_unloaded, module)
    breakpoints_drop_module(debugger, module);
    if (module == module->process->modules)
        nonlocal_exits_release(&debugger->tracee->longjmps, module->process);
}

static void on_thread_gone(void *data, struct thread *thread)
{
    struct debugger *debugger = data;
    struct process *process = thread->process;
    DEBUGGER_VISIT(debugger, process);
    if (process != debugger->tracee->process)
        return;
    forks_release(debugger, thread);
    if (process->kind == PROCESS_LIVE && !thread->exit_announced)
        NOTIFY(debugger, thread_exiting, thread)
    return_watches_abandon(debugger, thread);
    step_forget_thread(debugger, thread);
    run_drop_pending(debugger, thread);
    if (debugger->tracee->thread == thread)
        debugger->tracee->thread = process->thread_count ? process->threads[0] : NULL;
}

static void on_warning(void *data, struct error *error)
{
    debugger_warn(data, error);
}

static void on_signal(void *data, const struct signalfd_siginfo *signal)
{
    struct debugger *debugger = data;
    if (signal->ssi_signo == SIGINT)
        debugger->interrupted = true;
    else if (signal->ssi_signo == SIGXFSZ)
        return; /* the write that caused it fails, and is reported */
    else if (signal->ssi_signo != SIGCHLD)
        debugger->termination_signal = (int)signal->ssi_signo;
    else if (!debugger_is_live(debugger) && debugger->state == RUN_IDLE)
        while (waitpid(-1, NULL, WNOHANG | __WALL) > 0) /* children that were detached from */
            continue;
}

static void on_unheeded_interrupt(void *data)
{
    struct debugger *debugger = data;
    if (debugger_is_live(debugger) && debugger->catches[SIGINT] &&
        process_has_signal(debugger->tracee->process, SIGINT))
        debugger->interrupted = true;
}

/* A daemon has left the terminal, so no process of a family may get the Ctrl-C at all. */
static void on_late_interrupt(void *data)
{
    struct debugger *debugger = data;
    debugger->interrupted |= debugger_has_family(debugger) && debugger->catches[SIGINT];
    on_unheeded_interrupt(debugger);
}

static void watch_signals(struct debugger *debugger)
{
    static const int terminating[] = {SIGTERM, SIGHUP,  SIGQUIT, SIGPIPE,   SIGUSR1,
                                      SIGUSR2, SIGALRM, SIGPROF, SIGVTALRM, SIGXCPU,
                                      SIGXFSZ, SIGIO,   SIGPWR,  SIGSTKFLT};
    sigset_t taken; /* by another loop of this program */
    sigprocmask(SIG_BLOCK, NULL, &taken);
    loop_add_signal(debugger->loop, SIGCHLD, on_signal, debugger);
    loop_add_signal(debugger->loop, SIGINT, on_signal, debugger);
    for (size_t index = 0; index < COUNT_OF(terminating); index++) {
        struct sigaction inherited;
        sigaction(terminating[index], NULL, &inherited);
        /* One that is ignored, as under nohup, stays so. */
        if (inherited.sa_handler == SIG_DFL && !sigismember(&taken, terminating[index]))
            loop_add_signal(debugger->loop, terminating[index], on_signal, debugger);
    }
}

static void set_default_catches(struct debugger *debugger)
{
    static const int routine[] = {SIGALRM, SIGCHLD,   SIGCONT,  SIGIO,  SIGPROF,
                                  SIGURG,  SIGVTALRM, SIGWINCH, SIGKILL};
    for (int signal = 1; signal < FIRST_REALTIME_SIGNAL; signal++)
        debugger->catches[signal] = true;
    for (size_t index = 0; index < COUNT_OF(routine); index++)
        debugger->catches[routine[index]] = false;
    debugger->withholds[SIGINT] = debugger->withholds[SIGTRAP] = true;
}

struct error *debugger_create(struct debugger **result)
{
    struct loop *loop;
    TRY(loop_create(&loop));
    struct debugger *debugger = memory_allocate(sizeof *debugger);
    debugger->loop = loop;
    debugger->host = (struct process_host){.data = debugger,
                                           .module_loaded = on_module_loaded,
                                           .module_unloaded = on_module_unloaded,
                                           .thread_gone = on_thread_gone,
                                           .warning = on_warning,
                                           .call = debugger_call};
    debugger->job =
        (struct job){.loop = loop, .unheeded_interrupt = on_late_interrupt, .data = debugger};
    family_init(debugger);
    launch_init(&debugger->launch);
    watch_signals(debugger);
    set_default_catches(debugger);
    *result = debugger;
    return NULL;
}

void debugger_destroy(struct debugger *debugger)
{
    if (!debugger)
        return;
    debugger_release(debugger);
    debugger_replace_process(debugger, NULL);
    process_destroy(debugger->previous_process);
    family_deinit(debugger);
    ARRAY_DEINIT(&debugger->pending);
    ARRAY_DEINIT(&debugger->newborns);
    table_deinit(&debugger->reported_deaths);
    wait_router_deinit(&debugger->host.router);
    probe_planners_deinit(&debugger->host.planners);
    module_pool_deinit(&debugger->host.pool);
    launch_deinit(&debugger->launch);
    step_options_deinit(&debugger->step_options);
    loop_destroy(debugger->loop);
    ARRAY_DEINIT(&debugger->subscriptions);
    ARRAY_DEINIT(&debugger->breakpoints);
    stop_clear_causes(&debugger->stop);
    free(debugger->program);
    free(debugger);
}

void debugger_close_process(struct debugger *debugger)
{
    struct tracee *tracee = debugger->tracee;
    tracee->phase = TRACEE_LOADING;
    family_end_vfork(debugger, tracee);
    sites_forget(tracee->process, 0, UINT64_MAX);
    child_fates_forget(tracee->process);
    process_close(tracee->process);
    run_drop_pending(debugger, NULL);
}

void debugger_replace_process(struct debugger *debugger, struct process *process)
{
    struct tracee *tracee = debugger->tracee;
    if (tracee->process) {
        debugger_close_process(debugger);
        process_destroy(debugger->previous_process);
        debugger->previous_process = tracee->process;
    }
    *tracee =
        (struct tracee){.number = tracee->number,
                        .slot = tracee->slot,
                        .process = process,
                        .thread = process && process->thread_count ? process->threads[0] : NULL};
    if (process) {
        process->tracee = tracee;
        process->number = tracee->number;
    }
    bool is_attached = process && process->attached;
    if (is_attached)
        watchdog_start(process);
    crash_handler_set(is_attached ? debugger : NULL);
    if (process && process->kind == PROCESS_IMAGE && process->modules)
        breakpoints_add_module(debugger, process->modules);
}

struct loop *debugger_loop(const struct debugger *debugger)
{
    return debugger->loop;
}

void debugger_set_convenience(struct debugger *debugger, struct convenience *convenience)
{
    debugger->host.convenience = convenience;
}

void debugger_set_sources(struct debugger *debugger, struct source_files *sources)
{
    debugger->host.sources = sources;
}

void debugger_set_natvis(struct debugger *debugger, struct natvis_library *library)
{
    debugger->host.natvis = library;
}

void debugger_hide_libraries(struct debugger *debugger, const char *prefix,
                             const char *const *replaced)
{
    debugger->replaced_functions = replaced;
    debugger->hidden_prefix = prefix;
}

struct watch_options *debugger_watch_options(struct debugger *debugger)
{
    return &debugger->host.watch_options;
}

const char *debugger_program(const struct debugger *debugger)
{
    return debugger->program;
}

struct process *debugger_process(const struct debugger *debugger)
{
    return debugger->tracee->process;
}

bool debugger_is_live(const struct debugger *debugger)
{
    return process_is_live(debugger->tracee->process);
}

enum run_state debugger_state(const struct debugger *debugger)
{
    return debugger->state;
}

bool debugger_is_linked(const struct debugger *debugger)
{
    return debugger->tracee->phase != TRACEE_LOADING;
}

struct error *debugger_require_live(const struct debugger *debugger)
{
    if (debugger_is_live(debugger))
        return NULL;
    if (!debugger->tracee->process)
        return error_of_kind(ERROR_STATE,
                             "no program is loaded; use \"debug PROGRAM\" or \"attach PID\"");
    if (debugger->tracee->process->kind == PROCESS_CORE)
        return error_of_kind(ERROR_STATE,
                             "a core file cannot execute; \"run\" starts the program anew");
    return error_of_kind(ERROR_STATE, "the program is not running; use \"run\"");
}

struct thread *debugger_thread(const struct debugger *debugger)
{
    return debugger->tracee->thread;
}

void debugger_select_thread(struct debugger *debugger, struct thread *thread)
{
    debugger->tracee->thread = thread;
}

struct thread *debugger_event_thread(const struct debugger *debugger)
{
    return debugger->tracee->event_thread;
}

bool debugger_is_calling(const struct debugger *debugger, const struct thread *thread)
{
    return call_in_thread(debugger, thread) != NULL;
}

unsigned debugger_unentered_inlines(const struct debugger *debugger, const struct thread *thread)
{
    bool has_stopped =
        thread->process->tracee == debugger->stopped && thread->number == debugger->stop.thread;
    return has_stopped ? debugger->stop.unentered_inlines : 0;
}

const struct stop *debugger_last_stop(const struct debugger *debugger)
{
    static const struct stop with_another = {.reason = STOP_INTERRUPTED};
    return debugger->tracee == debugger->stopped ? &debugger->stop : &with_another;
}

bool debugger_signal_is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGABRT || signal == SIGSYS;
}

void debugger_set_stop(struct debugger *debugger, struct stop stop)
{
    stop_clear_causes(&debugger->stop);
    debugger->stop = stop;
    debugger->stopped = debugger->tracee;
    debugger->stop.thread = debugger->tracee->thread ? debugger->tracee->thread->number : 0;
    debugger->crashed =
        stop.reason == STOP_KILLED ||
        (stop.reason == STOP_SIGNAL && debugger_signal_is_crash(stop.signal.si_signo));
    if (debugger->tracee->process)
        process_touch(debugger->tracee->process);
}

bool debugger_crashed(const struct debugger *debugger)
{
    return debugger->crashed;
}

struct launch *debugger_launch(struct debugger *debugger)
{
    return &debugger->launch;
}

bool debugger_catches(const struct debugger *debugger, int signal)
{
    return debugger->catches[signal];
}

void debugger_set_catch(struct debugger *debugger, int signal, bool catches)
{
    debugger->catches[signal] = catches;
}

bool debugger_withholds(const struct debugger *debugger, int signal)
{
    return debugger->withholds[signal];
}

void debugger_set_withhold(struct debugger *debugger, int signal, bool withholds)
{
    debugger->withholds[signal] = withholds;
}

void debugger_cancel_signal(struct debugger *debugger)
{
    if (debugger->tracee->thread)
        debugger->tracee->thread->pending.signal.si_signo = 0;
}

void debugger_hold(struct debugger *debugger)
{
    if (!execution_hold(debugger) || debugger->state != RUN_RUNNING || debugger->tracee->call)
        return;
    debugger->state = RUN_HELD;
    NOTIFY_ALL(debugger, held)
}

void debugger_interrupt(struct debugger *debugger)
{
    bool is_about_to_run = debugger_is_live(debugger) && debugger->stop.reason == STOP_NONE;
    debugger->interrupted |= debugger->state != RUN_IDLE || is_about_to_run;
}

bool debugger_take_interrupt(struct debugger *debugger)
{
    if (debugger->state != RUN_IDLE)
        return false;
    loop_take_signals(debugger->loop);
    bool interrupted = debugger->interrupted;
    debugger->interrupted = false;
    return interrupted;
}

bool debugger_has_interrupt(struct debugger *debugger)
{
    loop_take_signals(debugger->loop);
    on_unheeded_interrupt(debugger);
    return debugger->interrupted || debugger->termination_signal;
}

int debugger_termination_signal(const struct debugger *debugger)
{
    return debugger->termination_signal;
}
