/* What a process and its threads keep for probes; see probe.h. */
#pragma once

#include "common/probes/probe_code.h"

struct probe {
    uint64_t base, size; /* of its code */
    struct probe_row *rows;
    size_t row_count;
    bool is_adopted;   /* somebody else made it; otherwise it is a filter of the debugger's own */
    bool is_published; /* for an observer that hands the rows on */
};

/* An instruction that has moved. */
struct probe_gate {
    uint64_t origin, address;
    struct probe *probe;
};

struct probe_jump {
    struct probe_patch patch;
    struct probe *probe;
};

/* A mapping that the debugger has made in the process. */
struct probe_area {
    uint64_t start, size;
    uint64_t used; /* all of it, unless it is for code */
    unsigned probe_count;
};

/* Where a signal's frame holds the pc that its handler will return to. */
struct saved_pc {
    uint64_t slot, pc;
};

typedef ARRAY(struct saved_pc) saved_pc_array;

/* As the kernel's rt_sigaction has it. */
struct signal_action {
    uint64_t handler, flags, restorer, mask;
};

enum { PROBE_FAULT_SIGNALS = 2 };

struct probes {
    ARRAY(struct probe *) all;      /* by base */
    ARRAY(struct probe_gate) gates; /* by origin */
    ARRAY(struct probe_jump) jumps; /* by address */
    ARRAY(struct probe_area) areas;
    bool are_lifted;    /* the jumps to filters are out of memory */
    uint64_t changes;   /* counts the times that a filter gave way, or was no longer trusted */
    uint64_t signature; /* for whoever makes the filters */
    saved_pc_array saved_pcs;
    uint64_t saved_pcs_generation;
    struct signal_action fault_actions[PROBE_FAULT_SIGNALS]; /* see probe_faults.h */
};

struct file_planner {
    const struct symbols *symbols;
    struct probe_planner *planner;
};

/* One for each file that has needed one, so that a second run scans none of them again. */
typedef ARRAY(struct file_planner) file_planner_array;

void probe_planners_deinit(file_planner_array *planners);

/* A step that has to go on until the thread is at an instruction of the program again. */
struct probe_crossing {
    bool is_active;
    bool has_moved;   /* the instruction at `origin` has begun */
    bool was_in_hook; /* at the last stop */
    unsigned watches, steps;
    uint64_t origin;
    uint64_t call_stack_pointer; /* while the thread is in a function that a hook has called */
    uint64_t mask;               /* of signals, from before */
};

struct probe_passage {
    struct probe_crossing crossing;
    /* A breakpoint that has been reported, though the thread has yet to come to its gate. */
    uint64_t reported_pc, reported_stack_pointer;
    int fault; /* the signal that a filter has raised, until its effects are undone */
};
