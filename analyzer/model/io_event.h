/* What the events of I/O tracing carry besides their charges. analyzer/kinds/io.c makes them. */
#pragma once

#include "analyzer/model/event.h"
#include "common/format/io_calls.h"

/* What a call on a file waits for. */
enum io_medium {
    IO_MEDIUM_DISK,
    IO_MEDIUM_PEER,  /* a socket, a pipe, a terminal or an event */
    IO_MEDIUM_OTHER, /* any other device, or nothing that is known */
    IO_MEDIUM_COUNT,
};

struct io_file {
    const char *name; /* equal names have equal pointers, for the life of the analysis */
    const char *kind; /* "file", "pipe" and so on */
    enum io_medium medium;
};

/* One call. The event's record is the first member. */
struct io_event {
    struct record record;
    unsigned call; /* enum io_call_number */
    struct io_file file;
    struct io_file source; /* what a copy reads; otherwise it has no name */
    uint64_t bytes;
    uint64_t duration_ns, waited_ns; /* without time paused or stopped; the second is off the CPU */
    unsigned error;                  /* an errno value, or 0 */
    bool is_by_path;
    bool is_unfinished; /* it was still going on when its thread or the data ended */
    bool is_abandoned;  /* a signal handler jumped out of it, so its duration is unknown */
};

/* The kernel's counts for a thread since its last such event, less the recorded calls. */
struct io_surplus {
    struct record record;
    int64_t read_calls, write_calls, read_bytes, write_bytes;
    uint64_t storage_read_bytes, storage_write_bytes; /* in all */
    uint64_t largest_call_bytes;
    bool starts_exactly; /* the earlier reading was taken between two calls */
};

/* Each is NULL for any other event. */
static inline const struct io_event *io_event_of(const struct event *event)
{
    return event->record->kind == RECORD_IO_END ? (const void *)event->record : NULL;
}

static inline const struct io_surplus *io_surplus_of(const struct event *event)
{
    return event->record->kind == RECORD_IO_TOTALS ? (const void *)event->record : NULL;
}

/* The selected part of a call's time. */
static inline double io_event_time_ns(const struct event *event)
{
    return event_charge_of(event, METRIC_IO_READ_TIME) +
           event_charge_of(event, METRIC_IO_WRITE_TIME) +
           event_charge_of(event, METRIC_IO_OTHER_TIME);
}
