/* A process's connection to one experiment. Each attached thread holds a reference, so the events
 * file stays mapped after the connection is closed, until the last of them has detached. */
#pragma once

#include "common/format/events.h"
#include "libcollector/core/slots.h"

struct connection {
    struct events_header *events;
    uint32_t process; /* this process's number in the experiment */
    uint32_t references;
    uint32_t mode;             /* the library's mode while the connection is open */
    bool is_enrolling;         /* the threads that were already running are not all enrolled yet */
    bool is_clock_outside;     /* see handover.h */
    bool has_moved_to_signals; /* see CONTROL_THREAD_MOVES_PROCESS */
    struct slots slots;
};

/* Joins the experiment in `descriptor`, leaving any other. `is_late` says that the program was
 * running before the experiment began. Returns 0 or an errno value. */
int connection_open(const char *events_path, int descriptor, bool is_late);

bool connection_is_open(void);

/* Whether an experiment is open that records descendants too. */
bool connection_is_following(void);

/* These need the global lock. */
void connection_continue_in_child(void);
void connection_close(void);
void connection_release(struct connection *connection);
