/* Finding the libraries that go into a target, and preloading them. */
#pragma once

#include "common/error.h"

#define LIBRARY_NAME "libcollector.so"

struct launch;

/* The absolute path of the library called `name`, relative to the running program: in the build
 * tree, or in an installation wherever that has been moved. The caller frees it. */
struct error *library_find(const char *name, char **path);

/* Puts the library at `path` in front of the launch's LD_PRELOAD. */
void library_preload(struct launch *launch, const char *path);

/* Adds `item` to the end of a variable that is a list with colons between. */
void library_append_variable(struct launch *launch, const char *name, const char *item);
