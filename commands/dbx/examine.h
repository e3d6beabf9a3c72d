#pragma once

#include "commands/dbx/dbx.h"

/* Runs `examine` on these arguments, and leaves the place that it would go on from unchanged. */
struct error *examine_aside(struct dbx *dbx, const char *text);
