/* The start-up files: ~/.dbxrc, and a ./.dbxrc in a folder that it trusts. */
#pragma once

#include "commands/dbx/dbx.h"

/* `replacement`, unless it is NULL, is read in place of ~/.dbxrc and must exist. */
struct error *startup_read_files(struct dbx *dbx, const char *replacement);
