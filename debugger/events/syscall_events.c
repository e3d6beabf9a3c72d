/* Events at system calls: `sysin` and `sysout`. */
#include "debugger/events/hooks.h"
#include "debugger/process/syscall.h"

enum { HIGHEST_ERRNO = 4095 };

/* `handler->state` is the number of the call, or NULL for any. */
static struct error *create(struct handler *handler, size_t count, char *const *words)
{
    long number;
    if (count != 1)
        return count ? handler_usage_error(handler) : NULL;
    TRY(syscall_parse(words[0], &number));
    handler->state = memory_copy(&number, sizeof number);
    return NULL;
}

static void destroy(struct handler *handler)
{
    free(handler->state);
}

bool syscall_events_wanted(const struct debugger *debugger)
{
    ARRAY_FOREACH(handler, &debugger->handlers)
        if ((*handler)->kind->create == create && (*handler)->enabled)
            return true;
    return false;
}

static char *describe(struct thread *thread, long number, bool is_entry)
{
    AUTO_FREE char *name = string_copy(syscall_name(number)) ?: string_format("%ld", number);
    long result = syscall_result(thread);
    if (is_entry)
        return string_format("entering system call %s", name);
    if (result < 0 && result >= -HIGHEST_ERRNO && strerrorname_np((int)-result))
        return string_format("system call %s fails with %s", name, strerrorname_np((int)-result));
    return string_format(result > INT_MAX ? "system call %s returns %#lx"
                                          : "system call %s returns %ld",
                         name, result);
}

/* A hidden library that wraps syscall() passes the program's calls on by a jump. */
static bool is_call_of_tool(struct thread *thread)
{
    struct stack *stack = stack_create(thread, 0);
    const struct frame *frame = stack_frame(stack, 0);
    if (frame && strcmp(frame_function_name(frame), "syscall") == 0)
        frame = stack_frame(stack, 1);
    bool is_direct = frame && frame_is_hidden(frame);
    stack_destroy(stack);
    return is_direct || breakpoints_serves_tool(thread);
}

void syscall_events_dispatch(struct debugger *debugger, struct thread *thread, bool is_entry)
{
    const struct event_kind *kind = &syscall_events[is_entry ? 0 : 1];
    long number = syscall_original_number(thread);
    struct handler *handler;
    for (int id = 0; number >= 0 && (handler = handler_after(debugger, id));) {
        id = handler->id;
        if (handler->kind != kind || (handler->state && *(long *)handler->state != number) ||
            is_call_of_tool(thread) || !handler_accepts(handler, thread, 0))
            continue;
        handler_fire(handler, (struct report){.thread = thread,
                                              .message = describe(thread, number, is_entry)});
    }
}

const struct event_kind syscall_events[] = {
    {"sysin", "[CALL]", create, NULL, destroy},
    {"sysout", "[CALL]", create, NULL, destroy},
    {0},
};
