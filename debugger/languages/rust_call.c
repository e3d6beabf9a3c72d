/* Chooses the function that a call means. */
#include "debugger/languages/rust_evaluate.h"

#include "common/symbols/die.h"
#include "debugger/values/declaration.h"
#include "debugger/values/type_identity.h"

static struct error *evaluate_arguments(struct rust_call *call, const struct syntax_node *argument)
{
    if (call->evaluation->forbids_calls)
        return error_format("nothing is called to find a size; use size_of_val");
    for (; argument; argument = argument->next) {
        if (call->count == RUST_MOST_ARGUMENTS)
            return error_format("a call can pass at most %d arguments", RUST_MOST_ARGUMENTS);
        TRY(evaluate_node(call->evaluation, argument, &call->arguments[call->count++]));
    }
    return NULL;
}

static const struct signature *signature_of(const struct rust_call *call, struct binding function)
{
    return type_signature(
        type_from_die(call->evaluation->context->types, function.symbols, &function.die));
}

/* 0 if the function cannot take the arguments, and higher the more of them have its own types. */
static unsigned suitability(const struct rust_call *call, const struct binding *function)
{
    struct value_context *context = call->evaluation->context;
    const struct signature *signature = signature_of(call, *function);
    bool was_types_only = context->types_only;
    unsigned score = signature && signature->count == call->count;
    context->types_only = true;
    for (size_t i = 0; score > 0 && i < call->count; i++) {
        struct value argument = call->arguments[i];
        struct type *own = type_bare(argument.type), *wanted = type_bare(signature->parameters[i]);
        bool is_exact = strcmp(rust_full_name(own), rust_full_name(wanted)) == 0;
        bool is_same_number = rust_is_untyped(own) && own->kind == wanted->kind;
        score += is_exact ? 3 : is_same_number ? 2 : wanted->kind != TYPE_POINTER ? 0 : 1;
        if (error_occurred(rust_coerce(&(struct rust_coercion){call->evaluation, .may_move = true},
                                       &argument, wanted)) ||
            (type_is_arithmetic(wanted) && !is_exact && !is_same_number))
            score = 0;
    }
    context->types_only = was_types_only;
    return score;
}

/* Keeps only the methods of traits, or only the others, if there are any. */
static void prefer_methods(rust_item_array *methods, bool wants_traits)
{
    bool has_preferred = false;
    ARRAY_FOREACH(method, methods)
        has_preferred |= rust_is_trait_method(method) == wants_traits;
    ARRAY_REMOVE_IF(method, methods, has_preferred && rust_is_trait_method(method) != wants_traits);
}

static struct error *call_best(const struct rust_call *call, const struct binding *functions,
                               size_t count, struct value *result)
{
    AUTO_ARRAY rust_item_array best = {0};
    unsigned highest = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned score = count == 1 || functions[i].kind != BINDING_FUNCTION
                             ? 1
                             : suitability(call, &functions[i]);
        best.count = score > highest ? 0 : best.count;
        highest = MAX(highest, score);
        if (score == highest)
            ARRAY_PUSH(&best, functions[i]);
    }
    if (best.count > 1 && strchr(call->name, ':'))
        prefer_methods(&best, false);
    if (highest == 0)
        return error_format("the program has no copy of %s that takes these arguments", call->name);
    if (best.count > 1)
        return rust_ambiguous(call->name, best.items, best.count);
    struct value function;
    TRY(evaluate_function(call->evaluation, best.items, &function));
    return rust_call_code(call, &function, &best.items->die, result);
}

struct error *rust_evaluate_instances(UNUSED const struct evaluation *evaluation,
                                      const struct syntax_node *node, UNUSED struct value *result)
{
    return rust_ambiguous(node->text, node->binding, node->length);
}

struct error *rust_evaluate_call(const struct evaluation *evaluation,
                                 const struct syntax_node *node, struct value *result)
{
    const struct syntax_node *callee = node->operands[0];
    AUTO_FREE struct rust_call *call = memory_allocate(sizeof *call);
    struct value function;
    call->evaluation = evaluation;
    call->name = callee->kind == NODE_NAME ? callee->text : "the function";
    TRY(evaluate_arguments(call, node->operands[1]));
    if (callee->kind == NODE_NAME && callee->binding->kind == BINDING_FUNCTION)
        return call_best(call, callee->binding, MAX(callee->length, 1), result);
    TRY(evaluate_node(evaluation, callee, &function) ?: rust_unwrap(&function));
    const char *spelled = type_bare(function.type)->name ?: "";
    AUTO_FREE char *qualifiers =
        string_copy_part(spelled, (strstr(spelled, "fn(") ?: strchr(spelled, '\0')) - spelled);
    call->abi = *spelled ? rust_abi_of_text(qualifiers) : RUST_ABI_UNKNOWN;
    if (type_bare(function.type)->kind == TYPE_POINTER)
        TRY(value_follow(&function, &function));
    if (type_bare(function.type)->kind != TYPE_FUNCTION)
        return error_format("a value of type %s cannot be called", declaration_name(function.type));
    return rust_call_code(call, &function, NULL, result);
}

static bool is_borrow_of(struct type *reference, struct type *type)
{
    reference = type_bare(reference);
    type = type_bare(type);
    if (!reference->name || *reference->name != '&')
        return false;
    if (reference->kind == TYPE_POINTER)
        return rust_is_same_type(reference->target, type);
    if (type->kind != TYPE_ARRAY)
        return false;
    AUTO_FREE char *wanted = type->is_string ? string_copy(type->name)
                                             : string_format("[%s]", rust_full_name(type->target));
    return strcmp(reference->name + strlen(strncmp(reference->name, "&mut ", 5) ? "&" : "&mut "),
                  wanted) == 0;
}

/* A type's own methods come before those of its traits, except behind a trait object. */
static void select_methods(const struct rust_call *call, const rust_item_array *methods,
                           bool is_dynamic, rust_item_array *result)
{
    struct type *receiver = call->arguments->type;
    ARRAY_FOREACH(method, methods) {
        const struct signature *signature = signature_of(call, *method);
        struct type *self = signature && signature->count ? signature->parameters[0] : NULL;
        if (self && (is_borrow_of(self, receiver) ||
                     strcmp(rust_full_name(self), rust_full_name(receiver)) == 0))
            ARRAY_PUSH(result, *method);
    }
    prefer_methods(result, is_dynamic);
}

struct error *rust_evaluate_method(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    AUTO_FREE struct rust_call *call = memory_allocate(sizeof *call);
    AUTO_ARRAY rust_item_array methods = {0};
    struct value *receiver = call->arguments;
    *call = (struct rust_call){evaluation, node->text, .count = 1};
    TRY(evaluate_node(evaluation, node->operands[0], receiver));
    TRY(evaluate_arguments(call, node->operands[1]));
    struct type *written = receiver->type;
    bool has_moved = true, is_dynamic = false, has_searched = false, is_answered;
    for (unsigned count = 0; has_moved && count < RUST_MOST_DEREFS; count++) {
        AUTO_ARRAY rust_item_array suitable = {0};
        enum rust_class class = rust_class_of(receiver->type);
        TRY(rust_answer_method(call, &is_answered, result));
        if (is_answered)
            return NULL;
        bool is_transparent = rust_is_reference(receiver->type) || rust_is_borrow(receiver->type) ||
                              (class >= RUST_VECTOR && rust_has_answer(call->name));
        if (!is_transparent && !has_searched)
            rust_find_methods(evaluation->context->process, call->name, &methods);
        has_searched |= !is_transparent;
        if (!is_transparent)
            select_methods(call, &methods, is_dynamic, &suitable);
        if (suitable.count > 0)
            return call_best(call, suitable.items, suitable.count, result);
        const char *name = type_bare(receiver->type)->name;
        is_dynamic = name && strstr(name, "dyn ");
        TRY(rust_step_inward(receiver, &has_moved));
    }
    if (rust_member(receiver, call->name, result))
        return error_of_kind(ERROR_NOT_FOUND,
                             "%s is a field of %s, not a method; write (x.%s)(...)", call->name,
                             declaration_name(written), call->name);
    return error_of_kind(ERROR_NOT_FOUND, "the program has no code for a method %s of %s",
                         call->name, declaration_name(written));
}
