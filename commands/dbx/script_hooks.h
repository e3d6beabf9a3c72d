/* What the command language needs from the session: waiting, interrupts and expressions. */
#pragma once

#include "commands/dbx/dbx.h"

void script_hooks_install(struct dbx *dbx);
