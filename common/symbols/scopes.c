/*
 * The functions and inlined calls of one unit, flattened once so that an address needs no walk.
 */
#include "common/symbols/demangle.h"
#include "common/symbols/internal.h"
#include "common/table.h"

struct scope_walk {
    struct symbols *symbols;
    struct compile_unit *unit;
    bool enters_classes;
    struct table entries; /* Of the functions so far. */
    bool is_in_folded;    /* In a function that shares its code with an earlier one. */
};

/* GCC may give an entry address at which the copy has no instruction. Such an entry is ignored. */
static uint64_t entry_of(Dwarf_Die *die, uint64_t first_address)
{
    Dwarf_Addr entry = 0;
    bool is_usable = dwarf_hasattr(die, DW_AT_entry_pc) && dwarf_entrypc(die, &entry) == 0 &&
                     dwarf_haspc(die, entry) == 1;
    return is_usable ? entry : first_address;
}

/* Returns the new scope's index, or -1 if `die` has no code. */
static int32_t add_scope(struct scope_walk *walk, Dwarf_Die *die, int32_t parent)
{
    struct compile_unit *unit = walk->unit;
    if (parent < 0 && !unit_keeps_function(walk->symbols, unit, die))
        return -1;
    size_t range_count = unit->scope_ranges.count;
    uint64_t first =
        unit_add_ranges(walk->symbols, die, &unit->scope_ranges, (uint32_t)unit->scopes.count);
    if (first == 0)
        return -1;
    if (parent < 0)
        walk->is_in_folded = (*table_insert(&walk->entries, first))++ > 0;
    if (walk->is_in_folded) /* Its name still finds it, but no address does. */
        unit->scope_ranges.count = range_count;
    struct code_scope scope = {
        .die = *die,
        .origin = die_origin(die, false).addr,
        .entry = entry_of(die, first),
        .parent = parent,
    };
    ARRAY_PUSH(&unit->scopes, scope);
    return (int32_t)unit->scopes.count - 1;
}

static void add_children(struct scope_walk *walk, Dwarf_Die *die, int32_t parent, int depth)
{
    if (depth >= SYMBOLS_MAX_NESTING)
        return;
    DIE_FOREACH_CHILD(child, die) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram) {
            if (!dwarf_hasattr(&child, DW_AT_declaration) || walk->enters_classes)
                add_children(walk, &child, add_scope(walk, &child, -1), depth + 1);
        } else if (tag == DW_TAG_inlined_subroutine && parent >= 0) {
            int32_t index = add_scope(walk, &child, parent);
            add_children(walk, &child, index < 0 ? parent : index, depth + 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
                   (walk->enters_classes && die_is_class(tag))) {
            add_children(walk, &child, parent, depth + 1);
        }
    }
}

void scopes_load(struct symbols *symbols, struct compile_unit *unit)
{
    if (unit->has_scopes)
        return;
    unit->has_scopes = true;
    Dwarf_Die root = unit_root(&unit->skeleton);
    struct scope_walk walk = {symbols, unit, .enters_classes = die_language_has_scopes(&root)};
    add_children(&walk, &root, -1, 0);
    table_deinit(&walk.entries);
    intervals_finish(&unit->scope_ranges);
}

struct code_scope *scopes_find(struct symbols *symbols, struct compile_unit *unit, uint64_t address)
{
    scopes_load(symbols, unit);
    const struct interval *found = intervals_find(&unit->scope_ranges, address);
    return found ? &unit->scopes.items[found->value] : NULL;
}

/* The symbol of an out-of-line copy of the function that `scope` is a copy of. */
static const struct symbols_symbol *
symbol_of_copy(struct symbols *symbols, struct compile_unit *unit, const struct code_scope *scope)
{
    const struct code_scope *copy = scope;
    for (size_t i = 0; copy->parent >= 0 && i < unit->scopes.count; i++)
        if (unit->scopes.items[i].origin == scope->origin)
            copy = &unit->scopes.items[i];
    struct table_symbol *found =
        copy->parent < 0 ? symbol_table_code_at(symbols, copy->entry) : NULL;
    return found && found->symbol.address == copy->entry ? &found->symbol : NULL;
}

/* The linked name to call the function by, or NULL if its name in the source serves better. */
static const char *linked_name(struct symbols *symbols, struct compile_unit *unit,
                               struct code_scope *scope)
{
    const char *linked = die_string(&scope->die, DW_AT_linkage_name)
                             ?: die_string(&scope->die, DW_AT_MIPS_linkage_name);
    if (linked && demangle_is_mangled(linked))
        return linked;

    const char *name = dwarf_diename(&scope->die);
    bool lacks_name = !name || die_is_assembly(&scope->die);
    bool is_internal_name = name && name[0] == '_';
    if (!lacks_name && !is_internal_name && !die_language_has_scopes(&scope->die))
        return NULL;
    const struct symbols_symbol *symbol = symbol_of_copy(symbols, unit, scope);
    if (!symbol)
        return NULL;
    /* The symbol is the better name for a static C++ function, for which GCC records no linked
     * name, and for glibc's `malloc`, which its source calls `__libc_malloc`. */
    bool is_better =
        lacks_name || demangle_is_mangled(symbol->name) || (is_internal_name && symbol->is_global);
    return is_better ? symbol->name : NULL;
}

const struct scope_details *scope_details(struct symbols *symbols, struct compile_unit *unit,
                                          struct code_scope *scope)
{
    struct scope_details *details = &scope->details;
    if (details->function)
        return details;
    const char *file = lines_attribute_path(symbols, &scope->die, DW_AT_decl_file);
    const char *name = linked_name(symbols, unit, scope) ?: symbols_die_name(symbols, &scope->die);
    details->function =
        pool_linked_function(&symbols->pool, name, file, die_number(&scope->die, DW_AT_decl_line));
    if (scope->parent >= 0) {
        details->call_file = lines_attribute_path(symbols, &scope->die, DW_AT_call_file);
        details->call_line = die_number(&scope->die, DW_AT_call_line);
    }
    return details;
}
