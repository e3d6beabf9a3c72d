/* Launches or follows a target with no debugger, and runs the event loop until recording should
 * end. cdbx-collect and cdbx-trace both use it. */
#pragma once

#include "common/array.h"
#include "common/os/child.h"
#include "common/os/launch.h"

struct supervisor {
    struct loop *loop;
    pid_t pid;
    ARRAY(struct followed_process *) followed;
    size_t followed_ends; /* how many of those have ended */
    bool should_end;      /* Any callback may set it, to make supervisor_run() return. */
    bool has_ended;       /* The launched program has ended with `wait_status`, and is a zombie. */
    int wait_status;
};

/* Call supervisor_deinit() whether or not it fails. */
MUST_USE struct error *supervisor_init(struct supervisor *supervisor);
void supervisor_deinit(struct supervisor *supervisor);

/* Ends the run when `signal` arrives. Under nohup, SIGHUP stays ignored. */
void supervisor_end_at_signal(struct supervisor *supervisor, int signal);

/* Forks the child, sets `pid`, and calls `start` while the child is held before exec. The run ends
 * when the program does. After an error there is no child. */
MUST_USE struct error *supervisor_launch(struct supervisor *supervisor,
                                         struct child_request request,
                                         struct error *(*start)(void *context), void *context);

/* Ends the run when `pid`, which is not our child, has ended, and so have the others that are
 * followed. Returns 0 or an errno value. */
int supervisor_follow(struct supervisor *supervisor, pid_t pid);

/* Runs the loop until `should_end` is set, `duration_ns` has passed (unless it is 0), or `is_done`
 * (unless it is NULL) returns true. */
MUST_USE struct error *supervisor_run(struct supervisor *supervisor, uint64_t duration_ns,
                                      bool (*is_done)(void *context), void *context);

/* Reaps the launched program if it has ended, and returns whether it has. */
bool supervisor_reap(struct supervisor *supervisor);
