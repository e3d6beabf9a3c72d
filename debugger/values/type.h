/* The target's types, read from debug information as far as they are looked at. */
#pragma once

#include "common/table.h"
#include "debugger/values/location.h"
#include "debugger/values/number.h"

struct language;
struct signature;
struct viewpoint;
struct value_view;

enum type_kind {
    TYPE_VOID,
    TYPE_UNKNOWN, /* of a symbol that has no debug information */
    TYPE_OPAQUE,  /* bytes that cdbx cannot interpret */
    TYPE_BOOL,
    TYPE_INTEGER,
    TYPE_ENUM,
    TYPE_FLOAT,
    TYPE_COMPLEX,
    TYPE_POINTER,
    TYPE_REFERENCE,
    TYPE_ARRAY,
    TYPE_STRUCT, /* also a union or a class */
    TYPE_FUNCTION,
    TYPE_TYPEDEF,
    TYPE_QUALIFIED,
    TYPE_MEMBER_POINTER,
};

/* Each unsigned type follows its signed one. */
enum type_builtin {
    BUILTIN_VOID,
    BUILTIN_UNKNOWN,
    BUILTIN_BOOL,
    BUILTIN_CHAR,
    BUILTIN_SIGNED_CHAR,
    BUILTIN_UNSIGNED_CHAR,
    BUILTIN_SHORT,
    BUILTIN_UNSIGNED_SHORT,
    BUILTIN_INT,
    BUILTIN_UNSIGNED,
    BUILTIN_LONG,
    BUILTIN_UNSIGNED_LONG,
    BUILTIN_LONG_LONG,
    BUILTIN_UNSIGNED_LONG_LONG,
    BUILTIN_INT128,
    BUILTIN_UNSIGNED_INT128,
    BUILTIN_FLOAT,
    BUILTIN_DOUBLE,
    BUILTIN_LONG_DOUBLE,
    BUILTIN_COUNT,
};

/* Owns types. A zeroed one is empty. */
struct type_pool {
    struct arena memory;
    struct process *process; /* where the definitions of incomplete types are looked for */
    struct table by_die;
    struct type *builtins[BUILTIN_COUNT];
    struct viewpoint *viewpoints;
    struct type_pool *adopted; /* see type_pool_adopt() */
};

struct member {
    const char *name; /* NULL for a base class or an anonymous member */
    struct type *type;
    uint64_t bit_offset;
    unsigned bit_size; /* 0 unless it is a bit-field */
    bool is_base;
    bool is_virtual; /* a base whose offset the object's table gives */
    bool is_static;
    bool is_hidden;           /* the compiler's own, and not listed */
    bool has_variable_offset; /* it depends on a frame, and is not part of `bit_offset` yet */
    Dwarf_Die die;
};

typedef ARRAY(struct member) member_array;

struct type {
    enum type_kind kind;
    struct type_pool *pool;
    const struct language *language; /* NULL for what C's operators and keywords have made */
    const char *name;                /* also the word of a qualifier, and & or && */
    uint64_t size;                   /* see type_size() */
    struct type *target;             /* pointed to, element, result, underlying or qualified type */
    struct type *holder;             /* the class of a pointer to a member */
    bool is_signed;
    bool is_character;
    bool is_quad;    /* IEEE binary128, which `long double` need not be */
    bool is_decimal; /* a float; see decimal.h */
    bool is_vector;  /* an array that is passed in a vector register */
    bool is_object;  /* a pointer that stands for a Python object, and never for its address */
    bool is_incomplete;
    bool has_known_layout; /* it is incomplete, but a view can read it and has given its size */

    uint64_t count; /* of an array's elements, unless it is incomplete */
    int64_t first_index;
    bool is_counted;  /* indexes are checked against `count`, and a NUL does not end the text */
    bool is_string;   /* an array of characters that its language treats as one value */
    bool is_deferred; /* a string whose length is set when it is allocated */

    /* See runtime_type.h. */
    bool is_variable;     /* it depends on a frame or a descriptor, or is made from such a type */
    bool was_variable;    /* it is the completed form of such a type */
    bool has_lost_layout; /* an array in which no element can be found */
    bool is_size_lost;    /* a structure in which only some members can be found */
    Dwarf_Die array_die;  /* set in the outermost dimension of an array */
    uint64_t descriptor_address; /* of the array that the type was completed for, or 0 */

    struct symbols *symbols; /* NULL unless it has a `die` */
    Dwarf_Die die;           /* for an array, its subrange */

    /* Private. */
    struct type *pointer;
    struct type *definition;
    struct type *promoted;
    const struct signature *signature;
    const struct value_view *view; /* see value_view_of_type() */
    bool has_sought_view;
    member_array members; /* its items are NULL until they are read */
};

void type_pool_deinit(struct type_pool *pool);
/* Releases the empty pool `other` together with `pool`, in whose memory it may lie. */
void type_pool_adopt(struct type_pool *pool, struct type_pool *other);

struct type *type_create(struct type_pool *pool, const struct type *description);
struct type *type_builtin(struct type_pool *pool, enum type_builtin which);
struct type *type_integer(struct type_pool *pool, uint64_t size, bool is_signed);
struct type *type_pointer_to(struct type *target);
struct type *type_array_of(struct type_pool *pool, struct type *element, uint64_t count);
/* An array that holds exactly `count` elements; see `is_counted`. */
struct type *type_counted_array(struct type_pool *pool, struct type *element, uint64_t count);
/* Refuses an array that the user asks for if no address space could hold it. */
struct error *type_check_array(struct type *element, uint64_t count);

/* The type that `die` is, or that a function `die` has; and the type that DW_AT_type names. */
struct type *type_from_die(struct type_pool *pool, struct symbols *symbols, Dwarf_Die *die);
struct type *type_of_die(struct type_pool *pool, struct symbols *symbols, Dwarf_Die *die);

/* Whether an attribute such as a bound is a plain number. */
bool type_attribute_is_constant(Dwarf_Attribute *attribute, int64_t *result);
/* The upper bound, count or length of an array that has a `die`; NULL if it has none. */
Dwarf_Attribute *type_array_bound(struct type *array, Dwarf_Attribute *result);
/* Gives the array the `count` that follows when that attribute is `number`. */
void type_set_array_bound(struct type *array, Dwarf_Attribute *bound, int64_t number);

/* Without typedefs and qualifiers. */
struct type *type_bare(struct type *type);

/* The same; and for a structure that is only declared, its definition, wherever that is. */
struct type *type_complete(struct type *type);

uint64_t type_size(struct type *type);
uint64_t type_alignment(struct type *type);
/* Whether type_size() is 0 only because the size is not known. */
bool type_lacks_size(struct type *type);
/* Of a floating-point type. */
enum number_format type_number_format(struct type *type);

/* The base classes and data members of type_complete(); none unless that is a structure. */
const member_array *type_members(struct type *type);

/* Whether the bare type is a bool, integer or enumeration; that or a float; that or a pointer. */
bool type_is_integral(struct type *type);
bool type_is_arithmetic(struct type *type);
bool type_is_scalar(struct type *type);

/* Whether they are the same type but for typedefs and qualifiers. */
bool type_equal(struct type *a, struct type *b);
