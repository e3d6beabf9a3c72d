#include "debugger/control/return_watch.h"

#include "debugger/control/debugger_state.h"
#include "debugger/control/step.h"
#include "debugger/process/context.h"

struct return_watch {
    struct return_watch *next;
    struct thread *thread;
    uint64_t address, stack_pointer;
    uint64_t entry, arrival; /* where and when the call began, if that is known */
    bool is_on_stack;        /* the return address is saved on the stack */
    return_callback *callback;
    void *data;
};

void return_watch_cancel(struct return_watch *watch)
{
    if (!watch)
        return;
    struct return_watch **link = &watch->thread->process->tracee->return_watches;
    while (*link != watch)
        link = &(*link)->next;
    *link = watch->next;
    site_release(watch->thread->process, watch->address);
    free(watch);
}

static void end_watch(struct return_watch *watch, struct thread *returned)
{
    struct return_watch ended = *watch;
    return_watch_cancel(watch);
    ended.callback(ended.data, returned);
}

/* A watch deeper than the stack pointer may belong to another stack of the same thread, so it is
 * given up only once its return address has been overwritten. */
static void abandon_dead_calls(struct debugger *debugger, const struct thread *thread,
                               uint64_t stack_pointer)
{
    for (struct return_watch *watch = debugger->tracee->return_watches; watch;) {
        if (watch->thread == thread && watch->stack_pointer >= stack_pointer)
            return;
        if (watch->thread == thread &&
            !context_call_is_active(thread->process, watch->address, watch->stack_pointer)) {
            end_watch(watch, NULL);
            watch = debugger->tracee->return_watches;
        } else {
            watch = watch->next;
        }
    }
}

struct error *return_watch_create(struct debugger *debugger, struct thread *thread,
                                  uint64_t address, uint64_t stack_pointer,
                                  return_callback *callback, void *data,
                                  struct return_watch **result)
{
    TRY(debugger_require_live(debugger));
    TRY(site_acquire(thread->process, address));
    if (debugger_is_linked(debugger))
        nonlocal_exits_watch(&debugger->tracee->longjmps, thread->process, false);
    struct return_watch watch = {
        .next = debugger->tracee->return_watches,
        .thread = thread,
        .address = address,
        .stack_pointer = stack_pointer,
        .is_on_stack = context_call_is_active(thread->process, address, stack_pointer),
        .callback = callback,
        .data = data};
    debugger->tracee->return_watches = memory_copy(&watch, sizeof watch);
    if (result)
        *result = debugger->tracee->return_watches;
    return NULL;
}

struct error *return_watch_for_frame(struct debugger *debugger, const struct frame *frame,
                                     return_callback *callback, void *data,
                                     struct return_watch **result)
{
    const struct frame *caller = step_caller_of(frame);
    if (!caller)
        return error_of_kind(ERROR_NOT_FOUND, "%s has no caller to return to",
                             frame_function_name(frame));
    return return_watch_create(debugger, frame->thread, caller->pc,
                               caller->registers.value[REGISTER_SP], callback, data, result);
}

/* A new call from the same frame as a watched call shows that the watched call never returned,
 * unless it led to the new one by a tail call, or the two watches are for one call. */
static void abandon_replaced_calls(struct debugger *debugger, const struct return_watch *newest)
{
    for (struct return_watch *watch = newest->next; watch;) {
        if (watch->thread == newest->thread && watch->stack_pointer > newest->stack_pointer)
            return;
        if (watch->thread == newest->thread && watch->stack_pointer == newest->stack_pointer &&
            (watch->address != newest->address ||
             (watch->entry == newest->entry && watch->arrival != newest->arrival))) {
            end_watch(watch, NULL);
            watch = debugger->tracee->return_watches;
        } else {
            watch = watch->next;
        }
    }
}

struct error *return_watch_at_entry(struct debugger *debugger, struct thread *thread,
                                    return_callback *callback, void *data,
                                    struct return_watch **result)
{
    uint64_t address, stack_pointer;
    context_entry_return(thread, &address, &stack_pointer);
    abandon_dead_calls(debugger, thread, stack_pointer);
    TRY(return_watch_create(debugger, thread, address, stack_pointer, callback, data, result));
    struct return_watch *watch = debugger->tracee->return_watches;
    watch->entry = thread_register(thread, REGISTER_PC);
    watch->arrival = thread->arrivals;
    struct return_watch newest = *watch;
    abandon_replaced_calls(debugger, &newest);
    return NULL;
}

/* After a longjmp or an exception the caller may reach the return address without a return. A
 * longjmp is seen as it starts, and ends the watch. An exception makes calls that overwrite the
 * saved return address, which shows when the address is reached. */
void return_watches_dispatch(struct debugger *debugger, struct thread *thread, uint64_t address)
{
    uint64_t stack_pointer = thread_register(thread, REGISTER_SP);
    struct nonlocal_landing landing = {0};
    nonlocal_exits_find_landing(&debugger->tracee->longjmps, thread, &landing);
    for (struct return_watch *watch = debugger->tracee->return_watches; watch;) {
        bool has_arrived = watch->address == address && watch->stack_pointer == stack_pointer;
        if (watch->thread != thread ||
            !(has_arrived || watch->stack_pointer == landing.stack_pointer)) {
            watch = watch->next;
            continue;
        }
        bool has_returned =
            has_arrived && (!watch->is_on_stack ||
                            context_call_is_active(thread->process, address, stack_pointer));
        end_watch(watch, has_returned ? thread : NULL);
        watch = debugger->tracee->return_watches;
    }
}

void return_watches_abandon(struct debugger *debugger, const struct thread *thread)
{
    for (struct return_watch *watch = debugger->tracee->return_watches; watch;) {
        if (!thread || watch->thread == thread) {
            end_watch(watch, NULL);
            watch = debugger->tracee->return_watches;
        } else {
            watch = watch->next;
        }
    }
}
