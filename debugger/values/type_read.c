/* Types from debug information. */
#include "debugger/values/type.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "debugger/values/language.h"
#include "debugger/values/locals.h"
#include "debugger/values/value_view.h"

struct type_reader {
    struct type_pool *pool;
    struct symbols *symbols;
    unsigned depth;
};

static struct type *read_type(struct type_reader reader, Dwarf_Die *die);

static struct type *read_target(struct type_reader reader, Dwarf_Die *die)
{
    Dwarf_Die target;
    return die_reference(die, DW_AT_type, &target) ? read_type(reader, &target)
                                                   : type_builtin(reader.pool, BUILTIN_VOID);
}

static const char *full_name(struct type_reader reader, Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    return name && language_of_die(die)->has_scoped_type_names
               ? symbols_die_name(reader.symbols, die)
               : name;
}

static bool is_number_size(uint64_t size)
{
    return size > 0 && size <= PIECE_BYTES;
}

static void describe_base(struct type_reader reader, Dwarf_Die *die, struct type *type)
{
    uint64_t encoding = die_constant(die, DW_AT_encoding, 0);
    type->name = dwarf_diename(die) ?: "?";
    type->kind = TYPE_INTEGER;
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    type->is_character = encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char ||
                         encoding == DW_ATE_UTF || die_is_named(die, "wchar_t");
    type->is_quad = strstr(type->name, "loat128") != NULL;
    if (encoding == DW_ATE_complex_float && type->size >= 8 && type->size <= 32) {
        struct type part = {
            .kind = TYPE_FLOAT, .name = "float", .size = type->size / 2, .is_quad = type->is_quad};
        type->kind = TYPE_COMPLEX;
        type->target = type_create(reader.pool, &part);
    } else if (encoding == DW_ATE_float) {
        type->kind =
            type->size == 4 || type->size == 8 || type->size == 16 ? TYPE_FLOAT : TYPE_OPAQUE;
    } else if (!is_number_size(type->size) || encoding == DW_ATE_decimal_float) {
        type->kind = TYPE_OPAQUE;
    } else if (encoding == DW_ATE_boolean) {
        type->kind = TYPE_BOOL;
    }
}

static void describe_enumeration(struct type_reader reader, Dwarf_Die *die, struct type *type)
{
    type->name = full_name(reader, die);
    type->target = read_target(reader, die);
    struct type *underlying = type_bare(type->target);
    type->is_signed = underlying->kind == TYPE_VOID || underlying->is_signed;
    type->size = type->size ?: underlying->size;
    type->kind = is_number_size(type->size) ? TYPE_ENUM : TYPE_OPAQUE;
}

static Dwarf_Attribute *bound_of(Dwarf_Die *subrange, Dwarf_Attribute *result)
{
    return dwarf_attr_integrate(subrange, DW_AT_count, result)
               ?: dwarf_attr_integrate(subrange, DW_AT_upper_bound, result);
}

static void set_bound(struct type *array, Dwarf_Attribute *bound, uint64_t number)
{
    if (dwarf_whatattr(bound) == DW_AT_upper_bound)
        number += 1 - (uint64_t)array->first_index;
    array->count = number <= INT64_MAX ? number : 0;
    array->is_incomplete = false;
}

static bool is_constant(Dwarf_Attribute *bound, Dwarf_Word *number)
{
    return dwarf_whatform(bound) != DW_FORM_sec_offset && dwarf_formudata(bound, number) == 0;
}

/* Replaces `*array` with an array of it. False if the lower bound is not a constant. */
static bool add_dimension(struct type_reader reader, Dwarf_Die *subrange, struct type **array)
{
    Dwarf_Attribute bound;
    Dwarf_Word number = (Dwarf_Word)language_of_die(subrange)->first_index;
    if (dwarf_attr_integrate(subrange, DW_AT_lower_bound, &bound) && !is_constant(&bound, &number))
        return false;
    struct type *outer =
        type_create(reader.pool, &(struct type){.kind = TYPE_ARRAY,
                                                .target = *array,
                                                .is_incomplete = true,
                                                .is_variable = (*array)->is_variable,
                                                .first_index = (int64_t)number,
                                                .symbols = reader.symbols,
                                                .die = *subrange});
    *array = outer;
    if (!bound_of(subrange, &bound))
        return true;
    if (is_constant(&bound, &number))
        set_bound(outer, &bound, number);
    else
        outer->is_variable = true;
    return true;
}

/* An array behind a descriptor stays opaque. */
static void describe_array(struct type_reader reader, Dwarf_Die *die, struct type *type)
{
    AUTO_ARRAY die_array subranges = {0};
    DIE_FOREACH_CHILD(child, die)
        ARRAY_PUSH(&subranges, child);
    size_t count = subranges.count;
    if (count == 0 || count > DIE_MAX_DEPTH || dwarf_hasattr(die, DW_AT_data_location))
        return;
    struct type *array = read_target(reader, die);
    bool is_column_major = language_of_die(die)->is_column_major;
    for (size_t i = 0; i < count; i++)
        if (!add_dimension(reader, &subranges.items[is_column_major ? i : count - 1 - i], &array))
            return;
    *type = *array;
    type->is_vector = dwarf_hasattr(die, DW_AT_GNU_vector);
}

static void describe_string(struct type_reader reader, struct type *type)
{
    if (type->size == 0)
        return;
    *type = *type_counted_array(reader.pool, type_builtin(reader.pool, BUILTIN_CHAR), type->size);
    type->first_index = 1;
}

static void derive(struct type_reader reader, struct type *type, enum type_kind kind,
                   const char *name)
{
    type->kind = kind;
    type->name = name;
    type->target = read_target(reader, &type->die);
    type->is_variable = type->target->is_variable;
    if (kind == TYPE_POINTER || kind == TYPE_REFERENCE)
        type->size = sizeof(uint64_t);
}

static void describe_structure(struct type_reader reader, Dwarf_Die *die, struct type *type)
{
    const struct language *language = language_of_die(die);
    type->kind = TYPE_STRUCT;
    type->name = full_name(reader, die);
    type->is_incomplete = die_is_declaration(die);
    uint64_t known_size = type->is_incomplete ? value_view_size_of_undefined(type) : 0;
    type->has_known_layout = known_size != 0;
    type->size = known_size ?: type->size;
    if (language->adjust_structure)
        language->adjust_structure(type);
}

static void describe_member_pointer(struct type_reader reader, struct type *type)
{
    bool is_method = type_bare(read_target(reader, &type->die))->kind == TYPE_FUNCTION;
    type->name = "<pointer to member>";
    type->size = (is_method ? 2 : 1) * sizeof(uint64_t);
}

/* The types that are fully described by their tag and their target. */
static const struct {
    int tag;
    enum type_kind kind;
    const char *name;
} derived_types[] = {
    {DW_TAG_pointer_type, TYPE_POINTER, NULL},
    {DW_TAG_reference_type, TYPE_REFERENCE, "&"},
    {DW_TAG_rvalue_reference_type, TYPE_REFERENCE, "&&"},
    {DW_TAG_const_type, TYPE_QUALIFIED, "const"},
    {DW_TAG_volatile_type, TYPE_QUALIFIED, "volatile"},
    {DW_TAG_restrict_type, TYPE_QUALIFIED, "restrict"},
    {DW_TAG_atomic_type, TYPE_QUALIFIED, "_Atomic"},
    {DW_TAG_subprogram, TYPE_FUNCTION, NULL},
    {DW_TAG_subroutine_type, TYPE_FUNCTION, NULL},
};

static void describe(struct type_reader reader, Dwarf_Die *die, struct type *type)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_base_type:
        describe_base(reader, die, type);
        break;
    case DW_TAG_enumeration_type:
        describe_enumeration(reader, die, type);
        break;
    case DW_TAG_array_type:
        describe_array(reader, die, type);
        break;
    case DW_TAG_string_type:
        describe_string(reader, type);
        break;
    case DW_TAG_ptr_to_member_type:
        describe_member_pointer(reader, type);
        break;
    case DW_TAG_typedef:
        derive(reader, type, TYPE_TYPEDEF, full_name(reader, die) ?: "?");
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        describe_structure(reader, die, type);
        break;
    case DW_TAG_unspecified_type:
        derive(reader, type, dwarf_diename(die) ? TYPE_POINTER : TYPE_UNKNOWN, dwarf_diename(die));
        break;
    default:
        for (size_t i = 0; i < COUNT_OF(derived_types); i++)
            if (derived_types[i].tag == dwarf_tag(die))
                derive(reader, type, derived_types[i].kind, derived_types[i].name);
    }
}

static struct type *read_type(struct type_reader reader, Dwarf_Die *die)
{
    uint64_t *known = table_find(&reader.pool->by_die, (uintptr_t)die->addr);
    if (known)
        return (struct type *)(uintptr_t)*known;
    if (reader.depth++ >= DIE_MAX_DEPTH)
        return type_builtin(reader.pool, BUILTIN_UNKNOWN);
    Dwarf_Die in_type_unit;
    if (die_reference(die, DW_AT_signature, &in_type_unit))
        return read_type(reader, &in_type_unit);

    struct type description = {.kind = TYPE_OPAQUE,
                               .name = "?",
                               .symbols = reader.symbols,
                               .die = *die,
                               .size = die_constant(die, DW_AT_byte_size, 0)};
    describe(reader, die, &description);
    struct type *type = type_create(reader.pool, &description);
    *table_insert(&reader.pool->by_die, (uintptr_t)die->addr) = (uintptr_t)type;
    return type;
}

struct type *type_from_die(struct type_pool *pool, struct symbols *symbols, Dwarf_Die *die)
{
    return read_type((struct type_reader){.pool = pool, .symbols = symbols}, die);
}

struct type *type_of_die(struct type_pool *pool, struct symbols *symbols, Dwarf_Die *die)
{
    return read_target((struct type_reader){.pool = pool, .symbols = symbols}, die);
}

/* A bound is an expression for the number, or refers to a variable that holds it. */
static bool evaluate_bound(Dwarf_Attribute *bound, const struct location_context *context,
                           uint64_t *number)
{
    Dwarf_Die variable;
    if (dwarf_formref_die(bound, &variable))
        return location_read_piece(context->process,
                                   location_of_variable(context, &variable)->pieces, number,
                                   sizeof *number);
    struct piece piece = location_of_attribute(context, bound, NULL);
    *number = piece.address;
    return piece.kind == PIECE_MEMORY ||
           location_read_piece(context->process, &piece, number, sizeof *number);
}

struct type *type_with_lengths(struct type *type, struct type_pool *pool,
                               const struct location_context *context)
{
    if (!type->is_variable)
        return type;
    struct type *fixed = type_create(pool, type);
    fixed->is_variable = false;
    fixed->target = type_with_lengths(type->target, pool, context);
    Dwarf_Attribute bound;
    uint64_t number;
    if (type->kind == TYPE_ARRAY && type->is_incomplete && bound_of(&type->die, &bound) &&
        evaluate_bound(&bound, context, &number))
        set_bound(fixed, &bound, number);
    return fixed;
}

static uint64_t byte_offset_of(Dwarf_Die *member)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    Dwarf_Word offset = 0;
    if (dwarf_attr(member, DW_AT_data_member_location, &attribute) &&
        dwarf_formudata(&attribute, &offset) != 0 &&
        dwarf_getlocation(&attribute, &operations, &count) == 0 && count == 1)
        return operations->number;
    return offset;
}

static struct member read_member(struct type *holder, Dwarf_Die *die)
{
    struct member member = {
        .name = dwarf_diename(die),
        .type = type_of_die(holder->pool, holder->symbols, die),
        .bit_offset = die_constant(die, DW_AT_data_bit_offset, byte_offset_of(die) * 8),
        .bit_size = MIN(die_constant(die, DW_AT_bit_size, 0), PIECE_BYTES * 8),
        .is_base = dwarf_tag(die) == DW_TAG_inheritance,
        .is_virtual = die_constant(die, DW_AT_virtuality, 0) != 0,
        .is_static = dwarf_tag(die) == DW_TAG_variable || die_is_declaration(die),
        .die = *die,
    };
    /* The older form counts from the most significant bit of a storage unit. */
    if (dwarf_hasattr(die, DW_AT_bit_offset))
        member.bit_offset += die_constant(die, DW_AT_byte_size, type_size(member.type)) * 8 -
                             die_constant(die, DW_AT_bit_offset, 0) - member.bit_size;
    return member;
}

const member_array *type_members(struct type *type)
{
    type = type_complete(type);
    if (type->kind == TYPE_STRUCT && !type->members.items) {
        ARRAY_RESERVE(&type->members, 1);
        DIE_FOREACH_CHILD(child, &type->die) {
            int tag = dwarf_tag(&child);
            if (tag == DW_TAG_member || tag == DW_TAG_inheritance || tag == DW_TAG_variable)
                ARRAY_PUSH(&type->members, read_member(type, &child));
        }
        arena_adopt(&type->pool->memory, type->members.items);
    }
    return &type->members;
}
