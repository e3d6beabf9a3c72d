/* The event loop: one poll over descriptors, timers and a signalfd.
 * It knows nothing of ptrace, so programs without a debugger use it too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/signalfd.h>

#include "common/error.h"

struct loop;
struct loop_source;

typedef void loop_callback(void *data);
typedef void loop_signal_callback(void *data, const struct signalfd_siginfo *signal);

struct error *loop_create(struct loop **result);

/* A loop of descriptors and timers that runs inside another; see loop_add_loop(). It takes no
 * signals. */
struct loop *loop_create_inner(void);

/* Also removes the remaining sources and restores the signal mask. An inner loop may be destroyed
 * by one of its callbacks. */
void loop_destroy(struct loop *loop);

/* Calls back whenever `descriptor` is readable or has hung up. The caller keeps owning it. */
struct loop_source *loop_add_descriptor(struct loop *loop, int descriptor, loop_callback *callback,
                                        void *data);

/* Calls back every `interval_ns`. Missed periods are not made up for. */
struct loop_source *loop_add_timer(struct loop *loop, uint64_t interval_ns, loop_callback *callback,
                                   void *data);

/* Blocks `signal` for the life of the loop, and calls back whenever it arrives. */
struct loop_source *loop_add_signal(struct loop *loop, int signal, loop_signal_callback *callback,
                                    void *data);

/* Calls back whenever `inner` has a source that is due; the callback then runs `inner`. Remove this
 * source before destroying `inner`. */
struct loop_source *loop_add_loop(struct loop *loop, const struct loop *inner,
                                  loop_callback *callback, void *data);

/* While a loop's timers are held, no time passes for them. */
void loop_hold_timers(struct loop *loop, bool held);

/* Accepts NULL, and may be called from any callback. */
void loop_remove(struct loop_source *source);

/* Waits up to `timeout_ms` (-1: without limit) for a source, and runs the callbacks that are due.
 */
struct error *loop_run_once(struct loop *loop, int timeout_ms);

/* Runs the callbacks of the signals that have arrived, and no others. Does not wait. */
void loop_take_signals(struct loop *loop);

/* For a child between fork and exec: unblocks the signals that the loop blocked. */
void loop_restore_signals(const struct loop *loop);
