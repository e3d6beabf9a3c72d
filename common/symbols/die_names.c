/*
 * The qualified name of an entry.
 */
#include "common/symbols/internal.h"
#include "common/text.h"

/* The line of the first member that has one, for an unnamed class such as a lambda's. */
static int line_of_class(Dwarf_Die *die)
{
    int line = die_number(die, DW_AT_decl_line);
    DIE_FOREACH_CHILD(member, die)
        line = line ?: die_number(&member, DW_AT_decl_line);
    return line;
}

static bool is_lambda(Dwarf_Die *die)
{
    DIE_FOREACH_CHILD(member, die)
        if (text_starts_with(dwarf_diename(&member) ?: "", "operator()"))
            return true;
    return false;
}

/* The component that `die` adds to the names within it, or NULL. */
static char *component_name(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    Dwarf_Die definition = die_in_type_unit(die);
    const char *name = dwarf_diename(&definition);
    if (tag == DW_TAG_enumeration_type && !dwarf_hasattr(&definition, DW_AT_enum_class))
        return NULL;
    if (name)
        return string_copy(name);
    if (tag == DW_TAG_namespace)
        return string_copy("(anonymous namespace)");
    if (!die_is_class(tag) || !is_lambda(die))
        return NULL;
    int line = line_of_class(die);
    return line > 0 ? string_format("{lambda at line %d}", line) : string_copy("{lambda}");
}

static char *prepend_component(char *name, char *component)
{
    if (!component)
        return name;
    char *longer = string_format("%s::%s", component, name);
    free(component);
    free(name);
    return longer;
}

static const char *make_name(struct symbols *symbols, Dwarf_Die *die)
{
    char *name = string_copy(dwarf_diename(die) ?: "<anonymous>");
    Dwarf_Die ancestors[SYMBOLS_MAX_NESTING];
    Dwarf_Die declaration = die_origin(die, true);
    size_t count = die_language_has_scopes(&declaration)
                       ? die_ancestors_find(&symbols->landmarks, &declaration, ancestors)
                       : 0;
    for (int references = 0; count > 1;) {
        Dwarf_Die *scope = &ancestors[--count];
        name = prepend_component(name, component_name(scope));
        /* A definition may be at file scope. Its declaration is inside the namespace or class. */
        declaration = die_origin(scope, true);
        if (declaration.addr != scope->addr && references++ < DIE_MAX_DEPTH)
            count = die_ancestors_find(&symbols->landmarks, &declaration, ancestors);
    }
    return pool_take(&symbols->pool, name);
}

/* Without sibling links, finding the ancestors reads most of the unit, so each name is kept. */
const char *symbols_die_name(struct symbols *symbols, Dwarf_Die *die)
{
    uint64_t *known = table_insert(&symbols->qualified_names, (uintptr_t)die->addr);
    if (!*known)
        *known = (uintptr_t)make_name(symbols, die);
    return (const char *)(uintptr_t)*known;
}
