/* The event `iowait`. The library publishes the start of each call in the thread table, and a timer
 * reads the table, so the event fires while the thread is still blocked. A call that the library
 * does not see, such as one that began before the tracing, is timed from outside. */
#include "collector/live/live.h"
#include "collector/recording/library_control.h"
#include "common/clock.h"
#include "common/format/io_calls.h"
#include "common/os/descriptor_name.h"
#include "common/os/procfs.h"
#include "common/socket_address.h"
#include "debugger/control/observer.h"

#include <sys/socket.h>

#define SHORTEST_POLL_NS (500 * NS_PER_US)
#define LONGEST_POLL_NS (50 * NS_PER_MS)
/* Looking from outside reads two files for each thread. */
#define OUTSIDE_POLL_NS_PER_THREAD (2 * NS_PER_MS)

enum { POLLS_PER_LIMIT = 8 };

/* A thread that sleeps in an I/O call that the library has not published. */
struct sleeper {
    pid_t tid;
    struct procfs_call call;
    uint64_t slices;            /* while this stays the same, so does the call */
    uint64_t start_ns, idle_ns; /* when it was first seen; the second is the stopwatch's */
    bool was_stopped;           /* since `slices` was read: it has run, to go back into the call */
    bool has_fired, is_present;
};

struct io_watch {
    uint64_t limit_ns, next_outside_ns;
    struct loop_source *timer;
    struct table fired; /* by thread ID: the start of the published call that has fired */
    ARRAY(struct sleeper) sleepers;
};

struct io_wait {
    pid_t tid;
    struct procfs_call call;
    uint64_t waited_ns;
    bool is_older; /* it began before it was seen, so `waited_ns` is too low */
};

static const struct io_call_row *row_of(const struct procfs_call *call)
{
    return io_call_row(io_call_of_system_call((uint64_t)call->number));
}

static bool is_io(const struct procfs_call *call)
{
    return row_of(call)->family != IO_FAMILY_UNKNOWN && io_family_is_counted(row_of(call)->family);
}

static char *name_descriptor(const struct thread *thread, uint32_t code)
{
    return code < IO_FIRST_DESCRIPTOR ? NULL
                                      : descriptor_name_read(thread->process->pid, thread->tid,
                                                             (int)(code - IO_FIRST_DESCRIPTOR));
}

/* A path is shown as the program gave it. */
static char *name_argument(struct process *process, const struct procfs_call *call)
{
    enum io_subject subject = row_of(call)->subject;
    char bytes[PATH_MAX] = "";
    uint64_t path = io_path_argument(subject, call->arguments);
    if (path)
        process_read_some(process, path, bytes, sizeof bytes - 1);
    if (subject != IO_SUBJECT_ADDRESS)
        return *bytes ? string_copy(bytes) : NULL;
    size_t size = process_read_some(process, call->arguments[1], bytes,
                                    MIN((socklen_t)call->arguments[2], sizeof bytes));
    return socket_address_describe(bytes, size, true);
}

static void trigger_for_wait(struct handler *handler, struct thread *thread,
                             const struct io_wait *wait)
{
    DEBUGGER_VISIT(handler->debugger, thread->process);
    const struct io_call_row *row = row_of(&wait->call);
    struct io_descriptors descriptors = io_descriptors_of(row->subject, wait->call.arguments);
    AUTO_FREE char *file = name_argument(thread->process, &wait->call)
                               ?: name_descriptor(thread, descriptors.descriptor);
    AUTO_FREE char *source = name_descriptor(thread, descriptors.source);
    struct stop_cause cause = {.is_inside_library = true,
                               .fields = {CAUSE_NUMBER("thread", thread->number),
                                          CAUSE_NUMBER("waited_ns", wait->waited_ns),
                                          CAUSE_FLAG("began_earlier", wait->is_older),
                                          CAUSE_TEXT("call", row->name), CAUSE_TEXT("name", file),
                                          CAUSE_TEXT("source", source)}};
    handler_trigger(handler, thread, &cause);
}

/* Stops the threads. NULL if that one is gone. */
static struct thread *hold_thread(struct debugger *debugger, pid_t tid)
{
    debugger_hold(debugger);
    struct process *process = debugger_process_of(debugger, tid);
    return process ? process_thread_by_tid(process, tid) : NULL;
}

/* Returns whether the threads were stopped. */
static bool poll_slot(struct handler *handler, const struct control_block *control,
                      const struct control_thread *slot)
{
    struct io_watch *watch = handler->state;
    uint64_t start_ns = slot->io_start_ns;
    struct io_wait wait = {.tid = slot->tid};
    if (!start_ns || wait.tid <= 0)
        return false;
    wait.waited_ns = clock_now_ns() - start_ns - (control->stopped_ns - slot->io_stopped_ns);
    const uint64_t *fired = table_find(&watch->fired, (uint64_t)wait.tid);
    if ((int64_t)wait.waited_ns < (int64_t)watch->limit_ns || (fired && *fired == start_ns) ||
        !debugger_process_of(handler->debugger, slot->pid) ||
        !procfs_read_call(slot->pid, wait.tid, &wait.call) || !is_io(&wait.call))
        return false;
    struct thread *thread = hold_thread(handler->debugger, wait.tid);
    if (thread && live_recording_with(handler->context, DATA_IO) && slot->io_start_ns == start_ns) {
        *table_insert(&watch->fired, (uint64_t)wait.tid) = start_ns;
        trigger_for_wait(handler, thread, &wait);
    }
    return true;
}

static bool is_same_call(const struct procfs_call *a, const struct procfs_call *b)
{
    return a->number == b->number && a->stack_pointer == b->stack_pointer &&
           memcmp(a->arguments, b->arguments, sizeof a->arguments) == 0;
}

static struct sleeper *find_sleeper(const struct io_watch *watch, pid_t tid)
{
    ARRAY_FOREACH(sleeper, &watch->sleepers)
        if (sleeper->tid == tid)
            return sleeper;
    return NULL;
}

static void look_at_thread(struct io_watch *watch, const struct live *live,
                           const struct thread *thread)
{
    struct sleeper *known = find_sleeper(watch, thread->tid);
    struct sleeper seen = {.tid = thread->tid, .is_present = true};
    struct procfs_schedule schedule;
    if (!procfs_read_call(thread->process->pid, thread->tid, &seen.call))
        return;
    if (known && known->was_stopped && seen.call.number < 0)
        known->is_present = true;
    if (!is_io(&seen.call) || !procfs_read_schedule(thread->process->pid, thread->tid, &schedule))
        return;
    seen.slices = schedule.slices;
    seen.start_ns = clock_now_ns();
    seen.idle_ns = live->stopwatch.idle_ns;
    if (known && is_same_call(&known->call, &seen.call) &&
        (known->was_stopped || known->slices == seen.slices)) {
        seen.start_ns = known->start_ns;
        seen.idle_ns = known->idle_ns;
        seen.has_fired = known->has_fired;
    }
    *(known ?: ARRAY_PUSH(&watch->sleepers, seen)) = seen;
}

static void find_sleepers(struct handler *handler, struct control_block *control)
{
    struct io_watch *watch = handler->state;
    CLEANUP(table_deinit) struct table published = {0};
    uint64_t thread_count = 0;
    if (control) {
        LIBRARY_FOREACH_SLOT(slot, control)
            if (slot->tid > 0 && slot->io_start_ns)
                table_insert(&published, (uint32_t)slot->tid);
    }
    ARRAY_FOREACH(sleeper, &watch->sleepers)
        sleeper->is_present = false;
    DEBUGGER_FOREACH_PROCESS(process, handler->debugger) {
        thread_count += process->thread_count;
        for (size_t i = 0; i < process->thread_count; i++)
            if (!table_find(&published, (uint64_t)process->threads[i]->tid))
                look_at_thread(watch, handler->context, process->threads[i]);
    }
    ARRAY_REMOVE_IF(sleeper, &watch->sleepers, !sleeper->is_present);
    watch->next_outside_ns = clock_now_ns() + thread_count * OUTSIDE_POLL_NS_PER_THREAD;
}

static void fire_for_sleeper(struct handler *handler)
{
    struct io_watch *watch = handler->state;
    const struct live *live = handler->context;
    ARRAY_FOREACH(sleeper, &watch->sleepers) {
        struct io_wait wait = {.tid = sleeper->tid, .is_older = true};
        wait.waited_ns =
            clock_now_ns() - sleeper->start_ns - (live->stopwatch.idle_ns - sleeper->idle_ns);
        if (sleeper->has_fired || sleeper->was_stopped ||
            (int64_t)wait.waited_ns < (int64_t)watch->limit_ns)
            continue;
        struct thread *thread = hold_thread(handler->debugger, wait.tid);
        sleeper->has_fired = thread && procfs_read_call(wait.tid, wait.tid, &wait.call) &&
                             is_same_call(&wait.call, &sleeper->call);
        if (sleeper->has_fired)
            trigger_for_wait(handler, thread, &wait);
        return;
    }
}

static void poll_calls(void *data)
{
    struct handler *handler = data;
    struct io_watch *watch = handler->state;
    struct live *live = handler->context;
    struct recording *recording = live_recording_with(live, DATA_IO);
    if (!handler_is_enabled(handler) || live->stopwatch.stopped_ns)
        return;
    if (recording) {
        LIBRARY_FOREACH_SLOT(slot, recording->control)
            if (poll_slot(handler, recording->control, slot))
                return;
    }
    if (clock_now_ns() < watch->next_outside_ns)
        return;
    find_sleepers(handler, recording ? recording->control : NULL);
    fire_for_sleeper(handler);
}

static void on_resuming(void *data)
{
    const struct io_watch *watch = ((const struct handler *)data)->state;
    ARRAY_FOREACH(sleeper, &watch->sleepers)
        sleeper->was_stopped = true;
}

static const struct observer observer = {.resuming = on_resuming};

static struct error *create(struct handler *handler)
{
    struct io_watch *watch = handler->state = memory_allocate(sizeof *watch);
    watch->limit_ns = handler->request.event.time_ns;
    uint64_t period_ns =
        MIN(MAX(watch->limit_ns / POLLS_PER_LIMIT, SHORTEST_POLL_NS), LONGEST_POLL_NS);
    watch->timer = loop_add_timer(debugger_loop(handler->debugger), period_ns, poll_calls, handler);
    return live_add_traced_event(handler, DATA_IO);
}

static void destroy(struct handler *handler)
{
    struct io_watch *watch = handler->state;
    if (!watch)
        return;
    live_remove_traced_event(handler);
    loop_remove(watch->timer);
    ARRAY_DEINIT(&watch->sleepers);
    table_deinit(&watch->fired);
}

/* It takes `time_ns`. trigger_for_wait() lists the fields of its cause. */
const struct event_kind iowait_event = {"iowait", .create = create, .destroy = destroy,
                                        .observer = &observer};
