/* Lists in braces, as in `(struct point){1, .y = 2}` and `pair = {1, 2}`. */
#include "debugger/languages/c_parser.h"

#include "common/symbols/die.h"
#include "debugger/values/declaration.h"
#include "debugger/values/evaluate.h"
#include "debugger/values/object.h"

enum { MOST_BYTES = 1 << 20 };

static struct error *fill(const struct evaluation *evaluation, const struct syntax_node *node,
                          struct type *type, uint8_t *bytes);

static struct error *fill_scalar(const struct evaluation *evaluation,
                                 const struct syntax_node *node, struct type *type, uint8_t *bytes)
{
    struct value value;
    bool is_array = type_bare(type)->kind == TYPE_ARRAY;
    if (node->kind == NODE_STRING && is_array) {
        if (type_size(type_bare(type)->target) != 1 || node->length > type_size(type))
            return error_format("the string does not fit in %s", declaration_name(type));
        memcpy(bytes, node->text, node->length);
        return NULL;
    }
    TRY(evaluate_node(evaluation, node, &value));
    if (node->kind == NODE_STRING && type_bare(type)->kind == TYPE_POINTER)
        TRY(evaluate_lasting_string(evaluation, &value));
    if (is_array && !type_equal(value.type, type))
        return error_format("each %s needs its own braces", declaration_name(type));
    return arithmetic_convert(&value, type) ?: value_read(&value, bytes, type_size(type));
}

static struct error *fill_member(const struct evaluation *evaluation,
                                 const struct syntax_node *node, const struct member *member,
                                 uint8_t *bytes)
{
    uint8_t field[PIECE_BYTES] = {0};
    if (!member->bit_size)
        return fill(evaluation, node, member->type, bytes + member->bit_offset / 8);
    TRY(fill(evaluation, node, member->type, field));
    for (uint64_t bit = 0, to = member->bit_offset; bit < member->bit_size; bit++, to++)
        bytes[to / 8] = (bytes[to / 8] & ~(1U << to % 8)) | (field[bit / 8] >> bit % 8 & 1)
                                                                << to % 8;
    return NULL;
}

static bool lies_inside(const struct member *member, struct type *holder)
{
    uint64_t bits = member->bit_size ?: type_size(member->type) * 8;
    return member->bit_offset + bits <= type_size(holder) * 8 && !member->is_virtual &&
           (!member->bit_size || MAX(bits / 8, type_size(member->type)) <= PIECE_BYTES);
}

static struct error *fill_members(const struct evaluation *evaluation,
                                  const struct syntax_node *item, struct type *type, uint8_t *bytes)
{
    const member_array *members = type_members(type);
    bool is_union = type->symbols && dwarf_tag(&type->die) == DW_TAG_union_type;
    for (size_t index = 0; item; item = item->next, index = is_union ? members->count : index + 1) {
        for (index = item->text ? 0 : index; index < members->count; index++)
            if (!members->items[index].is_static &&
                (!item->text || strcmp(members->items[index].name ?: "", item->text) == 0))
                break;
        if (index >= members->count || !lies_inside(&members->items[index], type))
            return error_format("%s has no %s%s", declaration_name(type),
                                item->text ? "member " : "room for so many values",
                                item->text ?: "");
        TRY(fill_member(evaluation, item->operands[0], &members->items[index], bytes));
    }
    return NULL;
}

static struct error *fill(const struct evaluation *evaluation, const struct syntax_node *node,
                          struct type *type, uint8_t *bytes)
{
    if (node->evaluate != parser_evaluate_list)
        return fill_scalar(evaluation, node, type, bytes);
    type = type_complete(type);
    if (object_is_nontrivial(type))
        return error_format("only its constructor can make %s", declaration_name(type));
    if (type->kind == TYPE_STRUCT)
        return fill_members(evaluation, node->operands[1], type, bytes);
    bool is_array = type->kind == TYPE_ARRAY;
    struct type *element = is_array ? type->target : type;
    if (node->length > (is_array ? type->count : 1))
        return error_format("%s has no room for so many values", declaration_name(type));
    for (const struct syntax_node *item = node->operands[1]; item; item = item->next) {
        if (item->text)
            return error_format("%s has no member %s", declaration_name(type), item->text);
        TRY(fill(evaluation, item->operands[0], element, bytes));
        bytes += type_size(element);
    }
    return NULL;
}

/* With no type and no variable to go into, a list is an array of its first element's type. */
static struct error *find_type(const struct evaluation *evaluation, const struct syntax_node *node,
                               struct type **type)
{
    struct type_pool *pool = &evaluation->context->scratch;
    struct value sample;
    *type = node->type;
    if (*type && type_bare(*type)->kind == TYPE_ARRAY && type_bare(*type)->is_incomplete)
        *type = type_array_of(pool, type_bare(*type)->target, node->length);
    if (*type)
        return NULL;
    if (!node->data && !node->operands[1])
        return error_format("an empty list needs a type, as in (struct point){}");
    TRY(evaluate_type_only(evaluation, node->data ?: node->operands[1]->operands[0], &sample));
    for (const struct syntax_node *item = node->operands[1]; item && !node->data;
         item = item->next) {
        struct value other;
        TRY(evaluate_type_only(evaluation, item->operands[0], &other));
        if (!type_equal(sample.type, other.type))
            return error_format("the values differ in type; give one, as in (double[]){1, 2.5}");
    }
    *type = node->data ? sample.type : type_array_of(pool, sample.type, node->length);
    return NULL;
}

struct error *parser_evaluate_list(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    struct type *type;
    TRY(find_type(evaluation, node, &type));
    size_t size = type_size(type);
    if (size > MOST_BYTES)
        return error_format("a list in braces can fill at most %d bytes", MOST_BYTES);
    AUTO_FREE uint8_t *bytes = memory_allocate(size + 1);
    TRY(fill(evaluation, node, type, bytes));
    *result = value_of_bytes(evaluation->context, type, bytes, size);
    return NULL;
}
