/* Types written in the syntax of Fortran. */
#include "debugger/languages/fortran.h"

#include "common/buffer.h"
#include "common/symbols/die.h"
#include "debugger/values/locals.h"
#include "debugger/values/runtime_type.h"

#include <inttypes.h>

static bool has_deferred_shape(struct type *type)
{
    return runtime_array_has(type, DW_AT_allocated) || runtime_array_has(type, DW_AT_associated);
}

static void append_dimension(struct buffer *out, struct type *whole, struct type *dimension)
{
    Dwarf_Attribute bound;
    bool is_assumed_size =
        dimension->is_incomplete && dimension->symbols && !type_array_bound(dimension, &bound);
    if (dimension->first_index != 1 && !(dimension->is_incomplete && has_deferred_shape(whole)))
        buffer_format(out, "%" PRId64 "%s", dimension->first_index,
                      dimension->is_incomplete && !is_assumed_size ? "" : ":");
    if (dimension->is_incomplete)
        buffer_append_char(out, is_assumed_size ? '*' : ':');
    else
        buffer_format(out, "%" PRId64, (int64_t)(dimension->first_index + dimension->count - 1));
}

static void append_shape(struct buffer *out, struct type *type)
{
    unsigned rank = fortran_shape_of(type).rank;
    if (runtime_array_has(type, DW_AT_rank) && type->is_incomplete) {
        buffer_append_string(out, "(..)");
        return;
    }
    for (unsigned i = 0; i < rank; i++) {
        struct type *dimension = type;
        for (unsigned outer = i + 1; outer < rank; outer++)
            dimension = type_bare(dimension->target);
        buffer_append_char(out, i ? ',' : '(');
        append_dimension(out, type, dimension);
    }
    buffer_append_string(out, rank ? ")" : "");
}

static void append_string_type(struct buffer *out, struct type *type, bool is_deferred)
{
    int kind = fortran_kind_of(type).number;
    if (type->is_incomplete || (is_deferred && type->count == 0))
        buffer_format(out, "character(len=%c", is_deferred ? ':' : '*');
    else
        buffer_format(out, "character(len=%" PRIu64, type->count);
    buffer_format(out, kind == 1 ? ")" : ", kind=%d)", kind);
}

static void append_specifier(struct buffer *out, struct type *type, bool is_pointer)
{
    struct fortran_kind kind = fortran_kind_of(type);
    if (kind.category == FORTRAN_CHARACTER)
        append_string_type(out, type, is_pointer);
    else if (type->is_character)
        buffer_format(out, "character(kind=%" PRIu64 ")", type->size);
    else if (kind.category != FORTRAN_OTHER)
        buffer_format(out, "%s(kind=%d)", fortran_category_name(kind.category), kind.number);
    else if (type->kind == TYPE_STRUCT)
        buffer_format(out, "type(%s)", type->name ?: "*");
    else if (type->kind == TYPE_POINTER)
        buffer_append_string(out, type_bare(type->target)->kind == TYPE_FUNCTION
                                      ? "procedure(), pointer"
                                      : "type(c_ptr)");
    else
        buffer_append_string(out, type->kind == TYPE_FUNCTION ? "procedure()" : type->name ?: "?");
}

/* Returns the type that gives the shape. The last letter of the record's name is the attribute. */
static struct type *append_class(struct buffer *out, struct type *class)
{
    struct type *data = type_bare(fortran_component(class, "_data")->type);
    struct type *element =
        data->kind == TYPE_POINTER ? type_bare(data->target) : fortran_shape_of(data).element;
    char attribute = class->name[strlen(class->name) - 1];
    buffer_format(out, "class(%s)%s", element->kind == TYPE_STRUCT ? element->name ?: "*" : "*",
                  attribute == 'a'   ? ", allocatable"
                  : attribute == 'p' ? ", pointer"
                                     : "");
    return data;
}

static char *declare_data(struct type *type, const char *name)
{
    struct buffer out = {0};
    type = type_bare(type);
    type = type->kind == TYPE_REFERENCE ? type_bare(type->target) : type;
    enum type_kind target = type->kind == TYPE_POINTER ? type_bare(type->target)->kind : TYPE_VOID;
    bool is_pointer = target != TYPE_VOID && target != TYPE_FUNCTION;
    type = is_pointer ? type_bare(type->target) : type;
    if (fortran_is_class(type)) {
        type = append_class(&out, type);
    } else {
        append_specifier(&out, fortran_shape_of(type).element, is_pointer);
        if (is_pointer || runtime_array_has(type, DW_AT_associated))
            buffer_append_string(&out, ", pointer");
        else if (runtime_array_has(type, DW_AT_allocated))
            buffer_append_string(&out, ", allocatable");
    }
    if (*name)
        buffer_format(&out, " :: %s", name);
    else if (fortran_shape_of(type).rank > 0)
        buffer_append_string(&out, ", dimension");
    append_shape(&out, type);
    return buffer_take(&out);
}

static char *declare_procedure(struct type *type, const char *name)
{
    AUTO_ARRAY die_array parameters = {0};
    AUTO_BUFFER struct buffer names = {0};
    AUTO_BUFFER struct buffer body = {0};
    struct type *result = type->target;
    if (dwarf_hasattr_integrate(&type->die, DW_AT_main_subprogram))
        return string_format("program %s", name);
    locals_parameters(&type->die, &parameters);
    ARRAY_FOREACH(parameter, &parameters) {
        const char *own = dwarf_diename(parameter) ?: "_";
        struct type *dummy = type_of_die(type->pool, type->symbols, parameter);
        result = strcmp(own, "__result") == 0 ? dummy : result;
        if (fortran_is_hidden(own))
            continue;
        AUTO_FREE char *line = declare_data(dummy, own);
        buffer_format(&names, "%s%s", names.size ? ", " : "", own);
        buffer_format(&body, "    %s\n", line);
    }
    const char *keyword = result->kind == TYPE_VOID ? "subroutine" : "function";
    AUTO_FREE char *line = declare_data(result, name);
    if (result->kind != TYPE_VOID)
        buffer_format(&body, "    %s\n", line);
    return string_format("%s %s(%s)\n%send %s", keyword, name, buffer_string(&names),
                         buffer_string(&body), keyword);
}

char *fortran_declare(struct type *type, const char *name)
{
    return type->kind == TYPE_FUNCTION && type->symbols && *name ? declare_procedure(type, name)
                                                                 : declare_data(type, name);
}

char *fortran_declare_in_full(struct type *type)
{
    struct buffer out = {0};
    if (fortran_is_class(type)) {
        struct type *data = type_bare(fortran_component(type, "_data")->type);
        data = data->kind == TYPE_POINTER ? data->target : fortran_shape_of(data).element;
        type = type_bare(data)->kind == TYPE_STRUCT ? data : type;
    }
    type = type_complete(type);
    if (type->kind != TYPE_STRUCT || !type->name || fortran_is_class(type))
        return declare_data(type, "");
    const struct member *parent = fortran_parent(type);
    if (parent)
        buffer_format(&out, "type, extends(%s) :: %s\n", type_bare(parent->type)->name, type->name);
    else
        buffer_format(&out, "type %s\n", type->name);
    ARRAY_FOREACH(member, type_members(type)) {
        AUTO_FREE char *line = declare_data(member->type, member->name ?: "");
        if (member != parent && !member->is_hidden)
            buffer_format(&out, "    %s\n", line);
    }
    buffer_format(&out, "end type %s", type->name);
    return buffer_take(&out);
}
