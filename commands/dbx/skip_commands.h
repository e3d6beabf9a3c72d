#pragma once

#include "commands/dbx/dbx.h"

/* Turns on the settings for steps that are still "auto", since a user is about to type commands. */
void skip_commands_at_terminal(struct dbx *dbx);
