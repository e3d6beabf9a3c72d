#ifndef COMMANDS_DBX_RUN_H
#define COMMANDS_DBX_RUN_H

#include "debugger/process/launch.h"

/* The arguments and redirections as they would be typed, each after a blank. The caller frees it.
 */
char *run_describe_arguments(const struct launch *launch);

#endif
