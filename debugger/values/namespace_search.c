#include "debugger/values/namespace_search.h"

#include "common/buffer.h"
#include "common/symbols/demangle.h"
#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/symbols/spelling.h"
#include "debugger/values/class_lookup.h"
#include "debugger/values/language.h"
#include "debugger/values/type_identity.h"

void namespace_search_deinit(struct namespace_search *search)
{
    ARRAY_DEINIT(&search->found);
    ARRAY_DEINIT(&search->visited);
}

static bool is_tag(int tag)
{
    return die_is_class(tag) || tag == DW_TAG_enumeration_type;
}

static bool is_wanted(const struct namespace_search *search, int tag)
{
    bool is_qualifier = is_tag(tag) || tag == DW_TAG_typedef || tag == DW_TAG_namespace;
    switch (search->wanted) {
    case SCOPED_QUALIFIER:
        return is_qualifier;
    case SCOPED_TAG:
        return is_tag(tag);
    case SCOPED_FUNCTION:
        return tag == DW_TAG_subprogram;
    default:
        return is_qualifier || tag == DW_TAG_subprogram || tag == DW_TAG_variable ||
               tag == DW_TAG_enumerator;
    }
}

static bool are_same(struct viewpoint *view, struct found_entity *one, struct found_entity *other)
{
    struct binding *a = &one->binding, *b = &other->binding;
    if (a->kind != b->kind)
        return false;
    if (a->kind == BINDING_NAMESPACE)
        return strcmp(a->path, b->path) == 0;
    if (a->kind == BINDING_TYPE)
        return type_same(type_from_die(view->types, a->symbols, &a->die),
                         type_from_die(view->types, b->symbols, &b->die));
    if (one->linked_name && other->linked_name)
        return strcmp(one->linked_name, other->linked_name) == 0;
    return die_origin(&a->die, true).addr == die_origin(&b->die, true).addr;
}

static void add(struct namespace_search *search, struct binding binding, bool is_in_unit)
{
    struct found_entity entity = {binding, is_in_unit, NULL};
    if (binding.kind == BINDING_FUNCTION && die_flag(&binding.die, DW_AT_external))
        entity.linked_name = die_linked_name(&binding.die);
    ARRAY_FOREACH(known, &search->found) {
        if (!are_same(search->view, known, &entity))
            continue;
        known->is_in_unit |= is_in_unit;
        if (die_is_declaration(&known->binding.die))
            known->binding = binding;
        return;
    }
    ARRAY_PUSH(&search->found, entity);
}

/* A mere declaration of a variable or C function counts only if something defines it. */
static bool bind(struct viewpoint *view, struct symbols *symbols, Dwarf_Die *die,
                 struct binding *result)
{
    struct process *process = view->types->process;
    *result = (struct binding){BINDING_TYPE, symbols, .die = *die};
    switch (dwarf_tag(die)) {
    case DW_TAG_namespace:
        result->kind = BINDING_NAMESPACE;
        result->path = viewpoint_namespace_path(view, symbols, die);
        return true;
    case DW_TAG_enumerator:
        result->kind = BINDING_ENUMERATOR;
        return symbols_die_parent(die, &result->enumeration);
    case DW_TAG_variable:
        *result = viewpoint_variable(view, symbols, die);
        return result->definer || !die_is_declaration(&result->die) ||
               !die_flag(die, DW_AT_external) || dwarf_hasattr(&result->die, DW_AT_const_value);
    case DW_TAG_subprogram:
        result->kind = BINDING_FUNCTION;
        if (demangle_is_mangled(die_linked_name(die)) || !die_flag(die, DW_AT_external))
            return true;
        *result = lookup_entry(process, symbols, die);
        return result->definer || !die_is_declaration(die);
    default:
        return true;
    }
}

static bool add_declared(struct namespace_search *search, Dwarf_Die *die)
{
    struct binding binding, definition;
    struct symbols *symbols = search->view->symbols;
    if (!is_wanted(search, dwarf_tag(die)) || !bind(search->view, symbols, die, &binding))
        return false;
    if (binding.kind == BINDING_TYPE && die_is_declaration(die)) {
        if (lookup_definition(search->view->types->process, symbols, die, &definition))
            binding = definition;
        else if (search->wanted == SCOPED_TAG)
            return false;
    }
    add(search, binding, true);
    return true;
}

static bool is_first_visit(struct namespace_search *search, const char *key)
{
    ARRAY_FOREACH(visited, &search->visited)
        if (strcmp(*visited, key) == 0)
            return false;
    ARRAY_PUSH(&search->visited, key);
    return true;
}

/* A using-declaration, or the alias of a namespace. Clang may record only one of the overloads that
 * a declaration brings in. */
static bool add_imported(struct namespace_search *search, Dwarf_Die *declaration)
{
    struct viewpoint *view = search->view;
    Dwarf_Die imported;
    if (!die_reference(declaration, DW_AT_import, &imported) ||
        !viewpoint_fits(&search->pattern, dwarf_diename(declaration) ? declaration : &imported) ||
        !viewpoint_has_passed(view, declaration))
        return false;
    for (unsigned depth = 0; dwarf_tag(&imported) == DW_TAG_imported_declaration; depth++)
        if (depth == DIE_MAX_DEPTH || !die_reference(&imported, DW_AT_import, &imported))
            return false;
    if (!add_declared(search, &imported))
        return false;
    if (dwarf_tag(&imported) == DW_TAG_subprogram && !die_is_from_gcc(declaration)) {
        const char *name = symbols_die_name(view->symbols, &imported);
        int length = (int)spelling_qualifier_length(name);
        if (is_first_visit(search, viewpoint_text(view, "using %.*s", length, name)))
            namespace_search_members(search, viewpoint_text(view, "%.*s", length, name));
    }
    return true;
}

bool namespace_search_entry(struct namespace_search *search, Dwarf_Die *die)
{
    struct binding enumerator;
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_imported_declaration)
        return add_imported(search, die);
    if (search->wanted == SCOPED_ANY &&
        class_unscoped_enumerator(search->view->symbols, die, search->pattern.name, &enumerator)) {
        add(search, enumerator, true);
        return true;
    }
    return is_wanted(search, tag) && viewpoint_fits(&search->pattern, die) &&
           add_declared(search, die);
}

/* The definition of a member of a class or namespace may stand at the top of the unit. */
static bool completes_another(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_specification) || dwarf_hasattr(die, DW_AT_abstract_origin);
}

static bool is_anonymous(const struct unit_namespace *space)
{
    Dwarf_Die die = space->die;
    return dwarf_tag(&die) == DW_TAG_namespace && !dwarf_diename(&die);
}

/* For a qualified name, an anonymous namespace is searched only if nothing else has the name. */
static bool search_unit(struct namespace_search *search, const char *path)
{
    bool is_found = false;
    for (int anonymous = 0; anonymous <= 1 && !(is_found && search->is_qualified); anonymous++) {
        for (const struct unit_namespace *space = viewpoint_namespaces(search->view); space;
             space = space->next) {
            Dwarf_Die die = space->die;
            if (is_anonymous(space) != anonymous || !viewpoint_is_within(space, path))
                continue;
            DIE_FOREACH_CHILD(child, &die)
                is_found |= !completes_another(&child) && namespace_search_entry(search, &child);
        }
    }
    return is_found;
}

struct index_search {
    struct namespace_search *search;
    struct symbols *symbols;
    bool is_declared;       /* in the unit, so that private names of other units do not count */
    bool has_found;         /* a function, at least */
    Dwarf_CU *private_unit; /* the first whose private function was taken */
};

static bool consider_entry(const struct symbols_entry *entry, void *context)
{
    struct index_search *index = context;
    struct namespace_search *search = index->search;
    Dwarf_Die die = entry->die;
    struct binding binding;
    bool is_function = entry->kind == SYMBOLS_ENTRY_FUNCTION;
    bool is_own = search->view->has_unit && die.cu == search->view->unit.cu;
    bool is_private = !is_own && !die_flag(&die, DW_AT_external);
    if ((is_private && (search->reach == REACH_UNIT || index->is_declared)) ||
        (is_private && index->private_unit && index->private_unit != die.cu) ||
        (!language_of_die(&die)->has_overloading &&
         (is_private || index->symbols != search->view->symbols)) ||
        !is_wanted(search, dwarf_tag(&die)) || !viewpoint_fits(&search->pattern, &die))
        return false;
    /* A clone or a copy for inlining is no further overload. */
    die = is_function ? die_origin(&die, false) : die;
    if (!bind(search->view, index->symbols, &die, &binding))
        return false;
    index->private_unit = is_private ? die.cu : index->private_unit;
    index->has_found = true;
    add(search, binding, is_own);
    return !is_function;
}

static bool has_function(const struct namespace_search *search)
{
    return search->wanted == SCOPED_FUNCTION ||
           (search->found.count > 0 &&
            ARRAY_LAST(&search->found)->binding.kind == BINDING_FUNCTION);
}

static unsigned indexed_kinds(const struct index_search *index)
{
    const struct namespace_search *search = index->search;
    if (index->is_declared || index->has_found || search->wanted == SCOPED_FUNCTION)
        return has_function(search) ? SYMBOLS_ENTRY_FUNCTION : 0;
    if (search->wanted != SCOPED_ANY)
        return search->reach == REACH_UNIT ? 0 : SYMBOLS_ENTRY_TYPE | SYMBOLS_ENTRY_NAMESPACE;
    return SYMBOLS_ENTRY_ANY;
}

/* The overloads of a C++ function may be spread over the program's libraries. */
static bool may_have_more_overloads(const struct namespace_search *search)
{
    ARRAY_FOREACH(entity, &search->found)
        if (entity->linked_name && demangle_is_mangled(entity->linked_name))
            return true;
    return search->wanted == SCOPED_FUNCTION;
}

void namespace_search_members(struct namespace_search *search, const char *path)
{
    struct viewpoint *view = search->view;
    struct index_search index = {search, view->symbols, .is_declared = search_unit(search, path)};
    AUTO_FREE char *name = string_format("%s%s%s", path, *path ? "::" : "", search->pattern.stem);
    if (index.symbols && indexed_kinds(&index))
        symbols_find_instances(index.symbols, name, indexed_kinds(&index), consider_entry, &index);
    struct process *process = view->types->process;
    for (struct module *module = process ? process->modules : NULL; module && indexed_kinds(&index);
         module = module->next) {
        bool is_missing =
            search->reach == REACH_EVERYWHERE && !index.is_declared && !index.has_found;
        if (module_is_system(module) || *module->path == '['
                ? !is_missing || !*path || !search->is_qualified
                : !is_missing && !may_have_more_overloads(search))
            continue;
        index.symbols = module_searchable_symbols(module);
        if (index.symbols && index.symbols != view->symbols)
            symbols_find_instances(index.symbols, name, indexed_kinds(&index), consider_entry,
                                   &index);
    }
}

void namespace_search_qualified(struct namespace_search *search, const char *path)
{
    struct viewpoint *view = search->view;
    size_t count = search->found.count;
    if (!is_first_visit(search, path))
        return;
    namespace_search_members(search, path);
    if (search->found.count > count)
        return;
    for (const struct using_directive *directive = viewpoint_directives(view); directive;
         directive = directive->next) {
        Dwarf_Die die = directive->die;
        const char *used =
            viewpoint_is_within(directive->holder, path) && viewpoint_has_passed(view, &die)
                ? viewpoint_namespace_path(view, view->symbols, &die)
                : NULL;
        if (used)
            namespace_search_qualified(search, used);
    }
}

static bool is_class_or_enumeration(struct found_entity *entity)
{
    return entity->binding.kind == BINDING_TYPE && is_tag(dwarf_tag(&entity->binding.die));
}

/* Anything else hides a class of the same name, and what the unit has hides the rest. */
static void drop_hidden(struct namespace_search *search)
{
    bool has_other = false, has_own = false, has_own_function = false;
    ARRAY_FOREACH(entity, &search->found) {
        has_own |= entity->is_in_unit;
        has_own_function |= entity->is_in_unit && entity->binding.kind == BINDING_FUNCTION;
    }
    ARRAY_REMOVE_IF(entity, &search->found,
                    has_own && !entity->is_in_unit &&
                        !(has_own_function && entity->binding.kind == BINDING_FUNCTION));
    ARRAY_FOREACH(entity, &search->found)
        has_other |= entity->binding.kind != BINDING_TYPE;
    ARRAY_REMOVE_IF(entity, &search->found, has_other && is_class_or_enumeration(entity));
}

static const char *describe_ambiguity(struct namespace_search *search)
{
    AUTO_BUFFER struct buffer choices = {0};
    ARRAY_FOREACH(entity, &search->found) {
        struct binding *binding = &entity->binding;
        const char *name = binding->path ?: symbols_die_name(binding->symbols, &binding->die);
        buffer_format(&choices, "%s%s%s", choices.size ? " or " : "",
                      spelling_qualifier_length(name) ? "" : "::", name);
    }
    return viewpoint_text(search->view, "%s is ambiguous; write %s", search->pattern.name,
                          choices.bytes);
}

bool namespace_search_result(struct namespace_search *search, struct binding *result)
{
    bool are_functions = true;
    drop_hidden(search);
    if (search->found.count == 0)
        return false;
    ARRAY_FOREACH(entity, &search->found)
        are_functions &= entity->binding.kind == BINDING_FUNCTION;
    for (size_t i = search->found.count; are_functions && i-- > 1;)
        search->found.items[i - 1].binding.next =
            viewpoint_keep(search->view, &search->found.items[i].binding);
    *result = search->found.items->binding;
    if (!are_functions && search->found.count > 1)
        result->problem = describe_ambiguity(search);
    return true;
}
