/* Types written out in Rust's syntax. */
#include "debugger/languages/rust.h"

#include "common/symbols/die.h"
#include "common/symbols/rust_entries.h"
#include "common/text.h"
#include "debugger/values/declaration.h"
#include "debugger/values/literal.h"
#include "debugger/values/locals.h"

#include <ctype.h>
#include <inttypes.h>

size_t rust_argument_length(const char *text)
{
    size_t length = 0;
    for (int depth = 0; text[length] && (depth > 0 || !strchr(",>", text[length])); length++) {
        if (text_starts_with(text + length, "->"))
            length++;
        else
            depth += (strchr("<([", text[length]) != NULL) - (strchr(">)]", text[length]) != NULL);
    }
    return length;
}

static char *spell_function(struct type *function, const char *name)
{
    struct buffer out = {0};
    AUTO_ARRAY die_array parameters = {0};
    if (function->symbols)
        locals_parameters(&function->die, &parameters);
    buffer_format(&out, "fn%s%s(", *name ? " " : "", name);
    ARRAY_FOREACH(parameter, &parameters) {
        const char *own = *name ? dwarf_diename(parameter) : NULL;
        buffer_format(&out, "%s%s%s%s", parameter == parameters.items ? "" : ", ", own ?: "",
                      own ? ": " : "",
                      rust_full_name(type_of_die(function->pool, function->symbols, parameter)));
    }
    buffer_append_char(&out, ')');
    if (function->target->kind != TYPE_VOID)
        buffer_format(&out, " -> %s", rust_full_name(function->target));
    return buffer_take(&out);
}

static char *spell_tuple(struct type *tuple)
{
    struct buffer out = {0};
    ARRAY_FOREACH(member, &tuple->members)
        buffer_format(&out, "%s%s", out.size ? ", " : "(", rust_full_name(member->type));
    buffer_append_string(&out, tuple->members.count == 1 ? ",)" : ")");
    return buffer_take(&out);
}

const char *rust_full_name(struct type *type)
{
    char *made;
    if (!rust_owns(type) && language_of_type(type) != &rust_language)
        return declaration_name(type);
    type = type_bare(type);
    if (rust_is_untyped(type))
        return type->kind == TYPE_FLOAT ? "f64"
               : type->size <= 8        ? (type->size == 4 ? "i32" : "i64")
               : type->is_signed        ? "i128"
                                        : "u128";
    if (type->kind == TYPE_ARRAY && !type->is_string)
        made = type->name || type->is_incomplete
                   ? string_format("[%s]", rust_full_name(type->target))
                   : string_format("[%s; %" PRIu64 "]", rust_full_name(type->target), type->count);
    else if (type->kind == TYPE_FUNCTION)
        made = spell_function(type, "");
    else if (!type->name && type->target)
        made = string_format("%s%s", rust_is_borrow(type) ? "&" : "*const ",
                             rust_full_name(type->target));
    else if (rust_is_made_up(type) && *type->name == '(' && type->members.count > 0)
        made = spell_tuple(type);
    else if (type->symbols && type->name && (type->kind == TYPE_STRUCT || type->kind == TYPE_ENUM))
        return strchr("&*(", *type->name) ? type->name
                                          : symbols_die_name(type->symbols, &type->die);
    else
        return type->name ?: "?";
    return arena_adopt(&type->pool->memory, made);
}

/* The length of the modules and types in front of the last component of the path at `text`. */
static size_t qualifier_length(const char *text)
{
    size_t length = 0;
    for (size_t i = 0; text[i] && (isalnum((unsigned char)text[i]) || strchr("_{}#:", text[i]) ||
                                   !isascii(text[i]));
         i++)
        if (text_starts_with(text + i, "::"))
            length = i + strlen("::");
    return length;
}

char *rust_shorten_name(const char *name, bool is_bare)
{
    static const char *const defaults[] = {", alloc::alloc::Global",
                                           ", std::hash::random::RandomState",
                                           ", std::collections::hash::map::RandomState"};
    struct buffer out = {0};
    for (bool starts_path = true; *name;) {
        size_t skipped = starts_path && (is_bare || (*name != '<' && rust_is_library_name(name)))
                             ? qualifier_length(name)
                             : 0;
        for (size_t i = 0; i < COUNT_OF(defaults); i++)
            skipped = text_starts_with(name, defaults[i]) ? strlen(defaults[i]) : skipped;
        starts_path = !skipped && strchr(" <([&,", *name);
        if (!skipped && (!is_bare || *name != ' '))
            buffer_append_char(&out, *name);
        name += skipped ?: 1;
    }
    return buffer_take(&out);
}

char *rust_declare(struct type *type, const char *name)
{
    if (type->kind == TYPE_FUNCTION) {
        AUTO_FREE char *function = spell_function(type, name);
        return rust_shorten_name(function, false);
    }
    AUTO_FREE char *own = rust_shorten_name(rust_full_name(type), false);
    return string_format("%s%s%s", name, *name ? ": " : "", own);
}

static bool has_positions(struct type *type)
{
    const member_array *members = type_members(type);
    return members->count > 0 && strcmp(members->items[0].name ?: "", "__0") == 0;
}

static void append_fields(struct buffer *out, struct type *type, bool is_multiline)
{
    const member_array *members = type_members(type);
    bool is_tuple = has_positions(type);
    is_multiline &= !is_tuple;
    if (members->count == 0)
        return;
    buffer_append_string(out, is_tuple ? "(" : is_multiline ? " {\n    " : " { ");
    ARRAY_FOREACH(member, members) {
        AUTO_FREE char *field = rust_declare(member->type, is_tuple ? "" : member->name ?: "_");
        if (member != members->items)
            buffer_append_string(out, is_multiline ? ",\n    " : ", ");
        buffer_append_string(out, field);
    }
    buffer_append_string(out, is_tuple ? ")" : is_multiline ? ",\n}" : " }");
}

static void append_variants(struct buffer *out, struct type *type)
{
    AUTO_RUST_VARIANTS struct rust_variants variants = rust_variants_of(type);
    buffer_append_string(out, " {");
    ARRAY_FOREACH(variant, &variants.list) {
        buffer_format(out, "\n    %s", variant->name);
        if (variant->type) {
            append_fields(out, variant->type, false);
        } else if (variant->code != (variant == variants.list.items ? 0 : variant[-1].code + 1)) {
            buffer_append_string(out, " = ");
            literal_append_integer(out, variant->code, type->size, type->is_signed, 10);
        }
        buffer_append_char(out, ',');
    }
    buffer_append_string(out, variants.list.count ? "\n}" : "}");
}

char *rust_declare_in_full(struct type *type)
{
    type = type_bare(type);
    enum rust_class class = rust_class_of(type);
    char *name = rust_declare(type, "");
    bool is_enumeration = type->kind == TYPE_ENUM || rust_has_variant_part(type);
    if (!is_enumeration && ((class != RUST_STRUCTURE && class < RUST_VECTOR) || !type->symbols ||
                            dwarf_tag(&type->die) == DW_TAG_pointer_type))
        return name;
    struct buffer out = {0};
    bool is_union = dwarf_tag(&type->die) == DW_TAG_union_type;
    buffer_format(&out, "%s %s", is_enumeration ? "enum" : is_union ? "union" : "struct", name);
    free(name);
    if (is_enumeration)
        append_variants(&out, type);
    else
        append_fields(&out, type, true);
    if (!is_enumeration && (has_positions(type) || type_members(type)->count == 0))
        buffer_append_char(&out, ';');
    return buffer_take(&out);
}
