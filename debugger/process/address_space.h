/* The memory of a live process as it really is, breakpoints included. */
#pragma once

#include "debugger/process/process.h"

/* A descriptor of the address space that `tid` has now, or -1. */
int address_space_open(pid_t tid);

/* Both ignore page protections. The first returns how many bytes it could read, and the
 * second sets errno if it fails. */
size_t address_space_read_raw(const struct process *process, uint64_t address, void *buffer,
                              size_t size);
bool address_space_write_raw(struct process *process, uint64_t address, const void *bytes,
                             size_t size);

/* Under proc_mem.force_override, the kernel lets a descriptor write to code never, or only while we
 * trace the thread that it was opened for. ptrace can always write, through a stopped thread. Sets
 * errno if it fails. */
bool address_space_poke(pid_t stopped_tid, uint64_t address, const void *bytes, size_t size);

/* False while writing to code needs a stopped thread and all are running. */
bool address_space_can_write_code(const struct process *process);

/* Stops a thread if writing to code needs one and all are running. That can change the sites. */
void address_space_prepare_write(struct process *process);

/* As process_read(), for a word that may be unreadable: then 0. */
uint64_t address_space_word(struct process *process, uint64_t address);
