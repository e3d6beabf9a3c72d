/* The children of any value: the members of a structure, the elements of an array or container, or
 * the target of a pointer. Each is found only when it is asked for. */
#pragma once

#include "debugger/values/value_view.h"

struct children_options {
    bool dynamic_types;  /* list a C++ object as its most derived class */
    bool raw_classes;    /* use no view */
    bool omits_bases;    /* leave base classes out */
    bool static_members; /* list these too */
    /* How many elements the caller means to show, or 0 for a page or two. It bounds the counting of
     * a list that does not keep its length, and of equal elements. */
    uint64_t wanted;
};

enum children_kind { CHILDREN_NONE, CHILDREN_NAMED, CHILDREN_INDEXED };

/* It owns nothing and lives as long as the value's context. A copy is an independent cursor. */
struct children {
    enum children_kind kind;
    uint64_t count;
    uint64_t named_count; /* of indexed children: how many at the start are a view's fields */
    bool has_more;        /* the list goes on past `count`, which is at least `wanted` */
    struct value parent;  /* after references, pointers, views and the dynamic type */
    struct type *element; /* of indexed children */
    int64_t first_index;  /* what the source calls the first of them */

    /* Private. */
    struct children_options options;
    struct viewed viewed;                /* its `view` is NULL unless a view finds the children */
    size_t next_child, next_member;      /* where the search for a named child goes on */
    uint64_t repeat_bytes, repeat_reads; /* spent on counting equal elements */
};

enum child_kind { CHILD_MEMBER, CHILD_BASE, CHILD_ELEMENT, CHILD_TARGET };

struct value_child {
    enum child_kind kind;
    const char *name; /* of a member, unless it is anonymous; an element's label; or NULL */
    int64_t index;    /* of an element, as the source counts */
    struct value value;
};

/* Takes constant time in the number of elements. A reference, and a pointer to a structure, have
 * the children of their target. After an error there are no children. */
struct error *children_open(struct children *children, const struct value *value,
                            const struct children_options *options);

/* The view that shows the value, unless the options or the value's type rule one out. */
bool children_find_view(struct viewed *viewed, const struct value *value,
                        const struct children_options *options);

/* The two cases of children_open() for a structure: with that view, and with none. */
struct error *children_open_view(struct children *children, const struct viewed *viewed,
                                 const struct children_options *options);
struct error *children_open_members(struct children *children, const struct value *value,
                                    const struct children_options *options);

/* The child at `position`, from 0 to below `count`. Asking in rising order takes linear time in
 * all. An error leaves all of `*child` set but the contents of its value; for an element, it also
 * means that no later one can be reached. */
struct error *children_at(struct children *children, uint64_t position, struct value_child *child);

/* "name", "<Base>", "[3]", "*", or "" for an anonymous member. The caller frees it. */
char *child_label(const struct value_child *child);

/* How many elements from `first` on are the same; 1 if too few to be shown as one. */
uint64_t children_count_repeats(struct children *children, uint64_t first);

/* Whether so many equal elements of a container have been counted that showing it should end. */
bool children_are_exhausted(const struct children *children);

/* Fails for a position that a walk over all the children should not go on to. */
struct error *children_check_walk(const struct children *children, uint64_t position);
