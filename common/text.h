/* Text that came from a target or a file, made fit to show. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include "common/buffer.h"

#include <stdbool.h>

/* Appends `text` as valid UTF-8 that cannot steer a terminal: control characters, direction
 * overrides and bytes that are not UTF-8 become \xNN. Fit for JSON and protocol buffers too. */
void text_append_safe(struct buffer *out, const char *text);
ALLOCATOR char *text_safe(const char *text);

/* The terminal columns that safe text takes. */
size_t text_width(const char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Whether it is one or more decimal digits, and nothing else. */
bool text_is_number(const char *text);

/* Edits, transpositions included, that turn one word into the other: for "did you mean". */
size_t text_distance(const char *a, const char *b);

#endif
