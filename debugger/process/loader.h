/* Keeping the list of modules in step with the dynamic loader. */
#pragma once

#include "common/os/mappings.h"
#include "debugger/process/process.h"

/* Makes the modules those of `mappings`, and tells the host of each change. */
void loader_update(struct process *process, const struct process_mappings *mappings);

/* For a live process that has just been found or has just called exec: opens its memory, reads
 * its modules and sets a site at `process->loader_hook`. */
struct error *loader_start(struct process *process);

/* The same for a child of `parent` that has yet to run. It gets a copy of the parent's modules, of
 * which the host is not told. */
struct error *loader_inherit(struct process *child, const struct process *parent);

/* For a hit of the hook. Returns whether the loader had completed a change. */
bool loader_notice_change(struct process *process);

void loader_unload_all(struct process *process);
