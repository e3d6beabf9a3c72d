/* What probe.c, which keeps the tables, offers to the files that make probes. */
#pragma once

#include "debugger/process/probe.h"

struct probes *probes_of(const struct process *process);

/* A probe that has moved or overwritten any of these bytes, or NULL. */
struct probe *probe_overlapping(const struct process *process, struct symbols_range range);

/* Enters `code` in the tables, moves the traps of its instructions to their gates, and writes its
 * jumps unless `is_planted`. If one cannot be written, the probe is removed and the result NULL. */
struct probe *probe_register(struct process *process, const struct probe_code *code,
                             bool is_adopted, bool is_planted);

/* Where the threads' signal handlers will return to. All threads must be stopped. */
const saved_pc_array *probes_saved_pcs(struct process *process);
