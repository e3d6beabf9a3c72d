/*
 * Globals and types by their qualified names.
 */
#include "common/symbols/internal.h"
#include "common/symbols/spelling.h"

struct entry_search {
    const char *name;
    bool wants_concrete, takes_instances;
    bool (*visit)(const struct symbols_entry *entry, void *context);
    void *context;
    struct die_landmarks *landmarks;
};

/* Whether names inside `scope` are visible outside it. */
static bool is_transparent(Dwarf_Die *scope)
{
    Dwarf_Die definition = die_in_type_unit(scope);
    int tag = dwarf_tag(scope = &definition);
    if (tag == DW_TAG_enumeration_type)
        return !dwarf_hasattr(scope, DW_AT_enum_class);
    return tag == DW_TAG_module || !dwarf_diename(scope) ||
           dwarf_hasattr(scope, DW_AT_export_symbols);
}

/* Takes the name of `die`, and the "::" before it, off the end of the first `*length` bytes. */
static bool take_component(Dwarf_Die *die, const char *name, size_t *length, bool by_stem)
{
    Dwarf_Die definition = die_in_type_unit(die);
    const char *own = dwarf_diename(&definition);
    if (!own && dwarf_tag(die) == DW_TAG_namespace)
        own = "(anonymous namespace)";
    size_t own_length = !own ? 0 : by_stem ? spelling_stem_length(own) : strlen(own);
    if (!own || own_length > *length)
        return false;
    size_t start = *length - own_length;
    if (memcmp(name + start, own, own_length) != 0 ||
        (start > 0 && (start < 2 || memcmp(name + start - 2, "::", 2) != 0)))
        return false;
    *length = start > 0 ? start - 2 : 0;
    return true;
}

static bool is_unit(Dwarf_Die *die)
{
    Dwarf_Die unit;
    return !dwarf_diecu(die, &unit, NULL, NULL) || unit.addr == die->addr;
}

static bool has_name(const struct symbols_entry *entry, const struct entry_search *search)
{
    const char *name = search->name;
    Dwarf_Die die = entry->die;
    size_t length = strlen(name);
    if (!take_component(&die, name, &length, false) &&
        !(search->takes_instances && take_component(&die, name, &length, true)))
        return false;
    Dwarf_Die scope = entry->parent;
    Dwarf_Die declaration = die_origin(&die, true);
    if (declaration.addr != die.addr &&
        !die_ancestors_parent(search->landmarks, &declaration, &scope))
        return false;
    if (!die_language_has_scopes(&scope))
        return length == 0;
    for (int depth = 0; !is_unit(&scope); depth++) {
        if (!take_component(&scope, name, &length, false) && !is_transparent(&scope))
            return false;
        declaration = die_origin(&scope, true);
        if (depth == SYMBOLS_MAX_NESTING ||
            !die_ancestors_parent(search->landmarks, &declaration, &scope))
            return false;
    }
    return length == 0;
}

static bool is_concrete(const struct symbols_entry *entry)
{
    Dwarf_Die die = entry->die;
    if (entry->kind == SYMBOLS_ENTRY_FUNCTION)
        return die_has_code(&die);
    return entry->kind != SYMBOLS_ENTRY_VARIABLE || dwarf_hasattr(&die, DW_AT_location) ||
           dwarf_hasattr(&die, DW_AT_const_value);
}

static bool visit_if_named(const struct symbols_entry *entry, void *context)
{
    struct entry_search *search = context;
    return is_concrete(entry) == search->wants_concrete && has_name(entry, search) &&
           search->visit(entry, search->context);
}

static bool find(struct symbols *symbols, unsigned kinds, struct entry_search search)
{
    /* Link-time optimisation describes a name twice; the entry with a location goes first. */
    AUTO_FREE char *key = name_key(search.name);
    search.landmarks = &symbols->landmarks;
    bool found = name_index_visit(symbols, key, kinds, visit_if_named, &search);
    search.wants_concrete = false;
    return found || name_index_visit(symbols, key, kinds, visit_if_named, &search);
}

bool symbols_find_entries(struct symbols *symbols, const char *name, unsigned kinds,
                          bool (*visit)(const struct symbols_entry *entry, void *context),
                          void *context)
{
    return find(symbols, kinds,
                (struct entry_search){name, true, false, visit, .context = context});
}

bool symbols_find_instances(struct symbols *symbols, const char *name, unsigned kinds,
                            bool (*visit)(const struct symbols_entry *entry, void *context),
                            void *context)
{
    return find(symbols, kinds, (struct entry_search){name, true, true, visit, .context = context});
}
