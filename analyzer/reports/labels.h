/* The name of each function in text reports. Functions with the same name get a suffix: `init
 * (libz.so.1)` if they are in different objects, and `init (parse.c:12)` if in one. */
#pragma once

#include "analyzer/model/stacks.h"

/* Initialises `labels`, by function. */
void labels_make(const struct stacks *stacks, string_array *labels);
