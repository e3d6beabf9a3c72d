/* Starts libcollector.so in a process that is already running, by making one of its threads call
 * dlopen. Every thread must be stopped. */
#pragma once

#include "collector/recording/recording.h"
#include "debugger/control/debugger.h"

/* Tries now, in `only` or, if that is NULL, in any thread. If none is at a safe point nothing is
 * done, and `*hazard` says where the most likely one is ("inside the memory allocator"); otherwise
 * it is NULL. After an error the target is unharmed, unless it has ended by itself. */
struct error *injection_try(struct debugger *debugger, struct thread *only,
                            struct recording *recording, const char **hazard);
