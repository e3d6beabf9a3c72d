#include "engine/variables.h"

#include "debugger/values/children.h"
#include "debugger/values/declaration.h"
#include "debugger/values/pattern.h"
#include "debugger/values/variable.h"
#include "engine/machine_state.h"
#include "engine/session_state.h"

/* Its value is the result of `expression`; or the child at `position` of `parent`; or else the
 * variable at `position` in `frame`. */
struct held_variable {
    variable_handle handle;
    struct variable_info info; /* owns its name */
    struct expression *expression;
    struct held_variable *parent;
    struct frame_handle frame;
    uint64_t position;

    uint64_t generation; /* of the process, when the members below were found */
    struct value value;
    struct children_options listing;
    bool has_children;
    struct children children;
};

void session_release_variables(struct session *session, variable_handle first)
{
    struct variable_table *table = &session->variables;
    while (table->held.count && (*ARRAY_LAST(&table->held))->handle >= first) {
        struct held_variable *variable = table->held.items[--table->held.count];
        expression_destroy(variable->expression);
        free((char *)variable->info.name);
        free(variable);
    }
    if (table->held.count)
        return;
    value_context_deinit(&table->values);
    type_pool_deinit(&table->types);
    ARRAY_DEINIT(&table->held);
    *table = (struct variable_table){.last_handle = table->last_handle};
}

/* Adds `variable` to the table, which takes over its name and its expression. */
static variable_handle hold(struct session *session, struct held_variable variable)
{
    variable.handle = ++session->variables.last_handle;
    variable.generation = session_generation(session);
    variable.info.kind = type_bare(variable.value.type)->kind;
    ARRAY_PUSH(&session->variables.held, memory_copy(&variable, sizeof variable));
    return variable.handle;
}

static struct error *list_frame(struct session *session, struct frame_handle handle,
                                frame_variable_array *result)
{
    struct variable_table *table = &session->variables;
    const struct frame *frame;
    TRY(frames_find(session, handle, &frame));
    if (!frame->source.has_die && frame->kind != FRAME_PYTHON)
        return error_of_kind(ERROR_UNAVAILABLE, "%s has no debug information; compile with -g",
                             frame_function_name(frame));
    table->types.process = table->values.process = frame->thread->process;
    table->values.types = &table->types;
    variable_list(&table->values, frame, VARIABLE_PARAMETERS_AND_LOCALS, result);
    return NULL;
}

static struct error *open_children(struct held_variable *variable)
{
    if (!variable->has_children)
        TRY(children_open(&variable->children, &variable->value, &variable->listing));
    variable->has_children = true;
    return NULL;
}

static struct error *find_child(struct held_variable *parent, uint64_t position,
                                struct value_child *child)
{
    TRY(open_children(parent));
    if (position >= parent->children.count)
        return error_of_kind(ERROR_NOT_FOUND, "%s has no such child", parent->info.name);
    return children_at(&parent->children, position, child);
}

/* If the child is an entry of a map whose key is short to write, replaces it with the mapped value.
 * Returns the key's text then, and otherwise NULL. */
static char *take_key(const struct held_variable *parent, struct value_child *child)
{
    enum { MOST_KEY_CHARACTERS = 100 };
    const struct value_view *view = parent->children.viewed.view;
    struct value key, mapped;
    if (child->kind != CHILD_ELEMENT || !view || !view->split_entry ||
        !view->split_entry(&child->value, &key, &mapped))
        return NULL;
    AUTO_FREE char *text =
        format_summary(&key, &(struct format_options){.max_string = MOST_KEY_CHARACTERS});
    if (!type_is_scalar(key.type) && *text != '"')
        return NULL;
    child->value = mapped;
    return TAKE(text);
}

/* An assignment or a call may have changed a register that holds the value, or a pointer that leads
 * to it. */
static struct error *refresh(struct session *session, struct held_variable *variable)
{
    AUTO_ARRAY frame_variable_array listed = {0};
    struct value_child child = {0};
    if (variable->generation == session_generation(session))
        return NULL;
    if (variable->parent) {
        TRY(refresh(session, variable->parent));
        TRY(find_child(variable->parent, variable->position, &child));
        if (variable->info.is_keyed)
            free(take_key(variable->parent, &child));
        variable->value = child.value;
    } else if (!variable->expression) {
        TRY(list_frame(session, variable->frame, &listed));
        if (variable->position >= listed.count ||
            strcmp(listed.items[variable->position].name, variable->info.name) != 0)
            return error_of_kind(ERROR_NOT_FOUND, "%s is no longer in scope", variable->info.name);
        variable->value = listed.items[variable->position].value;
    }
    variable->has_children = false;
    variable->generation = session_generation(session);
    return NULL;
}

static int compare_handle(const void *handle, const void *entry)
{
    return COMPARE(*(const variable_handle *)handle,
                   (*(struct held_variable *const *)entry)->handle);
}

static struct held_variable *look_up(const struct variable_table *table, variable_handle handle)
{
    struct held_variable **entry = ARRAY_SEARCH(&table->held, &handle, compare_handle);
    return entry ? *entry : NULL;
}

static struct error *find(struct session *session, variable_handle handle,
                          struct held_variable **result)
{
    *result = look_up(&session->variables, handle);
    if (!*result)
        return error_of_kind(ERROR_NOT_FOUND, "the variable is gone, as the program has run since");
    if ((*result)->value.context->cache)
        (*result)->value.context->cache->deadline_ns = 0;
    return refresh(session, *result);
}

struct error *variables_value(struct session *session, variable_handle handle, struct value *result)
{
    struct held_variable *variable = NULL;
    TRY(find(session, handle, &variable));
    *result = variable->value;
    return NULL;
}

static struct error *compile(struct session *session, const char *text, struct expression **result)
{
    struct scope scope = focus_scope(session);
    scope.convenience = session->user.convenience;
    return expression_compile(&scope, text, result);
}

static struct error *evaluate(struct session *session, const struct frame *frame,
                              struct expression *expression, const char *text, struct value **value)
{
    /* A call starts a new generation, in which the session may drop the stack that it holds. */
    AUTO_STACK struct stack *stack =
        frame && expression->syntax.may_call ? focus_create_stack(session, frame->thread) : NULL;
    struct error *error =
        expression_evaluate(expression, debugger_process(session->debugger),
                            stack ? stack_frame(stack, frame->index) : frame, value);
    return error_prefix(error, "%s", text);
}

static struct error *check_type_is_known(struct expression *expression, const char *text)
{
    struct type *type;
    TRY(expression_type(expression, NULL, &type));
    if (type_bare(type)->kind == TYPE_UNKNOWN)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "no debug information gives the type; cast it, as in `print (int)%s`",
                             text);
    return NULL;
}

/* A value that is optimized out is an answer, but one behind a bad pointer is a failure. */
static struct error *check_readable(const struct value *value)
{
    uint8_t first;
    bool is_stored = value->place == VALUE_IN_MEMORY &&
                     type_bare(value->type)->kind != TYPE_FUNCTION && type_size(value->type) > 0;
    return is_stored ? value_read(value, &first, 1) : NULL;
}

struct error *variables_find_scope(struct session *session, const struct frame_handle *handle,
                                   const struct frame **frame, struct scope *scope)
{
    *frame = focus_frame(session);
    *scope = handle ? scope_global(debugger_process(session->debugger)) : focus_scope(session);
    if (!handle || !handle->thread)
        return NULL;
    TRY(frames_find(session, *handle, frame));
    *scope = scope_of_frame(*frame);
    return NULL;
}

struct error *session_evaluate(struct session *session, const struct frame_handle *handle,
                               const char *text, enum evaluation_purpose purpose,
                               variable_handle *result)
{
    AUTO_EXPRESSION struct expression *expression = NULL;
    struct value *value;
    struct scope scope;
    const struct frame *frame;
    TRY(variables_find_scope(session, handle, &frame, &scope));
    scope.convenience = session->user.convenience;
    TRY(expression_compile(&scope, text, &expression));
    expression->is_read_only = purpose == EVALUATE_TO_LOOK;
    if (purpose == EVALUATE_FOR_EFFECT)
        expression_read_as_statement(expression);
    else
        TRY(check_type_is_known(expression, text));
    TRY(evaluate(session, frame, expression, text, &value));
    expression->context.is_read_only = false; /* the user may yet assign to the result */
    if (purpose != EVALUATE_FOR_EFFECT)
        TRY(error_prefix(check_readable(value), "%s", text));
    *result = hold(session, (struct held_variable){.info.name = string_copy(text),
                                                   .expression = TAKE(expression),
                                                   .value = *value});
    return NULL;
}

struct error *session_evaluate_integer(struct session *session, const char *text, uint64_t *result)
{
    AUTO_EXPRESSION struct expression *expression = NULL;
    struct value *value;
    TRY(compile(session, text, &expression));
    TRY(evaluate(session, focus_frame(session), expression, text, &value));
    return error_prefix(value_as_integer(value, result), "%s", text);
}

struct error *session_evaluate_address(struct session *session, const char *text, uint64_t *result,
                                       bool *is_function)
{
    AUTO_EXPRESSION struct expression *expression = NULL;
    struct value *value;
    TRY(compile(session, text, &expression));
    TRY(evaluate(session, focus_frame(session), expression, text, &value));
    *is_function = type_bare(value->type)->kind == TYPE_FUNCTION;
    bool is_number = type_is_scalar(value->type) && type_bare(value->type)->kind != TYPE_FLOAT;
    return error_prefix(is_number ? value_as_integer(value, result) : value_address(value, result),
                        "%s", text);
}

struct error *session_frame_variables(struct session *session, struct frame_handle frame,
                                      variable_handle_array *result)
{
    AUTO_ARRAY frame_variable_array listed = {0};
    TRY(list_frame(session, frame, &listed));
    ARRAY_FOREACH(each, &listed)
        ARRAY_PUSH(result, hold(session,
                                (struct held_variable){.info = {string_copy(each->name),
                                                                .is_parameter = each->is_parameter},
                                                       .frame = frame,
                                                       .position = each - listed.items,
                                                       .value = each->value}));
    return NULL;
}

struct error *session_variable(struct session *session, variable_handle handle,
                               struct variable_info *result)
{
    struct held_variable *variable = NULL;
    TRY(find(session, handle, &variable));
    *result = variable->info;
    return NULL;
}

struct error *session_format_variable(struct session *session, variable_handle handle,
                                      const struct format_options *options, char **result)
{
    struct held_variable *variable = NULL;
    TRY(find(session, handle, &variable));
    *result = format_value(&variable->value, options);
    return NULL;
}

struct error *session_outline_variable(struct session *session, variable_handle handle,
                                       const struct format_options *options,
                                       struct variable_outline *result)
{
    struct held_variable *variable = NULL;
    TRY(find(session, handle, &variable));
    variable->listing = options->children;
    variable->has_children = false;
    /* An unreadable value has no children, and its summary gives the error. */
    AUTO_ERROR struct error *unreadable = open_children(variable);
    *result = (struct variable_outline){declaration_of(variable->value.type, ""),
                                        format_summary(&variable->value, options),
                                        unreadable ? 0 : variable->children.count,
                                        !unreadable && variable->children.kind == CHILDREN_INDEXED,
                                        unreadable ? 0 : variable->children.named_count,
                                        !unreadable && variable->children.has_more};
    return NULL;
}

void variable_outline_deinit(struct variable_outline *outline)
{
    free(TAKE(outline->type));
    free(TAKE(outline->summary));
}

static struct error *hold_child(struct session *session, variable_handle handle, uint64_t position,
                                bool is_by_key, variable_handle *result)
{
    struct held_variable *parent = NULL;
    struct value_child child = {0};
    TRY(find(session, handle, &parent));
    TRY(find_child(parent, position, &child));
    AUTO_FREE char *key = is_by_key ? take_key(parent, &child) : NULL;
    *result = hold(session, (struct held_variable){.info.name = key ? string_format("[%s]", key)
                                                                    : child_label(&child),
                                                   .parent = parent,
                                                   .position = position,
                                                   .info.is_keyed = key != NULL,
                                                   .value = child.value,
                                                   .listing = parent->listing});
    return NULL;
}

struct error *session_variable_child(struct session *session, variable_handle handle,
                                     uint64_t position, variable_handle *result)
{
    return hold_child(session, handle, position, false, result);
}

struct error *session_variable_child_by_key(struct session *session, variable_handle handle,
                                            uint64_t position, variable_handle *result)
{
    return hold_child(session, handle, position, true, result);
}

struct error *session_inspect_expression(struct session *session, const char *text,
                                         struct expression_facts *result)
{
    AUTO_EXPRESSION struct expression *expression = NULL;
    TRY(compile(session, text, &expression));
    expression_read_as_statement(expression);
    const struct binding *binding = expression_binding(expression);
    bool is_object =
        binding && binding->kind != BINDING_TYPE && binding->kind != BINDING_ENUMERATOR;
    *result =
        (struct expression_facts){.names_function = is_object && binding->kind == BINDING_FUNCTION,
                                  .names_variable = is_object && binding->kind != BINDING_FUNCTION,
                                  .uses_frame = expression->syntax.uses_frame,
                                  .is_assignment = expression_is_assignment(expression)};
    return NULL;
}

struct error *session_check_syntax(const char *text)
{
    return expression_check_syntax(text);
}

struct error *session_check_pattern(const char *pattern)
{
    return pattern_check(pattern);
}

static struct type *innermost_type(struct type *type)
{
    while (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE || type->kind == TYPE_ARRAY ||
           type->kind == TYPE_QUALIFIED)
        type = type->target;
    return type;
}

struct error *session_lay_out(struct session *session, const char *text, layout_row_array *rows)
{
    AUTO_EXPRESSION struct expression *expression = NULL;
    struct type *type;
    TRY(compile(session, text, &expression));
    TRY(expression_type(expression, focus_frame(session), &type));
    while (type_bare(innermost_type(type)) != type)
        type = type_bare(innermost_type(type));
    return type_layout(type, rows);
}

struct error *session_declare(struct session *session, const char *text, bool wants_definition,
                              char **result)
{
    AUTO_EXPRESSION struct expression *expression = NULL;
    struct type *type;
    TRY(compile(session, text, &expression));
    TRY(expression_type(expression, focus_frame(session), &type));
    const struct binding *binding = expression_binding(expression);
    if (wants_definition || expression_is_type(expression)) {
        *result = declaration_in_full(wants_definition ? innermost_type(type) : type);
    } else if (!binding || binding->kind == BINDING_ENUMERATOR) {
        *result = declaration_of(type, "");
    } else {
        *result = declaration_statement(type, text);
    }
    return NULL;
}
