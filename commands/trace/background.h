/* `cdbx-trace -d`: the command returns as soon as the trace, in a process of its own, has begun. */
#pragma once

#include "collector/recording/notifier.h"

#include <stdio.h>

/*
 * Returns in both processes. The parent has by then shown the notices that the child sent while it
 * started, and gets a null `channel`. The child has /dev/null as its streams.
 */
MUST_USE struct error *background_enter(const struct notifier *notifier, FILE **channel);

/* Beside enum notice_kind. One of these is the last message, and closes the channel. */
enum { BACKGROUND_STARTED = NOTICE_WARNING + 1, BACKGROUND_FAILED };

/* For the child. */
void background_send(FILE *channel, int kind, const char *text);
