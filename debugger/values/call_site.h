/* What optimized code records of its calls: enough to recover the arguments that a function no
 * longer holds, and the callers that left by a jump. */
#pragma once

#include "debugger/values/frame.h"

enum { CALL_SITE_MAX_TAIL_CALLS = 16 };

/* The tail calls that must lie between the call that returns to `return_address` and the machine
 * frame `callee`, innermost first, each as the address behind its jump. Returns their number. */
size_t call_site_tail_calls(const struct frame *callee, uint64_t return_address,
                            uint64_t sites[CALL_SITE_MAX_TAIL_CALLS]);

/* Whether the caller's call site names the function of the machine frame `frame`. */
bool call_site_is_direct(const struct frame *frame);

struct call_site_key {
    Dwarf_Die *parameter;     /* one that was removed from the function; or NULL, and then: */
    uint64_t register_number; /* where the argument was passed */
    bool wants_target;        /* what the argument pointed to */
};

/* Finds the expression for an argument of `frame`'s machine frame, to be evaluated in `*caller`.
 * Fails unless that call site is certain to be what entered the function. */
bool call_site_argument(const struct frame *frame, const struct call_site_key *key,
                        const struct frame **caller, Dwarf_Attribute *expression);

/* The same for the call that `frame` itself is making, to be evaluated in `frame`. */
bool call_site_outgoing(const struct frame *frame, const struct call_site_key *key,
                        Dwarf_Attribute *expression);
