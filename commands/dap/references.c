/* The IDs of frames and of containers of variables last until the target runs, and are not used
 * again. The engine's handles may go stale sooner, as when another process is selected. So a
 * reference keeps the way to its value, and finds it again. */
#include "commands/dap/adapter_state.h"

#include "commands/dbx/value_commands.h"
#include "engine/process_list.h"
#include "engine/variable_objects.h"

#include <inttypes.h>

enum {
    MOST_STALE_IDS = 1 << 30, /* after which they start again, since they must fit 31 bits */
    MOST_COUNTED = 1 << 17,   /* elements of a list that does not keep its length */
};

struct reference *references_add(struct adapter *adapter, struct reference reference)
{
    struct reference_table *table = &adapter->references;
    reference.id = table->stale_count + (int)table->items.count + 1;
    return *ARRAY_PUSH(&table->items, memory_copy(&reference, sizeof reference));
}

void references_clear(struct adapter *adapter)
{
    struct reference_table *table = &adapter->references;
    int stale_count = table->stale_count + (int)table->items.count;
    ARRAY_FOREACH(each, &table->items) {
        free((*each)->expression);
        json_decref((*each)->positions);
        free(*each);
    }
    ARRAY_DEINIT(&table->items);
    table_deinit(&table->frames);
    *table = (struct reference_table){.stale_count = stale_count % MOST_STALE_IDS};
}

struct reference reference_within(const struct adapter *adapter, const struct reference *context,
                                  enum reference_kind kind)
{
    struct reference result = {.kind = kind, .process = session_current_process(adapter->session)};
    if (context) {
        result.has_frame = context->has_frame;
        result.frame = context->frame;
    }
    return result;
}

struct error *references_find(struct adapter *adapter, int64_t id, bool is_frame,
                              struct reference **result)
{
    const struct reference_table *table = &adapter->references;
    const char *noun = is_frame ? "frame" : "variable";
    if (id > 0 && id <= table->stale_count)
        return error_of_kind(ERROR_NOT_FOUND, "the %s is gone, as the program has run since", noun);
    uint64_t index = (uint64_t)id - (uint64_t)table->stale_count - 1;
    struct reference *found = index < table->items.count ? table->items.items[index] : NULL;
    if (!found || (found->kind == REFERENCE_FRAME) != is_frame)
        return error_of_kind(ERROR_NOT_FOUND, "there is no %s %" PRId64, noun, id);
    if (found->process != session_current_process(adapter->session))
        TRY(session_select_process(adapter->session, found->process));
    found->frame = session_renew_frame(adapter->session, found->frame);
    *result = found;
    return NULL;
}

/* Some clients send 0 when they have no frame. */
struct error *references_enter(struct adapter *adapter, const json_t *arguments, const char *text,
                               struct reference *value)
{
    struct reference *frame = NULL;
    if (session_state(adapter->session) == SESSION_RUNNING)
        return error_of_kind(ERROR_STATE, "the program is running; pause it first");
    if (field_number(arguments, "frameId"))
        TRY(references_find(adapter, field_number(arguments, "frameId"), true, &frame));
    *value = reference_within(adapter, frame, REFERENCE_VALUE);
    if (!frame && strcmp(field_text(arguments, "context") ?: "", "repl") != 0)
        value->has_frame = session_is_global(adapter->session, text);
    return NULL;
}

const struct frame_handle *reference_frame(const struct reference *reference)
{
    return reference && reference->has_frame ? &reference->frame : NULL;
}

struct format_options reference_format(const struct adapter *adapter, const json_t *arguments)
{
    struct format_options format = print_default_format(adapter->dbx);
    format.multiline = false;
    format.width = 0;
    if (field_flag(field_value(arguments, "format"), "hex"))
        format.base = 16;
    return format;
}

static bool is_held(struct session *session, const struct reference *value)
{
    return !error_occurred(session_variable(session, value->variable, &(struct variable_info){0}));
}

/* An expression that is evaluated again must not repeat its effects. */
static struct error *find_again(struct adapter *adapter, struct reference *value)
{
    if (is_held(adapter->session, value))
        return NULL;
    value->frame = session_renew_frame(adapter->session, value->frame);
    if (value->parent)
        return reference_child(adapter, value->parent, value->position, &value->variable);
    if (!value->expression)
        return error_of_kind(ERROR_NOT_FOUND, "the value is gone; evaluate it again");
    return session_evaluate(adapter->session, reference_frame(value), value->expression,
                            EVALUATE_TO_LOOK, &value->variable);
}

struct error *reference_outline(struct adapter *adapter, struct reference *value,
                                const struct format_options *format,
                                struct variable_outline *result)
{
    struct format_options counting = *format;
    TRY(find_again(adapter, value));
    TRY(session_outline_variable(adapter->session, value->variable, format, result));
    if (!result->has_more)
        return NULL;
    variable_outline_deinit(result);
    counting.children.wanted = MOST_COUNTED;
    return session_outline_variable(adapter->session, value->variable, &counting, result);
}

struct error *reference_child(struct adapter *adapter, struct reference *container,
                              uint64_t position, variable_handle *result)
{
    struct session *session = adapter->session;
    if (container->kind == REFERENCE_VALUE) {
        CLEANUP(variable_outline_deinit) struct variable_outline outline = {0};
        struct format_options format = reference_format(adapter, NULL);
        if (!is_held(session, container))
            TRY(reference_outline(adapter, container, &format, &outline));
        return session_variable_child_by_key(session, container->variable, position, result);
    }
    AUTO_ARRAY variable_handle_array locals = {0};
    TRY(session_frame_variables(session, session_renew_frame(session, container->frame), &locals));
    if (position >= locals.count)
        return error_of_kind(ERROR_NOT_FOUND, "the variable is no longer in scope");
    *result = locals.items[position];
    return NULL;
}
