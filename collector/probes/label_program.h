/* Compiles the label of a span into a program for libcollector.so; see enum label_operation. The
 * program writes what the debugger would print. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"
#include "common/symbols/symbols.h"

struct label_place {
    struct symbols *symbols;
    uint64_t address;
    const char *function; /* whose names are meant, where calls are inlined at the address */
};

/* These fill the empty `program`. An error says why the text needs a debugger, or is wrong. */
MUST_USE struct error *label_compile(const struct label_place *place, const char *text,
                                     struct buffer *program);
MUST_USE struct error *label_compile_arguments(const struct label_place *place,
                                               struct buffer *program);
