/*
 * From what a user types to addresses and debug information entries.
 *
 * A function name matches whole trailing components: "area" and "shape::area" both find
 * "ns::shape::area(double)", and "::area" finds only the global one. Template arguments and a
 * parameter list are compared only if given, in any spelling. Linked (mangled) names work too, and
 * Fortran's names in either case.
 */
#pragma once

#include "common/symbols/addresses.h"

/* A place for a breakpoint. */
struct symbols_place {
    uint64_t address; /* Past the prologue. */
    uint64_t entry;   /* The first instruction of this copy of the function. */
    const struct symbols_function *function;
    const char *file; /* Of `address`; NULL when unknown. */
    int line;
    bool is_inlined;
    bool is_indirect; /* An IFUNC: `entry` is the resolver, which returns the real function. */
};

/*
 * Every definition, overload, clone and inlined copy of `name`, by address; never a PLT stub or a
 * cold part. Returns their number. The caller frees `*places`, which is NULL when there are none.
 */
size_t symbols_find_function(struct symbols *symbols, const char *name,
                             struct symbols_place **places);

/* Whether the code at `entry` may take other arguments than its function declares. */
bool symbols_is_specialized(struct symbols *symbols, uint64_t entry);

/*
 * The places of `line` in each source file whose path ends in the components `file`: one in each
 * function or inlined copy. A line without code moves on to the next that has some; see the
 * places' `line`. Returns as symbols_find_function() does.
 */
size_t symbols_find_line(struct symbols *symbols, const char *file, int line,
                         struct symbols_place **places);

/* The full path of the first source file whose path ends in the components `file`, or NULL. */
const char *symbols_find_file(struct symbols *symbols, const char *file);

/* Offers the full path of each source file of the units that may have one whose last component
 * starts with `name`. The paths live as long as `symbols`, and one may come more than once. */
void symbols_visit_files(struct symbols *symbols, const char *name,
                         void (*offer)(const char *path, void *context), void *context);

/* `tail` is an end of `path`. Returns it with as many more folders as tell it from `other`. */
const char *symbols_distinct_tail(const char *path, const char *tail, const char *other);

/* The shortest end of `path` that is not that of another compiled file. Headers are not compared,
 * since that would read every line table. */
const char *symbols_file_label(struct symbols *symbols, const char *path);

/* Every range of code of the function `name`, cold parts and inlined copies too. Caller frees. */
size_t symbols_function_ranges(struct symbols *symbols, const char *name,
                               struct symbols_range **ranges);

/* Kinds of entry at file, namespace or class scope; a mask. */
enum symbols_entry_kind {
    SYMBOLS_ENTRY_FUNCTION = 1 << 0, /* With code, or inlined. */
    SYMBOLS_ENTRY_VARIABLE = 1 << 1, /* Definitions; not `extern` declarations. */
    SYMBOLS_ENTRY_TYPE = 1 << 2, /* Typedefs, base types, and complete structs, unions, enums. */
    SYMBOLS_ENTRY_ENUMERATOR = 1 << 3,
    SYMBOLS_ENTRY_NAMESPACE = 1 << 4,
    SYMBOLS_ENTRY_ANY = (1 << 5) - 1,
};

struct symbols_entry {
    enum symbols_entry_kind kind;
    Dwarf_Die die;
    Dwarf_Die parent; /* The unit, namespace or class; for an enumerator, its enumeration. */
};

/*
 * Visits the entries of the given kinds whose qualified name is exactly `name` ("count",
 * "ns::count"; no "struct"), until `visit` returns true. Returns whether it did. Anonymous and
 * inline namespaces, and unscoped enumerations, may be left out of `name`.
 */
bool symbols_find_entries(struct symbols *symbols, const char *name, unsigned kinds,
                          bool (*visit)(const struct symbols_entry *entry, void *context),
                          void *context);

/* The same, but the last component also stands for each instance of a template of that name. */
bool symbols_find_instances(struct symbols *symbols, const char *name, unsigned kinds,
                            bool (*visit)(const struct symbols_entry *entry, void *context),
                            void *context);

/* Visits every ELF symbol until `visit` returns true. Returns whether it did. */
bool symbols_visit_symbols(struct symbols *symbols,
                           bool (*visit)(const struct symbols_symbol *symbol, void *context),
                           void *context);

/* The symbol of the function that starts at `entry`. */
bool symbols_function_symbol(struct symbols *symbols, uint64_t entry,
                             struct symbols_symbol *result);

/* The entry that encloses `die`; false for a unit. */
bool symbols_die_parent(Dwarf_Die *die, Dwarf_Die *parent);

/* The path of the source file that declares `die`, or NULL. */
const char *symbols_die_file(struct symbols *symbols, Dwarf_Die *die);

/* The name of `die` with its namespaces and classes: "ns::shape". */
const char *symbols_die_name(struct symbols *symbols, Dwarf_Die *die);

/* Completion. A name may be offered more than once. An empty prefix offers every name. */
typedef void symbols_offer(const char *name, void *context);
void symbols_complete_function(struct symbols *symbols, const char *prefix, symbols_offer *offer,
                               void *context);
void symbols_complete_variable(struct symbols *symbols, const char *prefix, symbols_offer *offer,
                               void *context);
/* Offers last components of paths, or whole paths if `prefix` starts with a slash. */
void symbols_complete_file(struct symbols *symbols, const char *prefix, symbols_offer *offer,
                           void *context);

/* Whether the demangled name `full` is one that `wanted` asks for, by the rules above. */
bool symbols_name_matches(const char *full, const char *wanted);

/* The same for a function, whose language may ignore case. */
bool symbols_frame_matches(const struct symbols_frame *frame, const char *wanted);

/* The same, and `wanted` may also name types by the typedefs that the function `full` sees. */
bool symbols_function_matches(struct symbols *symbols, const char *full, const char *wanted);

/* Whether `path` ends in the components `wanted`. */
bool symbols_path_matches(const char *path, const char *wanted);
