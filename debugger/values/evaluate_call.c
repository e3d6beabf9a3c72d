/* Calls in expressions: what is called, and C's conversion of arguments. See class_call.h for
 * those of C++. */
#include "debugger/values/evaluate.h"

#include "common/symbols/die.h"
#include "debugger/values/class_call.h"
#include "debugger/values/class_expression.h"
#include "debugger/values/declaration.h"
#include "debugger/values/evaluate_convenience.h"
#include "debugger/values/language.h"
#include "debugger/values/temporary.h"
#include "debugger/values/type_identity.h"
#include "debugger/values/variable.h"
#include "debugger/values/view_call.h"

struct pending_call {
    const struct evaluation *evaluation;
    struct overload_call written;
    struct value arguments[OVERLOAD_MAX_ARGUMENTS], object;
    struct convention_argument passed[OVERLOAD_MAX_ARGUMENTS];
    struct value function;
    bool is_done; /* a view or the rules of C++ have given the result */
};

struct error *evaluate_check_call(const struct evaluation *evaluation)
{
    if (evaluation->context->is_read_only)
        return error_format("a view or a hover may not call the program's functions");
    evaluation->context->has_call = true;
    if (!evaluation->context->types_only &&
        (!evaluation->frame || !process_is_live(evaluation->frame->thread->process)))
        return error_of_kind(ERROR_STATE,
                             "a call needs a live process; use `run` or `attach` first");
    return NULL;
}

struct error *evaluate_in_target(const struct evaluation *evaluation, uint64_t function,
                                 struct type *type, const struct convention_argument *arguments,
                                 size_t count, struct value *result)
{
    *result = value_at(evaluation->context, type, 0);
    TRY(evaluate_check_call(evaluation));
    if (evaluation->context->types_only)
        return NULL;
    struct convention_call request = {evaluation->frame->thread, function, type, arguments,
                                      .argument_count = count};
    return temporary_call(evaluation, &request, result);
}

struct error *evaluate_lasting_string(const struct evaluation *evaluation, struct value *string)
{
    struct value_context *context = evaluation->context;
    size_t size = type_size(string->type);
    struct convention_argument argument = {
        .value = value_of_integer(context, type_builtin(context->types, BUILTIN_LONG), size)};
    uint64_t allocate = context->process ? process_symbol_address(context->process, "malloc") : 0;
    if (!allocate && !context->types_only)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "a string needs memory from malloc, which the program does not have");
    AUTO_FREE char *bytes = memory_allocate(size);
    struct value pointer, copy;
    TRY(value_read(string, bytes, size));
    TRY(evaluate_in_target(evaluation, allocate, type_pointer_to(string->type), &argument, 1,
                           &pointer));
    TRY(value_follow(&pointer, &copy));
    *string = pointer;
    return value_write(&copy, bytes, size);
}

/* An indirect function's symbol is a resolver, which returns the code that suits the processor. */
struct error *evaluate_function(const struct evaluation *evaluation, const struct binding *function,
                                struct value *result)
{
    TRY(variable_of_binding(evaluation->context, evaluation->frame, function, result));
    if (!function->definer || function->symbol.kind != SYMBOLS_INDIRECT_CODE)
        return NULL;
    struct value resolved;
    TRY(evaluate_in_target(evaluation, result->offset, type_pointer_to(result->type), NULL, 0,
                           &resolved));
    return value_follow(&resolved, result);
}

/* A view answers a container's everyday methods, since their code is nearly always inlined. */
static struct error *call_member(struct pending_call *call, const struct syntax_node *callee,
                                 struct value *result)
{
    struct overload_call method = call->written;
    struct view_call asked = {method.name, method.arguments, .count = method.count};
    TRY(evaluate_holder(call->evaluation, callee, &call->object));
    TRY(view_call_method(&call->object, &asked));
    *result = asked.result;
    call->is_done = asked.is_answered;
    method.object = &call->object;
    if (!call->is_done && method.count <= 1)
        TRY(class_type_information(method.name, method.object,
                                   method.count ? method.arguments : NULL, &call->is_done, result));
    if (!call->is_done && type_is_class(call->object.type))
        TRY(class_call_method(call->evaluation, &method, &call->is_done, result));
    if (call->is_done)
        return NULL;
    AUTO_ERROR struct error *error =
        evaluate_member_of(call->evaluation, &call->object, method.name, &call->function);
    if (error && error->kind == ERROR_NOT_FOUND)
        return error_of_kind(ERROR_NOT_FOUND, "%s has no method %s",
                             declaration_name(call->object.type), method.name);
    return TAKE(error) ?: value_follow_reference(&call->function);
}

static struct error *find_callee(struct pending_call *call, const struct syntax_node *callee,
                                 struct value *result)
{
    const struct evaluation *evaluation = call->evaluation;
    enum binding_kind kind = callee->kind == NODE_NAME ? callee->binding->kind : BINDING_VARIABLE;
    if (kind == BINDING_FUNCTION || kind == BINDING_UNBOUND) {
        TRY(class_call_named(evaluation, &call->written, callee->binding, &call->is_done, result));
        return call->is_done ? NULL
                             : evaluate_function(evaluation, callee->binding, &call->function);
    }
    if (callee->kind == NODE_MEMBER || kind == BINDING_MEMBER)
        return call_member(call, callee, result);
    if (callee->evaluate != class_evaluate_applied)
        return evaluate_node(evaluation, callee, &call->function);
    call->written.object = &call->object;
    return class_apply_member(evaluation, callee, &call->object, &call->function);
}

static struct error *pass_reference(struct convention_argument *argument, struct type *reference)
{
    struct value *value = &argument->value;
    bool has_its_type =
        type_bare(value->type)->kind == TYPE_UNKNOWN || type_equal(value->type, reference->target);
    if (value->place != VALUE_IN_MEMORY || value->bit_size || !has_its_type) {
        argument->by_address = true;
        return arithmetic_convert(value, reference->target);
    }
    TRY(arithmetic_convert(value, reference));
    *value = value_of_integer(value->context, type_pointer_to(value->type), value->offset);
    return NULL;
}

/* `parameter` is NULL where there is no prototype, and behind `...`. */
static struct error *convert_argument(struct convention_argument *argument, struct type *parameter)
{
    struct value *value = &argument->value;
    struct type *type = type_bare(value->type);
    if (parameter && type_bare(parameter)->kind == TYPE_REFERENCE)
        return pass_reference(argument, type_bare(parameter));
    if (type->kind == TYPE_ARRAY && !type->is_vector && value->place != VALUE_IN_MEMORY) {
        argument->by_address = true;
        if (parameter && type_bare(parameter)->kind != TYPE_POINTER)
            return error_format("cannot convert %s to %s", declaration_name(type),
                                declaration_name(parameter));
        return NULL;
    }
    if (parameter)
        return arithmetic_convert(value, parameter);
    if (type->kind == TYPE_FLOAT && type->size < sizeof(double) && !type->is_decimal)
        return arithmetic_convert(value, type_builtin(value->context->types, BUILTIN_DOUBLE));
    return type->kind == TYPE_STRUCT || type->kind == TYPE_COMPLEX ? NULL : arithmetic_load(value);
}

/* A definition in C's old style, `f(x) float x;`, is passed a double for each float. */
static struct type *passed_type(struct type *function, struct type *parameter)
{
    struct type *bare = type_bare(parameter);
    if (!function->symbols || bare->kind != TYPE_FLOAT || bare->size != sizeof(float) ||
        bare->is_decimal || die_flag(&function->die, DW_AT_prototyped))
        return parameter;
    Dwarf_Die origin = die_origin(&function->die, true);
    return die_is_c(&origin) ? type_builtin(function->pool, BUILTIN_DOUBLE) : parameter;
}

static struct error *convert_arguments(struct pending_call *call)
{
    static const struct signature any_arguments = {.is_variadic = true};
    struct type *function = type_bare(call->function.type);
    const struct signature *signature = type_signature(function);
    if (!signature || (!function->symbols && signature->count == 0))
        signature = &any_arguments;
    const char *name = call->written.name;
    size_t count = call->written.count;
    if (count < signature->count || (count > signature->count && !signature->is_variadic))
        return error_format("%s takes %s%zu argument%s, not %zu", name,
                            signature->is_variadic ? "at least " : "", signature->count,
                            signature->count == 1 ? "" : "s", count);
    for (size_t i = 0; i < count; i++) {
        struct type *parameter =
            i < signature->count ? passed_type(function, signature->parameters[i]) : NULL;
        call->passed[i].value = call->arguments[i];
        TRY(error_prefix(class_call_select(call->evaluation, &call->passed[i].value, parameter)
                             ?: convert_argument(&call->passed[i], parameter),
                         "argument %zu of %s", i + 1, name));
    }
    return NULL;
}

static struct error *call_function(struct pending_call *call, struct type *assumed,
                                   struct value *result)
{
    if (type_bare(call->function.type)->kind == TYPE_POINTER)
        TRY(value_follow(&call->function, &call->function));
    struct type *function = type_bare(call->function.type);
    if (function->symbols && language_of_type(function)->has_overloading)
        return class_call_value(call->evaluation, &call->written, &call->function, result);
    if (function->kind != TYPE_FUNCTION)
        return error_format("a value of type %s cannot be called",
                            declaration_name(call->function.type));
    TRY(convert_arguments(call));
    bool is_assumed = assumed && type_bare(function->target)->kind == TYPE_UNKNOWN;
    return evaluate_in_target(call->evaluation, call->function.offset,
                              is_assumed ? assumed : function->target, call->passed,
                              call->written.count, result);
}

struct error *evaluate_call(const struct evaluation *evaluation, const struct syntax_node *node,
                            struct type *assumed, struct value *result)
{
    if (evaluate_is_convenience_function(node->operands[0]))
        return evaluate_convenience_call(evaluation, node, result);
    AUTO_FREE struct pending_call *call = memory_allocate(sizeof *call);
    const struct syntax_node *callee = node->operands[0];
    call->evaluation = evaluation;
    call->written =
        (struct overload_call){viewpoint_home(evaluation->context->types),
                               callee->text ?: "the function", .arguments = call->arguments};
    for (const struct syntax_node *argument = node->operands[1]; argument;
         argument = argument->next) {
        if (call->written.count == OVERLOAD_MAX_ARGUMENTS)
            return error_format("a call can pass at most %d arguments", OVERLOAD_MAX_ARGUMENTS);
        TRY(class_call_argument(evaluation, argument, &call->arguments[call->written.count++]));
    }
    TRY(find_callee(call, callee, result));
    return call->is_done ? NULL : call_function(call, assumed, result);
}
