/* display and undisplay. */
#pragma once

#include "commands/dbx/dbx.h"

/* Turns displays on or off. `numbers` ends with NULL; if it is empty, all are meant. */
MUST_USE struct error *display_enable(struct dbx *dbx, char *const *numbers, bool enables);
