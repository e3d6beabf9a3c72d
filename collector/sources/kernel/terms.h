/* Events spelled as in perf(1) by a unit and its terms, such as cpu/event=0x3c,umask=0/. */
#pragma once

#include "collector/sources/kernel/counter_event.h"

/* `name` ends in a slash. `folder` holds the units, and is normally CPUS_UNITS_FOLDER. */
MUST_USE struct error *kernel_event_from_terms(const char *folder, const char *name,
                                               struct kernel_event *event);
