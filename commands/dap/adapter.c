/* The main loop. Requests are served one at a time, in order. Every run of the target, whether a
 * request or a command of the console has begun it, is waited for in serve_while_running(). */
#include "commands/dap/adapter.h"

#include "commands/dap/adapter_state.h"
#include "commands/dbx/skip_commands.h"
#include "commands/dbx/stops.h"
#include "commands/shell/system_shell.h"
#include "commands/shell/terminal.h"
#include "common/clock.h"
#include "engine/running.h"

/* A request that has taken this long is shown as progress, and ends if the client has gone. */
#define SLOW_REQUEST_NS (250 * NS_PER_MS)

static const struct request_type *find_type(const json_t *message)
{
    const char *name = field_text(message, "command") ?: "";
    REGISTRY_FOREACH(table, request_tables)
        for (const struct request_type *type = (*table)->types; type->name; type++)
            if (strcmp(type->name, name) == 0)
                return type;
    return NULL;
}

static bool ends_run(const struct client_message *message)
{
    const struct request_type *type =
        message && !message->problem ? find_type(message->content) : NULL;
    return type && type->flags & REQUEST_ENDS_RUN;
}

static bool has_client_gone(const struct adapter *adapter)
{
    return adapter->link.is_broken ||
           (adapter->link.has_ended && !client_link_peek(&adapter->link));
}

static bool must_exit(const struct adapter *adapter)
{
    return adapter->is_disconnected || has_client_gone(adapter) ||
           session_termination_signal(adapter->session);
}

/* Ends a call into the target or a script. session_interrupt() only sets a flag, so this may be
 * called from the event loop. */
static void cancel_request(struct adapter *adapter, struct active_request *request)
{
    if (!request || request->is_answered)
        return;
    request->is_cancelled = true;
    if (!request->outer && adapter->view != VIEW_RUNNING)
        session_interrupt(adapter->session);
}

/* A progress has the `seq` of its request as its ID. */
static void take_cancel(struct adapter *adapter, const json_t *arguments)
{
    const char *progress = field_text(arguments, "progressId");
    int64_t wanted[] = {field_number(arguments, "requestId"),
                        progress ? strtoll(progress, NULL, 10) : 0};
    for (const int64_t *sequence = wanted; sequence < wanted + COUNT_OF(wanted); sequence++) {
        struct client_message *waiting =
            *sequence ? client_link_find(&adapter->link, *sequence) : NULL;
        if (waiting && !waiting->problem)
            waiting->problem = error_of_kind(ERROR_INTERRUPTED, "the request was cancelled");
        if (*sequence && adapter->request &&
            field_number(adapter->request->message, "seq") == *sequence)
            cancel_request(adapter, adapter->request);
    }
}

static bool on_message(void *context, struct client_message *message)
{
    struct adapter *adapter = context;
    const char *type = field_text(message->content, "type") ?: "";
    const char *command = field_text(message->content, "command") ?: "";
    if (strcmp(type, "response") == 0) {
        target_streams_take_response(adapter, message->content);
        return false;
    }
    if (strcmp(command, "cancel") == 0)
        take_cancel(adapter, field_value(message->content, "arguments"));
    return true;
}

static bool gives_up(void *context)
{
    struct adapter *adapter = context;
    loop_take_signals(session_loop(adapter->session));
    return session_termination_signal(adapter->session) != 0;
}

static void on_input(void *context)
{
    struct adapter *adapter = context;
    client_link_receive(&adapter->link);
    if (adapter->link.has_ended)
        loop_remove(TAKE(adapter->input_source));
}

/* Whether the client has asked for something that cannot wait for a slow request. */
static bool is_client_impatient(const struct adapter *adapter)
{
    const struct client_link *link = &adapter->link;
    for (size_t index = link->first; index < link->queue.count; index++) {
        const char *command = field_text(link->queue.items[index].content, "command") ?: "";
        if (ends_run(&link->queue.items[index]) || strcmp(command, "pause") == 0 ||
            strcmp(command, "terminate") == 0)
            return true;
    }
    return link->has_ended || link->is_broken;
}

static void watch_slow_request(void *context)
{
    struct adapter *adapter = context;
    struct active_request *request = adapter->request;
    if (!request || request->is_answered || strcmp(request->type->name, "evaluate") != 0 ||
        clock_now_ns() - request->start_ns < SLOW_REQUEST_NS)
        return;
    adapter_show_progress(adapter, "Evaluating", true);
    if (is_client_impatient(adapter))
        cancel_request(adapter, request);
}

static bool is_interrupted(void *context)
{
    struct adapter *adapter = context;
    const struct active_request *request = adapter->request;
    client_link_receive(&adapter->link);
    if (shell_is_looping(adapter->dbx->shell))
        watch_slow_request(adapter);
    console_text_send(adapter);
    if (adapter->abandons_commands)
        return true;
    /* A script that has been answered, or the body of a handler, may loop without a resumption. */
    if (!request || request->is_answered)
        return shell_is_looping(adapter->dbx->shell) && is_client_impatient(adapter);
    return request->is_cancelled;
}

/* The event loop stands still while a command of the system's shell runs. One that no request waits
 * for is ended only with the session, since a handler's `sh` should survive a pause. */
static bool cancels_system_command(void *context)
{
    struct adapter *adapter = context;
    const struct active_request *request = adapter->request;
    const struct client_link *link = &adapter->link;
    client_link_receive(&adapter->link);
    watch_slow_request(adapter);
    console_text_send(adapter);
    for (size_t index = link->first; index < link->queue.count; index++)
        if (ends_run(&link->queue.items[index]))
            return true;
    return gives_up(adapter) || has_client_gone(adapter) ||
           (request && !request->is_answered && request->is_cancelled);
}

static struct error *check_request(const struct adapter *adapter, const json_t *message,
                                   const struct request_type *type)
{
    TRY(fields_check(message, "seq:integer type:text"));
    if (strcmp(field_text(message, "type"), "request") != 0)
        return error_format("\"type\" must be \"request\"");
    TRY(fields_check(message, "command:text arguments?object"));
    if (!type)
        return error_format("cdbx has no request \"%.100s\"", field_text(message, "command"));
    if (!adapter->client.is_known && strcmp(type->name, "initialize") != 0 &&
        strcmp(type->name, "disconnect") != 0)
        return error_format("\"initialize\" must be the first request");
    TRY(fields_check(field_value(message, "arguments"), type->shape));
    return type->flags & REQUEST_NEEDS_STOP && session_state(adapter->session) == SESSION_RUNNING
               ? error_of_kind(ERROR_STATE, "the program is running; pause it first")
               : NULL;
}

static struct error *run_request(struct adapter *adapter, const struct active_request *request)
{
    struct loop_source *timer = loop_add_timer(session_loop(adapter->session), SLOW_REQUEST_NS,
                                               watch_slow_request, adapter);
    struct error *error =
        request->type->run(adapter, field_value(request->message, "arguments"), request->body);
    loop_remove(timer);
    return error;
}

static void serve_next(struct adapter *adapter)
{
    CLEANUP(client_message_deinit) struct client_message message = client_link_take(&adapter->link);
    json_auto_t *body = json_object();
    json_auto_t *later_events = json_array();
    struct active_request request = {.outer = adapter->request,
                                     .message = message.content,
                                     .type = find_type(message.content),
                                     .body = body,
                                     .later_events = later_events,
                                     .start_ns = clock_now_ns()};
    adapter->request = &request;
    adapter_respond(adapter, TAKE(message.problem)
                                 ?: check_request(adapter, message.content, request.type)
                                    ?: run_request(adapter, &request));
    adapter->request = request.outer;
}

static void serve_while_running(void *context)
{
    struct adapter *adapter = context;
    if (adapter->request)
        adapter_respond(adapter, NULL);
    announce_running(adapter, false);
    while (session_state(adapter->session) == SESSION_RUNNING) {
        announce_changes(adapter);
        const struct client_message *next = client_link_peek(&adapter->link);
        adapter->abandons_commands |=
            must_exit(adapter) || ends_run(next) || shell_is_quitting(adapter->dbx->shell);
        if (adapter->abandons_commands) {
            session_interrupt(adapter->session);
        } else if (next) {
            serve_next(adapter);
            announce_changes(adapter);
        }
        session_poll(adapter->session, next && !adapter->abandons_commands ? 0 : -1);
    }
}

/* `quit` in the console ends the debugging, and the client then disconnects. */
static void release_if_quitting(struct adapter *adapter)
{
    if (!shell_is_quitting(adapter->dbx->shell) || !session_pid(adapter->session))
        return;
    terminal_error(adapter->configuration.is_attach ? session_detach(adapter->session)
                                                    : session_kill(adapter->session));
}

static void serve(struct adapter *adapter)
{
    while (!must_exit(adapter)) {
        if (session_state(adapter->session) == SESSION_RUNNING)
            terminal_error(stops_await(adapter->dbx, NULL, false));
        bool is_cut_short =
            adapter->abandons_commands && ends_run(client_link_peek(&adapter->link));
        adapter->abandons_commands = false;
        if (must_exit(adapter))
            break;
        release_if_quitting(adapter);
        if (!is_cut_short)
            announce_state(adapter);
        session_take_interrupt(adapter->session);
        if (client_link_peek(&adapter->link))
            serve_next(adapter);
        else if (!must_exit(adapter))
            session_poll(adapter->session, -1);
    }
}

static struct error *prepare(struct adapter *adapter)
{
    struct dbx *dbx = adapter->dbx;
    adapter->session = dbx->session;
    dbx->host = (struct dbx_host){.context = adapter,
                                  .take_event = announce_take_event,
                                  .wait = serve_while_running,
                                  .is_interrupted = is_interrupted,
                                  .shows_places = true};
    adapter->input_source =
        loop_add_descriptor(session_loop(dbx->session), adapter->link.input, on_input, adapter);
    system_shell_set_cancel(dbx->shell, cancels_system_command, adapter);
    skip_commands_at_terminal(dbx);
    debug_console_add_commands(adapter);
    return target_streams_open(adapter) ?: target_streams_connect(adapter, NULL);
}

static void finish(struct adapter *adapter)
{
    if (session_termination_signal(adapter->session) && adapter->view != VIEW_ENDED)
        adapter_send_event(adapter, "terminated", NULL);
    adapter->link.is_broken = true;
    adapter->dbx->host = (struct dbx_host){0};
    dbx_destroy(adapter->dbx);
    target_streams_close(adapter);
    client_breakpoints_deinit(adapter);
    client_forget_sources(adapter);
    references_clear(adapter);
    thread_ids_reset(adapter, false);
    announce_deinit(adapter);
    string_array_deinit(&adapter->step_targets);
    json_decref(adapter->signals.last);
    json_decref(adapter->configuration.arguments);
    free(adapter->configuration.first_folder);
}

struct error *adapter_serve(const struct options *options,
                            struct error *(*start)(struct dbx *dbx, const void *context),
                            const void *context)
{
    struct adapter adapter = {.link = {on_message, gives_up, &adapter, .input = -1, .output = -1}};
    TRY(console_text_open(&adapter.console));
    struct error *error =
        client_link_open(&adapter.link, adapter.console.file) ?: dbx_create(options, &adapter.dbx);
    if (!error) {
        error = prepare(&adapter) ?: start(adapter.dbx, context);
        if (!error)
            serve(&adapter);
        finish(&adapter);
    }
    client_link_close(&adapter.link);
    console_text_close(&adapter.console);
    return error;
}
