/* What soft_watch.c and page_guard.c keep for a process and for a thread. */
#pragma once

#include "common/array.h"

#include <stdbool.h>
#include <stdint.h>

struct memory_range {
    uint64_t address, size;
    bool reads, writes;
};

typedef ARRAY(struct memory_range) memory_range_array;

static inline bool memory_range_overlaps(const struct memory_range *range, uint64_t address,
                                         uint64_t size)
{
    return size && range->size &&
           (address - range->address < range->size || range->address - address < size);
}

struct guarded_pages {
    uint64_t start, end;
    int protection; /* the program's own */
    bool reads;     /* reads fault as well as writes */
};

struct page_guard {
    ARRAY(struct guarded_pages) pages;
    bool is_applied;
    bool is_surveyed;      /* `pages` and the members below are up to date */
    const char *obstacle;  /* why the pages must not be protected, or NULL */
    uint64_t call_address; /* of an instruction that makes a system call */
};

struct soft_watches {
    memory_range_array ranges;
    struct page_guard guard;
    unsigned steps_left; /* before the guard is applied again */
    uint64_t steps;
};

/* How a thread was last resumed. */
enum soft_run {
    SOFT_RUN_FREE,
    SOFT_RUN_GUARDED, /* up to a fault or a system call */
    SOFT_RUN_STEP,    /* for one instruction that is no system call */
    SOFT_RUN_KERNEL,  /* it stops again before it runs any more of the program */
};

enum { SOFT_MOST_ACCESSES = 4 };

struct soft_thread {
    enum soft_run run;
    unsigned followers;  /* while above 0, each of its instructions is reported */
    bool needs_pages;    /* the guard must stay lifted while the thread runs */
    bool is_own_step;    /* nobody else has asked for the step */
    uint64_t saved_mask; /* of blocked signals, if it has been changed for this run; else 0 */
    /* What its last stepped instruction touched. A size of UINT64_MAX stands for unknown places. */
    struct memory_range accesses[SOFT_MOST_ACCESSES];
    unsigned access_count;
    struct {
        unsigned length;       /* of the instruction; 0 unless it repeats to fill or copy a block */
        uint64_t refused_page; /* soft_watch_emulate_block() does not try there again */
    } block;
    bool has_queued_fault; /* a SIGSEGV is pending, and the program blocks it */
    bool stores_flags, loads_flags;
    bool has_false_trap_flag; /* see soft_watch_hide_step() */
    /* As of the last survey at which the thread was stopped: */
    struct memory_range kernel_areas[2];
    bool is_sandboxed;
};
