/* Tab completion of the program's names, and of signals and system calls. */
#pragma once

#include "commands/dbx/dbx.h"

/* These fit `command.complete`. */
void complete_expression(struct shell *shell, struct completion *completion);
void complete_function(struct shell *shell, struct completion *completion);
void complete_source_file(struct shell *shell, struct completion *completion);
void complete_signal(struct shell *shell, struct completion *completion);
void complete_syscall(struct shell *shell, struct completion *completion);
