/* Types from debug information. */
#include "debugger/values/type.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "debugger/values/language.h"
#include "debugger/values/locals.h"
#include "debugger/values/value_view.h"

enum { ENCODING_COMPLEX_INTEGER = DW_ATE_lo_user }; /* of GCC and Clang */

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

static struct type *part_of_complex(struct type_reader reader, struct type *whole, bool is_real)
{
    uint64_t size = whole->size / 2;
    if (!is_real)
        return type_integer(reader.pool, size, !strstr(whole->name, "unsigned"));
    const char *name = whole->is_quad           ? "_Float128"
                       : size == sizeof(float)  ? "float"
                       : size == sizeof(double) ? "double"
                                                : "long double";
    return type_create(
        reader.pool,
        &(struct type){.kind = TYPE_FLOAT, .name = name, .size = size, .is_quad = whole->is_quad});
}

static void describe_base(struct type_reader reader, Dwarf_Die *die, struct type *type)
{
    uint64_t encoding = die_constant(die, DW_AT_encoding, 0);
    type->name = dwarf_diename(die) ?: "?";
    type->kind = TYPE_INTEGER;
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    type->is_character = encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char ||
                         encoding == DW_ATE_UTF || die_is_named(die, "wchar_t") ||
                         die_is_named(die, "char8_t");
    type->is_quad = strstr(type->name, "loat128") != NULL;
    if ((encoding == DW_ATE_complex_float && type->size >= 8 && type->size <= 32) ||
        (encoding == ENCODING_COMPLEX_INTEGER && is_number_size(type->size / 2))) {
        type->kind = TYPE_COMPLEX;
        type->target = part_of_complex(reader, type, encoding == DW_ATE_complex_float);
    } else if (encoding == DW_ATE_float || encoding == DW_ATE_decimal_float) {
        type->is_decimal =
            encoding == DW_ATE_decimal_float && type->size >= 4 && is_number_size(type->size);
        type->kind =
            type->size == 4 || type->size == 8 || type->size == 16 ? TYPE_FLOAT : TYPE_OPAQUE;
    } else if (!is_number_size(type->size)) {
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

Dwarf_Attribute *type_array_bound(struct type *array, Dwarf_Attribute *result)
{
    return dwarf_attr_integrate(&array->die, DW_AT_count, result)
               ?: dwarf_attr_integrate(&array->die, DW_AT_upper_bound, result)
               ?: dwarf_attr_integrate(&array->die, DW_AT_string_length, result);
}

void type_set_array_bound(struct type *array, Dwarf_Attribute *bound, int64_t number)
{
    uint64_t count = (uint64_t)number;
    if (dwarf_whatattr(bound) == DW_AT_upper_bound)
        count += 1 - (uint64_t)array->first_index;
    array->count = count <= INT64_MAX ? count : 0;
    array->is_incomplete = false;
}

bool type_attribute_is_constant(Dwarf_Attribute *attribute, int64_t *result)
{
    unsigned form = dwarf_whatform(attribute);
    return form != DW_FORM_sec_offset && form != DW_FORM_loclistx &&
           dwarf_formudata(attribute, (Dwarf_Word *)result) == 0;
}

static struct type *add_dimension(struct type_reader reader, Dwarf_Die *subrange,
                                  struct type *element)
{
    const struct language *language = language_of_die(subrange);
    struct type *array =
        type_create(reader.pool, &(struct type){.kind = TYPE_ARRAY,
                                                .language = language,
                                                .target = element,
                                                .is_incomplete = true,
                                                .is_variable = element->is_variable,
                                                .first_index = language->first_index,
                                                .symbols = reader.symbols,
                                                .die = *subrange});
    Dwarf_Attribute bound;
    int64_t number;
    if (dwarf_attr_integrate(subrange, DW_AT_lower_bound, &bound) &&
        !type_attribute_is_constant(&bound, &array->first_index))
        array->is_variable = true;
    else if (type_array_bound(array, &bound) && type_attribute_is_constant(&bound, &number))
        type_set_array_bound(array, &bound, number);
    else
        array->is_variable |= type_array_bound(array, &bound) != NULL;
    return array;
}

static void describe_array(struct type_reader reader, Dwarf_Die *die, struct type *type)
{
    AUTO_ARRAY die_array subranges = {0};
    DIE_FOREACH_CHILD(child, die)
        ARRAY_PUSH(&subranges, child);
    size_t count = subranges.count;
    if (count == 0 || count > DIE_MAX_DEPTH)
        return;
    struct type *array = read_target(reader, die);
    for (size_t i = 0; i < count; i++)
        array = add_dimension(
            reader, &subranges.items[type->language->is_column_major ? i : count - 1 - i], array);
    *type = *array;
    type->array_die = *die;
    type->is_variable |= dwarf_hasattr(die, DW_AT_data_location);
    type->is_vector = dwarf_hasattr(die, DW_AT_GNU_vector);
}

static void describe_string(struct type_reader reader, struct type *type)
{
    type->kind = TYPE_ARRAY;
    type->name = NULL;
    type->target = type_builtin(reader.pool, BUILTIN_CHAR);
    type->count = type->size;
    type->size = 0;
    type->first_index = 1;
    type->is_counted = type->is_string = true;
    type->is_incomplete = type->is_variable = dwarf_hasattr(&type->die, DW_AT_string_length);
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
    type->kind = TYPE_STRUCT;
    type->name = full_name(reader, die);
    type->is_incomplete = die_is_declaration(die);
    uint64_t known_size = type->is_incomplete ? value_view_size_of_undefined(type) : 0;
    type->has_known_layout = known_size != 0;
    type->size = known_size ?: type->size;
    type->is_variable =
        !type->is_incomplete && die_constant(die, DW_AT_byte_size, UINT64_MAX) == UINT64_MAX;
}

static void describe_member_pointer(struct type_reader reader, struct type *type)
{
    Dwarf_Die class;
    if (!die_reference(&type->die, DW_AT_containing_type, &class))
        return;
    derive(reader, type, TYPE_MEMBER_POINTER, NULL);
    type->holder = read_type(reader, &class);
    type->size = (type_bare(type->target)->kind == TYPE_FUNCTION ? 2 : 1) * sizeof(uint64_t);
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
                               .language = language_of_die(die),
                               .name = "?",
                               .symbols = reader.symbols,
                               .die = *die,
                               .size = die_constant(die, DW_AT_byte_size, 0)};
    describe(reader, die, &description);
    struct type *type = type_create(reader.pool, &description);
    if (type->language->adjust_type)
        type->language->adjust_type(type);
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

/* False, with an offset of 0, if it has to be worked out for each object. */
static bool find_byte_offset(Dwarf_Die *member, int64_t *offset)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    *offset = 0;
    if (!dwarf_attr(member, DW_AT_data_member_location, &attribute) ||
        type_attribute_is_constant(&attribute, offset))
        return true;
    if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1)
        return false;
    *offset = (int64_t)operations->number;
    return true;
}

static struct member read_member(struct type *holder, Dwarf_Die *die)
{
    int64_t offset;
    bool is_fixed = find_byte_offset(die, &offset);
    struct member member = {
        .has_variable_offset = !is_fixed && dwarf_tag(die) == DW_TAG_member,
        .name = dwarf_diename(die),
        .type = type_of_die(holder->pool, holder->symbols, die),
        .bit_offset = die_constant(die, DW_AT_data_bit_offset, (uint64_t)offset * 8),
        .bit_size = MIN(die_constant(die, DW_AT_bit_size, 0), PIECE_BYTES * 8),
        .is_base = dwarf_tag(die) == DW_TAG_inheritance,
        .is_virtual = die_constant(die, DW_AT_virtuality, 0) != 0,
        .is_static = dwarf_tag(die) == DW_TAG_variable || die_is_declaration(die),
        .die = *die,
    };
    member.is_hidden = holder->language->hides_member && holder->language->hides_member(&member);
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
