/* Views show a class by what it holds, and not by its members: a vector as its elements, a smart
 * pointer as a pointer. Printing, the list of children and expressions all go through them. A view
 * reads the target's memory and never runs its code. */
#pragma once

#include "debugger/values/language.h"
#include "debugger/values/value.h"

struct lowering;

/* What an expression may do with the object, beside calling the view's own `method`. */
enum value_view_kind {
    VALUE_VIEW_SEQUENCE = 1 << 0,   /* `size()`, `front()`, `[index]`, `at()` and slices */
    VALUE_VIEW_COLLECTION = 1 << 1, /* `size()` and `front()` */
    VALUE_VIEW_SET = 1 << 2,        /* `size()`, `count(key)`, `contains(key)` and `find(key)` */
    VALUE_VIEW_MAP = 1 << 3,        /* the same as a set, and `[key]` and `at(key)` */
    VALUE_VIEW_WRAPPER = 1 << 4,    /* any operation, applied to the summary */
    /* For these two the summary is a pointer, which serves `*` and `->`. */
    VALUE_VIEW_ITERATOR = 1 << 5, /* `==` and `!=` compare the pointers */
    VALUE_VIEW_OPTIONAL = 1 << 6, /* true unless it has `no_target`; compared by its target */
    VALUE_VIEW_RECORD = 1 << 7,   /* nothing */

    VALUE_VIEW_CONTAINER =
        VALUE_VIEW_SEQUENCE | VALUE_VIEW_COLLECTION | VALUE_VIEW_SET | VALUE_VIEW_MAP,
    VALUE_VIEW_POINTING = VALUE_VIEW_WRAPPER | VALUE_VIEW_ITERATOR | VALUE_VIEW_OPTIONAL,
    VALUE_VIEW_ANY = VALUE_VIEW_CONTAINER | VALUE_VIEW_POINTING | VALUE_VIEW_RECORD,
};

/* One object under its view. It owns nothing, and a copy of it is an independent cursor. */
struct viewed {
    const struct value_view *view;
    struct value object;
    /* The view and object that were opened. They differ after value_view_delegate(). */
    const struct value_view *outer_view;
    struct value outer;

    /* Why the object cannot be read, in a few words. It is shown in place of the object, and is the
     * error of every operation. No member below is then valid. */
    const char *problem;

    struct value summary;  /* if the view has that function, or `is_text` */
    const char *no_target; /* why the summary must not be followed, or NULL */
    bool is_text;          /* the summary is the object's text: characters, or a pointer to them */

    /* The children: first the fields, which have names, and then the elements. */
    uint64_t field_count;
    uint64_t count;
    struct type *element; /* NULL if the object is no container; any type if `has_labels` */
    int64_t first_index;
    bool has_more;       /* `count` is only how many elements have been counted so far */
    bool has_labels;     /* elements differ in type or in how they are shown, or have labels */
    const char *label;   /* of the element found last, or NULL for its index */
    uint64_t walk_limit; /* elements to visit at most in one go, since a damaged one may not end */
    bool is_indexable;   /* a user's view has elements that `[index]` may choose */
    bool lists_members;  /* the children are the object's own members */

    bool prints_children;      /* `print` shows them behind the text, and not the text alone */
    bool is_blank;             /* if the text is empty, nothing is shown in its place */
    bool has_transparent_keys; /* a key that is looked for is not converted to their type */
    bool has_own_equality;     /* only the program's code can tell which keys or texts are equal */

    /* For the view's own use; zero at first. */
    bool is_unknown; /* the layout is not the expected one; the same as returning false */
    uint64_t state[8];
    void *instance;
    size_t copied_size;
    uint8_t copy[96]; /* the start of the object, so that it is read only once */
};

/* A call of a method, or of an operator under a name such as "operator<" or "operator bool". */
struct view_call {
    const char *name;
    const struct value *arguments;
    size_t count;
    bool is_answered; /* if not, the program's own code is called */
    struct value result;
};

/* A view has either `summary` or `child_count`, which opens it. Both return false if the object
 * does not have the layout that they know, and it is then treated as a plain structure. While the
 * context is `types_only` all memory reads as zero, and only the types of results matter. */
struct value_view {
    enum value_view_kind kind;
    const void *data; /* for the provider's own use */

    /* The plain value that stands for the object, and has its children. A container's is an array.
     */
    bool (*summary)(struct viewed *viewed, struct value *result);

    /* Sets `field_count`, or `count` and `element`, or all three, in constant time. */
    bool (*child_count)(struct viewed *viewed);

    /* For `has_more`: counts on until `count` reaches `wanted`, or else clears `has_more`. */
    void (*count_more)(struct viewed *viewed, uint64_t wanted);

    /* Finds element `index`, which is below `count`, in constant time if the last call was for the
     * element before it. If more elements follow it directly in memory, raises `*run` from 1 to
     * include them. An error means that no later element can be reached either. */
    struct error *(*child_at)(struct viewed *viewed, uint64_t index, struct value *result,
                              uint64_t *run);

    /* Finds a field. `*name` must be set even on an error, and last as long as the context. */
    struct error *(*field_at)(struct viewed *viewed, uint64_t index, const char **name,
                              struct value *result);

    /* The two parts of an element of a map. A set's elements are their own keys. */
    bool (*split_entry)(const struct value *entry, struct value *key, struct value *mapped);
    bool has_equal_keys; /* a key may occur more than once */

    /* Optional. Writes what is shown for the object, in place of its summary or children. If it
     * writes nothing, those are shown. Text from the target must be made safe. */
    void (*text)(struct viewed *viewed, const struct value_writer *writer);

    /* For conditions that run in a probe; see lowering_state.h. */
    bool has_fixed_summary; /* the summary is always the same member of the object */
    /* Optional. Replaces the address of `object` with that of its bytes of text, and their number.
     */
    struct error *(*lower_text)(struct lowering *lowering, const struct value *object);

    /* Optional. It is asked before the methods that `kind` implies. */
    struct error *(*method)(struct viewed *viewed, struct view_call *call);
};

/* A family of views, added with REGISTRY_ADD(value_view_providers, name). Each member is optional.
 */
struct value_view_provider {
    /* The view of a bare structure type that has a name, or NULL. */
    const struct value_view *(*matches)(const struct type *type);

    /* The same for a bare pointer type. */
    const struct value_view *(*matches_pointer)(const struct type *type);

    /* The size of a structure that the debug information only declares, if its view knows the
     * layout; otherwise 0. */
    uint64_t (*size_of_undefined)(const struct type *type);

    /* For views that the user has loaded. Opens one on `object`, a structure, or with
     * `dynamic_types` on the whole object that it is part of. They are shown in preference to those
     * from `matches`, which still serve expressions. */
    bool (*open_users)(struct viewed *viewed, const struct value *object, bool dynamic_types);

    /* Answers a method that the user has defined for the object's type. */
    struct error *(*users_method)(const struct value *object, struct view_call *call);
};

REGISTRY_DECLARE(value_view_providers, struct value_view_provider);

/* NULL if no provider `matches` the type. */
const struct value_view *value_view_of_type(struct type *type);
uint64_t value_view_size_of_undefined(const struct type *type);

/* False unless the object has a view of one of `kinds` that knows its layout. */
bool value_view_open(struct viewed *viewed, const struct value *object, unsigned kinds);
bool value_view_open_as(struct viewed *viewed, const struct value *object,
                        const struct value_view *view);
bool value_view_open_users(struct viewed *viewed, const struct value *object, bool dynamic_types);

/* For `summary` and `child_count`: shows the object as its part `inner`, under that part's view.
 * The outer view's `method` is still asked first. */
bool value_view_delegate(struct viewed *viewed, const struct value *inner);

/* The `problem` as an error, or NULL. */
struct error *value_view_check(const struct viewed *viewed);

/* Sets `problem` from an error, which it destroys, unless there is a problem already. Accepts NULL,
 * and returns whether it was an error. */
bool value_view_fail(struct viewed *viewed, struct error *error);

/* Replaces a value that has a view of one of `kinds` with its summary; leaves any other alone. */
struct error *value_view_unwrap(struct value *value, unsigned kinds);

/* Makes `count` exact, or at least `wanted`. */
void value_view_count(struct viewed *viewed, uint64_t wanted);

/* As `child_at`, for a container with either sort of view. `run` may be NULL. */
struct error *value_view_child_at(struct viewed *viewed, uint64_t index, struct value *result,
                                  uint64_t *run);

/* A container's elements as one array, in which at least the first `wanted` can be read, as far as
 * `walk_limit` allows. Elements that lie apart become the pieces of the array's location. */
struct value value_view_as_array(struct viewed *viewed, uint64_t wanted);

/* The error for an element past `walk_limit`. */
struct error *value_view_too_far(void);

/* A pointer that can be followed to `target`, even if that has no address. */
struct value value_view_pointer_to(const struct value *target);
