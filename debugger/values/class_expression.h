/* The operations of C++ that C lacks. The parser calls the `bind` functions on a node whose
 * operands are complete, and they set its `evaluate` if C's meaning will not do. */
#pragma once

#include "debugger/values/evaluate.h"

/* class_operator.c */

/* A context in which to learn the type of a node while it is being parsed. */
struct value_context class_probing_context(struct type_pool *types);

/* Looks for an overload of the operator `sign`, and else converts operands that are objects. */
void class_bind_operator(struct type_pool *types, struct syntax_node *node, const char *sign);

/* Makes a node that is an object give its truth instead, by its `operator bool`. */
void class_bind_condition(struct type_pool *types, struct syntax_node **node);

/* Gives a comparison the type `bool`, where C has `int`. For where the type makes a difference. */
void class_bind_truth_type(struct type_pool *types, struct syntax_node **node);

/* class_cast.c */

/* For NODE_CAST. Its `text` is the keyword, or NULL for a cast in C's form. */
struct error *class_cast(const struct evaluation *evaluation, const struct syntax_node *node,
                         struct type *type, struct value *value);

syntax_evaluator class_evaluate_construction; /* `type(arguments)`; they start at operands[1] */
syntax_evaluator class_evaluate_move;         /* std::move */
syntax_evaluator class_evaluate_typeid;
syntax_evaluator class_evaluate_alignof;

/* Answers name(), == and != of a std::type_info, whose code is inlined. */
struct error *class_type_information(const char *name, const struct value *object,
                                     const struct value *other, bool *is_done,
                                     struct value *result);

/* The type of an expression, as decltype has it. */
struct error *class_declared_type(struct type_pool *types, const struct syntax_node *node,
                                  bool is_in_parentheses, struct type **result);

/* class_member.c */

/* The member `name` of a C++ object. */
struct error *class_member(const struct evaluation *evaluation, const struct value *object,
                           const char *name, bool *is_found, struct value *result);

/* A name that is bound to C++ functions, or to a member with no object. */
syntax_evaluator class_evaluate_name;
syntax_evaluator class_evaluate_member_address; /* `&Class::member` */
syntax_evaluator class_evaluate_applied;        /* `.*` and `->*` */

/* The same, and for a method also what it is to be called on. */
struct error *class_apply_member(const struct evaluation *evaluation,
                                 const struct syntax_node *node, struct value *object,
                                 struct value *result);
