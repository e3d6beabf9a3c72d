/* Reads Python's objects from the memory of a stopped process. No code runs in the target, nothing
 * in it is trusted, and every walk is bounded. */
#pragma once

#include "common/buffer.h"
#include "debugger/process/python_process.h"

struct python_offsets {
#define IN_FRAME(name, ...) uint32_t name;
#define IN_OBJECT IN_FRAME
#include "debugger/python/object_layout.def"
#undef IN_OBJECT
#undef IN_FRAME
};

/* It must not be moved. */
struct python_heap {
    struct python_memory memory;
    const struct python_interpreter *interpreter;
    struct python_offsets offsets;
};

/* False if the process has no interpreter that can be read. */
bool python_heap_init(struct python_heap *heap, struct process *process);

/* A number of one to eight bytes; 0 if it cannot be read. */
uint64_t python_heap_number(struct python_heap *heap, uint64_t address, size_t size);

static inline uint64_t python_heap_word(struct python_heap *heap, uint64_t address)
{
    return python_heap_number(heap, address, sizeof address);
}

/* The built-in type that an object is, or that its class derives from. */
enum python_kind {
    PYTHON_OTHER,
    PYTHON_SINGLETON, /* None, Ellipsis or NotImplemented */
    PYTHON_BOOL,
    PYTHON_INT,
    PYTHON_FLOAT,
    PYTHON_COMPLEX,
    PYTHON_STR,
    PYTHON_BYTES,
    PYTHON_BYTEARRAY,
    PYTHON_TUPLE,
    PYTHON_LIST,
    PYTHON_DICT,
    PYTHON_SET,
    PYTHON_RANGE,
    PYTHON_SLICE,
    PYTHON_TYPE,
    PYTHON_MODULE,
    PYTHON_FUNCTION,
    PYTHON_BUILTIN,
    PYTHON_METHOD,
    PYTHON_GENERATOR,
    PYTHON_CODE,
    PYTHON_CELL,
    PYTHON_EXCEPTION,
};

enum { PYTHON_TYPE_NAME_SIZE = 128 };

struct python_object {
    uint64_t address, type, flags;
    enum python_kind kind;
    bool is_derived; /* its class is not the built-in type itself */
    char type_name[PYTHON_TYPE_NAME_SIZE];
};

enum { PYTHON_FLAG_HEAP_TYPE = 1 << 9 };

/* False if what lies at `address` is no object. */
bool python_object_read(struct python_heap *heap, uint64_t address, struct python_object *object);

/* Reads the C string at `address`, cut to fit and made safe to print. */
void python_read_name(struct python_heap *heap, uint64_t address, char name[PYTHON_TYPE_NAME_SIZE]);

/* An int as its sign and its digits, each of 30 bits and the lowest first. */
struct python_integer {
    bool is_negative;
    uint64_t digit_count, digits; /* their number and address */
};

enum { PYTHON_DIGIT_BITS = 30 };

struct python_integer python_integer_read(struct python_heap *heap, uint64_t address);

/* python_items.c */

/* A place among the items of a tuple, list, set or dictionary, in the order of iteration. */
struct python_items {
    uint64_t count, taken;

    /* Private. */
    uint64_t entries, entry_count, next_entry;
    uint64_t values, order; /* of a dictionary that shares its keys; else 0 */
    enum python_kind kind;
    uint8_t entry_size;
    int8_t order_step;
};

/* False if the object is none of these, or is damaged. */
bool python_items_open(struct python_heap *heap, const struct python_object *object,
                       struct python_items *items);
/* The same by address, for one that must be of `kind`. */
bool python_items_open_at(struct python_heap *heap, uint64_t address, enum python_kind kind,
                          struct python_items *items);

/* `*key` is 0 except in a dictionary. False at the end, and if the next item cannot be read. */
bool python_items_next(struct python_heap *heap, struct python_items *items, uint64_t *key,
                       uint64_t *value);

/* Passes over items until `index` have been taken, at once if the container allows. */
bool python_items_skip_to(struct python_heap *heap, struct python_items *items, uint64_t index);

struct python_variable {
    char *name;      /* safe to print */
    uint64_t object; /* 0 if it is unbound */
    bool is_parameter;
    uint64_t key; /* the string that holds its name, while `name` is NULL */
};

typedef ARRAY(struct python_variable) python_variable_array;

void python_variables_deinit(python_variable_array *variables);
#define AUTO_PYTHON_VARIABLES CLEANUP(python_variables_deinit)

/* python_names.c. Each of these appends at most PYTHON_MOST_NAMES. */

enum { PYTHON_MOST_NAMES = 1 << 16 };

/* The entries of the dictionary at `address` whose keys are strings. */
void python_list_names(struct python_heap *heap, uint64_t address, python_variable_array *result);

/* The attributes that the object itself holds, in slots or in its dictionary. */
void python_list_attributes(struct python_heap *heap, const struct python_object *object,
                            python_variable_array *result);

/* The same, with only the `key` of those in the dictionary, which need not be a string. Reading the
 * names costs far more than the rest, and a module has hundreds. */
void python_list_unread_attributes(struct python_heap *heap, const struct python_object *object,
                                   python_variable_array *result);

/* Gives the variable its `name`. False if its key is no string. */
bool python_read_variable_name(struct python_heap *heap, struct python_variable *variable);

/* The parameters and local variables of a frame that runs `code`. */
void python_list_locals(struct python_heap *heap, uint64_t frame, uint64_t code,
                        python_variable_array *result);

/* These look as Python does: the first also in the object's classes, and the second also among the
 * global and built-in names. `*found` may be 0, for a variable that is unbound. */
bool python_find_attribute(struct python_heap *heap, const struct python_object *object,
                           const char *name, uint64_t *found);
bool python_find_variable(struct python_heap *heap, uint64_t frame, uint64_t code, const char *name,
                          uint64_t *found);

/* The same without the built-in names. */
bool python_find_own_variable(struct python_heap *heap, uint64_t frame, uint64_t code,
                              const char *name, uint64_t *found);

/* For python_names.c: the items of an instance whose attributes are in an array of `values`, with
 * no dictionary of its own. */
bool python_items_open_shared(struct python_heap *heap, uint64_t keys, uint64_t values,
                              struct python_items *items);
