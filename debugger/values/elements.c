/* Subscripts, slices, the keys of maps, and the comparison of text. */
#include "debugger/values/evaluate.h"

#include "debugger/values/declaration.h"
#include "debugger/values/value_view.h"

#include <inttypes.h>

enum {
    LONGEST_KEY = 1 << 16,
    MAX_KEYS = 1 << 22, /* that are compared; a damaged map may be a cycle */
};

static struct error *evaluate_index(const struct evaluation *evaluation,
                                    const struct syntax_node *node, int64_t *result)
{
    struct value value;
    __int128 index;
    TRY(evaluate_node(evaluation, node, &value));
    TRY(value_integer(&value, &index));
    *result = (int64_t)index;
    return type_is_integral(value.type) ? NULL : error_format("an index must be an integer");
}

static bool sequence_as_array(const struct value *value, struct value *result)
{
    struct viewed sequence;
    if (!value_view_open(&sequence, value, VALUE_VIEW_SEQUENCE))
        return false;
    *result = value_view_as_array(&sequence, sequence.count);
    return true;
}

/* Makes what stands before a subscript an array, whose length may be unknown. */
static struct error *as_array(const struct evaluation *evaluation, struct value value,
                              struct value *result)
{
    *result = value;
    if (type_bare(value.type)->kind == TYPE_ARRAY || sequence_as_array(&value, result))
        return NULL;
    if (type_bare(value.type)->kind == TYPE_STRUCT &&
        !value_view_summary(&value, VALUE_VIEW_WRAPPER, result))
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

/* Whether the array `text` holds these characters. A null pointer holds none. */
static struct error *has_text(const struct value *text, const char *wanted, size_t length,
                              bool *result)
{
    struct type *type = type_bare(text->type);
    if (type_size(type->target) != 1)
        return error_format("only characters can be compared with a string");
    bool has_nul = !type->is_counted && (type->is_incomplete || length < type->count);
    *result = type->is_incomplete ? text->place != VALUE_IN_MEMORY || text->offset != 0
              : type->is_counted  ? type->count == length
                                  : type->count >= length;
    for (size_t i = 0; *result && i < length + has_nul; i++) {
        struct value element = value_part(text, type->target, i);
        char character;
        TRY(value_read(&element, &character, 1));
        *result = character == wanted[i];
    }
    return NULL;
}

struct error *evaluate_text_comparison(const struct evaluation *evaluation,
                                       const struct syntax_node *node, struct value *result)
{
    bool is_first = node->operands[0]->kind == NODE_STRING, is_equal = false;
    if (node->operation != OPERATOR_EQUAL && node->operation != OPERATOR_UNEQUAL)
        return error_format("only == and != apply to a string literal");
    TRY(evaluate_array(evaluation, node->operands[is_first], result));
    const struct syntax_node *literal = node->operands[!is_first];
    TRY(has_text(result, literal->text, literal->length, &is_equal));
    *result =
        arithmetic_truth(evaluation->context, is_equal == (node->operation == OPERATOR_EQUAL));
    return NULL;
}

static struct error *read_text(const struct evaluation *evaluation, struct value value,
                               struct buffer *text)
{
    struct value array;
    if (type_is_arithmetic(value.type))
        return error_format("the keys of this map are strings");
    TRY(as_array(evaluation, value, &array));
    struct type *type = type_bare(array.type);
    if (type_size(type->target) != 1)
        return error_format("the keys of this map are strings");
    while (type->is_incomplete || text->size < type->count) {
        struct value element = value_part(&array, type->target, text->size);
        char character;
        TRY(value_read(&element, &character, 1));
        if (!character && !type->is_counted)
            break;
        if (text->size == LONGEST_KEY)
            return error_format("a key can have at most %d characters", LONGEST_KEY);
        buffer_append_char(text, character);
    }
    return NULL;
}

struct key_search {
    const struct evaluation *evaluation;
    struct value wanted;
    bool is_literal;
    bool has_text;
    struct buffer text; /* of `wanted`, once the keys have turned out to be strings */
};

static struct error *test_key(struct key_search *search, const struct value *key, bool *is_wanted)
{
    struct value own = *key;
    if (type_is_arithmetic(key->type) || (type_is_scalar(key->type) && !search->is_literal)) {
        if (!type_is_scalar(search->wanted.type) && type_is_arithmetic(key->type))
            return error_format("the keys of this map have type %s", declaration_name(key->type));
        TRY(arithmetic_convert(&search->wanted, key->type));
        TRY(arithmetic_binary(OPERATOR_EQUAL, &own, search->wanted));
        return arithmetic_test(own, is_wanted);
    }
    if (type_is_scalar(key->type))
        TRY(as_array(search->evaluation, *key, &own));
    else if (!sequence_as_array(key, &own) || value_target_size(&own) != 1)
        return error_format("keys of type %s cannot be compared; print the whole map",
                            declaration_name(key->type));
    if (!search->has_text)
        TRY(read_text(search->evaluation, search->wanted, &search->text));
    search->has_text = true;
    return has_text(&own, buffer_string(&search->text), search->text.size, is_wanted);
}

/* Compares each key in turn, since the map's own order or hash would need code in the target. */
static struct error *find_in_map(struct key_search *search, const struct value *map,
                                 struct value *result)
{
    struct viewed entries;
    bool types_only = map->context->types_only, is_wanted = false;
    if (!value_view_open(&entries, map, VALUE_VIEW_MAP))
        return error_of_kind(ERROR_UNAVAILABLE, "the map cannot be read");
    for (uint64_t i = 0; types_only || i < entries.count; i++) {
        struct value entry, key;
        if (error_occurred(value_view_child_at(&entries, i, &entry, NULL)) ||
            !entries.view->split_entry(&entry, &key, result))
            return error_of_kind(ERROR_UNAVAILABLE, "the map is damaged");
        if (i == MAX_KEYS)
            return error_format("the key is not among the map's first %d", MAX_KEYS);
        TRY(test_key(search, &key, &is_wanted));
        if (is_wanted || types_only)
            return NULL;
    }
    return error_of_kind(ERROR_NOT_FOUND, "the map has no such key");
}

/* The operator[] of a standard map is left alone, since it would add the key. */
static struct error *evaluate_mapped(const struct evaluation *evaluation, struct value map,
                                     const struct syntax_node *key, struct value *result)
{
    struct key_search search = {.evaluation = evaluation, .is_literal = key->kind == NODE_STRING};
    TRY(evaluate_node(evaluation, key, &search.wanted));
    struct error *error = find_in_map(&search, &map, result);
    buffer_deinit(&search.text);
    return error;
}

static struct error *check_index(const struct evaluation *evaluation, int64_t index,
                                 int64_t first_index, uint64_t count)
{
    if ((uint64_t)index - (uint64_t)first_index < count || evaluation->context->types_only)
        return NULL;
    return error_format("index %" PRId64 " is outside the %" PRIu64 " elements", index, count);
}

static bool has_own_subscript(const struct value *object)
{
    return type_bare(object->type)->kind == TYPE_STRUCT &&
           !value_view_open(&(struct viewed){0}, object, VALUE_VIEW_CONTAINER | VALUE_VIEW_WRAPPER);
}

struct error *evaluate_element(const struct evaluation *evaluation, const struct syntax_node *node,
                               struct value *result)
{
    struct value array;
    struct viewed sequence;
    int64_t index;
    TRY(evaluate_node(evaluation, node->operands[0], result));
    const struct value_view *view = value_view_of_type(result->type);
    if (view && view->kind == VALUE_VIEW_MAP)
        return evaluate_mapped(evaluation, *result, node->operands[1], result);
    if (view && view->child_at && value_view_open(&sequence, result, VALUE_VIEW_SEQUENCE)) {
        TRY(evaluate_index(evaluation, node->operands[1], &index));
        TRY(check_index(evaluation, index, 0, sequence.count));
        return value_view_child_at(&sequence, (uint64_t)index, result, NULL);
    }
    if (has_own_subscript(result)) {
        struct value key;
        bool is_overloaded;
        TRY(evaluate_node(evaluation, node->operands[1], &key));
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
