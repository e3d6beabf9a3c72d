/* GNU C's vectors, whose operators apply to each lane. */
#pragma once

#include "debugger/values/value.h"

static inline bool lanes_is_vector(const struct value *value)
{
    return type_bare(value->type)->is_vector;
}

/* These are as their namesakes in arithmetic.h. One operand of a binary operator may be a scalar.
 */
struct error *lanes_load(struct value *value);
struct error *lanes_convert(struct value *value, struct type *type);
struct error *lanes_unary(enum operator_kind operation, struct value *value);
struct error *lanes_binary(enum operator_kind operation, struct value *left, struct value right);
