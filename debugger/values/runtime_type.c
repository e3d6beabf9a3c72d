#include "debugger/values/runtime_type.h"

#include "common/symbols/die.h"
#include "debugger/values/enclosing.h"
#include "debugger/values/number.h"

const char runtime_not_allocated[] = "not allocated", runtime_not_associated[] = "not associated",
           runtime_bad_bounds[] = "its bounds are not valid yet";

/* The structure that is being completed, which its own members may point to. */
struct runtime_completion {
    struct type_pool *pool;
    const struct location_context *place;
    struct type *original, *completed;
    unsigned depth;
};

static bool read_integer(const struct location_context *place, const struct piece *piece,
                         size_t size, bool is_signed, int64_t *result)
{
    __int128 bits = 0;
    if (size == 0 || size > sizeof bits || !location_read_piece(place->process, piece, &bits, size))
        return false;
    *result = (int64_t)number_extend(bits, size * 8, is_signed);
    return true;
}

static bool read_variable(const struct location_context *place, Dwarf_Die *variable,
                          int64_t *result)
{
    Dwarf_Die type;
    if (!die_reference(variable, DW_AT_type, &type) || dwarf_peel_type(&type, &type) != 0)
        return false;
    return read_integer(place, enclosing_locate(place, variable)->pieces,
                        die_constant(&type, DW_AT_byte_size, sizeof *result),
                        die_constant(&type, DW_AT_encoding, 0) == DW_ATE_signed, result);
}

static bool evaluate(const struct location_context *place, Dwarf_Attribute *attribute,
                     const uint64_t *initial, int64_t *result)
{
    Dwarf_Die variable;
    if (dwarf_formref_die(attribute, &variable))
        return read_variable(place, &variable, result);
    if (type_attribute_is_constant(attribute, result))
        return true;
    struct piece piece = location_of_attribute(place, attribute, initial);
    /* The expression of a string's length says where the length is, and not what it is. */
    if (piece.kind != PIECE_MEMORY || dwarf_whatattr(attribute) == DW_AT_string_length)
        return read_integer(place, &piece, sizeof *result, true, result);
    *result = (int64_t)piece.address;
    return true;
}

bool runtime_number(const struct location_context *place, Dwarf_Attribute *attribute,
                    int64_t *result)
{
    return evaluate(place, attribute, NULL, result);
}

/* Leaves `*result` alone, and succeeds, if the entry has no such attribute. */
static bool optional_number(const struct location_context *place, Dwarf_Die *die, unsigned name,
                            const uint64_t *initial, int64_t *result)
{
    Dwarf_Attribute attribute;
    return !dwarf_attr_integrate(die, name, &attribute) ||
           evaluate(place, &attribute, initial, result);
}

/* An array whose lower bound is lost has elements that no index can choose. */
static void complete_bounds(const struct location_context *place, struct type *array)
{
    Dwarf_Attribute bound;
    int64_t number;
    if (!optional_number(place, &array->die, DW_AT_lower_bound, NULL, &array->first_index))
        array->has_lost_layout = true;
    else if (type_array_bound(array, &bound) && runtime_number(place, &bound, &number))
        type_set_array_bound(array, &bound, number);
    array->has_lost_layout |= array->is_incomplete && array->is_string;
}

static struct type *complete(struct runtime_completion completion, struct type *type);

/* Of a bit-field that follows an array of variable length, GCC gives only the word that holds it.
 */
static bool lacks_bit_position(struct member *member)
{
    return member->bit_size && dwarf_hasattr(&member->die, DW_AT_data_member_location) &&
           !dwarf_hasattr(&member->die, DW_AT_bit_offset);
}

/* GCC gives no size for such a structure, so it is worked out as the compiler does. */
static void complete_members(struct runtime_completion completion, struct type *structure)
{
    member_array *members = &structure->members;
    const uint64_t start = 0;
    uint64_t end = 0;
    bool is_packed = false;
    members->items = arena_copy(&completion.pool->memory, members->items,
                                members->capacity * sizeof *members->items);
    ARRAY_FOREACH(member, members) {
        int64_t offset = 0;
        member->type = complete(completion, member->type);
        if (member->has_variable_offset)
            member->has_variable_offset = !optional_number(
                completion.place, &member->die, DW_AT_data_member_location, &start, &offset);
        member->bit_offset += (uint64_t)offset * 8;
        structure->is_size_lost |= member->has_variable_offset || type_lacks_size(member->type);
        if (lacks_bit_position(member)) {
            member->has_variable_offset = true;
            structure->is_size_lost |= member == ARRAY_LAST(members);
        }
        is_packed |= !member->bit_size && member->bit_offset / 8 % type_alignment(member->type);
        end = MAX(end, (member->bit_offset + member->bit_size + 7) / 8 +
                           (member->bit_size ? 0 : type_size(member->type)));
    }
    int64_t size = (int64_t)roundup(end, is_packed ? 1 : type_alignment(structure));
    if (!optional_number(completion.place, &structure->die, DW_AT_byte_size, NULL, &size))
        structure->is_size_lost = true;
    structure->size = structure->is_size_lost ? 0 : (uint64_t)size;
}

static struct type *complete(struct runtime_completion completion, struct type *type)
{
    if (type == completion.original)
        return completion.completed;
    if (!type->is_variable || runtime_has_descriptor(type) || ++completion.depth > DIE_MAX_DEPTH)
        return type;
    (void)type_members(type);
    struct type *fixed = type_create(completion.pool, type);
    fixed->is_variable = false;
    fixed->was_variable = true;
    if (type->kind == TYPE_STRUCT) {
        completion.original = type;
        completion.completed = fixed;
        complete_members(completion, fixed);
        return fixed;
    }
    fixed->target = complete(completion, type->target);
    if (type->kind != TYPE_ARRAY)
        return fixed;
    if (type->symbols)
        complete_bounds(completion.place, fixed);
    fixed->has_lost_layout |= type_lacks_size(fixed->target);
    if (error_occurred(type_check_array(fixed->target, fixed->count))) {
        fixed->count = 0;
        fixed->is_incomplete = fixed->has_lost_layout = true;
    }
    fixed->is_counted |= !fixed->is_incomplete && fixed->count == 0;
    return fixed;
}

struct type *runtime_type(struct type *type, struct type_pool *pool,
                          const struct location_context *place)
{
    return complete((struct runtime_completion){.pool = pool, .place = place}, type);
}

bool runtime_array_has(struct type *type, unsigned attribute)
{
    type = type_bare(type);
    return type->kind == TYPE_ARRAY && type->array_die.addr &&
           dwarf_hasattr(&type->array_die, attribute);
}

bool runtime_has_descriptor(struct type *type)
{
    return runtime_array_has(type, DW_AT_data_location);
}

void runtime_make_array(struct value *value, struct type *element, uint64_t address,
                        const struct value_strides *strides, const int64_t *lower)
{
    struct value_context *context = value->context;
    struct type *declared = type_bare(value->type), *type = element;
    for (unsigned i = 0; i < strides->rank; i++) {
        if (error_occurred(type_check_array(type, strides->counts[i])) ||
            (strides->counts[i] > 1 && strides->bytes[i] == 0 && type_size(type) > 0)) {
            *value = value_missing(context, value->type, runtime_bad_bounds);
            return;
        }
        type = type_counted_array(&context->scratch, type, strides->counts[i]);
        type->first_index = lower[i];
        type->language = declared->language;
    }
    if (strides->rank > 0) {
        type->array_die = declared->array_die;
        type->descriptor_address = declared->descriptor_address;
    }
    struct value first = value_at(context, element, address);
    *value = value_strided(&first, type, strides);
}

/* One generic subrange describes all the dimensions of an array of assumed rank. */
static bool read_dimension(const struct location_context *place, struct type *dimension,
                           uint64_t index, struct value_strides *strides, int64_t *lower)
{
    Dwarf_Die *die = &dimension->die;
    const uint64_t *initial = dwarf_tag(die) == DW_TAG_generic_subrange ? &index : NULL;
    struct type bounds = *dimension;
    Dwarf_Attribute bound;
    int64_t number;
    if (!optional_number(place, die, DW_AT_lower_bound, initial, &bounds.first_index) ||
        !type_array_bound(&bounds, &bound) || !evaluate(place, &bound, initial, &number))
        return false;
    type_set_array_bound(&bounds, &bound, number);
    lower[index] = bounds.first_index;
    strides->counts[index] = bounds.count;
    return optional_number(place, die, DW_AT_byte_stride, initial, &strides->bytes[index]);
}

/* Allocated arrays have no gaps, and gfortran does not always set what their strides are read from.
 */
static bool read_dimensions(const struct location_context *place, struct type *array,
                            struct value *value, uint64_t address)
{
    struct type *dimensions[VALUE_MAX_RANK], *element = array;
    int64_t lower[VALUE_MAX_RANK], count = 0;
    DIE_FOREACH_CHILD(child, &array->array_die) {
        if (count == VALUE_MAX_RANK)
            return false;
        dimensions[count++] = element;
        element = element->target;
    }
    int64_t rank = count;
    if (count == 0 || !optional_number(place, &array->array_die, DW_AT_rank, NULL, &rank) ||
        rank < 0 || rank > VALUE_MAX_RANK)
        return false;
    element = runtime_type(element, &value->context->scratch, place);
    struct value_strides strides = {.rank = (unsigned)rank};
    uint64_t dense = type_size(element);
    for (int64_t i = 0; i < rank; i++) {
        strides.bytes[i] = (int64_t)dense;
        if (!read_dimension(place, dimensions[MAX(count - 1 - i, 0)], i, &strides, lower))
            return false;
        if (runtime_array_has(array, DW_AT_allocated))
            strides.bytes[i] = (int64_t)dense;
        dense *= strides.counts[i];
    }
    if (runtime_array_has(array, DW_AT_rank))
        for (int64_t i = 0; i < rank; i++)
            if (!runtime_array_has(array, DW_AT_allocated) &&
                !runtime_array_has(array, DW_AT_associated))
                lower[i] = array->first_index;
    runtime_make_array(value, element, address, &strides, lower);
    return !type_bare(element)->has_lost_layout;
}

static void follow_descriptor(struct value *value, const struct location_context *outer)
{
    struct value_context *context = value->context;
    struct value descriptor = *value;
    struct location_context place = *outer;
    struct type *array = value->type = type_create(&context->scratch, type_bare(value->type));
    int64_t is_allocated = 1, is_associated = 1, address = 0;
    Dwarf_Die *die = &array->array_die;
    place.object = &descriptor;
    descriptor.type = type_builtin(context->types, BUILTIN_CHAR);
    if (error_occurred(value_address(&descriptor, &array->descriptor_address)))
        array->descriptor_address = 0;
    bool is_read = optional_number(&place, die, DW_AT_allocated, NULL, &is_allocated) &&
                   optional_number(&place, die, DW_AT_associated, NULL, &is_associated);
    if (is_read && (!is_allocated || !is_associated))
        *value = value_missing(context, array,
                               is_allocated ? runtime_not_associated : runtime_not_allocated);
    else if (!is_read || !optional_number(&place, die, DW_AT_data_location, NULL, &address) ||
             !read_dimensions(&place, array, value, (uint64_t)address))
        *value = value_missing(
            context, array, descriptor.place == VALUE_IN_MEMORY ? "descriptor unreadable" : NULL);
}

void runtime_complete(struct value *value, const struct location_context *place)
{
    if (!value->type->is_variable)
        return;
    if (runtime_has_descriptor(value->type)) {
        follow_descriptor(value, place);
        return;
    }
    value->type = runtime_type(value->type, &value->context->scratch, place);
    if (type_bare(value->type)->has_lost_layout)
        *value = value_missing(value->context, value->type, NULL);
}
