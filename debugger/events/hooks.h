/* What the debugger tells the parts of events/, and what they share. */
#ifndef DEBUGGER_EVENTS_HOOKS_H
#define DEBUGGER_EVENTS_HOOKS_H

#include "debugger/control/debugger_state.h"
#include "debugger/events/return_watch.h"

void breakpoints_add_module(struct debugger *debugger, struct module *module);
void breakpoints_drop_module(struct debugger *debugger, const struct module *module);
void breakpoints_dispatch(struct debugger *debugger, struct thread *thread, uint64_t address);

/* Finds what the IFUNCs among the places stand for, by calling their resolvers. */
void breakpoints_resolve_indirect(struct debugger *debugger, struct thread *thread);

/* The same for code that is not relocated yet, by waiting for the target to call them. */
void breakpoints_await_indirect(struct debugger *debugger);

/* Whether the system's code that is running was entered by a hidden library for its own ends. */
bool breakpoints_serves_tool(struct thread *thread);

/* Forgets destroyed breakpoints. Not from a callback. */
void breakpoints_compact(struct debugger *debugger);

void return_watches_dispatch(struct debugger *debugger, struct thread *thread, uint64_t address);

/* Abandons the watches of one thread, or with NULL all. */
void return_watches_abandon(struct debugger *debugger, const struct thread *thread);

/* Whether the thread that is about to resume should do so for one instruction. */
bool step_prepare(struct debugger *debugger, struct thread *thread);

/* The thread has completed an instruction, or has hit a breakpoint. */
void step_notice(struct debugger *debugger, struct thread *thread, bool stepped);
/* Steps for the sake of line events, if there are any and no step is under way. */
void step_automatically(struct debugger *debugger, struct thread *thread, unsigned hidden);
void step_cancel(struct debugger *debugger);
void step_forget_thread(struct debugger *debugger, const struct thread *thread);

/* How many of the inlined calls at `address` begin there. */
unsigned step_starting_inlines(struct process *process, uint64_t address);

/* The frame that the function holding `frame` will return to, past any hidden ones; or NULL. */
const struct frame *step_caller_of(const struct frame *frame);

/* The built-in kinds of event. Each table ends with an entry that has no name. */
extern const struct event_kind place_events[], line_events[], watch_events[], process_events[],
    syscall_events[];

/* Whether any handler needs `thread` stepped from line to line, and if so, into calls. */
bool line_events_wanted(const struct debugger *debugger, struct thread *thread, bool *enters_calls);
void line_events_dispatch(struct debugger *debugger, struct thread *thread, unsigned hidden);

/* For kinds whose state is a breakpoint, and at most one block of memory. */
void place_events_set_enabled(struct handler *handler, bool enabled);
void place_events_destroy(struct handler *handler);

/* Gives `handler` a breakpoint at `address`, which follows its module from run to run. */
struct error *place_events_break_at(struct handler *handler, uint64_t address);

/* Watches for the return of the function that holds `frame`. */
struct error *place_events_await_frame(struct debugger *debugger, const struct frame *frame,
                                       return_callback *callback, void *data,
                                       struct return_watch **result);

void watch_events_dispatch(struct debugger *debugger, struct thread *thread, unsigned slots);

/* Whether any handler needs the threads stopped at their system calls. */
bool syscall_events_wanted(const struct debugger *debugger);
void syscall_events_dispatch(struct debugger *debugger, struct thread *thread, bool is_entry);

/* Returns whether there is a handler for this signal. */
bool process_events_signal(struct debugger *debugger, struct thread *thread,
                           const siginfo_t *signal);

/* The two halves of handler_trigger(): the modifiers, and the action, which takes the message. */
bool handler_accepts(struct handler *handler, struct thread *thread, unsigned hidden_inline_frames);
void handler_fire(struct handler *handler, struct report report);

/* Whether -thread, -lwp and -in allow a stopped thread. */
bool handler_covers(const struct handler *handler, struct thread *thread);

void handlers_reset_counts(struct debugger *debugger);

/* Fills in the modifiers and `arguments` of `handler`, and gives the event's name and words. */
struct error *handler_parse(struct handler *handler, const char *text, string_array *words);

#endif
