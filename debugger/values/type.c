#include "debugger/values/type.h"

#include "common/symbols/die.h"
#include "debugger/values/lookup.h"

#include <limits.h>

#define INTEGER(word, bytes, sign)                                                                 \
    {                                                                                              \
        .kind = TYPE_INTEGER, .name = word, .size = bytes, .is_signed = sign                       \
    }
#define CHARACTER(word, sign)                                                                      \
    {                                                                                              \
        .kind = TYPE_INTEGER, .name = word, .size = 1, .is_signed = sign, .is_character = true     \
    }

static const struct type builtins[BUILTIN_COUNT] = {
    {.kind = TYPE_VOID, .name = "void"},
    {.kind = TYPE_UNKNOWN, .name = "<no debug information>"},
    {.kind = TYPE_BOOL, .name = "bool", .size = 1},
    CHARACTER("char", CHAR_MIN < 0),
    CHARACTER("signed char", true),
    CHARACTER("unsigned char", false),
    INTEGER("short", 2, true),
    INTEGER("unsigned short", 2, false),
    INTEGER("int", 4, true),
    INTEGER("unsigned int", 4, false),
    INTEGER("long", 8, true),
    INTEGER("unsigned long", 8, false),
    INTEGER("long long", 8, true),
    INTEGER("unsigned long long", 8, false),
    INTEGER("__int128", 16, true),
    INTEGER("unsigned __int128", 16, false),
    {.kind = TYPE_FLOAT, .name = "float", .size = 4},
    {.kind = TYPE_FLOAT, .name = "double", .size = 8},
    {.kind = TYPE_FLOAT, .name = "long double", .size = 16},
};

void type_pool_adopt(struct type_pool *pool, struct type_pool *other)
{
    other->adopted = pool->adopted;
    pool->adopted = other;
}

void type_pool_deinit(struct type_pool *pool)
{
    if (pool->adopted)
        type_pool_deinit(pool->adopted);
    arena_deinit(&pool->memory);
    table_deinit(&pool->by_die);
    *pool = (struct type_pool){0};
}

struct type *type_create(struct type_pool *pool, const struct type *description)
{
    struct type *type = arena_copy(&pool->memory, description, sizeof *type);
    type->pool = pool;
    type->pointer = type->promoted = NULL;
    type->view = NULL;
    type->has_sought_view = false;
    return type;
}

struct type *type_builtin(struct type_pool *pool, enum type_builtin which)
{
    if (!pool->builtins[which])
        pool->builtins[which] = type_create(pool, &builtins[which]);
    return pool->builtins[which];
}

struct type *type_integer(struct type_pool *pool, uint64_t size, bool is_signed)
{
    enum type_builtin which = BUILTIN_SIGNED_CHAR;
    while (builtins[which].size < size && which < BUILTIN_INT128)
        which += 2;
    return type_builtin(pool, which + !is_signed);
}

struct type *type_pointer_to(struct type *target)
{
    if (!target->pointer)
        target->pointer =
            type_create(target->pool, &(struct type){.kind = TYPE_POINTER,
                                                     .size = sizeof(uint64_t),
                                                     .target = target,
                                                     .is_variable = target->is_variable});
    return target->pointer;
}

struct type *type_array_of(struct type_pool *pool, struct type *element, uint64_t count)
{
    return type_create(pool, &(struct type){.kind = TYPE_ARRAY, .target = element, .count = count});
}

struct type *type_counted_array(struct type_pool *pool, struct type *element, uint64_t count)
{
    struct type *array = type_array_of(pool, element, count);
    array->is_counted = true;
    return array;
}

struct error *type_check_array(struct type *element, uint64_t count)
{
    const uint64_t most_bytes = UINT64_C(1) << 56;
    if (count > most_bytes / MAX(type_size(element), 1))
        return error_format("the array is larger than all memory; give a smaller length");
    return NULL;
}

struct type *type_bare(struct type *type)
{
    while (type->kind == TYPE_TYPEDEF || type->kind == TYPE_QUALIFIED)
        type = type->target;
    return type;
}

struct type *type_complete(struct type *type)
{
    type = type_bare(type);
    if (type->kind != TYPE_STRUCT || !type->is_incomplete || type->has_known_layout ||
        !type->symbols)
        return type;
    if (!type->definition) {
        struct binding found;
        type->definition = lookup_definition(type->pool->process, type->symbols, &type->die, &found)
                               ? type_from_die(type->pool, found.symbols, &found.die)
                               : type;
    }
    return type->definition;
}

uint64_t type_size(struct type *type)
{
    uint64_t count = 1;
    for (type = type_complete(type); type->kind == TYPE_ARRAY; type = type_complete(type->target))
        count *= type->count;
    return count * type->size;
}

bool type_lacks_size(struct type *type)
{
    type = type_complete(type);
    return (type->is_incomplete && !type->size) || type->has_lost_layout || type->is_size_lost ||
           (type->is_variable && (type->kind == TYPE_STRUCT || type->kind == TYPE_ARRAY));
}

enum number_format type_number_format(struct type *type)
{
    type = type_bare(type);
    return type->is_quad                  ? NUMBER_QUAD
           : type->size == sizeof(float)  ? NUMBER_SINGLE
           : type->size == sizeof(double) ? NUMBER_DOUBLE
                                          : NUMBER_EXTENDED;
}

static uint64_t alignment_of(struct type *type, unsigned depth)
{
    type = type_complete(type);
    if (depth == DIE_MAX_DEPTH || type->has_known_layout || type->kind == TYPE_MEMBER_POINTER)
        return sizeof(uint64_t);
    if ((type->kind == TYPE_ARRAY && !type->is_vector) || type->kind == TYPE_COMPLEX)
        return alignment_of(type->target, depth + 1);
    if (type->kind != TYPE_STRUCT)
        return MAX(type->kind == TYPE_OPAQUE ? MIN(type->size, sizeof(uint64_t)) : type_size(type),
                   1);
    uint64_t alignment = 1, packing = UINT64_MAX;
    ARRAY_FOREACH(member, type_members(type)) {
        uint64_t own = member->is_static ? 1 : alignment_of(member->type, depth + 1);
        if (member->die.addr && !member->is_static)
            own = die_constant((Dwarf_Die *)&member->die, DW_AT_alignment, own) ?: 1;
        /* Nothing records that a structure is packed, but its size or an offset may show it. */
        uint64_t placed = type->size | (member->bit_size ? 0 : member->bit_offset / 8);
        if (placed % own != 0)
            packing = MIN(packing, placed & -placed);
        Dwarf_Die die = member->die;
        if (die.addr && !member->is_static)
            own = die_constant(&die, DW_AT_alignment, own);
        alignment = MAX(alignment, own);
    }
    return MAX(MIN(alignment, packing),
               type->symbols ? die_constant(&type->die, DW_AT_alignment, 1) : 1);
}

uint64_t type_alignment(struct type *type)
{
    return alignment_of(type, 0);
}

bool type_is_integral(struct type *type)
{
    enum type_kind kind = type_bare(type)->kind;
    return kind == TYPE_BOOL || kind == TYPE_INTEGER || kind == TYPE_ENUM;
}

bool type_is_arithmetic(struct type *type)
{
    return type_is_integral(type) || type_bare(type)->kind == TYPE_FLOAT;
}

bool type_is_scalar(struct type *type)
{
    return type_is_arithmetic(type) || type_bare(type)->kind == TYPE_POINTER;
}

bool type_equal(struct type *a, struct type *b)
{
    a = type_bare(a);
    b = type_bare(b);
    if (a->kind != b->kind)
        return false;
    switch (a->kind) {
    case TYPE_STRUCT:
    case TYPE_ENUM:
        return a->name && b->name ? strcmp(a->name, b->name) == 0
                                  : a->name == b->name && a->size == b->size;
    case TYPE_ARRAY:
    case TYPE_POINTER:
    case TYPE_REFERENCE:
    case TYPE_FUNCTION:
    case TYPE_MEMBER_POINTER:
        return a->count == b->count && type_equal(a->target, b->target);
    default:
        return a->size == b->size && a->is_signed == b->is_signed && a->is_quad == b->is_quad &&
               a->is_decimal == b->is_decimal;
    }
}
