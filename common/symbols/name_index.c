/*
 * Entries at file, namespace and class scope, hashed by their identifier.
 *
 * Functions are indexed apart from everything else: a breakpoint needs only them, and they are a
 * small part of the whole.
 */
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "common/memory.h"
#include "common/symbols/internal.h"

struct name_entry {
    Dwarf_Die die;
    uint32_t hash;
    uint32_t next; /* In the bucket: an index plus one. */
    uint32_t parent;
    enum symbols_entry_kind kind;
};

struct index_walk {
    struct name_index *index;
    unsigned kinds;
    bool enters_classes;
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
    return (tag != DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration)) ||
           dwarf_hasattr(die, DW_AT_const_value);
}

static bool has_entries_inside(const struct index_walk *walk, int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module ||
           (tag == DW_TAG_enumeration_type && (walk->kinds & SYMBOLS_ENTRY_ENUMERATOR)) ||
           (walk->enters_classes && die_is_class(tag));
}

static void add_children(const struct index_walk *walk, Dwarf_Die *die, int depth)
{
    struct name_index *index = walk->index;
    Dwarf_Die child;
    if (depth >= SYMBOLS_MAX_NESTING || dwarf_child(die, &child) != 0)
        return;
    uint32_t parent = (uint32_t)index->parents.count;
    ARRAY_PUSH(&index->parents, *die);
    do {
        int tag = dwarf_tag(&child);
        unsigned kind = kind_of_tag(tag) & walk->kinds;
        const char *name = kind && is_definition(&child, tag) ? dwarf_diename(&child) : NULL;
        if (name) {
            struct name_entry entry = {child, hash_identifier(name), 0, parent, kind};
            ARRAY_PUSH(&index->entries, entry);
        }
        if (has_entries_inside(walk, tag))
            add_children(walk, &child, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

static void add_units(struct name_index *index, Dwarf *dwarf, unsigned kinds)
{
    Dwarf_Die die;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;) {
        if (!die.addr)
            continue;
        Dwarf_Die root = unit_root(&die);
        struct index_walk walk = {index, kinds, die_language_has_scopes(&root)};
        add_children(&walk, &root, 0);
    }
}

static struct name_index *build_index(struct symbols *symbols, unsigned kinds)
{
    bool is_functions = kinds == SYMBOLS_ENTRY_FUNCTION;
    struct name_index *index = is_functions ? &symbols->function_index : &symbols->data_index;
    if (index->built)
        return index;
    index->built = true;
    kinds = is_functions ? kinds : SYMBOLS_ENTRY_ANY & ~SYMBOLS_ENTRY_FUNCTION;
    add_units(index, symbols_dwarf(symbols), kinds);
    add_units(index, symbols->debug.supplement_dwarf, kinds);

    while (index->bucket_mask < index->entries.count)
        index->bucket_mask = index->bucket_mask * 2 + 1;
    index->buckets = memory_allocate_array(index->bucket_mask + 1, sizeof *index->buckets);
    /* Backwards, so that each bucket lists its entries in the order of the file. */
    for (size_t position = index->entries.count; position > 0; position--) {
        struct name_entry *entry = &index->entries.items[position - 1];
        entry->next = index->buckets[entry->hash & index->bucket_mask];
        index->buckets[entry->hash & index->bucket_mask] = (uint32_t)position;
    }
    return index;
}

static bool visit_index(struct symbols *symbols, const char *key, unsigned kinds,
                        bool (*visit)(const struct symbols_entry *entry, void *context),
                        void *context)
{
    if (kinds == 0 || !debug_files_may_mention(symbols, ".debug_str", NULL, key))
        return false;
    const struct name_index *index = build_index(symbols, kinds);
    uint32_t hash = hash_identifier(key);
    for (uint32_t position = index->buckets[hash & index->bucket_mask]; position > 0;) {
        const struct name_entry *entry = &index->entries.items[position - 1];
        struct symbols_entry found = {entry->kind, entry->die, index->parents.items[entry->parent]};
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
    struct name_index *index = build_index(symbols, SYMBOLS_ENTRY_FUNCTION);
    for (size_t i = 0; i < index->entries.count; i++)
        offer(dwarf_diename(&index->entries.items[i].die), context);
}

void name_index_deinit(struct name_index *index)
{
    ARRAY_DEINIT(&index->entries);
    ARRAY_DEINIT(&index->parents);
    free(index->buckets);
}
