#pragma once

#include "commands/dbx/dbx.h"

/* Checks the arguments of a `printf` as far as that can be done without evaluating them. */
struct error *printf_commands_check(struct dbx *dbx, const char *text);
