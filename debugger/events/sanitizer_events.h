/* Programs that were built with a sanitizer: the event `sanitizer`, the stop at a report that needs
 * no handler, and the leak check. */
#pragma once

#include "debugger/events/handler.h"

enum sanitizer_stops { SANITIZER_STOPS_FIRST, SANITIZER_STOPS_ALL, SANITIZER_STOPS_NEVER };

struct sanitizers;

/* `is_recording_races` says whether ThreadSanitizer's reports are being collected, in which case
 * they need a handler to stop. */
struct sanitizers *sanitizers_create(struct debugger *debugger, struct handler_set *handlers,
                                     bool (*is_recording_races)(void *data), void *data);
void sanitizers_destroy(struct sanitizers *sanitizers);

/* Which reports of a process stop it while no `sanitizer` handler is enabled. */
void sanitizers_set_stops(struct sanitizers *sanitizers, enum sanitizer_stops stops);
