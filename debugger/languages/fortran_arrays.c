/* The intrinsic functions that reduce or rearrange whole arrays. */
#include "debugger/languages/fortran_evaluate.h"

#include "debugger/values/declaration.h"
#include "debugger/values/elementary.h"

enum { SUM, PRODUCT, MINVAL, MAXVAL, MINLOC, MAXLOC, ANY, ALL, COUNT };

struct fortran_reduction {
    const struct fortran_operation *operation;
    struct fortran_elements array, mask; /* the mask has no bytes if there is none */
};

static struct fortran_scalar initial_value(const struct fortran_reduction *reduction)
{
    int which = reduction->operation->variant;
    struct fortran_scalar scalar = {reduction->array.kind,
                                    .integer = which == PRODUCT || which == ALL,
                                    .number.real = which == PRODUCT};
    return which == COUNT || which == MINLOC || which == MAXLOC
               ? fortran_integer(0, reduction->operation->kind)
               : scalar;
}

/* Reduces `count` elements that are `step` apart. A location counts them from 1. */
static struct error *reduce_line(const struct fortran_reduction *reduction, uint64_t first,
                                 uint64_t step, uint64_t count, struct fortran_scalar *result)
{
    int which = reduction->operation->variant;
    struct fortran_operation inner = *reduction->operation;
    struct fortran_scalar pair[2], is_better = fortran_logical(true);
    bool is_first = true, is_location = which == MINLOC || which == MAXLOC;
    inner.variant = which == SUM                         ? OPERATOR_ADD
                    : which == PRODUCT                   ? OPERATOR_MULTIPLY
                    : which == MINVAL || which == MINLOC ? OPERATOR_GREATER
                                                         : OPERATOR_LESS;
    pair[0] = *result = initial_value(reduction);
    for (uint64_t i = 0; i < count; i++) {
        if (reduction->mask.bytes && !fortran_element(&reduction->mask, first + i * step).integer)
            continue;
        pair[1] = fortran_element(&reduction->array, first + i * step);
        if (which >= ANY) {
            bool is_true = pair[1].integer != 0;
            result->integer = which == COUNT ? result->integer + is_true
                              : which == ANY ? result->integer || is_true
                                             : result->integer && is_true;
        } else if (which <= PRODUCT) {
            TRY(fortran_arithmetic(&inner, pair, result));
            pair[0] = *result;
        } else {
            TRY(is_first ? NULL : fortran_comparison(&inner, pair, &is_better));
            if (is_better.integer ||
                (__builtin_isnan(pair[0].number.real) && !__builtin_isnan(pair[1].number.real))) {
                pair[0] = pair[1];
                *result = is_location ? fortran_integer(i + 1, inner.kind) : pair[1];
            }
        }
        is_first = false;
    }
    if (is_first && (which == MINVAL || which == MAXVAL) && !inner.context->types_only)
        return error_format("%s has no elements to choose from", inner.name);
    return NULL;
}

static struct error *reduce_along(const struct fortran_reduction *reduction, unsigned dimension,
                                  struct value *result)
{
    const struct fortran_shape *whole = &reduction->array.shape;
    struct fortran_shape shape = {0};
    struct fortran_scalar scalar = initial_value(reduction);
    struct fortran_elements made;
    uint64_t step = 1, count = result->context->types_only ? 0 : whole->extents[dimension];
    for (unsigned i = 0; i < whole->rank; i++) {
        step *= i < dimension ? whole->extents[i] : 1;
        if (i != dimension)
            shape.extents[shape.rank++] = whole->extents[i];
    }
    TRY(fortran_allocate(result->context, &shape, &scalar, &made));
    for (uint64_t i = 0; i < made.count; i++) {
        TRY(reduce_line(reduction, i / step * step * count + i % step, step, count, &scalar));
        fortran_store(&made, i, &scalar);
    }
    *result = fortran_value_of_elements(result->context, &made);
    return NULL;
}

static struct error *indexes_of(const struct fortran_shape *whole, struct fortran_scalar location,
                                struct value *result)
{
    struct fortran_shape list = {.rank = 1, .extents = {whole->rank}};
    struct fortran_elements made;
    TRY(fortran_allocate(result->context, &list, &location, &made));
    __int128 left = location.integer - 1;
    for (unsigned i = 0; i < made.count && left >= 0; left /= whole->extents[i++]) {
        location.integer = left % whole->extents[i] + 1;
        fortran_store(&made, i, &location);
    }
    *result = fortran_value_of_elements(result->context, &made);
    return NULL;
}

static bool is_logical(const struct value *value)
{
    return fortran_kind_of(fortran_shape_of(value->type).element).category == FORTRAN_LOGICAL;
}

static struct error *read_reduced(struct fortran_reduction *reduction, const struct value *array,
                                  const struct value *mask)
{
    const struct fortran_operation *operation = reduction->operation;
    TRY(fortran_read(array, &reduction->array));
    enum fortran_category category = reduction->array.kind.category;
    if (reduction->array.shape.rank == 0 ||
        (operation->variant >= ANY) != (category == FORTRAN_LOGICAL) ||
        category > (operation->variant <= PRODUCT ? FORTRAN_COMPLEX : FORTRAN_REAL))
        return fortran_refuse("%s does not apply to %s", operation->name,
                              declaration_name(array->type));
    if (!mask->type)
        return NULL;
    if (!is_logical(mask))
        return fortran_refuse("the mask of %s must be logical", operation->name);
    TRY(fortran_read(mask, &reduction->mask));
    return reduction->mask.shape.rank == 0
               ? NULL
               : fortran_check_shapes(operation->context, &reduction->array.shape,
                                      &reduction->mask.shape);
}

/* A mask may stand in the place of `dim`. */
static struct error *reduce(const struct fortran_operation *operation, struct value *arguments,
                            struct value *result)
{
    struct fortran_reduction reduction = {.operation = operation};
    bool has_dim = arguments[1].type && (!is_logical(&arguments[1]) || arguments[2].type);
    struct fortran_scalar scalar;
    unsigned dimension;
    TRY(read_reduced(&reduction, arguments, &arguments[has_dim || !arguments[1].type ? 2 : 1]));
    result->context = operation->context;
    if (has_dim)
        return fortran_read_dimension(&arguments[1], reduction.array.shape.rank, &dimension)
                   ?: reduce_along(&reduction, dimension, result);
    TRY(reduce_line(&reduction, 0, 1, reduction.array.count, &scalar));
    if (operation->variant == MINLOC || operation->variant == MAXLOC)
        return indexes_of(&reduction.array.shape, scalar, result);
    *result = fortran_value(operation->context, &scalar);
    return NULL;
}

static struct error *conjugate_product(const struct fortran_operation *operation,
                                       const struct fortran_scalar *operands,
                                       struct fortran_scalar *result)
{
    struct fortran_scalar pair[] = {operands[0], operands[1]};
    if (pair[0].kind.category == FORTRAN_LOGICAL)
        return fortran_wrong_type(operation, pair);
    if (pair[0].kind.category == FORTRAN_COMPLEX)
        pair[0].number.imaginary = -pair[0].number.imaginary;
    return fortran_arithmetic(operation, pair, result);
}

static struct error *dot_product(const struct fortran_operation *operation, struct value *arguments,
                                 struct value *result)
{
    struct fortran_operation step = *operation;
    if (fortran_shape_of(arguments[0].type).rank != 1 ||
        fortran_shape_of(arguments[1].type).rank != 1)
        return fortran_refuse("%s needs two arrays of rank 1", operation->name);
    step.apply = conjugate_product;
    step.variant = OPERATOR_MULTIPLY;
    TRY(fortran_map(&step, arguments, arguments));
    step.variant = SUM;
    arguments[1].type = NULL;
    return reduce(&step, arguments, result);
}

static struct error *transpose(const struct fortran_operation *operation, struct value *arguments,
                               struct value *result)
{
    struct fortran_shape shape = fortran_shape_of(arguments->type);
    struct value_strides dense = fortran_dense_strides(&shape);
    TRY(fortran_check_whole(arguments));
    if (shape.rank != 2)
        return fortran_refuse("%s needs an array of rank 2", operation->name);
    struct value_strides swapped = {
        2, {dense.counts[1], dense.counts[0]}, {dense.bytes[1], dense.bytes[0]}};
    struct value first = value_part(arguments, shape.element, 0);
    memcpy(shape.extents, swapped.counts, sizeof shape.extents);
    *result =
        value_strided(&first, fortran_array_type(&operation->context->scratch, &shape), &swapped);
    return NULL;
}

static struct error *reshape(const struct fortran_operation *operation, struct value *arguments,
                             struct value *result)
{
    struct fortran_shape source = fortran_shape_of(arguments->type),
                         shape = {.element = source.element};
    struct fortran_elements extents;
    if (operation->context->types_only)
        return fortran_needs_data();
    TRY(fortran_check_whole(arguments));
    TRY(fortran_read(&arguments[1], &extents));
    if (extents.kind.category != FORTRAN_INTEGER || extents.shape.rank != 1 ||
        extents.count > VALUE_MAX_RANK)
        return fortran_refuse("a shape is a list of at most %d integers", VALUE_MAX_RANK);
    for (; shape.rank < extents.count; shape.rank++) {
        __int128 extent = fortran_element(&extents, shape.rank).integer;
        if (extent < 0 || extent > INT64_MAX)
            return error_format("an extent cannot be negative or that large");
        shape.extents[shape.rank] = (uint64_t)extent;
    }
    if (fortran_count(&shape) > fortran_count(&source))
        return error_format("the array has too few elements for that shape");
    *result = value_part(arguments, fortran_array_type(&operation->context->scratch, &shape), 0);
    return NULL;
}

static struct error *product_at(const struct fortran_operation *operation,
                                const struct fortran_elements *matrices, uint64_t row,
                                uint64_t column, struct fortran_scalar *result)
{
    struct fortran_operation times = *operation, plus = *operation;
    uint64_t inner = matrices[1].shape.extents[0];
    times.variant = OPERATOR_MULTIPLY;
    plus.variant = OPERATOR_ADD;
    *result = (struct fortran_scalar){.kind = result->kind};
    for (uint64_t i = 0; i < inner; i++) {
        struct fortran_scalar pair[] = {
            fortran_element(&matrices[0], row + i * (matrices[0].count / inner)),
            fortran_element(&matrices[1], i + column * inner)};
        struct fortran_scalar term;
        TRY(fortran_arithmetic(&times, pair, &term));
        TRY(fortran_arithmetic(&plus, (struct fortran_scalar[]){*result, term}, result));
    }
    return NULL;
}

static struct error *matmul(const struct fortran_operation *operation, struct value *arguments,
                            struct value *result)
{
    enum { MOST_PRODUCTS = 1 << 25 };
    struct fortran_elements read[2], made;
    struct fortran_shape shape = {0}, *a = &read[0].shape, *b = &read[1].shape;
    if (operation->context->types_only)
        return fortran_needs_data();
    for (size_t i = 0; i < COUNT_OF(read); i++) {
        TRY(fortran_read(&arguments[i], &read[i]));
        if (read[i].kind.category < FORTRAN_INTEGER || read[i].kind.category > FORTRAN_COMPLEX ||
            read[i].shape.rank < 1 || read[i].shape.rank > 2)
            return fortran_refuse("matmul does not apply to %s",
                                  declaration_name(arguments[i].type));
        if (read[i].shape.rank == 2)
            shape.extents[shape.rank++] = read[i].shape.extents[i];
    }
    if (shape.rank == 0 || a->extents[a->rank - 1] != b->extents[0])
        return error_format("matmul needs a matrix, and as many columns on the left as rows on the "
                            "right");
    if (fortran_count(&shape) > MOST_PRODUCTS / MAX(b->extents[0], 1))
        return error_format("matmul makes at most %d multiplications; take sections",
                            MOST_PRODUCTS);
    struct fortran_scalar sum = {.kind = fortran_common_kind(read[0].kind, read[1].kind)};
    uint64_t rows = a->rank == 2 ? a->extents[0] : 1;
    TRY(fortran_allocate(operation->context, &shape, &sum, &made));
    for (uint64_t i = 0; i < made.count; i++) {
        TRY(product_at(operation, read, i % rows, i / rows, &sum));
        fortran_store(&made, i, &sum);
    }
    *result = fortran_value_of_elements(operation->context, &made);
    return NULL;
}

static struct error *norm(const struct fortran_operation *operation, struct value *arguments,
                          struct value *result)
{
    struct fortran_elements read;
    machine_quad length = 0;
    TRY(fortran_read(arguments, &read));
    if (read.kind.category != FORTRAN_REAL || read.shape.rank == 0)
        return fortran_refuse("norm2 does not apply to %s", declaration_name(arguments->type));
    for (uint64_t i = 0; i < read.count; i++)
        length = elementary_apply(ELEMENTARY_HYPOT, length, fortran_element(&read, i).number.real,
                                  read.kind.number <= FORTRAN_DOUBLE_KIND ? NUMBER_EXTENDED
                                                                          : NUMBER_QUAD);
    *result = fortran_value(operation->context,
                            &(struct fortran_scalar){read.kind, .number.real = length});
    return NULL;
}

static struct error *pack(const struct fortran_operation *operation, struct value *arguments,
                          struct value *result)
{
    struct fortran_elements array, mask;
    uint64_t count = 0;
    TRY(fortran_read(&arguments[0], &array));
    TRY(fortran_read(&arguments[1], &mask));
    if (array.shape.rank == 0 || mask.kind.category != FORTRAN_LOGICAL)
        return fortran_refuse("pack needs an array and a logical mask");
    if (mask.shape.rank > 0)
        TRY(fortran_check_shapes(operation->context, &array.shape, &mask.shape));
    for (uint64_t i = 0; i < array.count; i++)
        if (fortran_element(&mask, i).integer)
            memmove(array.bytes + count++ * array.size, array.bytes + i * array.size, array.size);
    array.shape.rank = 1;
    array.count = array.shape.extents[0] = count;
    *result = fortran_value_of_elements(operation->context, &array);
    return NULL;
}

static struct error *findloc(const struct fortran_operation *operation, struct value *arguments,
                             struct value *result)
{
    struct fortran_operation equal = *operation;
    struct fortran_elements matches;
    uint64_t position = 0;
    unsigned dimension, rank = fortran_shape_of(arguments[0].type).rank;
    equal.apply = fortran_comparison;
    equal.variant = OPERATOR_EQUAL;
    equal.count = 2;
    if (rank == 0 || fortran_shape_of(arguments[1].type).rank > 0 ||
        (arguments[2].type && rank > 1))
        return fortran_refuse(
            "findloc needs an array and one value, and takes dim only for rank 1");
    TRY(fortran_map(&equal, arguments, result));
    TRY(fortran_read(result, &matches));
    while (position < matches.count && !fortran_element(&matches, position).integer)
        position++;
    struct fortran_scalar location =
        fortran_integer(position < matches.count ? position + 1 : 0, 0);
    if (!arguments[2].type)
        return indexes_of(&matches.shape, location, result);
    *result = fortran_value(operation->context, &location);
    return fortran_read_dimension(&arguments[2], rank, &dimension);
}

static struct error *transfer(const struct fortran_operation *operation, struct value *arguments,
                              struct value *result)
{
    struct fortran_shape shape = fortran_shape_of(arguments[1].type);
    struct fortran_elements read;
    uint64_t size = type_size(shape.element);
    if (operation->context->types_only)
        return fortran_needs_data();
    TRY(fortran_read(&arguments[0], &read));
    uint64_t available = read.count * read.size;
    if (size == 0 || size > available || (shape.rank > 0 && available % size != 0))
        return error_format("transfer would leave part of its result undefined");
    shape.rank = MIN(shape.rank, 1);
    read.count = shape.extents[0] = shape.rank ? available / size : 1;
    read.shape = shape;
    read.size = size;
    *result = fortran_value_of_elements(operation->context, &read);
    return NULL;
}

const struct fortran_intrinsic fortran_array_functions[] = {
    {"sum", "array ?dim mask", .whole = reduce, .variant = SUM},
    {"product", "array ?dim mask", .whole = reduce, .variant = PRODUCT},
    {"minval", "array ?dim mask", .whole = reduce, .variant = MINVAL},
    {"maxval", "array ?dim mask", .whole = reduce, .variant = MAXVAL},
    {"minloc", "array ?dim mask", .whole = reduce, .variant = MINLOC},
    {"maxloc", "array ?dim mask", .whole = reduce, .variant = MAXLOC},
    {"any", "mask ?dim", .whole = reduce, .variant = ANY},
    {"all", "mask ?dim", .whole = reduce, .variant = ALL},
    {"count", "mask ?dim kind", .whole = reduce, .variant = COUNT},
    {"dot_product", "vector_a vector_b", .whole = dot_product},
    {"transpose", "matrix", .whole = transpose},
    {"reshape", "source shape", .whole = reshape},
    {"matmul", "matrix_a matrix_b", .whole = matmul},
    {"norm2", "x", .whole = norm},
    {"pack", "array mask", .whole = pack},
    {"findloc", "array value ?dim", .whole = findloc},
    {"transfer", "source mold", .whole = transfer},
    {0},
};
