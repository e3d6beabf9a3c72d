/* Expressions: parsed and bound to names once, then evaluated any number of times. */
#pragma once

#include "debugger/values/expression_tree.h"
#include "debugger/values/lookup.h"
#include "debugger/values/value.h"

struct expression {
    struct syntax syntax;
    struct value_context context;
    struct value result;
    struct convenience *convenience;
    bool
        is_read_only; /* the owner may set it: an evaluation then fails rather than write or call */
};

/* Fails on bad syntax, an unknown name or mismatched types; it reads no memory. The result may be
 * used in any thread and in later runs of the same files, wherever they are loaded. One that names
 * local variables holds for `scope`'s copy of the function alone, so a breakpoint with several
 * addresses compiles one for each. */
struct error *expression_compile(const struct scope *scope, const char *text,
                                 struct expression **result);
/* The same for the assignment of `text` to `target`, which must outlive the expression. */
struct error *expression_compile_assignment(const struct scope *scope, const struct value *target,
                                            const char *text, struct expression **result);
void expression_destroy(struct expression *expression); /* Accepts NULL. */

static inline void expression_cleanup(struct expression **expression)
{
    expression_destroy(*expression);
}

#define AUTO_EXPRESSION CLEANUP(expression_cleanup)

/* Checks only the syntax, for a condition whose scope is not loaded yet. */
struct error *expression_check_syntax(const char *text);

/* The type of the expression, or the type that its text names; `frame` may be NULL. It lives as a
 * result does. Nothing is read, written or called. */
struct error *expression_type(struct expression *expression, const struct frame *frame,
                              struct type **result);
bool expression_is_type(const struct expression *expression);
bool expression_is_assignment(const struct expression *expression);

/* Prefers the meaning that has an effect: `n /= 2` divides in C, and compares in Fortran. */
void expression_read_as_statement(struct expression *expression);

/* What the expression names, if it is just a name; else NULL. */
const struct binding *expression_binding(const struct expression *expression);

/* Evaluates in `frame`, which is NULL if there is no thread. `*result` lives until the next
 * evaluation or the end of `expression`, and does not depend on the frame. An assignment or a call
 * in the expression starts a new generation of the process. */
struct error *expression_evaluate(struct expression *expression, struct process *process,
                                  const struct frame *frame, struct value **result);

/* Evaluates a condition in the innermost frame of `thread`. */
struct error *expression_test(struct expression *expression, struct thread *thread, bool *is_true);
