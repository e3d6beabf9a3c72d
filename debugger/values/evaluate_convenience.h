/* The `$` names in expressions: registers, the history, convenience variables and functions. */
#pragma once

#include "debugger/values/evaluate.h"

/* Whether the node is a `$` name that is not a register. */
bool evaluate_is_convenience(const struct syntax_node *node);

/* Whether it is also named like a function. Any other variable may point to one of the target. */
static inline bool evaluate_is_convenience_function(const struct syntax_node *node)
{
    return evaluate_is_convenience(node) && *node->text == '_';
}

/* NODE_REGISTER, which stands for every `$` name. */
struct error *evaluate_dollar_name(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result);

/* An assignment or a call whose first operand is evaluate_is_convenience(). */
struct error *evaluate_convenience_assignment(const struct evaluation *evaluation,
                                              const struct syntax_node *node, struct value *result);
struct error *evaluate_convenience_call(const struct evaluation *evaluation,
                                        const struct syntax_node *node, struct value *result);

/* Sets `is_read_as_contents` wherever a kept container's elements serve as well as the object. */
void evaluate_mark_contents(struct syntax_node *root);
