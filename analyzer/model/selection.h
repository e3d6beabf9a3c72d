/* Which events count. A zeroed selection takes everything; each part narrows it further. */
#pragma once

#include "common/array.h"

#include <stdbool.h>
#include <stdint.h>

#define ANY_THREAD UINT32_MAX
#define ANY_PROCESS UINT32_MAX

/* The times after `from_ns`, up to and including `to_ns`. */
struct time_interval {
    uint64_t from_ns, to_ns;
};

/* The events of `process` and `thread` (indexes in the catalog) with from_ns < time <= to_ns. */
struct window {
    uint64_t from_ns, to_ns;
    uint32_t process, thread;
};

typedef ARRAY(struct window) window_array;

static inline struct window window_of_process(uint32_t process)
{
    return (struct window){.to_ns = UINT64_MAX, .process = process, .thread = ANY_THREAD};
}

/* A part of the selection is a union of windows, set by one command. */
enum selection_part {
    SELECT_THREADS,
    SELECT_PROCESSES,
    SELECT_RANKS,
    SELECT_SAMPLES,
    SELECT_SPANS,
    SELECT_TIME,
    SELECT_STRETCH, /* `analyze -last` */
    SELECT_INPUT,   /* one side of a comparison */
    SELECTION_PARTS,
};

struct window_set {
    char *description; /* "thread_select 1,3", shown with each report; NULL takes everything */
    struct window *windows;
    size_t count;
};

/* Which frames of a Python program are shown; see frame_choice.h. */
enum selection_frames { FRAMES_MIXED, FRAMES_PYTHON, FRAMES_NATIVE };

struct selection {
    struct window_set parts[SELECTION_PARTS];
    char *focus;                         /* only stacks that hold this function; NULL for all */
    char *exclude;                       /* only stacks that do not hold this one */
    bool focus_is_list, exclude_is_list; /* of names and globs; see function_choice.h */
    bool hide_external;         /* each run of system frames becomes one [External Code] frame */
    bool shows_recorded_stacks; /* OpenMP's threads keep their own stacks; see openmp.h */
    enum selection_frames frames;
};

void selection_deinit(struct selection *selection);
/* Initialises `copy`. */
void selection_copy(struct selection *copy, const struct selection *selection);
bool selection_equal(const struct selection *left, const struct selection *right);

/* Replaces one part with a copy of `windows`, in any order; a NULL description clears it. */
void selection_set(struct selection *selection, enum selection_part part, const char *description,
                   const struct window *windows, size_t count);
void selection_set_focus(struct selection *selection, const char *text, bool is_list);
void selection_set_exclude(struct selection *selection, const char *text, bool is_list);

/* Whether it takes some stacks and not others. */
static inline bool selection_has_functions(const struct selection *selection)
{
    return selection->focus || selection->exclude;
}

/* Whether every part takes an event of that thread and time. Says nothing of `focus`. */
bool selection_takes(const struct selection *selection, uint32_t process, uint32_t thread,
                     uint64_t time_ns);
/* How much of `interval` selection_takes(). */
uint64_t selection_overlap_ns(const struct selection *selection, uint32_t process, uint32_t thread,
                              struct time_interval interval);
/* False if selection_takes() is always true. */
bool selection_has_windows(const struct selection *selection);
