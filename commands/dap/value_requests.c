/* Evaluating expressions, and assigning to variables. */
#include "commands/dap/adapter_state.h"

#include "engine/machine_state.h"
#include "engine/variable_objects.h"

/* The most of a value that is copied to the clipboard. */
enum { CLIPBOARD_CHARACTERS = 1 << 20, CLIPBOARD_ELEMENTS = 1 << 16 };

static bool is_context(const json_t *arguments, const char *name)
{
    return strcmp(field_text(arguments, "context") ?: "", name) == 0;
}

static struct error *put_whole_value(struct adapter *adapter, variable_handle variable,
                                     struct format_options format, json_t *body)
{
    AUTO_FREE char *text = NULL;
    format.max_string = CLIPBOARD_CHARACTERS;
    format.max_elements = CLIPBOARD_ELEMENTS;
    format.max_depth = 0;
    TRY(session_format_variable(adapter->session, variable, &format, &text));
    field_put_text(body, "result", text);
    return NULL;
}

static struct error *evaluate_expression(struct adapter *adapter, const json_t *arguments,
                                         json_t *body)
{
    struct format_options format = reference_format(adapter, arguments);
    const char *text = field_text(arguments, "expression");
    struct reference value;
    TRY(references_enter(adapter, arguments, text, &value));
    uint64_t generation = session_generation(adapter->session);
    TRY(session_evaluate(adapter->session, reference_frame(&value), text,
                         is_context(arguments, "hover") ? EVALUATE_TO_LOOK : EVALUATE_TO_SHOW,
                         &value.variable));
    bool has_effects = generation != session_generation(adapter->session);
    value.expression = has_effects ? NULL : string_copy(text);
    /* A watch is evaluated again when the client is told of a change, which would never end. */
    if (has_effects && is_context(arguments, "repl"))
        adapter_invalidate(adapter, "variables");
    TRY(variable_lists_describe(adapter, value, &format, body, "result"));
    return is_context(arguments, "clipboard")
               ? put_whole_value(adapter, value.variable, format, body)
               : NULL;
}

static struct error *evaluate(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    bool is_expression = true;
    if (is_context(arguments, "repl"))
        TRY(debug_console_run(adapter, arguments, &is_expression));
    if (!is_expression)
        return NULL;
    struct error *error = evaluate_expression(adapter, arguments, body);
    target_streams_flush(adapter);
    return error;
}

static void tell_of_write(struct adapter *adapter, variable_handle variable)
{
    struct object_place place;
    adapter_invalidate(adapter, "variables");
    if (!adapter->client.has_memory_event ||
        error_occurred(session_variable_place(adapter->session, variable, &place)) ||
        !place.address)
        return;
    json_t *event = json_pack("{sisI}", "offset", 0, "count", (json_int_t)place.size);
    field_put_address(event, "memoryReference", place.address);
    adapter_send_later(adapter, "memory", event);
}

/* Takes `target`. The result of an expression may be a copy of a register, so it is found again. */
static struct error *assign(struct adapter *adapter, struct reference target,
                            const json_t *arguments, json_t *body)
{
    struct format_options format = reference_format(adapter, arguments);
    struct error *error = session_assign_variable(adapter->session, reference_frame(&target),
                                                  target.variable, field_text(arguments, "value"));
    if (error) {
        free(target.expression);
        return error;
    }
    tell_of_write(adapter, target.variable);
    variable_handle fresh;
    if (!target.parent &&
        !error_occurred(session_evaluate(adapter->session, reference_frame(&target),
                                         target.expression, EVALUATE_TO_LOOK, &fresh)))
        target.variable = fresh;
    return variable_lists_describe(adapter, target, &format, body, "value");
}

static struct error *set_variable(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    const char *name = field_text(arguments, "name");
    AUTO_FREE char *contents = NULL;
    struct reference *container, target;
    TRY(references_find(adapter, field_number(arguments, "variablesReference"), false, &container));
    TRY(variable_lists_find(adapter, container, name, &target));
    TRY(assign(adapter, target, arguments, body));
    if (container->kind != REFERENCE_REGISTERS)
        return NULL;
    adapter_invalidate(adapter, "stacks");
    TRY(session_describe_register(adapter->session, container->frame, name, &contents));
    field_put_text(body, "value", contents);
    return NULL;
}

static struct error *set_expression(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    const char *text = field_text(arguments, "expression");
    struct reference target;
    TRY(references_enter(adapter, arguments, text, &target));
    TRY(session_evaluate(adapter->session, reference_frame(&target), text, EVALUATE_TO_SHOW,
                         &target.variable));
    target.expression = string_copy(text);
    return assign(adapter, target, arguments, body);
}

static const struct request_type requests[] = {
    {"evaluate", "expression:text frameId?integer context?text format?object", .run = evaluate,
     .capabilities = "supportsEvaluateForHovers supportsClipboardContext"},
    {"setVariable", "variablesReference:integer name:text value:text format?object",
     .run = set_variable, .flags = REQUEST_NEEDS_STOP | REQUEST_SHOWS_ERROR,
     .capabilities = "supportsSetVariable"},
    {"setExpression", "expression:text value:text frameId?integer format?object",
     .run = set_expression, .flags = REQUEST_NEEDS_STOP | REQUEST_SHOWS_ERROR,
     .capabilities = "supportsSetExpression"},
    {0},
};
REQUEST_TABLE(requests);
