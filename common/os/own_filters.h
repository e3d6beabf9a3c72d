/* The seccomp filters that cdbx itself runs under, and that every program it starts inherits. */
#pragma once

#include "common/format/system_calls.h"

#include <sys/types.h>

/* A process cannot read its own filters, so the first call tries each listed call in a child. */
struct filter_verdict own_filters_verdict(void);

/* How many filters a thread has; 0 if it is gone. Strict mode counts as one. */
unsigned own_filters_count_of(pid_t tid);

/* Whether a thread that has `count` filters has the same ones as we have. That is believed if our
 * nearest common ancestor, or else the first process of our container, has as many too. */
bool own_filters_are_shared(pid_t tid, unsigned count);
