/* Output that gets its name only when it is complete. If the program fails or is ended by a signal
 * before that, nothing is left, and an earlier file of that name is as it was. */
#pragma once

#include "common/error.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

/* Starts zeroed. Only one may be in use at a time. */
struct staging {
    const char *name; /* as the user gave it, for messages */
    char *path;       /* where that name leads */
    char *temporary;  /* NULL if the output is written in place, as to a pipe or a device */
    FILE *file;       /* NULL for a folder */
    bool is_nameless; /* `file` is in no folder yet, so even SIGKILL leaves nothing */
    sigset_t caught;
};

/* Sets `file`. */
MUST_USE struct error *staging_open_file(struct staging *staging, const char *name);
/* Creates the folder `temporary`. Refuses if `name` exists. */
MUST_USE struct error *staging_open_folder(struct staging *staging, const char *name);

/* Closes the output and gives it its name. */
MUST_USE struct error *staging_commit(struct staging *staging);
/* Removes the output, unless it has been committed. */
void staging_deinit(struct staging *staging);
