/* Breakpoints on lines, functions and instructions. */
#include "commands/dap/adapter_state.h"

#include "commands/dbx/handler_syntax.h"
#include "engine/code_places.h"
#include "engine/running.h"

#include <inttypes.h>

enum { MOST_BREAKPOINTS = 10000, MOST_LOCATED_LINES = 10000 };

static struct error *draft_line(struct adapter *adapter, struct client_breakpoint *breakpoint,
                                struct handler_request *request)
{
    free(breakpoint->source_name);
    breakpoint->source_name = string_copy(client_name_source(adapter, breakpoint->path)->name);
    request->event.kind = "at";
    request->event.name = breakpoint->source_name;
    return client_line_of(adapter, breakpoint->asked, "line", &request->event.line);
}

static struct error *draft_instruction(const json_t *asked, struct handler_draft *draft)
{
    struct handler_request *request = &draft->request;
    uint64_t address;
    TRY(field_address(asked, "instructionReference", &address));
    request->event.kind = "at";
    request->by_instruction = true;
    request->event.expression = request->typed =
        handler_draft_keep(draft, string_format("0x%" PRIx64, address));
    return NULL;
}

/* gdb's adapter takes FILE:LINE for a function. */
static bool names_line(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
}

struct error *breakpoint_requests_draft(struct adapter *adapter,
                                        struct client_breakpoint *breakpoint,
                                        struct handler_draft *draft)
{
    if (breakpoint->group == BREAKPOINTS_SOURCE)
        return draft_line(adapter, breakpoint, &draft->request);
    if (breakpoint->group == BREAKPOINTS_INSTRUCTION)
        return draft_instruction(breakpoint->asked, draft);
    const char *name = field_text(breakpoint->asked, "name");
    const char *text =
        handler_draft_keep(draft, string_format("%s %s", names_line(name) ? "at" : "in", name));
    return handler_syntax_parse(adapter->session, text, draft);
}

static struct error *replace(struct adapter *adapter, enum breakpoint_group group, const char *path,
                             const json_t *asked, const char *shape, json_t *body)
{
    if (json_array_size(asked) > MOST_BREAKPOINTS)
        return error_of_kind(ERROR_USAGE, "a request may set at most %d breakpoints",
                             MOST_BREAKPOINTS);
    for (size_t index = 0; index < json_array_size(asked); index++)
        TRY(error_prefix(fields_check(json_array_get(asked, index), shape), "breakpoint %zu",
                         index + 1));
    client_breakpoints_replace(adapter, group, path, asked, body);
    return NULL;
}

static struct error *set_lines(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    AUTO_FREE char *path = NULL;
    json_auto_t *of_lines = json_array();
    const json_t *lines = field_value(arguments, "lines");
    TRY(client_path_of(adapter, field_value(arguments, "source"), &path));
    for (size_t index = 0; index < json_array_size(lines); index++)
        json_object_set(field_add_item(of_lines), "line", json_array_get(lines, index));
    return replace(adapter, BREAKPOINTS_SOURCE, path,
                   field_value(arguments, "breakpoints") ?: of_lines, "line:integer", body);
}

static struct error *set_functions(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    return replace(adapter, BREAKPOINTS_FUNCTION, NULL, field_value(arguments, "breakpoints"),
                   "name:text", body);
}

static struct error *set_instructions(struct adapter *adapter, const json_t *arguments,
                                      json_t *body)
{
    return replace(adapter, BREAKPOINTS_INSTRUCTION, NULL, field_value(arguments, "breakpoints"),
                   "instructionReference:text offset?integer", body);
}

static struct error *set_data(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    session_hold(adapter->session);
    return replace(adapter, BREAKPOINTS_DATA, NULL, field_value(arguments, "breakpoints"),
                   "dataId:text accessType?text", body);
}

/* The first line from `line` on that has code, or 0. */
static int next_line_with_code(struct session *session, const char *file, int line)
{
    AUTO_ARRAY line_code_array found = {0};
    int next = 0;
    session_find_line_code(session, (struct source_position){file, line}, &found);
    ARRAY_FOREACH(code, &found)
        if (code->source.line >= line && (!next || code->source.line < next))
            next = code->source.line;
    return next;
}

static struct error *list_locations(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    AUTO_FREE char *path = NULL;
    int line, last;
    TRY(client_path_of(adapter, field_value(arguments, "source"), &path));
    TRY(client_line_of(adapter, arguments, "line", &line));
    TRY(client_line_of(adapter, arguments, field_value(arguments, "endLine") ? "endLine" : "line",
                       &last));
    const char *file = client_name_source(adapter, path)->name;
    json_t *list = field_put(body, "breakpoints", json_array());
    while ((line = next_line_with_code(adapter->session, file, line)) && line <= last &&
           json_array_size(list) < MOST_LOCATED_LINES) {
        TRY(adapter_check_cancelled(adapter));
        client_put_line(adapter, field_add_item(list), line++);
    }
    return NULL;
}

static const struct request_type requests[] = {
    {"setBreakpoints", "source:object breakpoints?objects lines?list", .run = set_lines,
     .capabilities =
         "supportsConditionalBreakpoints supportsHitConditionalBreakpoints supportsLogPoints"},
    {"setFunctionBreakpoints", "breakpoints:objects", .run = set_functions,
     .capabilities = "supportsFunctionBreakpoints"},
    {"setInstructionBreakpoints", "breakpoints:objects", .run = set_instructions,
     .capabilities = "supportsInstructionBreakpoints"},
    {"setDataBreakpoints", "breakpoints:objects", .run = set_data,
     .capabilities = "supportsDataBreakpoints"},
    {"breakpointLocations", "source:object line:count endLine?count", .run = list_locations,
     .capabilities = "supportsBreakpointLocationsRequest"},
    {0},
};
REQUEST_TABLE(requests);
