/* The parts of structures and of C++ objects. */
#pragma once

#include "debugger/values/value.h"

struct error *object_member(const struct value *object, const struct member *member,
                            struct value *result);

/* Takes the first that it finds, also in anonymous members and bases. See class_find() for the
 * rules of C++. `*found` tells whether there is one. */
struct error *object_find_member(const struct value *object, const char *name, bool *found,
                                 struct value *result);

/* The whole object that a polymorphic one is part of; otherwise `object` itself. */
struct value object_most_derived(const struct value *object);

/* The same, but false if the object's table does not lead to a class that is described. */
bool object_find_whole(const struct value *object, struct value *result);
bool object_is_polymorphic(struct type *type);

/* Places `*result`, which has its type, at the address in a slot of the object's virtual table. */
struct error *object_table_entry(const struct value *object, uint64_t slot, struct value *result);

/* Whether the compiler has added the member, to point to the virtual table. */
bool object_is_table_pointer(const struct member *member);

/* Whether C++ forbids copying it as bytes. */
bool object_is_nontrivial(struct type *type);
