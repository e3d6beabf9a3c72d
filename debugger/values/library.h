/* The contents of libstdc++'s classes, read from their members. Each function returns false for
 * any other value, and for one whose members cannot be read. */
#ifndef DEBUGGER_VALUES_LIBRARY_H
#define DEBUGGER_VALUES_LIBRARY_H

#include "debugger/values/value.h"

/* The elements of a vector, string, string_view, span, array or deque, as an array. */
bool library_as_array(const struct value *object, struct value *result);

/* The same, and also those of a list, set or map, ordered or not, in the order of iteration. */
enum library_depth { LIBRARY_COUNT_ONLY, LIBRARY_WITH_ELEMENTS };
bool library_as_elements(const struct value *object, enum library_depth depth,
                         struct value *result);

/* The pointer inside a unique_ptr, a shared_ptr or a vector's iterator; the value in an atomic. */
bool library_unwrap(const struct value *object, struct value *result);

/* The same, and also the address of the element at an iterator of a list, set or map. */
bool library_as_target(const struct value *object, struct value *result);

/* Whether it is a map or unordered_map. */
bool library_is_map(const struct value *object);
typedef struct error *library_key_test(const struct value *key, void *context, bool *is_wanted);
/* The value under the first key that passes `test`. The map's own order or hash is not used. */
struct error *library_find_in_map(const struct value *map, library_key_test *test, void *context,
                                  struct value *result);

#endif
