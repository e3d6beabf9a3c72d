/* A handler that observes watchpoints keeps state about one process. So it gets a copy
 * for each further process. A copy has a `state` and a subscription of its own. Its modifiers,
 * count and action are the original's, and only its kind ever sees it. */
#pragma once

#include "debugger/events/handler.h"

/* For a new handler whose `origin` is still set. */
void handler_copies_start(struct handler *original);
void handler_copies_end(struct handler *original); /* Accepts a handler that has no copies. */

void handler_copies_set_enabled(struct handler *original, bool enabled);
void handler_copies_delete(struct handler *copy);

/* The original for index 0, then each copy, and then NULL. `handler` may be any of them. */
struct handler *handler_copies_at(struct handler *handler, size_t index);
