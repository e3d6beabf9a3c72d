/* What C++ tells apart in types: qualifiers, `long` from `long long`, and the parameters of a
 * function. */
#pragma once

#include "debugger/values/type.h"

enum { QUALIFIER_CONST = 1, QUALIFIER_VOLATILE = 2 };

struct signature {
    struct type **parameters; /* those that a caller writes */
    size_t count;
    bool is_variadic;
    bool has_this;
    unsigned qualifiers;             /* of `*this` */
    bool needs_lvalue, needs_rvalue; /* the method is marked & or && */
};

/* NULL unless the type is a function whose parameters are known. */
const struct signature *type_signature(struct type *type);
bool type_same_parameters(const struct signature *a, const struct signature *b);

unsigned type_qualifiers(struct type *type);
struct type *type_qualified(struct type *type, unsigned qualifiers);
struct type *type_reference_to(struct type *target, bool is_rvalue);

/* What a reference refers to; any other type itself. */
struct type *type_referred(struct type *type);
bool type_is_rvalue_reference(struct type *type);
bool type_is_nullptr(struct type *type);

/* Whether it is a class, or a class or enumeration, of a language that has overloading. */
bool type_is_class(struct type *type);
bool type_may_overload(struct type *type);

/* Whether it is the class of a lambda. */
bool type_is_closure(struct type *type);

/* Whether the name involves an anonymous namespace, and so means another type in each unit. */
bool type_name_is_private(const char *name);

/* Whether they are one type, but for typedefs and their outermost qualifiers. */
bool type_same(struct type *a, struct type *b);

/* The type that integral promotion gives an enumeration. */
struct type *type_promoted_enumeration(struct type *type);
