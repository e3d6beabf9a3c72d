/* Waiting for one call of a function to return. Return addresses are never rewritten. */
#pragma once

#include "debugger/control/debugger.h"

struct frame;
struct return_watch;

/* `thread` is stopped at the return address, as in a breakpoint's callback. It is NULL if the
 * call was found never to return: longjmp, an exception, or the end of the thread or process.
 * The watch is gone either way. */
typedef void return_callback(void *data, struct thread *thread);

/* Watches the call that `thread` is about to begin: its pc is at a function's first instruction,
 * as in the callback of a PLACE_ENTRY breakpoint. `result` may be NULL. */
struct error *return_watch_at_entry(struct debugger *debugger, struct thread *thread,
                                    return_callback *callback, void *data,
                                    struct return_watch **result);

/* Watches the call that holds `frame`. An outermost frame gives an ERROR_NOT_FOUND. */
struct error *return_watch_for_frame(struct debugger *debugger, const struct frame *frame,
                                     return_callback *callback, void *data,
                                     struct return_watch **result);

/* Watches for `thread` to reach `address` with its stack pointer at `stack_pointer`. */
struct error *return_watch_create(struct debugger *debugger, struct thread *thread,
                                  uint64_t address, uint64_t stack_pointer,
                                  return_callback *callback, void *data,
                                  struct return_watch **result);

/* Ends a watch without calling back. Accepts NULL. */
void return_watch_cancel(struct return_watch *watch);
