/* The details of a signal as a structure, for $_siginfo. */
#pragma once

#include "debugger/values/value.h"

#include <signal.h>

/* A NULL `signal` is an ERROR_NOT_FOUND, unless only types are wanted. */
struct error *signal_value(struct value_context *context, const siginfo_t *signal,
                           struct value *result);
