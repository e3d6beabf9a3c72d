/* Lowering comparisons of strings of bytes. */
#include "debugger/values/evaluate_convenience.h"
#include "debugger/values/lowering_state.h"
#include "debugger/values/value_view.h"

enum { LONGEST_LITERAL = 256 };

/* Replaces the address of a text with the difference between its first `count` bytes and those of
 * `literal`, as memcmp() gives it. No byte after the first that differs is read. */
static struct error *subtract_literal(struct lowering *lowering, const char *literal, size_t count)
{
    size_t exits[LONGEST_LITERAL];
    if (count > LONGEST_LITERAL)
        return lowering_refuse("such a long string");
    lowering_add_plain(lowering, STEP_CONSTANT, 0);
    for (size_t index = 0; index < count; index++) {
        lowering_add_plain(lowering, STEP_DROP, 0);
        lowering_add_plain(lowering, STEP_COPY, 0);
        lowering_apply(lowering, STEP_ADD, (int64_t)index);
        lowering_add_load(lowering, 1, index == 0);
        lowering_apply(lowering, STEP_ADD, -(int64_t)(uint8_t)literal[index]);
        lowering_add_plain(lowering, STEP_COPY, 0);
        lowering_apply(lowering, STEP_EQUAL, 0);
        exits[index] = lowering_add_plain(lowering, STEP_JUMP_IF_ZERO, 0);
    }
    for (size_t index = 0; index < count; index++)
        lowering_land(lowering, exits[index]);
    lowering_add_plain(lowering, STEP_SWAP, 0);
    lowering_add_plain(lowering, STEP_DROP, 0);
    return NULL;
}

/* The same for the addresses of two strings that end in a NUL. */
static void subtract_strings(struct lowering *lowering)
{
    size_t loop = lowering_add_plain(lowering, STEP_COPY, 1);
    lowering_add_load(lowering, 1, true);
    lowering_add_plain(lowering, STEP_COPY, 1);
    lowering_add_load(lowering, 1, true);
    lowering_add_plain(lowering, STEP_SUBTRACT, 0);
    lowering_add_plain(lowering, STEP_COPY, 0);
    lowering_apply(lowering, STEP_EQUAL, 0);
    size_t differs = lowering_add_plain(lowering, STEP_JUMP_IF_ZERO, 0);
    lowering_add_plain(lowering, STEP_COPY, 1);
    lowering_add_load(lowering, 1, false);
    size_t ends = lowering_add_plain(lowering, STEP_JUMP_IF_ZERO, 0);
    lowering_add_plain(lowering, STEP_DROP, 0);
    for (int pointer = 0; pointer < 2; pointer++) {
        lowering_apply(lowering, STEP_ADD, 1);
        lowering_add_plain(lowering, STEP_SWAP, 0);
    }
    lowering_add_plain(lowering, STEP_JUMP, (int64_t)loop);
    lowering_land(lowering, differs);
    lowering_land(lowering, ends);
    for (int pointer = 0; pointer < 2; pointer++) {
        lowering_add_plain(lowering, STEP_SWAP, 0);
        lowering_add_plain(lowering, STEP_DROP, 0);
    }
}

static bool is_literal(const struct syntax_node *node)
{
    return node->kind == NODE_STRING && !node->evaluate;
}

static struct error *check_bytes(const struct lowered *text)
{
    enum type_kind kind = lowered_kind(text);
    return (kind == TYPE_ARRAY || kind == TYPE_POINTER) && value_target_size(&text->typed) == 1 &&
                   !type_bare(text->typed.type)->is_counted
               ? NULL
               : lowering_refuse("that kind of string");
}

/* Replaces a word that tells whether to compare, and the text's address under it, with whether the
 * text starts with the `count` bytes of `literal`. */
static struct error *compare_if(struct lowering *lowering, const char *literal, size_t count)
{
    size_t skips = lowering_add_plain(lowering, STEP_JUMP_IF_ZERO, 0);
    TRY(subtract_literal(lowering, literal, count));
    lowering_apply(lowering, STEP_EQUAL, 0);
    size_t done = lowering_add_plain(lowering, STEP_JUMP, 0);
    lowering_land(lowering, skips);
    lowering_apply(lowering, STEP_AND, 0);
    lowering_land(lowering, done);
    return NULL;
}

struct error *lowering_counted_text(struct lowering *lowering, const struct syntax_node *literal)
{
    lowering_apply(lowering, STEP_EQUAL, (int64_t)literal->length);
    return compare_if(lowering, literal->text, literal->length);
}

/* Pushes whether the text equals the literal. A null pointer equals none, and an array may end
 * without a NUL. */
static struct error *lower_equality(struct lowering *lowering, const struct syntax_node *node,
                                    const struct syntax_node *literal)
{
    struct lowered text;
    TRY(lowering_node(lowering, node, &text));
    struct type *type = type_bare(text.typed.type);
    const struct value_view *view = type->kind == TYPE_STRUCT ? value_view_of_type(type) : NULL;
    if (view && view->lower_text) {
        TRY(lowering_locate(lowering, &text) ?: view->lower_text(lowering, &text.typed));
        return lowering_counted_text(lowering, literal);
    }
    TRY(check_bytes(&text));
    uint64_t room = type->kind == TYPE_ARRAY && !type->is_incomplete ? type->count : UINT64_MAX;
    if (strlen(literal->text) != literal->length || room < literal->length)
        return lowering_refuse("that kind of string");
    TRY(lowering_load(lowering, &text));
    lowering_add_plain(lowering, room == UINT64_MAX ? STEP_COPY : STEP_CONSTANT,
                       room != UINT64_MAX);
    return compare_if(lowering, literal->text, MIN(room, literal->length + 1));
}

struct error *lowering_text_comparison(struct lowering *lowering, const struct syntax_node *node)
{
    bool is_first = node->operands[0]->kind == NODE_STRING;
    if (!is_literal(node->operands[!is_first]) ||
        (node->operation != OPERATOR_EQUAL && node->operation != OPERATOR_UNEQUAL))
        return lowering_refuse("that comparison of strings");
    TRY(lower_equality(lowering, node->operands[is_first], node->operands[!is_first]));
    if (node->operation == OPERATOR_UNEQUAL)
        lowering_apply(lowering, STEP_XOR, 1);
    return NULL;
}

static bool calls(const struct syntax_node *node, const char *name, size_t argument_count)
{
    const struct syntax_node *function = node->operands[0];
    for (const struct syntax_node *each = node->operands[1]; each; each = each->next)
        argument_count--;
    return argument_count == 0 && function->text && strcmp(function->text, name) == 0 &&
           (*name == '_' ? evaluate_is_convenience(function)
                         : function->kind == NODE_NAME && function->binding &&
                               function->binding->kind == BINDING_FUNCTION);
}

bool lowering_is_text_call(const struct syntax_node *node)
{
    return node->kind == NODE_CALL && !node->evaluate &&
           (calls(node, "strcmp", 2) || calls(node, "strncmp", 3) || calls(node, "_streq", 2));
}

/* With `*room`, gives how many bytes an array has, or UINT64_MAX. */
static struct error *lower_pointer(struct lowering *lowering, const struct syntax_node *node,
                                   uint64_t *room)
{
    struct lowered text;
    TRY(lowering_node(lowering, node, &text));
    TRY(check_bytes(&text));
    struct type *type = type_bare(text.typed.type);
    *room = MIN(*room, type->kind == TYPE_ARRAY && type->count ? type->count : UINT64_MAX);
    return lowering_load(lowering, &text);
}

struct error *lowering_text_call(struct lowering *lowering, const struct syntax_node *node)
{
    const struct syntax_node *first = node->operands[1], *second = first->next;
    const struct syntax_node *limit = second->next;
    const struct syntax_node *literal = is_literal(first) ? first : second;
    bool is_equality = calls(node, "_streq", 2); /* it stops at the end of an array */
    uint64_t room = UINT64_MAX;
    if (limit && (limit->kind != NODE_INTEGER || !is_literal(literal)))
        return lowering_refuse("that comparison of strings");
    TRY(lower_pointer(lowering, literal == first ? second : first, &room));
    size_t count = is_literal(literal) ? strlen(literal->text) + 1 : SIZE_MAX;
    if (is_literal(literal)) {
        TRY(subtract_literal(lowering, literal->text,
                             limit ? MIN(count, (size_t)limit->integer) : count));
        lowering_apply(lowering, STEP_MULTIPLY, literal == first ? -1 : 1);
    } else {
        TRY(lower_pointer(lowering, second, &room));
        subtract_strings(lowering);
    }
    if (is_equality)
        lowering_apply(lowering, STEP_EQUAL, 0);
    return is_equality && room < count ? lowering_refuse("that comparison of strings") : NULL;
}
