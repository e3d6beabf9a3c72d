/* Finding processes by name. */
#pragma once

#include "common/array.h"

#include <sys/types.h>

struct candidate {
    pid_t pid;
    char *command_line;
};

typedef ARRAY(struct candidate) candidate_array;

/* Appends the live processes, other than the caller, that were started as `name` or that the
 * kernel knows by it. Folders are not compared. */
void candidates_find(const char *name, candidate_array *found);
void candidates_deinit(candidate_array *found);
