/* Messages, colour and progress, the same in all programs. Each message
 * flushes standard output first, so that the two streams stay in order, and
 * has its control characters escaped. With results.h started, it is an event instead. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "common/error.h"

/* Prints "PROGRAM: MESSAGE" on standard error and destroys the error. Does
 * nothing for NULL. Returns whether there was an error. */
bool terminal_error(struct error *error);

/* "PROGRAM: warning: TEXT" and "PROGRAM: TEXT", on standard error. */
void terminal_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void terminal_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Like fprintf, for anything that holds text from a target: control characters
 * other than newline and tab, and invalid UTF-8, come out as escapes. */
void terminal_print(FILE *stream, const char *format, ...) PRINTF_LIKE(2, 3);

enum terminal_style {
    TERMINAL_PLAIN,
    TERMINAL_BOLD,
    TERMINAL_DIM,
    TERMINAL_RED,
    TERMINAL_YELLOW,
    TERMINAL_CYAN,
    TERMINAL_GREEN,
    TERMINAL_MAGENTA,
};

/* Switches the style, if `stream` is a terminal and NO_COLOR allows. */
void terminal_set_style(FILE *stream, enum terminal_style style);

/* terminal_print() in a style, which ends with the text. */
void terminal_print_styled(FILE *stream, enum terminal_style style, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Whether `stream` leads to a terminal now; and to one that is not dumb. */
bool terminal_is_screen(FILE *stream);
bool terminal_is_capable(FILE *stream);

/* The terminal's columns and rows, or 0 if `stream` is not one or its size is unknown. */
int terminal_width(FILE *stream);
int terminal_height(FILE *stream);

/* The line with spaces in place of its tabs. The caller frees it. */
char *terminal_expand_tabs(const char *line);

/* A percentage on standard error, if that is a terminal and the work turns out
 * to be slow. Start with `{.label = "Reading"}`. */
struct terminal_progress {
    const char *label;
    uint64_t next_draw_ns;
    bool drawn;
};

void terminal_progress_update(struct terminal_progress *progress, uint64_t done, uint64_t total);
void terminal_progress_finish(struct terminal_progress *progress);

/* Flushes standard output at the end of `main`. Returns `status`, or reports a
 * failed write and returns 1. */
int terminal_finish(int status);
