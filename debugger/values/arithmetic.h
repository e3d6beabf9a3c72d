/* C's conversions and operators. */
#pragma once

#include "debugger/values/number.h"
#include "debugger/values/value.h"

/* Each of these replaces `*value`, or `*left`, with its result. */

/* Reads a scalar now, so that later writes leave it alone; an array or function gives a pointer. */
struct error *arithmetic_load(struct value *value);

/* Converts as a cast does. */
struct error *arithmetic_convert(struct value *value, struct type *type);

/* Converts one branch of `?:` to the type that it shares with the other, which is not read. */
struct error *arithmetic_balance(struct value *value, const struct value *other);

struct error *arithmetic_unary(enum operator_kind operation, struct value *value);
struct error *arithmetic_binary(enum operator_kind operation, struct value *left,
                                struct value right);

struct error *arithmetic_test(struct value value, bool *is_true);
struct value arithmetic_truth(struct value_context *context, bool is_true);
