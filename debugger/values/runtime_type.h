/* Types that are only known at run time: arrays and strings whose bounds lie in a frame or in a
 * descriptor, and structures that hold such arrays. They are marked `is_variable` until they have
 * been completed for one object at one moment. */
#pragma once

#include "debugger/values/value.h"

/* The problems of a value that has no storage; compare them with value_problem(). */
extern const char runtime_not_allocated[], runtime_not_associated[], runtime_bad_bounds[];

/* A copy of `type` with the lengths and offsets of the context's frame. A length that cannot be
 * found leaves its array incomplete. */
struct type *runtime_type(struct type *type, struct type_pool *pool,
                          const struct location_context *place);

/* Completes the type of a variable or member, and follows its descriptor to the elements. */
void runtime_complete(struct value *value, const struct location_context *place);

/* Whether the bare type is an array whose object is a descriptor of where the elements are. */
bool runtime_has_descriptor(struct type *type);

/* The same, with the DWARF attribute such as DW_AT_allocated. */
bool runtime_array_has(struct type *type, unsigned attribute);

/* Makes `*value` the array of `element` whose first element is at `address`. `lower` has the first
 * index of each dimension. The innermost dimension comes first. */
void runtime_make_array(struct value *value, struct type *element, uint64_t address,
                        const struct value_strides *strides, const int64_t *lower);

/* The number that an attribute such as a bound stands for. */
bool runtime_number(const struct location_context *place, Dwarf_Attribute *attribute,
                    int64_t *result);
