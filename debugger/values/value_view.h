/* Views show a class by what it holds, and not by its members: a vector as its elements, a smart
 * pointer as a pointer. Printing, the list of children and expressions all go through them. A view
 * reads the target's memory and never runs its code. */
#pragma once

#include "common/registry.h"
#include "debugger/values/value.h"

/* What an expression may do with the object. */
enum value_view_kind {
    VALUE_VIEW_SEQUENCE = 1 << 0,   /* `size()`, `[index]` and slices */
    VALUE_VIEW_COLLECTION = 1 << 1, /* `size()` alone */
    VALUE_VIEW_MAP = 1 << 2,        /* `size()` and `[key]` */
    VALUE_VIEW_WRAPPER = 1 << 3,    /* any operation, applied to the summary */
    VALUE_VIEW_ITERATOR = 1 << 4,   /* `*` and `->`, on the summary; it is printed as its members */
    VALUE_VIEW_CONTAINER = VALUE_VIEW_SEQUENCE | VALUE_VIEW_COLLECTION | VALUE_VIEW_MAP,
};

/* One object under its view. It owns nothing, and a copy of it is an independent cursor. */
struct viewed {
    const struct value_view *view;
    struct value object;
    struct value summary; /* if the view has that function */

    /* Of a container. */
    struct type *element;
    uint64_t count;
    uint64_t walk_limit; /* elements to visit at most in one go, since a damaged one may not end */
    uint64_t state[4];   /* for the view's own use; zero at first */
};

/* A view has either `summary`, or `child_count` and `child_at`. The first two return false if the
 * object cannot be read, and it is then treated as a plain structure. */
struct value_view {
    enum value_view_kind kind;
    const void *data; /* for the provider's own use */

    /* The plain value that stands for the object. A container's is an array. */
    bool (*summary)(const struct viewed *viewed, struct value *result);

    /* Sets `count` and `element` in constant time, and may raise `walk_limit`. */
    bool (*child_count)(struct viewed *viewed);

    /* Finds element `index`, which is below `count`, in constant time if the last call was for the
     * element before it. If more elements follow it directly in memory, raises `*run` from 1 to
     * include them. An error means that no later element can be reached either. */
    struct error *(*child_at)(struct viewed *viewed, uint64_t index, struct value *result,
                              uint64_t *run);

    /* For VALUE_VIEW_MAP: the two parts of an element. */
    bool (*split_entry)(const struct value *entry, struct value *key, struct value *mapped);
};

/* A family of views, added with REGISTRY_ADD(value_view_providers, name). It is asked anew for each
 * value, so it may also answer from views that it has loaded at run time. */
struct value_view_provider {
    /* The view of a bare structure type that has a name, or NULL. */
    const struct value_view *(*matches)(const struct type *type);

    /* Optional. The size of a structure that the debug information only declares, if its view
     * knows the layout; otherwise 0. */
    uint64_t (*size_of_undefined)(const struct type *type);
};

REGISTRY_DECLARE(value_view_providers, struct value_view_provider);

/* NULL if no provider has a view of the type. */
const struct value_view *value_view_of_type(struct type *type);
uint64_t value_view_size_of_undefined(const struct type *type);

/* False unless the object has a view of one of `kinds` that can read it. */
bool value_view_open(struct viewed *viewed, const struct value *object, unsigned kinds);

/* The same, for a caller that needs only the summary. `result` may be `object`. */
bool value_view_summary(const struct value *object, unsigned kinds, struct value *result);

/* As `child_at`, for a container with either sort of view. `run` may be NULL. */
struct error *value_view_child_at(struct viewed *viewed, uint64_t index, struct value *result,
                                  uint64_t *run);

/* A container's elements as one array, in which at least the first `wanted` can be read, as far as
 * `walk_limit` allows. Elements that lie apart become the pieces of the array's location. */
struct value value_view_as_array(struct viewed *viewed, uint64_t wanted);

/* The error for an element past `walk_limit`. */
struct error *value_view_too_far(void);
