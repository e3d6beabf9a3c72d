/* The memory that the debugger maps in a process for its filters. All threads must be stopped. The
 * kind of an error is ERROR_STATE if the same request may work at a later stop. */
#pragma once

#include "debugger/process/process.h"

/* A thread that can make system calls for the debugger, or NULL. */
struct thread *probe_area_find_caller(const struct process *process);

/* Room for `size` bytes of code within reach of `module`. The process cannot write to it. */
struct error *probe_area_reserve(const struct module *module, size_t size, uint64_t *address);
void probe_area_release(struct process *process, uint64_t address);

/* Zeroed memory that is at `*address` in the process and at `*local` here, where it outlives the
 * process until the caller unmaps it. */
struct error *probe_area_share(struct process *process, size_t size, uint64_t *address,
                               void **local);

bool probe_area_holds(const struct process *process, uint64_t address);

/* For a detach, once there is no filter: unmaps it all, if a thread can. */
void probe_areas_unmap(struct process *process);
