/* Shortens the names and paths of a report for a terminal. */
#pragma once

#include "common/memory.h"

#include <stddef.h>

/* `text` is a function, a place, a path or a command line. Paths under the current folder become
 * relative. Then, until it fits in `width` columns, it loses the leading folders of other paths,
 * its template arguments and parameters, and its middle. */
ALLOCATOR char *screen_text_fit(const char *text, size_t width);
