/*
 * Runs a DWARF line program. libdw sorts the rows of all sequences together, after which those of
 * code that the linker dropped cannot be told from the others.
 */
#pragma once

#include "common/array.h"
#include "common/cursor.h"

struct line_program_row {
    uint64_t address;
    uint32_t file, line;
    bool is_statement, ends_prologue, has_discriminator;
};

/* Rows in the order of their addresses. The last one only marks the end of the code. */
struct line_sequence {
    size_t first, count;
};

struct line_program {
    ARRAY(struct line_program_row) rows;
    ARRAY(struct line_sequence) sequences;
};

/* Reads the table at the start of `in`. Of a damaged one, it keeps the sequences that are whole. */
void line_program_run(struct cursor in, struct line_program *result);
void line_program_deinit(struct line_program *program);
