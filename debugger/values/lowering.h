/* Turns an expression into a program that a probe can run (common/format/probe_program.h). The
 * program gives the value that the evaluator would give, or else it gives up. */
#pragma once

#include "common/format/probe_program.h"
#include "debugger/values/expression.h"

struct probe_program {
    ARRAY(struct probe_step) steps;
    bool is_bound;   /* it holds addresses of this process, from other modules than the scope's */
    bool is_partial; /* it gives up where it comes to a part that only the debugger can evaluate */
};

/* Both are for a thread that is about to execute the instruction at `scope`, for which `expression`
 * was compiled. The process need not be running. An error says what only the debugger can do. */

/* The result is zero if the condition is false. */
struct error *lowering_make_test(struct expression *expression, const struct scope *scope,
                                 struct probe_program *result);

/* The result is an integer that is extended to 64 bits, a double, or a pointer; for an array, the
 * address of its first element. `*type` is the expression's, and lives as long as that. */
struct error *lowering_make_value(struct expression *expression, const struct scope *scope,
                                  struct probe_program *result, struct type **type);

/* For an object that holds a text, such as a std::string: leaves the address of the bytes on the
 * stack, and their number above it. */
struct error *lowering_make_text(struct expression *expression, const struct scope *scope,
                                 struct probe_program *result);

static inline void probe_program_deinit(struct probe_program *program)
{
    ARRAY_DEINIT(&program->steps);
}
