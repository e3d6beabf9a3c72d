/* Stacks, and the scopes of a frame. */
#include "commands/dap/adapter_state.h"

#include "common/text.h"
#include "engine/focus.h"

#include <inttypes.h>

/* A stack that has overflowed has hundreds of thousands of frames. One response has at most the
 * first number of them, and `totalFrames` counts at most the second beyond those. */
enum { MOST_FRAMES_SENT = 10000, MOST_FRAMES_COUNTED = 10000 };

/* Asking for a frame again gives the same ID. */
static int frame_id(struct adapter *adapter, int64_t thread_id, const struct frame_info *frame)
{
    uint64_t *id = table_insert(&adapter->references.frames, thread_id << 32 | frame->handle.index);
    if (!*id)
        *id = references_add(adapter, reference_within(adapter, NULL, REFERENCE_FRAME))->id;
    struct reference *reference =
        adapter->references.items.items[*id - adapter->references.stale_count - 1];
    reference->has_frame = true;
    reference->frame = frame->handle;
    return reference->id;
}

static void append_parameter(struct adapter *adapter, variable_handle parameter, const char *name,
                             const json_t *arguments, struct buffer *out)
{
    CLEANUP(variable_outline_deinit) struct variable_outline outline = {0};
    const json_t *wishes = field_value(arguments, "format");
    struct format_options format = reference_format(adapter, arguments);
    bool has_type = field_flag(wishes, "parameterTypes");
    bool has_name = !json_is_false(field_value(wishes, "parameterNames"));
    bool has_value = !json_is_false(field_value(wishes, "parameterValues"));
    if (error_occurred(session_outline_variable(adapter->session, parameter, &format, &outline)))
        return;
    buffer_format(out, "%s%s%s%s%s", has_type ? outline.type : "", has_type && has_name ? " " : "",
                  has_name ? name : "", has_value && (has_type || has_name) ? " = " : "",
                  has_value ? outline.summary : "");
}

static void append_parameters(struct adapter *adapter, const struct frame_info *frame,
                              const json_t *arguments, struct buffer *out)
{
    AUTO_ARRAY variable_handle_array variables = {0};
    struct variable_info info;
    if (error_occurred(session_frame_variables(adapter->session, frame->handle, &variables)))
        return;
    buffer_append_char(out, '(');
    ARRAY_FOREACH(variable, &variables) {
        if (error_occurred(session_variable(adapter->session, *variable, &info)) ||
            !info.is_parameter)
            break;
        buffer_append_string(out, variable == variables.items ? "" : ", ");
        append_parameter(adapter, *variable, info.name, arguments, out);
    }
    buffer_append_char(out, ')');
    if (variables.count)
        session_release_variables(adapter->session, variables.items[0]);
}

static void put_name(struct adapter *adapter, const struct frame_info *frame,
                     const json_t *arguments, json_t *item)
{
    const json_t *format = field_value(arguments, "format");
    AUTO_BUFFER struct buffer name = {0};
    if (field_flag(format, "module") && frame->module)
        buffer_format(&name, "%s`", frame->module);
    if (frame->kind == FRAME_SIGNAL)
        buffer_append_string(&name, "<signal handler called>");
    else if (strcmp(frame->function, "??") == 0)
        buffer_format(&name, "0x%" PRIx64, frame->pc);
    else
        buffer_append_string(&name, frame->function);
    if (field_flag(format, "parameters"))
        append_parameters(adapter, frame, arguments, &name);
    if (field_flag(format, "line") && frame->file)
        buffer_format(&name, ", line %d", frame->line);
    field_put_text(item, "name", name.bytes);
}

/* Takes `source`, which may be NULL. */
static void describe_frame(struct adapter *adapter, const struct frame_info *frame, json_t *source,
                           const json_t *arguments, json_t *item)
{
    field_put_number(item, "id", frame_id(adapter, field_number(arguments, "threadId"), frame));
    put_name(adapter, frame, arguments, item);
    if (field_put(item, "source", source)) {
        client_put_line(adapter, item, frame->line);
        field_put_number(item, "column", adapter->client.first_column);
    } else {
        field_put_number(item, "line", 0);
        field_put_number(item, "column", 0);
        field_put_text(item, "presentationHint", "subtle");
    }
    field_put_address(item, "instructionPointerReference", frame->pc);
    field_put_text(item, "moduleId", frame->module_path);
}

/* A last row says why the stack ends early. It has no scopes. */
static void describe_problem(struct adapter *adapter, const char *problem, json_t *item)
{
    field_put_number(item, "id",
                     references_add(adapter, reference_within(adapter, NULL, REFERENCE_FRAME))->id);
    field_put_format(item, "name", "<%s>", problem);
    field_put_number(item, "line", 0);
    field_put_number(item, "column", 0);
    field_put_text(item, "presentationHint", "label");
}

/* The walk always starts at the innermost frame, since only then does it end at `main`. */
static struct error *list_frames(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    CLEANUP(backtrace_deinit) struct backtrace stack = {0};
    size_t first = field_number(arguments, "startFrame");
    size_t count = MIN(field_number(arguments, "levels") ?: MOST_FRAMES_SENT, MOST_FRAMES_SENT);
    struct backtrace_request request = {
        .first = 1,
        .ends_before_start = true,
        .count = first + count + MOST_FRAMES_COUNTED,
        .most_python = first + count + MOST_FRAMES_COUNTED,
        .with_hidden = field_flag(field_value(arguments, "format"), "includeAll")};
    TRY(thread_ids_enter(adapter, arguments, &request.thread));
    TRY(session_backtrace(adapter->session, &request, &stack));
    json_t *list = field_put(body, "stackFrames", json_array()), *source = NULL;
    const char *last_file = NULL;
    for (size_t index = first; index < MIN(first + count, stack.frames.count); index++) {
        struct frame_info *frame = &stack.frames.items[index];
        const char *file = frame->line > 0 ? frame->file : NULL;
        source = file == last_file ? json_incref(source) : client_describe_source(adapter, file);
        last_file = file;
        describe_frame(adapter, frame, source, arguments, field_add_item(list));
    }
    if (stack.problem && first <= stack.frames.count && stack.frames.count < first + count)
        describe_problem(adapter, stack.problem, field_add_item(list));
    field_put_number(body, "totalFrames", (int64_t)stack.frames.count + (stack.problem != NULL));
    return NULL;
}

static void add_scope(struct adapter *adapter, const struct reference *frame,
                      enum reference_kind kind, json_t *list)
{
    static const struct {
        const char *name, *hint;
    } scopes[] = {[REFERENCE_LOCALS] = {"Locals", "locals"},
                  [REFERENCE_GLOBALS] = {"Globals"},
                  [REFERENCE_REGISTERS] = {"Registers", "registers"},
                  [REFERENCE_COST] = {"Cost"}};
    json_t *item = field_add_item(list);
    field_put_text(item, "name", scopes[kind].name);
    field_put_text(item, "presentationHint", scopes[kind].hint);
    field_put_number(item, "variablesReference",
                     references_add(adapter, reference_within(adapter, frame, kind))->id);
    field_put_flag(item, "expensive", kind == REFERENCE_GLOBALS);
}

static struct error *list_scopes(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    struct reference *frame;
    TRY(references_find(adapter, field_number(arguments, "frameId"), true, &frame));
    json_t *list = field_put(body, "scopes", json_array());
    if (!frame->has_frame)
        return NULL;
    add_scope(adapter, frame, REFERENCE_LOCALS, list);
    if (adapter->stop.cost)
        add_scope(adapter, frame, REFERENCE_COST, list);
    add_scope(adapter, frame, REFERENCE_GLOBALS, list);
    add_scope(adapter, frame, REFERENCE_REGISTERS, list);
    return NULL;
}

static struct error *describe_exception(struct adapter *adapter, const json_t *arguments,
                                        json_t *body)
{
    if (!adapter->stop.exception || field_number(arguments, "threadId") != adapter->stop.thread_id)
        return error_of_kind(ERROR_NOT_FOUND, "the thread has not stopped for an exception");
    json_object_update(body, adapter->stop.exception);
    return NULL;
}

static const struct request_type requests[] = {
    {"stackTrace", "threadId:integer startFrame?count levels?count format?object",
     .run = list_frames, .flags = REQUEST_NEEDS_STOP,
     .capabilities = "supportsDelayedStackTraceLoading"},
    {"scopes", "frameId:integer", .run = list_scopes, .flags = REQUEST_NEEDS_STOP},
    {"exceptionInfo", "threadId:integer", .run = describe_exception, .flags = REQUEST_NEEDS_STOP,
     .capabilities = "supportsExceptionInfoRequest"},
    {0},
};
REQUEST_TABLE(requests);
