/* Where `stdout` leads: to the screen, to a file for one command, to a log, or into memory for the
 * pager. The descriptor STDOUT_FILENO never changes, because a target inherits it. */
#pragma once

#include "common/buffer.h"

#include <stdint.h>
#include <stdio.h>

/* Makes `stdout` a line-buffered stream that obeys the calls below. Call it before anything keeps a
 * copy of `stdout`. */
void standard_output_install(void);

/* Installs the stream, and offers `take` what is meant for the screen, which then does not count as
 * a terminal. If `take` returns false, the text goes to descriptor 1 after all. */
void standard_output_intercept(bool (*take)(const char *bytes, size_t size));

/* The stream that was `stdout` at first, for the line editor. */
FILE *standard_output_original(void);

/* The descriptor that `stream` writes to now, and whether that is a terminal. */
int standard_output_descriptor(FILE *stream);
bool standard_output_is_terminal(FILE *stream);

struct diversion {
    FILE *stream;
    int descriptor;
};

/* Sends `stdout` to `descriptor` until the result is passed to standard_output_restore(), which
 * fails if a write has failed meanwhile. Neither needs standard_output_install(). */
struct diversion standard_output_divert(int descriptor);
struct error *standard_output_restore(struct diversion earlier);

/* Keeps what is meant for the screen in memory, until one of the next three calls. */
void standard_output_hold(void);
void standard_output_take(struct buffer *held);
void standard_output_release(void);
void standard_output_release_after(uint64_t held_ns);

/* Writes all that is buffered or held. A hold goes on. */
void standard_output_flush(void);

/* Copies what is meant for the screen to a file, or with `is_only` sends it there instead. A NULL
 * path closes the log, and fails if a write to it has failed. */
struct error *standard_output_log(const char *path, bool appends, bool is_only);

/* Adds a message that went to standard error to the log, if there is one. */
void standard_output_log_message(const char *text);

/* Appends text without the escapes that set its style. */
void standard_output_append_plain(struct buffer *out, const char *text, size_t size);
