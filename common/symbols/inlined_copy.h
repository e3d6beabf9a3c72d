/*
 * Where a call of an inlined function begins and ends. Debug information gives the copy's ranges
 * and at most one entry. Other entries, and the ends, are found in the machine code.
 */
#pragma once

#include "common/array.h"
#include "common/symbols/addresses.h"

typedef ARRAY(uint64_t) code_address_array;

/*
 * Fills the empty `entries` for the copy `die` of `function`, with at least one address. There are
 * more where a loop was peeled. `declared` is its DW_AT_entry_pc, or else where its code starts.
 */
void inlined_copy_entries(struct symbols *symbols, const struct symbols_function *function,
                          Dwarf_Die *die, uint64_t declared, code_address_array *entries);

struct inlined_copy {
    code_address_array ends; /* The call has ended once it reaches any of these addresses. */
    bool has_tail_call;      /* Or when the function that holds the copy returns. */
    bool loops_to_entry;     /* One call may pass its first instruction again. */
};

/* For the calls of `function` that begin at `entry`. NULL if that copy has no code of its own. */
struct inlined_copy *inlined_copy_create(struct symbols *symbols, const char *function,
                                         uint64_t entry);
void inlined_copy_destroy(struct inlined_copy *copy); /* Accepts NULL. */
