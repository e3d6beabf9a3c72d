/* The start and the end of a session. `launch` and `attach` load the program at once, so that
 * breakpoints can be checked against it. It runs once `configurationDone` has come too, in either
 * order. */
#include "commands/dap/adapter_state.h"

#include "commands/shell/terminal.h"
#include "common/file.h"
#include "common/symbols/source_file.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/focus.h"
#include "engine/handlers.h"
#include "engine/process_list.h"
#include "engine/running.h"

#include <errno.h>
#include <unistd.h>

#define COMMON_SHAPE                                                                               \
    "program?text cwd?text stopOnEntry?flag commands?texts collect?flag followForks?flag"
#define GDB_STOP_FLAG "stopAtBeginningOfMainSubprogram"
#define LAUNCH_SHAPE COMMON_SHAPE " args?texts console?text noDebug?flag " GDB_STOP_FLAG "?flag"
#define ATTACH_SHAPE COMMON_SHAPE " coreFile?text"

static void put_capabilities(json_t *body)
{
    REGISTRY_FOREACH(table, request_tables) {
        for (const struct request_type *type = (*table)->types; type->name; type++) {
            AUTO_FREE char *names = string_copy(type->capabilities);
            for (char *rest = names; rest;)
                field_put_flag(body, strsep(&rest, " "), true);
        }
    }
    field_put(body, "exceptionBreakpointFilters", exception_filters_describe());
    field_put(body, "completionTriggerCharacters", json_pack("[ss]", ".", ">"));
}

static struct error *initialize(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    const char *paths = field_text(arguments, "pathFormat") ?: "path";
    if (adapter->client.is_known)
        return error_format("\"initialize\" may be sent only once");
    if (strcmp(paths, "path") != 0 && strcmp(paths, "uri") != 0)
        return error_of_kind(ERROR_USAGE, "\"pathFormat\" must be \"path\" or \"uri\"");
    adapter->client = (struct client_traits){
        .is_known = true,
        .first_line = !json_is_false(field_value(arguments, "linesStartAt1")),
        .first_column = !json_is_false(field_value(arguments, "columnsStartAt1")),
        .uses_uris = strcmp(paths, "uri") == 0,
        .has_types = field_flag(arguments, "supportsVariableType"),
        .has_terminal = field_flag(arguments, "supportsRunInTerminalRequest"),
        .has_memory_references = field_flag(arguments, "supportsMemoryReferences"),
        .has_memory_event = field_flag(arguments, "supportsMemoryEvent"),
        .has_progress = field_flag(arguments, "supportsProgressReporting"),
        .has_invalidation = field_flag(arguments, "supportsInvalidatedEvent")};
    put_capabilities(body);
    adapter_send_later(adapter, "initialized", NULL);
    return NULL;
}

static struct error *map_source(struct session *session, const char *from, const json_t *to)
{
    if (!from || !*from || !json_is_string(to) || !json_string_length(to))
        return error_of_kind(ERROR_USAGE,
                             "\"sourceMap\" must be {\"FROM\": \"TO\"} or [[\"FROM\", \"TO\"]]");
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_FREE char *folder = path_join(here ?: ".", json_string_value(to));
    source_files_map(session_sources(session), from, folder);
    return NULL;
}

static struct error *map_sources(struct session *session, json_t *maps)
{
    const char *from;
    json_t *item;
    size_t index;
    if (maps && !json_is_object(maps) && !json_is_array(maps))
        return map_source(session, NULL, NULL);
    json_object_foreach(maps, from, item)
        TRY(map_source(session, from, item));
    json_array_foreach(maps, index, item)
        TRY(map_source(session, json_string_value(json_array_get(item, 0)),
                       json_array_get(item, 1)));
    return NULL;
}

/* cdbx itself moves to `cwd`, so that experiments, reports and the console's files are there too.
 */
static struct error *enter_folder(struct adapter *adapter, const char *folder)
{
    struct debug_configuration *configuration = &adapter->configuration;
    configuration->first_folder = configuration->first_folder ?: getcwd(NULL, 0) ?: string_copy("/");
    if (!folder)
        return NULL;
    AUTO_FREE char *path = path_join(configuration->first_folder, folder);
    return shell_run_words(adapter->dbx->shell, 2, (char *[]){"cd", path});
}

/* A relative path is looked for in `cwd`, and then where the client has started cdbx. */
static char *find_file(const struct adapter *adapter, const char *path)
{
    AUTO_FREE char *at_start = path ? path_join(adapter->configuration.first_folder, path) : NULL;
    return path && access(path, F_OK) != 0 && access(at_start, F_OK) == 0 ? TAKE(at_start)
                                                                          : string_copy(path);
}

/* Adds the variables of `env`, which lldb-dap's users write as a list, to the object `out`. */
static struct error *read_environment(const json_t *arguments, json_t *out)
{
    json_t *given = field_value(arguments, "env"), *item;
    size_t index;
    json_object_update(out, given);
    json_array_foreach(given, index, item) {
        const char *text = json_string_value(item), *sign = text ? strchr(text, '=') : NULL;
        if (!sign)
            return error_of_kind(ERROR_USAGE, "in \"env\", item %zu must be \"NAME=VALUE\"",
                                 index + 1);
        AUTO_FREE char *name = string_copy_part(text, (size_t)(sign - text));
        field_put(out, name, json_string(sign + 1));
    }
    return json_is_array(given) ? NULL : fields_check(arguments, "env?object");
}

static struct error *set_environment(struct adapter *adapter, const json_t *arguments)
{
    struct launch *launch = session_launch(adapter->session);
    json_auto_t *earlier = json_object();
    json_auto_t *variables = json_object();
    const char *name;
    json_t *value;
    TRY(read_environment(adapter->configuration.arguments, earlier));
    TRY(read_environment(arguments, variables));
    json_object_foreach(earlier, name, value)
        launch_set_variable(launch, name, getenv(name));
    json_object_foreach(variables, name, value) {
        if (!*name || strchr(name, '=') || !(json_is_string(value) || json_is_null(value)))
            return error_of_kind(ERROR_USAGE,
                                 "in \"env\", \"%s\" must be a name with a string or null", name);
        launch_set_variable(launch, name, json_string_value(value));
    }
    return NULL;
}

static struct error *load_program(struct adapter *adapter, const json_t *arguments)
{
    struct session *session = adapter->session;
    const json_t *words = field_value(arguments, "args");
    AUTO_FREE char *program =
        find_file(adapter, field_words(arguments, "program") ?: session_program(session));
    AUTO_ARRAY ARRAY(char *) list = {0};
    if (!program)
        return error_of_kind(ERROR_USAGE, "\"program\" is missing; it names the program to debug");
    TRY(session_load(session, program));
    if (access(session_program(session), X_OK) != 0)
        return error_system(errno, "cannot run %s", program);
    for (size_t index = 0; index < json_array_size(words); index++)
        ARRAY_PUSH(&list, (char *)json_string_value(json_array_get(words, index)));
    ARRAY_PUSH(&list, NULL);
    if (words || field_value(adapter->configuration.arguments, "args"))
        session_set_arguments(session, list.items, NULL, 0);
    TRY(set_environment(adapter, arguments));
    return target_streams_connect(adapter, field_text(arguments, "console"));
}

/* An editor that lets the user pick a process puts its ID in as a string. */
static struct error *read_pid(const json_t *arguments, pid_t *pid)
{
    const char *text = field_text(arguments, "pid");
    uint64_t number = 0;
    if (text)
        TRY(error_prefix(units_parse_count(text, 1, INT_MAX, &number), "\"pid\""));
    else
        TRY(fields_check(arguments, "pid?count"));
    *pid = (pid_t)(text ? (int64_t)number : field_number(arguments, "pid"));
    return NULL;
}

static struct error *load_process(struct adapter *adapter, const json_t *arguments)
{
    AUTO_FREE char *program = find_file(adapter, field_words(arguments, "program"));
    AUTO_FREE char *core = find_file(adapter, field_words(arguments, "coreFile"));
    pid_t pid;
    TRY(read_pid(arguments, &pid));
    if (!pid == !core)
        return error_of_kind(ERROR_USAGE, "\"attach\" needs either \"pid\" or \"coreFile\"");
    if (pid)
        return session_attach(adapter->session, program, pid);
    TRY(session_load_core(adapter->session, program, core));
    adapter->start_method = "attach";
    return NULL;
}

/* At a restart, commands that have not changed are not run again, as their handlers are still
 * there. */
static struct error *run_first_commands(struct adapter *adapter, const json_t *arguments)
{
    const json_t *commands = field_value(arguments, "commands");
    if (json_equal(commands, field_value(adapter->configuration.arguments, "commands")))
        return NULL;
    for (size_t index = 0; index < json_array_size(commands); index++) {
        const char *text = json_string_value(json_array_get(commands, index));
        TRY(error_prefix(console_text_run(adapter, text), "in \"commands\", %s", text));
    }
    return NULL;
}

static struct error *load(struct adapter *adapter, const json_t *arguments, bool is_attach)
{
    struct debug_configuration *configuration = &adapter->configuration;
    TRY(enter_folder(adapter, field_words(arguments, "cwd")));
    TRY(map_sources(adapter->session, field_value(arguments, "sourceMap")));
    if (field_value(arguments, "followForks"))
        TRY(dbx_run_formatted(adapter->dbx->shell, "dbxenv follow_fork_mode %s",
                              field_flag(arguments, "followForks") ? "both" : "parent"));
    adapter_show_progress(adapter, is_attach ? "Attaching" : "Loading the program", false);
    TRY((is_attach ? load_process : load_program)(adapter, arguments));
    configuration->is_attach = is_attach;
    client_forget_sources(adapter);
    TRY(run_first_commands(adapter, arguments));
    if (field_flag(arguments, "collect"))
        TRY(cost_messages_collect(adapter, true));
    json_decref(configuration->arguments);
    configuration->arguments = json_deep_copy(arguments) ?: json_object();
    client_breakpoints_update(adapter);
    return NULL;
}

/* Without a `main`, the program stops before its first instruction. */
static struct error *run_program(struct adapter *adapter, bool stops)
{
    struct debug_configuration *configuration = &adapter->configuration;
    struct session *session = adapter->session;
    struct handler_request entry = {
        .event = {"in", "main"}, .typed = "main", .is_temporary = true, .is_unlisted = true};
    struct source_position place;
    bool has_main = stops && !error_occurred(session_find_function(session, "main", &place));
    session_delete_handler(session, configuration->entry_handler);
    if (has_main)
        TRY(session_add_handler(session, &entry, &configuration->entry_handler));
    configuration->awaits_entry = stops && !has_main; /* see SESSION_EVENT_LAUNCHED */
    return session_run(session);
}

/* The first commands may have started the program already. */
static struct error *start(struct adapter *adapter)
{
    struct debug_configuration *configuration = &adapter->configuration;
    bool stops = (field_flag(configuration->arguments, "stopOnEntry") ||
                  field_flag(configuration->arguments, GDB_STOP_FLAG)) &&
                 !field_flag(configuration->arguments, "noDebug");
    bool has_run = adapter->view != VIEW_NOT_STARTED;
    if (!configuration->arguments || !configuration->is_done)
        return NULL;
    exception_filters_start(adapter);
    announce_running(adapter, true);
    if (has_run || session_state(adapter->session) == SESSION_CORE)
        return NULL;
    if (!configuration->is_attach)
        return run_program(adapter, stops);
    configuration->awaits_entry = stops;
    return stops ? NULL : session_continue(adapter->session, SIGNAL_CAUGHT, FORK_AS_SET);
}

static struct error *begin(struct adapter *adapter, const json_t *arguments, bool is_attach)
{
    if (adapter->configuration.arguments)
        return error_format("a program is being debugged already; \"restart\" starts it anew");
    struct error *error = load(adapter, arguments, is_attach);
    if (error && is_attach && session_pid(adapter->session))
        terminal_error(session_detach(adapter->session));
    return error ?: start(adapter);
}

static struct error *launch(struct adapter *adapter, const json_t *arguments, UNUSED json_t *body)
{
    return begin(adapter, arguments, false);
}

static struct error *attach(struct adapter *adapter, const json_t *arguments, UNUSED json_t *body)
{
    return begin(adapter, arguments, true);
}

static struct error *finish_configuration(struct adapter *adapter, UNUSED const json_t *arguments,
                                          UNUSED json_t *body)
{
    if (adapter->configuration.is_done)
        return error_format("\"configurationDone\" may be sent only once");
    adapter->configuration.is_done = true;
    return start(adapter);
}

static struct error *release_target(struct adapter *adapter, bool kills)
{
    if (!session_pid(adapter->session))
        return NULL;
    return kills ? session_kill(adapter->session) : session_detach(adapter->session);
}

/* The program is loaded again, since it may have been rebuilt. */
static struct error *restart(struct adapter *adapter, const json_t *arguments, UNUSED json_t *body)
{
    struct debug_configuration *configuration = &adapter->configuration;
    json_auto_t *latest =
        json_incref(field_value(arguments, "arguments") ?: configuration->arguments);
    if (!configuration->arguments)
        return error_format("there is nothing to restart; send \"launch\" or \"attach\" first");
    TRY(fields_check(latest, configuration->is_attach ? ATTACH_SHAPE : LAUNCH_SHAPE));
    TRY(release_target(adapter, !configuration->is_attach));
    target_streams_flush(adapter);
    announce_running(adapter, false);
    client_breakpoints_release(adapter);
    adapter->view = VIEW_NOT_STARTED;
    struct error *error = load(adapter, latest, configuration->is_attach);
    if (error)
        adapter->view = VIEW_RUNNING; /* so that the client is told of the end */
    return error ?: start(adapter);
}

/* The program may clean up, or refuse to end. */
static struct error *terminate(struct adapter *adapter, UNUSED const json_t *arguments,
                               UNUSED json_t *body)
{
    struct session *session = adapter->session;
    if (!session_pid(session)) {
        if (adapter->view != VIEW_ENDED)
            adapter_send_later(adapter, "terminated", NULL);
        adapter->view = VIEW_ENDED;
        return NULL;
    }
    session_set_catch(session, SIGTERM, false);
    for (int number = 0; (number = session_process_after(session, number));)
        if (kill(session_process_pid(session, number), SIGTERM) != 0 && errno != ESRCH)
            return error_system(errno, "cannot signal process %d",
                                session_process_pid(session, number));
    return session_state(session) == SESSION_STOPPED
               ? session_continue(session, SIGNAL_CAUGHT, FORK_AS_SET)
               : NULL;
}

static struct error *disconnect(struct adapter *adapter, const json_t *arguments,
                                UNUSED json_t *body)
{
    const json_t *wish = field_value(arguments, "terminateDebuggee");
    adapter->is_disconnected = true;
    TRY(release_target(adapter, wish ? json_is_true(wish) : !adapter->configuration.is_attach));
    if (session_state(adapter->session) != SESSION_CORE)
        announce_state(adapter);
    return NULL;
}

/* The cancelling was done as the request came; see take_cancel(). */
static struct error *cancel(UNUSED struct adapter *adapter, UNUSED const json_t *arguments,
                            UNUSED json_t *body)
{
    return NULL;
}

static const struct request_type requests[] = {
    {"initialize", "pathFormat?text linesStartAt1?flag columnsStartAt1?flag", .run = initialize,
     .capabilities = "supportsANSIStyling"},
    {"launch", LAUNCH_SHAPE, .run = launch, .flags = REQUEST_SHOWS_ERROR},
    {"attach", ATTACH_SHAPE, .run = attach, .flags = REQUEST_SHOWS_ERROR},
    {"configurationDone", "", .run = finish_configuration, .flags = REQUEST_SHOWS_ERROR,
     .capabilities = "supportsConfigurationDoneRequest"},
    {"restart", "arguments?object", .run = restart, .flags = REQUEST_ENDS_RUN | REQUEST_SHOWS_ERROR,
     .capabilities = "supportsRestartRequest"},
    {"terminate", "", .run = terminate, .capabilities = "supportsTerminateRequest"},
    {"disconnect", "terminateDebuggee?flag", .run = disconnect, .flags = REQUEST_ENDS_RUN,
     .capabilities = "supportTerminateDebuggee"},
    {"cancel", "requestId?integer progressId?text", .run = cancel,
     .capabilities = "supportsCancelRequest"},
    {0},
};
REQUEST_TABLE(requests);
