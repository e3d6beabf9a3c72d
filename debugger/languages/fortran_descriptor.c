/* gfortran's array descriptors, for where the debug information does not describe them, and to pass
 * arrays in calls. */
#include "debugger/languages/fortran.h"

#include "debugger/values/runtime_type.h"

/* The codes of `type` in a descriptor. */
static const uint8_t type_codes[] = {
    [FORTRAN_INTEGER] = 1, [FORTRAN_LOGICAL] = 2, [FORTRAN_REAL] = 3,
    [FORTRAN_COMPLEX] = 4, [FORTRAN_OTHER] = 5,   [FORTRAN_CHARACTER] = 6,
};

size_t fortran_descriptor_size(unsigned rank)
{
    return offsetof(struct fortran_descriptor, dimensions) +
           rank * sizeof(struct fortran_dimension);
}

struct error *fortran_descriptor_read(const struct value *object, struct fortran_descriptor *result)
{
    *result = (struct fortran_descriptor){0};
    TRY(value_read(object, result, fortran_descriptor_size(0)));
    if (!result->address)
        return NULL;
    if (result->rank > VALUE_MAX_RANK)
        return error_of_kind(ERROR_UNAVAILABLE, "%s", runtime_bad_bounds);
    return value_read(object, result, fortran_descriptor_size(result->rank));
}

struct type *fortran_descriptor_element(struct type_pool *pool,
                                        const struct fortran_descriptor *descriptor,
                                        uint64_t length)
{
    uint64_t size = descriptor->element_size;
    struct fortran_kind kind = {FORTRAN_LOGICAL, 0};
    while (kind.category < FORTRAN_OTHER && type_codes[kind.category] != descriptor->type)
        kind.category++;
    if (kind.category == FORTRAN_OTHER || size > INT32_MAX || length > INT32_MAX)
        return NULL;
    if (kind.category == FORTRAN_CHARACTER) {
        kind.number = length && size == 4 * length ? 4 : 1;
        return fortran_type(pool, kind, length ?: size);
    }
    /* Reals of kinds 10 and 16 have the same size. */
    kind.number = (int)size / (kind.category == FORTRAN_COMPLEX ? 2 : 1);
    bool is_certain = kind.category < FORTRAN_REAL || kind.number <= FORTRAN_DOUBLE_KIND;
    return is_certain && fortran_kind_exists(kind) ? fortran_type(pool, kind, 0) : NULL;
}

void fortran_descriptor_follow(struct value *object, const struct fortran_descriptor *descriptor,
                               struct type *element, const int64_t *lower)
{
    struct value_strides strides = {.rank = descriptor->rank};
    int64_t first[VALUE_MAX_RANK];
    uint64_t span = MAX((uint64_t)descriptor->span, type_size(element));
    for (unsigned i = 0; i < strides.rank; i++) {
        const struct fortran_dimension *own = &descriptor->dimensions[i];
        strides.counts[i] = own->upper < own->lower ? 0 : (uint64_t)own->upper - own->lower + 1;
        strides.bytes[i] = (int64_t)((uint64_t)own->stride * span);
        first[i] = lower ? lower[i] : own->lower;
    }
    object->type = type_create(&object->context->scratch, type_bare(object->type));
    object->type->descriptor_address = object->place == VALUE_IN_MEMORY ? object->offset : 0;
    runtime_make_array(object, element, descriptor->address, &strides, first);
}

static void set_offset(struct fortran_descriptor *descriptor)
{
    uint64_t offset = 0;
    for (unsigned i = 0; i < descriptor->rank; i++)
        offset -= (uint64_t)descriptor->dimensions[i].lower * descriptor->dimensions[i].stride;
    descriptor->offset = (int64_t)offset;
}

struct fortran_descriptor fortran_describe_dense(const struct fortran_shape *shape)
{
    struct fortran_descriptor descriptor = {
        .element_size = type_size(shape->element),
        .rank = shape->rank,
        .type = type_codes[fortran_kind_of(shape->element).category],
        .span = (int64_t)type_size(shape->element)};
    uint64_t stride = 1;
    for (unsigned i = 0; i < shape->rank; stride *= shape->extents[i++])
        descriptor.dimensions[i] = (struct fortran_dimension){
            (int64_t)stride, shape->lower[i], (int64_t)(shape->lower[i] + shape->extents[i] - 1)};
    set_offset(&descriptor);
    return descriptor;
}

bool fortran_describe(const struct value *array, struct fortran_descriptor *result)
{
    struct fortran_shape shape = fortran_shape_of(array->type);
    struct value_strides dense = fortran_dense_strides(&shape);
    struct value first = value_part(array, shape.element, 0);
    *result = fortran_describe_dense(&shape);
    if (result->span == 0 || error_occurred(value_address(&first, &result->address)))
        return false;
    for (unsigned i = 0; i < shape.rank; i++) {
        struct value next = value_part(array, shape.element, (uint64_t)dense.bytes[i]);
        uint64_t address;
        if (shape.extents[i] < 2)
            continue;
        if (error_occurred(value_address(&next, &address)) ||
            (int64_t)(address - result->address) % result->span != 0)
            return false;
        result->dimensions[i].stride = (int64_t)(address - result->address) / result->span;
    }
    set_offset(result);
    return true;
}
