/* The event `lockwait`. The library publishes each wait in the thread table, and a timer reads
 * the table, so the event fires while the thread still waits and costs the target nothing.
 * Waits that began before the tracing are noted from outside when the target resumes. */
#include "collector/live/live.h"
#include "collector/recording/library_control.h"
#include "collector/sources/futex_wait.h"
#include "common/clock.h"
#include "common/glibc.h"
#include "common/os/namespaces.h"
#include "debugger/control/observer.h"
#include "debugger/values/format.h"

#define SHORTEST_POLL_NS (500 * NS_PER_US)
#define LONGEST_POLL_NS (50 * NS_PER_MS)
#define KIND(kind) (1U << (kind))

enum {
    POLLS_PER_LIMIT = 8,
    LOCK_KINDS =
        KIND(WAIT_MUTEX) | KIND(WAIT_READ_LOCK) | KIND(WAIT_WRITE_LOCK) | KIND(WAIT_SEMAPHORE),
};

struct pending_wait {
    pid_t tid;
    uint32_t kind;
    uint64_t object, start_ns, waited_ns;
    bool is_older; /* it began before it was seen, so `waited_ns` is too low */
};

/* A wait that the library has not published. */
struct untraced_wait {
    struct pending_wait wait; /* it starts when it was first seen */
    uint64_t futex, idle_ns;  /* `idle_ns` is the stopwatch's, when the wait was first seen */
    bool has_fired;
};

struct lock_watch {
    uint64_t limit_ns;
    unsigned kinds;
    struct loop_source *timer;
    struct table fired; /* by thread ID: the start of the wait that has fired */
    ARRAY(struct untraced_wait) untraced;
};

/* False unless the slot's thread is in a wait that the watch is due to fire for. */
static bool read_overdue_wait(const struct handler *handler, const struct control_block *control,
                              const struct control_thread *slot, struct pending_wait *wait)
{
    const struct lock_watch *watch = handler->state;
    uint64_t now_ns = clock_now_ns();

    *wait = (struct pending_wait){.start_ns = slot->wait_start_ns};
    wait->tid = slot->tid;
    wait->kind = slot->wait_kind;
    wait->object = slot->wait_object;
    wait->waited_ns = now_ns - wait->start_ns - (control->stopped_ns - slot->wait_stopped_ns);
    if (!wait->start_ns || wait->tid <= 0 || !debugger_process_of(handler->debugger, slot->pid) ||
        wait->kind > WAIT_JOIN || !(watch->kinds & KIND(wait->kind)))
        return false;

    const uint64_t *fired = table_find(&watch->fired, wait->tid);
    return (int64_t)wait->waited_ns >= (int64_t)watch->limit_ns &&
           !(fired && *fired == wait->start_ns);
}

/* 0 if the lock does not say. */
static pid_t holder_of(struct process *process, const struct pending_wait *wait)
{
    int holder = 0;

    if (wait->kind == WAIT_MUTEX)
        process_read_some(process, wait->object + GLIBC_MUTEX_OWNER_OFFSET, &holder, sizeof holder);
    else if (wait->kind == WAIT_READ_LOCK || wait->kind == WAIT_WRITE_LOCK)
        process_read_some(process, wait->object + GLIBC_RWLOCK_WRITER_OFFSET, &holder,
                          sizeof holder);
    return namespace_find_thread(process->pid, holder);
}

static void trigger_for_wait(struct handler *handler, struct thread *thread,
                             const struct pending_wait *wait)
{
    struct lock_watch *watch = handler->state;
    DEBUGGER_VISIT(handler->debugger, thread->process);
    AUTO_FREE char *name = format_address_name(thread->process, wait->object);
    pid_t tid = holder_of(thread->process, wait);
    struct thread *holder = tid ? process_thread_by_tid(thread->process, tid) : NULL;
    AUTO_STACK struct stack *stack = holder ? stack_create(holder, 0) : NULL;
    const struct frame *frame = stack ? live_user_frame(stack) : NULL;
    struct stop_cause cause = {
        .is_inside_library = true,
        .fields = {CAUSE_NUMBER("thread", thread->number),
                   CAUSE_NUMBER("waited_ns", wait->waited_ns),
                   CAUSE_FLAG("began_earlier", wait->is_older),
                   CAUSE_TEXT("wait", record_wait_name(wait->kind)),
                   CAUSE_FLAG("is_join", wait->kind == WAIT_JOIN), CAUSE_TEXT("name", name),
                   CAUSE_ADDRESS("address", wait->object), CAUSE_NUMBER("holder_tid", tid),
                   CAUSE_NUMBER("holder_thread", holder ? holder->number : 0),
                   CAUSE_TEXT("holder_function", frame ? frame_function_name(frame) : NULL),
                   CAUSE_FLAG("is_held_by_readers", !tid && wait->kind == WAIT_WRITE_LOCK)}};

    *table_insert(&watch->fired, wait->tid) = wait->start_ns;
    handler_trigger(handler, thread, &cause);
}

/* The slot of the thread that has been overdue longest, or NULL. */
static const struct control_thread *find_overdue(const struct handler *handler,
                                                 struct control_block *control,
                                                 struct pending_wait *longest)
{
    const struct control_thread *found = NULL;

    LIBRARY_FOREACH_SLOT(slot, control) {
        struct pending_wait wait;

        if (read_overdue_wait(handler, control, slot, &wait) &&
            (!found || wait.waited_ns > longest->waited_ns)) {
            found = slot;
            *longest = wait;
        }
    }
    return found;
}

static bool is_published(const struct live *live, pid_t tid)
{
    struct recording *recording = live_recording_with(live, DATA_LOCKS);

    if (!recording)
        return false;
    LIBRARY_FOREACH_SLOT(slot, recording->control)
        if (slot->tid == tid && slot->wait_start_ns)
            return true;
    return false;
}

static bool is_still_waiting(const struct live *live, const struct untraced_wait *untraced)
{
    struct futex_wait futex;

    return futex_wait_read(untraced->wait.tid, &futex) && futex.address == untraced->futex &&
           !is_published(live, untraced->wait.tid);
}

/* After each stop a thread is outside the kernel for a moment, which is long on a busy machine. */
static bool has_ended(const struct live *live, const struct untraced_wait *untraced)
{
    pid_t tid = untraced->wait.tid;

    return is_published(live, tid) ||
           (!futex_wait_is_unknown(tid) && !is_still_waiting(live, untraced) &&
            !futex_wait_is_unknown(tid));
}

static void note_untraced_wait(const struct live *live, struct lock_watch *watch,
                               struct thread *thread)
{
    struct futex_wait futex;
    enum record_wait_kind kind;
    uint64_t object;

    ARRAY_FOREACH(untraced, &watch->untraced)
        if (untraced->wait.tid == thread->tid)
            return;
    if (is_published(live, thread->tid) || !futex_wait_read(thread->tid, &futex) ||
        !futex_wait_identify(thread, &futex, &kind, &object) || !(watch->kinds & KIND(kind)))
        return;

    struct pending_wait wait = {thread->tid, kind, object, clock_now_ns(), .is_older = true};
    ARRAY_PUSH(&watch->untraced, (struct untraced_wait){.wait = wait,
                                                        .futex = futex.address,
                                                        .idle_ns = live->stopwatch.idle_ns});
}

void lock_event_warn_of_older_waits(const struct live *live, struct recording *recording)
{
    const struct process *process = debugger_process(live->debugger);
    struct lock_watch watch = {.kinds = LOCK_KINDS};

    for (size_t i = 0; i < process->thread_count; i++)
        note_untraced_wait(live, &watch, process->threads[i]);
    if (watch.untraced.count > 0)
        recording_warn(recording,
                       "%zu lock wait%s began before the tracing and will not be counted; "
                       "\"stop lockwait\" finds such waits",
                       watch.untraced.count, watch.untraced.count == 1 ? "" : "s");
    ARRAY_DEINIT(&watch.untraced);
}

static void on_resuming(void *data)
{
    const struct handler *handler = data;
    struct lock_watch *watch = handler->state;

    ARRAY_REMOVE_IF(untraced, &watch->untraced, has_ended(handler->context, untraced));
    DEBUGGER_FOREACH_PROCESS(process, handler->debugger)
        for (size_t i = 0; handler_is_enabled(handler) && i < process->thread_count; i++)
            note_untraced_wait(handler->context, watch, process->threads[i]);
}

static const struct observer observer = {.resuming = on_resuming};

/* Returns whether the handler has fired. A wait that is seen to have ended is forgotten. */
static bool poll_untraced_waits(struct handler *handler)
{
    struct live *live = handler->context;
    struct lock_watch *watch = handler->state;

    for (size_t i = watch->untraced.count; i-- > 0;) {
        struct untraced_wait *untraced = &watch->untraced.items[i];
        struct pending_wait *wait = &untraced->wait;

        wait->waited_ns =
            clock_now_ns() - wait->start_ns - (live->stopwatch.idle_ns - untraced->idle_ns);
        if (untraced->has_fired || (int64_t)wait->waited_ns < (int64_t)watch->limit_ns)
            continue;

        bool is_waiting = is_still_waiting(live, untraced);
        if (is_waiting)
            debugger_hold(live->debugger);

        struct process *process =
            is_waiting ? debugger_process_of(live->debugger, wait->tid) : NULL;
        struct thread *thread = process ? process_thread_by_tid(process, wait->tid) : NULL;
        if (!thread || !is_still_waiting(live, untraced)) {
            if (has_ended(live, untraced))
                ARRAY_REMOVE(&watch->untraced, i);
            continue;
        }
        untraced->has_fired = true;
        trigger_for_wait(handler, thread, wait);
        return true;
    }
    return false;
}

static void poll_waits(void *data)
{
    struct handler *handler = data;
    struct live *live = handler->context;
    struct pending_wait wait = {0};

    if (!handler_is_enabled(handler) || live->stopwatch.stopped_ns || poll_untraced_waits(handler))
        return;

    struct recording *recording = live_recording_with(live, DATA_LOCKS);
    if (!recording)
        return;

    const struct control_thread *slot = find_overdue(handler, recording->control, &wait);
    if (!slot)
        return;
    debugger_hold(live->debugger);
    if (!live_recording_with(live, DATA_LOCKS) || slot->wait_start_ns != wait.start_ns)
        return;

    struct process *process = debugger_process_of(live->debugger, wait.tid);
    struct thread *thread = process ? process_thread_by_tid(process, wait.tid) : NULL;
    if (thread)
        trigger_for_wait(handler, thread, &wait);
}

static struct error *create(struct handler *handler)
{
    const struct event_request *event = &handler->request.event;
    struct lock_watch *watch = handler->state = memory_allocate(sizeof *watch);
    uint64_t period_ns =
        MIN(MAX(event->time_ns / POLLS_PER_LIMIT, SHORTEST_POLL_NS), LONGEST_POLL_NS);

    watch->limit_ns = event->time_ns;
    watch->kinds = event->options & EVENT_WITH_ALL_WAITS ? ~0U : LOCK_KINDS;
    if (event->options & EVENT_WITH_CONDITIONS)
        watch->kinds |= KIND(WAIT_CONDITION);
    watch->timer = loop_add_timer(debugger_loop(handler->debugger), period_ns, poll_waits, handler);
    return live_add_traced_event(handler, DATA_LOCKS);
}

static void destroy(struct handler *handler)
{
    struct lock_watch *watch = handler->state;

    if (!watch)
        return;
    live_remove_traced_event(handler);
    loop_remove(watch->timer);
    ARRAY_DEINIT(&watch->untraced);
    table_deinit(&watch->fired);
}

/* It takes `time_ns` and `options`. trigger_for_wait() lists the fields of its cause; those of the
 * holder are 0 if it is unknown. */
const struct event_kind lockwait_event = {"lockwait", .create = create, .destroy = destroy,
                                          .observer = &observer};
