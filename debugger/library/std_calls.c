#include "debugger/library/std_calls.h"

#include "common/text.h"
#include "debugger/library/std.h"
#include "debugger/values/declaration.h"
#include "debugger/values/evaluate.h"

struct type *std_constant_type(struct type_pool *pool, const char *name)
{
    bool is_qualified = text_starts_with(name, "std::");
    name += is_qualified ? strlen("std::") : 0;
    if (strcmp(name, "nullopt") == 0) {
        struct type empty = {.kind = TYPE_STRUCT, .name = "std::nullopt_t", .size = 1};
        empty.members.items = arena_allocate(&pool->memory, sizeof *empty.members.items);
        return type_create(pool, &empty);
    }
    bool is_position =
        (is_qualified || text_starts_with(name, "string")) &&
        (text_ends_with(name, "string::npos") || text_ends_with(name, "string_view::npos"));
    return is_position ? type_builtin(pool, BUILTIN_UNSIGNED_LONG) : NULL;
}

const char *std_call_name(const char *name)
{
    static const char *const names[] = {"std::get", "std::get_if", "std::holds_alternative",
                                        "std::any_cast"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0 || strcmp(name, names[i] + strlen("std::")) == 0)
            return names[i];
    return NULL;
}

static struct error *answer(const struct value *object, struct view_call *call)
{
    if (std_is(object->type, "pair") && view_call_is(call, "std::get", 1))
        TRY(std_tuple_get(object, call));
    else
        TRY(view_call_method(object, call));
    return call->is_answered ? NULL
                             : error_format("%s does not apply to %s", call->name,
                                            declaration_name(object->type));
}

struct error *std_call_evaluate(const struct evaluation *evaluation, const struct syntax_node *node,
                                struct value *result)
{
    struct value_context *context = evaluation->context;
    struct value object, argument;
    struct view_call call = {.name = node->text, .arguments = &argument, .count = 1};
    if (node->type)
        argument = value_of_integer(context, type_pointer_to(node->type), 0);
    else
        TRY(evaluate_node(evaluation, node->operands[1], &argument));
    TRY(evaluate_node(evaluation, node->operands[0], &object));
    TRY(value_view_unwrap(&object, VALUE_VIEW_WRAPPER));
    if (type_bare(object.type)->kind != TYPE_POINTER ||
        !view_call_is(&call, "std::get_if std::any_cast", 1)) {
        TRY(answer(&object, &call));
        *result = call.result;
        return NULL;
    }
    /* Given a pointer, these give a pointer, which is null if the object holds something else. */
    call.name = view_call_is(&call, "std::get_if", 1) ? "std::get" : call.name;
    TRY(value_follow(&object, &object));
    AUTO_ERROR struct error *error = answer(&object, &call);
    if (error && error->kind != ERROR_NOT_FOUND)
        return TAKE(error);
    struct type *nothing = type_pointer_to(type_builtin(context->types, BUILTIN_VOID));
    *result = error ? value_of_integer(context, nothing, 0) : value_view_pointer_to(&call.result);
    return NULL;
}
