/* Rust's types and values. See rust_evaluate.h for its expressions. */
#pragma once

#include "common/buffer.h"
#include "debugger/values/value_view.h"

extern const struct language rust_language;

/* What a structure stands for. From RUST_VECTOR on they belong to the standard library. */
enum rust_class {
    RUST_OTHER, /* not a structure of Rust's */
    RUST_STRUCTURE,
    RUST_TUPLE,
    RUST_ENUMERATION, /* with data; one without has TYPE_ENUM */
    RUST_TRAIT_OBJECT,
    RUST_WIDE_POINTER, /* an address, and a length or a table of methods */
    RUST_VECTOR,
    RUST_STRING,
    RUST_OS_TEXT, /* paths too */
    RUST_C_TEXT,
    RUST_DEQUE,
    RUST_HEAP,
    RUST_LIST,
    RUST_HASH_MAP,
    RUST_HASH_SET,
    RUST_TREE_MAP,
    RUST_TREE_SET,
    RUST_COUNTED, /* Rc and Arc */
    RUST_WEAK,
    RUST_GUARD, /* of a borrow or a lock */
    RUST_PIN,
    RUST_COW,
    RUST_UNDROPPED,
    RUST_CELL,
    RUST_LOCK,
    RUST_NUMBER, /* an atomic, NonZero or the like, which is shown as the scalar inside */
    RUST_DURATION,
    RUST_RANGE,
    RUST_PHANTOM,
};

/* rust_types.c */

void rust_adjust_type(struct type *type);
bool rust_owns(struct type *type);
enum rust_class rust_class_of(struct type *type);

/* Whether the type's own name, without path and arguments, is one of `names`, which are separated
 * by spaces. */
bool rust_is_called(struct type *type, const char *names);
bool rust_is_in_list(const char *word, size_t length, const char *names);
/* The N of the rustc 1.N that described the type, or 0. */
long rust_release_of(struct type *type);
bool rust_is_from_library(struct type *type);
bool rust_is_same_type(struct type *one, struct type *other);

/* A reference or Box, thin or wide; and the pointer that the operator `&` makes. */
bool rust_is_reference(struct type *type);
bool rust_is_borrow(struct type *type);
/* An array that stands for `str` or `[T]`, whose length is not part of its type in Rust. */
bool rust_is_unsized(struct type *type);
bool rust_is_text(struct type *type);
/* A structure that an expression has made, and that has no layout of the compiler's. */
bool rust_is_made_up(struct type *type);

/* The types of literals with no suffix, which take the type that their use asks for. */
#define RUST_ANY_INTEGER "{integer}"
#define RUST_ANY_FLOAT "{float}"
bool rust_is_untyped(struct type *type);

/* NULL if `name` is no primitive type. */
struct type *rust_primitive(struct type_pool *pool, const char *name);
struct type *rust_array_type(struct type_pool *pool, struct type *element, uint64_t count);
struct type *rust_slice_type(struct type_pool *pool, struct type *element, uint64_t count);
struct type *rust_text_type(struct type_pool *pool, const char *name, uint64_t count);
/* `prefix` is "&", "*const " or the like, or NULL for a borrow. */
struct type *rust_pointer_type(struct type_pool *pool, const char *prefix, struct type *target);
/* A structure with no members yet. Each that is added lies behind the last. */
struct type *rust_record_type(struct type_pool *pool, const char *name);
void rust_record_add(struct type *record, const char *name, struct type *type);

/* rust_declaration.c */

/* With every path and argument, as the debug information spells it. Kept as long as the type. */
const char *rust_full_name(struct type *type);
/* Without the library's paths and default arguments; if `is_bare`, without any path or space. */
ALLOCATOR char *rust_shorten_name(const char *name, bool is_bare);
/* The length of the generic argument at `text`, up to its `,` or `>`. */
size_t rust_argument_length(const char *text);
char *rust_declare(struct type *type, const char *name);
char *rust_declare_in_full(struct type *type);

/* rust_variants.c */

struct rust_variant {
    const char *name;
    struct type *type; /* a structure that overlays the enumeration; NULL if that has TYPE_ENUM */
    uint64_t offset;
    bool has_code; /* without one, it is active when no other is */
    __int128 code;
};

struct rust_variants {
    ARRAY(struct rust_variant) list;
    struct type *tag; /* NULL if only one variant can exist */
    uint64_t tag_offset;
};

static inline void rust_variants_deinit(struct rust_variants *variants)
{
    ARRAY_DEINIT(&variants->list);
}

#define AUTO_RUST_VARIANTS CLEANUP(rust_variants_deinit)

bool rust_has_variant_part(struct type *type);
/* Of either kind of enumeration, in the order of the source. Empty for any other type. */
struct rust_variants rust_variants_of(struct type *type);
const struct rust_variant *rust_variant_named(const struct rust_variants *variants,
                                              const char *name);
struct error *rust_active_variant(const struct value *enumeration,
                                  const struct rust_variants *variants,
                                  const struct rust_variant **result);
/* Replaces an enumeration with data by its active variant, and leaves any other value alone. */
struct error *rust_open_variant(struct value *value);
/* The first field of the variant `name`, whether or not that is active. */
bool rust_payload(const struct value *enumeration, const char *name, struct value *result);

/* rust_pointers.c */

struct value rust_field(const struct value *object, const struct member *member);
bool rust_member(const struct value *object, const char *name, struct value *result);
/* Also looks in the members of members, since the library moves fields between its versions. */
bool rust_inner_member(const struct value *object, const char *name, struct value *result);
/* What lies inside structures that have only one member of any size. */
struct value rust_peel(struct value value);
/* Reads the integer or address inside the inner member `name`. */
struct error *rust_read_word(const struct value *object, const char *name, uint64_t *result);

struct error *rust_unknown_layout(struct type *type);
struct error *rust_damaged(struct type *type);
/* For `types_only`, where the result's type depends on the program's data. */
struct error *rust_open_type(struct value_context *context);
/* Fails unless the first and last of `size` bytes of `value` can be read. */
struct error *rust_check_extent(const struct value *value, uint64_t size);

/* See `struct language`. */
void rust_complete(const struct value_origin *origin, struct value *value);

/* The target of a thin or wide pointer. That of a trait object has its concrete type. */
struct error *rust_follow(const struct value *pointer, struct value *result);
/* One step of Deref, for references and the library's types. Raw pointers take none. */
struct error *rust_deref(struct value *value, bool *has_moved);
/* Every such step, and the one into a RUST_NUMBER. */
struct error *rust_settle(struct value *value);
/* The value inside a RUST_CELL, RUST_LOCK or RUST_NUMBER. */
struct error *rust_contents(const struct value *wrapper, struct value *result);
/* The shared block of a RUST_COUNTED or RUST_WEAK, and its number of owners. With a count of 0 the
 * block may not exist. */
struct error *rust_shared_block(const struct value *pointer, struct value *block, uint64_t *count);
struct error *rust_shared_value(const struct value *block, struct value *result);

/* rust_containers.c */

extern const struct value_view rust_deque_view, rust_list_view, rust_hash_map_view,
    rust_hash_set_view, rust_tree_map_view, rust_tree_set_view;

/* Gives the sign of the wanted key's difference from `key`. */
typedef struct error *rust_key_order(const struct value *key, const void *data, int *order);

/* Descends a BTreeMap or BTreeSet that has been opened. */
struct error *rust_tree_find(struct viewed *viewed, rust_key_order *compare, const void *data,
                             bool *is_found, struct value *element);

/* rust_views.c */

/* Opens an array, text or container. `viewed->view` is NULL for any other value. */
struct error *rust_open_elements(const struct value *value, struct viewed *viewed);

/* rust_literals.c */

void rust_append_real(struct buffer *out, double number, bool is_single);
void rust_append_character(struct buffer *out, uint32_t code);
/* Escapes as for the type `name`, which is "str", "CStr" or one that may hold any bytes. */
void rust_append_text(struct buffer *out, const char *name, const uint8_t *bytes, size_t size,
                      bool has_quotes);
void rust_append_duration(struct buffer *out, uint64_t seconds, uint32_t nanoseconds);
/* The bytes that the UTF-8 character at `bytes` takes, or 0 if there is none. */
size_t rust_decode_character(const uint8_t *bytes, size_t size, uint32_t *code);
bool rust_is_character(__int128 code);

/* rust_format.c */

struct error *rust_write_value(const struct value_writer *writer, const struct value *value,
                               bool *is_written);

/* rust_parser.c */

struct error *rust_parse(const struct scope *scope, const char *text, struct syntax *syntax);

/* rust_source.c */

/* Whose rules a function or structure follows. Without its source that is unknown. */
enum rust_abi { RUST_ABI_RUST, RUST_ABI_C, RUST_ABI_OTHER, RUST_ABI_UNKNOWN };

/* `text` is what stands before `fn`. */
enum rust_abi rust_abi_of_text(const char *text);
/* `type` is any type from the function's debug information. */
enum rust_abi rust_abi_of_function(struct type *type, Dwarf_Die *function);
enum rust_abi rust_abi_of_structure(struct type *type);

/* rust_convention.c */

struct error *rust_read_result(struct value_context *context, struct thread *thread,
                               const struct symbols_frame *function, struct type *type,
                               struct value *result);
