#include "debugger/values/object.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/values/locals.h"
#include "debugger/values/type_identity.h"
#include "debugger/values/variable.h"

static struct error *virtual_base(const struct value *object, struct member base,
                                  struct value *result)
{
    uint64_t address;
    TRY(value_address(object, &address));
    struct process *process = object->context->process;
    struct location_context place = {.process = process,
                                     .module = process ? process->modules : NULL};
    struct piece piece = {.kind = PIECE_MEMORY};
    Dwarf_Attribute attribute;
    if (!object->context->types_only &&
        dwarf_attr(&base.die, DW_AT_data_member_location, &attribute))
        piece = location_of_attribute(&place, &attribute, &address);
    if (piece.kind != PIECE_MEMORY)
        return error_of_kind(ERROR_UNAVAILABLE, "virtual table unreadable");
    *result = value_at(object->context, base.type, piece.address);
    return NULL;
}

struct error *object_member(const struct value *object, const struct member *member,
                            struct value *result)
{
    if (member->is_virtual)
        return virtual_base(object, *member, result);
    if (member->is_static) {
        Dwarf_Die die = member->die;
        struct binding binding =
            lookup_entry(object->context->process, type_complete(object->type)->symbols, &die);
        return variable_of_binding(object->context, NULL, &binding, result);
    }
    *result = value_part(object, member->type, member->bit_offset / 8);
    result->bit_offset = member->bit_size ? member->bit_offset % 8 : 0;
    result->bit_size = member->bit_size;
    variable_complete_member(object, member, result);
    return NULL;
}

struct member_search {
    const char *name;
    const struct member *path[DIE_MAX_DEPTH];
    size_t length;
};

static bool find_path(struct member_search *search, struct type *type, size_t depth)
{
    search->length = depth;
    if (depth == DIE_MAX_DEPTH)
        return false;
    const member_array *members = type_members(type);
    ARRAY_FOREACH(member, members) {
        if (member->name && strcmp(member->name, search->name) == 0) {
            search->path[search->length++] = member;
            return true;
        }
    }
    ARRAY_FOREACH(member, members) {
        search->path[depth] = member;
        if (!member->name && find_path(search, member->type, depth + 1))
            return true;
    }
    return false;
}

struct error *object_find_member(const struct value *object, const char *name, bool *found,
                                 struct value *result)
{
    struct member_search search;
    search.name = name;
    struct value part = *object;
    *found = find_path(&search, object->type, 0);
    for (size_t i = 0; *found && i < search.length; i++) {
        struct value whole = part;
        TRY(object_member(&whole, search.path[i], &part));
    }
    *result = part;
    return NULL;
}

bool object_is_table_pointer(const struct member *member)
{
    return member->name && text_starts_with(member->name, "_vptr");
}

static bool is_polymorphic(struct type *type, unsigned depth)
{
    if (depth == DIE_MAX_DEPTH)
        return false;
    ARRAY_FOREACH(member, type_members(type))
        if (member->is_base ? is_polymorphic(member->type, depth + 1)
                            : object_is_table_pointer(member))
            return true;
    return false;
}

bool object_is_polymorphic(struct type *type)
{
    return is_polymorphic(type, 0);
}

struct error *object_table_entry(const struct value *object, uint64_t slot, struct value *result)
{
    struct type *pointer = type_pointer_to(result->type);
    struct value table = value_part(object, type_pointer_to(pointer), 0), entry;
    TRY(value_follow(&table, &entry));
    entry.offset += slot * sizeof(uint64_t);
    return value_follow(&entry, result);
}

/* Several units can each have a private class of one name. Its methods tell which unit a virtual
 * table belongs to. `scope` starts at the table. */
static bool move_to_unit_of_table(struct scope *scope)
{
    enum { MOST_SLOTS = 1024 };
    struct symbols *symbols = module_symbols(scope->module);
    uint64_t table = scope->address, bias = scope->module->bias, offset;
    struct symbols_symbol method;
    Dwarf_Die unit;
    for (uint64_t slot = 0; slot < MOST_SLOTS * sizeof slot; slot += sizeof slot) {
        if (!symbols_variable_at(symbols, table + slot - bias, &offset) || offset != slot ||
            !process_try_read(scope->process, table + slot, &scope->address, sizeof slot))
            return false;
        if (symbols_function_symbol(symbols, scope->address - bias, &method) &&
            strstr(method.name, "_GLOBAL__N_") &&
            symbols_unit_at(symbols, scope->address - bias, &unit))
            return true;
    }
    return false;
}

static bool count_definition(UNUSED const struct symbols_entry *entry, void *count)
{
    return ++*(unsigned *)count > 1;
}

/* The class `name`, whose virtual table starts at `table`. */
static bool find_class_of_table(struct value_context *context, struct module *module,
                                uint64_t table, const char *name, struct binding *class)
{
    struct scope scope = {context->process, module, table, .is_file = true};
    unsigned count = 0;
    if (!type_name_is_private(name) || move_to_unit_of_table(&scope))
        return lookup_tag(&scope, context->types, name, class);
    scope.address = table;
    symbols_find_entries(module_symbols(module), name, SYMBOLS_ENTRY_TYPE, count_definition,
                         &count);
    return count == 1 && lookup_tag(&scope, context->types, name, class);
}

/* In the Itanium ABI an object starts with a pointer into the table named after its class, and
 * the distance to the whole object stands two words before where that points. */
bool object_find_whole(const struct value *object, struct value *result)
{
    static const char prefix[] = "vtable for ";
    struct value_context *context = object->context;
    struct process *process = context->process;
    uint64_t table, distance, offset;
    if (object->place != VALUE_IN_MEMORY || context->types_only ||
        !is_polymorphic(object->type, 0) ||
        !process_try_read(process, object->offset, &table, sizeof table) ||
        !process_try_read(process, table - 16, &distance, sizeof distance))
        return false;
    struct module *module = process_module_at(process, table);
    struct symbols *symbols = module ? module_symbols(module) : NULL;
    const char *name =
        symbols ? symbols_variable_at(symbols, table - 1 - module->bias, &offset) : NULL;
    struct binding class;
    if (!name || !text_starts_with(name, prefix) ||
        !find_class_of_table(context, module, table - 1 - offset, name + strlen(prefix), &class))
        return false;
    *result = value_at(context, type_from_die(context->types, class.symbols, &class.die),
                       object->offset + distance);
    return true;
}

struct value object_most_derived(const struct value *object)
{
    struct value whole;
    return object_find_whole(object, &whole) ? whole : *object;
}

static bool is_copy_constructor(struct type *class, Dwarf_Die *method)
{
    AUTO_ARRAY die_array parameters = {0};
    const char *name = dwarf_diename(method), *class_name = dwarf_diename(&class->die);
    if (!class_name || strlen(name) != strcspn(class_name, "<") ||
        strncmp(name, class_name, strlen(name)) != 0)
        return false;
    locals_parameters(method, &parameters);
    if (parameters.count != 2)
        return false;
    struct type *source = type_bare(type_of_die(class->pool, class->symbols, &parameters.items[1]));
    return source->kind == TYPE_REFERENCE && type_equal(source->target, class);
}

/* A class whose copy and move constructors are all deleted cannot be copied as bytes either. */
static bool has_copying_code(struct type *class)
{
    bool has_deleted = false, has_trivial = false;
    DIE_FOREACH_CHILD(child, &class->die) {
        if (die_constant(&child, DW_AT_virtuality, 0))
            return true;
        if (dwarf_tag(&child) != DW_TAG_subprogram || !dwarf_diename(&child))
            continue;
        bool is_copier = is_copy_constructor(class, &child);
        if (die_flag(&child, DW_AT_deleted))
            has_deleted |= is_copier;
        else if (die_flag(&child, DW_AT_artificial) ||
                 die_constant(&child, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
            has_trivial |= is_copier;
        else if (is_copier || *dwarf_diename(&child) == '~')
            return true;
    }
    return has_deleted && !has_trivial;
}

/* Clang records this in DW_AT_calling_convention. For GCC it is worked out from the members. */
static bool is_nontrivial(struct type *type, unsigned depth)
{
    for (type = type_complete(type); type->kind == TYPE_ARRAY;)
        type = type_complete(type->target);
    if (type->kind != TYPE_STRUCT || !type->symbols || depth == DIE_MAX_DEPTH)
        return false;
    uint64_t convention = die_constant(&type->die, DW_AT_calling_convention, 0);
    if (convention || type->is_incomplete)
        return convention != DW_CC_pass_by_value;
    ARRAY_FOREACH(member, type_members(type))
        if (!member->is_static && is_nontrivial(member->type, depth + 1))
            return true;
    return has_copying_code(type);
}

bool object_is_nontrivial(struct type *type)
{
    return is_nontrivial(type, 0);
}
