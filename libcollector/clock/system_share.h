/* Splits a sample of the signal engine into user and system time. */
#pragma once

#include "common/format/records.h"

#include <ucontext.h>

/* The kernel's figures for the thread at its last sample. Zeroed is a thread's start. */
struct system_share {
    uint64_t user_ns, system_ns, fault_count;
    int64_t owed_ns; /* system time that no sample has been given */
};

/* Sets `is_split` and `system_ns` from the sample's weight, unless the kernel will not say. */
void system_share_split(struct system_share *share, const ucontext_t *context,
                        struct record_clock *sample);
