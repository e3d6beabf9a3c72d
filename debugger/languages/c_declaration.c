/* Types written in the syntax of C and C++. */
#include "debugger/languages/c.h"

#include "common/buffer.h"
#include "common/symbols/die.h"
#include "debugger/values/declaration.h"
#include "debugger/values/locals.h"
#include "debugger/values/type_identity.h"

#include <inttypes.h>

enum { MAX_NESTING = 8 };

static char *declare(struct type *type, const char *name, int indent, unsigned depth);

static const char *keyword_of(struct type *type)
{
    int tag = type->symbols ? dwarf_tag(&type->die) : DW_TAG_union_type;
    return type->kind == TYPE_ENUM    ? "enum"
           : tag == DW_TAG_union_type ? "union"
           : tag == DW_TAG_class_type ? "class"
                                      : "struct";
}

static void append_parameters(struct buffer *out, struct type *function, unsigned depth)
{
    AUTO_ARRAY die_array parameters = {0};
    bool is_variadic = function->symbols && locals_parameters(&function->die, &parameters);
    const char *separator = "";
    buffer_append_char(out, '(');
    ARRAY_FOREACH(parameter, &parameters) {
        if (die_flag(parameter, DW_AT_artificial))
            continue;
        AUTO_FREE char *text = declare(type_of_die(function->pool, function->symbols, parameter),
                                       dwarf_diename(parameter) ?: "", -1, depth + 1);
        buffer_format(out, "%s%s", separator, text);
        separator = ", ";
    }
    for (size_t i = 0; !function->symbols && function->signature && i < function->signature->count;
         i++) {
        AUTO_FREE char *text = declare(function->signature->parameters[i], "", -1, depth + 1);
        buffer_format(out, "%s%s", i ? ", " : "", text);
    }
    if (is_variadic && *separator)
        buffer_append_string(out, ", ...");
    else if (!*separator && function->symbols && die_flag(&function->die, DW_AT_prototyped))
        buffer_append_string(out, "void");
    buffer_append_char(out, ')');
}

static void append_enumerators(struct buffer *out, struct type *type)
{
    const char *separator = "";
    buffer_append_string(out, " {");
    DIE_FOREACH_CHILD(child, &type->die) {
        uint64_t number = die_constant(&child, DW_AT_const_value, 0);
        buffer_format(out, type->is_signed ? "%s%s = %" PRId64 : "%s%s = %" PRIu64, separator,
                      dwarf_diename(&child) ?: "?", number);
        separator = ", ";
    }
    buffer_append_char(out, '}');
}

static void append_methods(struct buffer *out, struct type *type, int indent, unsigned depth)
{
    DIE_FOREACH_CHILD(child, &type->die) {
        if (dwarf_tag(&child) != DW_TAG_subprogram || die_flag(&child, DW_AT_artificial))
            continue;
        AUTO_FREE char *text = declare(type_from_die(type->pool, type->symbols, &child),
                                       dwarf_diename(&child) ?: "", -1, depth + 1);
        buffer_format(out, "%*s%s%s;\n", indent, "",
                      die_constant(&child, DW_AT_virtuality, 0) ? "virtual " : "", text);
    }
}

static void append_members(struct buffer *out, struct type *type, int indent, unsigned depth)
{
    const char *separator = " : ";
    ARRAY_FOREACH(member, type_members(type)) {
        if (!member->is_base)
            continue;
        buffer_format(out, "%s%s%s", separator, member->is_virtual ? "virtual " : "",
                      declaration_name(member->type));
        separator = ", ";
    }
    buffer_append_string(out, " {\n");
    ARRAY_FOREACH(member, type_members(type)) {
        if (member->is_base || die_flag(&member->die, DW_AT_artificial))
            continue;
        AUTO_FREE char *text = declare(member->type, member->name ?: "", indent + 4, depth + 1);
        buffer_format(out, "%*s%s%s", indent + 4, "", member->is_static ? "static " : "", text);
        if (member->bit_size)
            buffer_format(out, " : %u", member->bit_size);
        buffer_append_string(out, ";\n");
    }
    if (type->symbols)
        append_methods(out, type, indent + 4, depth);
    buffer_format(out, "%*s}", indent, "");
}

static void append_body(struct buffer *out, struct type *type, int indent, unsigned depth)
{
    if (type->kind == TYPE_ENUM)
        append_enumerators(out, type);
    else
        append_members(out, type, indent, depth);
}

/* An anonymous type is spelled out unless `indent` is negative. */
static void append_specifier(struct buffer *out, struct type *type, int indent, unsigned depth)
{
    bool is_tagged = type->kind == TYPE_STRUCT || type->kind == TYPE_ENUM;
    if (!is_tagged || (type->name && language_of_type(type)->has_scoped_type_names))
        buffer_append_string(out, type->name ?: "?");
    else if (type->name || indent < 0)
        buffer_format(out, "%s %s", keyword_of(type), type->name ?: "{...}");
    else {
        buffer_append_string(out, keyword_of(type));
        append_body(out, type, indent, depth);
    }
}

static bool is_indirect(const struct type *type)
{
    return (type->kind == TYPE_POINTER && !type->name) || type->kind == TYPE_REFERENCE ||
           type->kind == TYPE_MEMBER_POINTER;
}

/* Wraps the declarator in what `type` adds to it. NULL if the type is a specifier. */
static char *wrap(struct type *type, const char *declarator, unsigned depth)
{
    struct buffer out = {0};
    if (is_indirect(type)) {
        bool binds_weaker = type->target->kind == TYPE_ARRAY || type->target->kind == TYPE_FUNCTION;
        buffer_format(&out, binds_weaker ? "(%s%s%s)" : "%s%s%s",
                      type->holder ? declaration_name(type->holder) : "",
                      type->holder ? "::*" : type->name ?: "*", declarator);
    } else if (type->kind == TYPE_QUALIFIED && is_indirect(type->target)) {
        buffer_format(&out, "%s%s%s", type->name, *declarator ? " " : "", declarator);
    } else if (type->kind == TYPE_ARRAY && type->is_incomplete) {
        buffer_format(&out, "%s[]", declarator);
    } else if (type->kind == TYPE_ARRAY) {
        buffer_format(&out, "%s[%" PRIu64 "]", declarator, type->count);
    } else if (type->kind == TYPE_FUNCTION) {
        buffer_append_string(&out, declarator);
        append_parameters(&out, type, depth);
    } else {
        return NULL;
    }
    return buffer_take(&out);
}

static char *declare(struct type *type, const char *name, int indent, unsigned depth)
{
    if (depth > MAX_NESTING)
        return string_copy("...");
    struct buffer out = {0};
    AUTO_FREE char *declarator = string_copy(name);
    for (;; type = type->target) {
        char *wrapped = wrap(type, declarator, depth);
        if (wrapped) {
            free(declarator);
            declarator = wrapped;
        } else if (type->kind != TYPE_QUALIFIED) {
            break;
        } else if (!strstr(buffer_string(&out), type->name)) {
            buffer_format(&out, "%s ", type->name);
        }
    }
    append_specifier(&out, type, indent, depth);
    buffer_format(&out, "%s%s", *declarator ? " " : "", declarator);
    return buffer_take(&out);
}

char *c_declare(struct type *type, const char *name)
{
    return declare(type, name, -1, 0);
}

char *c_declare_in_full(struct type *type)
{
    struct buffer out = {0};
    for (; type->kind == TYPE_TYPEDEF; type = type->target) {
        AUTO_FREE char *text = declare(type->target, type->name, 0, 0);
        buffer_format(&out, "%stypedef %s;", out.size ? "\n" : "", text);
    }
    struct type *complete = type_complete(type);
    if ((type->kind == TYPE_STRUCT || type->kind == TYPE_ENUM) && type->name) {
        buffer_format(&out, "%s%s %s", out.size ? "\n" : "", keyword_of(type), type->name);
        if (!complete->is_incomplete)
            append_body(&out, complete, 0, 0);
        buffer_append_char(&out, ';');
    }
    return out.size ? buffer_take(&out) : declare(type, "", 0, 0);
}
