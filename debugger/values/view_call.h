/* Methods and operators that are answered from a view, with no code in the target. */
#pragma once

#include "debugger/values/value_view.h"

/* Sets `call->is_answered` if a view of the object, or of a base class, has the method. */
struct error *view_call_method(const struct value *object, struct view_call *call);

/* The same for `*left SIGN right`. If `*is_answered`, `*left` is the result. */
struct error *view_call_operator(const char *sign, struct value *left, const struct value *right,
                                 bool *is_answered);

/* Replaces an object whose view can be tested with a bool, and leaves any other value alone. */
struct error *view_call_truth(struct value *value);

/* Replaces an object that has no view with its base class that has one, unless a class in between
 * declares `name`. */
void view_call_find_base(struct value *object, const char *name);

/* For a view's `method`. `names` are separated by spaces. The answers all return NULL. */
bool view_call_is(const struct view_call *call, const char *names, size_t argument_count);
struct error *view_call_answer(struct view_call *call, struct value result);
struct error *view_call_answer_size(struct view_call *call, const struct viewed *viewed,
                                    uint64_t size);
struct error *view_call_answer_bool(struct view_call *call, const struct viewed *viewed,
                                    bool is_true);

/* Answers a comparison operator from an `order` that is negative, zero or positive. */
struct error *view_call_answer_order(struct view_call *call, const struct viewed *viewed,
                                     int order);
bool view_call_is_comparison(const struct view_call *call);

/* Reads an index, and checks that it is one of `count` from `first` on. */
struct error *view_call_position(const struct value *index, int64_t first, uint64_t count,
                                 uint64_t *position);

/* view_keys.c */

/* Whether view_keys_find() can compare the keys of this set or map with `key`. */
bool view_keys_are_comparable(const struct viewed *viewed, const struct value *key);

/* Counts the elements that have `key`, and finds the first of them. */
struct error *view_keys_find(struct viewed *viewed, const struct value *key, uint64_t *count,
                             struct value *element);

/* What a map holds under `key`. */
struct error *view_keys_mapped(struct viewed *viewed, const struct value *key,
                               struct value *mapped);
