/* The handlers that a session starts with at a terminal. Scripts get none. */
#pragma once

#include "commands/dbx/dbx.h"

void default_handlers_at_terminal(struct dbx *dbx);

/* To be called when there is a new program. */
void default_handlers_add(struct dbx *dbx);
