/* Lets one of our own programs survive a store to an experiment that a full file system refuses
 * with SIGBUS. The page becomes private memory. Inside the target, disk_fault.h does the same. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Installs a handler, once and for good. */
void store_fault_install(void);

/* For any handler that is put over that one. Returns whether the store can now be made again. */
bool store_fault_recover(const siginfo_t *signal);

/* How many stores have been refused so far. */
unsigned store_fault_count(void);
