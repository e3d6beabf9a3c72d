/* The debugger's events `race` and `deadlock`. A deadlock that no handler claims stops the target.
 */
#pragma once

#include "collector/live/live.h"

struct thread_events;

struct thread_events *thread_events_create(struct live *live, const struct notifier *notifier);

/* The debugger's handlers must be gone, and the extension's experiment closed. */
void thread_events_destroy(struct thread_events *events);
