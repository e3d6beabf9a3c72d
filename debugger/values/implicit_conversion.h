/* C++'s implicit conversion sequences, and which of two is better. */
#pragma once

#include "debugger/values/value.h"
#include "debugger/values/viewpoint.h"

enum conversion_rank {
    CONVERSION_EXACT,
    CONVERSION_PROMOTION,
    CONVERSION_STANDARD,
    CONVERSION_USER,
    CONVERSION_ELLIPSIS,
    /* C++ has neither of these two. They serve only if no overload is viable without them. */
    CONVERSION_UNQUALIFIED, /* drops a qualifier, or binds the wrong kind of reference */
    CONVERSION_FORCED,      /* takes a cast, as from a number to a pointer */
    CONVERSION_NONE,
};

struct conversion {
    enum conversion_rank rank;
    enum conversion_rank standard_rank; /* without the function of CONVERSION_USER */
    const struct binding *function;     /* that one; NULL for a string that is made from text */
    bool is_ambiguous;                  /* several such functions are as good */

    struct type *result;        /* NULL behind `...`, and for a method that has no object */
    struct type *base;          /* the class, or void, that a class or its pointer becomes */
    bool is_pointer_test;       /* from a pointer to bool */
    bool is_to_underlying;      /* from an enumeration to the type that it is declared with */
    bool adds_qualifiers;       /* to what a pointer points to */
    bool is_reference;          /* `result` is what a reference refers to */
    bool tells_rvalues;         /* the kind of reference counts */
    bool is_rvalue_binding;     /* && to an rvalue */
    unsigned object_qualifiers; /* of a method */
};

enum conversion_allowed { ALLOW_STANDARD, ALLOW_IMPLICIT, ALLOW_EXPLICIT };

struct conversion conversion_find(struct viewpoint *view, const struct value *value,
                                  struct type *type, enum conversion_allowed allowed);

/* That of an object to the `this` of a method that counts as a member of `class`. */
struct conversion conversion_of_object(const struct value *object, struct type *class,
                                       const struct signature *method);

/* Negative if `a` is better, positive if `b` is. */
int conversion_compare(const struct conversion *a, const struct conversion *b);

/* The one scalar type that a class converts to implicitly, or NULL. */
struct type *conversion_scalar_type(struct viewpoint *view, struct type *class);

bool conversion_is_rvalue(const struct value *value);
bool conversion_is_null(const struct value *value);
unsigned conversion_qualifiers(const struct value *value);

/* Among `overloads`, the function that a pointer, reference or pointer to member can take. */
const struct binding *conversion_select(struct viewpoint *view, const struct binding *overloads,
                                        struct type *type);

struct type *conversion_function_type(struct viewpoint *view, const struct binding *function);
