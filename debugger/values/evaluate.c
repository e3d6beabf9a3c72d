#include "debugger/values/evaluate.h"

#include "common/suggestion.h"
#include "debugger/values/class_call.h"
#include "debugger/values/class_expression.h"
#include "debugger/values/class_lookup.h"
#include "debugger/values/declaration.h"
#include "debugger/values/evaluate_convenience.h"
#include "debugger/values/object.h"
#include "debugger/values/type_identity.h"
#include "debugger/values/variable.h"
#include "debugger/values/view_call.h"

enum { MAX_ASSIGNED_BYTES = 1 << 26, MAX_ARROWS = 32 };

struct error *evaluate_target(struct value *value)
{
    view_call_find_base(value, "operator*");
    TRY(value_view_unwrap(value, VALUE_VIEW_POINTING));
    struct type *type = type_bare(value->type);
    if (type->kind == TYPE_ARRAY)
        *value = value_part(value, type->target, 0);
    else if (type->kind == TYPE_POINTER && type_bare(type->target)->kind != TYPE_VOID)
        return value_follow(value, value);
    else if (type->kind != TYPE_FUNCTION)
        return error_format("cannot follow a value of type %s; cast it, as in *(int *)p",
                            declaration_name(type));
    return NULL;
}

static bool has_viewed_target(const struct value *value)
{
    struct value part = *value;
    struct viewed viewed;
    view_call_find_base(&part, "operator*");
    return value_view_open(&viewed, &part, VALUE_VIEW_POINTING);
}

static struct error *evaluate_dereference(const struct evaluation *evaluation,
                                          const struct syntax_node *node, struct value *result)
{
    bool is_overloaded = false;
    TRY(evaluate_node(evaluation, node->operands[0], result));
    if (!has_viewed_target(result))
        TRY(evaluate_operator(evaluation, "operator*", result, NULL, &is_overloaded));
    return is_overloaded ? NULL : evaluate_target(result);
}

struct error *evaluate_holder(const struct evaluation *evaluation, const struct syntax_node *node,
                              struct value *result)
{
    if (node->kind == NODE_NAME)
        TRY(variable_of_binding(evaluation->context, evaluation->frame, node->binding, result));
    else
        TRY(evaluate_node(evaluation, node->operands[0], result));
    if (node->kind == NODE_NAME && node->binding->is_captured) {
        struct value closure;
        TRY(value_follow(result, &closure));
        TRY(object_member(&closure, class_captured_this(closure.type), result));
    }
    bool goes_on = node->through_pointer;
    for (unsigned count = 0; goes_on && !has_viewed_target(result); count++) {
        if (count == MAX_ARROWS)
            return error_format("over %d calls of operator-> lead to no pointer", MAX_ARROWS);
        TRY(evaluate_operator(evaluation, "operator->", result, NULL, &goes_on));
    }
    enum type_kind kind = type_bare(result->type)->kind;
    if (kind == TYPE_POINTER || kind == TYPE_ARRAY ||
        (node->through_pointer && has_viewed_target(result)))
        TRY(evaluate_target(result));
    if (type_bare(result->type)->kind != TYPE_STRUCT)
        return error_format("a value of type %s has no members", declaration_name(result->type));
    return NULL;
}

static struct error *no_member(struct type *type, const char *name)
{
    struct type *holder;
    struct suggestion suggestion = {.typed = name};
    Dwarf_Die method;
    if (type_complete(type)->is_incomplete)
        return error_of_kind(ERROR_UNAVAILABLE, "no debug information defines %s",
                             declaration_name(type));
    if (lookup_in_class(type, name, &holder, &method) ||
        (type_is_class(type) && class_find(viewpoint_home(type->pool), type, name)))
        return error_format("%s is a method; call it, as in %s()", name, name);
    ARRAY_FOREACH(member, type_members(type))
        if (member->name)
            suggestion_consider(&suggestion, member->name);
    if (suggestion.best)
        return error_of_kind(ERROR_NOT_FOUND, "%s has no member %s; did you mean %s?",
                             declaration_name(type), name, suggestion.best);
    return error_of_kind(ERROR_NOT_FOUND, "%s has no member %s; `whatis -t` lists its members",
                         declaration_name(type), name);
}

struct error *evaluate_member_of(const struct evaluation *evaluation, const struct value *object,
                                 const char *name, struct value *result)
{
    bool found;
    TRY(type_is_class(object->type) && type_bare(object->type)->symbols
            ? class_member(evaluation, object, name, &found, result)
            : object_find_member(object, name, &found, result));
    return found ? NULL : no_member(object->type, name);
}

static struct error *evaluate_member(const struct evaluation *evaluation,
                                     const struct syntax_node *node, struct value *result)
{
    struct value object;
    return evaluate_holder(evaluation, node, &object)
               ?: evaluate_member_of(evaluation, &object, node->text, result);
}

static struct error *evaluate_test(const struct evaluation *evaluation,
                                   const struct syntax_node *node, bool *is_true)
{
    struct value value;
    TRY(evaluate_node(evaluation, node, &value));
    return arithmetic_test(value, is_true);
}

struct error *evaluate_type_only(const struct evaluation *evaluation,
                                 const struct syntax_node *node, struct value *result)
{
    bool was_types_only = evaluation->context->types_only;
    evaluation->context->types_only = true;
    struct error *error = evaluate_node(evaluation, node, result);
    evaluation->context->types_only = was_types_only;
    return error;
}

/* The result's type also depends on the branch that is not taken. */
static struct error *evaluate_conditional(const struct evaluation *evaluation,
                                          const struct syntax_node *node, struct value *result)
{
    bool is_true;
    struct value other;
    TRY(evaluate_test(evaluation, node->operands[0], &is_true));
    TRY(evaluate_type_only(evaluation, node->operands[is_true ? 2 : 1], &other));
    TRY(evaluate_node(evaluation, node->operands[is_true ? 1 : 2], result));
    return arithmetic_balance(result, &other);
}

/* When only types are wanted both operands are evaluated, so that each is checked. */
static struct error *evaluate_logical(const struct evaluation *evaluation,
                                      const struct syntax_node *node, struct value *result)
{
    bool is_true;
    TRY(evaluate_test(evaluation, node->operands[0], &is_true));
    if (evaluation->context->types_only || is_true == (node->kind == NODE_AND))
        TRY(evaluate_test(evaluation, node->operands[1], &is_true));
    *result = arithmetic_truth(evaluation->context, is_true);
    return NULL;
}

static struct error *evaluate_binary(const struct evaluation *evaluation,
                                     const struct syntax_node *node, struct value *result)
{
    struct value right;
    if (node->operands[0]->kind == NODE_STRING || node->operands[1]->kind == NODE_STRING)
        return evaluate_text_comparison(evaluation, node, result);
    TRY(evaluate_node(evaluation, node->operands[0], result));
    bool is_object = type_bare(result->type)->kind == TYPE_STRUCT, is_overloaded = false;
    if (!is_object && !result->is_literal)
        TRY(arithmetic_load(result));
    TRY(evaluate_node(evaluation, node->operands[1], &right));
    TRY(view_call_operator(node->text, result, &right, &is_overloaded));
    if (is_overloaded)
        return NULL;
    return arithmetic_binary(node->operation, result, right);
}

/* A string literal fills the start of an array of characters. The elements after it become NUL. */
static struct error *store_string(const struct value *array, const struct syntax_node *string)
{
    size_t size = type_size(array->type);
    if (value_target_size(array) != 1 || (string->length > size && !array->context->types_only))
        return error_format("the string does not fit in %s", declaration_name(array->type));
    AUTO_FREE char *bytes = memory_allocate(MAX(size, string->length) + 1);
    memcpy(bytes, string->text, string->length);
    return value_write(array, bytes, size);
}

/* Leaves in `source` the value that `target` has afterwards. */
static struct error *store(const struct value *target, struct value *source)
{
    size_t size = type_size(target->type);
    bool is_array = type_bare(target->type)->kind == TYPE_ARRAY;
    if (size == 0 && !is_array)
        return error_format("cannot assign to a value of type %s", declaration_name(target->type));
    if (object_is_nontrivial(target->type))
        return error_format(
            "cannot assign to %s: copying it takes its own code; assign its members",
            declaration_name(target->type));
    if (is_array && target->context->types_only &&
        (target->type->is_variable || source->type->is_variable)) {
        *source = *target;
        return NULL;
    }
    if (is_array && !type_equal(source->type, target->type))
        return error_format("cannot assign %s to %s", declaration_name(source->type),
                            declaration_name(target->type));
    TRY(arithmetic_convert(source, target->type));
    AUTO_FREE char *bytes = memory_allocate(size + PIECE_BYTES);
    TRY(value_read(source, bytes, size));
    TRY(value_write(target, bytes, size));
    *source = value_of_bytes(target->context, target->type, bytes, size + PIECE_BYTES);
    source->bit_size = target->bit_size;
    return NULL;
}

static struct error *evaluate_assignment(const struct evaluation *evaluation,
                                         const struct syntax_node *node, struct value *result)
{
    struct value target, old, source;
    if (evaluate_is_convenience(node->operands[0]))
        return evaluate_convenience_assignment(evaluation, node, result);
    TRY(evaluate_node(evaluation, node->operands[0], &target));
    TRY(evaluate_node(evaluation, node->operands[1], &source));
    if (type_size(target.type) > MAX_ASSIGNED_BYTES)
        return error_format("the value is too large to assign; assign a slice or a member");
    if (node->kind != NODE_ASSIGN) {
        old = target;
        TRY(arithmetic_load(&old));
        *result = old;
        TRY(arithmetic_binary(node->operation, result, source));
        source = *result;
    } else if (node->operands[1]->kind == NODE_STRING &&
               type_bare(target.type)->kind == TYPE_ARRAY) {
        *result = target;
        return store_string(&target, node->operands[1]);
    } else if (node->operands[1]->kind == NODE_STRING) {
        if (type_bare(target.type)->kind != TYPE_POINTER)
            return error_format("cannot assign a string to %s", declaration_name(target.type));
        TRY(evaluate_lasting_string(evaluation, &source));
    }
    TRY(store(&target, &source));
    *result = node->kind == NODE_POST_UPDATE ? old : source;
    return NULL;
}

static struct error *evaluate_address(const struct evaluation *evaluation,
                                      const struct syntax_node *node, struct value *result)
{
    uint64_t address;
    TRY(evaluate_node(evaluation, node->operands[0], result));
    if (result->bit_size)
        return error_format("a bit-field has no address");
    TRY(value_address(result, &address));
    bool is_unknown = type_bare(result->type)->kind == TYPE_UNKNOWN;
    struct type *target =
        is_unknown ? type_builtin(evaluation->context->types, BUILTIN_VOID) : result->type;
    if (result->is_const)
        target = type_qualified(target, QUALIFIER_CONST);
    *result = value_of_integer(evaluation->context, type_pointer_to(target), address);
    return NULL;
}

static struct error *evaluate_sizeof(const struct evaluation *evaluation,
                                     const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    TRY(evaluate_type_only(evaluation, node->operands[0], result));
    struct type *type = type_complete(result->type);
    /* C evaluates an operand that is a variable-length array. */
    if (type->kind == TYPE_ARRAY && type->was_variable && !context->types_only) {
        TRY(evaluate_node(evaluation, node->operands[0], result));
        type = type_complete(result->type);
    }
    if (type->kind == TYPE_UNKNOWN || (type_lacks_size(type) && !context->types_only))
        return error_of_kind(ERROR_UNAVAILABLE, "the size of %s is not known",
                             declaration_name(result->type));
    *result = value_of_integer(context, type_builtin(context->types, BUILTIN_UNSIGNED_LONG),
                               type_size(type));
    return NULL;
}

static struct error *evaluate_cast(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    const struct syntax_node *operand = node->operands[0];
    TRY(operand->kind == NODE_CALL ? evaluate_call(evaluation, operand, node->type, result)
                                   : class_call_argument(evaluation, operand, result));
    TRY(value_follow_reference(result));
    /* A string literal is not in the target's memory, so it cannot become a pointer. */
    if (operand->kind == NODE_STRING && type_bare(node->type)->kind == TYPE_POINTER)
        return NULL;
    return class_cast(evaluation, node,
                      variable_complete_type(evaluation->context, evaluation->frame, node->type),
                      result);
}

static struct value string_value(struct value_context *context, const struct syntax_node *node)
{
    struct type *character = type_builtin(context->types, BUILTIN_CHAR);
    return value_of_bytes(context, type_array_of(&context->scratch, character, node->length + 1),
                          node->text, node->length + 1);
}

struct error *evaluate_as_declared(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    if (node->evaluate)
        return node->evaluate(evaluation, node, result);
    switch (node->kind) {
    case NODE_INTEGER:
        *result = value_of_integer(context, node->type, node->integer);
        result->is_literal = true;
        return NULL;
    case NODE_REAL:
        *result = value_of_real(context, node->type, node->real);
        return NULL;
    case NODE_STRING:
        *result = string_value(context, node);
        result->is_literal = true;
        return NULL;
    case NODE_NAME:
        return node->binding->kind == BINDING_MEMBER
                   ? evaluate_member(evaluation, node, result)
                   : variable_of_binding(context, evaluation->frame, node->binding, result);
    case NODE_REGISTER:
        return evaluate_dollar_name(evaluation, node, result);
    case NODE_TYPE:
        *result =
            value_at(context, variable_complete_type(context, evaluation->frame, node->type), 0);
        return context->types_only ? NULL
                                   : error_format("this is a type, not a value; `whatis` shows it");
    case NODE_UNARY:
        return evaluate_node(evaluation, node->operands[0], result)
                   ?: arithmetic_unary(node->operation, result);
    case NODE_BINARY:
        return evaluate_binary(evaluation, node, result);
    case NODE_AND:
    case NODE_OR:
        return evaluate_logical(evaluation, node, result);
    case NODE_CONDITIONAL:
        return evaluate_conditional(evaluation, node, result);
    case NODE_COMMA:
        return evaluate_node(evaluation, node->operands[0], result)
                   ?: evaluate_node(evaluation, node->operands[1], result);
    case NODE_ADDRESS:
        return evaluate_address(evaluation, node, result);
    case NODE_DEREFERENCE:
        return evaluate_dereference(evaluation, node, result);
    case NODE_SIZEOF:
        return evaluate_sizeof(evaluation, node, result);
    case NODE_CAST:
        return evaluate_cast(evaluation, node, result);
    case NODE_MEMBER:
        return evaluate_member(evaluation, node, result);
    case NODE_INDEX:
        return evaluate_element(evaluation, node, result);
    case NODE_SLICE:
        return evaluate_slice(evaluation, node, result);
    case NODE_REPEAT:
        return evaluate_repeat(evaluation, node, result);
    case NODE_CALL:
        return evaluate_call(evaluation, node, NULL, result);
    default:
        return evaluate_assignment(evaluation, node, result);
    }
}

struct error *evaluate_node(const struct evaluation *evaluation, const struct syntax_node *node,
                            struct value *result)
{
    return evaluate_as_declared(evaluation, node, result) ?: value_follow_reference(result);
}
