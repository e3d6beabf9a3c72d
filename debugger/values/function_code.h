/* From the declaration of a C++ function to code that can be called. */
#pragma once

#include "debugger/values/evaluate.h"
#include "debugger/values/viewpoint.h"

/* Finds a copy that takes the arguments as they are declared: no clone, and of a constructor or
 * destructor the one for a whole object. */
bool function_find_code(struct viewpoint *view, const struct binding *function,
                        struct binding *code);

/* The function as a value. Only its type is needed while the context is `types_only`. */
struct error *function_value(const struct evaluation *evaluation, const struct binding *function,
                             struct value *result);

/* The index of a virtual method in its class's table. */
bool function_table_slot(const struct binding *function, uint64_t *slot);

/* Whether it is an instance of a template; and whether the compiler has written its body. */
bool function_is_instance(const struct binding *function);
bool function_is_implicit(const struct binding *function);

/* "ns::shape::area(double) const". It lives as long as the viewpoint. */
const char *function_description(struct viewpoint *view, const struct binding *function);

/* A program seldom describes these functions of std::string, but the library exports them. */
enum string_function { STRING_FROM_TEXT, STRING_COPY, STRING_DESTROY };

/* The linked name; NULL unless `type` is std::string. */
const char *function_string_symbol(struct type *type, enum string_function which);
