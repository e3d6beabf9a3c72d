/* The choice among C++ functions of one name. */
#pragma once

#include "debugger/values/implicit_conversion.h"

/* The manual states this. */
enum { OVERLOAD_MAX_ARGUMENTS = 32 };

typedef ARRAY(const struct binding *) overload_array;

struct overload_call {
    struct viewpoint *view;
    const char *name;
    const struct value *object; /* or NULL */
    const struct value *arguments;
    size_t count;
    struct type *class; /* in which the methods were found */
    bool is_operator;   /* a function that is no method takes the object as its first argument */
};

/* Appends those of a chain that are not there yet. Accepts NULL. */
void overload_add(overload_array *candidates, const struct binding *chain);

/* Appends what argument-dependent lookup finds. */
void overload_add_associated(overload_array *candidates, const struct overload_call *call);

/* Sets `*chosen` to the best of the candidates that need no conversion worse than `worst`, or to
 * NULL if there is none. Fails if several are as good. */
struct error *overload_choose(const struct overload_call *call, const overload_array *candidates,
                              enum conversion_rank worst, const struct binding **chosen);

/* The same, with a cast as the last resort; and it fails if there is none. */
struct error *overload_require(const struct overload_call *call, const overload_array *candidates,
                               const struct binding **chosen);

/* Appends the methods `call->name` of the object's class, and sets `call->class`. */
struct error *overload_add_methods(overload_array *candidates, struct overload_call *call);

/* The error for a name that stands for all of `chain` where one function is needed. */
struct error *overload_needs_signature(struct viewpoint *view, const char *name,
                                       const struct binding *chain);
