/* The functions that a view may call: its Intrinsics, and a few that Visual Studio has built in. */
#include "debugger/natvis/natvis_run.h"

#include "debugger/values/characters.h"
#include "debugger/values/view_call.h"

static struct error *answer_number(struct view_call *call, int64_t number)
{
    struct value_context *context = call->arguments->context;
    return view_call_answer(
        call, value_of_integer(context, type_builtin(context->types, BUILTIN_LONG), number));
}

static struct error *text_length(struct view_call *call)
{
    struct characters text;
    uint64_t most = UINT64_MAX, length;
    TRY(characters_open(call->arguments, &text));
    if (call->count == 2)
        TRY(value_as_integer(&call->arguments[1], &most));
    text.count = MIN(text.count, most);
    return characters_length(&text, &length) ?: answer_number(call, (int64_t)length);
}

static struct error *text_order(struct view_call *call)
{
    struct characters texts[2];
    uint64_t most = UINT64_MAX;
    int order;
    if (call->count == 3)
        TRY(value_as_integer(&call->arguments[2], &most));
    for (size_t i = 0; i < 2; i++) {
        TRY(characters_open(&call->arguments[i], &texts[i]));
        texts[i].count = MIN(texts[i].count, most);
    }
    return characters_compare(&texts[0], &texts[1], &order) ?: answer_number(call, order);
}

static struct error *logarithm(struct view_call *call)
{
    uint64_t number;
    TRY(value_as_integer(call->arguments, &number));
    return answer_number(call, number ? 63 - __builtin_clzll(number) : 0);
}

/* The index of the first of so many pointers that is not null, or -1. */
static struct error *find_non_null(struct view_call *call)
{
    struct value_context *context = call->arguments->context;
    uint64_t address, count, pointers[256];
    TRY(value_as_integer(&call->arguments[0], &address));
    TRY(value_as_integer(&call->arguments[1], &count));
    for (uint64_t done = 0; done < count && (int64_t)count > 0 && !context->types_only;) {
        uint64_t batch = MIN(count - done, COUNT_OF(pointers));
        struct value rest =
            value_at(context, call->arguments->type, address + done * sizeof address);
        TRY(natvis_step(context) ?: value_read(&rest, pointers, batch * sizeof address));
        for (uint64_t i = 0; i < batch; i++, done++)
            if (pointers[i])
                return answer_number(call, (int64_t)done);
    }
    return answer_number(call, -1);
}

static const struct built_in_function {
    const char *names;
    size_t count;
    struct error *(*answer)(struct view_call *call);
} built_ins[] = {
    {"strlen wcslen", 1, text_length}, {"strnlen wcsnlen", 2, text_length},
    {"strcmp wcscmp", 2, text_order},  {"strncmp wcsncmp", 3, text_order},
    {"__log2", 1, logarithm},          {"__findnonnull", 2, find_non_null},
};

/* One with no Expression stands for code of an extension of Visual Studio. */
static bool is_intrinsic(const struct natvis_element *element, const char *name)
{
    return element->kind == NATVIS_INTRINSIC && element->expression &&
           strcmp(natvis_attribute(element, "Name"), name) == 0;
}

bool natvis_has_function(const struct natvis_scope *scope, const char *name)
{
    for (const struct natvis_element *holder = scope->match->pattern->entry; holder;
         holder = holder->parent)
        NATVIS_FOREACH(child, holder)
    if (is_intrinsic(child, name))
        return true;
    for (size_t i = 0; i < COUNT_OF(built_ins); i++)
        if (view_call_is(&(struct view_call){.name = name}, built_ins[i].names, 0))
            return true;
    return false;
}

static struct error *run_intrinsic(const struct natvis_scope *caller,
                                   const struct natvis_element *intrinsic, struct view_call *call)
{
    AUTO_ARRAY ARRAY(struct natvis_variable) parameters = {0};
    NATVIS_FOREACH(child, intrinsic)
    if (child->kind == NATVIS_PARAMETER)
        ARRAY_PUSH(&parameters, (struct natvis_variable){.name = natvis_attribute(child, "Name")});
    if (parameters.count != call->count)
        return NULL;
    for (size_t i = 0; i < parameters.count; i++)
        parameters.items[i].value = call->arguments[i];
    struct natvis_scope scope = {caller->match, caller->owner, caller->owner,
                                 .variables = parameters.items, .variable_count = parameters.count};
    size_t index = 0;
    NATVIS_FOREACH(child, intrinsic)
    {
        struct value converted;
        if (child->kind == NATVIS_PARAMETER && child->expression) {
            TRY(natvis_compute(&scope, child->expression, &converted));
            parameters.items[index].value = converted;
        }
        index += child->kind == NATVIS_PARAMETER;
    }
    TRY(natvis_compute(&scope, intrinsic->expression, &call->result));
    call->is_answered = true;
    return NULL;
}

/* The branch of `?:` that is not taken is evaluated for its type, so a function that calls itself
 * would never end. There its result is taken to be a number. */
static struct error *enter_intrinsic(const struct natvis_scope *scope,
                                     const struct natvis_element *intrinsic, struct view_call *call)
{
    struct value_context *context = scope->self.context;
    struct natvis_state *state = natvis_state_of(context);
    const struct natvis_element *outer = state->typed_intrinsic;
    if (context->types_only && outer == intrinsic)
        return view_call_answer(
            call, value_of_integer(context, type_builtin(context->types, BUILTIN_INT), 0));
    state->typed_intrinsic = context->types_only ? intrinsic : NULL;
    struct error *error = natvis_descend(context) ?: run_intrinsic(scope, intrinsic, call);
    natvis_ascend(context);
    state->typed_intrinsic = outer;
    return error && error->kind != ERROR_UNAVAILABLE && !state->scope
               ? natvis_locate(intrinsic, error)
               : error;
}

struct error *natvis_call(const struct natvis_scope *scope, bool as_method, struct view_call *call)
{
    for (const struct natvis_element *holder = scope->match->pattern->entry; holder;
         holder = as_method ? NULL : holder->parent)
        NATVIS_FOREACH(child, holder)
    if (!call->is_answered && is_intrinsic(child, call->name))
        TRY(natvis_unless_optional(scope, child, enter_intrinsic(scope, child, call)));
    for (size_t i = 0; !as_method && !call->is_answered && i < COUNT_OF(built_ins); i++)
        if (view_call_is(call, built_ins[i].names, built_ins[i].count))
            return built_ins[i].answer(call);
    return NULL;
}
