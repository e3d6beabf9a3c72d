/* A copy of a value that outlasts its expression and its process. */
#pragma once

#include "debugger/values/value.h"

struct kept_value;

/* Copies up to `most_bytes` of the value, and its type into `types`. What is left out, or cannot be
 * read, is missing from the copy. With `has_address`, the copy answers `&` as the value did. */
struct kept_value *kept_value_create(const struct value *value, struct type_pool *types,
                                     size_t most_bytes, bool has_address);
void kept_value_destroy(struct kept_value *kept); /* Accepts NULL. */

/* A type of `pool` that is the same as `type`, and does not depend on it. Accepts NULL. */
struct type *kept_value_copy_type(struct type_pool *pool, struct type *type);

/* The memory that it takes. */
size_t kept_value_size(const struct kept_value *kept);

/* The result does not depend on `kept`. With `as_contents`, a string or vector gives the array of
 * the elements that it had, since the object itself only points to them. */
struct value kept_value_get(const struct kept_value *kept, struct value_context *context,
                            bool as_contents);
