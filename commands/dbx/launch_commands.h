/* Starting the program: its arguments, environment and folder. */
#pragma once

#include "engine/running.h"

/* The arguments and redirections as typed, each after a blank. The caller frees the text. */
char *launch_commands_describe(const struct launch *launch);
