/* Types as Fortran sees them: a category, a kind and a shape. */
#include "debugger/languages/fortran.h"

#include "common/text.h"

#include <strings.h>

enum { EXTENDED_KIND = 10, QUAD_KIND = 16 };

static struct type *real_type(struct type_pool *pool, int kind)
{
    return fortran_type(pool, (struct fortran_kind){FORTRAN_REAL, kind}, 0);
}

/* A string of kind 4 is described as a plain array, and only its name tells kind 16 from 10. */
void fortran_adjust_type(struct type *type)
{
    if (type->kind == TYPE_FLOAT || type->kind == TYPE_COMPLEX)
        type->is_quad |= text_ends_with(type->name, "=16)");
    if (type->kind == TYPE_COMPLEX) {
        type->target->is_quad = type->is_quad;
        type->target = real_type(type->pool, fortran_kind_of(type->target).number);
    }
    if (type->kind == TYPE_INTEGER && text_starts_with(type->name, "character"))
        type->is_character = true;
    if (type->kind == TYPE_ARRAY && type_bare(type->target)->is_character)
        type->is_string = type->is_counted = true;
    /* Newer versions of gfortran describe a module's string of deferred length in this way. */
    if (type->kind == TYPE_POINTER && type_bare(type->target)->is_character) {
        struct fortran_kind kind = {FORTRAN_CHARACTER, (int)type_size(type->target)};
        type->target = fortran_type(type->pool, kind, 0);
        type->target->is_deferred = type->target->has_lost_layout = true;
    }
}

static int real_kind(struct type *type)
{
    return type_number_format(type) == NUMBER_EXTENDED ? EXTENDED_KIND : (int)type->size;
}

struct fortran_kind fortran_kind_of(struct type *element)
{
    element = type_bare(element);
    int size = (int)element->size;
    switch (element->kind) {
    case TYPE_BOOL:
        return (struct fortran_kind){FORTRAN_LOGICAL, size};
    case TYPE_INTEGER:
    case TYPE_ENUM:
        /* An unsigned number of C needs the next larger kind. */
        return (struct fortran_kind){FORTRAN_INTEGER,
                                     element->is_signed ? size : MIN(2 * size, QUAD_KIND)};
    case TYPE_FLOAT:
        return (struct fortran_kind){FORTRAN_REAL, real_kind(element)};
    case TYPE_COMPLEX:
        if (element->target->kind == TYPE_FLOAT)
            return (struct fortran_kind){FORTRAN_COMPLEX, real_kind(element->target)};
        break;
    case TYPE_ARRAY:
        if (element->is_string)
            return (struct fortran_kind){FORTRAN_CHARACTER, (int)type_size(element->target)};
        break;
    default:
        break;
    }
    return (struct fortran_kind){FORTRAN_OTHER, 0};
}

bool fortran_kind_exists(struct fortran_kind kind)
{
    int number = kind.number;
    if (kind.category == FORTRAN_CHARACTER)
        return number == 1 || number == 4;
    bool is_common = number == 4 || number == 8 || number == QUAD_KIND;
    return is_common ||
           (kind.category >= FORTRAN_REAL ? number == EXTENDED_KIND : number == 1 || number == 2);
}

const char *fortran_category_name(enum fortran_category category)
{
    static const char *const names[] = {"nothing", "logical",   "integer",     "real",
                                        "complex", "character", "derived type"};
    return names[category];
}

enum number_format fortran_format(struct fortran_kind kind)
{
    return kind.number == QUAD_KIND             ? NUMBER_QUAD
           : kind.number == EXTENDED_KIND       ? NUMBER_EXTENDED
           : kind.number == FORTRAN_DOUBLE_KIND ? NUMBER_DOUBLE
                                                : NUMBER_SINGLE;
}

struct type *fortran_type(struct type_pool *pool, struct fortran_kind kind, uint64_t length)
{
    struct type type = {.kind = kind.category == FORTRAN_LOGICAL ? TYPE_BOOL
                                : kind.category == FORTRAN_REAL  ? TYPE_FLOAT
                                                                 : TYPE_INTEGER,
                        .language = &fortran_language,
                        .name = fortran_category_name(kind.category),
                        .size = kind.number == EXTENDED_KIND ? QUAD_KIND : kind.number,
                        .is_signed = kind.category == FORTRAN_INTEGER,
                        .is_character = kind.category == FORTRAN_CHARACTER,
                        .is_quad = kind.category >= FORTRAN_REAL && kind.number == QUAD_KIND};
    if (kind.category == FORTRAN_COMPLEX) {
        type.kind = TYPE_COMPLEX;
        type.target = real_type(pool, kind.number);
        type.size *= 2;
    }
    if (kind.category != FORTRAN_CHARACTER)
        return type_create(pool, &type);
    struct type *string = type_counted_array(pool, type_create(pool, &type), length);
    string->language = &fortran_language;
    string->first_index = 1;
    string->is_string = true;
    return string;
}

static bool is_dimension(struct type *type)
{
    return type->kind == TYPE_ARRAY && !type->is_string;
}

struct fortran_shape fortran_shape_of(struct type *type)
{
    struct type *dimensions[VALUE_MAX_RANK];
    struct fortran_shape shape = {.element = type_bare(type)};
    while (is_dimension(shape.element) && shape.rank < VALUE_MAX_RANK) {
        dimensions[shape.rank++] = shape.element;
        shape.element = type_bare(shape.element->target);
    }
    for (unsigned i = 0; i < shape.rank; i++) {
        const struct type *dimension = dimensions[shape.rank - 1 - i];
        shape.lower[i] = dimension->first_index;
        shape.extents[i] = dimension->count;
        shape.is_open |= dimension->is_incomplete;
    }
    return shape;
}

uint64_t fortran_count(const struct fortran_shape *shape)
{
    uint64_t count = 1;
    for (unsigned i = 0; i < shape->rank; i++)
        if (__builtin_mul_overflow(count, shape->extents[i], &count))
            count = UINT64_MAX;
    return count;
}

struct type *fortran_array_type(struct type_pool *pool, const struct fortran_shape *shape)
{
    struct type *type = shape->element;
    for (unsigned i = 0; i < shape->rank; i++) {
        type = type_counted_array(pool, type, shape->is_open ? 0 : shape->extents[i]);
        type->language = &fortran_language;
        type->first_index = 1;
        type->is_incomplete = shape->is_open;
    }
    return type;
}

struct value_strides fortran_dense_strides(const struct fortran_shape *shape)
{
    struct value_strides strides = {.rank = shape->rank};
    uint64_t bytes = type_size(shape->element);
    for (unsigned i = 0; i < shape->rank; bytes *= shape->extents[i++]) {
        strides.counts[i] = shape->extents[i];
        strides.bytes[i] = (int64_t)bytes;
    }
    return strides;
}

/* The generated main() has a pointer to a single character, as in C. */
bool fortran_is_pointer(struct type *type)
{
    type = type_bare(type);
    if (type->kind != TYPE_POINTER || type->language != &fortran_language)
        return false;
    struct type *target = type_bare(type->target);
    return target->kind != TYPE_VOID && target->kind != TYPE_FUNCTION && !target->is_character;
}

bool fortran_is_class(struct type *type)
{
    type = type_bare(type);
    return type->kind == TYPE_STRUCT && type->language == &fortran_language && type->name &&
           text_starts_with(type->name, "__class_") && fortran_component(type, "_data") &&
           fortran_component(type, "_vptr");
}

bool fortran_is_undescribed(struct type *type)
{
    type = type_bare(type);
    return type->kind == TYPE_STRUCT && type->language == &fortran_language && !type->name &&
           type->is_incomplete;
}

const struct member *fortran_component(struct type *type, const char *name)
{
    int (*compare)(const char *, const char *) =
        type_bare(type)->language == &fortran_language ? strcasecmp : strcmp;
    ARRAY_FOREACH(member, type_members(type))
        if (member->name && compare(member->name, name) == 0)
            return member;
    return NULL;
}

/* The parent is the first component, and has the name of its type. */
const struct member *fortran_parent(struct type *type)
{
    const member_array *members = type_members(type);
    if (members->count == 0)
        return NULL;
    const struct member *first = members->items;
    struct type *own = type_bare(first->type);
    return first->is_base || (own->kind == TYPE_STRUCT && own->name && first->name &&
                              strcasecmp(own->name, first->name) == 0)
               ? first
               : NULL;
}
