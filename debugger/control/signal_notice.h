/* Signals that the user is told of, though they cause no stop. */
#pragma once

#include "debugger/control/debugger.h"

bool debugger_announces(const struct debugger *debugger, int signal);
void debugger_set_announce(struct debugger *debugger, int signal, bool announces);
