/* What the views of the C++ standard library share. One view serves libstdc++ and libc++, and tells
 * them and their releases apart by the members that the debug information gives.
 *
 * A helper that takes `viewed` and fails notes that there, as `is_unknown` or `problem`, and gives
 * a harmless result, so that a view reads all its members before it checks anything. */
#pragma once

#include "debugger/values/template_arguments.h"
#include "debugger/values/view_call.h"

struct std_class {
    /* Without "std::", inline namespaces and template arguments. Several are separated by spaces.
     */
    const char *names;
    struct value_view view;
    const char *first_argument; /* if set, the row is for this specialization alone */
};

struct std_classes {
    const struct std_class *rows;
    size_t count;
};

REGISTRY_DECLARE(std_class_tables, struct std_classes);

#define STD_CLASSES(rows)                                                                          \
    static const struct std_classes table = {rows, COUNT_OF(rows)};                                \
    REGISTRY_ADD(std_class_tables, table)

/* No container has more elements, or bytes, than an address space. */
#define STD_MOST_BYTES (UINT64_C(1) << 56)

/* Whether the type, or the name at the start of `text`, is one of `names` as above. */
bool std_is(struct type *type, const char *names);
bool std_name_is(const char *text, const char *names);

/* `paths` holds alternatives between `|`, each of them member names between dots. A name also
 * finds the member with an underscore added, as later releases of libc++ spell it. A compressed
 * pair stands for its first half, or after a `+` for its second. */
bool std_find(const struct value *object, const char *paths, struct value *result);
struct value std_member(struct viewed *viewed, const char *paths);

/* The first base or member of a class that holds one thing, and the scalar at the bottom of those.
 */
bool std_content(const struct value *holder, struct value *result);
bool std_first_scalar(const struct value *holder, struct value *result);

uint64_t std_read(struct viewed *viewed, const struct value *scalar);
uint64_t std_number(struct viewed *viewed, const char *paths);
/* Reads 1 to 8 bytes of the target's memory. If that fails, the object is damaged. */
uint64_t std_fetch(struct viewed *viewed, uint64_t address, size_t size);

/* What the pointer at `paths` points to. */
struct type *std_target_type(struct viewed *viewed, const char *paths);
/* A typedef of the class or a base; and what a method returns, without a reference. Or NULL. */
struct type *std_typedef(struct type *class, const char *name);
struct type *std_result_type(struct type *class, const char *method);

/* Notes that the object is damaged unless it `holds`. Returns whether all is still well. */
bool std_require(struct viewed *viewed, bool holds);
/* Requires that the size of `viewed->element` is known, if there are any. */
bool std_require_element(struct viewed *viewed, bool has_elements);

/* Writes an object that another refers to. As behind a reference, a cycle of them is cut short. */
void std_write_referred(const struct value_writer *writer, const struct value *object);

/* Answers `begin()` and its like with the container's own type of iterator, if that consists of
 * just this address. */
struct error *std_answer_iterator(struct view_call *call, struct viewed *viewed, uint64_t address);

/* std_strings.c */

uint64_t std_size_of_undefined_string(const struct type *type);

/* std_nodes.c */

enum std_position {
    STD_UNCHECKED, /* the iterator may be at an element or at the end */
    STD_AT_ELEMENT,
    STD_AT_END,
};

struct std_node_links;
extern const struct std_node_links std_gnu_list, std_gnu_tree, std_gnu_hash, std_forward_list,
    std_llvm_list, std_llvm_tree, std_llvm_hash;

/* Tells from the template arguments of a set or map how its keys are compared. */
void std_note_comparison(struct viewed *viewed, bool is_hashed);

/* Finds the address of the element in `node`, or with `is_reversed` in the node before. */
enum std_position std_node_element(struct viewed *viewed, const struct std_node_links *links,
                                   uint64_t node, struct type *element, bool is_reversed,
                                   uint64_t *address);

/* std_sequences.c */

/* The methods of a container whose summary is an array. */
struct error *std_contiguous_method(struct viewed *viewed, struct view_call *call);

/* How many elements libc++ puts in each block of a deque. */
uint64_t std_llvm_block_length(uint64_t element_size);

/* std_tuples.c */

/* Member `index` of a tuple or pair. */
bool std_tuple_member(const struct value *tuple, uint64_t index, struct value *result);

/* The two forms of std::get pass an index, or a null pointer to the wanted type. This finds the
 * index among `count` types. */
struct error *std_choose(const struct value *argument, struct type *const *types, size_t count,
                         uint64_t *index);

/* Answers std::get for a tuple or pair. */
struct error *std_tuple_get(const struct value *tuple, struct view_call *call);

bool std_split_pair(const struct value *pair, struct value *key, struct value *mapped);

/* std_bits.c */

/* The `child_count` and `child_at` of vector<bool>. */
bool std_count_bit_vector(struct viewed *viewed);
struct error *std_bit_element(struct viewed *viewed, uint64_t index, struct value *result,
                              uint64_t *run);

/* A bool that has no address, and cannot be assigned to. */
struct value std_bit(struct value_context *context, bool is_set);
