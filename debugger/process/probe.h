/* Probes in a live process: instructions that have moved to generated code, behind a jump.
 *
 * The rest of the debugger does not see them. Memory reads as the original code, a stopped thread's
 * pc is the original one, and a site on a moved instruction puts its trap on that instruction's
 * gate. A *filter* is the debugger's own probe, whose hook traps only where a handler may fire.
 *
 * Whatever changes a probe stops all threads first, and leaves their events to be acted on. */
#pragma once

#include "debugger/process/filter_hook.h"
#include "debugger/process/process.h"

/* Returns false if the process has ended or called exec, so that nothing can be changed now. */
bool probes_stop_threads(struct process *process);

/* Makes one probe for sites that are close together, in `module`. Each must have a user. The kind
 * of an error is ERROR_STATE if the same request may work at a later stop. */
struct error *probe_add_filters(struct module *module, const struct site_filter *filters,
                                size_t count);

void probe_remove(struct process *process, struct probe *probe);

/* These are for a filter that is in the way. */
void probe_evict(struct process *process, struct probe *probe);
void probes_evict_filters(struct process *process);

/* Takes over code that is mapped already and has gates, by its base, size, rows and patches. Writes
 * the jumps unless `is_planted`. They stay in children, at a detach and if the debugger is killed,
 * and only probe_withdraw() may take them out while the debugger is there. A signal is delivered
 * with the pc in such code. Adopting the same base again does nothing. */
struct error *probe_adopt(struct process *process, const struct probe_code *code, bool is_planted);
void probe_withdraw(struct process *process, uint64_t base);

/* For the child of a fork that has no site yet: adopts what its parent has adopted. */
void probes_inherit(struct process *child, const struct process *parent);

/* The probe whose code holds `address`, and the row for it; or NULL. */
const struct probe_row *probe_row_at(const struct process *process, uint64_t address,
                                     struct probe **probe);

/* These give NULL if there is none. A jump is found by any of its bytes. */
const struct probe_gate *probe_gate_of(const struct process *process, uint64_t origin);
const struct probe_jump *probe_jump_at(const struct process *process, uint64_t address);

static inline uint64_t probe_origin(const struct probe *probe, const struct probe_row *row)
{
    return probe->base + (uint64_t)(int64_t)row->origin;
}

/* Before the user writes to memory: evicts the filters there. Fails for an adopted probe. */
struct error *probes_make_way(struct process *process, uint64_t address, size_t size);

/* The functions below do for probes what those of site.h do, which call them. */

void probes_set_lifted(struct process *process, bool are_lifted);
void probes_forget(struct process *process, uint64_t start, uint64_t end);
void probes_hide(const struct process *process, uint64_t address, uint8_t *bytes, size_t size);
bool probes_have_filter(const struct process *process);

/* Gives each patch that takes a filter out of the process, relays first. */
void probes_visit_patches(const struct process *process,
                          void (*visit)(void *context, const struct site_patch *patch),
                          void *context);
