/* ThreadSanitizer reports a race where it sees no synchronisation, and some it cannot see. */
#pragma once

#include "common/array.h"

struct symbols;

typedef ARRAY(struct symbols *) binary_array;

/* Why a race in a process with these files loaded may be a false report, as a sentence that the
 * caller frees; NULL if no reason is known. */
char *race_caveat_describe(const binary_array *binaries);
