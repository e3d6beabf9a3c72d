/* The text in an array, behind a pointer or in a string class, compared with no code in the target.
 */
#pragma once

#include "debugger/values/value.h"

struct characters {
    struct value array;
    unsigned width;   /* of one character, in bytes; 0 for a null pointer */
    uint64_t count;   /* at most */
    bool ends_at_nul; /* and not only at `count` */
};

/* Whether the value has text. That of an object comes from its view. */
bool characters_exist(const struct value *value);
struct error *characters_open(const struct value *value, struct characters *result);

/* The same for the value of a string literal, which may hold NULs. */
struct characters characters_of_literal(const struct value *literal);

struct error *characters_length(const struct characters *text, uint64_t *length);

/* `*order` is negative, zero or positive. A null pointer comes before any text. */
struct error *characters_compare(const struct characters *one, const struct characters *other,
                                 int *order);
struct error *characters_equal(const struct characters *one, const struct characters *other,
                               bool *is_equal);

enum characters_place { CHARACTERS_ANYWHERE, CHARACTERS_AT_START, CHARACTERS_AT_END };

/* The first position of `part` in a `whole` of known length, or UINT64_MAX. */
struct error *characters_find(const struct characters *whole, const struct characters *part,
                              enum characters_place place, uint64_t *position);
