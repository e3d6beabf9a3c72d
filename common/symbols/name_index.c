/*
 * Entries at file, namespace and class scope, hashed by their identifier.
 *
 * Functions are indexed apart from other entries: a breakpoint needs only them, and they are a
 * small part of the whole. The first searches index only the units that may hold the name, since
 * indexing every unit costs more than a few such searches.
 */
#include <uthash.h>

#include "common/symbols/internal.h"

enum { MOST_PARTIAL_TABLES = 4 };

struct name_entry {
    Dwarf_Die die;
    uint32_t hash;
    uint32_t next; /* In the bucket: an index plus one. */
    uint32_t parent;
    enum symbols_entry_kind kind;
};

struct name_table {
    ARRAY(struct name_entry) entries;
    ARRAY(Dwarf_Die) parents;
    uint32_t *buckets;
    size_t bucket_mask;
    char *identifier; /* Of a partial table. */
    struct name_table *next;
};

struct index_walk {
    struct name_table *table;
    unsigned kinds;
    bool enters_classes;
    bool enters_functions; /* to find Fortran's contained procedures */
    bool has_enumeration_methods;
};

static uint32_t hash_identifier(const char *name)
{
    unsigned hash = 0;
    size_t length = name_identifier_length(name);
    HASH_FNV(name, length, hash);
    return hash;
}

static unsigned kind_of_tag(int tag)
{
    switch (tag) {
    case DW_TAG_subprogram:
        return SYMBOLS_ENTRY_FUNCTION;
    case DW_TAG_variable:
    case DW_TAG_constant:
    case DW_TAG_member:
        return SYMBOLS_ENTRY_VARIABLE;
    case DW_TAG_typedef:
    case DW_TAG_base_type:
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return SYMBOLS_ENTRY_TYPE;
    case DW_TAG_enumerator:
        return SYMBOLS_ENTRY_ENUMERATOR;
    case DW_TAG_namespace:
    case DW_TAG_module:
        return SYMBOLS_ENTRY_NAMESPACE;
    default:
        return 0;
    }
}

/* A static constant member is declared with its value, and often never defined. */
static bool is_definition(Dwarf_Die *die, int tag)
{
    return (tag != DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration)) || die_is_constant(die);
}

static bool has_entries_inside(const struct index_walk *walk, int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module ||
           (tag == DW_TAG_enumeration_type &&
            ((walk->kinds & SYMBOLS_ENTRY_ENUMERATOR) || walk->has_enumeration_methods)) ||
           (walk->enters_functions && tag == DW_TAG_subprogram) ||
           (walk->enters_classes && die_is_class(tag));
}

static void add_children(const struct index_walk *walk, Dwarf_Die *die, int depth)
{
    struct name_table *table = walk->table;
    Dwarf_Die child;
    if (depth >= SYMBOLS_MAX_NESTING || dwarf_child(die, &child) != 0)
        return;
    uint32_t parent = (uint32_t)table->parents.count;
    ARRAY_PUSH(&table->parents, *die);
    do {
        int tag = dwarf_tag(&child);
        unsigned kind = kind_of_tag(tag) & walk->kinds;
        const char *name = kind && is_definition(&child, tag) ? dwarf_diename(&child) : NULL;
        if (name)
            ARRAY_PUSH(&table->entries,
                       (struct name_entry){child, hash_identifier(name), 0, parent, kind});
        if (has_entries_inside(walk, tag))
            add_children(walk, &child, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

static void add_units(struct name_table *table, Dwarf *dwarf, unsigned kinds,
                      const struct name_filter *only)
{
    Dwarf_Die die;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;) {
        if (!die.addr || (only && !name_filter_accepts(only, &die)))
            continue;
        Dwarf_Die root = unit_root(&die);
        struct index_walk walk = {table, kinds, die_language_has_scopes(&root),
                                  kinds == SYMBOLS_ENTRY_FUNCTION && die_is_fortran(&root),
                                  die_language(&root) == DW_LANG_Rust};
        add_children(&walk, &root, 0);
    }
}

static struct name_table *name_table_create(struct symbols *symbols, unsigned kinds,
                                            const struct name_filter *only)
{
    struct name_table *table = memory_allocate(sizeof *table);
    if (kinds != SYMBOLS_ENTRY_FUNCTION)
        kinds = SYMBOLS_ENTRY_ANY & ~SYMBOLS_ENTRY_FUNCTION;
    add_units(table, symbols_dwarf(symbols), kinds, only);
    add_units(table, symbols->debug.supplement_dwarf, kinds, only);

    while (table->bucket_mask < table->entries.count)
        table->bucket_mask = table->bucket_mask * 2 + 1;
    table->buckets = memory_allocate_array(table->bucket_mask + 1, sizeof *table->buckets);
    /* Backwards, so that each bucket lists its entries in the order of the file. */
    for (size_t position = table->entries.count; position > 0; position--) {
        struct name_entry *entry = &table->entries.items[position - 1];
        entry->next = table->buckets[entry->hash & table->bucket_mask];
        table->buckets[entry->hash & table->bucket_mask] = (uint32_t)position;
    }
    return table;
}

/* A table that has every entry of `kinds` with the identifier `key`; NULL if there are none. */
static const struct name_table *table_for(struct symbols *symbols, const char *key, unsigned kinds)
{
    struct name_index *index =
        kinds == SYMBOLS_ENTRY_FUNCTION ? &symbols->function_index : &symbols->data_index;
    if (index->whole)
        return index->whole;
    size_t count = 0;
    for (const struct name_table *table = index->partial; table; table = table->next, count++)
        if (strcmp(table->identifier, key) == 0)
            return table;
    if (!debug_files_may_hold(symbols, ".debug_str", NULL, key))
        return NULL;
    struct name_filter filter;
    if (count == MOST_PARTIAL_TABLES || !name_filter_init(&filter, symbols, key))
        return index->whole = name_table_create(symbols, kinds, NULL);
    struct name_table *table = name_table_create(symbols, kinds, &filter);
    table->identifier = string_copy(key);
    table->next = index->partial;
    return index->partial = table;
}

static bool visit_index(struct symbols *symbols, const char *key, unsigned kinds,
                        bool (*visit)(const struct symbols_entry *entry, void *context),
                        void *context)
{
    const struct name_table *table = kinds ? table_for(symbols, key, kinds) : NULL;
    if (!table)
        return false;
    uint32_t hash = hash_identifier(key);
    for (uint32_t position = table->buckets[hash & table->bucket_mask]; position > 0;) {
        const struct name_entry *entry = &table->entries.items[position - 1];
        struct symbols_entry found = {entry->kind, entry->die, table->parents.items[entry->parent]};
        if (entry->hash == hash && (entry->kind & kinds) && visit(&found, context))
            return true;
        position = entry->next;
    }
    return false;
}

bool name_index_visit(struct symbols *symbols, const char *key, unsigned kinds,
                      bool (*visit)(const struct symbols_entry *entry, void *context),
                      void *context)
{
    return visit_index(symbols, key, kinds & ~SYMBOLS_ENTRY_FUNCTION, visit, context) ||
           visit_index(symbols, key, kinds & SYMBOLS_ENTRY_FUNCTION, visit, context);
}

void name_index_offer_functions(struct symbols *symbols, symbols_offer *offer, void *context)
{
    struct name_index *index = &symbols->function_index;
    if (!index->whole)
        index->whole = name_table_create(symbols, SYMBOLS_ENTRY_FUNCTION, NULL);
    ARRAY_FOREACH(entry, &index->whole->entries)
        offer(dwarf_diename(&entry->die), context);
}

static void name_tables_destroy(struct name_table *table)
{
    for (struct name_table *next; table; table = next) {
        next = table->next;
        ARRAY_DEINIT(&table->entries);
        ARRAY_DEINIT(&table->parents);
        free(table->buckets);
        free(table->identifier);
        free(table);
    }
}

void name_index_deinit(struct name_index *index)
{
    name_tables_destroy(index->whole);
    name_tables_destroy(index->partial);
}
