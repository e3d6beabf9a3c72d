/* Overloaded operators. Whether one applies is settled when the expression is parsed, so that the
 * built-in operators cost a condition nothing more. */
#include "debugger/values/class_expression.h"

#include "common/symbols/die.h"
#include "common/text.h"
#include "debugger/values/class_call.h"
#include "debugger/values/class_lookup.h"
#include "debugger/values/function_code.h"
#include "debugger/values/lowering_state.h"
#include "debugger/values/object.h"
#include "debugger/values/scoped_lookup.h"
#include "debugger/values/type_identity.h"
#include "debugger/values/view_call.h"

struct operator_choice {
    struct overload_call call;
    const struct binding *function;
    bool is_rewritten; /* `function` is == for !=, or <=> for a comparison, as in C++20 */
    bool is_reversed;
};

static bool must_be_method(const char *name)
{
    const char *sign = name + strlen("operator");
    return strcmp(sign, "=") == 0 || strcmp(sign, "[]") == 0 || strcmp(sign, "->") == 0;
}

/* With no object among the operands, only a function that takes one of the enumerations counts. */
static bool takes_enumeration(const struct overload_call *call, const struct binding *function)
{
    const struct signature *signature =
        type_signature(conversion_function_type(call->view, function));
    for (size_t i = 0; i < signature->count && i <= call->count; i++) {
        struct type *type = i ? call->arguments->type : call->object->type;
        if (type_may_overload(type) && type_same(type_referred(signature->parameters[i]), type))
            return true;
    }
    return false;
}

static struct error *choose_named(struct operator_choice *choice, const char *name,
                                  const struct value *left, const struct value *right)
{
    AUTO_ARRAY overload_array candidates = {0};
    struct overload_call *call = &choice->call;
    struct binding seen;
    *call = (struct overload_call){viewpoint_home(left->context->types),
                                   name,
                                   left,
                                   right,
                                   right != NULL,
                                   .is_operator = true};
    if (type_is_class(left->type))
        TRY(overload_add_methods(&candidates, call));
    if (!must_be_method(name)) {
        const void **known = viewpoint_memo(call->view, NULL, name);
        if (!*known && scoped_lookup(call->view, name, SCOPED_FUNCTION, REACH_UNIT, &seen))
            *known = viewpoint_keep(call->view, &seen);
        overload_add(&candidates, *known);
        overload_add_associated(&candidates, call);
    }
    if (!type_is_class(left->type) && !(right && type_is_class(right->type)))
        ARRAY_REMOVE_IF(function, &candidates, !takes_enumeration(call, *function));
    TRY(overload_choose(call, &candidates, CONVERSION_USER, &choice->function));
    if (choice->function || !call->class)
        return NULL;
    return overload_choose(call, &candidates,
                           must_be_method(name) && strcmp(name, "operator=") != 0
                               ? CONVERSION_FORCED
                               : CONVERSION_UNQUALIFIED,
                           &choice->function);
}

static struct error *choose(struct operator_choice *choice, const struct syntax_node *node,
                            const struct value *left, const struct value *right)
{
    *choice = (struct operator_choice){0};
    TRY(choose_named(choice, node->data, left, right));
    if (choice->function || !right || node->kind != NODE_BINARY ||
        node->operation < OPERATOR_EQUAL ||
        !(type_is_class(left->type) || type_is_class(right->type)))
        return NULL;
    const char *name = node->operation <= OPERATOR_UNEQUAL ? "operator==" : "operator<=>";
    choice->is_rewritten = true;
    TRY(choose_named(choice, name, left, right));
    choice->is_reversed = !choice->function;
    return choice->is_reversed ? choose_named(choice, name, right, left) : NULL;
}

/* An ordering holds -1, 0 or 1, and some other number if the operands are unordered. */
static struct error *finish_rewritten(const struct syntax_node *node, bool is_reversed,
                                      struct value *result)
{
    __int128 order;
    bool is_equality = node->operation <= OPERATOR_UNEQUAL;
    ARRAY_FOREACH(member, type_members(result->type))
        if (!member->is_static && !type_is_scalar(result->type))
            *result = value_part(result, member->type, 0);
    TRY(value_integer(result, &order));
    order = is_equality ? !order : is_reversed ? -order : order;
    bool is_true = order >= -1 && order <= 1 && number_apply(node->operation, order, 0, true);
    *result = value_of_integer(result->context, type_builtin(result->context->types, BUILTIN_BOOL),
                               is_true);
    return NULL;
}

struct error *evaluate_operator(const struct evaluation *evaluation, const char *name,
                                struct value *object, const struct value *operand, bool *found)
{
    struct operator_choice choice = {0};
    struct value left = *object;
    if (type_is_class(object->type))
        TRY(choose_named(&choice, name, &left, operand));
    *found = choice.function != NULL;
    return *found ? class_call_chosen(evaluation, &choice.call, choice.function, object)
                        ?: value_follow_reference(object)
                  : NULL;
}

/* The right operand of an overloaded `++`: none in front of the object, and 0 behind it. */
static struct error *evaluate_operands(const struct evaluation *evaluation,
                                       const struct syntax_node *node, struct value operands[2],
                                       struct value **right)
{
    bool is_step = text_ends_with(node->data, "++") || text_ends_with(node->data, "--");
    *right =
        node->operands[1] && (!is_step || node->kind == NODE_POST_UPDATE) ? &operands[1] : NULL;
    TRY(evaluate_node(evaluation, node->operands[0], &operands[0]));
    if (*right)
        TRY(class_call_argument(evaluation, node->operands[1], *right));
    if (*right && is_step)
        **right = value_of_integer(evaluation->context, (*right)->type, 0);
    return NULL;
}

static struct error *evaluate_overloaded(const struct evaluation *evaluation,
                                         const struct syntax_node *node, struct value *result)
{
    struct value operands[2], *right;
    struct operator_choice choice;
    bool is_done = false;
    TRY(evaluate_operands(evaluation, node, operands, &right));
    TRY(class_type_information(node->data, operands, right, &is_done, result));
    if (!is_done && node->kind == NODE_BINARY) {
        *result = *operands;
        TRY(view_call_operator(node->text, result, right, &is_done));
    }
    if (is_done)
        return NULL;
    TRY(choose(&choice, node, operands, right));
    if (!choice.function)
        return error_format("no %s suits the operands", (const char *)node->data);
    TRY(class_call_chosen(evaluation, &choice.call, choice.function, result));
    return choice.is_rewritten ? finish_rewritten(node, choice.is_reversed, result) : NULL;
}

static void wrap_in_cast(struct type_pool *types, struct syntax_node **node, struct type *type)
{
    if (!type || type->pool != types)
        return;
    struct syntax_node cast = {.kind = NODE_CAST, .operands = {*node}, .type = type};
    *node = arena_copy(&types->memory, &cast, sizeof cast);
}

static bool gives_truth(const struct syntax_node *node)
{
    if (!node || node->evaluate)
        return false;
    if (node->kind == NODE_CONDITIONAL)
        return gives_truth(node->operands[1]) && gives_truth(node->operands[2]);
    return node->kind == NODE_AND || node->kind == NODE_OR ||
           (node->kind == NODE_BINARY && node->operation >= OPERATOR_EQUAL) ||
           (node->kind == NODE_UNARY && node->operation == OPERATOR_NOT);
}

void class_bind_truth_type(struct type_pool *types, struct syntax_node **node)
{
    if (gives_truth(*node) && viewpoint_home(types)->is_cplusplus)
        wrap_in_cast(types, node, type_builtin(types, BUILTIN_BOOL));
}

/* Saves evaluating a long sum anew for each of its terms. */
static bool may_be_object(const struct syntax_node *node)
{
    if (!node || node->evaluate)
        return node != NULL;
    enum node_kind kind = node->kind;
    return kind != NODE_INTEGER && kind != NODE_REAL && kind != NODE_STRING && kind != NODE_UNARY &&
           kind != NODE_BINARY && kind != NODE_AND && kind != NODE_OR && kind != NODE_SIZEOF;
}

static bool has_view(const struct value *value)
{
    struct value part = *value;
    view_call_find_base(&part, "operator*");
    return value_view_of_type(part.type) != NULL;
}

static bool is_plain_object(const struct value *value)
{
    return value && type_is_class(value->type) && !has_view(value);
}

struct value_context class_probing_context(struct type_pool *types)
{
    return (struct value_context){.process = types->process,
                                  .types = types,
                                  .scratch.process = types->process,
                                  .types_only = true,
                                  .convenience =
                                      types->process ? types->process->host->convenience : NULL};
}

void class_bind_condition(struct type_pool *types, struct syntax_node **node)
{
    CLEANUP(value_context_deinit) struct value_context context = class_probing_context(types);
    struct value value;
    if (may_be_object(*node) &&
        !error_occurred(evaluate_node(&(struct evaluation){.context = &context}, *node, &value)) &&
        is_plain_object(&value) && class_conversions(viewpoint_home(types), value.type))
        wrap_in_cast(types, node, type_builtin(types, BUILTIN_BOOL));
}

/* Whether a view gives the operator its meaning with no code, which also works in a core file. */
static bool is_left_to_views(const struct syntax_node *node, const struct value *value)
{
    struct viewed viewed;
    if (!value || !type_is_class(value->type) || !has_view(value))
        return false;
    if (node->kind == NODE_AND || node->kind == NODE_OR ||
        (node->kind == NODE_UNARY && node->operation == OPERATOR_NOT))
        return true;
    return node->kind == NODE_BINARY && node->operation >= OPERATOR_EQUAL &&
           (node->operands[0]->kind == NODE_STRING || node->operands[1]->kind == NODE_STRING ||
            (value_view_open(&viewed, value, VALUE_VIEW_WRAPPER) &&
             type_bare(viewed.summary.type)->kind == TYPE_POINTER));
}

/* An object of the standard library is assigned to only by a call of operator= by name. A class
 * whose implicit operator= has no code is copied as bytes, if that is allowed. */
static bool is_left_to_assignment(const struct operator_choice *choice, const struct value *left)
{
    return text_starts_with(type_bare(left->type)->name ?: "", "std::") ||
           (function_is_implicit(choice->function) &&
            !function_find_code(choice->call.view, choice->function, &(struct binding){0}));
}

/* The built-in operator is better than one that needs a conversion of each object as well. */
static bool prefers_built_in(const struct operator_choice *choice)
{
    const struct overload_call *call = &choice->call;
    const struct signature *signature =
        type_signature(conversion_function_type(call->view, choice->function));
    bool has_object = false;
    for (size_t i = 0; i < signature->count && !choice->function->holder; i++) {
        const struct value *value = i ? call->arguments : call->object;
        if (!value || !type_is_class(value->type))
            continue;
        has_object = true;
        if (!conversion_scalar_type(call->view, value->type) ||
            conversion_find(call->view, value, signature->parameters[i], ALLOW_IMPLICIT).rank !=
                CONVERSION_USER)
            return false;
    }
    return has_object;
}

static bool is_overloaded(const struct syntax_node *node, const struct value *left,
                          const struct value *right)
{
    struct operator_choice choice;
    bool is_answered = false;
    error_destroy(
        class_type_information(node->data, left, right, &is_answered, &(struct value){0}));
    if (is_answered || is_left_to_views(node, left) || is_left_to_views(node, right))
        return is_answered;
    /* Evaluation meets the error again, and reports it. */
    if (error_occurred(choose(&choice, node, left, right)))
        return true;
    return choice.function && !prefers_built_in(&choice) &&
           !(node->kind == NODE_ASSIGN && is_left_to_assignment(&choice, left));
}

static void convert_operands(struct type_pool *types, struct syntax_node *node,
                             const struct value *left, const struct value *right)
{
    struct viewpoint *view = viewpoint_home(types);
    if (node->kind == NODE_AND || node->kind == NODE_OR ||
        (node->kind == NODE_UNARY && node->operation == OPERATOR_NOT)) {
        class_bind_condition(types, &node->operands[0]);
        class_bind_condition(types, &node->operands[1]);
    } else if (node->kind == NODE_ASSIGN && right) {
        if (right->overloads || (!object_is_nontrivial(left->type) &&
                                 conversion_find(view, right, left->type, ALLOW_IMPLICIT).function))
            wrap_in_cast(types, &node->operands[1], left->type);
    } else if (node->kind != NODE_COMMA && node->kind != NODE_OWN) {
        if (is_plain_object(left) && node->kind != NODE_UPDATE && node->kind != NODE_POST_UPDATE)
            wrap_in_cast(types, &node->operands[0], conversion_scalar_type(view, left->type));
        if (is_plain_object(right) && !(node->kind == NODE_INDEX && type_is_class(left->type)))
            wrap_in_cast(types, &node->operands[1], conversion_scalar_type(view, right->type));
    }
}

static bool concerns_classes(struct value_context *context, const struct syntax_node *node)
{
    struct value value;
    return may_be_object(node) &&
           !error_occurred(
               class_call_argument(&(struct evaluation){.context = context}, node, &value)) &&
           (value.overloads || type_may_overload(value.type));
}

/* The standard library has hundreds of overloads of each comparison, which are slow to rank. */
static bool is_viewed_comparison(const struct syntax_node *node, const struct value *left,
                                 const struct value *right)
{
    struct value result = *left;
    bool is_answered = false;
    return node->kind == NODE_BINARY &&
           !error_occurred(view_call_operator(node->text, &result, right, &is_answered)) &&
           is_answered;
}

void class_bind_operator(struct type_pool *types, struct syntax_node *node, const char *sign)
{
    CLEANUP(value_context_deinit) struct value_context context = class_probing_context(types);
    struct value operands[2], *right;
    if (!concerns_classes(&context, node->operands[0]) &&
        !concerns_classes(&context, node->operands[1]))
        return;
    node->data = arena_adopt(&types->memory, string_format("operator%s", sign));
    struct syntax_node typed = *node;
    class_bind_truth_type(types, &typed.operands[0]);
    class_bind_truth_type(types, &typed.operands[1]);
    if (error_occurred(
            evaluate_operands(&(struct evaluation){.context = &context}, &typed, operands, &right)))
        return;
    /* A subscript or `*` finds its overload itself, once views have declined. */
    if ((node->kind == NODE_DEREFERENCE || (node->kind == NODE_INDEX && !is_plain_object(right))) &&
        value_view_of_type(operands->type))
        return;
    bool is_viewed = is_viewed_comparison(node, operands, right);
    if (!is_viewed && !is_overloaded(&typed, operands, right)) {
        convert_operands(types, node, operands, right);
    } else if (node->kind != NODE_INDEX && node->kind != NODE_DEREFERENCE) {
        *node = typed;
        node->evaluate = evaluate_overloaded;
        node->lower = is_viewed ? lowering_as_in_c : NULL;
    }
}
