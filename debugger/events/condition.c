#include "debugger/events/condition.h"

#include "debugger/events/breakpoint.h"
#include "debugger/values/expression.h"

#include <ctype.h>

/* Keyed by file and link-time address, which hold from run to run. */
struct compiled {
    const struct symbols *symbols;
    uint64_t address;
    struct expression *expression;
};

struct condition {
    char *text;
    bool may_be_out_of_scope; /* and is false there */
    struct expression *anywhere;
    ARRAY(struct compiled) places;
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

const char *condition_text(const struct condition *condition)
{
    return condition->text;
}

static struct error *compile_at(struct condition *condition, struct process *process,
                                uint64_t address, unsigned hidden_inline_frames,
                                struct expression **result)
{
    struct module *module = process_module_at(process, address);
    struct compiled wanted = {module ? module_symbols(module) : NULL,
                              module ? address - module->bias : 0, NULL};
    ARRAY_FOREACH(place, &condition->places) {
        if (place->symbols == wanted.symbols && place->address == wanted.address) {
            *result = place->expression;
            return NULL;
        }
    }
    struct scope scope = scope_at(process, address, hidden_inline_frames);
    TRY(expression_compile(&scope, condition->text, &wanted.expression));
    *result = ARRAY_PUSH(&condition->places, wanted)->expression;
    return NULL;
}

/* Returns whether the names are known in `scope` at all. */
static bool bind_anywhere(struct condition *condition, const struct scope *scope)
{
    struct expression *expression;
    AUTO_ERROR struct error *error = expression_compile(scope, condition->text, &expression);
    if (!error && expression_uses_frame(expression))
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
    if ((!handler->breakpoint || handler->fires_elsewhere) &&
        (bind_anywhere(condition, &handler->origin->scope) || !handler->fires_at_each_line))
        return NULL;
    struct process *process = debugger_process(handler->debugger);
    struct error *error = NULL;
    const struct breakpoint_location *location;
    for (size_t index = 0; (location = breakpoint_location(handler->breakpoint, index)); index++) {
        struct expression *expression;
        error_destroy(error);
        error = compile_at(condition, process, location->address, location->hidden_inline_frames,
                           &expression);
        if (!error)
            break;
    }
    if (error && process->kind == PROCESS_IMAGE && may_need_library(condition->text)) {
        error_destroy(error);
        return NULL;
    }
    return error;
}

struct error *condition_test(struct condition *condition, struct debugger *debugger,
                             struct thread *thread, unsigned hidden_inline_frames, bool *is_true)
{
    struct expression *expression = condition->anywhere;
    struct error *error =
        expression ? NULL
                   : compile_at(condition, thread->process, thread_register(thread, REGISTER_PC),
                                hidden_inline_frames, &expression);
    if (error && condition->may_be_out_of_scope) {
        error_destroy(error);
        *is_true = false;
        return NULL;
    }
    return error ? error : expression_test(expression, debugger, thread, is_true);
}
