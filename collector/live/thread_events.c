#include "collector/live/thread_events.h"

#include "collector/sources/blocked.h"
#include "collector/sources/deadlocks.h"
#include "collector/sources/races.h"
#include "common/array.h"
#include "common/clock.h"
#include "common/text.h"
#include "debugger/control/breakpoint.h"
#include "debugger/control/observer.h"
#include "debugger/control/return_watch.h"
#include "debugger/events/handler.h"
#include "debugger/values/frame.h"

/* ThreadSanitizer calls this with each report, after writing it. */
#define REPORT_HOOK "__tsan_on_report"

/* A report starts with its type. These are the ones with two accesses. */
static const char *const race_types[] = {"data race", "data race on a virtual table pointer",
                                         "use after free", "virtual call after free",
                                         "race on an external object"};

struct thread_events {
    struct debugger *debugger;
    struct extension *extension;
    struct live *live;
    const struct notifier *notifier;
    struct deadlock_watch *deadlock_watch;
    bool is_at_prompt;
};

struct race_handler {
    struct breakpoint *breakpoint;
    ARRAY(struct race_return *) returns;
};

/* A thread on its way from the hook back to the program's own code. */
struct race_return {
    struct handler *handler;
    struct return_watch *watch;
    const char *type;
};

static bool is_in_sanitizer(const struct frame *frame)
{
    const char *name = frame_function_name(frame), *file = frame->source.file;
    return !file || strstr(file, "sanitizer/") || strstr(file, "/compiler-rt/") ||
           text_starts_with(name, "__tsan") || text_starts_with(frame->module->name, "libtsan");
}

static void trigger_race(struct handler *handler, struct thread *thread, const char *type)
{
    const struct live *live = handler->context;
    const struct recording *recording = extension_recording(live->extension);
    bool is_recorded = recording && (recording_settings(recording)->kinds & DATA_RACES);
    handler_trigger(handler, thread,
                    &(struct stop_cause){.is_inside_library = true,
                                         .fields = {CAUSE_TEXT("type", type),
                                                    CAUSE_FLAG("is_recorded", is_recorded)}});
}

static void on_race_return(void *context, struct thread *thread)
{
    AUTO_FREE struct race_return *pending = context;
    struct race_handler *state = pending->handler->state;
    for (size_t i = state->returns.count; i-- > 0;)
        if (state->returns.items[i] == pending)
            ARRAY_REMOVE(&state->returns, i);
    if (thread)
        trigger_race(pending->handler, thread, pending->type);
}

/* The stop comes when the sanitizer has returned: it holds its own locks until then. */
static bool await_return(struct handler *handler, struct thread *thread, const char *type)
{
    struct stack *stack = stack_create(thread, 0);
    const struct frame *callee = stack_frame(stack, 0), *caller = NULL;
    while (callee && (caller = stack_frame(stack, callee->index + 1)) && is_in_sanitizer(caller))
        callee = caller;
    AUTO_FREE struct race_return *pending = memory_allocate(sizeof *pending);
    *pending = (struct race_return){.handler = handler, .type = type};
    if (caller)
        error_destroy(return_watch_create(handler->debugger, thread, caller->pc,
                                          caller->registers.value[REGISTER_SP], on_race_return,
                                          pending, &pending->watch));
    stack_destroy(stack);
    if (!pending->watch)
        return false;
    ARRAY_PUSH(&((struct race_handler *)handler->state)->returns, TAKE(pending));
    return true;
}

static void on_report(void *context, struct thread *thread)
{
    uint32_t type;
    AUTO_ERROR struct error *error = process_read(
        thread->process, thread_register(thread, registers_argument(0)), &type, sizeof type);
    if (!error && type < COUNT_OF(race_types) && !await_return(context, thread, race_types[type]))
        trigger_race(context, thread, race_types[type]);
}

static struct error *create_race(struct handler *handler)
{
    const struct process *process = debugger_process(handler->debugger);
    struct symbols *executable =
        process && process->modules ? module_symbols(process->modules) : NULL;
    if (executable && !races_can_be_detected(executable))
        return error_format("races in %s cannot be detected: " RACES_REMEDY,
                            symbols_name(executable));
    struct race_handler *state = handler->state = memory_allocate(sizeof *state);
    return breakpoint_create(handler->debugger,
                             &(struct place){.kind = PLACE_ENTRY, .name = REPORT_HOOK}, on_report,
                             handler, &state->breakpoint);
}

static void enable_race(struct handler *handler, bool enabled)
{
    breakpoint_set_enabled(((struct race_handler *)handler->state)->breakpoint, enabled);
}

static void destroy_race(struct handler *handler)
{
    struct race_handler *state = handler->state;
    if (!state)
        return;
    ARRAY_FOREACH(pending, &state->returns) {
        return_watch_cancel((*pending)->watch);
        free(*pending);
    }
    ARRAY_DEINIT(&state->returns);
    breakpoint_destroy(state->breakpoint);
}

/* Its cause has type and is_recorded. The thread is at the later of the two accesses. */
const struct event_kind race_event = {"race", 0, create_race, enable_race, destroy_race, NULL};

static struct error *create_deadlock(struct handler *handler)
{
    return live_add_traced_event(handler, DATA_DEADLOCKS);
}

/* Its cause has cycle: what each thread holds and wants. */
const struct event_kind deadlock_event = {"deadlock", .create = create_deadlock,
                                          .destroy = live_remove_traced_event};

static void on_deadlock(void *context, const struct deadlock_news *news)
{
    struct thread_events *events = context;
    struct thread *thread = process_thread_by_tid(debugger_process(events->debugger), news->tid);
    AUTO_FREE char *text = deadlock_news_describe(news);
    if (!thread || events->is_at_prompt) {
        notifier_send(events->notifier, NOTICE_PROGRESS, "%s%s", thread ? "" : "in a descendant, ",
                      text);
        return;
    }
    bool is_claimed = false;
    struct stop_cause cause = {deadlock_event.name, .is_inside_library = true,
                               .fields = {CAUSE_TEXT("cycle", text)}};
    ARRAY_FOREACH(event, &events->live->traced_events)
        if (event->kind == DATA_DEADLOCKS)
            is_claimed |= handler_trigger(event->handler, thread, &cause);
    if (!is_claimed)
        debugger_request_stop(events->debugger, thread, &cause);
}

/* The user may have attached to a process, or interrupted it, because it hangs. */
static void look_at_stopped_threads(struct thread_events *events)
{
    if (!events->deadlock_watch || extension_is_injecting(events->extension))
        return;
    blocked_record_cycles(debugger_process(events->debugger),
                          extension_recording(events->extension));
    events->is_at_prompt = true;
    deadlock_watch_poll(events->deadlock_watch);
    events->is_at_prompt = false;
}

static void look_at_running_threads(void *context)
{
    struct thread_events *events = context;
    struct recording *recording = extension_recording(events->extension);
    if (extension_is_injecting(events->extension) ||
        !blocked_suspects_cycle(debugger_process(events->debugger), recording))
        return;
    debugger_hold(events->debugger);
    blocked_record_cycles(debugger_process(events->debugger), recording);
}

static void on_stopped(void *context, const struct stop *stop UNUSED)
{
    look_at_stopped_threads(context);
}

static const struct observer observer = {.stopped = on_stopped};

static void on_opened(void *context, struct recording *recording)
{
    struct thread_events *events = context;
    if (!(recording_settings(recording)->kinds & DATA_DEADLOCKS))
        return;
    loop_add_timer(recording_loop(recording), NS_PER_S, look_at_running_threads, events);
    events->deadlock_watch = deadlock_watch_create(recording, on_deadlock, events);
    look_at_stopped_threads(events);
}

static void on_closing(void *context, struct recording *recording UNUSED)
{
    deadlock_watch_destroy(TAKE(((struct thread_events *)context)->deadlock_watch));
}

struct thread_events *thread_events_create(struct live *live, const struct notifier *notifier)
{
    static const struct extension_listener listener = {.opened = on_opened, .closing = on_closing};
    struct thread_events *events = memory_allocate(sizeof *events);
    struct debugger *debugger = live->debugger;
    struct extension *extension = live->extension;
    *events = (struct thread_events){
        .debugger = debugger, .live = live, .extension = extension, .notifier = notifier};
    extension_listen(extension, &listener, events);
    debugger_subscribe(debugger, &observer, events);
    return events;
}

void thread_events_destroy(struct thread_events *events)
{
    debugger_unsubscribe(events->debugger, &observer, events);
    free(events);
}
