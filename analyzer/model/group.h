/* Experiment groups: text files that list one experiment on each line. */
#pragma once

#include "common/array.h"

/* Appends the experiments that `path` stands for: itself if it is a folder, or each member once if
 * it is a group. A relative member is looked for beside the group, then in the current folder. */
MUST_USE struct error *group_expand(const char *path, string_array *experiments);
