/* The contents of libstdc++'s classes, read from their members. Each function returns false for
 * any other value, and for one whose members cannot be read. */
#ifndef DEBUGGER_VALUES_LIBRARY_H
#define DEBUGGER_VALUES_LIBRARY_H

#include "debugger/values/value.h"

/* The elements of a vector, string, string_view, span, array or deque, as an array. */
bool library_as_array(const struct value *object, struct value *result);

/* The same, and also those of a list, set or map, ordered or not, in the order of iteration. */
bool library_as_elements(const struct value *object, struct value *result);

/* The pointer inside a unique_ptr or shared_ptr. */
bool library_as_pointer(const struct value *object, struct value *result);

#endif
