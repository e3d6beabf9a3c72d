/* Lets a program end, as its parent sees it, while its work goes on in another process. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

/* Starts a process that calls `work` once this one has ended, in a session of its own and with none
 * of the streams that this one inherited. It takes over this process's memory and descriptors: the
 * kernel's rings are not copied by a fork, and no event may be lost in between.
 *
 * No other thread may be running. Afterwards, leave alone what `work` needs, and end by _exit() or
 * by a signal. */
MUST_USE struct error *successor_start(void (*work)(void *context), void *context, pid_t *pid);
