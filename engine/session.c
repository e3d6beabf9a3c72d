#include "engine/session.h"

#include "common/symbols/source_file.h"
#include "debugger/control/observer.h"
#include "debugger/events/sanitizer_events.h"
#include "engine/process_list.h"
#include "engine/session_state.h"

#include <sys/wait.h>

void session_send_event(const struct session *session, struct session_event event)
{
    event.process = event.process ?: session_current_process(session);
    if (session->options.listener)
        session->options.listener(session->options.context, &event);
}

static void send_notice(void *session, enum notice_kind kind, const char *text)
{
    session_send_event(session,
                       (struct session_event){SESSION_EVENT_NOTICE, .notice = kind, .text = text});
}

static void on_warning(void *session, const char *message)
{
    send_notice(session, NOTICE_WARNING, message);
}

/* Makes every handle stale. */
static void forget_stop(void *data)
{
    struct session *session = data;
    session->stop_number++;
    session->slow_call.tid = 0;
    session_release_variables(session, 0);
    focus_reset(&session->focus);
}

static void note_causes(struct session *session, const struct stop_cause *causes, size_t count)
{
    forget_stop(session);
    for (const struct stop_cause *cause = causes; count && cause < causes + count; cause++)
        if (strcmp(cause->kind, "slow") == 0)
            session->slow_call =
                (struct slow_call){debugger_thread(session->debugger)->tid,
                                   cause_number(cause, "start_ns"), cause_number(cause, "wall_ns")};
    user_variables_note_causes(session, causes, count);
    focus_on_causes(session, causes, count);
}

static void note_stop(struct session *session)
{
    const struct stop *stop = debugger_last_stop(session->debugger);
    note_causes(session, stop->causes.items, stop->causes.count);
    session_focus_on_source(session);
}

void session_refocus(struct session *session)
{
    const struct stop *stop = debugger_last_stop(session->debugger);
    forget_stop(session);
    focus_on_causes(session, stop->causes.items, stop->causes.count);
    session_focus_on_source(session);
}

static void on_action(void *session, UNUSED struct handler *handler, const struct stop_cause *cause)
{
    note_causes(session, cause, 1);
    session_send_event(session, (struct session_event){SESSION_EVENT_ACTION, .cause = cause});
}

static struct error *on_launching(UNUSED void *session, struct launch *launch)
{
    if (launch->directory)
        launch_set_variable(launch, "PWD", launch->directory);
    return NULL;
}

static void on_started(void *session, struct process *process, enum start_origin origin)
{
    session_send_event(session,
                       (struct session_event){origin == START_LAUNCHED ? SESSION_EVENT_LAUNCHED
                                                                       : SESSION_EVENT_ATTACHED,
                                              .pid = process->pid});
}

static void on_thread_created(void *session, struct thread *thread)
{
    session_send_event(
        session, (struct session_event){SESSION_EVENT_THREAD_CREATED, .thread = thread->number});
}

static void on_thread_exiting(void *session, struct thread *thread)
{
    session_send_event(session,
                       (struct session_event){SESSION_EVENT_THREAD_EXITED, .thread = thread->number,
                                              .process = thread->process->number});
}

static void on_module_loaded(void *session, UNUSED struct module *module)
{
    session_send_event(session, (struct session_event){.kind = SESSION_EVENT_MODULES_CHANGED});
}

static void on_exiting(void *session, UNUSED struct thread *thread, int status)
{
    if (WIFEXITED(status))
        session_send_event(session, (struct session_event){SESSION_EVENT_EXITING,
                                                           .exit_code = WEXITSTATUS(status)});
}

static void on_module_unloaded(void *data, struct module *module)
{
    struct session *session = data;
    const struct process *focused = session->focus.position.process;
    session_send_event(session, (struct session_event){.kind = SESSION_EVENT_MODULES_CHANGED});
    /* Another process may end during a call that the user's expression has made. */
    if (debugger_is_visiting(session->debugger) && module->process != focused)
        return;
    focus_reset(&session->focus);
    session_release_variables(session, 0);
}

static const struct observer observer = {.launching = on_launching,
                                         .started = on_started,
                                         .resuming = forget_stop,
                                         .released = forget_stop,
                                         .module_loaded = on_module_loaded,
                                         .module_unloaded = on_module_unloaded,
                                         .thread_exiting = on_thread_exiting,
                                         .thread_created = on_thread_created,
                                         .exiting = on_exiting,
                                         .warning = on_warning};

static bool is_recording_races(void *session)
{
    return live_recording_with(((struct session *)session)->live, DATA_RACES) != NULL;
}

struct error *session_create(const struct session_options *options, struct session **result)
{
    struct debugger *debugger;
    TRY(debugger_create(&debugger));
    struct session *session = *result = memory_allocate(sizeof *session);
    session->options = *options;
    session->notifier = (struct notifier){send_notice, session};
    session->debugger = debugger;
    session->sources = source_files_create();
    user_variables_init(session);
    debugger_set_sources(debugger, session->sources);
    debugger_set_natvis(debugger, &session->natvis);
    debugger_subscribe(debugger, &observer, session);
    debugger_subscribe(debugger, &process_list_observer, session);
    debugger_report_child_deaths(debugger, true);
    session->handlers = handler_set_create(debugger, on_action, session);
    session->live =
        live_create(debugger, session->handlers, options->cache_folder, &session->notifier);
    session->sanitizers =
        sanitizers_create(debugger, session->handlers, is_recording_races, session);
    debugger_subscribe(debugger, &costs_observer, session);
    return NULL;
}

/* The target is released before the experiment closes, so that its end is recorded. */
void session_destroy(struct session *session)
{
    forget_stop(session);
    handler_set_destroy(session->handlers);
    debugger_release(session->debugger);
    costs_forget_lines(session);
    sanitizers_destroy(session->sanitizers);
    live_destroy(session->live);
    debugger_destroy(session->debugger);
    user_variables_deinit(session);
    source_files_destroy(session->sources);
    table_deinit(&session->checked_sources);
    natvis_library_deinit(&session->natvis);
    free(session);
}

enum session_state session_state(const struct session *session)
{
    const struct process *process = debugger_process(session->debugger);
    enum run_state state = debugger_state(session->debugger);
    if (state != RUN_IDLE)
        return state == RUN_ACTING ? SESSION_ACTING : SESSION_RUNNING;
    if (!process)
        return SESSION_EMPTY;
    return process_is_live(process)        ? SESSION_STOPPED
           : process->kind == PROCESS_CORE ? SESSION_CORE
                                           : SESSION_LOADED;
}

struct error *session_need_program(const struct session *session)
{
    return debugger_process(session->debugger)
               ? NULL
               : error_of_kind(ERROR_STATE, "no program is loaded; use `debug PROGRAM`");
}

const char *session_program(const struct session *session)
{
    return debugger_program(session->debugger);
}

pid_t session_pid(const struct session *session)
{
    return debugger_is_live(session->debugger) ? debugger_process(session->debugger)->pid : 0;
}

const struct stop *session_last_stop(const struct session *session)
{
    return debugger_last_stop(session->debugger);
}

bool session_has_crashed(const struct session *session)
{
    return debugger_crashed(session->debugger);
}

/* Passes `error` through, from a call that replaces the process. Without one, resets the focus. */
static struct error *note_new_process(struct session *session, struct error *error)
{
    if (!error)
        note_stop(session);
    return error;
}

struct error *session_load(struct session *session, const char *program)
{
    return note_new_process(session, debugger_load(session->debugger, program));
}

struct error *session_attach(struct session *session, const char *program, pid_t pid)
{
    return note_new_process(session, debugger_attach(session->debugger, program, pid));
}

struct error *session_load_core(struct session *session, const char *program, const char *core)
{
    return note_new_process(session, debugger_load_core(session->debugger, program, core));
}

struct error *session_kill(struct session *session)
{
    return note_new_process(session, debugger_kill(session->debugger));
}

struct error *session_detach(struct session *session)
{
    return note_new_process(session, debugger_detach(session->debugger));
}

struct loop *session_loop(const struct session *session)
{
    return debugger_loop(session->debugger);
}

void session_poll(struct session *session, int timeout_ms)
{
    if (!debugger_poll(session->debugger, timeout_ms))
        return;
    debugger_set_fork_mode(session->debugger, session->fork_mode);
    note_stop(session);
    session_send_event(
        session, (struct session_event){SESSION_EVENT_STOPPED, .stop = session_last_stop(session)});
}

void session_wait(struct session *session)
{
    while (session_state(session) == SESSION_RUNNING)
        session_poll(session, -1);
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

bool session_wait_for_input(struct session *session, int descriptor)
{
    bool is_ready = false, gives_up;
    struct loop_source *source =
        loop_add_descriptor(session_loop(session), descriptor, set_flag, &is_ready);
    while (!(gives_up = session_take_interrupt(session) || session_termination_signal(session)) &&
           !is_ready)
        session_poll(session, -1);
    loop_remove(source);
    return !gives_up;
}

bool session_take_interrupt(struct session *session)
{
    return debugger_take_interrupt(session->debugger);
}

bool session_action_is_interrupted(struct session *session)
{
    return session_state(session) == SESSION_ACTING && debugger_has_interrupt(session->debugger);
}

int session_termination_signal(const struct session *session)
{
    return debugger_termination_signal(session->debugger);
}
