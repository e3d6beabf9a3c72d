/* Stacks for the CPU time that brief threads use after their last sample.
 *
 * The signal engine samples a new thread at each of the kernel's ticks, so on average each sample
 * stands for a whole tick. A thread's first sample weighs only the time since the thread began.
 * Over many threads, the parts of a tick that first samples leave unused add up to the time after
 * last samples, including all the time of threads that met no tick. Charging that time to the
 * stacks of first samples therefore gives each stack its expected cost, while each thread's total
 * stays exact.
 *
 * Threads share stacks only if they run the same program from the same start function, in the same
 * stretch of one experiment. */
#pragma once

#include "analyzer/model/pass.h"

enum { STAND_INS_KEPT = 16 };

struct stand_in {
    uint32_t path;
    uint32_t stretch;
    uint64_t unused_ns; /* 0 if there is no sample */
};

/* The latest first samples of threads that are alike. */
struct stand_in_pool {
    struct stand_in samples[STAND_INS_KEPT];
    uint32_t stretch;
    uint64_t added, taken;
};

/* Zeroed is empty. */
struct stand_ins {
    ARRAY(struct stand_in) by_thread; /* first samples of threads that have not ended */
    struct numbering keys;
    ARRAY(struct stand_in_pool) pools; /* by number in `keys` */
};

void stand_ins_deinit(struct stand_ins *stand_ins);

/* For a clock event of CLOCK_PART_FIRST. */
void stand_ins_add(struct stand_ins *stand_ins, const struct pass *pass, const struct event *event);

/* The path for a clock event of CLOCK_PART_LAST; ROOT_PATH until enough threads have been sampled.
 * Every pass gets the same answers. */
uint32_t stand_ins_take(struct stand_ins *stand_ins, const struct pass *pass,
                        const struct event *event);
