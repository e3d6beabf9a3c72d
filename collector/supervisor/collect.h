/* Records a target with no debugger: as its parent, or after a brief attach. */
#pragma once

#include "collector/recording/recording.h"

struct collect_options {
    const struct settings *settings;
    const char *cache_folder; /* as in struct recording_request */
    const struct notifier *notifier;
    uint64_t duration_ns; /* after which the experiment closes; 0 for none */
    int toggle_signal;    /* pauses and resumes; 0 for none */
    bool starts_paused;
    const char *directory; /* the working folder of a launched program; NULL for ours */
};

struct collect_outcome {
    char *experiment; /* its path, to be freed; NULL if it was deleted */
    int wait_status;  /* of a launched program */
    /* Descendants have outlived the target, and another process goes on recording them. It takes
     * over our memory, `options` included: free nothing of those, start no thread, and end by
     * _exit() or by a signal. */
    bool goes_on;
};

/* Runs the command line `arguments` to its end. The program inherits our streams, signal mask and
 * ignored signals, and is sent the signals that other programs send to us. Our standard input and
 * output, unless they are terminals, are closed, so that a pipe ends when the program closes it. */
struct error *collect_launch(const struct collect_options *options, char *const *arguments,
                             struct collect_outcome *outcome);

/* Attaches to a process, starts a recording in it, and detaches. The caller runs the recording in
 * its loop, and closes it. */
struct error *collect_enter(const struct collect_options *options, int pid,
                            struct recording **result);

/* Records running processes, with the descendants that they have, until they end, the time is up,
 * or we are told to end. Each is traced only while the library is loaded into it. */
struct error *collect_attach(const struct collect_options *options, const pid_t *pids, size_t count,
                             struct collect_outcome *outcome);
