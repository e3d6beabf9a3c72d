/* What runs in the client's terminal. That terminal belongs to the client's shell, so a target that
 * cdbx starts could not have it as its controlling terminal. The relay makes another that it can
 * have, and passes keys, output and the window's size between the two. */
#pragma once

#include "common/error.h"

#define TERMINAL_RELAY_OPTION "--dap-terminal"

/* Writes the name of the new terminal to the FIFO at `path`. Returns once that has been closed by
 * its reader, and nothing has the new terminal open. */
MUST_USE struct error *terminal_relay_run(const char *path);
