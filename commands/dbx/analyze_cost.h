/* The costs that show without being asked for: a line at each stop, and a column in `list`. */
#pragma once

#include "commands/dbx/dbx.h"
#include "common/units.h"
#include "engine/costs.h"

/* Such as "1.2 s wall, 1.19 s CPU (82% in parse), heap +12 MB". The caller frees it. */
char *analyze_cost_describe(const struct cost *cost);

/* Such as "1.2 s  82.0%", or empty for a line that has no cost. */
struct units_text analyze_cost_words(struct line_cost cost);
struct units_text analyze_cost_of_line(struct dbx *dbx, const char *file, int line);
