/* The breakpoints that the client has set. Each is a handler of the session once there is a
 * program. One that the client sends again unchanged keeps its handler, and so its count. */
#include "commands/dap/adapter_state.h"

#include "commands/dbx/event_syntax.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/focus.h"

static struct error *parse_hit_condition(const char *text, struct handler_request *request)
{
    static const char *const operators[] = {">=", "<=", "==", ">", "<", "=", "%", ""};
    AUTO_FREE char *copy = string_copy(text);
    const char *const *sign = operators;
    char *rest = text_trim(copy);
    uint64_t count;
    while (!text_starts_with(rest, *sign))
        sign++;
    rest = text_trim(rest + strlen(*sign));
    if (**sign == '%' && strstr(rest, "==") && strcmp(text_trim(strstr(rest, "==") + 2), "0") == 0)
        *strstr(rest, "==") = '\0';
    bool is_strict = strcmp(*sign, "<") == 0 || strcmp(*sign, ">") == 0;
    bool may_be_zero = **sign == '>' || !**sign;
    if (error_occurred(
            units_parse_count(text_trim(rest), may_be_zero ? 0 : 1 + is_strict, INT64_MAX, &count)))
        return error_of_kind(ERROR_USAGE,
                             "\"%s\" is not a hit count; write N, >= N, > N, == N, <= N, < N or "
                             "%% N, where the first hit is 1",
                             text);
    if (**sign == '%')
        request->limit = count;
    else if (**sign == '<')
        request->times = count - is_strict;
    else
        request->ignore_count = is_strict ? count : MAX(count, 1) - 1;
    if (**sign == '=')
        request->times = 1;
    return NULL;
}

static struct error *add_modifiers(const json_t *asked, struct handler_request *request)
{
    const char *message = field_text(asked, "logMessage");
    request->condition = field_words(asked, "condition") ?: request->condition;
    if (field_words(asked, "hitCondition"))
        TRY(parse_hit_condition(field_text(asked, "hitCondition"), request));
    if (!message || !*message)
        return NULL;
    request->action = HANDLER_WHEN;
    return log_points_check(message);
}

static struct error *make_handler(struct adapter *adapter, struct client_breakpoint *breakpoint)
{
    CLEANUP(handler_draft_deinit) struct handler_draft draft = {.session = adapter->session};
    if (field_flag(adapter->configuration.arguments, "noDebug"))
        return error_format("the program runs without debugging");
    if (breakpoint->group == BREAKPOINTS_FILTER) {
        TRY(exception_filters_draft(breakpoint->asked, &draft));
    } else {
        TRY(fields_check(breakpoint->asked, "condition?text hitCondition?text logMessage?text"));
        TRY(breakpoint->group == BREAKPOINTS_DATA
                ? data_breakpoints_draft(adapter, breakpoint->asked, &draft)
                : breakpoint_requests_draft(adapter, breakpoint, &draft));
        TRY(add_modifiers(breakpoint->asked, &draft.request));
    }
    return draft.request.event.kind
               ? session_add_handler(adapter->session, &draft.request, &breakpoint->handler)
               : NULL;
}

static void arm(struct adapter *adapter, struct client_breakpoint *breakpoint)
{
    if (breakpoint->handler || !adapter->configuration.arguments)
        return;
    AUTO_ERROR struct error *error = make_handler(adapter, breakpoint);
    free(breakpoint->problem);
    breakpoint->problem = error ? string_copy(error->message) : NULL;
}

/* For a source breakpoint, the line that it has moved to; for another, the first place. */
static void put_place(const struct adapter *adapter, const struct client_breakpoint *breakpoint,
                      const handler_location_array *locations, json_t *out)
{
    const struct handler_location *first = locations->items;
    ARRAY_FOREACH(location, locations)
        if (location->file && (!first->file || (breakpoint->path && location->line < first->line)))
            first = location;
    if (first->line > 0 &&
        (field_put(out, "source", client_describe_source(adapter, first->file)) ||
         breakpoint->path))
        client_put_line(adapter, out, first->line);
    if (session_pid(adapter->session))
        field_put_address(out, "instructionReference", first->address);
}

static void put_pending(struct adapter *adapter, const struct client_breakpoint *breakpoint,
                        json_t *out)
{
    const char *namesake = breakpoint->path && breakpoint->handler
                               ? client_name_source(adapter, breakpoint->path)->namesake
                               : NULL;
    if (!breakpoint->handler)
        field_put_text(out, "message", "the program has not been loaded yet");
    else if (namesake)
        field_put_format(out, "message",
                         "the program was built from %s; if that is this file, add \"sourceMap\" "
                         "to the configuration",
                         namesake);
    else
        field_put_format(out, "message", "no code that is loaded so far has this %s",
                         breakpoint->path ? "file" : "function");
}

static json_t *describe(struct adapter *adapter, const struct client_breakpoint *breakpoint)
{
    AUTO_ARRAY handler_location_array locations = {0};
    bool has_place = breakpoint->group != BREAKPOINTS_FILTER && breakpoint->handler &&
                     session_handler_locations(adapter->session, breakpoint->handler, &locations);
    bool is_pending = !adapter->configuration.arguments || (has_place && !locations.count);
    json_t *out = json_object();
    field_put_number(out, "id", breakpoint->id);
    field_put_flag(out, "verified", !is_pending && !breakpoint->problem);
    if (breakpoint->path)
        field_put_number(out, "line", field_number(breakpoint->asked, "line"));
    if (breakpoint->problem || is_pending)
        field_put_text(out, "reason", breakpoint->problem ? "failed" : "pending");
    if (breakpoint->problem)
        field_put_text(out, "message", breakpoint->problem);
    else if (is_pending)
        put_pending(adapter, breakpoint, out);
    else if (locations.count)
        put_place(adapter, breakpoint, &locations, out);
    return out;
}

static void breakpoint_deinit(struct client_breakpoint *breakpoint)
{
    json_decref(breakpoint->asked);
    json_decref(breakpoint->told);
    free(breakpoint->path);
    free(breakpoint->source_name);
    free(breakpoint->problem);
}

/* Takes the breakpoint out of `list`, and leaves one with no ID in its place. */
static bool take_equal(struct client_breakpoint *list, size_t count, const json_t *asked,
                       struct client_breakpoint *result)
{
    for (struct client_breakpoint *old = list; count--; old++) {
        if (old->id && json_equal(old->asked, asked)) {
            *result = *old;
            *old = (struct client_breakpoint){0};
            return true;
        }
    }
    return false;
}

/* The old handlers go before the new ones come, since they may hold debug registers. */
void client_breakpoints_replace(struct adapter *adapter, enum breakpoint_group group,
                                const char *path, const json_t *asked, json_t *body)
{
    AUTO_ARRAY ARRAY(struct client_breakpoint) old = {0};
    size_t kept = 0;
    ARRAY_FOREACH(each, &adapter->breakpoints) {
        if (each->group == group && (!path || strcmp(each->path, path) == 0))
            ARRAY_PUSH(&old, *each);
        else
            adapter->breakpoints.items[kept++] = *each;
    }
    adapter->breakpoints.count = kept;
    for (size_t index = 0; index < json_array_size(asked); index++) {
        json_t *item = json_array_get(asked, index);
        struct client_breakpoint next;
        if (!take_equal(old.items, old.count, item, &next))
            next = (struct client_breakpoint){++adapter->last_breakpoint_id, group,
                                              json_incref(item), .path = string_copy(path)};
        ARRAY_PUSH(&adapter->breakpoints, next);
    }
    ARRAY_FOREACH(each, &old) {
        session_delete_handler(adapter->session, each->handler);
        breakpoint_deinit(each);
    }
    json_t *list = field_put(body, "breakpoints", json_array());
    for (size_t index = kept; index < adapter->breakpoints.count; index++) {
        struct client_breakpoint *breakpoint = &adapter->breakpoints.items[index];
        arm(adapter, breakpoint);
        json_decref(breakpoint->told);
        json_array_append(list, breakpoint->told = describe(adapter, breakpoint));
    }
}

/* The client does not know of the filters that stand in for its own. */
static void tell(struct adapter *adapter, const char *reason,
                 const struct client_breakpoint *breakpoint)
{
    if (breakpoint->group != BREAKPOINTS_FILTER || adapter->signals.is_set)
        adapter_send_later(adapter, "breakpoint",
                           json_pack("{sssO}", "reason", reason, "breakpoint", breakpoint->told));
}

/* A library that has been loaded may know the file of a breakpoint by another path. */
static bool is_misnamed(struct adapter *adapter, const struct client_breakpoint *breakpoint)
{
    const struct source_naming *naming =
        breakpoint->source_name ? client_name_source(adapter, breakpoint->path) : NULL;
    return naming && naming->is_found && strcmp(naming->name, breakpoint->source_name) != 0;
}

static void update(struct adapter *adapter, struct client_breakpoint *breakpoint)
{
    if (is_misnamed(adapter, breakpoint)) {
        session_delete_handler(adapter->session, breakpoint->handler);
        breakpoint->handler = 0;
    }
    /* A condition may name what a library brings, but an address may now mean something else. */
    if (!breakpoint->problem || breakpoint->group != BREAKPOINTS_DATA)
        arm(adapter, breakpoint);
    json_auto_t *now = describe(adapter, breakpoint);
    if (json_equal(now, breakpoint->told))
        return;
    json_decref(breakpoint->told);
    breakpoint->told = json_incref(now);
    tell(adapter, "changed", breakpoint);
}

void client_breakpoints_prune(struct adapter *adapter)
{
    for (size_t index = adapter->breakpoints.count; index-- > 0;) {
        struct client_breakpoint *breakpoint = &adapter->breakpoints.items[index];
        if (!breakpoint->handler ||
            session_handler(adapter->session, breakpoint->handler, &(struct handler_info){0}))
            continue;
        tell(adapter, "removed", breakpoint);
        breakpoint_deinit(breakpoint);
        ARRAY_REMOVE(&adapter->breakpoints, index);
    }
}

void client_breakpoints_update(struct adapter *adapter)
{
    client_breakpoints_prune(adapter);
    ARRAY_FOREACH(breakpoint, &adapter->breakpoints)
        update(adapter, breakpoint);
}

void client_breakpoints_rewind(struct adapter *adapter)
{
    ARRAY_FOREACH(breakpoint, &adapter->breakpoints) {
        const char *text = field_words(breakpoint->asked, "hitCondition");
        struct handler_request counts = {0};
        if (!breakpoint->handler || !text || error_occurred(parse_hit_condition(text, &counts)))
            continue;
        session_set_handler_ignore_count(adapter->session, breakpoint->handler,
                                         counts.ignore_count);
        session_set_handler_times(adapter->session, breakpoint->handler, counts.times);
        session_enable_handler(adapter->session, breakpoint->handler, true);
    }
}

/* A watch cannot be made again, as its frame is gone; the engine carries it into the next run. */
void client_breakpoints_release(struct adapter *adapter)
{
    ARRAY_FOREACH(breakpoint, &adapter->breakpoints) {
        if (breakpoint->group == BREAKPOINTS_DATA || breakpoint->group == BREAKPOINTS_INSTRUCTION)
            continue;
        session_delete_handler(adapter->session, breakpoint->handler);
        breakpoint->handler = 0;
    }
}

void client_breakpoints_deinit(struct adapter *adapter)
{
    ARRAY_FOREACH(breakpoint, &adapter->breakpoints)
        breakpoint_deinit(breakpoint);
    ARRAY_DEINIT(&adapter->breakpoints);
}

const struct client_breakpoint *client_breakpoint_of(const struct adapter *adapter, int handler)
{
    ARRAY_FOREACH(breakpoint, &adapter->breakpoints)
        if (handler && breakpoint->handler == handler)
            return breakpoint;
    return NULL;
}
