/* `cdbx-trace -d`: the command returns as soon as the trace, in a process of its own, has begun. */
#pragma once

#include "collector/recording/notifier.h"

#include <stdbool.h>
#include <stdio.h>

/*
 * Returns in both processes. The first has by then shown what the second had to say while it
 * started, and gets a null `channel`. The second has /dev/null as its streams.
 */
MUST_USE struct error *background_enter(const struct notifier *notifier, FILE **channel);

/* For the second process. The last two close the channel. */
void background_notify(FILE *channel, enum notice_kind kind, const char *text);
void background_fail(FILE *channel, const char *text);
void background_succeed(FILE *channel);
