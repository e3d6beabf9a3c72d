/* Values and frames as text. Control characters from the target come out as C escapes, and
 * what cannot be read is shown in place as <...>. The caller frees each result. */
#pragma once

#include "debugger/values/children.h"

/* All zeros gives one line, in decimal, within the default limits. */
struct format_options {
    bool multiline;       /* one member to a line */
    bool brief;           /* structures and arrays as {...}, as in a stack */
    bool counts_elements; /* an abridged array shows its length */
    bool bare_strings;    /* the text alone, with no address or quotes, as for a label */
    bool ordinals;        /* enumerations as numbers */
    unsigned base;        /* of integers: 2, 8, 10 or 16 */
    size_t max_string;    /* characters */
    size_t max_elements;  /* of an array */
    const char *pattern;  /* a printf format for each scalar; see pattern_check() */
    /* As in format_letter_append(), for each scalar that `pattern` is absent for or fails on. */
    char letter;
    /* If not 0, items fill lines of `width` columns. The text starts at `first_column`. */
    size_t width, first_column;
    unsigned max_depth; /* structures and arrays below so many levels are shown as {...} */
    bool *is_too_deep;  /* if not NULL, it is set when `max_depth` has left something out */
    struct children_options children;
};

char *format_value(const struct value *value, const struct format_options *options);

/* One line to show above the value's children, at a cost that does not depend on their number: a
 * scalar or text in full, "{3 elements}" for an array or container, "{...}" for a structure. */
char *format_summary(const struct value *value, const struct format_options *options);

/* "a = 2, s = 0x4006f4 "text"", or "" without debug information. */
char *format_arguments(const struct frame *frame);

/* What the function that holds `function_address` has just returned to `thread`. NULL if it
 * returns nothing or has no debug information. */
char *format_returned_value(struct thread *thread, uint64_t function_address);

/* "main+0x1c" for an address in a function or variable, else NULL. */
char *format_address_name(struct process *process, uint64_t address);

/* Whether values of the type are shown as text, and not as numbers. */
bool format_is_character(struct type *type);
