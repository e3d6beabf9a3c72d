/* The tree of an expression, which the parser of each language builds. */
#pragma once

#include "debugger/values/arithmetic.h"
#include "debugger/values/lookup.h"

enum node_kind {
    NODE_INTEGER,
    NODE_REAL,
    NODE_STRING,
    NODE_NAME,
    NODE_REGISTER, /* any `$` name; `text` is what follows the first `$` */
    NODE_TYPE,     /* only as the operand of sizeof, or as a whole text */
    NODE_UNARY,
    NODE_BINARY,
    NODE_AND,
    NODE_OR,
    NODE_COMMA,
    NODE_CONDITIONAL,
    NODE_ASSIGN,
    NODE_UPDATE,      /* compound assignment, and prefix ++ and -- */
    NODE_POST_UPDATE, /* postfix ++ and -- */
    NODE_ADDRESS,
    NODE_DEREFERENCE,
    NODE_SIZEOF,
    NODE_CAST,
    NODE_MEMBER,
    NODE_INDEX,
    NODE_SLICE,  /* a[first..last] */
    NODE_REPEAT, /* first@count */
    NODE_CALL,
    NODE_OWN, /* an operation of one language; see `evaluate` */
};

struct evaluation;
struct lowered;
struct lowering;
struct syntax_node;

typedef struct error *syntax_evaluator(const struct evaluation *evaluation,
                                       const struct syntax_node *node, struct value *result);

typedef struct error *syntax_lowerer(struct lowering *lowering, const struct syntax_node *node,
                                     struct lowered *result);

struct syntax_node {
    syntax_evaluator *evaluate; /* if set, it takes the place of what C does for `kind` */
    const void *data;           /* for `evaluate` */
    syntax_lowerer *lower;      /* makes a probe do what `evaluate` does, or NULL if none can */
    enum node_kind kind;
    enum operator_kind operation;
    struct syntax_node *operands[3];
    struct syntax_node *next; /* a call's arguments start at operands[1] */
    struct type *type;
    __int128 integer;
    long double real;
    const char *text; /* a name, a string's bytes, or an operator's sign */
    size_t length;    /* of a string, without its NUL */
    struct binding *binding;
    bool is_read_as_contents; /* see kept_value_get() */
    bool through_pointer;     /* -> and not . */
};

struct syntax {
    struct type_pool types; /* also holds the nodes */
    struct syntax_node *root;
    struct syntax_node *statement; /* see expression_read_as_statement(); NULL if it is `root` */
    bool uses_frame; /* it names a local variable or parameter that lives in a frame */
    bool may_call;   /* evaluating it may run code in the target */
};

/* Parses in the language of `scope`. With no `scope`, names are left unbound. Release
 * `result->types` whether or not this fails. */
struct error *syntax_parse(const struct scope *scope, const char *text, struct syntax *result);
