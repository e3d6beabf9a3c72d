/* On a file system that copies on write, a store to the experiment needs new disk space whenever
 * its page has been written out, and raises SIGBUS if there is none. The library then puts private
 * memory in that page's place, and the process leaves the experiment. */
#pragma once

#include <stdbool.h>

/* For the handler of SIGBUS. Returns whether `address` was the experiment's; the store can then be
 * made again. */
bool disk_fault_recover(void *address);

/* Tries again to tell the experiment of a fault, if the disk refused that too. */
void disk_fault_report(void);
