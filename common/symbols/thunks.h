/*
 * Code that only leads to another function.
 */
#pragma once

#include "common/symbols/symbols.h"

enum thunk_kind {
    THUNK_NONE,
    THUNK_BRANCH, /* A PLT stub or a retpoline, which may use a call and a return to jump. */
    THUNK_METHOD, /* Adjusts `this` or the result around a C++ method, which it may have inlined. */
};

enum thunk_kind thunk_kind_at(struct symbols *symbols, uint64_t address);

/* The linked name of the function that the PLT stub at `address` leads to, or NULL. */
const char *thunk_stub_target(struct symbols *symbols, uint64_t address);

/* Whether compilers give `name` to a retpoline. This function is the machine's. */
bool thunk_is_retpoline(const char *name);
