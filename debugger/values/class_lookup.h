/* What a name means in a C++ class, by the rules of hiding, dominance and ambiguity. */
#pragma once

#include "debugger/values/subobject.h"
#include "debugger/values/viewpoint.h"

struct class_finding {
    struct subobject place;      /* that declares the name */
    struct binding binding;      /* with a `problem` if the name is ambiguous */
    const struct member *member; /* for BINDING_FIELD */
};

/* `name` may be qualified. NULL if the class has no such member. */
const struct class_finding *class_find(struct viewpoint *view, struct type *class,
                                       const char *name);

/* The same, but only types count, as in front of `::`. */
const struct class_finding *class_find_type(struct viewpoint *view, struct type *class,
                                            const char *name);

/* Each of these gives a chain of overloads, or NULL. */
const struct binding *class_constructors(struct viewpoint *view, struct type *class);
const struct binding *class_destructor(struct viewpoint *view, struct type *class);
/* The conversion functions, inherited ones included. */
const struct binding *class_conversions(struct viewpoint *view, struct type *class);

/* Whether `name`, behind the class's own name and `::`, means its constructors. */
bool class_names_constructor(struct type *class, const char *name);

/* A parameter of the template that the class or function `instance` was made from. */
bool class_template_parameter(struct symbols *symbols, Dwarf_Die *instance, const char *name,
                              struct binding *result);

/* Binds the enumerator `name` of `enumeration`. */
bool class_enumerator(struct symbols *symbols, Dwarf_Die *enumeration, const char *name,
                      struct binding *result);

/* The same if `die` is an enumeration whose enumerators belong to the scope around it. */
bool class_unscoped_enumerator(struct symbols *symbols, Dwarf_Die *die, const char *name,
                               struct binding *result);

/* The member in which a lambda's class keeps the `this` that it captured, or NULL. */
const struct member *class_captured_this(struct type *closure);
