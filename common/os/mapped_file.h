/* The way to a file that another process has mapped. The process may be in a container, and the
 * file may have been deleted or replaced, or never have had a name. */
#pragma once

#include "common/os/mappings.h"

/* A path that opens that very file now, which the caller frees; NULL if there is none. Without
 * privilege a deleted file is reached only if it is the program, or is still open in the process.
 * `mapping` may be out of date, and `pid` may have ended. */
char *mapped_file_find(pid_t pid, const struct process_mapping *mapping);
