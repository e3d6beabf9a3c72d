/* `analyze`, and what the other questions to the profiler share with it. */
#pragma once

#include "commands/dbx/dbx.h"
#include "commands/print/interpreter.h"

#define ANALYZE_TITLE "Asking the profiler"

/* Prints reports with the settings that `analyze` has been given. */
struct print_interpreter *analyze_printer(const struct dbx *dbx);
