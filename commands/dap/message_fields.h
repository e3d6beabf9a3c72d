/* The members of the protocol's objects: checking and reading a client's, and writing ours. */
#pragma once

#include "common/error.h"

#include <jansson.h>
#include <stdint.h>

/* `shape` lists members, separated by spaces: "NAME:KIND" if required, and "NAME?KIND" if not. Null
 * counts as absent, and other members are ignored. The kinds are
 *
 *     text      a string of at most 1 MB, with no NUL     data      a string of any length
 *     count     a whole number from 0 to 2^31-1           integer   any whole number
 *     flag      true or false                             object, list
 *     texts     a list of texts                           objects   a list of objects
 *
 * An empty list and an empty object stand for each other, as Lua and Lisp do not tell them apart.
 */
MUST_USE struct error *fields_check(const json_t *object, const char *shape);

/* For checked members. An absent one gives NULL, 0 or false, and so does a NULL `object`. */
json_t *field_value(const json_t *object, const char *name);
const char *field_text(const json_t *object, const char *name);
int64_t field_number(const json_t *object, const char *name);
bool field_flag(const json_t *object, const char *name);

/* The same as field_text(), but a text of only blanks counts as absent. */
const char *field_words(const json_t *object, const char *name);

/* A memory reference, which is decimal or has 0x, plus the member `offset`. */
MUST_USE struct error *field_address(const json_t *object, const char *name, uint64_t *result);

/* These add a member, unless its value is NULL. field_put() takes over `value`, and returns it. */
json_t *field_put(json_t *object, const char *name, json_t *value);
void field_put_number(json_t *object, const char *name, int64_t number);
void field_put_flag(json_t *object, const char *name, bool flag);
void field_put_address(json_t *object, const char *name, uint64_t address);

/* Control characters other than newline and tab, and invalid UTF-8, come out as escapes. */
void field_put_text(json_t *object, const char *name, const char *text);
void field_put_format(json_t *object, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);

/* The bytes as they are, but for U+FFFD in place of invalid UTF-8. */
void field_put_bytes(json_t *object, const char *name, const char *bytes, size_t size);

/* Appends an empty object to a list, and returns it. */
json_t *field_add_item(json_t *list);
