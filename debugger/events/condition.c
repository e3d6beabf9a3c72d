#include "debugger/events/condition.h"

#include "debugger/control/breakpoint.h"
#include "debugger/values/arithmetic.h"
#include "debugger/values/expression.h"

#include <ctype.h>

enum { CALLERS_SEARCHED = 256 };

/* Keyed by file and link-time address, which hold from run to run. */
struct compiled_condition {
    const struct symbols *symbols;
    uint64_t address;
    unsigned inline_depth;
    struct expression *expression; /* NULL if the condition does not compile there */
};

struct condition {
    char *text;
    bool may_be_out_of_scope; /* and is false there */
    bool searches_callers;    /* the event can happen deep inside a library */
    struct expression *anywhere;
    ARRAY(struct compiled_condition) places;
};

struct error *condition_create(const char *text, struct condition **result)
{
    TRY(expression_check_syntax(text));
    *result = memory_allocate(sizeof **result);
    (*result)->text = string_copy(text);
    return NULL;
}

void condition_destroy(struct condition *condition)
{
    if (!condition)
        return;
    ARRAY_FOREACH(place, &condition->places)
        expression_destroy(place->expression);
    ARRAY_DEINIT(&condition->places);
    expression_destroy(condition->anywhere);
    free(condition->text);
    free(condition);
}

static struct compiled_condition key_of(const struct scope *scope)
{
    struct module *module = scope->module;
    return (struct compiled_condition){module_symbols(module),
                                       module ? scope->address - module->bias : 0,
                                       scope->inline_depth, NULL};
}

static struct expression *compile_at(struct condition *condition, const struct scope *scope)
{
    struct compiled_condition wanted = key_of(scope);
    ARRAY_FOREACH(place, &condition->places)
        if (place->symbols == wanted.symbols && place->address == wanted.address &&
            place->inline_depth == wanted.inline_depth)
            return place->expression;
    error_destroy(expression_compile(scope, condition->text, &wanted.expression));
    return ARRAY_PUSH(&condition->places, wanted)->expression;
}

/* A name that was unknown may have come with a library since. */
static struct error *compile_again(struct condition *condition, const struct scope *scope,
                                   struct expression **result)
{
    TRY(expression_compile(scope, condition->text, result));
    ARRAY_REMOVE_IF(place, &condition->places, !place->expression);
    ARRAY_PUSH(&condition->places, key_of(scope))->expression = *result;
    return NULL;
}

struct error *condition_expression_at(struct condition *condition, const struct scope *scope,
                                      struct expression **result)
{
    *result = compile_at(condition, scope);
    return *result ? NULL : compile_again(condition, scope, result);
}

/* Returns whether the names are known in `scope` at all. */
static bool bind_anywhere(struct condition *condition, const struct scope *scope)
{
    struct expression *expression;
    AUTO_ERROR struct error *error = expression_compile(scope, condition->text, &expression);
    if (!error && expression->syntax.uses_frame)
        expression_destroy(expression);
    else if (!error)
        condition->anywhere = expression;
    return !error;
}

/* Calls and errno mostly need a library, and before a run none is loaded. */
static bool may_need_library(const char *text)
{
    for (const char *at = text; *at; at++)
        if ((isalnum((unsigned char)*at) || *at == '_') && at[1 + strspn(at + 1, " \t")] == '(')
            return true;
    return strstr(text, "errno") != NULL;
}

struct error *condition_bind(struct condition *condition, const struct handler *handler)
{
    condition->may_be_out_of_scope = handler->fires_at_each_line;
    bool has_place = handler->breakpoint && !handler->fires_elsewhere;
    condition->searches_callers = !has_place && !handler->fires_at_each_line;
    if (!has_place && (bind_anywhere(condition, &handler->origin->scope) ||
                       !handler->fires_at_each_line || !handler->breakpoint))
        return NULL;
    struct process *process = debugger_process(handler->debugger);
    struct error *error = NULL;
    ARRAY_FOREACH(location, &handler->breakpoint->locations) {
        struct expression *expression;
        struct scope scope = scope_at(process, location->address, location->unentered_inlines);
        error_destroy(error);
        error = expression_compile(&scope, condition->text, &expression);
        expression_destroy(expression);
        if (!error)
            break;
    }
    if (error && process->kind == PROCESS_IMAGE && may_need_library(condition->text)) {
        error_destroy(error);
        return NULL;
    }
    return error;
}

/* The nearest frame of the user's own code in which the condition makes sense, or NULL. */
static const struct frame *find_frame(struct condition *condition, struct stack *stack,
                                      struct expression **expression)
{
    const struct frame *frame;
    for (size_t index = 0; index < CALLERS_SEARCHED && (frame = stack_frame(stack, index));
         index++) {
        struct scope scope = scope_of_frame(frame);
        if (frame->source.has_die && !frame_is_hidden(frame) && !module_is_system(frame->module) &&
            (*expression = compile_at(condition, &scope)))
            return frame;
    }
    return NULL;
}

static struct error *test_in_frame(struct expression *expression, const struct frame *frame,
                                   bool *is_true)
{
    /* Registers are those of the event, unless a local variable ties the expression to `frame`. */
    if (!expression->syntax.uses_frame)
        frame = stack_frame(frame->stack, 0);
    struct value *value;
    TRY(expression_evaluate(expression, frame->thread->process, frame, &value));
    return arithmetic_test(*value, is_true);
}

struct error *condition_test(struct condition *condition, struct thread *thread,
                             unsigned unentered_inlines, bool *is_true)
{
    if (condition->anywhere)
        return expression_test(condition->anywhere, thread, is_true);
    struct expression *expression;
    if (condition->searches_callers) {
        AUTO_STACK struct stack *stack = stack_create(thread, unentered_inlines);
        const struct frame *frame = find_frame(condition, stack, &expression);
        if (frame)
            return test_in_frame(expression, frame, is_true);
    }
    struct scope scope =
        scope_at(thread->process, thread_register(thread, REGISTER_PC), unentered_inlines);
    expression = compile_at(condition, &scope);
    *is_true = false;
    if (!expression && condition->may_be_out_of_scope)
        return NULL;
    if (!expression)
        TRY(compile_again(condition, &scope, &expression));
    return expression_test(expression, thread, is_true);
}
