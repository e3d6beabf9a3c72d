/* C++'s pointers to data members and to methods. */
#pragma once

#include "common/buffer.h"
#include "debugger/values/evaluate.h"

struct type *member_pointer_type(struct type *class, struct type *member);

/* `&Class::member`, for a BINDING_FIELD or a method. */
struct error *member_pointer_make(const struct evaluation *evaluation, const struct binding *member,
                                  struct value *result);

/* Converts as a cast does, where the value or `type` is a pointer to a member. */
struct error *member_pointer_convert(struct value *value, struct type *type);

/* `==` or `!=`, where at least one operand is a pointer to a member. */
struct error *member_pointer_compare(enum operator_kind operation, struct value *left,
                                     struct value right);

/* `object.*pointer`. For a method, `*object` becomes what it takes as `*this`. */
struct error *member_pointer_apply(struct value *object, const struct value *pointer,
                                   struct value *result);

struct error *member_pointer_append(struct buffer *out, const struct value *pointer);
