/* Complex numbers, and C's operators on them. */
#pragma once

#include "debugger/values/value.h"

bool complex_is(const struct value *value);

/* The complex type whose parts have the arithmetic type `part`. */
struct type *complex_type(struct type_pool *pool, struct type *part);

/* Any arithmetic value reads as a complex one. */
struct error *complex_read(const struct value *value, struct number_complex *result);
struct value complex_value(struct value_context *context, struct type *type,
                           struct number_complex number);

/* As in arithmetic.h, for the cases in which a complex number takes part. */
struct error *complex_convert(struct value *value, struct type *type);
struct error *complex_unary(enum operator_kind operation, struct value *value);
struct error *complex_binary(enum operator_kind operation, struct value *left,
                             const struct value *right);

/* Replaces the value with its real or imaginary part, which can be assigned to. */
struct error *complex_part(struct value *value, bool is_imaginary);
