/* Scalars of every intrinsic type, and operations on each element of arrays. */
#include "debugger/languages/fortran_evaluate.h"

#include "debugger/values/declaration.h"

#include <inttypes.h>

enum { MAX_BYTES = 1 << 28, MAX_ELEMENTS = 1 << 25 };

struct error *fortran_check_whole(const struct value *value)
{
    if (value->context->types_only)
        return NULL;
    if (value_problem(value) || type_bare(value->type)->has_lost_layout)
        return error_of_kind(ERROR_UNAVAILABLE, "%s", value_problem(value) ?: "optimized out");
    if (fortran_shape_of(value->type).is_open)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "the array's last upper bound is not known; give it, as in a(1:10)");
    return NULL;
}

struct error *fortran_check_shapes(const struct value_context *context,
                                   const struct fortran_shape *a, const struct fortran_shape *b)
{
    if (a->rank != b->rank)
        return fortran_refuse("the ranks differ: %u and %u", a->rank, b->rank);
    for (unsigned i = 0; i < a->rank && !context->types_only; i++)
        if (a->extents[i] != b->extents[i])
            return error_format("the shapes differ: dimension %u has %" PRIu64 " and %" PRIu64
                                " elements",
                                i + 1, a->extents[i], b->extents[i]);
    return NULL;
}

struct error *fortran_allocate_shape(struct value_context *context,
                                     const struct fortran_shape *shape,
                                     struct fortran_elements *result)
{
    *result = (struct fortran_elements){.shape = *shape,
                                        .kind = fortran_kind_of(shape->element),
                                        .count = fortran_count(shape),
                                        .size = type_size(shape->element)};
    if (context->types_only && shape->rank > 0) {
        result->shape.is_open = true;
        result->count = 0;
    }
    if (result->count > MAX_ELEMENTS || result->size > MAX_BYTES / MAX(result->count, 1))
        return error_format("an operand may have %d elements and %d MB; take a section",
                            MAX_ELEMENTS, MAX_BYTES >> 20);
    result->bytes = arena_allocate(&context->scratch.memory,
                                   MAX(result->count, 1) * result->size + PIECE_BYTES);
    return NULL;
}

struct error *fortran_allocate(struct value_context *context, const struct fortran_shape *shape,
                               const struct fortran_scalar *model, struct fortran_elements *result)
{
    struct fortran_shape own = *shape;
    own.element = fortran_type(&context->scratch, model->kind, model->length);
    return fortran_allocate_shape(context, &own, result);
}

struct error *fortran_read(const struct value *value, struct fortran_elements *result)
{
    struct fortran_shape shape = fortran_shape_of(value->type);
    TRY(fortran_check_whole(value));
    TRY(fortran_allocate_shape(value->context, &shape, result));
    return value_read(value, result->bytes, result->count * result->size);
}

struct fortran_scalar fortran_element(const struct fortran_elements *elements, uint64_t position)
{
    const char *bytes = elements->bytes + (elements->shape.rank ? position : 0) * elements->size;
    struct fortran_scalar scalar = {.kind = elements->kind};
    enum number_format format = fortran_format(scalar.kind);
    if (scalar.kind.category <= FORTRAN_INTEGER) {
        memcpy(&scalar.integer, bytes, elements->size);
        scalar.integer =
            number_extend(scalar.integer, elements->size * 8, elements->shape.element->is_signed);
    } else if (scalar.kind.category <= FORTRAN_COMPLEX) {
        scalar.number.real = number_load_quad(bytes, format);
        if (scalar.kind.category == FORTRAN_COMPLEX)
            scalar.number.imaginary = number_load_quad(bytes + elements->size / 2, format);
    } else if (scalar.kind.category == FORTRAN_CHARACTER) {
        scalar.text = bytes;
        scalar.length = elements->shape.element->count;
    }
    return scalar;
}

struct error *fortran_read_integer(const struct value *value, const char *what, int64_t *result)
{
    __int128 integer;
    *result = 0;
    if (fortran_kind_of(value->type).category != FORTRAN_INTEGER)
        return fortran_refuse("%s must be an integer, not %s", what, declaration_name(value->type));
    TRY(value_integer(value, &integer));
    *result = (int64_t)integer;
    return *result == integer ? NULL : error_format("%s is too large", what);
}

uint32_t fortran_character(const struct fortran_scalar *string, size_t position)
{
    uint32_t code = 0;
    if (position >= string->length)
        return ' ';
    memcpy(&code, string->text + position * string->kind.number, string->kind.number);
    return code;
}

void fortran_store(struct fortran_elements *elements, uint64_t position,
                   const struct fortran_scalar *scalar)
{
    char *bytes = elements->bytes + position * elements->size;
    struct fortran_kind kind = elements->kind;
    if (kind.category <= FORTRAN_INTEGER) {
        memcpy(bytes, &scalar->integer, elements->size);
    } else if (kind.category <= FORTRAN_COMPLEX) {
        number_store_quad(bytes, fortran_format(kind), scalar->number.real);
        if (kind.category == FORTRAN_COMPLEX)
            number_store_quad(bytes + elements->size / 2, fortran_format(kind),
                              scalar->number.imaginary);
    } else if (kind.category == FORTRAN_CHARACTER) {
        for (size_t i = 0; i < elements->size / kind.number; i++)
            memcpy(bytes + i * kind.number, &(uint32_t){fortran_character(scalar, i)}, kind.number);
    }
}

struct value fortran_value_of_elements(struct value_context *context,
                                       const struct fortran_elements *elements)
{
    struct type *type = fortran_array_type(&context->scratch, &elements->shape);
    if (type_is_arithmetic(type) && elements->bytes) {
        struct value value = value_of_integer(context, type, 0);
        memcpy(value.bytes, elements->bytes, elements->size);
        return value;
    }
    struct piece piece = {.kind = PIECE_CONSTANT,
                          .block = {elements->count * elements->size, (uint8_t *)elements->bytes}};
    return value_in(context, type, location_of_piece(&context->scratch.memory, &piece));
}

struct value fortran_value(struct value_context *context, const struct fortran_scalar *scalar)
{
    struct type *type = fortran_type(&context->scratch, scalar->kind, scalar->length);
    struct fortran_elements one = {
        .shape.element = type,
        .kind = scalar->kind,
        .count = 1,
        .size = type_size(type),
        .bytes = arena_allocate(&context->scratch.memory, type_size(type) + PIECE_BYTES)};
    fortran_store(&one, 0, scalar);
    return fortran_value_of_elements(context, &one);
}

struct fortran_scalar fortran_integer(__int128 integer, int kind)
{
    kind = kind ?: FORTRAN_DEFAULT_KIND;
    return (struct fortran_scalar){{FORTRAN_INTEGER, kind},
                                   .integer = number_extend(integer, kind * 8, true)};
}

struct fortran_scalar fortran_logical(bool is_true)
{
    return (struct fortran_scalar){{FORTRAN_LOGICAL, FORTRAN_DEFAULT_KIND}, .integer = is_true};
}

static struct error *read_operands(const struct fortran_operation *operation,
                                   const struct value *operands, struct fortran_elements *read,
                                   struct fortran_shape *shape)
{
    for (size_t i = 0; i < operation->count; i++) {
        if (!operands[i].type)
            continue;
        TRY(fortran_check_whole(&operands[i]));
        if (fortran_kind_of(fortran_shape_of(operands[i].type).element).category == FORTRAN_OTHER)
            return fortran_refuse("%s does not apply to %s", operation->name,
                                  declaration_name(operands[i].type));
        TRY(fortran_read(&operands[i], &read[i]));
        if (shape->rank == 0)
            *shape = read[i].shape;
        else if (read[i].shape.rank > 0)
            TRY(fortran_check_shapes(operation->context, shape, &read[i].shape));
    }
    return NULL;
}

static struct error *apply_at(const struct fortran_operation *operation,
                              const struct fortran_elements *read, uint64_t position,
                              struct fortran_scalar *result)
{
    struct fortran_scalar operands[FORTRAN_MAX_ARGUMENTS];
    for (size_t i = 0; i < operation->count; i++)
        operands[i] =
            read[i].bytes ? fortran_element(&read[i], position) : (struct fortran_scalar){0};
    *result = (struct fortran_scalar){0};
    return operation->apply(operation, operands, result);
}

struct error *fortran_map(const struct fortran_operation *operation, const struct value *operands,
                          struct value *result)
{
    struct value_context *context = operation->context;
    AUTO_FREE struct fortran_elements *read = memory_allocate_array(operation->count, sizeof *read);
    struct fortran_shape shape = {0};
    struct fortran_elements made;
    struct fortran_scalar scalar;
    TRY(read_operands(operation, operands, read, &shape));
    /* With no data, the first application is to zeros, and only tells the type of the result. */
    AUTO_ERROR struct error *error = apply_at(operation, read, 0, &scalar);
    bool has_data = !context->types_only && fortran_count(&shape) > 0;
    if (error && (has_data || error->kind == ERROR_USAGE))
        return TAKE(error);
    if (!fortran_kind_exists(scalar.kind))
        return context->types_only
                   ? fortran_needs_data()
                   : error_format("there is no %s of kind %d",
                                  fortran_category_name(scalar.kind.category), scalar.kind.number);
    TRY(fortran_allocate(context, &shape, &scalar, &made));
    for (uint64_t i = 0; has_data && i < made.count; i++) {
        if (i > 0)
            TRY(apply_at(operation, read, i, &scalar));
        fortran_store(&made, i, &scalar);
    }
    *result = fortran_value_of_elements(context, &made);
    return NULL;
}
