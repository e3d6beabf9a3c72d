/* C's conversions and operators. */
#pragma once

#include "debugger/values/value.h"

enum operator{
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_REMAINDER,
    OPERATOR_AND,
    OPERATOR_OR,
    OPERATOR_XOR,
    OPERATOR_SHIFT_LEFT,
    OPERATOR_SHIFT_RIGHT,
    OPERATOR_COMPLEMENT,
    OPERATOR_NOT,
    OPERATOR_EQUAL, /* from here on, comparisons */
    OPERATOR_UNEQUAL,
    OPERATOR_LESS,
    OPERATOR_AT_MOST,
    OPERATOR_GREATER,
    OPERATOR_AT_LEAST,
};

/* Each of these replaces `*value`, or `*left`, with its result. */

/* Reads a scalar now, so that later writes leave it alone; an array or function gives a pointer. */
struct error *arithmetic_load(struct value *value);

/* Converts as a cast does. */
struct error *arithmetic_convert(struct value *value, struct type *type);

/* Converts one branch of `?:` to the type that it shares with the other, which is not read. */
struct error *arithmetic_balance(struct value *value, const struct value *other);

struct error *arithmetic_unary(enum operator operator, struct value * value);
struct error *arithmetic_binary(enum operator operator, struct value * left, struct value right);

struct error *arithmetic_test(struct value value, bool *is_true);
struct value arithmetic_truth(struct value_context *context, bool is_true);
