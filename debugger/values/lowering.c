/* Lowering operators and conversions. Every type comes from the evaluator, which is run on the
 * types alone. */
#include "debugger/values/class_expression.h"
#include "debugger/values/lowering_state.h"
#include "debugger/values/subobject.h"
#include "debugger/values/value_view.h"

/* Integers up to this size are the same as doubles. */
#define EXACT_INTEGERS (INT64_C(1) << 53)

static struct error *lower_truth(struct lowering *lowering, const struct syntax_node *node);

static bool is_real(struct type *type)
{
    return type_bare(type)->kind == TYPE_FLOAT;
}

static struct lowered truth_value(struct lowering *lowering)
{
    return lowered_value(lowering, type_builtin(lowering->types.types, BUILTIN_INT));
}

static struct error *type_of(struct lowering *lowering, const struct syntax_node *node,
                             struct value *result)
{
    return evaluate_node(&(struct evaluation){.context = &lowering->types}, node, result);
}

static bool is_constant(const struct syntax_node *node)
{
    if (node->kind == NODE_NAME)
        return node->binding && node->binding->kind == BINDING_ENUMERATOR;
    if (node->kind == NODE_UNARY || node->kind == NODE_CAST || node->kind == NODE_BINARY)
        return is_constant(node->operands[0]) &&
               (node->kind != NODE_BINARY || is_constant(node->operands[1]));
    return node->kind == NODE_INTEGER || node->kind == NODE_REAL || node->kind == NODE_SIZEOF;
}

static struct error *evaluate_now(struct lowering *lowering, const struct syntax_node *node,
                                  struct value *result)
{
    struct evaluation evaluation = {.context = &lowering->constants};
    TRY(evaluate_as_declared(&evaluation, node, result));
    if (type_bare(result->type)->kind == TYPE_FUNCTION) {
        lowering->program->is_bound = true;
        TRY(arithmetic_load(result));
    }
    return result->place == VALUE_COMPUTED && type_bare(result->type)->kind != TYPE_REFERENCE
               ? NULL
               : lowering_refuse("that cast");
}

static struct error *check_no_base(struct type *one, struct type *other)
{
    one = type_bare(one);
    other = type_bare(other);
    return one->kind == TYPE_POINTER && other->kind == TYPE_POINTER &&
                   (subobject_is_base(one->target, other->target) ||
                    subobject_is_base(other->target, one->target))
               ? lowering_refuse("a conversion between a class and its base")
               : NULL;
}

static void test_for_zero(struct lowering *lowering, struct type *type,
                          enum probe_operation operation)
{
    if (is_real(type))
        lowering_apply(lowering, STEP_AND, INT64_MAX);
    lowering_apply(lowering, operation, 0);
}

/* Brings the result of an operation on words or doubles into the range of `type`. */
static void fit(struct lowering *lowering, struct type *type)
{
    type = type_bare(type);
    if (!is_real(type))
        lowering_add_extension(lowering, type->size * 8, type->is_signed);
    else if (type->size == sizeof(float))
        lowering_add_plain(lowering, STEP_ROUND, 0);
}

/* Converts the top word. */
static struct error *convert(struct lowering *lowering, struct type *from, struct type *to)
{
    TRY(check_no_base(from, to));
    from = type_bare(from);
    to = type_bare(to);
    if (!type_is_scalar(to) || to->kind == TYPE_MEMBER_POINTER || to->is_decimal ||
        to->size > sizeof(uint64_t) || (is_real(to) && to->size < sizeof(float)))
        return lowering_refuse("that conversion");
    if (to->kind == TYPE_BOOL) {
        test_for_zero(lowering, from, STEP_UNEQUAL);
        return NULL;
    }
    if (is_real(to) && !is_real(from)) {
        if (from->size == sizeof(uint64_t))
            lowering_require_below(lowering, from->is_signed ? EXACT_INTEGERS : 0,
                                   (1 + from->is_signed) * EXACT_INTEGERS);
        lowering_add_plain(lowering, STEP_TO_REAL, 0);
    } else if (is_real(from) && !is_real(to)) {
        lowering_add_plain(lowering, STEP_FROM_REAL, 0);
    }
    if (is_real(from) != is_real(to) || from->size != to->size || from->is_signed != to->is_signed)
        fit(lowering, to);
    return NULL;
}

/* Converts the word under the top. */
static struct error *convert_left(struct lowering *lowering, struct type *from, struct type *to)
{
    size_t swap = lowering_add_plain(lowering, STEP_SWAP, 0);
    TRY(convert(lowering, from, to));
    if (lowering->program->steps.count == swap + 1)
        lowering->program->steps.count--;
    else
        lowering_add_plain(lowering, STEP_SWAP, 0);
    return NULL;
}

static struct error *move_pointer(struct lowering *lowering, enum operator_kind operation,
                                  struct lowered *left, struct lowered right)
{
    if (lowered_kind(left) != TYPE_POINTER) {
        lowering_add_plain(lowering, STEP_SWAP, 0);
        struct lowered integer = *left;
        *left = right;
        right = integer;
    }
    struct type *target = type_complete(type_bare(left->typed.type)->target);
    if (type_lacks_size(target) || target->is_variable)
        return lowering_refuse("the size of what a pointer points to");
    int64_t stride = (int64_t)(type_size(target) ?: 1);
    if (lowered_kind(&right) != TYPE_POINTER)
        lowering_apply(lowering, STEP_MULTIPLY, stride);
    lowering_add_plain(lowering, lowering_operation(operation), 0);
    if (lowered_kind(&right) == TYPE_POINTER) {
        lowering_add_plain(lowering, STEP_CONSTANT, stride);
        lowering_add(lowering, (struct probe_step){.operation = STEP_DIVIDE, .is_signed = true});
        *left = lowered_value(lowering, type_builtin(lowering->types.types, BUILTIN_LONG));
    }
    return NULL;
}

/* Both operands are on the stack. */
static struct error *apply_binary(struct lowering *lowering, enum operator_kind operation,
                                  struct lowered *left, const struct lowered *right)
{
    struct type *left_type = left->typed.type, *right_type = right->typed.type;
    TRY(check_no_base(left_type, right_type));
    if (operation <= OPERATOR_SUBTRACT &&
        (lowered_kind(left) == TYPE_POINTER || lowered_kind(right) == TYPE_POINTER))
        return move_pointer(lowering, operation, left, *right);
    bool is_comparison = operation >= OPERATOR_EQUAL;
    struct value common = left->typed;
    TRY(arithmetic_binary(is_comparison ? OPERATOR_MULTIPLY : operation, &common, right->typed));
    struct type *type = type_bare(common.type);
    TRY(convert_left(lowering, left_type, type));
    if (operation == OPERATOR_SHIFT_LEFT || operation == OPERATOR_SHIFT_RIGHT)
        lowering_require_below(lowering, 0, (int64_t)type->size * 8);
    else
        TRY(convert(lowering, right_type, type));
    lowering_add(lowering, (struct probe_step){.operation = lowering_operation(operation),
                                               .is_signed = type->is_signed,
                                               .is_real = is_real(type)});
    if (!is_comparison)
        fit(lowering, type);
    *left = is_comparison ? truth_value(lowering) : lowered_value(lowering, common.type);
    return NULL;
}

/* For an operand of which only the sign matters. */
static struct error *lower_sign(struct lowering *lowering, const struct syntax_node *node,
                                struct lowered *result)
{
    *result = truth_value(lowering);
    return lowering_is_text_call(node) ? lowering_text_call(lowering, node)
                                       : lowering_scalar(lowering, node, result);
}

static struct error *lower_operand(struct lowering *lowering, const struct syntax_node *node,
                                   size_t index, struct lowered *result)
{
    const struct syntax_node *other = node->operands[!index];
    bool is_sign =
        node->operation >= OPERATOR_EQUAL && other->kind == NODE_INTEGER && other->integer == 0;
    return (is_sign ? lower_sign : lowering_scalar)(lowering, node->operands[index], result);
}

static struct error *lower_binary(struct lowering *lowering, const struct syntax_node *node,
                                  struct lowered *result)
{
    struct lowered right;
    *result = truth_value(lowering);
    if (node->operands[0]->kind == NODE_STRING || node->operands[1]->kind == NODE_STRING)
        return lowering_text_comparison(lowering, node);
    TRY(lower_operand(lowering, node, 0, result));
    TRY(lower_operand(lowering, node, 1, &right));
    return apply_binary(lowering, node->operation, result, &right);
}

static struct error *lower_unary(struct lowering *lowering, const struct syntax_node *node,
                                 struct lowered *result)
{
    if (node->operation == OPERATOR_NOT) {
        TRY(lower_sign(lowering, node->operands[0], result));
        test_for_zero(lowering, result->typed.type, STEP_EQUAL);
        *result = truth_value(lowering);
        return NULL;
    }
    TRY(lowering_scalar(lowering, node->operands[0], result));
    TRY(arithmetic_unary(node->operation, &result->typed));
    if (node->operation == OPERATOR_COMPLEMENT)
        lowering_apply(lowering, STEP_XOR, -1);
    else if (node->operation == OPERATOR_SUBTRACT && is_real(result->typed.type))
        lowering_apply(lowering, STEP_XOR, INT64_MIN);
    else if (node->operation == OPERATOR_SUBTRACT)
        lowering_apply(lowering, STEP_MULTIPLY, -1);
    fit(lowering, result->typed.type);
    return NULL;
}

/* The left operand often decides alone, so a right one that cannot be lowered only gives up. */
static void lower_truth_or_give_up(struct lowering *lowering, const struct syntax_node *node)
{
    size_t count = lowering->program->steps.count;
    int depth = lowering->depth;
    if (!error_occurred(lower_truth(lowering, node))) {
        lowering_apply(lowering, STEP_UNEQUAL, 0);
        return;
    }
    lowering->program->steps.count = count;
    lowering->program->is_partial = true;
    lowering->depth = depth;
    lowering_add_plain(lowering, STEP_CONSTANT, 1);
    lowering_add_plain(lowering, STEP_COPY, 0);
    lowering_add_plain(lowering, STEP_GIVE_UP_IF, 0);
}

static struct error *lower_logical(struct lowering *lowering, const struct syntax_node *node)
{
    TRY(lower_truth(lowering, node->operands[0]));
    if (node->kind == NODE_OR)
        lowering_apply(lowering, STEP_EQUAL, 0);
    size_t decided = lowering_add_plain(lowering, STEP_JUMP_IF_ZERO, 0);
    lower_truth_or_give_up(lowering, node->operands[1]);
    size_t done = lowering_add_plain(lowering, STEP_JUMP, 0);
    lowering_land(lowering, decided);
    lowering_add_plain(lowering, STEP_CONSTANT, node->kind == NODE_OR);
    lowering_land(lowering, done);
    return NULL;
}

static struct error *lower_as(struct lowering *lowering, const struct syntax_node *node,
                              struct type *type)
{
    struct lowered operand;
    TRY(lowering_node(lowering, node, &operand));
    if (lowered_kind(&operand) == TYPE_UNKNOWN) /* a symbol with no debug information */
        operand.typed.type = type;
    if (lowered_kind(&operand) == TYPE_STRUCT)
        return lowering_refuse("the conversion of an object");
    return lowering_load(lowering, &operand) ?: convert(lowering, operand.typed.type, type);
}

static struct error *lower_conditional(struct lowering *lowering, const struct syntax_node *node,
                                       struct lowered *result)
{
    struct value typed;
    TRY(type_of(lowering, node, &typed));
    TRY(lower_truth(lowering, node->operands[0]));
    size_t is_false = lowering_add_plain(lowering, STEP_JUMP_IF_ZERO, 0);
    for (size_t index = 1; index <= 2; index++) {
        struct value branch;
        TRY(type_of(lowering, node->operands[index], &branch));
        /* The evaluator's type then depends on the branch. */
        if (branch.bit_size ||
            (!type_equal(branch.type, typed.type) &&
             !(type_is_arithmetic(branch.type) && type_is_arithmetic(typed.type))))
            return lowering_refuse("a choice between different types");
    }
    TRY(lower_as(lowering, node->operands[1], typed.type));
    size_t done = lowering_add_plain(lowering, STEP_JUMP, 0);
    lowering_land(lowering, is_false);
    TRY(lower_as(lowering, node->operands[2], typed.type));
    lowering_land(lowering, done);
    *result = lowered_value(lowering, typed.type);
    return NULL;
}

static struct error *lower_cast(struct lowering *lowering, const struct syntax_node *node,
                                struct lowered *result)
{
    if (node->type->is_variable || (node->text && strcmp(node->text, "dynamic_cast") == 0))
        return lowering_refuse("that cast");
    *result = lowered_value(lowering, node->type);
    return lower_as(lowering, node->operands[0], node->type);
}

struct error *lowering_as_in_c(struct lowering *lowering, const struct syntax_node *node,
                               struct lowered *result)
{
    switch (node->kind) {
    case NODE_NAME:
    case NODE_REGISTER:
    case NODE_MEMBER:
    case NODE_INDEX:
        return lowering_place(lowering, node, result);
    case NODE_UNARY:
        return lower_unary(lowering, node, result);
    case NODE_BINARY:
        return lower_binary(lowering, node, result);
    case NODE_AND:
    case NODE_OR:
        *result = truth_value(lowering);
        return lower_logical(lowering, node);
    case NODE_CONDITIONAL:
        return lower_conditional(lowering, node, result);
    case NODE_CAST:
        return lower_cast(lowering, node, result);
    case NODE_DEREFERENCE:
        return lowering_node(lowering, node->operands[0], result)
                   ?: lowering_follow(lowering, result);
    case NODE_ADDRESS:
        TRY(lowering_node(lowering, node->operands[0], result));
        TRY(lowering_locate(lowering, result));
        *result = lowered_value(lowering, type_pointer_to(result->typed.type));
        return NULL;
    case NODE_CALL:
        return lowering_refuse("a call");
    case NODE_ASSIGN:
    case NODE_UPDATE:
    case NODE_POST_UPDATE:
        return lowering_refuse("an assignment");
    default:
        return lowering_refuse("that operator");
    }
}

struct error *lowering_node(struct lowering *lowering, const struct syntax_node *node,
                            struct lowered *result)
{
    struct value value;
    *result = truth_value(lowering);
    if (is_constant(node) ||
        (node->kind == NODE_NAME && node->binding && node->binding->kind == BINDING_FUNCTION))
        return evaluate_now(lowering, node, &value) ?: lowering_constant(lowering, &value, result);
    if (node->evaluate && !node->lower)
        return lowering_refuse(node->kind == NODE_CALL ? "a call" : "that kind of expression");
    TRY((node->lower ?: lowering_as_in_c)(lowering, node, result));
    return lowered_kind(result) == TYPE_REFERENCE ? lowering_follow(lowering, result) : NULL;
}

struct error *lowering_scalar(struct lowering *lowering, const struct syntax_node *node,
                              struct lowered *result)
{
    return lowering_node(lowering, node, result) ?: lowering_load(lowering, result);
}

/* Pushes a word that is zero if the node is false. */
static struct error *lower_truth(struct lowering *lowering, const struct syntax_node *node)
{
    struct lowered operand;
    TRY(lower_sign(lowering, node, &operand));
    if (is_real(operand.typed.type))
        lowering_apply(lowering, STEP_AND, INT64_MAX);
    return NULL;
}

static struct error *begin(struct lowering *lowering, struct expression *expression,
                           const struct scope *scope, struct probe_program *program)
{
    *program = (struct probe_program){0};
    expression->syntax.types.process = scope->process;
    *lowering = (struct lowering){program, .scope = *scope,
                                  .types = class_probing_context(&expression->syntax.types)};
    lowering->constants = lowering->types;
    lowering->constants.types_only = false;
    lowering->constants.is_read_only = true;
    struct scope outermost = *scope;
    outermost.inline_depth = SYMBOLS_MAX_FRAMES;
    scope_function(&outermost, &lowering->host);
    return module_symbols(scope->module) ? NULL : lowering_refuse("a condition in unknown code");
}

static struct error *finish(struct lowering *lowering, struct error *error)
{
    value_context_deinit(&lowering->types);
    value_context_deinit(&lowering->constants);
    ARRAY_FOREACH(step, &lowering->program->steps)
        if (!error && step->depth >= PROBE_PROGRAM_DEPTH)
            error = lowering_refuse("such a deeply nested expression");
    if (error)
        probe_program_deinit(lowering->program);
    return error;
}

struct error *lowering_make_test(struct expression *expression, const struct scope *scope,
                                 struct probe_program *result)
{
    struct lowering lowering;
    return finish(&lowering, begin(&lowering, expression, scope, result)
                                 ?: lower_truth(&lowering, expression->syntax.root));
}

struct error *lowering_make_value(struct expression *expression, const struct scope *scope,
                                  struct probe_program *result, struct type **type)
{
    struct lowering lowering;
    struct lowered value;
    TRY(finish(&lowering, begin(&lowering, expression, scope, result)
                              ?: lowering_scalar(&lowering, expression->syntax.root, &value)));
    TRY(expression_type(expression, NULL, type));
    if (type_bare(*type)->kind == TYPE_REFERENCE)
        *type = type_bare(*type)->target;
    return NULL;
}

static struct error *lower_text(struct lowering *lowering, const struct syntax_node *node)
{
    struct lowered text = {0};
    TRY(lowering_node(lowering, node, &text));
    const struct value_view *view = value_view_of_type(type_bare(text.typed.type));
    if (!view || !view->lower_text)
        return lowering_refuse("a value of that type");
    return lowering_locate(lowering, &text) ?: view->lower_text(lowering, &text.typed);
}

struct error *lowering_make_text(struct expression *expression, const struct scope *scope,
                                 struct probe_program *result)
{
    struct lowering lowering;
    return finish(&lowering, begin(&lowering, expression, scope, result)
                                 ?: lower_text(&lowering, expression->syntax.root));
}
