#include "common/hash.h"
#include "common/symbols/demangle.h"
#include "common/symbols/internal.h"

enum { VERSION_NOT_DEFAULT = 0x8000 };

/* One SHT_SYMTAB or SHT_DYNSYM section. */
struct symbol_reader {
    struct symbols *symbols;
    Elf *elf;
    Elf_Data *entries;
    Elf_Data *versions;
    size_t strings;
    int next;
};

static bool reader_init(struct symbol_reader *reader, struct symbols *symbols, Elf *elf,
                        uint32_t type)
{
    GElf_Shdr header = {0};
    Elf_Scn *section = elf_file_section_of_type(elf, type, &header);
    *reader = (struct symbol_reader){
        .symbols = symbols,
        .elf = elf,
        .entries = elf_getdata(section, NULL),
        .strings = header.sh_link,
    };
    if (type == SHT_DYNSYM)
        reader->versions = elf_getdata(elf_file_section_of_type(elf, SHT_GNU_versym, NULL), NULL);
    return reader->entries != NULL;
}

static bool classify(const struct symbol_reader *reader, const GElf_Sym *entry,
                     enum symbols_symbol_kind *kind)
{
    GElf_Shdr header;
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
        return false;
    switch (GELF_ST_TYPE(entry->st_info)) {
    case STT_FUNC:
        *kind = SYMBOLS_CODE;
        return true;
    case STT_GNU_IFUNC:
        *kind = SYMBOLS_INDIRECT_CODE;
        return true;
    case STT_OBJECT:
        *kind = SYMBOLS_DATA;
        return true;
    case STT_TLS:
        *kind = SYMBOLS_THREAD_DATA;
        return true;
    case STT_NOTYPE:
        if (!gelf_getshdr(elf_getscn(reader->elf, entry->st_shndx), &header))
            return false;
        *kind = header.sh_flags & SHF_EXECINSTR ? SYMBOLS_CODE : SYMBOLS_DATA;
        return true;
    default:
        return false;
    }
}

/* Reads the next defined symbol. */
static bool reader_next(struct symbol_reader *reader, struct table_symbol *result)
{
    GElf_Sym entry;
    enum symbols_symbol_kind kind = SYMBOLS_CODE;
    while (gelf_getsym(reader->entries, reader->next++, &entry)) {
        if (!classify(reader, &entry, &kind))
            continue;
        const char *name = elf_strptr(reader->elf, reader->strings, entry.st_name);
        if (!name || !*name)
            continue;
        GElf_Versym version = 0;
        gelf_getversym(reader->versions, reader->next - 1, &version);
        const char *at = strchr(name, '@');
        if (at)
            name = name_pool_add_part(&reader->symbols->pool.strings, name, (size_t)(at - name));
        bool is_global = GELF_ST_BIND(entry.st_info) != STB_LOCAL;
        *result = (struct table_symbol){
            .symbol = {name, entry.st_value, entry.st_size, kind, is_global},
            .is_weak = GELF_ST_BIND(entry.st_info) == STB_WEAK,
            .is_old_version = (version & VERSION_NOT_DEFAULT) || (at && at[1] != '@'),
        };
        return true;
    }
    return false;
}

static bool append_section(struct symbols *symbols, Elf *elf, uint32_t type)
{
    struct symbol_table *table = &symbols->table;
    struct symbol_reader reader;
    struct table_symbol symbol;
    if (!reader_init(&reader, symbols, elf, type))
        return false;
    ARRAY_RESERVE(&table->list, table->list.count + reader.entries->d_size / sizeof(Elf64_Sym));
    while (reader_next(&reader, &symbol))
        ARRAY_PUSH(&table->list, symbol);
    return true;
}

struct symbol_table *symbol_table_load(struct symbols *symbols)
{
    struct symbol_table *table = &symbols->table;
    if (!table->loaded) {
        table->loaded = true;
        append_section(symbols, symbols->file.elf, SHT_DYNSYM);
        table->has_locals = append_section(symbols, debug_files_elf(symbols), SHT_SYMTAB) ||
                            append_section(symbols, symbols->file.elf, SHT_SYMTAB);
        if (!table->has_locals) {
            append_section(symbols, embedded_table_open(symbols), SHT_SYMTAB);
            go_functions_add_symbols(symbols);
        }
    }
    return table;
}

/* Whether `a` is the better-known name for an address that `b` also names: `malloc`, not
 * `__libc_malloc`. */
static bool is_better_alias(const struct table_symbol *a, const struct table_symbol *b)
{
    if ((a->symbol.size > 0) != (b->symbol.size > 0))
        return a->symbol.size > 0;
    if (a->is_old_version != b->is_old_version)
        return b->is_old_version;
    size_t a_underscores = strspn(a->symbol.name, "_");
    size_t b_underscores = strspn(b->symbol.name, "_");
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    if (a->symbol.is_global != b->symbol.is_global)
        return a->symbol.is_global;
    if (a->is_weak != b->is_weak)
        return b->is_weak;
    return strlen(a->symbol.name) < strlen(b->symbol.name);
}

/* A search finds the last of the intervals that start at one address. This makes that interval
 * refer to the best alias. */
static void prefer_aliases(const struct symbol_table *table, struct intervals *set)
{
    intervals_finish(set);
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        struct interval next = set->items[i];
        if (kept == 0 || set->items[kept - 1].range.start != next.range.start)
            set->items[kept++] = next;
        else if (is_better_alias(&table->list.items[next.value],
                                 &table->list.items[set->items[kept - 1].value]))
            set->items[kept - 1] = next;
    }
    set->count = kept;
    intervals_finish(set);
}

static struct symbol_table *symbol_table_sort(struct symbols *symbols)
{
    struct symbol_table *table = symbol_table_load(symbols);
    if (table->sorted)
        return table;
    table->sorted = true;
    for (size_t i = 0; i < table->list.count; i++) {
        const struct symbols_symbol *symbol = &table->list.items[i].symbol;
        struct symbols_range range = {symbol->address, symbol->address + symbol->size};
        if (symbol->kind == SYMBOLS_CODE || symbol->kind == SYMBOLS_INDIRECT_CODE)
            intervals_add(&table->code, range, (uint32_t)i);
        else if (symbol->kind == SYMBOLS_DATA && symbol->size > 0)
            intervals_add(&table->data, range, (uint32_t)i);
    }
    prefer_aliases(table, &table->code);
    prefer_aliases(table, &table->data);
    return table;
}

struct table_symbol *symbol_table_code_at(struct symbols *symbols, uint64_t address)
{
    struct symbol_table *table = symbol_table_sort(symbols);
    const struct interval *found = intervals_find(&table->code, address);
    return found ? &table->list.items[found->value] : NULL;
}

const struct symbols_function *symbol_table_function(struct symbols *symbols,
                                                     struct table_symbol *symbol)
{
    if (!symbol->function)
        symbol->function = pool_linked_function(&symbols->pool, symbol->symbol.name, NULL, 0);
    return symbol->function;
}

const char *symbols_linked_name_at(struct symbols *symbols, uint64_t address)
{
    const struct table_symbol *found = symbol_table_code_at(symbols, address);
    return found ? found->symbol.name : NULL;
}

const char *symbols_variable_at(struct symbols *symbols, uint64_t address, uint64_t *offset)
{
    struct symbol_table *table = symbol_table_sort(symbols);
    const struct interval *found = intervals_find(&table->data, address);
    if (!found)
        return NULL;
    *offset = address - found->range.start;
    return pool_take(&symbols->pool, demangle(table->list.items[found->value].symbol.name, true));
}

static bool search_exports(struct symbols *symbols, const char *name, struct symbols_symbol *result)
{
    struct symbol_reader reader;
    struct table_symbol candidate;
    bool found = false;
    reader_init(&reader, symbols, symbols->file.elf, SHT_DYNSYM);
    while (reader_next(&reader, &candidate)) {
        if (!candidate.symbol.is_global || strcmp(candidate.symbol.name, name) != 0)
            continue;
        *result = candidate.symbol;
        found = true;
        if (!candidate.is_old_version)
            break;
    }
    return found;
}

bool symbols_imports(struct symbols *symbols, const char *name)
{
    struct symbol_reader reader;
    GElf_Sym entry;
    reader_init(&reader, symbols, symbols->file.elf, SHT_DYNSYM);
    for (int index = 1; gelf_getsym(reader.entries, index, &entry); index++) {
        const char *linked = elf_strptr(reader.elf, reader.strings, entry.st_name);
        if (entry.st_shndx == SHN_UNDEF && linked && strcmp(linked, name) == 0)
            return true;
    }
    return false;
}

static bool search_table(struct symbols *symbols, const char *name, struct symbols_symbol *result)
{
    const struct symbol_table *table = symbol_table_load(symbols);
    const struct table_symbol *best = NULL;
    for (size_t i = 0; i < table->list.count; i++)
        if (strcmp(table->list.items[i].symbol.name, name) == 0 &&
            (!best || is_better_alias(&table->list.items[i], best)))
            best = &table->list.items[i];
    if (best)
        *result = best->symbol;
    return best != NULL;
}

/* A search by name reads every symbol, and each step over a call asks for the same few names. */
struct symbol_answer {
    UT_hash_handle hh;
    bool is_found;
    struct symbols_symbol symbol;
    char name[];
};

static bool search_once(struct symbols *symbols, struct symbol_answer **answers,
                        bool (*search)(struct symbols *, const char *, struct symbols_symbol *),
                        const char *name, struct symbols_symbol *result)
{
    struct symbol_answer *answer;
    HASH_FIND_STR(*answers, name, answer);
    if (!answer) {
        answer = memory_allocate(sizeof *answer + strlen(name) + 1);
        memcpy(answer->name, name, strlen(name) + 1);
        answer->is_found = search(symbols, name, &answer->symbol);
        HASH_ADD_STR(*answers, name, answer);
    }
    if (answer->is_found)
        *result = answer->symbol;
    return answer->is_found;
}

bool symbols_find_export(struct symbols *symbols, const char *name, struct symbols_symbol *result)
{
    return search_once(symbols, &symbols->table.exports, search_exports, name, result);
}

bool symbols_find_symbol(struct symbols *symbols, const char *name, struct symbols_symbol *result)
{
    return search_once(symbols, &symbols->table.names, search_table, name, result);
}

void symbol_table_deinit(struct symbol_table *table)
{
    HASH_FREE_ALL(table->exports);
    HASH_FREE_ALL(table->names);
    free(table->list.items);
    free(table->code.items);
    free(table->data.items);
    dwfl_end(table->embedded);
}
