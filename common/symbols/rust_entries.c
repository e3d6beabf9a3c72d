#include "common/symbols/rust_entries.h"

#include "common/symbols/internal.h"
#include "common/text.h"

bool rust_is_library_name(const char *name)
{
    static const char *const starts[] = {"std::",     "core::",  "alloc::",    "hashbrown::",
                                         "__rustc::", "__rust_", "rust_panic", "rust_begin_unwind"};
    name += strspn(name, "<");
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(name, starts[i]))
            return true;
    return false;
}

/* How far it is to the first `word` outside brackets, or else to the end or a closing bracket. */
static size_t distance_to(const char *text, const char *word)
{
    size_t length = 0;
    for (int depth = 0; text[length] && (depth > 0 || !text_starts_with(text + length, word));
         length++) {
        bool is_arrow = length > 0 && text[length - 1] == '-';
        depth += (strchr("<([", text[length]) != NULL) - (!is_arrow && strchr(">)]", text[length]));
        if (depth < 0)
            break;
    }
    return length;
}

/* A function's path as "TYPE::REST" and, for a trait's method, as "TRAIT::REST". */
struct rust_spellings {
    char *by_type, *by_trait;
};

static void spellings_deinit(struct rust_spellings *spellings)
{
    free(spellings->by_type);
    free(spellings->by_trait);
}

/* Joins the parts, and makes each `::<` a plain `<`. */
static char *join(const char *owner, size_t length, const char *rest)
{
    char *path = string_format("%.*s%s", (int)length, owner, rest);
    for (char *at; (at = strstr(path, "::<"));)
        memmove(at, at + 2, strlen(at + 2) + 1);
    return path;
}

/* Takes apart `<Type>::f`, `<Type as Trait>::f`, `m::<impl Type>::f` and
 * `m::<impl Trait for Type>::f`. */
static struct rust_spellings spell(const char *name)
{
    const char *block = strstr(name, "::<impl ");
    bool is_block = *name != '<' && block;
    if (*name != '<' && !block)
        return (struct rust_spellings){.by_type = join("", 0, name)};
    const char *first = is_block ? block + strlen("::<impl ") : name + 1;
    const char *word = is_block ? " for " : " as ";
    size_t first_length = distance_to(first, word), whole_length = distance_to(first, ">");
    const char *rest = first + whole_length + (first[whole_length] != '\0');
    char *one = join(first, first_length, rest);
    if (first_length >= whole_length)
        return (struct rust_spellings){.by_type = one};
    size_t skipped = first_length + strlen(word);
    char *other = join(first + skipped, whole_length - skipped, rest);
    return (struct rust_spellings){is_block ? other : one, is_block ? one : other};
}

static bool spelling_matches(const char *full, const char *wanted)
{
    if (!full || !text_starts_with(wanted, "crate::"))
        return full && name_matches_as_written(full, wanted);
    const char *in_crate = strstr(full, "::");
    return in_crate && !rust_is_library_name(full) &&
           name_matches_as_written(in_crate + strlen("::"), wanted + strlen("crate"));
}

bool rust_path_matches(const char *full, const char *wanted)
{
    if (*full != '<' && !strstr(full, "::<") && !text_starts_with(wanted, "crate::") &&
        !strstr(wanted, "::<") && *wanted != '<')
        return false;
    CLEANUP(spellings_deinit) struct rust_spellings has = spell(full);
    CLEANUP(spellings_deinit) struct rust_spellings asked = spell(wanted);
    if (asked.by_trait)
        return spelling_matches(has.by_type, asked.by_type) &&
               spelling_matches(has.by_trait, asked.by_trait);
    return spelling_matches(has.by_type, asked.by_type) ||
           spelling_matches(has.by_trait, asked.by_type);
}

struct rust_entry_visit {
    const char *identifier;
    bool (*visit)(const struct symbols_entry *entry, void *context);
    void *context;
};

static bool visit_if_rust(const struct symbols_entry *entry, void *context)
{
    const struct rust_entry_visit *search = context;
    Dwarf_Die die = entry->die;
    const char *name = dwarf_diename(&die);
    return text_starts_with(name, search->identifier) &&
           name_identifier_length(name) == strlen(search->identifier) &&
           die_language(&die) == DW_LANG_Rust && search->visit(entry, search->context);
}

bool rust_visit_entries(struct symbols *symbols, const char *identifier, unsigned kinds,
                        bool (*visit)(const struct symbols_entry *entry, void *context),
                        void *context)
{
    return name_index_visit(symbols, identifier, kinds, visit_if_rust,
                            &(struct rust_entry_visit){identifier, visit, context});
}

static bool find_address(Dwarf_Die *variable, uint64_t *address)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operation;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operation, &count) != 0 || count != 1)
        return false;
    *address = operation->number;
    return operation->atom == DW_OP_addr ||
           (dwarf_getlocation_attr(&location, operation, &indexed) == 0 &&
            dwarf_formaddr(&indexed, address) == 0);
}

/* A table is a variable at the top of its unit, whose type names the concrete one. */
static void add_tables(struct symbols *symbols, Dwarf_Die *unit)
{
    struct trait_tables *tables = &symbols->trait_tables;
    DIE_FOREACH_CHILD(child, unit) {
        Dwarf_Die layout, concrete;
        uint64_t address;
        if (dwarf_tag(&child) != DW_TAG_variable || !die_reference(&child, DW_AT_type, &layout) ||
            !die_reference(&layout, DW_AT_containing_type, &concrete) ||
            !find_address(&child, &address) || address == TABLE_NO_KEY)
            continue;
        uint64_t *position = table_insert(&tables->by_address, address);
        if (*position == 0) {
            ARRAY_PUSH(&tables->list, (struct trait_table){.type = concrete});
            *position = tables->list.count;
        }
        struct trait_table *table = &tables->list.items[*position - 1];
        table->is_shared |=
            table->type.addr != concrete.addr && strcmp(symbols_die_name(symbols, &table->type),
                                                        symbols_die_name(symbols, &concrete)) != 0;
    }
}

enum rust_table_use rust_type_of_table(struct symbols *symbols, uint64_t address, Dwarf_Die *result)
{
    struct trait_tables *tables = &symbols->trait_tables;
    Dwarf *dwarf = symbols_dwarf(symbols);
    /* Link-time optimization merges tables across units, so all of them are read. */
    Dwarf_Die unit;
    for (Dwarf_CU *cu = NULL;
         !tables->is_read && dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Die root = unit.addr ? unit_root(&unit) : unit;
        if (root.addr && die_language(&root) == DW_LANG_Rust)
            add_tables(symbols, &root);
    }
    tables->is_read = true;
    const uint64_t *position = table_find(&tables->by_address, address);
    if (!position)
        return RUST_TABLE_UNKNOWN;
    *result = tables->list.items[*position - 1].type;
    return tables->list.items[*position - 1].is_shared ? RUST_TABLE_SHARED : RUST_TABLE_OF_ONE_TYPE;
}
