/* Telling the user of the session's events: stops, ends, traces and notices. */
#pragma once

#include "commands/dbx/dbx.h"

/* Fits `struct session_options`, with a `struct dbx` as the context. */
void stops_listen(void *context, const struct session_event *event);

/* Shows the last stop, and sets the shell's variables that describe it. */
void stops_show(struct dbx *dbx);

/* `outcome` is what a resumption returned. Unless it is an error, waits for the stop to be shown.
 */
MUST_USE struct error *stops_await(struct dbx *dbx, struct error *outcome, bool shows_instruction);

/* Drops the commands that handlers have for the last stop. */
void stops_forget_commands(struct dbx *dbx);

/* Appends the output of `trace` to a file, or with NULL sends it to standard output again. */
MUST_USE struct error *stops_trace_to(struct dbx *dbx, const char *path);
