/* Source and values in colour, on standard output. Control characters stay text. */
#pragma once

#include "common/symbols/source_file.h"

/* Whether the file's comments and strings are written as in C. */
bool highlight_knows_language(const char *path);

/* Whether a comment of earlier lines is still open at the start of `line`. */
bool highlight_is_in_comment(const struct source_file *source, int line);

/* Whether a comment is open at the end of `text`. */
bool highlight_skip_source(const char *text, bool is_in_comment);

void highlight_print_source(const char *text, bool is_in_comment);

/* Prints the text of a value, with the names of members and the strings picked out. */
void highlight_print_value(const char *text);
