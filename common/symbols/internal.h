/*
 * What the files of common/symbols/ share. Every table is empty until its first use.
 */
#pragma once

#include <elfutils/libdwfl.h>
#include <gelf.h>
#include <pthread.h>

#include "common/cursor.h"
#include "common/name_pool.h"
#include "common/symbols/die.h"
#include "common/symbols/die_ancestors.h"
#include "common/symbols/intervals.h"
#include "common/symbols/names.h"
#include "common/table.h"
#include "common/unwind/go_table.h"

#define SYMBOLS_SYSTEM_DEBUG_FOLDER "/usr/lib/debug"
#define SYMBOLS_STORED_OBJECT "executable"
#define SYMBOLS_STORED_DEBUG_FILE "debuginfo"
#define SYMBOLS_STORED_SUPPLEMENT "supplement"

/* How deep debug information may nest. */
enum { SYMBOLS_MAX_NESTING = 200 };

/* elf_file.c: a mapped ELF file. Zeroed storage is "no file". */

struct elf_file {
    Elf *elf;
    char *path;
    int descriptor; /* Open only in a file with DWARF, since libdw finds .dwo files through it. */
    struct symbols_build_id build_id;
    struct {
        struct plain_image *image;
        size_t size;
        Elf *elf;
    } plain; /* The debug sections, uncompressed; see decompression.c. */
};

struct error *elf_file_open(struct elf_file *file, const char *path, const char *shown_path);
struct error *elf_file_open_memory(struct elf_file *file, const char *name, void *image,
                                   size_t size);
void elf_file_close(struct elf_file *file);
const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header);
/* The section with that name or type, if it has contents. `header` may be NULL. */
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *elf_file_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header);
bool elf_file_section_at(Elf *elf, uint64_t address, GElf_Shdr *header);
bool elf_file_has_dwarf(Elf *elf);

/* decompression.c */

struct section_contents {
    const char *bytes; /* NULL if the section is missing or damaged. */
    size_t size;
};

/* The contents of the table at `offset`, which starts with its length. Fails for 64-bit DWARF. */
static inline struct cursor section_table_at(struct section_contents section, uint64_t offset)
{
    struct cursor in = cursor_over(section.bytes, section.size);
    cursor_bytes(&in, offset);
    return cursor_part(&in, cursor_fixed(&in, sizeof(uint32_t)));
}

/* Starts to read the DWARF; NULL if there is none. To be called once. */
Dwarf *elf_file_begin_dwarf(struct elf_file *file, bool skips_locations);
/* The uncompressed contents of a debug section. They last as long as the file is open. */
struct section_contents elf_file_contents(struct elf_file *file, const char *name);

/* debug_files.c: finding the DWARF. */

struct debug_files {
    bool skips_locations;
    bool searched;     /* The local disk has been searched. */
    bool asks_servers; /* The disk has no debug file, and no server has been asked yet. */
    bool opened;
    struct elf_file separate;
    struct elf_file supplement;
    Dwarf *dwarf;
    Dwarf *supplement_dwarf;
};

/* The separate debug file on this machine, or else the object itself. */
Elf *debug_files_local_elf(struct symbols *symbols);
/* The same, but a server may be asked for it. */
Elf *debug_files_elf(struct symbols *symbols);
/* The uncompressed contents of a section of that file. */
struct section_contents debug_files_contents(struct symbols *symbols, const char *section);
/*
 * False only if no name in `section`, or in `other_section` (may be NULL), can hold `text`. A
 * search can then skip a library without decompressing its other debug sections.
 */
bool debug_files_may_hold(struct symbols *symbols, const char *section, const char *other_section,
                          const char *text);
void debug_files_deinit(struct debug_files *files);

/* debuginfod.c: the path of the debug file from a server, to be freed; or NULL. */
char *debuginfod_fetch(const struct symbols_build_id *id, const char *object_name);

/* pool.c: strings and functions that exist once. */

struct pool {
    struct name_pool strings;
    struct pooled_function *functions;
};

/* Adds `text` to the strings, and frees it. */
const char *pool_take(struct pool *pool, char *text);
/* The strings in `function` must come from the pool. */
const struct symbols_function *pool_function(struct pool *pool, struct symbols_function function);
/* The function that a linked name stands for. */
const struct symbols_function *pool_linked_function(struct pool *pool, const char *linked_name,
                                                    const char *file, int line);
void pool_deinit(struct pool *pool);

/* symbol_table.c: ELF symbols. */

struct table_symbol {
    struct symbols_symbol symbol;
    bool is_weak;
    bool is_old_version;
    const struct symbols_function *function; /* NULL until symbol_table_function() is called. */
};

struct symbol_table {
    bool loaded;
    bool sorted;
    bool has_locals; /* From a full table, so that no function lacks a symbol. */
    ARRAY(struct table_symbol) list;
    struct intervals code; /* Values index `list`; the best of several aliases is found first. */
    struct intervals data;
    struct symbol_answer *exports, *names; /* Of the searches by name so far. */
    Dwfl *embedded;                        /* Owns the names that came from .gnu_debugdata. */
};

struct symbol_table *symbol_table_load(struct symbols *symbols);
/* The sized code symbol that holds `address`, or NULL. */
struct table_symbol *symbol_table_code_at(struct symbols *symbols, uint64_t address);
const struct symbols_function *symbol_table_function(struct symbols *symbols,
                                                     struct table_symbol *symbol);
void symbol_table_deinit(struct symbol_table *table);

/* embedded_table.c: the file in .gnu_debugdata, or NULL. To be called once. */
Elf *embedded_table_open(struct symbols *symbols);

/* go_functions.c: both do nothing unless the file holds Go code. */
void go_functions_add_symbols(struct symbols *symbols);
/* As symbols_resolve(), but returns 0 for an address outside Go's code. */
size_t go_functions_resolve(struct symbols *symbols, uint64_t address,
                            struct symbols_frame frames[SYMBOLS_MAX_FRAMES]);

/* eh_frame.c: the extent of functions, which survives stripping. */
const struct intervals *eh_frame_ranges(struct symbols *symbols);

struct eh_frame_entry {
    struct symbols_range range;
    uint64_t exception_table; /* The address of its language-specific data, or 0. */
    bool is_signal_frame;
};

void eh_frame_visit(struct symbols *symbols,
                    void (*visit)(const struct eh_frame_entry *entry, void *context),
                    void *context);

/* stubs.c: the PLT stub at `address` in `section`, or NULL if that is no PLT. */
const struct symbols_function *stub_at(struct symbols *symbols, const GElf_Shdr *section,
                                       uint64_t address, struct symbols_range *range);

/* compile_units.c, scopes.c and lines.c: compilation units with code. */

/* A function's code, or an inlined copy. */
struct code_scope {
    Dwarf_Die die;
    const void *origin; /* Tells apart the entries that describe functions in the abstract. */
    uint64_t entry;
    struct scope_details {
        const struct symbols_function *function; /* NULL until scope_details() is called. */
        const char *call_file;
        int call_line;
    } details;
    int32_t parent; /* The index of the scope that it is inlined in, or -1. */
};

struct line_row {
    uint64_t address;
    const char *file; /* NULL in the row that ends a sequence. */
    int line;
    bool is_statement;
    bool ends_prologue;
};

struct compile_unit {
    Dwarf_Die skeleton; /* The unit's entry in the main file. */
    bool has_scopes;
    bool has_rows;
    ARRAY(struct code_scope) scopes;
    struct intervals scope_ranges;
    struct line_row *rows;
    size_t row_count;
    /* After those come the rows of functions that the linker folded into an identical one. */
    size_t folded_row_count;
    uint64_t dropped_end; /* Ranges that start below this address may be of dropped code. */
};

struct units {
    bool loaded;
    ARRAY(struct compile_unit) list;
    ARRAY(const char *) paths; /* Of their main files, by last component; made on first use. */
    struct intervals ranges;
    uint64_t decoded_function, decoded_end; /* Where code_starts_instruction() last got to. */
};

struct units *units_load(struct symbols *symbols);
struct compile_unit *units_find(struct symbols *symbols, uint64_t address);
/* The entry that has the unit's children: the skeleton itself unless the DWARF is split. */
Dwarf_Die unit_root(Dwarf_Die *skeleton);
/* Whether its entries may complete those of another unit (LTO, dwz). */
bool unit_refers_outside(Dwarf_Die *root);
/* Adds the ranges of `die` that the linker kept; returns the first one's start, or 0. */
uint64_t unit_add_ranges(struct symbols *symbols, Dwarf_Die *die, struct intervals *set,
                         uint32_t value);
/* Whether the function that `die` describes is in the program, and was not dropped. */
bool unit_keeps_function(struct symbols *symbols, struct compile_unit *unit, Dwarf_Die *die);
/* The same for a range of whole functions. */
bool unit_keeps_range(struct symbols *symbols, const struct compile_unit *unit,
                      struct symbols_range range);
void units_deinit(struct units *units);

void scopes_load(struct symbols *symbols, struct compile_unit *unit);
struct code_scope *scopes_find(struct symbols *symbols, struct compile_unit *unit,
                               uint64_t address);
const struct scope_details *scope_details(struct symbols *symbols, struct compile_unit *unit,
                                          struct code_scope *scope);

static inline struct code_scope *scope_parent(struct compile_unit *unit,
                                              const struct code_scope *scope)
{
    return scope->parent < 0 ? NULL : &unit->scopes.items[scope->parent];
}

void lines_load(struct symbols *symbols, struct compile_unit *unit);
/* The number of rows at or before `address`. */
size_t lines_count_up_to(const struct compile_unit *unit, uint64_t address);
bool lines_find(struct symbols *symbols, struct compile_unit *unit, uint64_t address,
                struct symbols_line *result);
/* The pooled full path of a file that `unit_die` names. */
const char *lines_path(struct symbols *symbols, Dwarf_Die *unit_die, const char *name);
/* The path that an attribute such as DW_AT_decl_file stands for, or NULL. */
const char *lines_attribute_path(struct symbols *symbols, Dwarf_Die *die, unsigned attribute);
/* False only if the header of the unit's line table has no file with that last component. */
bool lines_may_name(struct symbols *symbols, struct compile_unit *unit, const char *base_name);

/* prologue.c: false if decoding the function shows that `address` is inside an instruction. */
bool code_starts_instruction(struct symbols *symbols, uint64_t address);

/* name_filter.c: which units can hold a name, told from their raw bytes. */

enum { NAME_FILTER_MAX_STRINGS = 8 };

struct name_filter {
    const char *identifier;
    struct section_contents units, string_tables;
    bool may_refer_across_units;
    size_t count;
    uint32_t strings[NAME_FILTER_MAX_STRINGS]; /* Where it starts a name in .debug_str. */
};

/* False if the file's form, or a common identifier, leaves no quick way to tell. */
bool name_filter_init(struct name_filter *filter, struct symbols *symbols, const char *identifier);
/* False only if no entry of the unit has a name that starts with the identifier. */
bool name_filter_accepts(const struct name_filter *filter, Dwarf_Die *unit);

/* name_index.c: entries at file, namespace and class scope, by name. */

struct name_index {
    struct name_table *whole;
    struct name_table *partial; /* A list; each is good for one identifier. */
};

/* Visits the entries of `kinds` with the identifier `key`, until `visit` returns true. */
bool name_index_visit(struct symbols *symbols, const char *key, unsigned kinds,
                      bool (*visit)(const struct symbols_entry *entry, void *context),
                      void *context);
void name_index_offer_functions(struct symbols *symbols, symbols_offer *offer, void *context);
void name_index_deinit(struct name_index *index);

/* function_places.c */

typedef ARRAY(struct symbols_place) place_array;

/* Sorts by address, keeps one place at each, hands them over and returns how many. */
size_t places_finish(place_array *found, struct symbols_place **places);

/* matching.c */

/* The length of the identifier that `name` starts with: "vector" in "vector<int>". */
size_t name_identifier_length(const char *name);
/* The identifier of the last component: "size" in "std::vector<int>::size() const". To be freed. */
char *name_key(const char *name);
/* As symbols_name_matches(), but with no look at template arguments or parameters. */
bool name_matches_without_types(const char *full, const char *wanted);

/* relocations.c */

struct relocation {
    uint64_t address, size;
    uint64_t value; /* If the file is loaded where it was linked for. */
    bool is_known;
};

/* Rust's tables of a trait's methods. */
struct trait_table {
    Dwarf_Die type;
    bool is_shared;
};

struct trait_tables {
    bool is_read;
    ARRAY(struct trait_table) list;
    struct table by_address; /* To an index plus one. */
};

/* The part of symbols_name_matches() that compares names as they are written. */
bool name_matches_as_written(const char *full, const char *wanted);

struct symbols {
    pthread_mutex_t lock;
    struct elf_file file;
    void *image; /* Of a file in memory. */
    char *original_path;
    struct symbols_facts facts;
    ARRAY(const char *) needed;
    struct symbols_build_id identity;
    ARRAY(GElf_Phdr) segments; /* The loadable ones. */
    struct symbols_range code; /* From the first section with code to the last. */

    struct debug_files debug;
    struct pool pool;
    struct symbol_table table;
    struct units units;
    ARRAY(struct relocation) relocations; /* By address. */
    struct die_landmarks landmarks;
    struct name_index function_index;
    struct name_index data_index;
    struct table qualified_names; /* By the address of an entry. */
    struct trait_tables trait_tables;
    struct {
        bool was_sought, is_found;
        struct go_table table;
    } go;
    bool has_eh_frame_ranges;
    struct intervals eh_frame_ranges;
    bool has_eh_frame;
    Dwarf_CFI *eh_frame;
};
