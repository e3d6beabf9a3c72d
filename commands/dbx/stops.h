/* Telling the user why the target stopped or ended. */
#ifndef COMMANDS_DBX_STOPS_H
#define COMMANDS_DBX_STOPS_H

#include "commands/dbx/session.h"

/* Shows the last stop, and sets the variables that describe it. */
void stops_show(struct session *session, bool shows_instruction);

/* The index of the frame in which the current thread's stop was shown. */
size_t stops_shown_frame(struct session *session);

/* Appends the output of `trace` to a file, or with NULL sends it to standard output again. */
struct error *stops_trace_to(struct session *session, const char *path);

#endif
