/* Polymorphic objects. gfortran makes each a record of `_data` and `_vptr`, which points to a table
 * that is named after the dynamic type. */
#include "debugger/languages/fortran.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/values/runtime_type.h"
#include "debugger/values/value_view.h"
#include "debugger/values/variable.h"

#include <ctype.h>
#include <strings.h>

static const char table_prefix[] = "__vtab_";

static struct value component_of(const struct value *record, const struct member *member)
{
    return value_part(record, member->type, member->bit_offset / 8);
}

static bool read_component(const struct value *record, const char *name, uint64_t *result)
{
    const struct member *member = fortran_component(record->type, name);
    struct value part = member ? component_of(record, member) : *record;
    return member && !error_occurred(value_read(&part, result, sizeof *result));
}

/* The tables of intrinsic types have names such as REAL_8_. */
static struct type *intrinsic_type(const struct value *class, const char *name)
{
    for (struct fortran_kind kind = {FORTRAN_LOGICAL, 0}; kind.category < FORTRAN_OTHER;
         kind.category++) {
        const char *word = fortran_category_name(kind.category);
        uint64_t length = 0;
        if (!isupper((unsigned char)*name) || strncasecmp(name, word, strlen(word)) != 0 ||
            name[strlen(word)] != '_')
            continue;
        kind.number = (int)strtol(name + strlen(word) + 1, NULL, 10);
        if (fortran_kind_exists(kind) && read_component(class, "_len", &length) &&
            length <= INT32_MAX)
            return fortran_type(&class->context->scratch, kind, length);
    }
    return NULL;
}

static struct type *type_of_table(const struct value *class, uint64_t table)
{
    struct value_context *context = class->context;
    struct module *module = process_module_at(context->process, table);
    struct symbols *symbols = module_symbols(module);
    uint64_t offset;
    const char *name = symbols ? symbols_variable_at(symbols, table - module->bias, &offset) : NULL;
    name = name && offset == 0 ? strstr(name, table_prefix) : NULL;
    if (!name)
        return NULL;
    name += strlen(table_prefix);
    struct type *intrinsic = intrinsic_type(class, name);
    AUTO_FREE char *layout_name = string_format("__vtype_%s", name);
    struct binding layout;
    if (intrinsic ||
        !fortran_find_entry(context->process, layout_name, SYMBOLS_ENTRY_TYPE, &layout))
        return intrinsic;
    const struct member *initial =
        fortran_component(type_from_die(context->types, layout.symbols, &layout.die), "_def_init");
    struct type *type = initial && fortran_is_pointer(initial->type)
                            ? type_bare(type_bare(initial->type)->target)
                            : NULL;
    return type && type->kind == TYPE_STRUCT ? type : NULL;
}

static void follow_array(struct value *data, struct type *element, bool has_own_bounds)
{
    struct fortran_descriptor descriptor;
    struct fortran_shape declared = fortran_shape_of(data->type);
    if (error_occurred(fortran_descriptor_read(data, &descriptor))) {
        *data = value_missing(data->context, data->type, runtime_bad_bounds);
        return;
    }
    for (unsigned i = declared.rank; i < VALUE_MAX_RANK; i++)
        declared.lower[i] = 1;
    descriptor.span = 0; /* The compiled code takes the size from the table instead. */
    fortran_descriptor_follow(data, &descriptor, element, has_own_bounds ? declared.lower : NULL);
}

struct value fortran_dynamic(const struct value *class)
{
    struct value_context *context = class->context;
    struct value data = component_of(class, fortran_component(class->type, "_data"));
    struct type *declared = type_bare(data.type);
    const char *name = type_bare(class->type)->name;
    char attribute = name[strlen(name) - 1];
    bool is_scalar = declared->kind == TYPE_POINTER;
    uint64_t address, table;
    declared = is_scalar && fortran_is_pointer(declared) ? declared->target : declared;
    if (!read_component(class, "_data", &address) || !read_component(class, "_vptr", &table))
        return value_missing(context, declared,
                             class->place == VALUE_IN_MEMORY ? "unreadable memory"
                                                             : value_problem(class));
    if (!address)
        return value_missing(context, declared,
                             attribute == 'a'   ? runtime_not_allocated
                             : attribute == 'p' ? runtime_not_associated
                                                : fortran_absent);
    struct type *type = type_of_table(class, table);
    if (!type)
        return value_missing(context, declared, "no debug information gives its dynamic type");
    if (is_scalar)
        return value_at(context, type, address);
    follow_array(&data, type, attribute == 't');
    return data;
}

/* A table is named after the type's module, or its procedure, and the type with a capital. */
static bool find_table_in(struct process *process, struct type *type, struct binding *result)
{
    Dwarf_Die holder;
    if (!symbols_die_parent(&type->die, &holder) || !dwarf_diename(&holder))
        return false;
    AUTO_FREE char *name = string_format("%s%s_%c%s", table_prefix, dwarf_diename(&holder),
                                         toupper((unsigned char)*type->name), type->name + 1);
    return fortran_find_entry(process, name, SYMBOLS_ENTRY_VARIABLE, result);
}

struct table_search {
    struct value_context *context;
    struct type *type;
    struct binding result;
    const char *name; /* of `result` */
    bool is_ambiguous;
};

static bool try_table(const struct symbols_symbol *symbol, void *data)
{
    struct table_search *search = data;
    const char *name = strstr(symbol->name, table_prefix);
    size_t length = strlen(search->type->name);
    struct binding table;
    if (!name || strlen(name) <= strlen(table_prefix) + length)
        return false;
    const char *end = strchr(name, '\0') - length;
    if (!isupper((unsigned char)*end) || strcasecmp(end, search->type->name) != 0 ||
        (search->name && strcmp(name, search->name) == 0) ||
        !fortran_find_entry(search->context->process, name, SYMBOLS_ENTRY_VARIABLE, &table))
        return false;
    search->is_ambiguous = search->name != NULL;
    search->name = name;
    search->result = table;
    return search->is_ambiguous;
}

struct error *fortran_table_of(struct value_context *context, struct type *type,
                               struct value *result)
{
    struct table_search search = {context, .type = type_bare(type)};
    type = search.type;
    if (type->kind == TYPE_STRUCT && type->symbols && type->name && *type->name) {
        if (find_table_in(context->process, type, &search.result))
            return variable_of_binding(context, NULL, &search.result, result);
        /* gfortran often describes a type outside its module. */
        for (struct module *module = context->process->modules; module && !search.is_ambiguous;
             module = module->next)
            if (fortran_symbols(module))
                symbols_visit_symbols(fortran_symbols(module), try_table, &search);
    }
    if (search.is_ambiguous)
        return error_of_kind(ERROR_UNAVAILABLE, "cannot tell which module's type %s this is",
                             type->name);
    if (!search.name)
        return error_of_kind(ERROR_NOT_FOUND, "the program has no table that makes %s polymorphic",
                             type->name ?: "this type");
    return variable_of_binding(context, NULL, &search.result, result);
}

static bool summarize_class(struct viewed *viewed, struct value *result)
{
    *result = fortran_dynamic(&viewed->object);
    return !viewed->object.context->types_only;
}

static const struct value_view *match_class(const struct type *type)
{
    static const struct value_view view = {.kind = VALUE_VIEW_WRAPPER, .summary = summarize_class};
    return fortran_is_class((struct type *)type) ? &view : NULL;
}

static const struct value_view_provider polymorphic_objects = {.matches = match_class};
REGISTRY_ADD(value_view_providers, polymorphic_objects);
