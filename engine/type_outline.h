/* A type as data: what session_declare() gives as text. */
#pragma once

#include "engine/session.h"

/* A data member, a base class or an enumerator. */
struct outlined_member {
    const char *name; /* NULL for a base class or an anonymous member */
    char *type;       /* NULL for an enumerator */
    int64_t number;   /* of an enumerator */
    bool is_base, is_static;
};

/* The names of members last while the module stays loaded. */
struct type_outline {
    char *name;
    uint64_t size; /* 0 if it has none, or that is unknown */
    ARRAY(struct outlined_member) members;
};

/* The type of a name or expression, or the type that `text` names. With `looks_through`, the type
 * behind all its pointers and arrays. Reads no memory and runs no code. */
MUST_USE struct error *session_outline_type(struct session *session, const char *text,
                                            bool looks_through, struct type_outline *result);
void type_outline_deinit(struct type_outline *outline);
