/* Where a jump to a probe may replace the code of an ELF file. It needs no process, and every
 * address is a link-time address.
 *
 *     struct probe_plan plan = {0};
 *     if (!probe_plan_make(planner, points, count, &limits, &plan))
 *         probe_code_emit(&code, &plan, bias, emit_hook, context);      (probe_code.h)
 *
 * The caller must check that memory still holds each patch's original bytes, and that no thread or
 * signal frame has its pc inside a patch, other than at its start. */
#pragma once

#include "common/array.h"
#include "common/symbols/symbols.h"

enum probe_refusal {
    PROBE_ACCEPTED,
    PROBE_NO_FUNCTION,    /* neither a symbol nor an unwind entry covers the address */
    PROBE_NO_INSTRUCTION, /* the function cannot be decoded, or the address starts nothing */
    PROBE_UNMOVABLE,      /* the instruction works only at its own address */
    PROBE_NO_ROOM,        /* other code enters the bytes that a jump would cover */
    PROBE_TAKEN,          /* the bytes belong to another patch */
    PROBE_UNKNOWN_JUMP,   /* an indirect jump may or may not leave the function */
    PROBE_MANAGED_CODE,   /* a runtime or the kernel looks at the pc: Go, restartable sequences */
};

/* A clause for a message: "other code jumps into the bytes that a probe needs". */
const char *probe_refusal_text(enum probe_refusal refusal);

enum probe_moment {
    PROBE_BEFORE, /* whenever the instruction is about to run */
    PROBE_CALLED, /* at a function's entry, but not when a loop of the function goes back there */
    PROBE_TAKING, /* when the branch is taken */
    PROBE_AFTER,  /* when the instruction has run and the next one follows */
    /* In place of the instruction, which may be a system call. Its window ends there if it can. */
    PROBE_INSTEAD,
    PROBE_REACHED, /* like PROBE_BEFORE, but ahead of a breakpoint on the instruction */
};

struct probe_point {
    uint64_t address;
    enum probe_moment moment;
    bool is_tail_call; /* set by probe_planner_exits(), and ignored otherwise */
};

typedef ARRAY(struct probe_point) probe_point_array;

/* Whole instructions that move to the probe's code. */
struct probe_window {
    uint64_t start;
    uint8_t size;    /* of the instructions */
    uint8_t padding; /* dead bytes after them that the jump also covers */
    uint64_t relay;  /* 0, or dead bytes nearby that a short jump at `start` goes through */
};

/* All zeros is an empty plan. */
struct probe_plan {
    const struct symbols *symbols;
    probe_point_array points;           /* as they were asked for */
    ARRAY(struct probe_window) windows; /* by address; some only make room for a relay */
    probe_point_array loops;            /* branches that go past the hook of a PROBE_CALLED */
};

/* All zeros sets no limit. */
struct probe_limits {
    /* Whether another plan has any of these bytes. */
    bool (*is_taken)(void *context, struct symbols_range range);
    void *context;
    bool keeps_calls; /* a moved call pushes its return address, which a shadow stack forbids */
};

struct probe_planner;

/* The file is scanned at the first question. `symbols` must outlive the planner. */
struct probe_planner *probe_planner_create(struct symbols *symbols);
void probe_planner_destroy(struct probe_planner *planner); /* accepts NULL */

/* The contiguous code around `address` that one symbol or unwind entry covers. */
enum probe_refusal probe_planner_function(struct probe_planner *planner, uint64_t address,
                                          struct symbols_range *range);

/* Appends every way out of the function at `entry` and its cold parts: returns and tail calls. At
 * each, the stack pointer is as it was at the entry. Exceptions and longjmp pass none of them. */
enum probe_refusal probe_planner_exits(struct probe_planner *planner, uint64_t entry,
                                       probe_point_array *exits);

/* Plans all of the points or none. Points that are close together, such as a function's entry and
 * exits, should be in one plan, where they can share a window. `limits` may be NULL. */
enum probe_refusal probe_plan_make(struct probe_planner *planner, const struct probe_point *points,
                                   size_t count, const struct probe_limits *limits,
                                   struct probe_plan *plan);

/* Whether the plan moves or overwrites any of these bytes. */
bool probe_plan_overlaps(const struct probe_plan *plan, struct symbols_range range);

void probe_plan_deinit(struct probe_plan *plan);
