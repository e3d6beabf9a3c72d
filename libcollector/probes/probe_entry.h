/* For the functions that probes call, which common/format/probe_entries.def lists.
 *
 * A probe may be anywhere in the program, so its function must leave every register as it was. The
 * thunk saves only the general ones. These functions are therefore compiled to use no others (see
 * libcollector_hooks_la in local.mk), and reach the C library and the rest of this library only
 * through probe_call_preserving or probe_run_slowly. */
#pragma once

#include "libcollector/core/library_thread.h"

#define PROBE_ENTRY(NAME, function) LIBRARY_GLOBAL void function(struct probe_frame *frame);
#include "common/format/probe_entries.def"
#undef PROBE_ENTRY

/* What the provider gave with the hook. It is aligned to 8. */
static inline const void *probe_frame_data(const struct probe_frame *frame)
{
    return machine_probe_data(frame);
}

/* Calls `function(context)`, and keeps all registers and errno. */
void probe_call_preserving(void (*function)(void *), void *context);

/* The same on the library's own stack, with signals blocked and with `library_depth` raised. */
void probe_run_slowly(void (*function)(void *), void *context);

/* Until this is called, PROBE_ENTRY_SPAN_RETURN returns at once, for less than a thunk costs. */
void probe_expect_returns(void);

/* The address of each entry's thunk. */
void probe_list_entries(uint64_t entries[PROBE_ENTRY_COUNT]);
