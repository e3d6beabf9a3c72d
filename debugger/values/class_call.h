/* Calls of C++ functions, methods and constructors, and the passing of their arguments. */
#pragma once

#include "debugger/values/evaluate.h"
#include "debugger/values/overload.h"

/* Evaluates an argument. The name of overloaded functions gives a value that has `overloads`. */
struct error *class_call_argument(const struct evaluation *evaluation,
                                  const struct syntax_node *node, struct value *result);

/* Replaces such a value with the function that `type` can take. Leaves any other alone. */
struct error *class_call_select(const struct evaluation *evaluation, struct value *value,
                                struct type *type);

/* Each of these two leaves `*is_done` false if the callee is not C++'s to call. */
struct error *class_call_named(const struct evaluation *evaluation, struct overload_call *call,
                               const struct binding *binding, bool *is_done, struct value *result);
struct error *class_call_method(const struct evaluation *evaluation, struct overload_call *call,
                                bool *is_done, struct value *result);

/* Calls a function that has been chosen, through the object's table if it is virtual. */
struct error *class_call_chosen(const struct evaluation *evaluation,
                                const struct overload_call *call, const struct binding *function,
                                struct value *result);

/* Calls `code`, which has a signature. The object, if it needs one, is of its class already. */
struct error *class_call_code(const struct evaluation *evaluation, const struct overload_call *call,
                              const struct value *code, struct value *result);

/* Calls a pointer to a function, or an object that has `operator()`. */
struct error *class_call_value(const struct evaluation *evaluation, struct overload_call *call,
                               const struct value *callee, struct value *result);

/* Makes a temporary object of `class` from the call's arguments. */
struct error *class_call_construct(const struct evaluation *evaluation, struct overload_call *call,
                                   struct type *class, struct value *result);

/* Applies the function of a CONVERSION_USER to the value. */
struct error *class_call_conversion(const struct evaluation *evaluation,
                                    const struct conversion *conversion, struct value *value);
