/* Applies what common/glibc.h assumes to the threads of another process. */
#pragma once

#include "debugger/process/process.h"

/* The thread descriptor that holds the word at `address` in the process of thread `tid`, or 0. */
uint64_t glibc_threads_descriptor_holding(pid_t tid, uint64_t address);

/* Warns, once for each process, if its glibc is newer than any that cdbx was checked with. */
void glibc_threads_warn_if_unknown(struct process *process);
