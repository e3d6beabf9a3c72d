/* The memory of a live process as it really is, breakpoints included. */
#pragma once

#include "debugger/process/process.h"

/* A descriptor of the address space that `tid` has now, or -1. */
int address_space_open(pid_t tid);

/* Both ignore page protections. The first returns how many bytes it could read, and the
 * second sets errno if it fails. */
size_t address_space_read_raw(const struct process *process, uint64_t address, void *buffer,
                              size_t size);
bool address_space_write_raw(const struct process *process, uint64_t address, const void *bytes,
                             size_t size);

/* As process_read(), for a word that may be unreadable: then 0. */
uint64_t address_space_word(struct process *process, uint64_t address);
