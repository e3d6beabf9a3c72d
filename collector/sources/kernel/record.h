/* The records of a perf ring, decoded. Pointers lead into the ring and last for one callback. */
#pragma once

#include "common/unwind/unwind.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* Every event asks for these, so that any record's origin and time are at fixed places. */
#define RING_RECORD_COMMON_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum ring_record_kind {
    RING_SAMPLE,
    RING_SWITCH_IN,
    RING_SWITCH_OUT,
    RING_FORK, /* a new thread or process */
    RING_EXIT,
    RING_EXEC,
    RING_RENAME,
    RING_MAP, /* executable memory */
};

struct ring_sample {
    uint64_t period; /* the events that it stands for */
    bool in_kernel;
    const uint64_t *kernel_frames; /* innermost first; all but the first are return addresses */
    size_t kernel_frame_count;
    const uint64_t *user_returns; /* what the program's frame pointers lead to, innermost first */
    size_t user_return_count;
    const uint8_t *raw; /* a tracepoint's fields */
    size_t raw_size;
    bool has_registers; /* of a 64-bit program's own code */
    struct unwind_registers registers;
    struct unwind_memory stack;
};

struct ring_mapping {
    uint64_t start, size, offset, inode;
    uint64_t generation; /* changes when the inode's number is used again; 0 if unknown */
    const char *path;
};

struct ring_record {
    enum ring_record_kind kind;
    uint64_t time_ns;
    pid_t pid, tid;
    int cpu;
    union {
        struct ring_sample sample;
        bool preempted; /* RING_SWITCH_OUT: it could have run on */
        struct {
            pid_t pid, tid;
        } parent;         /* RING_FORK */
        const char *name; /* RING_EXEC, RING_RENAME */
        struct ring_mapping mapping;
    };
};

/* The origin and time of any whole record. */
uint64_t ring_record_id(const struct perf_event_header *header);
uint64_t ring_record_time(const struct perf_event_header *header);

/* Fills in all but `cpu`. False for a kind of record that is of no use here. */
bool ring_record_decode(const struct perf_event_header *header, const struct perf_event_attr *attr,
                        struct ring_record *record);
