/* The names of signals, and why one was sent. */
#pragma once

#include "common/units.h"

#include <signal.h>

/* As dbx writes it: "SEGV", "RTMIN+1"; the number for a signal that has no name. */
struct units_text signals_name(int signal);

/* Takes a number, or a name in either case, with or without SIG. */
struct error *signals_parse(const char *text, int *signal);

/* Such as "no mapping at the fault address". */
const char *signals_cause(const siginfo_t *signal);
