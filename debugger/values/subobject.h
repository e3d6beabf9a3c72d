/* The base classes within a C++ object. A class can occur as several of them. */
#pragma once

#include "debugger/values/value.h"

enum { SUBOBJECT_MAX_DEPTH = 128 };

/* The way from a class to one of its bases or anonymous members. */
struct subobject {
    struct type *type;
    const struct member *steps[SUBOBJECT_MAX_DEPTH];
    size_t length;
    bool is_private; /* some base on the way is not public */
};

typedef ARRAY(struct subobject) subobject_array;

/* Appends each subobject whose class `is_wanted`, the whole class included, and does not look
 * inside those. A virtual base is listed once. */
void subobject_search(struct type *class, bool (*is_wanted)(struct type *class, void *context),
                      void *context, subobject_array *found);

/* Appends the subobjects of type `base`. */
void subobject_list(struct type *class, struct type *base, subobject_array *found);

/* Whether `base` is a base of `class`, and not the class itself. */
bool subobject_is_base(struct type *class, struct type *base);

/* Extends `*place` to its one subobject of type `base`. Fails if it has none or several. */
struct error *subobject_narrow(struct subobject *place, struct type *base);

/* Appends `inner`, which starts where `*place` ends. False if that is too deep. */
bool subobject_extend(struct subobject *place, const struct subobject *inner);

/* The last virtual base on the way, or NULL. Without one, the subobject has a fixed offset. */
struct type *subobject_virtual_base(const struct subobject *place);
uint64_t subobject_offset(const struct subobject *place);

/* "Left::Base". The caller frees it. */
char *subobject_name(const struct subobject *place);

/* These replace `*object` with a part of it. */
struct error *subobject_select(struct value *object, const struct subobject *place);
struct error *subobject_convert(struct value *object, struct type *base);

/* Moves a pointer that is cast between a class and one of its bases. */
struct error *subobject_adjust(const struct value *pointer, struct type *class, uint64_t *address);

/* What dynamic_cast makes of the address of a polymorphic object: 0 if it is not in a `class`. */
struct error *subobject_cast_dynamically(const struct value *object, struct type *class,
                                         uint64_t *address);
