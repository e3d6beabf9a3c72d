/* What one handler asks of the filter at one of its places. */
#pragma once

#include "debugger/events/handler_budget.h"
#include "debugger/process/filter_hook.h"
#include "debugger/values/lowering.h"

struct breakpoint_location;

struct handler_clause {
    struct filter_clause clause;
    struct probe_program program;
};

/* Whether the handler is at a place, and has a modifier that a probe can apply. */
bool handler_filter_is_wanted(const struct handler *handler);
bool handler_filter_counts(const struct handler *handler);

/* For each event that the debugger sees. Returns whether the handler may now get a better filter.
 */
bool handler_filter_note_event(struct handler *handler);

/* A digest of all that the handler's clauses in `process` depend on, but for the modules. It looks
 * at the handler's thread, which it may stop. */
uint64_t handler_filter_key(struct handler *handler, struct process *process);

/* Follows handler_filter_key(). Without `budgets`, the clause does not count. An error says why the
 * handler needs to see every event. `result->program` needs probe_program_deinit() in any case. */
struct error *handler_filter_make(struct handler *handler, struct process *process,
                                  const struct breakpoint_location *location,
                                  struct handler_budgets *budgets, struct handler_clause *result);
