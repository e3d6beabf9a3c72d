/* The evaluation of an expression's tree. */
#pragma once

#include "debugger/values/expression_tree.h"

struct convention_argument;

struct evaluation {
    struct value_context *context;
    const struct frame *frame; /* NULL without a thread */
    bool forbids_calls;        /* data is read, but only to find a type */
};

/* A reference stands for what it refers to, here as in C++. */
struct error *evaluate_node(const struct evaluation *evaluation, const struct syntax_node *node,
                            struct value *result);

/* The same, but a reference stays one. */
struct error *evaluate_as_declared(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result);

/* The same as evaluate_node(), but nothing is read, written or called. */
struct error *evaluate_type_only(const struct evaluation *evaluation,
                                 const struct syntax_node *node, struct value *result);

struct error *evaluate_member_of(const struct evaluation *evaluation, const struct value *object,
                                 const char *name, struct value *result);

/* For NODE_MEMBER, and a name that is a member of `this`: the structure that it is part of. */
struct error *evaluate_holder(const struct evaluation *evaluation, const struct syntax_node *node,
                              struct value *result);

/* Replaces a pointer, array, smart pointer or iterator with what it leads to. */
struct error *evaluate_target(struct value *value);

/* elements.c */

/* NODE_INDEX, NODE_SLICE and NODE_REPEAT. */
struct error *evaluate_element(const struct evaluation *evaluation, const struct syntax_node *node,
                               struct value *result);
struct error *evaluate_slice(const struct evaluation *evaluation, const struct syntax_node *node,
                             struct value *result);
struct error *evaluate_repeat(const struct evaluation *evaluation, const struct syntax_node *node,
                              struct value *result);
/* NODE_BINARY with a string literal. A literal has no address, so == and != compare text. */
struct error *evaluate_text_comparison(const struct evaluation *evaluation,
                                       const struct syntax_node *node, struct value *result);

/* evaluate_call.c */

/* Evaluates NODE_CALL. `assumed`, unless NULL, is the result type if none is known. */
struct error *evaluate_call(const struct evaluation *evaluation, const struct syntax_node *node,
                            struct type *assumed, struct value *result);

/* The code that a call of `function` goes to. */
struct error *evaluate_function(const struct evaluation *evaluation, const struct binding *function,
                                struct value *result);

/* Fails unless the evaluation may call the target. Notes that it does. */
struct error *evaluate_check_call(const struct evaluation *evaluation);

/* Calls the code at `function`, whose result has `type`. */
struct error *evaluate_in_target(const struct evaluation *evaluation, uint64_t function,
                                 struct type *type, const struct convention_argument *arguments,
                                 size_t count, struct value *result);

/* Calls the C++ function `name`, such as "operator<", on `*object` and `operand`, which may be
 * NULL, and replaces `*object` with the result. `*found` tells whether its class has one. */
struct error *evaluate_operator(const struct evaluation *evaluation, const char *name,
                                struct value *object, const struct value *operand, bool *found);

/* Replaces a string literal with a pointer to a copy from the target's malloc. */
struct error *evaluate_lasting_string(const struct evaluation *evaluation, struct value *string);
