/* Values that are made of a list of others: array constructors, namelists and common blocks. */
#include "debugger/languages/fortran_evaluate.h"

/* Numbers of different kinds take their common one, and strings the greatest length. */
static struct type *common_element(struct type_pool *pool, struct type *a, struct type *b)
{
    struct fortran_kind one = fortran_kind_of(a), other = fortran_kind_of(b);
    if (a->is_string && b->is_string)
        return a->count >= b->count ? a : b;
    if (MIN(one.category, other.category) < FORTRAN_INTEGER ||
        MAX(one.category, other.category) > FORTRAN_COMPLEX)
        return a;
    return fortran_type(pool, fortran_common_kind(one, other), 0);
}

struct error *fortran_evaluate_array(const struct evaluation *evaluation,
                                     const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    AUTO_ARRAY ARRAY(struct value) items = {0};
    struct fortran_shape shape = {.rank = 1};
    struct fortran_elements made, read;
    uint64_t position = 0;
    for (const struct syntax_node *item = node->operands[0]; item; item = item->next) {
        TRY(fortran_evaluate(evaluation, item, result));
        TRY(fortran_check_whole(result));
        struct fortran_shape own = fortran_shape_of(ARRAY_PUSH(&items, *result)->type);
        shape.element =
            common_element(&context->scratch, shape.element ?: own.element, own.element);
        shape.extents[0] += MIN(fortran_count(&own), UINT32_MAX);
    }
    TRY(fortran_allocate_shape(context, &shape, &made));
    ARRAY_FOREACH(item, &items) {
        TRY(fortran_convert(item, shape.element));
        TRY(fortran_read(item, &read));
        for (uint64_t i = 0; i < read.count && position < made.count; i++, position++) {
            struct fortran_scalar scalar = fortran_element(&read, i);
            if (made.kind.category == FORTRAN_OTHER)
                memcpy(made.bytes + position * made.size, read.bytes + i * read.size, made.size);
            fortran_store(&made, position, &scalar);
        }
    }
    *result = fortran_value_of_elements(context, &made);
    return NULL;
}

static struct piece piece_of(const struct value *item, uint64_t size)
{
    struct piece piece = {.kind = PIECE_MEMORY, .bit_size = size * 8};
    struct fortran_elements read;
    if (!error_occurred(value_address(item, &piece.address)))
        return piece;
    piece.problem = value_problem(item);
    piece.kind = error_occurred(fortran_read(item, &read)) ? PIECE_MISSING : PIECE_CONSTANT;
    if (piece.kind == PIECE_CONSTANT)
        piece.block = (Dwarf_Block){read.count * read.size, (uint8_t *)read.bytes};
    return piece;
}

struct error *fortran_evaluate_group(const struct evaluation *evaluation,
                                     const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    AUTO_ARRAY piece_array pieces = {0};
    AUTO_ARRAY member_array members = {0};
    struct type group = {.kind = TYPE_STRUCT, .language = &fortran_language, .name = node->text};
    for (const struct syntax_node *item = node->operands[0]; item; item = item->next) {
        TRY(fortran_evaluate(evaluation, item, result));
        struct type *type = result->type;
        if (value_problem(result))
            type = type_builtin(context->types, BUILTIN_INT);
        uint64_t size = MAX(type_size(type), 1);
        ARRAY_PUSH(&members, (struct member){item->text, type, .bit_offset = group.size * 8});
        ARRAY_PUSH(&pieces, piece_of(result, size));
        group.size += size;
    }
    if (pieces.count == 0)
        return error_of_kind(ERROR_UNAVAILABLE, "no debug information lists what %s holds",
                             node->text);
    group.members = members;
    arena_adopt(&context->scratch.memory, TAKE(members.items));
    *result = value_in(context, type_create(&context->scratch, &group),
                       location_of_pieces(&context->scratch.memory, &pieces));
    return NULL;
}
