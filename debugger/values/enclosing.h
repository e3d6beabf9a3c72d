/* Functions that are written inside others, as GNU C and Fortran allow. The outer function is the
 * host, and the inner one can use the variables of one call of it. */
#pragma once

#include "debugger/values/locals.h"
#include "debugger/values/location.h"

/* The function whose body declares `die`, as the original of all its copies. */
bool enclosing_function(Dwarf_Die *die, Dwarf_Die *result);

/* Appends what the hosts of `function` declare in front of it, the innermost block's first. */
void enclosing_visible(Dwarf_Die *function, die_array *result);

/* The call of `host` that `frame` belongs to, which may be `frame` itself. Under recursion that
 * need not be the nearest call. */
struct error *enclosing_frame(const struct frame *frame, Dwarf_Die *host,
                              const struct frame **result);

/* Replaces `*variable` with the copy of it that is in scope in `frame`. */
bool enclosing_copy_in(const struct frame *frame, Dwarf_Die *variable);

/* Where the variable is that a type or a DWARF expression refers to. */
struct location *enclosing_locate(const struct location_context *context, Dwarf_Die *variable);

/* The static chain that a call of the nested `function` from `frame` must pass; 0 if none. */
struct error *enclosing_chain_for_call(const struct frame *frame, Dwarf_Die *function,
                                       uint64_t *result);
