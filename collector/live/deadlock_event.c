/* The event `deadlock`. A deadlock that no handler claims stops the target. */
#include "collector/live/live.h"
#include "collector/sources/blocked.h"
#include "common/clock.h"

static struct error *create(struct handler *handler)
{
    return live_add_traced_event(handler, DATA_DEADLOCKS);
}

/* deadlock_callback lists the fields of its cause. */
const struct event_kind deadlock_event = {"deadlock", .create = create,
                                          .destroy = live_remove_traced_event};

static void on_deadlock(void *context, const struct stop_cause *cycle)
{
    struct live *live = context;
    pid_t tid = (pid_t)cause_number(cycle, "tid");
    DEBUGGER_VISIT(live->debugger, debugger_process_of(live->debugger, tid));
    struct thread *thread = process_thread_by_tid(debugger_process(live->debugger), tid);
    if (!thread || live->is_polling_at_stop) {
        AUTO_FREE char *text = deadlock_describe(cycle);
        notifier_send(live->notifier, NOTICE_PROGRESS, "%s%s", thread ? "" : "in a descendant, ",
                      text);
        return;
    }
    bool is_claimed = false;
    ARRAY_FOREACH(event, &live->traced_events)
        if (event->kind == DATA_DEADLOCKS)
            is_claimed |= handler_trigger(event->handler, thread, cycle);
    if (!is_claimed)
        debugger_request_stop(live->debugger, thread, cycle);
}

void deadlock_event_check_stopped_threads(struct live *live)
{
    struct recording *recording = live->deadlock_watch.recording;
    if (!recording || extension_is_injecting(&live->extension))
        return;
    DEBUGGER_FOREACH_PROCESS(process, live->debugger)
        blocked_record_cycles(process, recording);
    live->is_polling_at_stop = true;
    deadlock_watch_poll(&live->deadlock_watch);
    live->is_polling_at_stop = false;
}

static void check_running_threads(void *context)
{
    struct live *live = context;
    struct process *process = debugger_process_after(live->debugger, 0);
    while (process && !blocked_suspects_cycle(process, live->deadlock_watch.recording))
        process = debugger_process_after(live->debugger, process->number);
    if (!process || extension_is_injecting(&live->extension))
        return;
    debugger_hold(live->debugger);
    if (live->deadlock_watch.recording) /* The process may have ended instead of stopping. */
        blocked_record_cycles(process, live->deadlock_watch.recording);
}

void deadlock_event_start(struct live *live, struct recording *recording)
{
    loop_add_timer(recording->loop, NS_PER_S, check_running_threads, live);
    deadlock_watch_start(&live->deadlock_watch, recording, on_deadlock, live);
    deadlock_event_check_stopped_threads(live);
}
