/* What a name means in a scope. */
#pragma once

#include "debugger/values/scope.h"
#include "debugger/values/type.h"

enum binding_kind {
    BINDING_LOCAL,    /* a variable or parameter that lives in a frame */
    BINDING_MEMBER,   /* of `this`; the binding describes the parameter `this` */
    BINDING_VARIABLE, /* global, static or thread-local */
    BINDING_FUNCTION,
    BINDING_ENUMERATOR,
    BINDING_TYPE,
    BINDING_FIELD,     /* a data member, with no object */
    BINDING_NAMESPACE, /* only as a step of a lookup */
    BINDING_SUPPLIED,  /* by a scope's `names`, whose owner also evaluates it */
    BINDING_UNBOUND,   /* a function that only the arguments of its call can lead to */
};

/* Holds no address of the process, and so outlives it. */
struct binding {
    enum binding_kind kind;
    struct symbols *symbols; /* of `die`; NULL without debug information */
    Dwarf_Die die;
    Dwarf_Die enumeration;

    /* Set where an ELF symbol gives the address, and `die` at most the type. */
    struct symbols *definer;
    struct symbols_symbol symbol;

    /* For what a function declares: the function, and the address that it was seen from. */
    const struct symbols_function *function;
    uint64_t address;
    Dwarf_Die host; /* the function around that one which declares it; else zeroed */

    /* For C++. What these point to lives in the pool of types. */
    const char *problem;          /* why the name cannot be used, as that it is ambiguous */
    const struct binding *next;   /* the next overload */
    struct type *holder;          /* the class that declares a member */
    const struct binding *member; /* what a BINDING_MEMBER names */
    bool is_captured;             /* the parameter is a lambda, which holds the source's `this` */
    const char *path;             /* of a namespace */
};

/* Looks in the blocks of the function, in `this`, in the enclosing and used namespaces, in the
 * file, in its module, and then in the other modules. `name` may be qualified with `::`. From
 * inside a function, a variable that a system library does not export needs a leading `::`, as
 * does an enumerator of it in lower case. */
bool lookup_name(const struct scope *scope, struct type_pool *types, const char *name,
                 struct binding *result);

/* The same for a structure, union, class or enumeration. */
bool lookup_tag(const struct scope *scope, struct type_pool *types, const char *name,
                struct binding *result);

/* The definition of the structure `declaration`, which is in `symbols`. */
bool lookup_definition(struct process *process, struct symbols *symbols, Dwarf_Die *declaration,
                       struct binding *result);

/* Binds a variable or function, following a mere declaration to its symbol. */
struct binding lookup_entry(struct process *process, struct symbols *symbols, Dwarf_Die *die);

/* The variable `name` that is visible at `address` in `function`. */
bool lookup_local(Dwarf_Die *function, uint64_t address, const char *name, Dwarf_Die *result);

/* The first member or method `name` of a class or of its bases, and the class that declares it. */
bool lookup_in_class(struct type *type, const char *name, struct type **holder, Dwarf_Die *result);
