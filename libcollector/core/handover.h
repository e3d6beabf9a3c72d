/* Asks the collector to take a process's clock samples from outside, when a seccomp filter or a
 * limit keeps the library from taking them all. See struct control_handover. */
#pragma once

#include <stdbool.h>

/* Asks once in each process. `is_leaving` says that the process has recorded all its CPU time, and
 * is about to give up its slots. Needs the global lock. */
void handover_request(bool is_leaving);

/* Whether the collector has taken over, here or in the parent before the fork. Needs the global
 * lock. */
bool handover_is_granted(void);
