/* The environment of a program that the target starts. It names the library and the experiment if
 * the program can be recorded, and otherwise neither, so that the loader has nothing to complain
 * of. Nothing here allocates or changes shared state, so it is safe after vfork. */
#pragma once

#include <stddef.h>

/* The value of a variable, or NULL. `variables` may be NULL. */
const char *environment_get(char *const *variables, const char *name);

/* The bytes that environment_adapt needs; 0 if `variables` can be used as they are. `events_path`
 * is NULL for a program that is not to be recorded. */
size_t environment_space(char *const *variables, const char *events_path);

/* Builds the new list in `space`. It shares the unchanged strings with `variables`. */
char **environment_adapt(char *const *variables, const char *events_path, void *space);
