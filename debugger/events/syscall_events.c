/* Events at system calls. */
#include "debugger/control/breakpoint.h"
#include "debugger/control/observer.h"
#include "debugger/events/handler.h"
#include "debugger/process/syscall.h"
#include "debugger/values/frame.h"

/* A hidden library that wraps syscall() passes the program's calls on by a jump, so its frame is
 * on the stack only for a call of its own. */
static bool is_call_of_tool(struct thread *thread)
{
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    const struct frame *frame = stack_frame(stack, 0);
    if (frame && strcmp(frame_function_name(frame), "syscall") == 0)
        frame = stack_frame(stack, 1);
    return (frame && frame_is_hidden(frame)) || breakpoint_is_inside_tool_call(thread);
}

static bool wants_syscalls(void *handler)
{
    return handler_is_enabled(handler);
}

static void on_syscall(void *data, struct thread *thread, bool is_entry)
{
    struct handler *handler = data;
    const struct event_request *event = &handler->request.event;
    long number = syscall_original_number(thread);
    if (is_entry != (strcmp(event->kind, "sysin") == 0) || number < 0 ||
        (event->has_number && event->number != number) || is_call_of_tool(thread))
        return;
    handler_trigger(
        handler, thread,
        &(struct stop_cause){
            .fields = {CAUSE_NUMBER("number", number), CAUSE_TEXT("name", syscall_name(number)),
                       CAUSE_NUMBER(is_entry ? NULL : "result", syscall_result(thread))}});
}

static const struct observer observer = {.wants_syscalls = wants_syscalls, .syscall = on_syscall};

/* Both take the `number` of a call, or none for any. Their causes have `number` and `name`, and
 * that of `sysout` also `result`, which is minus an errno value for a failure. */
const struct event_kind syscall_events[] = {
    {"sysin", .observer = &observer},
    {"sysout", .observer = &observer},
    {0},
};
