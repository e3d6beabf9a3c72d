#pragma once

#include "common/memory.h"

/*
 * A demangled name for a place with little room. A long one loses its template arguments and
 * parameters, as in "std::map<...>::find(...)", since cutting its end would lose the function.
 */
ALLOCATOR char *abbreviate_name(const char *name);
