/* Enumerations. One with data is a structure with a variant part, whose tag may be a niche: a field
 * of one variant, in which the other variants are codes that the field itself never holds. */
#include "debugger/languages/rust.h"

#include "common/symbols/die.h"
#include "debugger/values/declaration.h"
#include "debugger/values/literal.h"

enum { MOST_LEVELS = 8 }; /* of members in which a type with no values is looked for */

static bool find_child(Dwarf_Die *parent, int tag, Dwarf_Die *result)
{
    DIE_FOREACH_CHILD(child, parent) {
        *result = child;
        if (dwarf_tag(&child) == tag)
            return true;
    }
    return false;
}

bool rust_has_variant_part(struct type *type)
{
    Dwarf_Die part;
    type = type_bare(type);
    return type->kind == TYPE_STRUCT && type->symbols && type_members(type)->count == 0 &&
           find_child(&type->die, DW_TAG_variant_part, &part);
}

/* A code may be written in fewer bytes than its tag has, or without its sign. */
static bool read_code(Dwarf_Die *die, unsigned name, struct type *tag, __int128 *code)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    Dwarf_Sword negative;
    Dwarf_Word positive;
    if (!tag || !dwarf_attr(die, name, &attribute))
        return false;
    *code = 0;
    unsigned form = dwarf_whatform(&attribute);
    if (dwarf_formblock(&attribute, &block) == 0)
        memcpy(code, block.data, MIN(block.length, sizeof *code));
    else if ((form == DW_FORM_sdata || (tag->is_signed && form != DW_FORM_udata)) &&
             dwarf_formsdata(&attribute, &negative) == 0)
        *code = negative;
    else if (dwarf_formudata(&attribute, &positive) == 0)
        *code = positive;
    *code = number_extend(*code, tag->size * 8, tag->is_signed);
    return true;
}

static void read_variant_part(struct type *type, Dwarf_Die *part, struct rust_variants *variants)
{
    Dwarf_Die member;
    if (die_reference(part, DW_AT_discr, &member)) {
        struct type *tag = type_bare(type_of_die(type->pool, type->symbols, &member));
        variants->tag = type_is_scalar(tag) ? tag : NULL;
        variants->tag_offset = die_constant(&member, DW_AT_data_member_location, 0);
    }
    DIE_FOREACH_CHILD(child, part) {
        if (dwarf_tag(&child) != DW_TAG_variant || !find_child(&child, DW_TAG_member, &member))
            continue;
        struct rust_variant variant = {.type = type_of_die(type->pool, type->symbols, &member),
                                       .offset =
                                           die_constant(&member, DW_AT_data_member_location, 0)};
        /* The states of an `async` block have their names only in their types. */
        variant.name = variant.type->name ?: "?";
        variant.has_code = read_code(&child, DW_AT_discr_value, variants->tag, &variant.code);
        ARRAY_PUSH(&variants->list, variant);
    }
}

struct rust_variants rust_variants_of(struct type *type)
{
    struct rust_variants variants = {0};
    Dwarf_Die part;
    type = type_bare(type);
    if (type->kind == TYPE_ENUM && type->symbols) {
        variants.tag = type;
        DIE_FOREACH_CHILD(child, &type->die) {
            struct rust_variant variant = {.name = dwarf_diename(&child) ?: "?"};
            variant.has_code = read_code(&child, DW_AT_const_value, type, &variant.code);
            if (variant.has_code && dwarf_tag(&child) == DW_TAG_enumerator)
                ARRAY_PUSH(&variants.list, variant);
        }
    } else if (rust_has_variant_part(type) && find_child(&type->die, DW_TAG_variant_part, &part)) {
        read_variant_part(type, &part, &variants);
    }
    return variants;
}

const struct rust_variant *rust_variant_named(const struct rust_variants *variants,
                                              const char *name)
{
    ARRAY_FOREACH(variant, &variants->list)
        if (strcmp(variant->name, name) == 0)
            return variant;
    return NULL;
}

static bool has_values(struct type *type, unsigned depth)
{
    type = type_bare(type);
    if (type->kind == TYPE_ARRAY && type->count > 0)
        return has_values(type->target, depth);
    if (type->kind != TYPE_STRUCT || depth == MOST_LEVELS ||
        dwarf_tag(&type->die) == DW_TAG_union_type)
        return true;
    ARRAY_FOREACH(member, type_members(type))
        if (!has_values(member->type, depth + 1))
            return false;
    AUTO_RUST_VARIANTS struct rust_variants variants = rust_variants_of(type);
    ARRAY_FOREACH(variant, &variants.list)
        if (has_values(variant->type, depth + 1))
            return true;
    return !rust_is_called(type, "!") && !rust_has_variant_part(type);
}

/* Variants that can never exist have no code either. */
static const struct rust_variant *default_variant(const struct rust_variants *variants)
{
    const struct rust_variant *found = NULL;
    size_t count = 0;
    for (int is_choosy = 0; is_choosy <= 1 && count != 1; is_choosy++) {
        count = 0;
        ARRAY_FOREACH(variant, &variants->list) {
            if (!variant->has_code && (!is_choosy || has_values(variant->type, 0))) {
                found = variant;
                count++;
            }
        }
    }
    return count == 1 ? found : NULL;
}

struct error *rust_active_variant(const struct value *enumeration,
                                  const struct rust_variants *variants,
                                  const struct rust_variant **result)
{
    __int128 code = 0;
    if (variants->tag) {
        struct value tag = value_part(enumeration, variants->tag, variants->tag_offset);
        TRY(value_integer(&tag, &code));
    }
    ARRAY_FOREACH(variant, &variants->list) {
        *result = variant;
        if (variant->has_code && (variant->code == code || enumeration->context->types_only))
            return NULL;
    }
    *result = default_variant(variants);
    if (*result)
        return NULL;
    if (!variants->tag)
        return error_of_kind(ERROR_UNAVAILABLE, "%s has no values",
                             declaration_name(enumeration->type));
    AUTO_BUFFER struct buffer number = {0};
    literal_append_integer(&number, code, variants->tag->size, variants->tag->is_signed, 10);
    return error_of_kind(ERROR_UNAVAILABLE, "invalid discriminant %s", number.bytes);
}

struct error *rust_open_variant(struct value *value)
{
    if (!rust_has_variant_part(value->type))
        return NULL;
    AUTO_RUST_VARIANTS struct rust_variants variants = rust_variants_of(value->type);
    const struct rust_variant *active;
    TRY(rust_active_variant(value, &variants, &active));
    *value = value_part(value, active->type, active->offset);
    return NULL;
}

bool rust_payload(const struct value *enumeration, const char *name, struct value *result)
{
    AUTO_RUST_VARIANTS struct rust_variants variants = rust_variants_of(enumeration->type);
    const struct rust_variant *variant = rust_variant_named(&variants, name);
    if (!variant || !variant->type)
        return false;
    struct value whole = value_part(enumeration, variant->type, variant->offset);
    return rust_member(&whole, "__0", result);
}
