/* Starting the program: its arguments, environment and folder. */
#ifndef COMMANDS_DBX_LAUNCH_COMMANDS_H
#define COMMANDS_DBX_LAUNCH_COMMANDS_H

#include "engine/running.h"

/* The arguments and redirections as they would be typed, each after a blank. The caller frees it.
 */
char *launch_commands_describe(const struct launch *launch);

#endif
