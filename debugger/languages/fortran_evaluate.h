/* The evaluation of Fortran's expressions. Operands of the wrong type give an ERROR_USAGE. */
#pragma once

#include "debugger/languages/fortran.h"
#include "debugger/values/evaluate.h"

enum { FORTRAN_MAX_ARGUMENTS = 32 };

/* fortran_elements.c */

struct fortran_scalar {
    struct fortran_kind kind;
    __int128 integer; /* or a logical */
    struct number_complex number;
    const char *text; /* `length` characters of the kind's size */
    size_t length;
};

/* All the elements of a value, read at once. The arena of its context owns the bytes. */
struct fortran_elements {
    struct fortran_shape shape;
    struct fortran_kind kind;
    uint64_t count, size;
    char *bytes;
};

struct fortran_operation;

/* Sets the kind of `*result` before it fails for any reason other than the operands' types. */
typedef struct error *fortran_elemental(const struct fortran_operation *operation,
                                        const struct fortran_scalar *operands,
                                        struct fortran_scalar *result);

struct fortran_operation {
    struct value_context *context;
    const char *name;
    fortran_elemental *apply;
    int variant;  /* for a function that serves several names */
    int kind;     /* the argument of that name, or 0 */
    size_t count; /* of operands */
};

#define fortran_refuse(...) error_of_kind(ERROR_USAGE, __VA_ARGS__)

/* Fails unless the value has storage and a known shape, or only types are wanted. */
struct error *fortran_check_whole(const struct value *value);
struct error *fortran_check_shapes(const struct value_context *context,
                                   const struct fortran_shape *a, const struct fortran_shape *b);
struct error *fortran_read(const struct value *value, struct fortran_elements *result);
/* A scalar has the same element at every position. */
struct fortran_scalar fortran_element(const struct fortran_elements *elements, uint64_t position);
struct error *fortran_read_integer(const struct value *value, const char *what, int64_t *result);

/* Room for a new array of that shape, whose elements are like `model`. */
struct error *fortran_allocate(struct value_context *context, const struct fortran_shape *shape,
                               const struct fortran_scalar *model, struct fortran_elements *result);
/* The same for elements of the shape's own type. */
struct error *fortran_allocate_shape(struct value_context *context,
                                     const struct fortran_shape *shape,
                                     struct fortran_elements *result);
/* Strings are cut or padded with blanks. */
void fortran_store(struct fortran_elements *elements, uint64_t position,
                   const struct fortran_scalar *scalar);
struct value fortran_value_of_elements(struct value_context *context,
                                       const struct fortran_elements *elements);
struct value fortran_value(struct value_context *context, const struct fortran_scalar *scalar);

struct fortran_scalar fortran_integer(__int128 integer, int kind); /* 0 is the default kind */
struct fortran_scalar fortran_logical(bool is_true);
uint32_t fortran_character(const struct fortran_scalar *string, size_t position); /* or a blank */

/* Applies an operation to each element. An operand that was left out has no type. */
struct error *fortran_map(const struct fortran_operation *operation, const struct value *operands,
                          struct value *result);

/* fortran_operators.c */

/* Between numbers, and between kinds of logicals or of strings, as an assignment converts. */
struct error *fortran_convert_scalar(struct value_context *context, struct fortran_scalar *scalar,
                                     struct fortran_kind kind);
struct error *fortran_convert(struct value *value, struct type *element);
/* The kind that two numbers share in an operation. */
struct fortran_kind fortran_common_kind(struct fortran_kind a, struct fortran_kind b);

/* For these the variant is an `enum operator_kind`. */
fortran_elemental fortran_arithmetic, fortran_comparison, fortran_connective, fortran_sign;
fortran_elemental fortran_power, fortran_concatenation;

/* `data` is a `struct fortran_operation`, and the operands are one or two. */
syntax_evaluator fortran_evaluate_operator;

/* fortran_designators.c */

/* A node gives a pointer or polymorphic object as it is declared. These go on to its target. */
struct error *fortran_load(struct value *value);
syntax_evaluator fortran_evaluate;
syntax_evaluator fortran_evaluate_operand; /* of the node's first operand */

/* The error for what cannot be checked without the program's data, when only types are wanted. */
struct error *fortran_needs_data(void);

/* `found` is false if the type has no such component, of its own or inherited. */
struct error *fortran_select_component(struct value *object, const char *name, bool *found);

/* The component `text` of the first operand. */
syntax_evaluator fortran_evaluate_component;
/* The first operand, with a list in parentheses that starts at the second. An item of such a list
 * is a NODE_SLICE with three optional operands, or a NODE_OWN with one and with a keyword or NULL
 * for its `text`. */
syntax_evaluator fortran_evaluate_selection;

/* fortran_constructors.c */

/* The list that starts at the first operand, as an array; or as a record, in which each item's
 * `text` names it. */
syntax_evaluator fortran_evaluate_array, fortran_evaluate_group;

/* fortran_assignment.c */

syntax_evaluator fortran_evaluate_assignment, fortran_evaluate_association;

/* fortran_call.c */

/* `object`, unless NULL, is what a type-bound procedure was selected from. */
struct error *fortran_call(const struct evaluation *evaluation, const char *name, uint64_t address,
                           const struct syntax_node *object, const struct syntax_node *items,
                           struct value *result);
/* A call of the procedure that the first operand names. */
syntax_evaluator fortran_evaluate_call;

/* fortran_intrinsics.c */

struct fortran_intrinsic {
    const char *name;
    const char *keywords; /* of its arguments, between blanks; `?` starts the optional ones */
    /* One of these two. */
    fortran_elemental *elemental;
    struct error *(*whole)(const struct fortran_operation *operation, struct value *arguments,
                           struct value *result);
    int variant;
    bool takes_declared; /* its arguments are not followed to their targets */
};

/* Each ends in a zeroed row. */
extern const struct fortran_intrinsic fortran_inquiries[], fortran_numeric_functions[],
    fortran_string_functions[], fortran_array_functions[];

const struct fortran_intrinsic *fortran_find_intrinsic(const char *name);
/* Whether the name is that of a standard function, even one that cdbx does not have. */
bool fortran_is_intrinsic(const char *name);
struct error *fortran_wrong_type(const struct fortran_operation *operation,
                                 const struct fortran_scalar *operand);
/* The argument `dim` as a position below `rank`. */
struct error *fortran_read_dimension(const struct value *dim, unsigned rank, unsigned *result);

/* `data` is the intrinsic, and the list of arguments starts at the second operand. */
syntax_evaluator fortran_evaluate_intrinsic;
