/* What a name means in C++: in blocks, lambdas, classes and namespaces, from the inside out. */
#pragma once

#include "debugger/values/namespace_search.h"

/* Looks no further than `reach`, and prefers what is nearer. `name` may be qualified, also by a
 * function, and may have template arguments in any spelling. It never binds a namespace. */
bool scoped_lookup(struct viewpoint *view, const char *name, enum scoped_wanted wanted,
                   enum scoped_reach reach, struct binding *result);

/* The class that `qualifier` names behind the `.` of an object of type `class`, or NULL. */
struct type *scoped_lookup_class(struct viewpoint *view, struct type *class, const char *qualifier);

/* The functions `name` of the namespaces that are associated with an argument's type, or NULL. */
const struct binding *scoped_lookup_by_argument(struct viewpoint *view, const char *name,
                                                struct type *type);
