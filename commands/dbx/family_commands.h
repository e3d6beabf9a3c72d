/* Several processes at once: listing and choosing them, and telling of their comings and goings. */
#pragma once

#include "commands/dbx/dbx.h"

/* The number of the process that `name` stands for: a number, or else a process ID. */
MUST_USE struct error *family_commands_find(struct session *session, const char *name, int *number);
void family_commands_complete(struct shell *shell, struct completion *completion);

/* Runs commands in each process in turn, under a heading. */
MUST_USE struct error *family_commands_apply(struct dbx *dbx, const char *commands);

/* Whether there are several processes, and no command is being run in each of them already. */
bool family_commands_has_others(struct dbx *dbx);

/* If `*name` is "PROCESS.THREAD", or "l@TID" of another process, makes that process current and
 * leaves the thread's name within it. */
MUST_USE struct error *family_commands_enter_thread(struct dbx *dbx, const char **name);

/* Prints "process N (pid P) " for the current process, if the run has had several. */
void family_commands_show_prefix(struct session *session, FILE *stream);

/* Sets $pid and $process. */
void family_commands_set_variables(struct dbx *dbx);

/* For each event of the session, after it has been shown; and for each resumption. */
void family_commands_listen(struct dbx *dbx, const struct session_event *event);
void family_commands_note_resumption(struct dbx *dbx);
