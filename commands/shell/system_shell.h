/* Running a command of the system's shell. */
#pragma once

#include "commands/shell/shell.h"

/* Runs `command` with /bin/sh, or with NULL starts $SHELL, and gives its status as from wait(). It
 * has the shell's variables in its environment, writes to where `stdout` leads, and reads `input`.
 */
struct error *system_shell_run(struct shell *shell, const char *command, int input, int *status);

/* For a user who has no Ctrl-C. `is_cancelled` is called often while a slow command runs, and once
 * it returns true the command's process group is ended. */
void system_shell_set_cancel(struct shell *shell, bool (*is_cancelled)(void *context),
                             void *context);

/* Whether the status is the one for a command that is missing or cannot be executed. */
bool system_shell_could_not_run(int status);

/* A file in memory, for system_shell_run() to read. The caller closes it. */
struct error *system_shell_create_input(int *descriptor);
