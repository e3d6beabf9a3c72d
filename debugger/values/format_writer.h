/* For a language that writes its own lists, so that they are abridged and broken into lines as any
 * other. */
#pragma once

#include "debugger/values/format.h"

/* Whether the contents of a list that starts here are to be left out. */
bool format_writer_is_abridged(const struct value_writer *writer);

/* These write no text. They mark a list's start and end, and the start of each item. */
void format_writer_open(const struct value_writer *writer);
void format_writer_mark_item(const struct value_writer *writer);
void format_writer_close(const struct value_writer *writer);
