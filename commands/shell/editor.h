/* The line editor: libedit, with a history file and tab completion. */
#pragma once

#include "commands/shell/input.h"

struct editor *editor_create(struct shell *shell);
void editor_destroy(struct editor *editor);

/* Prompts, and appends what was typed to `line`. Ctrl-C abandons the line. */
enum input_result editor_read_line(struct editor *editor, bool continues, struct buffer *line);
