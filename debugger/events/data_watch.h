/* The state of an `access` or `change` handler: its object, its last value and its means. */
#pragma once

#include "debugger/events/handler.h"
#include "debugger/events/watch_cover.h"
#include "debugger/events/watch_frame.h"
#include "debugger/events/watched_value.h"

struct data_watch {
    const char *text;
    struct expression *expression;
    bool is_change; /* the expression is the object, and not its address */
    bool reads, writes;
    bool follows;        /* the expression is evaluated again when what it has read changes */
    uint64_t asked_size; /* or 0 */
    /* A location that was found through a pointer or a frame keeps its address in later runs. */
    struct {
        char *pointer_type; /* NULL for any other watch */
        uint64_t address, size;
    } pinned;

    /* Once the expression has been evaluated in the current process: */
    struct process *process;
    struct value object;
    struct watched_value seen;
    memory_range_array inputs; /* what a followed expression has read */
    bool has_bad_address;      /* one of its reads has failed */
    struct watch_cover cover;
    struct watch_frame frame;
    struct return_watch *end_of_frame;
    uint64_t write_count; /* the process's, when `seen` was read */
    int last_writer;      /* a thread's number */
    uint64_t last_write_ns;
    unsigned call_count; /* of system calls since the last stop; stays at its limit */
    const char *means;   /* NULL while nothing is watched */
    bool is_slow, has_said_slow;
};

/* Returns false if a variable has no value at this instruction, which is no change. */
bool data_watch_read_now(struct data_watch *watch, struct watched_value *now);

/* Watches the memory that `seen` came from. */
void data_watch_cover(struct handler *handler);

/* Reads the value again, and returns whether it has changed. */
bool data_watch_refresh(struct handler *handler, struct value_change *change);

/* Whether the handler is enabled, and has its object in the current process. */
bool data_watch_is_armed(const struct handler *handler);

/* Takes the present value as the one to compare with, and starts watching; or ends that. */
void data_watch_arm(struct handler *handler);
void data_watch_disarm(struct handler *handler);

/* `change` keeps to one address if the expression has one that lasts. An expression that calls a
 * function is evaluated only once. */
struct error *data_watch_locate(struct handler *handler, const struct frame *frame);

/* In a new run: replaces the expression by one for the pinned address. */
struct error *data_watch_recall_location(struct data_watch *watch, struct process *process);

/* "debug registers" and so on; NULL if the handler is no watch, or watches nothing now. */
const char *data_watch_means(const struct handler *handler, bool *is_slow);
