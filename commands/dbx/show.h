/* What other families of commands print of frames, source and values. */
#ifndef COMMANDS_DBX_SHOW_H
#define COMMANDS_DBX_SHOW_H

#include "commands/dbx/visit.h"

/* Prints `in F at line N in file "X"` and the source line, or `in F at 0xADDRESS` and the
 * instruction: what follows "stopped " or "signal SEGV (...) ". */
void show_place(struct session *session, const struct frame *frame);

/* Prints the numbered source line, or nothing if the file cannot be read. */
void show_source_line(struct session *session, const char *file, int line);

/* Prints a range of lines, each behind its note if there are any. */
void show_source_lines(struct session *session, const char *file, int first, int last);

enum show_style {
    SHOW_CURRENT = 1 << 0,
    SHOW_NO_ARGUMENTS = 1 << 1,
    SHOW_MODULE = 1 << 2,
    SHOW_DETAILS = 1 << 3, /* the whole path, the addresses, and the kind of frame */
};

/* Prints one line of `where`. */
void show_frame(const struct frame *frame, unsigned style);
/* "[2]", or "[-]" for a hidden frame. The caller frees it. */
char *show_frame_label(const struct frame *frame);
/* Prints the instruction at `address`, and returns its size; 0 if it is unreadable. */
size_t show_instruction(struct process *process, uint64_t address);

/* Prints the expressions of `display`; for the end of a stop's report. */
void show_displays(struct session *session);

/* Lets `list` show a note before each line of source. The function writes up to `size` bytes,
 * or returns false for no note. */
typedef bool show_line_note(struct session *session, const char *file, int line, char *note,
                            size_t size);
void show_set_line_notes(struct session *session, show_line_note *note);

#endif
