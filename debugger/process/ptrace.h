/* The one way to call ptrace, with a function for each way to handle a failure.
 *
 * A thread can be killed at any moment, after which every request fails with ESRCH. That is not
 * reported, because wait_collect() learns of the thread's end. Every other failure is. */
#pragma once

#include "common/error.h"

#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/types.h>

struct process;

/* What each level of `--debug verbose` adds. */
enum { VERBOSE_ACTIONS = 1, VERBOSE_WAITS = 2, VERBOSE_REQUESTS = 3 };

/* For a caller that words the failure itself. Returns what ptrace does, and leaves errno 0 after a
 * success. */
MUST_USE long ptrace_call(enum __ptrace_request request, pid_t tid, uintptr_t address,
                          uintptr_t data);

/* For a caller that can return an error. */
MUST_USE struct error *ptrace_or_error(enum __ptrace_request request, pid_t tid, uintptr_t address,
                                       uintptr_t data);

/* For a caller that cannot: a failure is a warning to the host of `process`, and gives -1. */
long ptrace_or_warn(const struct process *process, enum __ptrace_request request, pid_t tid,
                    uintptr_t address, uintptr_t data);
