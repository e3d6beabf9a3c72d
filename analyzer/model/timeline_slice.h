/* A stretch of a thread's time that timelines draw. */
#pragma once

#include <stdint.h>

/* How a slice is drawn, whichever kind of data it comes from. */
enum slice_kind {
    /* These nest within a thread. */
    SLICE_MARKER,
    SLICE_CALL,
    SLICE_LOCK_WAIT,
    SLICE_IDLE_WAIT, /* for a condition, a join or the like; the HTML page leaves these out */
    /* These overlap the others, and spans overlap each other. */
    SLICE_THREAD_STATE, /* on a track of its own; the HTML page leaves these out */
    SLICE_SPAN,
};

/* The strings come from the target: escape them on output. */
struct timeline_slice {
    enum slice_kind kind;
    uint32_t thread;
    uint64_t start_ns, end_ns;
    const char *category, *name;
    const char *track; /* of a SLICE_THREAD_STATE; the slices of one track must not overlap */
    uint32_t stack;    /* ROOT_STACK if it has none */
};
