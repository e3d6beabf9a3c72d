/* How the commands print places, frames, source and instructions. */
#pragma once

#include "commands/dbx/dbx.h"
#include "engine/focus.h"

/* Prints `in F at line N in file "X"`, or `in F at 0xADDRESS`. */
void show_place_line(const struct frame_info *frame, FILE *stream);

/* For the current frame, what follows "stopped " or "signal SEGV (...) ": that line, the source
 * line or the instruction, and the caller that names are looked up in, if there is one. */
void show_place(struct dbx *dbx, const struct frame_info *frame);

/* Prints the numbered source line, or nothing if the file is NULL or cannot be read. */
void show_source_line(struct dbx *dbx, const char *file, int line);

struct source_range {
    const char *file;
    int first, last;
};

/* Prints the lines, each after its cost if any of them has one. At a terminal they are in colour,
 * the line `current` is marked, and with `cuts` the others end at the edge of the window. */
void show_source_lines(struct dbx *dbx, const struct source_range *range, int current, bool cuts);

/* As show_source_line(), but a terminal gets a few lines around it too. */
void show_source_around(struct dbx *dbx, const char *file, int line);

enum show_style {
    SHOW_CURRENT = 1 << 0,
    SHOW_MODULE = 1 << 1,
    SHOW_DETAILS = 1 << 2, /* the whole path, the addresses, and the kind of frame */
};

/* Prints one line of `where`. */
void show_frame(const struct frame_info *frame, unsigned style);

/* "[2]", or "[-]" for a hidden frame. The caller frees it. */
char *show_frame_label(const struct frame_info *frame);

/* Prints the instruction at `address`, and returns its size; 0 if it is unreadable. */
size_t show_instruction(struct dbx *dbx, uint64_t address);
size_t show_instruction_with(struct dbx *dbx, uint64_t address, bool with_bytes);
