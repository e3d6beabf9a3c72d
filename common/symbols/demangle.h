#pragma once

#include <stdbool.h>

/*
 * The source name of a linked C, C++ or Rust name, without clone suffixes (".cold", ".isra.0") or
 * a Rust hash. The caller frees it.
 */
char *demangle(const char *linked_name, bool with_parameters);

/* Whether this is a C++ or Rust name, as opposed to one that is linked as it is written. */
bool demangle_is_mangled(const char *linked_name);

/* Whether this names a part that the compiler split off a function, which is not its entry. */
bool demangle_is_fragment(const char *linked_name);
/* Whether it is a copy of a function that may take other arguments than the source declares. */
bool demangle_is_specialized(const char *linked_name);

/* A C++ constructor or destructor has one variant for a whole object and one for a base. */
enum demangle_variant {
    VARIANT_WHOLE, /* also any other function that takes its arguments as they are declared */
    VARIANT_BASE,
    VARIANT_OTHER, /* a clone, a part, or a destructor that also frees the object */
};

enum demangle_variant demangle_variant(const char *linked_name);
