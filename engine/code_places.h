/* Where an address of code is: in which function, and on which line. */
#pragma once

#include "engine/focus.h"

/* The line that the instruction came from; its `file` is NULL if that is unknown. */
struct source_position session_line_at(struct session *session, uint64_t address);

/* The address at which the code of the function around `address` starts, or 0. */
uint64_t session_function_start(struct session *session, uint64_t address);

/* Where the function `name` starts, of those that are defined in `file`. */
MUST_USE struct error *session_find_function_in(struct session *session, const char *file,
                                                const char *name, struct source_position *result);
