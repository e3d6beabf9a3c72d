/* The events that tell the client what has become of the target. Most of the session's events only
 * note that something has changed. The client is told once the adapter has control again, so that a
 * script in the console that steps many times gives one stop. */
#include "commands/dap/adapter_state.h"

#include "commands/dbx/cause_words.h"
#include "common/os/signal_names.h"
#include "engine/focus.h"
#include "engine/handlers.h"
#include "engine/running.h"
#include "engine/user_variables.h"

#include <inttypes.h>

enum { STATUS_FOR_SIGNAL = 128 };

static bool take_action(struct adapter *adapter, const struct stop_cause *cause)
{
    const struct client_breakpoint *breakpoint = client_breakpoint_of(adapter, cause->handler);
    bool logs = breakpoint && field_text(breakpoint->asked, "logMessage");
    if (logs)
        log_points_send(adapter, breakpoint);
    else
        target_streams_flush(adapter);
    return logs;
}

static void note_start(struct adapter *adapter, const char *method)
{
    adapter->start_method = method;
    adapter->has_new_threads = adapter->has_new_modules = true;
}

bool announce_take_event(void *context, const struct session_event *event)
{
    struct adapter *adapter = context;
    bool is_told = adapter->view != VIEW_NOT_STARTED && !adapter->start_method;
    switch (event->kind) {
    case SESSION_EVENT_LAUNCHED:
        if (adapter->configuration.awaits_entry)
            session_interrupt(adapter->session);
        note_start(adapter, "launch");
        client_breakpoints_rewind(adapter);
        break;
    case SESSION_EVENT_ATTACHED:
        note_start(adapter, "attach");
        break;
    case SESSION_EVENT_THREAD_CREATED:
        if (is_told)
            thread_ids_add(adapter,
                           (struct thread_identity){event->process, .number = event->thread});
        break;
    case SESSION_EVENT_THREAD_EXITED:
        if (is_told)
            thread_ids_remove(adapter, event->process, event->thread);
        break;
    case SESSION_EVENT_ACTION:
        return take_action(adapter, event->cause);
    case SESSION_EVENT_STOPPED:
        target_streams_flush(adapter);
        break;
    case SESSION_EVENT_NOTICE:
        adapter->has_notice = true;
        break;
    case SESSION_EVENT_MODULES_CHANGED:
        adapter->has_new_modules = true;
        break;
    case SESSION_EVENT_PROCESS_FORKED:
    case SESSION_EVENT_PROCESS_ATTACHED:
    case SESSION_EVENT_PROCESS_EXECUTED:
    case SESSION_EVENT_PROCESS_LEFT:
        adapter->has_new_threads = true;
        break;
    default:
        break;
    }
    return false;
}

static bool has_process(const struct adapter *adapter)
{
    return session_pid(adapter->session) || session_state(adapter->session) == SESSION_CORE;
}

static void tell_of_process(struct adapter *adapter)
{
    json_t *body = json_object();
    thread_ids_reset(adapter, true);
    field_put_text(body, "name", session_program(adapter->session));
    if (session_pid(adapter->session))
        field_put_number(body, "systemProcessId", session_pid(adapter->session));
    field_put_flag(body, "isLocalProcess", true);
    field_put_text(body, "startMethod", TAKE(adapter->start_method));
    field_put_number(body, "pointerSize", sizeof(void *) * CHAR_BIT);
    adapter_send_event(adapter, "process", body);
}

/* When the process has gone, the client is not told of each thread and library that went with it.
 */
void announce_changes(struct adapter *adapter)
{
    bool is_shown = adapter->view != VIEW_NOT_STARTED && has_process(adapter);
    if (is_shown && adapter->start_method)
        tell_of_process(adapter);
    if (is_shown && adapter->has_new_threads)
        thread_ids_update(adapter);
    if (is_shown && adapter->has_new_modules)
        module_requests_update(adapter);
    if (adapter->has_new_modules && (is_shown || adapter->view == VIEW_NOT_STARTED))
        client_breakpoints_update(adapter);
    adapter->has_new_threads &= !is_shown;
    if (adapter->has_notice) /* as there is whenever an experiment opens */
        cost_messages_send(adapter, false);
    adapter->has_new_modules = adapter->has_notice = false;
    console_text_send(adapter);
}

static void forget_stop(struct adapter *adapter)
{
    references_clear(adapter);
    json_decref(adapter->stop.exception);
    json_decref(adapter->stop.cost);
    free(adapter->stop.returning_function);
    free(adapter->stop.goto_file);
    adapter->stop = (struct stop_record){0};
}

void announce_running(struct adapter *adapter, bool was_asked)
{
    if (adapter->view == VIEW_STOPPED && !was_asked)
        adapter_send_later(
            adapter, "continued",
            json_pack("{sisb}", "threadId", adapter->stop.thread_id, "allThreadsContinued", true));
    forget_stop(adapter);
    adapter->has_new_modules |= adapter->view == VIEW_NOT_STARTED;
    adapter->view = VIEW_RUNNING;
}

/* The name under which a cause is shown as an exception, or NULL if it is not one. */
static const char *exception_name(const struct stop_cause *cause)
{
    static const char *const kinds[] = {"throw",    "panic",    "sanitizer", "heapsize", "alloc",
                                        "lockwait", "deadlock", "slow",      "race",     "iowait"};
    for (size_t index = 0; index < COUNT_OF(kinds); index++)
        if (strcmp(cause->kind, kinds[index]) == 0)
            return cause_text(cause, "fault")
                       ?: (strcmp(cause->kind, "throw") == 0 ? cause_text(cause, "type") : NULL)
                          ?: cause->kind;
    return NULL;
}

static const char *reason_of_cause(const struct adapter *adapter, const struct stop_cause *cause)
{
    const struct client_breakpoint *breakpoint = client_breakpoint_of(adapter, cause->handler);
    if (cause->handler && cause->handler == adapter->configuration.entry_handler)
        return "entry";
    if (strcmp(cause->kind, CAUSE_STEPPED) == 0)
        return "step";
    if (strcmp(cause->kind, "change") == 0 || strcmp(cause->kind, "access") == 0)
        return "data breakpoint";
    if (breakpoint && breakpoint->group == BREAKPOINTS_INSTRUCTION)
        return "instruction breakpoint";
    return strcmp(cause->kind, "in") == 0 ? "function breakpoint" : "breakpoint";
}

static void put_exception(struct adapter *adapter, const char *name, const char *description,
                          const char *mode, json_t *body)
{
    json_t *exception = json_object();
    field_put_text(exception, "exceptionId", name);
    field_put_text(exception, "description", description);
    field_put_text(exception, "breakMode", mode);
    json_t *details = field_put(exception, "details", json_object());
    field_put_text(details, "message", description);
    field_put_text(details, "typeName", name);
    json_decref(adapter->stop.exception);
    adapter->stop.exception = exception;
    field_put_text(body, "reason", "exception");
    field_put_text(body, "text", name);
    field_put_format(body, "description", "%.*s", (int)strcspn(description, "\n"), description);
}

static void put_signal(struct adapter *adapter, const siginfo_t *signal, json_t *body)
{
    AUTO_FREE char *name = string_format("SIG%s", signals_name(signal->si_signo).text);
    AUTO_BUFFER struct buffer description = {0};
    buffer_format(&description, "signal %s (%s)", name, signals_cause(signal));
    if ((signal->si_signo == SIGSEGV || signal->si_signo == SIGBUS) && signal->si_code > 0 &&
        signal->si_code != SI_KERNEL)
        buffer_format(&description, " at 0x%" PRIxPTR, (uintptr_t)signal->si_addr);
    put_exception(adapter, name, description.bytes, "always", body);
}

/* An exception outranks a breakpoint, and a breakpoint outranks a step. */
static void put_cause(struct adapter *adapter, const struct stop_cause *cause, json_t *body)
{
    AUTO_BUFFER struct buffer words = {0};
    bool is_bad = strcmp(cause->kind, CAUSE_BAD_CONDITION) == 0;
    bool is_step = strcmp(cause->kind, CAUSE_STEPPED) == 0;
    const struct client_breakpoint *breakpoint =
        client_breakpoint_of(adapter, is_bad ? (int)cause_number(cause, "id") : cause->handler);
    if (breakpoint && (breakpoint->group != BREAKPOINTS_FILTER || adapter->signals.is_set))
        json_array_append_new(field_value(body, "hitBreakpointIds")
                                  ?: field_put(body, "hitBreakpointIds", json_array()),
                              json_integer(breakpoint->id));
    if (is_step)
        adapter->stop.returning_function = string_copy(cause_text(cause, "function"));
    const char *reason = field_text(body, "reason");
    if (adapter->stop.exception ||
        (reason && (is_step || strcmp(reason, "step") != 0) && !exception_name(cause)))
        return;
    cause_words_append(&words, cause);
    if (exception_name(cause)) {
        put_exception(adapter, exception_name(cause), buffer_string(&words), "always", body);
        return;
    }
    field_put_text(body, "reason", reason_of_cause(adapter, cause));
    if (words.size && !is_step)
        field_put_text(body, "description", words.bytes);
}

static json_t *begin_stop(struct adapter *adapter)
{
    forget_stop(adapter);
    string_array_deinit(&adapter->step_targets); /* the engine uses one until its step has ended */
    adapter->view = VIEW_STOPPED;
    adapter->stop.thread_id = thread_ids_current(adapter);
    return json_pack("{sisb}", "threadId", adapter->stop.thread_id, "allThreadsStopped", true);
}

static void tell_of_stop(struct adapter *adapter)
{
    const struct stop *stop = session_last_stop(adapter->session);
    struct frame_info frame;
    json_t *body = begin_stop(adapter);
    adapter->stop.result_number = session_result_number(adapter->session);
    if (stop->signal.si_signo)
        put_signal(adapter, &stop->signal, body);
    ARRAY_FOREACH(cause, &stop->causes)
        put_cause(adapter, cause, body);
    if (!field_value(body, "reason"))
        field_put_text(body, "reason", adapter->configuration.awaits_entry ? "entry" : "pause");
    adapter->configuration.awaits_entry = false;
    if (!error_occurred(session_current_frame(adapter->session, &frame)))
        session_check_source_age(adapter->session, &frame);
    console_text_send(adapter);
    adapter_send_event(adapter, "stopped", body);
    cost_messages_send(adapter, true);
}

static void tell_of_end(struct adapter *adapter)
{
    const struct stop *stop = session_last_stop(adapter->session);
    forget_stop(adapter);
    thread_ids_reset(adapter, false);
    adapter->view = VIEW_ENDED;
    cost_messages_send(adapter, false);
    if (stop->reason == STOP_EXITED || stop->reason == STOP_KILLED)
        adapter_send_event(adapter, "exited",
                           json_pack("{si}", "exitCode",
                                     stop->reason == STOP_EXITED
                                         ? stop->exit_code
                                         : STATUS_FOR_SIGNAL + stop->signal.si_signo));
    adapter_send_event(adapter, "terminated", NULL);
}

void announce_state(struct adapter *adapter)
{
    bool is_over = !has_process(adapter) || shell_is_quitting(adapter->dbx->shell);
    bool has_stopped = !is_over && (adapter->view == VIEW_RUNNING ||
                                    (adapter->view != VIEW_NOT_STARTED && adapter->start_method));
    bool has_ended = is_over && (adapter->view == VIEW_RUNNING || adapter->view == VIEW_STOPPED);
    adapter->has_new_threads |= has_stopped;
    if (has_stopped || has_ended)
        target_streams_flush(adapter);
    announce_changes(adapter);
    if (has_stopped) {
        client_breakpoints_prune(adapter);
        tell_of_stop(adapter);
    } else if (has_ended) {
        tell_of_end(adapter);
    }
}

void announce_move(struct adapter *adapter, const char *reason)
{
    json_t *body = begin_stop(adapter);
    field_put_text(body, "reason", reason);
    adapter_send_later(adapter, "stopped", body);
}

void announce_deinit(struct adapter *adapter)
{
    forget_stop(adapter);
    json_decref(adapter->modules);
    free(adapter->collection_state);
}
