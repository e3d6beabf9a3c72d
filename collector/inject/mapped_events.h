/* The experiments that a process has mapped, as /proc shows them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Whether `address` is in one. */
bool mapped_events_hold(pid_t tid, uint64_t address);

/* The folder of the first, to be freed; or NULL. */
char *mapped_events_folder(pid_t tid);
