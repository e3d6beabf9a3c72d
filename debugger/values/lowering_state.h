/* What the files that lower an expression share, and what a view needs to lower its own work. */
#pragma once

#include "debugger/values/evaluate.h"
#include "debugger/values/lowering.h"

struct lowering {
    struct probe_program *program;
    int depth; /* of the stack at the end of the program */
    struct scope scope;
    struct symbols_frame host; /* the function that holds the code, and is not inlined */
    struct value_context types, constants; /* nothing is read in the first, nor written in either */
};

enum lowered_place {
    LOWERED_VALUE,    /* it is on the stack, as lowering_make_value() describes */
    LOWERED_MEMORY,   /* its address is on the stack */
    LOWERED_VARIABLE, /* it is a part of `variable`, for which there is no code yet */
};

struct lowered {
    struct value typed; /* only its type, and its bits if it is a bit-field */
    enum lowered_place place;
    bool may_be_wild; /* the address comes from the program's data */
    Dwarf_Die variable;
    struct module *module; /* of the variable */
    uint64_t offset;       /* into the variable */
};

/* lowering_steps.c. Those that add a step return its index. */

size_t lowering_add(struct lowering *lowering, struct probe_step step);
size_t lowering_add_plain(struct lowering *lowering, enum probe_operation operation,
                          int64_t number);

/* Applies a binary operation to the top word and `number`. */
void lowering_apply(struct lowering *lowering, enum probe_operation operation, int64_t number);
void lowering_add_load(struct lowering *lowering, size_t size, bool may_be_wild);
void lowering_add_extension(struct lowering *lowering, unsigned bits, bool is_signed);
void lowering_add_address(struct lowering *lowering, const struct module *module, uint64_t linked);

/* Gives up unless the top word plus `shift`, taken with no sign, is below `limit`. */
void lowering_require_below(struct lowering *lowering, int64_t shift, int64_t limit);

/* For a binary operator. */
enum probe_operation lowering_operation(enum operator_kind operation);

/* Makes the jump at index `jump` lead to the next step that is added. */
void lowering_land(struct lowering *lowering, size_t jump);

/* The error for `what`, such as "a call", that no probe can do. */
struct error *lowering_refuse(const char *what);

/* lowering_places.c */

/* Makes `*operand` its part that `typed` describes, at `offset`. */
void lowering_select(struct lowering *lowering, struct lowered *operand, const struct value *typed,
                     uint64_t offset);

/* These change the place of `*operand` to LOWERED_MEMORY, and to LOWERED_VALUE. */
struct error *lowering_locate(struct lowering *lowering, struct lowered *operand);
struct error *lowering_load(struct lowering *lowering, struct lowered *operand);

/* Replaces a pointer, reference or array with what it leads to. */
struct error *lowering_follow(struct lowering *lowering, struct lowered *operand);

/* NODE_NAME, NODE_REGISTER, NODE_MEMBER and NODE_INDEX. */
struct error *lowering_place(struct lowering *lowering, const struct syntax_node *node,
                             struct lowered *result);

/* Pushes a scalar that the debugger can read now, and that never changes. */
struct error *lowering_constant(struct lowering *lowering, const struct value *value,
                                struct lowered *result);

/* lowering_locations.c */

/* Pushes the address of `size` bytes of a LOWERED_VARIABLE or, if it clears `*is_address`, those
 * bytes as the low part of a word. */
struct error *lowering_variable(struct lowering *lowering, const struct lowered *operand,
                                size_t size, bool *is_address);

/* Replaces an offset in the module's thread-local block with its address. */
struct error *lowering_thread_local(struct lowering *lowering, struct module *module);

/* lowering_texts.c */

/* NODE_BINARY with a string literal. */
struct error *lowering_text_comparison(struct lowering *lowering, const struct syntax_node *node);

/* Replaces the address of a text, and its length above that, with whether it equals `literal`. */
struct error *lowering_counted_text(struct lowering *lowering, const struct syntax_node *literal);

/* Whether the node calls strcmp, strncmp or $_streq. Of the first two, only the sign of the result
 * is right. */
bool lowering_is_text_call(const struct syntax_node *node);
struct error *lowering_text_call(struct lowering *lowering, const struct syntax_node *node);

/* lowering.c */

/* A reference stands for what it refers to. */
struct error *lowering_node(struct lowering *lowering, const struct syntax_node *node,
                            struct lowered *result);

/* Lowers what C does for the node's kind, whatever its `evaluate` is. */
syntax_lowerer lowering_as_in_c;

/* The result is a LOWERED_VALUE. */
struct error *lowering_scalar(struct lowering *lowering, const struct syntax_node *node,
                              struct lowered *result);

static inline struct lowered lowered_value(struct lowering *lowering, struct type *type)
{
    return (struct lowered){.typed = value_of_integer(&lowering->types, type, 0)};
}

static inline enum type_kind lowered_kind(const struct lowered *operand)
{
    return type_bare(operand->typed.type)->kind;
}
