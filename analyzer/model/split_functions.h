/* A compiler may split a function into a head, which is cheap to inline, and a part that the head
 * calls. One call of the function then has two frames, of which stacks keep the part's. */
#pragma once

#include "common/symbols/addresses.h"

/* Of the levels of one address, innermost first, drops each head that has its part inlined into it
 * again. Returns how many are left. */
size_t split_drop_inlined_heads(struct symbols_frame *levels, size_t count);

/* Whether the instruction that ends at `address` is a head's call of its part. The caller knows
 * that both frames are of one function, so any other call is recursion. `is_inlined` is of the
 * innermost level at `address`. */
bool split_is_call_of_part(struct symbols *symbols, uint64_t address, bool is_inlined);
