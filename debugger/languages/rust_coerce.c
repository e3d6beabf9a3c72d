/* Gives a value the type of the variable, field or parameter that it goes into. */
#include "debugger/languages/rust_evaluate.h"

#include "common/symbols/die.h"
#include "common/text.h"
#include "debugger/values/declaration.h"
#include "debugger/values/temporary.h"

enum { MOST_LEVELS = 16 };

static struct error *mismatch(const struct value *value, struct type *type)
{
    return error_format("expected %s, found %s", declaration_name(type),
                        declaration_name(value->type));
}

/* Whether a copy of the bytes would make two owners of one thing. */
static bool is_owner(struct type *type, unsigned depth)
{
    type = type_bare(type);
    enum rust_class class = rust_class_of(type);
    if ((class >= RUST_VECTOR && class <= RUST_GUARD) || depth == MOST_LEVELS ||
        (type->name && text_starts_with(type->name, "alloc::boxed::Box<")) ||
        (rust_is_called(type, "OwnedFd Unique") && rust_is_from_library(type)))
        return true;
    if (type->kind == TYPE_ARRAY)
        return is_owner(type->target, depth + 1);
    ARRAY_FOREACH(member, type_members(type))
        if (is_owner(member->type, depth + 1))
            return true;
    AUTO_RUST_VARIANTS struct rust_variants variants = rust_variants_of(type);
    ARRAY_FOREACH(variant, &variants.list)
        if (variant->type && is_owner(variant->type, depth + 1))
            return true;
    return false;
}

static struct error *check_copy(struct value value)
{
    if (rust_class_of(value.type) == RUST_ENUMERATION && value.context->types_only)
        return NULL;
    if (rust_class_of(value.type) == RUST_ENUMERATION)
        TRY(rust_open_variant(&value));
    return is_owner(value.type, 0) ? error_format("cannot move %s: the program would drop it twice",
                                                  declaration_name(value.type))
                                   : NULL;
}

struct error *rust_point_to(const struct value *target, struct type *pointer, struct value *result)
{
    uint64_t words[2] = {0}, address;
    TRY(value_address(target, &address));
    words[0] = address;
    ARRAY_FOREACH(member, type_members(pointer))
        words[member->bit_offset != 0] =
            strcmp(member->name, "length") == 0 ? type_bare(target->type)->count : address;
    *result = value_of_bytes(target->context, pointer, words, sizeof words);
    return NULL;
}

static struct error *store(const struct rust_coercion *how, struct value *value)
{
    struct type *type = value->type;
    uint64_t address;
    if (!error_occurred(value_address(value, &address)))
        return NULL;
    if (!how->is_lasting)
        return temporary_store(how->evaluation, value);
    TRY(evaluate_lasting_string(how->evaluation, value) ?: value_follow(value, value));
    value->type = type;
    return NULL;
}

static bool is_written_out(struct type *type)
{
    return rust_is_untyped(type) || (rust_is_made_up(type) && !rust_is_reference(type)) ||
           (type->kind == TYPE_ARRAY && is_written_out(type->target));
}

/* The type that the pointer leads to, if `value` can be or become one; otherwise NULL. */
static struct type *target_for(struct type *pointer, const struct value *value)
{
    struct type *own = type_bare(value->type), *target = pointer->target;
    struct value data, wide = value_at(value->context, pointer, 0);
    if (pointer->kind != TYPE_POINTER) {
        bool wants_text = rust_is_called(pointer, "&str") || strcmp(pointer->name, "&mut str") == 0;
        bool wants_slice = pointer->name[strlen(pointer->name) - 1] == ']';
        if (own->kind != TYPE_ARRAY || !rust_member(&wide, "data_ptr", &data) ||
            !(own->is_string ? wants_text : wants_slice))
            return NULL;
        target = own->is_string ? own
                                : rust_array_type(&value->context->scratch,
                                                  type_bare(data.type)->target, own->count);
    }
    return rust_is_same_type(own, target) || is_written_out(own) ? target : NULL;
}

/* Follows Deref until a borrow has the wanted type. A value that is no reference is borrowed. */
static struct error *to_pointer(const struct rust_coercion *how, struct value *value,
                                struct type *pointer)
{
    struct value inner = *value;
    bool has_moved = true, is_raw = !rust_is_reference(pointer) && !rust_is_borrow(pointer);
    if (is_raw && pointer->kind == TYPE_POINTER &&
        (type_is_scalar(value->type) || type_bare(value->type)->kind == TYPE_FUNCTION) &&
        type_bare(value->type)->kind != TYPE_FLOAT)
        return arithmetic_convert(value, pointer);
    bool is_box = !is_raw && pointer->name && *pointer->name != '&';
    for (unsigned count = 0; has_moved && !is_box && count < RUST_MOST_DEREFS; count++) {
        struct type *target = target_for(pointer, &inner);
        if (target) {
            if (!rust_is_same_type(inner.type, target))
                TRY(rust_coerce(how, &inner, target));
            return store(how, &inner) ?: rust_point_to(&inner, pointer, value);
        }
        TRY(rust_step_inward(&inner, &has_moved));
    }
    return mismatch(value, pointer);
}

static struct error *to_number(struct value *value, struct type *type)
{
    struct type *own = type_bare(value->type);
    __int128 number;
    if (type->kind == TYPE_FLOAT && (own->kind == TYPE_FLOAT || own->kind == TYPE_INTEGER))
        return arithmetic_convert(value, type);
    if (own->kind != TYPE_INTEGER || (type->kind != TYPE_INTEGER && !rust_is_untyped(own)))
        return mismatch(value, type);
    TRY(value_integer(value, &number));
    AUTO_RUST_VARIANTS struct rust_variants variants = rust_variants_of(type);
    const struct rust_variant *variant;
    if (!rust_fits(number, own, type) || (type->kind == TYPE_BOOL && number > 1) ||
        (rust_is_called(type, "char") && !rust_is_character(number)))
        return error_format("the number does not fit in %s", declaration_name(type));
    *value = value_of_integer(value->context, type, number);
    return type->kind == TYPE_ENUM ? rust_active_variant(value, &variants, &variant) : NULL;
}

static struct error *fill(const struct rust_coercion *how, struct value part, struct type *type,
                          uint64_t offset, struct buffer *bytes)
{
    if (offset > bytes->size || type_size(type) > bytes->size - offset)
        return rust_unknown_layout(type);
    return rust_coerce(how, &part, type)
               ?: value_read(&part, bytes->bytes + offset, type_size(type));
}

static struct error *fill_fields(const struct rust_coercion *how, const struct value *record,
                                 struct type *type, uint64_t offset, struct buffer *bytes)
{
    size_t count = type_members(record->type)->count, filled = 0;
    bool is_union = type->symbols && dwarf_tag(&type->die) == DW_TAG_union_type;
    struct value field;
    ARRAY_FOREACH(member, type_members(type)) {
        if (!member->name || !rust_member(record, member->name, &field))
            continue;
        TRY(fill(how, field, member->type, offset + member->bit_offset / 8, bytes));
        filled++;
    }
    if (filled == count && count == (is_union ? 1 : type_members(type)->count))
        return NULL;
    return error_format("the fields are not those of %s", declaration_name(type));
}

static struct error *fill_record(const struct rust_coercion *how, const struct value *record,
                                 struct type *type, struct buffer *bytes)
{
    AUTO_RUST_VARIANTS struct rust_variants variants = rust_variants_of(type);
    const char *name = record->type->name;
    const struct rust_variant *variant = rust_variant_named(&variants, name);
    if (!variant) {
        bool is_it = *name == '(' ? rust_class_of(type) == RUST_TUPLE
                                  : type->name && (strcmp(type->name, name) == 0 ||
                                                   rust_is_called(type, name));
        return is_it && variants.list.count == 0 ? fill_fields(how, record, type, 0, bytes)
                                                 : mismatch(record, type);
    }
    if (variant->type)
        TRY(fill_fields(how, record, variant->type, variant->offset, bytes));
    else if (type_members(record->type)->count > 0)
        return error_format("%s has no fields", name);
    if (variant->has_code && variants.tag_offset + variants.tag->size <= bytes->size)
        memcpy(bytes->bytes + variants.tag_offset, &variant->code, variants.tag->size);
    return NULL;
}

static struct error *rebuild(const struct rust_coercion *how, struct value *value,
                             struct type *type)
{
    struct type *own = type_bare(value->type);
    size_t size = type_size(type);
    if (size > RUST_MOST_BUILT_BYTES)
        return error_format("%s takes over %d bytes", declaration_name(type),
                            RUST_MOST_BUILT_BYTES);
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_FREE char *zeros = memory_allocate(size + 1);
    buffer_append(&bytes, zeros, size);
    if (own->kind != TYPE_ARRAY)
        TRY(fill_record(how, value, type, &bytes));
    for (uint64_t i = 0; own->kind == TYPE_ARRAY && i < MIN(own->count, size); i++)
        TRY(fill(how, value_part(value, own->target, i * type_size(own->target)), type->target,
                 i * type_size(type->target), &bytes));
    *value = value_of_bytes(value->context, type, buffer_string(&bytes), size);
    return NULL;
}

struct error *rust_coerce(const struct rust_coercion *how, struct value *value, struct type *type)
{
    struct type *own = type_bare(value->type);
    type = type_bare(type);
    /* The length of a slice is in the program's data. */
    if (value->context->types_only && (rust_is_unsized(type) || rust_is_unsized(own)) &&
        type->kind == TYPE_ARRAY && own->kind == TYPE_ARRAY)
        return rust_open_type(value->context);
    if (rust_is_same_type(own, type) && type_size(own) == type_size(type) && !is_written_out(own))
        return how->may_move ? NULL : check_copy(*value);
    if (type->kind == TYPE_POINTER || rust_class_of(type) == RUST_WIDE_POINTER)
        return to_pointer(how, value, type);
    if (own->kind == TYPE_ARRAY
            ? type->kind == TYPE_ARRAY && own->count == type->count
            : rust_is_made_up(own) && (type->kind == TYPE_STRUCT || type->kind == TYPE_ENUM))
        return rebuild(how, value, type);
    return type_is_arithmetic(type) ? to_number(value, type) : mismatch(value, type);
}
