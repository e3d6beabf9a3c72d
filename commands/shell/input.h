/* Lines of commands, from a file, a pipe or the line editor. */
#pragma once

#include "common/buffer.h"

#include <stdbool.h>
#include <stdio.h>

struct editor;
struct shell;

enum input_result { INPUT_READ, INPUT_END, INPUT_INTERRUPTED };

/* With neither a file nor an editor, this is standard input, read a byte at a
 * time because the target may be meant to read what follows. */
struct input {
    struct shell *shell;
    FILE *file;
    struct editor *editor;
};

/* Appends lines to `text`, each ending in one newline whatever it ended with,
 * and without a byte-order mark. */
void input_append_text(struct buffer *text, const char *line);

/* Appends the next line likewise. `continues` selects the editor's prompt. */
struct error *input_read_line(const struct input *input, bool continues, struct buffer *text,
                              enum input_result *result);

/* Waits, through the shell's `wait` hook, until `descriptor` is readable. False at an interrupt. */
bool input_wait(struct shell *shell, int descriptor);

/* Reads one byte of standard input, after input_wait(). */
enum input_result input_read_byte(struct shell *shell, char *byte);
