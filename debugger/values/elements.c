/* Subscripts, slices, and comparison with a string literal. */
#include "debugger/values/evaluate.h"

#include "debugger/values/characters.h"
#include "debugger/values/view_call.h"

#include <inttypes.h>

static struct error *evaluate_index(const struct evaluation *evaluation,
                                    const struct syntax_node *node, int64_t *result)
{
    struct value value;
    __int128 index;
    TRY(evaluate_node(evaluation, node, &value));
    TRY(value_view_unwrap(&value, VALUE_VIEW_WRAPPER));
    TRY(value_integer(&value, &index));
    *result = (int64_t)index;
    return type_is_integral(value.type) ? NULL : error_format("an index must be an integer");
}

/* Makes what stands before a subscript an array, whose length may be unknown. */
static struct error *as_array(const struct evaluation *evaluation, struct value value,
                              struct value *result)
{
    struct viewed sequence;
    TRY(value_view_unwrap(&value, VALUE_VIEW_WRAPPER));
    *result = value;
    if (value_view_open(&sequence, &value, VALUE_VIEW_SEQUENCE)) {
        TRY(value_view_check(&sequence));
        *result = value_view_as_array(&sequence, sequence.count);
    }
    if (type_bare(result->type)->kind == TYPE_ARRAY)
        return NULL;
    if (type_bare(value.type)->kind == TYPE_STRUCT)
        return error_format(
            "only arrays, pointers, maps and sequences like std::vector have elements to choose");
    TRY(evaluate_target(result));
    result->type = type_array_of(&evaluation->context->scratch, result->type, 0);
    result->type->is_incomplete = true;
    return NULL;
}

static struct error *evaluate_array(const struct evaluation *evaluation,
                                    const struct syntax_node *node, struct value *result)
{
    return evaluate_node(evaluation, node, result) ?: as_array(evaluation, *result, result);
}

struct error *evaluate_text_comparison(const struct evaluation *evaluation,
                                       const struct syntax_node *node, struct value *result)
{
    bool is_first = node->operands[0]->kind == NODE_STRING, is_equal = false;
    struct value operands[2];
    TRY(evaluate_node(evaluation, node->operands[0], &operands[0]));
    TRY(evaluate_node(evaluation, node->operands[1], &operands[1]));
    struct value *other = &operands[is_first];
    view_call_find_base(other, "operator==");
    bool is_ordered = node->operation != OPERATOR_EQUAL && node->operation != OPERATOR_UNEQUAL;
    const struct value_view *view = value_view_of_type(other->type);
    if (view && (is_ordered || view->kind == VALUE_VIEW_OPTIONAL)) {
        bool is_answered;
        *result = operands[0];
        TRY(view_call_operator(node->text, result, &operands[1], &is_answered));
        if (is_answered)
            return NULL;
    }
    if (is_ordered)
        return error_format("only == and != apply to a string literal");
    struct characters text, literal = characters_of_literal(&operands[!is_first]);
    TRY(characters_open(other, &text));
    TRY(characters_equal(&text, &literal, &is_equal));
    *result =
        arithmetic_truth(evaluation->context, is_equal == (node->operation == OPERATOR_EQUAL));
    return NULL;
}

static struct error *check_index(const struct evaluation *evaluation, int64_t index,
                                 int64_t first_index, uint64_t count)
{
    if ((uint64_t)index - (uint64_t)first_index < count || evaluation->context->types_only)
        return NULL;
    return error_format("index %" PRId64 " is outside the %" PRIu64 " elements", index, count);
}

/* A class that is indexed by keys has an operator[] that gives another type than its elements. */
static bool open_users_sequence(struct viewed *viewed, const struct value *object)
{
    struct type *holder;
    Dwarf_Die own;
    if (!value_view_open_users(viewed, object, false) || !viewed->is_indexable)
        return false;
    if (!lookup_in_class(object->type, "operator[]", &holder, &own))
        return true;
    struct type *given = type_bare(type_of_die(holder->pool, holder->symbols, &own));
    return type_equal(given->kind == TYPE_REFERENCE ? given->target : given, viewed->element);
}

/* The operator[] of a standard map is left alone, since it would add the key. */
static struct error *viewed_element(struct viewed *viewed, const struct value *key,
                                    struct value *result)
{
    uint64_t position;
    TRY(value_view_check(viewed));
    if (viewed->view->kind == VALUE_VIEW_MAP)
        return view_keys_mapped(viewed, key, result);
    TRY(view_call_position(key, viewed->first_index, viewed->count, &position));
    TRY(value_view_child_at(viewed, position, result, NULL));
    result->view = NULL;
    return NULL;
}

struct error *evaluate_element(const struct evaluation *evaluation, const struct syntax_node *node,
                               struct value *result)
{
    struct value array, key;
    struct viewed viewed;
    int64_t index;
    TRY(evaluate_node(evaluation, node->operands[0], result));
    view_call_find_base(result, "operator[]");
    TRY(value_view_unwrap(result, VALUE_VIEW_WRAPPER));
    if (type_bare(result->type)->kind == TYPE_STRUCT) {
        bool is_overloaded;
        TRY(evaluate_node(evaluation, node->operands[1], &key));
        if (value_view_open(&viewed, result, VALUE_VIEW_SEQUENCE | VALUE_VIEW_MAP) ||
            open_users_sequence(&viewed, result))
            return viewed_element(&viewed, &key, result);
        TRY(evaluate_operator(evaluation, "operator[]", result, &key, &is_overloaded));
        if (is_overloaded)
            return NULL;
    }
    TRY(as_array(evaluation, *result, &array));
    TRY(evaluate_index(evaluation, node->operands[1], &index));
    struct type *type = type_bare(array.type);
    uint64_t position = (uint64_t)index - (uint64_t)type->first_index;
    if (value_problem(&array) && !evaluation->context->types_only)
        return error_of_kind(ERROR_UNAVAILABLE, "%s", value_problem(&array));
    if (position != 0 && type_lacks_size(type->target) && !evaluation->context->types_only)
        return error_of_kind(ERROR_UNAVAILABLE, "the size of an element is not known");
    if (type->is_counted || (array.place != VALUE_IN_MEMORY && !type->is_incomplete))
        TRY(check_index(evaluation, index, type->first_index, type->count));
    *result = value_part(&array, type->target, position * type_size(type->target));
    return NULL;
}

static bool is_literal(const struct syntax_node *bound)
{
    return bound && bound->kind == NODE_INTEGER;
}

/* Where only types are wanted, a count that comes from the program's data is not known. */
static struct error *make_array(const struct evaluation *evaluation, struct value *first,
                                int64_t first_index, __int128 count, bool is_constant)
{
    bool is_known = is_constant || !evaluation->context->types_only;
    if (is_known && (count <= 0 || count > UINT32_MAX))
        return error_format("a slice holds from 1 to %" PRIu32 " elements, its first index first",
                            UINT32_MAX);
    TRY(type_check_array(first->type, is_known ? (uint64_t)count : 0));
    struct type *array = type_counted_array(&evaluation->context->scratch, first->type,
                                            is_known ? (uint64_t)count : 0);
    array->first_index = first_index;
    array->is_incomplete = array->is_variable = !is_known;
    first->type = array;
    return NULL;
}

struct error *evaluate_slice(const struct evaluation *evaluation, const struct syntax_node *node,
                             struct value *result)
{
    struct value array;
    TRY(evaluate_array(evaluation, node->operands[0], &array));
    struct type *type = type_bare(array.type);
    int64_t first = type->first_index, last = (int64_t)(first + type->count - 1);
    if (node->operands[1])
        TRY(evaluate_index(evaluation, node->operands[1], &first));
    if (node->operands[2])
        TRY(evaluate_index(evaluation, node->operands[2], &last));
    else if (type->is_incomplete && !type->is_variable)
        return error_format("the length is not known; give the last index, as in p[0..9]");
    if (type->is_counted && !evaluation->context->types_only &&
        (first < type->first_index || (__int128)last - type->first_index >= type->count))
        return error_format("the slice is outside the %" PRIu64 " elements", type->count);
    *result = value_part(&array, type->target,
                         ((uint64_t)first - type->first_index) * type_size(type->target));
    bool is_constant =
        (!node->operands[1] || is_literal(node->operands[1])) && is_literal(node->operands[2]);
    return make_array(evaluation, result, first, (__int128)last - first + 1, is_constant);
}

struct error *evaluate_repeat(const struct evaluation *evaluation, const struct syntax_node *node,
                              struct value *result)
{
    int64_t count;
    uint64_t address;
    TRY(evaluate_node(evaluation, node->operands[0], result));
    TRY(evaluate_index(evaluation, node->operands[1], &count));
    if (result->bit_size)
        return error_format("a bit-field has no address");
    TRY(value_address(result, &address));
    *result = value_at(evaluation->context, result->type, address);
    return make_array(evaluation, result, 0, count, is_literal(node->operands[1]));
}
