#include "collector/sources/deadlocks.h"

#include "analyzer/reports/lock_order.h"
#include "analyzer/reports/own_place.h"
#include "common/buffer.h"
#include "common/clock.h"

static const uint64_t poll_period_ns = 50 * NS_PER_MS;

static void describe_use(const struct view *view, const struct lock_request *request,
                         const char *verb, const struct lock_use *use, struct buffer *out)
{
    AUTO_FREE char *name = lock_order_describe(view, request->process, use);
    AUTO_FREE char *place = own_place_describe(view, use->stack);
    buffer_format(out, "\n    %s %s, in %s", verb, name, place);
}

static void tell_cycle(const struct deadlock_watch *watch, const struct view *view,
                       const struct lock_order *order, const struct lock_cycle *cycle)
{
    AUTO_BUFFER struct buffer text = {0};
    pid_t tid = 0;
    buffer_format(&text, "deadlock of %zu thread%s", cycle->steps.count,
                  cycle->steps.count == 1 ? " with itself:" : "s, each waiting for the next:");
    ARRAY_FOREACH(step, &cycle->steps) {
        const struct lock_request *request = &order->requests.items[step->request];
        tid = (pid_t)request->tid;
        buffer_format(&text, "\n  thread l@%d", tid);
        if (step->held != LOCK_ORDER_NONE)
            describe_use(view, request, "holds", &order->held.items[step->held], &text);
        describe_use(view, request, "wants", &request->wanted, &text);
    }
    watch->callback(watch->context, tid, text.bytes);
}

static struct error *tell_new_cycles(struct deadlock_watch *watch, const struct view *view)
{
    CLEANUP(lock_order_deinit) struct lock_order order = {0};
    TRY(analysis_add(view->analysis, watch->recording->place.path));
    TRY(analysis_update(view->analysis));
    TRY(lock_order_read(&order, view));
    size_t first = watch->told;
    watch->told = order.cycles.count;
    for (size_t i = first; i < order.cycles.count; i++)
        tell_cycle(watch, view, &order, &order.cycles.items[i]);
    return NULL;
}

static void look(void *context)
{
    struct deadlock_watch *watch = context;
    uint32_t found = watch->recording->control->deadlocks_found;
    if (found == watch->found)
        return;
    watch->found = found;
    struct view view = {.analysis = analysis_create(&(struct analysis_options){0})};
    const struct notifier *notifier = watch->recording->notifier; /* The callback may close it. */
    notifier_warn(notifier,
                  error_prefix(tell_new_cycles(watch, &view), "the target has deadlocked"));
    analysis_destroy(view.analysis);
}

void deadlock_watch_start(struct deadlock_watch *watch, struct recording *recording,
                          deadlock_callback *callback, void *context)
{
    *watch =
        (struct deadlock_watch){.recording = recording, .callback = callback, .context = context};
    loop_add_timer(recording->loop, poll_period_ns, look, watch);
}

void deadlock_watch_poll(struct deadlock_watch *watch)
{
    look(watch);
}

static void send_warning(void *recording, pid_t tid UNUSED, const char *cycle)
{
    notifier_send(((struct recording *)recording)->notifier, NOTICE_WARNING, "%s", cycle);
}

/* A debugger stops the target at a deadlock; see live/deadlock_event.c. */
static struct error *start(struct data_source *source)
{
    source->is_idle = source->recording->plan.is_debugged;
    if (!source->is_idle)
        deadlock_watch_start(source->state, source->recording, send_warning, source->recording);
    return NULL;
}

static const struct data_source_type deadlocks_source = {.kinds = DATA_DEADLOCKS,
                                                         .state_size =
                                                             sizeof(struct deadlock_watch),
                                                         .start = start,
                                                         .flush = look};
REGISTRY_ADD(recording_sources, deadlocks_source);
