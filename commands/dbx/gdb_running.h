#pragma once

#include "commands/dbx/dbx.h"

/* For a place such as "+2", which counts from the current line, gives its FILE:LINE, to be freed.
 * For any other place, gives NULL. */
MUST_USE struct error *gdb_running_resolve_offset(struct session *session, const char *place,
                                                  char **result);
