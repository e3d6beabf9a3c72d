/* Tuples, arrays, ranges, structures and variants that an expression writes out. */
#include "debugger/languages/rust_evaluate.h"

static struct error *too_large(void)
{
    return error_format("the value would take over %d bytes", RUST_MOST_BUILT_BYTES);
}

static struct error *append_bytes(struct buffer *bytes, const struct value *value)
{
    size_t size = type_size(value->type);
    if (size > RUST_MOST_BUILT_BYTES - bytes->size)
        return too_large();
    AUTO_FREE char *own = memory_allocate(size + 1);
    TRY(value_read(value, own, size));
    buffer_append(bytes, own, size);
    return NULL;
}

/* A borrow of what has no address is kept as that value, and a slice in memory as a borrow. */
static struct error *make_storable(struct value *value)
{
    const struct piece *piece = value_piece(value);
    struct value target = *value;
    if (type_bare(value->type)->kind == TYPE_FUNCTION)
        return arithmetic_load(value);
    if (rust_is_unsized(value->type) && value->place == VALUE_IN_MEMORY)
        return rust_point_to(&target,
                             rust_pointer_type(&value->context->scratch, NULL, value->type), value);
    return piece && piece->kind == PIECE_POINTER ? value_follow(value, value) : NULL;
}

static struct error *add_field(struct type *type, struct buffer *bytes, const char *name,
                               struct value value)
{
    TRY(make_storable(&value) ?: append_bytes(bytes, &value));
    rust_record_add(type, name, value.type);
    return NULL;
}

static struct error *add_rest(const struct evaluation *evaluation, const struct syntax_node *node,
                              struct type *type, struct buffer *bytes)
{
    struct value base, written = value_at(evaluation->context, type, 0), field;
    TRY(evaluate_node(evaluation, node->operands[0], &base));
    if (!node->type || !rust_is_same_type(base.type, node->type))
        return error_format("what follows `..` must be a %s", node->text);
    ARRAY_FOREACH(member, type_members(base.type))
        if (!rust_member(&written, member->name, &field) &&
            rust_member(&base, member->name, &field))
            TRY(add_field(type, bytes, member->name, field));
    return NULL;
}

struct error *rust_evaluate_record(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    struct type *type = rust_record_type(&evaluation->context->scratch, node->text);
    AUTO_BUFFER struct buffer bytes = {0};
    for (const struct syntax_node *field = node->operands[1]; field; field = field->next) {
        TRY(evaluate_node(evaluation, field->operands[0], result));
        TRY(add_field(type, &bytes, field->text, *result));
    }
    if (node->operands[0])
        TRY(add_rest(evaluation, node, type, &bytes));
    *result = value_of_bytes(evaluation->context, type, buffer_string(&bytes), bytes.size);
    /* The structure may be assigned, so the strings in it must last. */
    struct rust_coercion how = {evaluation, .is_lasting = true, .may_move = true};
    return node->type ? rust_coerce(&how, result, node->type) : NULL;
}

struct error *rust_option(struct value_context *context, const struct value *value,
                          struct value *result)
{
    struct type *type = rust_record_type(&context->scratch, value ? "Some" : "None");
    AUTO_BUFFER struct buffer bytes = {0};
    if (value)
        TRY(add_field(type, &bytes, "__0", *value));
    *result = value_of_bytes(context, type, buffer_string(&bytes), bytes.size);
    return NULL;
}

static bool is_better_element(struct type *type, struct type *best)
{
    return !best || (rust_is_made_up(best) && !rust_is_made_up(type)) ||
           (rust_is_untyped(best) && (!rust_is_untyped(type) || type->size > best->size));
}

static struct error *make_array(const struct evaluation *evaluation, struct value *elements,
                                size_t count, uint64_t repeats, struct value *result)
{
    struct type_pool *pool = &evaluation->context->scratch;
    struct rust_coercion how = {evaluation, .is_lasting = true, .may_move = true};
    struct type *type = NULL;
    AUTO_BUFFER struct buffer bytes = {0};
    for (size_t i = 0; i < count; i++) {
        TRY(make_storable(&elements[i]));
        type = is_better_element(elements[i].type, type) ? elements[i].type : type;
    }
    type = !type                   ? rust_primitive(pool, "()")
           : rust_is_unsized(type) ? rust_pointer_type(pool, NULL, type)
                                   : type;
    if (repeats > RUST_MOST_BUILT_BYTES / MAX(type_size(type), 1))
        return too_large();
    for (size_t i = 0; i < count; i++) {
        TRY(rust_coerce(&how, &elements[i], type));
        for (uint64_t copy = 0; copy < repeats; copy++)
            TRY(append_bytes(&bytes, &elements[i]));
    }
    *result = value_of_bytes(evaluation->context, rust_array_type(pool, type, count * repeats),
                             buffer_string(&bytes), bytes.size);
    return NULL;
}

struct error *rust_evaluate_array(const struct evaluation *evaluation,
                                  const struct syntax_node *node, struct value *result)
{
    AUTO_FREE struct value *elements = memory_allocate((node->length + 1) * sizeof *elements);
    size_t count = 0;
    for (const struct syntax_node *element = node->operands[1]; element; element = element->next)
        TRY(evaluate_node(evaluation, element, &elements[count++]));
    return make_array(evaluation, elements, count, 1, result);
}

struct error *rust_evaluate_repeat(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    struct value element;
    uint64_t count;
    TRY(evaluate_node(evaluation, node->operands[0], &element));
    TRY(evaluate_node(evaluation, node->operands[1], result) ?: rust_read_index(*result, &count));
    return make_array(evaluation, &element, 1, count, result);
}
