/* Rust's expressions. A value that has no type of the program's yet, such as `Some(5)` or `(1, 2)`,
 * is a made-up structure until rust_coerce() gives it the layout that its use asks for. */
#pragma once

#include "debugger/languages/c_parser.h"
#include "debugger/languages/rust.h"
#include "debugger/values/evaluate.h"

enum { RUST_MOST_ARGUMENTS = 32, RUST_MOST_DEREFS = 32, RUST_MOST_BUILT_BYTES = 1 << 20 };

/* rust_tokens.c. These return NULL, and consume nothing, if no such thing comes next. */

struct syntax_node *rust_parse_literal(struct c_parser *parser);
const char *rust_parse_identifier(struct c_parser *parser);

/* rust_paths.c */

/* In an expression, generic arguments need a `::` in front of them. */
const char *rust_parse_path(struct c_parser *parser, bool is_type);
struct type *rust_parse_type(struct c_parser *parser);
/* The type that a path names, or NULL with no error. */
struct type *rust_type_at_path(struct c_parser *parser, const char *path);

/* rust_items.c */

typedef ARRAY(struct binding) rust_item_array;

/* Appends the functions, statics or types that `path` can mean in `scope`. There are several if it
 * is generic or ambiguous. `kinds` is a mask of symbols_entry_kind. */
void rust_find_items(const struct scope *scope, const char *path, unsigned kinds,
                     rust_item_array *result);
/* Appends the functions called `name`, which may have generic arguments, that take a `self`. */
void rust_find_methods(struct process *process, const char *name, rust_item_array *result);
bool rust_is_trait_method(const struct binding *function);
struct error *rust_ambiguous(const char *path, const struct binding *items, size_t count);

/* rust_operators.c */

syntax_evaluator rust_evaluate_unary, rust_evaluate_binary, rust_evaluate_logical,
    rust_evaluate_cast, rust_evaluate_assignment;

struct value rust_number(struct value_context *context, const char *type, __int128 number);
/* An integer with no suffix. `is_signed` tells how to read `number`. */
struct value rust_untyped(struct value_context *context, __int128 number, bool is_signed);
/* Whether `type` can hold the integer `number`, which has the type `own`. */
bool rust_fits(__int128 number, struct type *own, struct type *type);
/* Replaces `*left` with the result. */
struct error *rust_apply(enum operator_kind operation, struct value *left, struct value right);

/* rust_lowering.c */

/* What makes a probe do the work of `evaluate`, or NULL. */
syntax_lowerer *rust_lowerer_of(syntax_evaluator *evaluate);

/* rust_compare.c */

enum rust_comparison {
    RUST_EQUALITY,
    RUST_KEY_EQUALITY, /* also of structures, whose own `eq` may differ */
    RUST_ORDER,
};

enum { RUST_UNORDERED = 2 };

/* Sets `*order` to -1, 0, 1 or RUST_UNORDERED. Only RUST_ORDER tells unequal values apart. */
struct error *rust_compare(enum rust_comparison how, struct value left, struct value right,
                           int *order);
/* Searches a container for `key`. Of a map, `*result` is the mapped value. */
struct error *rust_search(struct viewed *viewed, const struct value *key, bool *is_found,
                          struct value *result);

/* rust_places.c */

syntax_evaluator rust_evaluate_field, rust_evaluate_index, rust_evaluate_dereference,
    rust_evaluate_borrow;

/* As rust_deref(), and also through raw pointers and the results of `&`. */
struct error *rust_step_inward(struct value *value, bool *has_moved);
/* Every step of Deref, also through the results of `&`. */
struct error *rust_unwrap(struct value *value);
struct error *rust_read_index(struct value value, uint64_t *index);

/* rust_construct.c */

/* The fields of a record are the list at operands[1], each with its name and one operand. */
syntax_evaluator rust_evaluate_record, rust_evaluate_array, rust_evaluate_repeat;

/* `Some(*value)`, or `None` if that is NULL. */
struct error *rust_option(struct value_context *context, const struct value *value,
                          struct value *result);

/* rust_coerce.c */

struct rust_coercion {
    const struct evaluation *evaluation;
    bool is_lasting; /* what the result refers to must outlive the expression */
    bool may_move;   /* the program never sees the result, so it may own what another owns */
};

struct error *rust_coerce(const struct rust_coercion *how, struct value *value, struct type *type);
/* A pointer of the thin or wide type `pointer` to `target`, which is in memory. */
struct error *rust_point_to(const struct value *target, struct type *pointer, struct value *result);

/* rust_methods.c */

struct rust_call {
    const struct evaluation *evaluation;
    const char *name;
    struct value arguments[RUST_MOST_ARGUMENTS]; /* the first may be the receiver */
    size_t count;
    enum rust_abi abi; /* of a function that is called through a pointer */
};

/* Answers an everyday method of the library's types with no code in the target. */
struct error *rust_answer_method(const struct rust_call *call, bool *is_answered,
                                 struct value *result);

bool rust_has_answer(const char *name); /* for any receiver */

/* rust_call.c */

syntax_evaluator rust_evaluate_call, rust_evaluate_method, rust_evaluate_instances;

/* rust_convention.c */

/* `entry` describes the function, or is NULL if only a pointer to it is known. */
struct error *rust_call_code(const struct rust_call *call, const struct value *function,
                             Dwarf_Die *entry, struct value *result);
