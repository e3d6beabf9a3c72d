/* The live memory of each stack of each process over time, and whether it keeps rising. */
#pragma once

#include "analyzer/reports/view.h"

enum { GROWTH_STEPS = 48 };

/* Its period is the selected part of its process's life, without pauses and stops. */
struct growth_history {
    uint32_t process, stack;
    double bytes, count, peak_bytes; /* the first two are what is live at the end */
    double step_ns;
    double levels[GROWTH_STEPS]; /* the live bytes at the end of each step of the period */
    unsigned filled_steps;
    uint64_t peak_ns; /* when it first had `peak_bytes` */
};

typedef ARRAY(struct growth_history) growth_history_array;

/* Reads the selected events again. Covers blocks and mappings. */
MUST_USE struct error *growth_history_read(const struct view *view,
                                           growth_history_array *histories);

struct growth_verdict {
    bool is_rising;
    double bytes_per_second; /* over the later two thirds of its rise */
};

struct growth_verdict growth_history_judge(const struct growth_history *history);
