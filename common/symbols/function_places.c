/*
 * From a function's name to its code. The symbol table gives the out-of-line copies even without
 * debug information; DWARF adds the inlined ones, and only the units that can hold one are read.
 */
#include "common/symbols/demangle.h"
#include "common/symbols/inlined_copy.h"
#include "common/symbols/internal.h"
#include "common/symbols/thunks.h"
#include "common/text.h"

/* A copy of the wanted function: a symbol, or a scope in a unit. */
struct copy {
    struct table_symbol *symbol;
    struct compile_unit *unit;
    struct code_scope *scope;
};

typedef ARRAY(struct copy) copy_array;

struct function_search {
    struct symbols *symbols;
    const char *name;
    char *key;
    ARRAY(Dwarf_CU *) holders; /* The units that describe a function with the key. */
    bool may_be_inlined_elsewhere;
    bool resolves_types;
    copy_array copies;
};

static bool name_matches(const struct function_search *search, const char *full)
{
    return search->resolves_types ? symbols_function_matches(search->symbols, full, search->name)
                                  : symbols_name_matches(full, search->name);
}

static bool symbol_matches(struct function_search *search, struct table_symbol *candidate)
{
    const struct symbols_symbol *symbol = &candidate->symbol;
    if (symbol->kind != SYMBOLS_CODE && symbol->kind != SYMBOLS_INDIRECT_CODE)
        return false;
    if (strcmp(symbol->name, search->name) == 0)
        return true;
    /* An identifier appears unchanged in a mangled name, which saves demangling nearly all. */
    bool is_operator = strcmp(search->key, "operator") == 0;
    if (is_operator ? !demangle_is_mangled(symbol->name)
                    : !strstr(symbol->name, search->key + (search->key[0] == '~')))
        return false;
    return name_matches(search, symbol_table_function(search->symbols, candidate)->name);
}

static bool note_holder(const struct symbols_entry *entry, void *context)
{
    struct function_search *search = context;
    Dwarf_Die die = entry->die;
    if (!die_has_code(&die))
        search->may_be_inlined_elsewhere = true;
    if (search->holders.count == 0 || *ARRAY_LAST(&search->holders) != die.cu)
        ARRAY_PUSH(&search->holders, die.cu);
    return false;
}

static bool may_hold_copy(const struct function_search *search, struct compile_unit *unit)
{
    Dwarf_Die root = unit_root(&unit->skeleton);
    ARRAY_FOREACH(holder, &search->holders)
        if (*holder == root.cu)
            return true;
    return search->may_be_inlined_elsewhere && unit_refers_outside(&root);
}

static bool scope_matches(struct function_search *search, struct compile_unit *unit,
                          struct code_scope *scope)
{
    const char *name = dwarf_diename(&scope->die);
    size_t length = strlen(search->key);
    if (!name || name_identifier_length(name) != length || strncmp(name, search->key, length) != 0)
        return false;
    /* Rust's linked names may leave generic arguments out. */
    if (strchr(search->name, '<') && die_language(&scope->die) == DW_LANG_Rust &&
        symbols_name_matches(symbols_die_name(search->symbols, &scope->die), search->name))
        return true;
    /* The second test finds glibc's functions under the names that they have in its source. */
    return name_matches(search, scope_details(search->symbols, unit, scope)->function->name) ||
           strcmp(name, search->name) == 0;
}

static void find_in_scopes(struct function_search *search)
{
    name_index_visit(search->symbols, search->key, SYMBOLS_ENTRY_FUNCTION, note_holder, search);
    if (search->holders.count == 0)
        return;
    struct units *units = units_load(search->symbols);
    ARRAY_FOREACH(unit, &units->list) {
        if (!may_hold_copy(search, unit))
            continue;
        scopes_load(search->symbols, unit);
        ARRAY_FOREACH(scope, &unit->scopes)
            if (scope_matches(search, unit, scope))
                ARRAY_PUSH(&search->copies, (struct copy){.unit = unit, .scope = scope});
    }
}

/* Tells from the symbols alone, so that other languages do not pay for a second search. */
static bool may_have_fortran(const struct symbol_table *table, struct symbols *symbols,
                             const char *key)
{
    ARRAY_FOREACH(needed, &symbols->needed)
        if (text_starts_with(*needed, "libgfortran"))
            return true;
    ARRAY_FOREACH(entry, &table->list) {
        const char *name = entry->symbol.name;
        if (name[0] == '_' ? name[1] == 'g' ? text_starts_with(name, "_gfortran_")
                                            : name[1] == '_' && strstr(name, "_MOD_")
                           : text_starts_with(name, key) && strcmp(name + strlen(key), "_") == 0)
            return true;
    }
    return false;
}

/* The debug information has Fortran's names in lower case. */
static void find_in_any_case(struct function_search *search, const struct symbol_table *table)
{
    AUTO_FREE char *name = text_lower_case(search->name);
    AUTO_FREE char *key = name_key(name);
    struct function_search lower = {.symbols = search->symbols, .name = name, .key = key};
    if (strcmp(name, search->name) == 0 || !may_have_fortran(table, search->symbols, key))
        return;
    find_in_scopes(&lower);
    ARRAY_FOREACH(copy, &lower.copies)
        if (die_is_fortran(&copy->scope->die))
            ARRAY_PUSH(&search->copies, *copy);
    ARRAY_DEINIT(&lower.holders);
    ARRAY_DEINIT(&lower.copies);
}

static bool is_main_program(const struct copy *copy)
{
    return copy->scope && die_flag(&copy->scope->die, DW_AT_main_subprogram) &&
           (die_is_fortran(&copy->scope->die) || die_language(&copy->scope->die) == DW_LANG_Rust);
}

/* The `main` of a Fortran or Rust program hides the function of that name that starts it. */
static void prefer_program(copy_array *copies)
{
    bool has_program = false;
    ARRAY_FOREACH(copy, copies)
        has_program |= is_main_program(copy) && die_is_named(&copy->scope->die, "main");
    if (has_program)
        ARRAY_REMOVE_IF(copy, copies, !is_main_program(copy));
}

static copy_array find_copies(struct symbols *symbols, const char *name)
{
    struct function_search search = {.symbols = symbols, .name = name, .key = name_key(name)};
    struct symbol_table *table = symbol_table_load(symbols);
    /* Looking typedefs up takes an index of types, so it is left for when nothing matches. */
    do {
        ARRAY_FOREACH(symbol, &table->list)
            if (symbol_matches(&search, symbol))
                ARRAY_PUSH(&search.copies, (struct copy){.symbol = symbol});
        find_in_scopes(&search);
        search.resolves_types = !search.resolves_types;
    } while (search.resolves_types && search.copies.count == 0 && strpbrk(name, "(<"));
    if (search.copies.count == 0)
        find_in_any_case(&search, table);
    prefer_program(&search.copies);
    free(search.key);
    ARRAY_DEINIT(&search.holders);
    return search.copies;
}

/*
 * GCC splits a function into a head and a part, and may inline the part again, as a "call" from the
 * function's own declaration. Such a part is entered only after the head. A thunk likewise only
 * leads to its method.
 */
static bool is_fragment(struct symbols *symbols, const struct copy *copy)
{
    if (copy->symbol)
        return demangle_is_fragment(copy->symbol->symbol.name) ||
               thunk_kind_at(symbols, copy->symbol->symbol.address) == THUNK_METHOD;
    struct code_scope *scope = copy->scope;
    if (scope->parent < 0) {
        struct table_symbol *symbol = symbol_table_code_at(symbols, scope->entry);
        return symbol && demangle_is_fragment(symbol->symbol.name);
    }
    return scope_parent(copy->unit, scope)->origin == scope->origin &&
           die_number(&scope->die, DW_AT_call_line) == die_number(&scope->die, DW_AT_decl_line) &&
           die_number(&scope->die, DW_AT_call_column) == die_number(&scope->die, DW_AT_decl_column);
}

static struct symbols_place place_of_copy(struct symbols *symbols, const struct copy *copy,
                                          uint64_t entry)
{
    struct symbols_place place = {
        .entry = entry,
        .is_inlined = copy->scope && copy->scope->parent >= 0,
        .is_indirect = copy->symbol && copy->symbol->symbol.kind == SYMBOLS_INDIRECT_CODE,
    };
    place.address = place.is_inlined || place.is_indirect
                        ? place.entry
                        : symbols_skip_prologue(symbols, place.entry);
    struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
    size_t level = symbols_resolve(symbols, place.address, frames) - 1;
    place.function = frames[level].function;
    if (place.is_indirect)
        place.function = symbol_table_function(symbols, copy->symbol);
    if (place.is_inlined) {
        place.function = scope_details(symbols, copy->unit, copy->scope)->function;
        while (level > 0 && frames[level].die.addr != copy->scope->die.addr)
            level--;
    }
    place.file = frames[level].file;
    place.line = frames[level].line;
    return place;
}

static void add_places(struct symbols *symbols, const struct copy *copy, place_array *found)
{
    AUTO_ARRAY code_address_array entries = {0};
    struct code_scope *scope = copy->scope;
    if (scope && scope->parent >= 0)
        inlined_copy_entries(symbols, scope_details(symbols, copy->unit, scope)->function,
                             &scope->die, scope->entry, &entries);
    else
        ARRAY_PUSH(&entries, copy->symbol ? copy->symbol->symbol.address : scope->entry);
    ARRAY_FOREACH(entry, &entries)
        if (copy->symbol || code_starts_instruction(symbols, *entry))
            ARRAY_PUSH(found, place_of_copy(symbols, copy, *entry));
}

static int compare_places(const void *left, const void *right)
{
    const struct symbols_place *a = left;
    const struct symbols_place *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    return a->is_inlined != b->is_inlined ? a->is_inlined - b->is_inlined
                                          : b->is_indirect - a->is_indirect;
}

size_t places_finish(place_array *found, struct symbols_place **places)
{
    ARRAY_SORT(found, compare_places);
    size_t kept = 0;
    ARRAY_FOREACH(place, found)
        if (kept == 0 || found->items[kept - 1].address != place->address)
            found->items[kept++] = *place;
    *places = found->items;
    return kept;
}

size_t symbols_find_function(struct symbols *symbols, const char *name,
                             struct symbols_place **places)
{
    AUTO_ARRAY copy_array copies = find_copies(symbols, name);
    place_array found = {0};
    /* A split-off part counts only if nothing else was found. Without debug information it may be
     * the function's only symbol. */
    for (int fragments = 0; fragments <= 1 && found.count == 0; fragments++)
        ARRAY_FOREACH(copy, &copies)
            if (is_fragment(symbols, copy) == fragments)
                add_places(symbols, copy, &found);
    return places_finish(&found, places);
}

size_t symbols_function_ranges(struct symbols *symbols, const char *name,
                               struct symbols_range **ranges)
{
    AUTO_ARRAY copy_array copies = find_copies(symbols, name);
    struct intervals set = {0};
    ARRAY_FOREACH(copy, &copies) {
        struct symbols_range range;
        if (copy->scope) {
            unit_add_ranges(symbols, &copy->scope->die, &set, 0);
        } else {
            symbols_code_at(symbols, copy->symbol->symbol.address, &range);
            intervals_add(&set, range, 0);
        }
    }
    intervals_finish(&set);

    ARRAY(struct symbols_range) merged = {0};
    ARRAY_FOREACH(next, &set) {
        if (merged.count == 0 || next->range.start >= ARRAY_LAST(&merged)->end)
            ARRAY_PUSH(&merged, next->range);
        else if (next->range.end > ARRAY_LAST(&merged)->end)
            ARRAY_LAST(&merged)->end = next->range.end;
    }
    ARRAY_DEINIT(&set);
    *ranges = merged.items;
    return merged.count;
}

bool symbols_is_specialized(struct symbols *symbols, uint64_t entry)
{
    struct table_symbol *symbol = symbol_table_code_at(symbols, entry);
    return !symbol || demangle_is_specialized(symbol->symbol.name);
}
