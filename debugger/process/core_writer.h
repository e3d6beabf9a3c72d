/* Writes a core file of a stopped process, as the kernel would. */
#pragma once

#include "debugger/process/touched_memory.h"

/* `first` is the thread that a reader shows first, and `signal` is what it got, if `si_signo` is
 * not 0. After an error `path` is as it was. */
MUST_USE struct error *core_write(struct thread *first, const siginfo_t *signal, const char *path,
                                  const struct patience *patience);

/* For core_write(): appends the notes. */
MUST_USE struct error *core_notes_append(struct buffer *out, struct thread *first,
                                         const siginfo_t *signal,
                                         const struct process_mappings *mappings);
