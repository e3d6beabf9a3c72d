#ifndef COMMON_SYMBOLS_DEMANGLE_H
#define COMMON_SYMBOLS_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

/*
 * The source name of a linked C, C++ or Rust name, without clone suffixes (".cold", ".isra.0") or
 * a Rust hash. The caller frees it.
 */
char *demangle(const char *linked_name, bool with_parameters);

/* Whether this names the part of a function that the compiler moved away, and not an entry. */
bool demangle_is_fragment(const char *linked_name);

#endif
