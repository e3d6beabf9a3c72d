/* The preprocessor's macros, which a compiler records with -g3. */
#pragma once

#include "common/array.h"
#include "common/symbols/symbols.h"

/* Its texts last as long as the file is open. */
struct macro_entry {
    const char *text; /* "NAME BODY" or "NAME(PARAMETERS) BODY"; of a removal, "NAME" */
    const char *file; /* NULL for the compiler's own and those of its command line */
    uint64_t line;
    bool is_removal;
};

typedef ARRAY(struct macro_entry) macro_table;

/* Fills an empty table, in order, with the definitions and removals that the compiler had seen when
 * it reached `line` of `file` in the unit that covers `address`. With no `file`, those of the whole
 * unit. */
void macro_table_read(struct symbols *symbols, uint64_t address, const char *file, int line,
                      macro_table *result);

/* The definition that is in force at the end of the table, or NULL. */
const struct macro_entry *macro_table_find(const macro_table *table, const char *name,
                                           size_t length);
