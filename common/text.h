/* Text from a target, a file or the user: taking it apart, and making it fit to show. */
#pragma once

#include "common/buffer.h"

#include <stdbool.h>

/* Appends `text` as valid UTF-8 that a terminal cannot take as a command: control characters,
 * direction overrides and bytes that are not UTF-8 become \xNN. Fit for JSON and protocol buffers
 * too. */
void text_append_safe(struct buffer *out, const char *text);
ALLOCATOR char *text_safe(const char *text);

/* The same, but newlines and tabs stay. */
void text_append_safe_lines(struct buffer *out, const char *text);

/* Appends a character as UTF-8. False if Unicode has none with that code. */
bool text_append_character(struct buffer *out, wchar_t character);

/* The terminal columns that safe text takes. */
size_t text_width(const char *text);

/* A copy with ASCII letters in lower case. */
ALLOCATOR char *text_lower_case(const char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Whether it is one or more decimal digits, and nothing else. */
bool text_is_number(const char *text);

/* For qsort, on an array of strings. */
int text_compare_items(const void *left, const void *right);

/* The bytes that the blank at `text` takes, or 0. A no-break space, which comes with text pasted
 * from a web page, is a blank; a line end is not. */
size_t text_blank_length(const char *text);
/* Cuts off the blanks at the end, and returns what follows those at the start. */
char *text_trim(char *text);

/* Like strcspn, but passes over C's quotes, brackets and escapes. */
size_t text_unnested_length(const char *text, const char *stops);

const char *text_skip_byte_order_mark(const char *text);
/* Returns the length of the line at `*text`, and moves past it and its end: LF, CRLF or CR. */
size_t text_take_line(const char **text);
