/* The seccomp filters of a stopped thread, which may kill it for a system call that the debugger
 * makes it perform. */
#pragma once

#include "common/format/system_calls.h"

struct thread;

/* Every call counts as forbidden if the filters cannot be read. Only a process that has
 * CAP_SYS_ADMIN and no filter of its own can read them. */
struct filter_verdict thread_filters_verdict(struct thread *thread);

bool thread_filters_permit(struct thread *thread, enum listed_call call);

/* The number of a call that has no effect and that the thread may make, or -1 if none is known. */
long thread_filters_idle_call(struct thread *thread);
