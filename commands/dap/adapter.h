/* The server of the Debug Adapter Protocol, on standard input and output. */
#pragma once

#include "commands/dbx/dbx.h"

/* `start` runs the user's start-up files and the commands of the command line, before the first
 * request. Returns when the client has disconnected or gone. */
MUST_USE struct error *adapter_serve(const struct options *options,
                                     struct error *(*start)(struct dbx *dbx, const void *context),
                                     const void *context);
