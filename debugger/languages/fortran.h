/* Fortran's types, names and variables. What the debug information leaves out is taken from the
 * conventions of gfortran. */
#pragma once

#include "debugger/values/language.h"
#include "debugger/values/lookup.h"
#include "debugger/values/value.h"

extern const struct language fortran_language;

bool fortran_owns(Dwarf_Die *die);

/* fortran_types.c */

enum fortran_category {
    FORTRAN_NONE, /* an argument that was left out */
    FORTRAN_LOGICAL,
    FORTRAN_INTEGER,
    FORTRAN_REAL,
    FORTRAN_COMPLEX,
    FORTRAN_CHARACTER,
    FORTRAN_OTHER,
};

enum { FORTRAN_DEFAULT_KIND = 4, FORTRAN_DOUBLE_KIND = 8 };

struct fortran_kind {
    enum fortran_category category;
    int number;
};

/* A scalar has rank 0. A string is a scalar. */
struct fortran_shape {
    unsigned rank;
    int64_t lower[VALUE_MAX_RANK];
    uint64_t extents[VALUE_MAX_RANK];
    bool is_open; /* an extent is not known: the last of an assumed-size array, or any before a run
                   */
    struct type *element;
};

void fortran_adjust_type(struct type *type);

struct fortran_kind fortran_kind_of(struct type *element);
bool fortran_kind_exists(struct fortran_kind kind);
const char *fortran_category_name(enum fortran_category category);
enum number_format fortran_format(struct fortran_kind kind);
/* `length` matters only for characters. */
struct type *fortran_type(struct type_pool *pool, struct fortran_kind kind, uint64_t length);

struct fortran_shape fortran_shape_of(struct type *type);
uint64_t fortran_count(const struct fortran_shape *shape);
/* The array of that shape and element whose indexes start at 1. */
struct type *fortran_array_type(struct type_pool *pool, const struct fortran_shape *shape);
/* The strides of an array of that shape that has no gaps. */
struct value_strides fortran_dense_strides(const struct fortran_shape *shape);

/* A scalar that is allocatable or a pointer. The debug information does not tell which. */
bool fortran_is_pointer(struct type *type);
/* The record that stands for a polymorphic object. */
bool fortran_is_class(struct type *type);
/* An array with a descriptor, of which the debug information says nothing more. */
bool fortran_is_undescribed(struct type *type);
/* The component `name` of the type itself, or NULL. */
const struct member *fortran_component(struct type *type, const char *name);
/* The component that is the parent of an extended type, or NULL. */
const struct member *fortran_parent(struct type *type);

/* fortran_declaration.c */

char *fortran_declare(struct type *type, const char *name);
char *fortran_declare_in_full(struct type *type);

/* fortran_constructs.c */

enum fortran_liveness {
    FORTRAN_OUT_OF_SCOPE,
    FORTRAN_MAYBE_IN_SCOPE,
    FORTRAN_BEING_ASSOCIATED, /* the code that sets it counts as the current line's */
    FORTRAN_IN_SCOPE,
};

/* Whether a variable of a block that holds the code of `place` is in scope on its line. */
enum fortran_liveness fortran_liveness(const struct symbols_frame *place, Dwarf_Die *variable);
/* Why a variable of a construct has no value in `frame`, or NULL. */
const char *fortran_construct_problem(const struct frame *frame, Dwarf_Die *variable);

/* fortran_names.c */

enum fortran_reach {
    FORTRAN_VISIBLE,  /* by the language's rules */
    FORTRAN_ANYWHERE, /* external procedures, and what only one module defines */
};

/* `name` may be in any case, and qualified by a module or procedure. Fails if it is ambiguous. A
 * namelist or common block is bound as a variable. */
struct error *fortran_find(const struct scope *scope, const char *name, enum fortran_reach reach,
                           bool *found, struct binding *result);
/* Binds an item of a namelist or common block. */
bool fortran_bind_item(const struct scope *scope, const struct binding *group, Dwarf_Die *item,
                       struct binding *result);
/* The variable that holds the result of the function of `scope`, if `name` is that function's. */
bool fortran_find_result(const struct scope *scope, const char *name, struct binding *result);
enum language_lookup fortran_lookup(const struct scope *scope, const char *name,
                                    struct binding *result);
/* NULL for the system's libraries, since reading their debug information takes long. */
struct symbols *fortran_symbols(struct module *module);
/* The first Fortran entry of one of `kinds` with that exact name, in any of the user's objects. */
bool fortran_find_entry(struct process *process, const char *name, unsigned kinds,
                        struct binding *result);

/* fortran_variables.c */

/* The problems of values; see value_problem(). */
extern const char fortran_absent[], fortran_no_target[];

void fortran_complete(const struct value_origin *origin, struct value *value);
const char *fortran_listed_name(Dwarf_Die *function, Dwarf_Die *variable);
/* Whether the compiler has made up the name. */
bool fortran_is_hidden(const char *name);
/* The target of a fortran_is_pointer(). Without one the result is missing. */
struct value fortran_target(const struct value *pointer);

/* fortran_descriptor.c */

/* gfortran's array descriptor, since version 8. */
struct fortran_descriptor {
    uint64_t address;
    int64_t offset; /* in elements, of the one whose indexes are all 0 */
    uint64_t element_size;
    int32_t version;
    uint8_t rank, type;
    int16_t attribute;
    int64_t span; /* the bytes that a stride of 1 stands for */
    struct fortran_dimension {
        int64_t stride, lower, upper;
    } dimensions[VALUE_MAX_RANK];
};

size_t fortran_descriptor_size(unsigned rank);
struct error *fortran_descriptor_read(const struct value *object,
                                      struct fortran_descriptor *result);
/* The elements' type, if it is intrinsic; else NULL. `length` is that of strings, or 0. */
struct type *fortran_descriptor_element(struct type_pool *pool,
                                        const struct fortran_descriptor *descriptor,
                                        uint64_t length);
/* Replaces `*object` with the array that it describes. `lower`, if not NULL, replaces the bounds.
 */
void fortran_descriptor_follow(struct value *object, const struct fortran_descriptor *descriptor,
                               struct type *element, const int64_t *lower);
/* Describes an array where it lies. False if it is not in memory, or no descriptor fits it. */
bool fortran_describe(const struct value *array, struct fortran_descriptor *result);
/* Describes an array of that shape with no gaps. The address is left 0. */
struct fortran_descriptor fortran_describe_dense(const struct fortran_shape *shape);

/* fortran_class.c */

/* The object that a fortran_is_class() stands for, with its dynamic type. */
struct value fortran_dynamic(const struct value *class);
/* The table of a derived type's procedures, which a polymorphic object of that type points to. */
struct error *fortran_table_of(struct value_context *context, struct type *type,
                               struct value *result);

/* fortran_format.c */

struct error *fortran_write_value(const struct value_writer *writer, const struct value *value,
                                  bool *is_written);

/* fortran_parser.c */

struct error *fortran_parse(const struct scope *scope, const char *text, struct syntax *syntax);
