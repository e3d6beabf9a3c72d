/* What --json changes in a session: the target's output becomes events, and reports are JSON. */
#pragma once

#include "commands/dbx/dbx.h"

/* Call it after results_start(). With `keeps_input`, standard input holds commands, so the target
 * and the system's shell get /dev/null in its place. */
MUST_USE struct error *json_mode_start(struct dbx *dbx, bool keeps_input);

/* Sends all that the target has written, even a part of a character. Without --json it does
 * nothing. */
void json_mode_flush_output(struct dbx *dbx);
