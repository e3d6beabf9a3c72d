/* The names that the commands of run control take: completing them, and guessing at a mistyped one.
 */
#ifndef COMMANDS_DBX_TARGETS_H
#define COMMANDS_DBX_TARGETS_H

#include "commands/dbx/session.h"

/* Fits `command.complete`. */
void targets_complete_signal(struct shell *shell, struct completion *completion);
void targets_complete_syscall(struct completion *completion);

/* The program's function, or source file, whose name is nearest; or NULL. The caller frees it. */
char *targets_suggest(struct session *session, const char *typed, bool is_file);

/* Whether the program has yet to run, and will take the function `name` from a library. */
bool targets_is_imported(struct session *session, const char *name);

#endif
