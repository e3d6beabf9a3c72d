/* Letting the target run, pausing it, and moving a thread. A resumption delivers the signal that
 * the target has stopped for. */
#include "commands/dap/adapter_state.h"

#include "engine/code_places.h"
#include "engine/running.h"
#include "engine/step_control.h"

static struct error *need_started(const struct adapter *adapter)
{
    if (adapter->view == VIEW_NOT_STARTED)
        return error_of_kind(ERROR_STATE, "the program has not been started; that takes \"launch\" "
                                          "or \"attach\", and \"configurationDone\"");
    return adapter->view == VIEW_ENDED ? error_of_kind(ERROR_STATE, "the program has ended") : NULL;
}

/* Every thread runs, so the one that the client names does not matter. */
static struct error *run_on(struct adapter *adapter, UNUSED const json_t *arguments, json_t *body)
{
    TRY(need_started(adapter));
    if (session_state(adapter->session) != SESSION_RUNNING) {
        TRY(session_continue(adapter->session, SIGNAL_CAUGHT, FORK_AS_SET));
        announce_running(adapter, true);
    }
    field_put_flag(body, "allThreadsContinued", true);
    return NULL;
}

static struct error *pause_target(struct adapter *adapter, UNUSED const json_t *arguments,
                                  UNUSED json_t *body)
{
    TRY(need_started(adapter));
    session_interrupt(adapter->session);
    return NULL;
}

/* The client steps a thread, whichever of its frames the user is looking at. */
static struct error *enter_innermost(struct adapter *adapter, const json_t *arguments)
{
    struct frame_handle frame;
    int thread;
    TRY(need_started(adapter));
    TRY(thread_ids_enter(adapter, arguments, &thread));
    TRY(session_select_thread(adapter->session, thread));
    TRY(session_frame_numbered(adapter->session, 1, &frame));
    return session_select_frame(adapter->session, frame);
}

static struct error *step(struct adapter *adapter, const json_t *arguments,
                          struct step_request request)
{
    TRY(enter_innermost(adapter, arguments));
    request.count = 1;
    request.signal = SIGNAL_CAUGHT;
    TRY(session_step(adapter->session, request));
    announce_running(adapter, true);
    return NULL;
}

static bool is_by_instruction(const json_t *arguments)
{
    return strcmp(field_text(arguments, "granularity") ?: "", "instruction") == 0;
}

static struct error *step_over(struct adapter *adapter, const json_t *arguments,
                               UNUSED json_t *body)
{
    return step(adapter, arguments,
                (struct step_request){.kind = is_by_instruction(arguments) ? STEP_OVER_INSTRUCTION
                                                                           : STEP_OVER});
}

static struct error *step_in(struct adapter *adapter, const json_t *arguments, UNUSED json_t *body)
{
    struct step_request request = {.kind =
                                       is_by_instruction(arguments) ? STEP_INSTRUCTION : STEP_INTO};
    size_t target = field_number(arguments, "targetId");
    if (target > adapter->step_targets.count)
        return error_of_kind(ERROR_NOT_FOUND, "there is no such target; ask for them again");
    if (target && request.kind == STEP_INTO)
        request.function = adapter->step_targets.items[target - 1];
    return step(adapter, arguments, request);
}

static struct error *step_out(struct adapter *adapter, const json_t *arguments, UNUSED json_t *body)
{
    return step(adapter, arguments, (struct step_request){.kind = STEP_UP});
}

static struct error *list_step_targets(struct adapter *adapter, const json_t *arguments,
                                       json_t *body)
{
    struct reference *frame;
    TRY(references_find(adapter, field_number(arguments, "frameId"), true, &frame));
    string_array_deinit(&adapter->step_targets);
    TRY(session_calls_ahead(adapter->session, frame->frame, &adapter->step_targets));
    json_t *list = field_put(body, "targets", json_array());
    ARRAY_FOREACH(name, &adapter->step_targets) {
        json_t *item = field_add_item(list);
        field_put_number(item, "id", (int64_t)json_array_size(list));
        field_put_text(item, "label", *name);
    }
    return NULL;
}

/* A target's ID is its line, in the file that `gotoTargets` was last asked about. */
static struct error *list_goto_targets(struct adapter *adapter, const json_t *arguments,
                                       json_t *body)
{
    AUTO_FREE char *path = NULL;
    AUTO_ARRAY line_code_array found = {0};
    int line;
    TRY(client_path_of(adapter, field_value(arguments, "source"), &path));
    TRY(client_line_of(adapter, arguments, "line", &line));
    free(adapter->stop.goto_file);
    adapter->stop.goto_file = string_copy(client_name_source(adapter, path)->name);
    session_find_line_code(adapter->session,
                           (struct source_position){adapter->stop.goto_file, line}, &found);
    json_t *list = field_put(body, "targets", json_array());
    if (!found.count)
        return NULL;
    json_t *item = field_add_item(list);
    line = found.items[0].source.line;
    field_put_number(item, "id", line);
    field_put_format(item, "label", "%s:%d", basename(path), line);
    client_put_line(adapter, item, line);
    return NULL;
}

static struct error *go_to(struct adapter *adapter, const json_t *arguments, UNUSED json_t *body)
{
    if (!adapter->stop.goto_file || !field_number(arguments, "targetId"))
        return error_of_kind(ERROR_NOT_FOUND, "there is no such target; ask for them again");
    TRY(enter_innermost(adapter, arguments));
    TRY(session_jump(adapter->session, adapter->stop.goto_file,
                     (int)field_number(arguments, "targetId")));
    announce_move(adapter, "goto");
    return NULL;
}

/* The thread goes back to the line that made the call. */
static struct error *restart_frame(struct adapter *adapter, const json_t *arguments,
                                   UNUSED json_t *body)
{
    struct reference *frame;
    TRY(references_find(adapter, field_number(arguments, "frameId"), true, &frame));
    TRY(session_select_frame(adapter->session, frame->frame));
    TRY(session_pop(adapter->session, frame->frame));
    announce_move(adapter, "restart");
    return NULL;
}

#define STEP_SHAPE "threadId:integer granularity?text"
#define MOVES (REQUEST_NEEDS_STOP | REQUEST_SHOWS_ERROR)

static const struct request_type requests[] = {
    {"continue", "threadId?integer", .run = run_on, .flags = REQUEST_SHOWS_ERROR},
    {"pause", "threadId?integer", .run = pause_target},
    {"next", STEP_SHAPE, .run = step_over, .flags = MOVES,
     .capabilities = "supportsSteppingGranularity"},
    {"stepIn", STEP_SHAPE " targetId?count", .run = step_in, .flags = MOVES},
    {"stepOut", STEP_SHAPE, .run = step_out, .flags = MOVES},
    {"stepInTargets", "frameId:integer", .run = list_step_targets, .flags = REQUEST_NEEDS_STOP,
     .capabilities = "supportsStepInTargetsRequest"},
    {"gotoTargets", "source:object line:count", .run = list_goto_targets,
     .flags = REQUEST_NEEDS_STOP, .capabilities = "supportsGotoTargetsRequest"},
    {"goto", "threadId:integer targetId:count", .run = go_to, .flags = MOVES},
    {"restartFrame", "frameId:integer", .run = restart_frame, .flags = MOVES,
     .capabilities = "supportsRestartFrame"},
    {0},
};
REQUEST_TABLE(requests);
