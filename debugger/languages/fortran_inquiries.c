/* The intrinsic functions that ask about an object, and do not read its elements. */
#include "debugger/languages/fortran_evaluate.h"

#include "common/symbols/die.h"
#include "debugger/values/declaration.h"
#include "debugger/values/elementary.h"
#include "debugger/values/runtime_type.h"

enum {
    LOWER,
    UPPER,
    EXTENTS,
    RANK,
    LENGTH,
    KIND,
    BYTES,
    BITS,
    LARGEST,
    SMALLEST,
    EPSILON,
    DIGITS,
    PRECISION,
    RANGE,
    ALLOCATED,
    ASSOCIATED
};

/* A count that the default kind cannot hold gets a larger one. */
static struct fortran_scalar count_of(const struct fortran_operation *operation, __int128 count)
{
    return fortran_integer(count, operation->kind
                                      ?: count == (int32_t)count ? 0
                                                                 : FORTRAN_DOUBLE_KIND);
}

static struct error *answer(const struct fortran_operation *operation, struct fortran_scalar scalar,
                            struct value *result)
{
    *result = fortran_value(operation->context, &scalar);
    return NULL;
}

static struct error *not_for(const struct fortran_operation *operation,
                             const struct value *argument)
{
    return fortran_refuse("%s does not apply to %s", operation->name,
                          declaration_name(argument->type));
}

/* An empty dimension has the bounds 1 and 0. */
static struct error *bound_of(const struct value *array, int which, unsigned dimension,
                              __int128 *result)
{
    struct fortran_shape shape = fortran_shape_of(array->type);
    bool is_open = shape.is_open && dimension + 1 == shape.rank;
    uint64_t extent = shape.extents[dimension];
    __int128 lower = extent || is_open ? shape.lower[dimension] : 1;
    *result = which == LOWER ? lower : which == UPPER ? lower + extent - 1 : (__int128)extent;
    return value_problem(array) || (is_open && which != LOWER) ? fortran_check_whole(array) : NULL;
}

static struct error *bounds(const struct fortran_operation *operation, struct value *arguments,
                            struct value *result)
{
    struct fortran_shape list = {.rank = 1, .extents = {fortran_shape_of(arguments->type).rank}};
    struct fortran_scalar numbers[VALUE_MAX_RANK], model = count_of(operation, 0);
    struct fortran_elements made;
    unsigned dimension;
    __int128 number;
    if (value_problem(arguments))
        TRY(fortran_check_whole(arguments));
    if (list.extents[0] == 0 && operation->variant != EXTENTS)
        return not_for(operation, arguments);
    if (arguments[1].type) {
        TRY(fortran_read_dimension(&arguments[1], list.extents[0], &dimension));
        TRY(bound_of(arguments, operation->variant, dimension, &number));
        return answer(operation, count_of(operation, number), result);
    }
    for (unsigned i = 0; i < list.extents[0]; i++) {
        TRY(bound_of(arguments, operation->variant, i, &number));
        numbers[i] = count_of(operation, number);
        model.kind.number = MAX(model.kind.number, numbers[i].kind.number);
    }
    TRY(fortran_allocate(operation->context, &list, &model, &made));
    for (unsigned i = 0; i < made.count; i++)
        fortran_store(&made, i, &numbers[i]);
    *result = fortran_value_of_elements(operation->context, &made);
    return NULL;
}

static struct error *size(const struct fortran_operation *operation, struct value *arguments,
                          struct value *result)
{
    struct fortran_shape shape = fortran_shape_of(arguments->type);
    if (arguments[1].type)
        return bounds(operation, arguments, result);
    TRY(fortran_check_whole(arguments));
    return shape.rank ? answer(operation, count_of(operation, fortran_count(&shape)), result)
                      : not_for(operation, arguments);
}

static struct error *property(const struct fortran_operation *operation, struct value *arguments,
                              struct value *result)
{
    struct fortran_shape shape = fortran_shape_of(arguments->type);
    struct fortran_kind kind = fortran_kind_of(shape.element);
    int which = operation->variant;
    bool is_fixed = which == RANK ? !runtime_array_has(arguments->type, DW_AT_rank) &&
                                        !fortran_is_undescribed(arguments->type)
                    : which == KIND ? kind.category != FORTRAN_OTHER
                                    : which != BYTES && !shape.element->is_deferred &&
                                          !type_lacks_size(shape.element);
    bool is_only_optimized_out =
        which == BYTES && value_problem(arguments) && !type_lacks_size(arguments->type) &&
        value_problem(arguments) != fortran_no_target && value_problem(arguments) != fortran_absent;
    if (!is_fixed && !is_only_optimized_out &&
        (which == BYTES || value_problem(arguments) || shape.element->has_lost_layout))
        TRY(fortran_check_whole(arguments));
    if ((which == LENGTH && kind.category != FORTRAN_CHARACTER) ||
        (which == KIND && kind.category == FORTRAN_OTHER) || shape.element->kind == TYPE_UNKNOWN)
        return not_for(operation, arguments);
    if (which == BYTES)
        return answer(operation, fortran_integer(type_size(arguments->type), FORTRAN_DOUBLE_KIND),
                      result);
    return answer(operation,
                  count_of(operation, which == RANK     ? shape.rank
                                      : which == KIND   ? (uint64_t)kind.number
                                      : which == LENGTH ? shape.element->count
                                                        : type_size(shape.element) * 8),
                  result);
}

/* The standard's models of numbers. `digits` are binary, and `precision` and `range` decimal. */
static const struct fortran_model {
    struct fortran_kind kind;
    int digits, range, precision, exponent;
} models[] = {
    {{FORTRAN_INTEGER, 1}, 7, .range = 2},      {{FORTRAN_INTEGER, 2}, 15, .range = 4},
    {{FORTRAN_INTEGER, 4}, 31, .range = 9},     {{FORTRAN_INTEGER, 8}, 63, .range = 18},
    {{FORTRAN_INTEGER, 16}, 127, .range = 38},  {{FORTRAN_REAL, 4}, 24, 37, 6, 127},
    {{FORTRAN_REAL, 8}, 53, 307, 15, 1023},     {{FORTRAN_REAL, 10}, 64, 4931, 18, 16383},
    {{FORTRAN_REAL, 16}, 113, 4931, 33, 16383},
};

/* The variant is the category. */
static struct error *selected_kind(const struct fortran_operation *operation,
                                   struct value *arguments, struct value *result)
{
    int64_t precision = 0, range = 0;
    struct value *wanted_range = &arguments[operation->variant == FORTRAN_REAL];
    if (wanted_range != arguments && arguments->type)
        TRY(fortran_read_integer(arguments, "a precision", &precision));
    if (wanted_range->type)
        TRY(fortran_read_integer(wanted_range, "a range", &range));
    for (const struct fortran_model *model = models; model < models + COUNT_OF(models); model++)
        if ((int)model->kind.category == operation->variant && model->precision >= precision &&
            model->range >= range)
            return answer(operation, fortran_integer(model->kind.number, 0), result);
    return error_format("no kind is that large");
}

static machine_quad power_of_two(int exponent)
{
    return elementary_apply(ELEMENTARY_POW, 2, exponent, NUMBER_QUAD);
}

static struct error *limit(const struct fortran_operation *operation, struct value *arguments,
                           struct value *result)
{
    struct fortran_scalar scalar = {.kind =
                                        fortran_kind_of(fortran_shape_of(arguments->type).element)};
    const struct fortran_model *model = models, *end = models + COUNT_OF(models);
    int which = operation->variant;
    while (model < end && (model->kind.category != scalar.kind.category ||
                           model->kind.number != scalar.kind.number))
        model++;
    if (model == end ||
        (!model->precision && which != LARGEST && which != DIGITS && which != RANGE))
        return not_for(operation, arguments);
    machine_quad epsilon = power_of_two(1 - model->digits);
    if (which >= DIGITS)
        scalar = fortran_integer(which == DIGITS  ? model->digits
                                 : which == RANGE ? model->range
                                                  : model->precision,
                                 0);
    else if (!model->precision)
        scalar.integer = (__int128)(((unsigned __int128)1 << model->digits) - 1);
    else
        scalar.number.real = which == EPSILON    ? epsilon
                             : which == SMALLEST ? power_of_two(1 - model->exponent)
                                                 : (2 - epsilon) * power_of_two(model->exponent);
    return answer(operation, scalar, result);
}

static struct error *location(const struct fortran_operation *operation, struct value *arguments,
                              struct value *result)
{
    struct value first = value_part(arguments, fortran_shape_of(arguments->type).element, 0);
    uint64_t address;
    TRY(value_address(&first, &address));
    *result = value_of_integer(
        operation->context, type_pointer_to(type_builtin(operation->context->types, BUILTIN_VOID)),
        address);
    return NULL;
}

static bool is_same_target(const struct value *a, const struct value *b)
{
    struct fortran_descriptor one, other;
    struct fortran_shape shape = fortran_shape_of(a->type), wanted = fortran_shape_of(b->type);
    if (error_occurred(fortran_check_shapes(a->context, &shape, &wanted)) ||
        fortran_count(&shape) == 0)
        return false;
    struct value_strides dense = fortran_dense_strides(&shape);
    for (unsigned i = 0; i <= shape.rank; i++) {
        uint64_t offset = i < shape.rank && shape.extents[i] > 1 ? (uint64_t)dense.bytes[i] : 0;
        struct value left = value_part(a, shape.element, offset),
                     right = value_part(b, wanted.element, offset);
        if (!fortran_describe(&left, &one) || !fortran_describe(&right, &other) ||
            one.address != other.address)
            return false;
    }
    return true;
}

static struct error *has_storage(struct value *object, bool *result)
{
    uint64_t address;
    TRY(fortran_load(object));
    const char *problem = value_problem(object);
    *result = !problem;
    if (problem == runtime_not_allocated || problem == runtime_not_associated ||
        problem == fortran_no_target)
        return NULL;
    if (problem || type_bare(object->type)->kind != TYPE_POINTER)
        return problem ? fortran_check_whole(object) : NULL;
    TRY(value_as_integer(object, &address));
    *result = address != 0;
    return NULL;
}

static struct error *status(const struct fortran_operation *operation, struct value *arguments,
                            struct value *result)
{
    struct type *type = type_bare(arguments->type);
    unsigned attribute = operation->variant == ALLOCATED ? DW_AT_allocated : DW_AT_associated;
    bool is_true, has_other = true;
    if (type->kind != TYPE_POINTER && !fortran_is_class(type) && !fortran_is_undescribed(type) &&
        !runtime_array_has(type, attribute) && !(type->descriptor_address && !type->array_die.addr))
        return not_for(operation, arguments);
    TRY(has_storage(&arguments[0], &is_true));
    if (is_true && arguments[1].type) {
        uint64_t one, other;
        TRY(has_storage(&arguments[1], &has_other));
        if (type_bare(arguments->type)->kind == TYPE_POINTER) {
            TRY(value_as_integer(&arguments[0], &one) ?: value_as_integer(&arguments[1], &other));
            is_true = one == other;
        } else {
            is_true = has_other && is_same_target(&arguments[0], &arguments[1]);
        }
    }
    return answer(operation, fortran_logical(is_true), result);
}

static struct error *present(const struct fortran_operation *operation, struct value *arguments,
                             struct value *result)
{
    const char *problem = value_problem(arguments);
    if (problem && problem != fortran_absent && problem != runtime_not_allocated &&
        problem != runtime_not_associated && problem != fortran_no_target)
        TRY(fortran_check_whole(arguments));
    return answer(operation, fortran_logical(problem != fortran_absent), result);
}

static struct error *contiguous(const struct fortran_operation *operation, struct value *arguments,
                                struct value *result)
{
    if (value_problem(arguments))
        TRY(fortran_check_whole(arguments));
    bool has_gaps = arguments->place == VALUE_IN_PIECES && arguments->location->strides &&
                    !value_piece(arguments);
    return answer(operation, fortran_logical(!has_gaps), result);
}

const struct fortran_intrinsic fortran_inquiries[] = {
    {"size", "array ?dim kind", .whole = size, .variant = EXTENTS},
    {"shape", "source ?kind", .whole = bounds, .variant = EXTENTS},
    {"lbound", "array ?dim kind", .whole = bounds, .variant = LOWER},
    {"ubound", "array ?dim kind", .whole = bounds, .variant = UPPER},
    {"rank", "a", .whole = property, .variant = RANK},
    {"len", "string ?kind", .whole = property, .variant = LENGTH},
    {"kind", "x", .whole = property, .variant = KIND},
    {"sizeof c_sizeof", "x", .whole = property, .variant = BYTES},
    {"storage_size bit_size", "a ?kind", .whole = property, .variant = BITS},
    {"huge", "x", .whole = limit, .variant = LARGEST},
    {"tiny", "x", .whole = limit, .variant = SMALLEST},
    {"epsilon", "x", .whole = limit, .variant = EPSILON},
    {"digits", "x", .whole = limit, .variant = DIGITS},
    {"precision", "x", .whole = limit, .variant = PRECISION},
    {"range", "x", .whole = limit, .variant = RANGE},
    {"selected_int_kind", "r", .whole = selected_kind, .variant = FORTRAN_INTEGER},
    {"selected_real_kind", "?p r", .whole = selected_kind, .variant = FORTRAN_REAL},
    {"loc c_loc", "x", .whole = location},
    {"is_contiguous", "array", .whole = contiguous},
    {"allocated", "array", .whole = status, .variant = ALLOCATED, .takes_declared = true},
    {"associated", "pointer ?target", .whole = status, .variant = ASSOCIATED,
     .takes_declared = true},
    {"present", "a", .whole = present, .takes_declared = true},
    {0},
};
