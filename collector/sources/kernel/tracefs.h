/* The kernel's tracepoints, as tracefs describes them. Tracefs is only ever read. */
#pragma once

#include "common/array.h"
#include "common/buffer.h"

#include <stdbool.h>
#include <stdint.h>

/* Fails, saying what is needed, if tracefs is not mounted or not readable. */
MUST_USE struct error *tracefs_check(void);

/* `name` is GROUP:NAME or GROUP/NAME. Appends one file of that tracepoint, such as "format". */
MUST_USE struct error *tracefs_read(const char *name, const char *file, struct buffer *content);
MUST_USE struct error *tracefs_event_id(const char *name, uint64_t *id);

/*
 * Appends, as GROUP:NAME and unless they are there already, the tracepoints that `pattern` stands
 * for: a category, or a group and a name, either of which may hold wildcards. No match is an error.
 */
MUST_USE struct error *tracefs_expand(const char *pattern, string_array *names);

/* The categories in turn; NULL past the last. */
const char *tracefs_category(size_t index);
bool tracefs_is_category(const char *word);
