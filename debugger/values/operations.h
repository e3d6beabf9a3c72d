/* The interpreter of DWARF expressions. */
#pragma once

#include "debugger/values/location.h"

/* Runs one simple location description, which has no DW_OP_piece. `initial`, unless NULL, is
 * pushed first. Whatever cannot be worked out gives PIECE_MISSING. */
struct piece operations_run(const struct location_context *context, const Dwarf_Op *operations,
                            size_t count, const uint64_t *initial);
