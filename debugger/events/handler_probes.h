/* Gives the sites of handlers their filters, before threads resume; see docs/internals/probes.md.
 */
#pragma once

#include "debugger/events/handler_budget.h"

struct handler_probes;

/* It must be made before `set` subscribes to the debugger. */
struct handler_probes *handler_probes_create(struct handler_set *set, struct debugger *debugger);
void handler_probes_destroy(struct handler_probes *probes);

struct handler_budgets *handler_probes_budgets(struct handler_probes *probes);

/* If all threads are stopped, makes now the filters that the next resumption would. */
void handler_probes_prepare(struct handler_probes *probes);

/* How the handler's places are served in the current process, or were in the last. The counts are 0
 * if a probe could not help. */
struct handler_means handler_probes_means(const struct handler_probes *probes,
                                          struct handler *handler);

/* The same for one place in the current process. */
struct handler_means handler_probes_means_at(const struct handler_probes *probes,
                                             const struct handler *handler, uint64_t address);
