/* The request `variables`: the contents of scopes and of values. */
#include "commands/dap/adapter_state.h"

#include "commands/dap/previews.h"
#include "engine/focus.h"
#include "engine/machine_state.h"
#include "engine/program_contents.h"
#include "engine/variable_objects.h"

#include <inttypes.h>

/* A response has at most the first number of children, or the second if it was asked for so many.
 * One more variable then leads to the others. */
enum { MOST_UNASKED = 10000, MOST_ASKED = 100000, CHILDREN_BETWEEN_CHECKS = 256 };

struct child_listing {
    struct adapter *adapter;
    struct reference *container;
    struct format_options format;
    bool wants_named, wants_indexed;
    uint64_t start, count; /* 0 for all */
    json_t *list;
};

struct error *variable_lists_describe(struct adapter *adapter, struct reference value,
                                      const struct format_options *format, json_t *out,
                                      const char *key)
{
    CLEANUP(variable_outline_deinit) struct variable_outline outline = {0};
    struct object_place place;
    struct error *error = reference_outline(adapter, &value, format, &outline);
    if (error || !outline.child_count)
        free(value.expression);
    TRY(error);
    AUTO_FREE char *preview = preview_value(adapter->session, value.variable, &outline, format);
    AUTO_FREE char *type = adapter->client.has_types ? preview_type(outline.type) : NULL;
    field_put_text(out, key, preview);
    field_put_text(out, "type", type);
    field_put_number(out, "variablesReference",
                     outline.child_count ? references_add(adapter, value)->id : 0);
    uint64_t named_count = outline.is_indexed ? outline.named_count : outline.child_count;
    if (named_count)
        field_put_number(out, "namedVariables", (int64_t)MIN(named_count, INT32_MAX));
    if (outline.child_count > named_count)
        field_put_number(out, "indexedVariables",
                         (int64_t)MIN(outline.child_count - named_count, INT32_MAX));
    if (adapter->client.has_memory_references &&
        !error_occurred(session_variable_place(adapter->session, value.variable, &place)) &&
        (place.target || place.address))
        field_put_address(out, "memoryReference", place.target ?: place.address);
    return NULL;
}

/* The client names a child when it sets or watches it, so no two may have the same name. */
static json_t *add_named(const struct child_listing *listing, const char *name, uint64_t position)
{
    struct reference *container = listing->container;
    json_t *item = field_add_item(listing->list);
    container->positions = container->positions ?: json_object();
    field_put_text(item, "name", *name ? name : "<anonymous>");
    const json_t *taken = json_object_get(container->positions, field_text(item, "name"));
    if (taken && (uint64_t)json_integer_value(taken) != position)
        field_put_format(item, "name", "%s #%" PRIu64, field_text(item, "name"), position);
    field_put_number(container->positions, field_text(item, "name"), (int64_t)position);
    return item;
}

static json_t *add_plain(json_t *list, const char *name, const char *text)
{
    json_t *item = field_add_item(list);
    field_put_text(item, "name", name);
    field_put_text(item, "value", text);
    field_put_number(item, "variablesReference", 0);
    field_put(item, "presentationHint",
              json_pack("{sss[s]}", "kind", "virtual", "attributes", "readOnly"));
    return item;
}

/* Takes `value`. `is_evaluable` says whether its expression gives just that value. */
static void add_value(const struct child_listing *listing, const char *name, struct reference value,
                      bool is_evaluable)
{
    json_t *item = add_named(listing, name, value.position);
    field_put_text(item, "evaluateName", is_evaluable ? value.expression : NULL);
    AUTO_ERROR struct error *error =
        variable_lists_describe(listing->adapter, value, &listing->format, item, "value");
    if (!error)
        return;
    field_put_format(item, "value", "<%s>", error->message);
    field_put_number(item, "variablesReference", 0);
}

static struct reference child_of(const struct adapter *adapter, struct reference *container,
                                 uint64_t position, variable_handle variable)
{
    struct reference child = reference_within(adapter, container, REFERENCE_VALUE);
    child.parent = container;
    child.position = position;
    child.variable = variable;
    return child;
}

/* Lists the result of an expression, unless it has none. */
static void add_expression(const struct child_listing *listing, const char *name, const char *text,
                           uint64_t position)
{
    struct reference value =
        reference_within(listing->adapter, listing->container, REFERENCE_VALUE);
    if (error_occurred(session_evaluate(listing->adapter->session, reference_frame(&value), text,
                                        EVALUATE_TO_LOOK, &value.variable)))
        return;
    value.position = position;
    value.expression = string_copy(text);
    add_value(listing, name, value, true);
}

/* What the function that a step has left has returned, in the frame where the step ended. */
static void add_result(const struct child_listing *listing, uint64_t position)
{
    const struct adapter *adapter = listing->adapter;
    const uint64_t *id =
        table_find(&adapter->references.frames, (uint64_t)adapter->stop.thread_id << 32);
    const struct reference *frame =
        id ? adapter->references.items.items[*id - adapter->references.stale_count - 1] : NULL;
    if (!adapter->stop.result_number || !frame || frame->process != listing->container->process ||
        frame->frame.thread != listing->container->frame.thread ||
        frame->frame.index != listing->container->frame.index)
        return;
    AUTO_FREE char *name = string_format("%s returned", adapter->stop.returning_function ?: "call");
    AUTO_FREE char *text = string_format("$%" PRIu64, adapter->stop.result_number);
    add_expression(listing, name, text, position);
}

static struct error *list_locals(const struct child_listing *listing)
{
    struct session *session = listing->adapter->session;
    AUTO_ARRAY variable_handle_array locals = {0};
    AUTO_ARRAY ARRAY(const char *) names = {0};
    json_auto_t *counts = json_object();
    AUTO_ERROR struct error *error =
        session_frame_variables(session, listing->container->frame, &locals);
    if (error && error->kind != ERROR_UNAVAILABLE)
        return TAKE(error);
    add_result(listing, locals.count);
    ARRAY_FOREACH(local, &locals) {
        struct variable_info info;
        TRY(session_variable(session, *local, &info));
        ARRAY_PUSH(&names, info.name);
        field_put_number(counts, info.name, field_number(counts, info.name) + 1);
    }
    for (size_t index = 0; index < names.count; index++) {
        const char *name = names.items[index];
        struct reference value =
            child_of(listing->adapter, listing->container, index, locals.items[index]);
        bool is_visible = field_number(counts, name) < 2 ||
                          session_variable_is(session, &value.frame, value.variable, name);
        AUTO_FREE char *label = string_format(is_visible ? "%s" : "%s (shadowed)", name);
        value.expression = is_visible && *name ? string_copy(name) : NULL;
        add_value(listing, label, value, true);
    }
    return NULL;
}

/* The variables that are defined in the frame's source file, outside functions. */
static struct error *list_globals(const struct child_listing *listing)
{
    struct session *session = listing->adapter->session;
    CLEANUP(listed_names_deinit) listed_name_array names = {0};
    struct frame_info frame;
    TRY(session_describe_frame(session, listing->container->frame, &frame));
    if (!frame.file)
        return NULL;
    TRY(session_list_names(
        session, &(struct name_query){.file = frame.file, .wants_variables = true}, &names));
    ARRAY_FOREACH(name, &names) {
        add_expression(listing, name->name, name->name, name - names.items);
    }
    return NULL;
}

static void add_register(void *context, const char *name, const char *contents)
{
    const struct child_listing *listing = context;
    if (field_value(listing->container->positions, name) &&
        field_number(listing->container->positions, name) < 0)
        return;
    json_t *item = add_named(listing, name, 0);
    field_put_text(item, "value", contents);
    field_put_format(item, "evaluateName", "$%s", name);
    field_put_number(item, "variablesReference", 0);
    uint64_t number = strtoull(contents, NULL, 0);
    uint8_t byte;
    if (listing->adapter->client.has_memory_references &&
        session_read_memory(listing->adapter->session, number, &byte, 1))
        field_put_address(item, "memoryReference", number);
}

/* Marks a register as listed elsewhere. */
static void leave_out_register(void *context, const char *name, UNUSED const char *contents)
{
    struct reference *container = ((const struct child_listing *)context)->container;
    container->positions = container->positions ?: json_object();
    field_put_number(container->positions, name, -1);
}

static struct error *list_registers(struct child_listing *listing)
{
    struct adapter *adapter = listing->adapter;
    struct frame_handle frame = listing->container->frame;
    if (listing->container->kind == REFERENCE_VECTOR_REGISTERS) {
        TRY(session_each_register(adapter->session, frame, false, leave_out_register, listing));
        return session_each_register(adapter->session, frame, true, add_register, listing);
    }
    TRY(session_each_register(adapter->session, frame, false, add_register, listing));
    struct reference vectors =
        reference_within(adapter, listing->container, REFERENCE_VECTOR_REGISTERS);
    field_put_number(add_plain(listing->list, "Vector and floating-point", ""),
                     "variablesReference", references_add(adapter, vectors)->id);
    return NULL;
}

/* The members of a base class or of an anonymous member are named as those of its holder are. */
static char *name_child(struct adapter *adapter, struct child_naming *naming,
                        const struct reference *child, const char *label, bool *is_evaluable)
{
    *is_evaluable = *label && *label != '<';
    return *is_evaluable ? session_child_expression(adapter->session, naming, child->variable,
                                                    child->position)
                         : string_copy(naming->parent);
}

/* An element that cannot be reached ends the list, since no later one can be. */
static struct error *list_range(const struct child_listing *listing, uint64_t first, uint64_t end,
                                uint64_t named_count)
{
    struct adapter *adapter = listing->adapter;
    struct reference *container = listing->container;
    struct child_naming naming = {reference_frame(container), .parent = container->expression};
    for (uint64_t position = first; position < end; position++) {
        struct reference child = child_of(adapter, container, position, 0);
        struct variable_info info;
        bool is_evaluable;
        if ((position - first + 1) % CHILDREN_BETWEEN_CHECKS == 0)
            TRY(adapter_check_cancelled(adapter));
        AUTO_ERROR struct error *error =
            session_variable_child_by_key(adapter->session, container->variable, position,
                                          &child.variable)
                ?: session_variable(adapter->session, child.variable, &info);
        if (error) {
            AUTO_FREE char *text = string_format("<%s>", error->message);
            add_plain(listing->list, "<unreadable>", text);
            if (position >= named_count)
                break;
            continue;
        }
        child.expression = name_child(adapter, &naming, &child, info.name, &is_evaluable);
        add_value(listing, info.name, child, is_evaluable);
    }
    return NULL;
}

static struct error *list_children(struct child_listing *listing)
{
    struct adapter *adapter = listing->adapter;
    CLEANUP(variable_outline_deinit) struct variable_outline outline = {0};
    uint64_t first = 0;
    if (listing->container->kind == REFERENCE_REST) {
        first = listing->container->position;
        TRY(references_find(adapter, listing->container->parent->id, false, &listing->container));
    }
    TRY(reference_outline(adapter, listing->container, &listing->format, &outline));
    uint64_t named_count = outline.is_indexed ? outline.named_count : outline.child_count;
    uint64_t end = listing->wants_indexed ? outline.child_count : named_count;
    first = MIN(MAX(first, listing->wants_named ? 0 : named_count) + listing->start, end);
    end = first + MIN(end - first, listing->count ?: UINT64_MAX);
    uint64_t cut = first + MIN(end - first, listing->count ? MOST_ASKED : MOST_UNASKED);
    TRY(list_range(listing, first, cut, named_count));
    if (cut == end)
        return NULL;
    struct reference rest = reference_within(adapter, listing->container, REFERENCE_REST);
    AUTO_FREE char *text = string_format("%" PRIu64 " more", outline.child_count - cut);
    rest.parent = listing->container;
    rest.position = cut;
    field_put_number(add_plain(listing->list, "...", text), "variablesReference",
                     references_add(adapter, rest)->id);
    return NULL;
}

static struct error *list_scope(struct child_listing *listing)
{
    switch (listing->container->kind) {
    case REFERENCE_LOCALS:
        return list_locals(listing);
    case REFERENCE_GLOBALS:
        return list_globals(listing);
    case REFERENCE_COST:
        json_array_extend(listing->list, listing->adapter->stop.cost);
        return NULL;
    default:
        return list_registers(listing);
    }
}

/* A scope is short, so all of it is listed and then cut to the page. */
static struct error *list_any(struct child_listing *listing)
{
    enum reference_kind kind = listing->container->kind;
    if (kind == REFERENCE_VALUE || kind == REFERENCE_REST)
        return list_children(listing);
    if (listing->wants_named)
        TRY(list_scope(listing));
    for (size_t index = json_array_size(listing->list); index-- > 0;)
        if (index < listing->start || (listing->count && index - listing->start >= listing->count))
            json_array_remove(listing->list, index);
    return NULL;
}

static struct error *list_variables(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    const char *filter = field_text(arguments, "filter");
    struct child_listing listing = {.adapter = adapter,
                                    .format = reference_format(adapter, arguments),
                                    .wants_named = !filter || strcmp(filter, "named") == 0,
                                    .wants_indexed = !filter || strcmp(filter, "indexed") == 0,
                                    .start = field_number(arguments, "start"),
                                    .count = field_number(arguments, "count"),
                                    .list = field_put(body, "variables", json_array())};
    if (!listing.wants_named && !listing.wants_indexed)
        return error_of_kind(ERROR_USAGE, "\"filter\" must be \"indexed\" or \"named\"");
    TRY(references_find(adapter, field_number(arguments, "variablesReference"), false,
                        &listing.container));
    return list_any(&listing);
}

/* Lists the one child again, which also gives its expression. */
struct error *variable_lists_find(struct adapter *adapter, struct reference *container,
                                  const char *name, struct reference *result)
{
    json_auto_t *list = json_array();
    if (container->kind == REFERENCE_REST)
        TRY(references_find(adapter, container->parent->id, false, &container));
    bool is_value = container->kind == REFERENCE_VALUE;
    struct child_listing listing = {adapter, container, reference_format(adapter, NULL),
                                    true,    true,      .list = list};
    if (is_value && field_value(container->positions, name)) {
        listing.start = field_number(container->positions, name);
        listing.count = 1;
    }
    TRY(list_any(&listing));
    const json_t *item = NULL;
    for (size_t index = 0; index < json_array_size(list) && !item; index++)
        if (strcmp(field_text(json_array_get(list, index), "name"), name) == 0)
            item = json_array_get(list, index);
    if (!item || !field_value(container->positions, name))
        return error_of_kind(ERROR_NOT_FOUND, "there is no variable %s here", name);
    const char *expression = field_text(item, "evaluateName");
    *result = child_of(adapter, container, field_number(container->positions, name), 0);
    if (expression && !is_value) {
        result->parent = NULL;
        TRY(session_evaluate(adapter->session, reference_frame(result), expression,
                             EVALUATE_TO_LOOK, &result->variable));
    } else {
        TRY(reference_child(adapter, container, result->position, &result->variable));
    }
    result->expression = string_copy(expression);
    return NULL;
}

static const struct request_type requests[] = {
    {"variables", "variablesReference:integer filter?text start?count count?count format?object",
     .run = list_variables, .flags = REQUEST_NEEDS_STOP,
     .capabilities = "supportsValueFormattingOptions"},
    {0},
};
REQUEST_TABLE(requests);
