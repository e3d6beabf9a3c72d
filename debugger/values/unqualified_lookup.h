/* The parts of scoped_lookup() that depend on the function that a name is seen from. */
#pragma once

#include "debugger/values/class_lookup.h"
#include "debugger/values/namespace_search.h"

/* Looks in each enclosing scope in turn. */
bool unqualified_lookup(struct namespace_search *search, struct binding *result);

/* Binds a member that was found in `class`: as a member of `this`, if it needs an object and `this`
 * is one of that class. */
struct binding unqualified_lookup_member(struct viewpoint *view, struct type *class,
                                         const struct binding *member);

/* A static variable or type of the function `function`, in any of its blocks. */
bool unqualified_lookup_static(struct viewpoint *view, const char *function, const char *name,
                               struct binding *result);
