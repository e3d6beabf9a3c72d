/* Rust's operators in a probe: those on integers and `bool`, fields, and `&str` against a literal.
 */
#include "debugger/languages/rust_evaluate.h"

#include "debugger/values/lowering_state.h"
#include "debugger/values/variable.h"

/* Operands below these sizes cannot overflow a word. */
#define SAFE_SUMMAND (INT64_C(1) << 61)
#define SAFE_FACTOR (INT64_C(1) << 31)

static struct error *lower_integer(struct lowering *lowering, const struct syntax_node *node,
                                   struct lowered *result)
{
    TRY(lowering_scalar(lowering, node, result));
    bool is_complement = node->kind == NODE_UNARY && node->operation == OPERATOR_NOT;
    return lowered_kind(result) == TYPE_BOOL ||
                   (lowered_kind(result) == TYPE_INTEGER && !is_complement)
               ? NULL
               : lowering_refuse("Rust's operators on anything but integers");
}

static bool is_signed(const struct lowered *operand)
{
    return type_bare(operand->typed.type)->is_signed;
}

/* Gives up unless the top word lies within `bound` of zero. */
static void require_small(struct lowering *lowering, const struct lowered *operand, int64_t bound)
{
    lowering_require_below(lowering, is_signed(operand) ? bound : 0,
                           (1 + is_signed(operand)) * bound);
}

static struct error *lower_text_comparison(struct lowering *lowering,
                                           const struct syntax_node *node)
{
    bool is_first = node->operands[0]->kind == NODE_STRING;
    struct lowered text;
    TRY(lowering_node(lowering, node->operands[is_first], &text));
    struct value whole = value_at(&lowering->types, text.typed.type, 0), parts[2];
    if (node->operation > OPERATOR_UNEQUAL || !rust_is_text(node->operands[!is_first]->type) ||
        strcmp(type_bare(whole.type)->name ?: "", "&str") != 0 ||
        !rust_member(&whole, "data_ptr", &parts[0]) || !rust_member(&whole, "length", &parts[1]))
        return lowering_refuse("that comparison of strings");
    for (size_t index = 0; index < COUNT_OF(parts); index++) {
        if (index)
            TRY(lowering_node(lowering, node->operands[is_first], &text));
        lowering_select(lowering, &text, &parts[index], parts[index].offset);
        TRY(lowering_load(lowering, &text));
    }
    TRY(lowering_counted_text(lowering, node->operands[!is_first]));
    if (node->operation == OPERATOR_UNEQUAL)
        lowering_apply(lowering, STEP_XOR, 1);
    return NULL;
}

/* Numbers of different types compare by their values. */
static struct error *lower_comparison(struct lowering *lowering, const struct syntax_node *node)
{
    struct lowered operands[2];
    bool are_unsigned = true;
    for (size_t index = 0; index < 2; index++) {
        const struct syntax_node *operand = node->operands[index];
        TRY(lower_integer(lowering, operand, &operands[index]));
        are_unsigned &= !is_signed(&operands[index]) ||
                        (operand->kind == NODE_INTEGER && operand->integer >= 0);
    }
    for (int index = 0; index < 2 && !are_unsigned; index++) {
        if (is_signed(&operands[index]))
            continue;
        lowering_add_plain(lowering, STEP_COPY, !index);
        lowering_apply(lowering, STEP_SHIFT_RIGHT, 63);
        lowering_add_plain(lowering, STEP_GIVE_UP_IF, 0);
    }
    lowering_add(lowering, (struct probe_step){.operation = lowering_operation(node->operation),
                                               .is_signed = !are_unsigned});
    return NULL;
}

/* Computes in a signed word, and gives up where the result may not fit in its type. */
static struct error *lower_arithmetic(struct lowering *lowering, const struct syntax_node *node,
                                      struct lowered *result)
{
    struct lowered right;
    int64_t bound = node->operation == OPERATOR_MULTIPLY ? SAFE_FACTOR : SAFE_SUMMAND;
    if (node->operation == OPERATOR_SHIFT_LEFT || node->operation == OPERATOR_SHIFT_RIGHT)
        return lowering_refuse("Rust's shifts");
    TRY(lower_integer(lowering, node->operands[0], result));
    require_small(lowering, result, bound);
    TRY(lower_integer(lowering, node->operands[1], &right));
    require_small(lowering, &right, bound);
    TRY(rust_apply(node->operation, &result->typed, right.typed));
    lowering_add(lowering, (struct probe_step){.operation = lowering_operation(node->operation),
                                               .is_signed = true});
    unsigned bits = type_size(result->typed.type) * 8 - is_signed(result);
    require_small(lowering, result, bits < 61 ? INT64_C(1) << bits : SAFE_SUMMAND);
    return NULL;
}

static struct error *lower_binary(struct lowering *lowering, const struct syntax_node *node,
                                  struct lowered *result)
{
    if (node->operation < OPERATOR_EQUAL)
        return lower_arithmetic(lowering, node, result);
    *result = lowered_value(lowering, rust_primitive(&lowering->types.scratch, "bool"));
    return node->operands[0]->kind == NODE_STRING || node->operands[1]->kind == NODE_STRING
               ? lower_text_comparison(lowering, node)
               : lower_comparison(lowering, node);
}

/* `!`, `&&` and `||` are C's if their operands are `bool`. */
static struct error *lower_logical(struct lowering *lowering, const struct syntax_node *node,
                                   struct lowered *result)
{
    struct value typed;
    for (size_t index = 0; index < 2 && node->operands[index]; index++) {
        TRY(evaluate_node(&(struct evaluation){.context = &lowering->types}, node->operands[index],
                          &typed));
        if (type_bare(typed.type)->kind != TYPE_BOOL)
            return lowering_refuse("that operator");
    }
    TRY(lowering_as_in_c(lowering, node, result));
    *result = lowered_value(lowering, rust_primitive(&lowering->types.scratch, "bool"));
    return NULL;
}

static struct error *lower_field(struct lowering *lowering, const struct syntax_node *node,
                                 struct lowered *result)
{
    TRY(lowering_node(lowering, node->operands[0], result));
    while (lowered_kind(result) == TYPE_POINTER)
        TRY(lowering_follow(lowering, result));
    struct value whole = value_at(&lowering->types, result->typed.type, 0), field;
    enum rust_class class = rust_class_of(whole.type);
    if ((class != RUST_STRUCTURE && class != RUST_TUPLE) || rust_is_from_library(whole.type) ||
        !rust_member(&whole, node->text, &field) || variable_needs_completion(field.type))
        return lowering_refuse("that field");
    lowering_select(lowering, result, &field, field.offset);
    return NULL;
}

syntax_lowerer *rust_lowerer_of(syntax_evaluator *evaluate)
{
    return evaluate == rust_evaluate_binary                                       ? lower_binary
           : evaluate == rust_evaluate_logical || evaluate == rust_evaluate_unary ? lower_logical
           : evaluate == rust_evaluate_field                                      ? lower_field
           : evaluate == rust_evaluate_dereference                                ? lowering_as_in_c
                                                                                  : NULL;
}
