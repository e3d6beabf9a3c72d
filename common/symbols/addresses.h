/*
 * What is at an address. For a return address, ask about the address minus one.
 */
#pragma once

#include "common/symbols/symbols.h"

enum symbols_function_kind {
    SYMBOLS_FUNCTION_NAMED,
    SYMBOLS_FUNCTION_STUB,    /* A PLT stub: "memcpy@plt". */
    SYMBOLS_FUNCTION_UNNAMED, /* "<libz.so.1+0x3340-0x3a17>", bounded by .eh_frame if possible. */
};

/*
 * A function of the source. Its clones (f.cold, f.isra.0) and its inlined copies share one of
 * these, so within one file the pointer is its identity.
 */
struct symbols_function {
    const char *name;       /* Demangled, with C++ parameters: "ns::area(double) const". */
    const char *short_name; /* Without them: "ns::area". */
    const char *file;       /* Where it is defined; NULL without debug information. */
    int line;
    enum symbols_function_kind kind;
};

/* A function that the file runs but does not describe, as an interpreter does. `file` may be NULL.
 */
const struct symbols_function *symbols_add_function(struct symbols *symbols, const char *name,
                                                    const char *file, int line);

/* One level of the calls that are active at an address. */
struct symbols_frame {
    const struct symbols_function *function; /* Never NULL. */
    const char *file; /* Absolute if the compiler said where it ran; NULL when unknown. */
    int line;         /* The address's own line, or in outer frames the line of the inlined call. */
    bool is_inlined;  /* False only for the last frame. */
    uint64_t entry;   /* Where this copy of the function begins. */
    bool has_die;
    Dwarf_Die die; /* The concrete DW_TAG_subprogram or DW_TAG_inlined_subroutine. */
};

enum { SYMBOLS_MAX_FRAMES = 64 };

/*
 * Fills `frames`, innermost first, and returns how many: at least one, for any address. Of a
 * chain that is too deep, the outermost frames are kept. Costs a few binary searches.
 */
size_t symbols_resolve(struct symbols *symbols, uint64_t address,
                       struct symbols_frame frames[SYMBOLS_MAX_FRAMES]);

/*
 * The contiguous machine code around `address` that belongs to one symbol, stub or .eh_frame
 * entry. Opens no DWARF, so `result` names a clone's function but has no file.
 */
const struct symbols_function *symbols_code_at(struct symbols *symbols, uint64_t address,
                                               struct symbols_range *range);

/* The linked name of the sized symbol that holds the code at `address`, or NULL. Unlike a
 * function's name, it keeps the suffix of a clone. */
const char *symbols_linked_name_at(struct symbols *symbols, uint64_t address);

/* Before the DWARF is first needed, promises that nobody will ask it where a variable lives. That
 * spares inflating the location lists. */
void symbols_skip_locations(struct symbols *symbols);

/* A row of the line table. */
struct symbols_line {
    const char *file; /* Equal paths are equal pointers within one `struct symbols`. */
    int line;
    bool is_statement;          /* `range.start` is a place where a debugger should stop. */
    struct symbols_range range; /* Up to the next row. */
};

bool symbols_line_at(struct symbols *symbols, uint64_t address, struct symbols_line *result);

/* Where a breakpoint on the function that starts at `entry` belongs: past its prologue. */
uint64_t symbols_skip_prologue(struct symbols *symbols, uint64_t entry);

/* The compilation unit that covers `address`; for split DWARF, the one in the .dwo file. */
bool symbols_unit_at(struct symbols *symbols, uint64_t address, Dwarf_Die *unit);

enum symbols_optimization {
    SYMBOLS_OPTIMIZATION_UNKNOWN,
    SYMBOLS_UNOPTIMIZED,
    SYMBOLS_OPTIMIZED,
};

/* How the code at `address` was compiled, as far as its debug information tells. */
enum symbols_optimization symbols_optimization_at(struct symbols *symbols, uint64_t address);

/* The demangled name of the variable that holds `address` and the offset into it, or NULL. */
const char *symbols_variable_at(struct symbols *symbols, uint64_t address, uint64_t *offset);

/* The linked name of the function whose address the loader puts at `slot`, or NULL. */
const char *symbols_slot_name(struct symbols *symbols, uint64_t slot);

/* Whether `address` is in one of the implementations that an indirect function may choose. */
bool symbols_is_variant_of(struct symbols *symbols, const struct symbols_symbol *indirect,
                           uint64_t address);
