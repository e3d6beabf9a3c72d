#include "collector/sources/deadlocks.h"

#include "analyzer/reports/lock_order.h"
#include "analyzer/reports/own_place.h"
#include "common/buffer.h"
#include "common/clock.h"

static const uint64_t poll_period_ns = 50 * NS_PER_MS;

static struct stop_cause describe_step(const struct view *view, const struct lock_order *order,
                                       const struct lock_step *step)
{
    const struct lock_request *request = &order->requests.items[step->request];
    const struct lock_use *held =
        step->held == LOCK_ORDER_NONE ? NULL : &order->held.items[step->held];
    return (struct stop_cause){
        .fields = {
            CAUSE_NUMBER("tid", request->tid),
            CAUSE_TEXT("held", held ? lock_order_describe(view, request->process, held) : NULL),
            CAUSE_TEXT("held_place", held ? own_place_describe(view, held->stack) : NULL),
            CAUSE_TEXT("wanted", lock_order_describe(view, request->process, &request->wanted)),
            CAUSE_TEXT("wanted_place", own_place_describe(view, request->wanted.stack))}};
}

static void tell_cycle(const struct deadlock_watch *watch, const struct view *view,
                       const struct lock_order *order, const struct lock_cycle *cycle)
{
    uint64_t closer = order->requests.items[ARRAY_LAST(&cycle->steps)->request].tid;
    CLEANUP(stop_cause_deinit)
    struct stop_cause cause = {"deadlock", .is_inside_library = true,
                               .fields = {CAUSE_NUMBER("tid", closer)}};
    ARRAY_FOREACH(step, &cycle->steps)
        ARRAY_PUSH(&cause.items, describe_step(view, order, step));
    watch->callback(watch->context, &cause);
}

char *deadlock_describe(const struct stop_cause *cycle)
{
    struct buffer text = {0};
    buffer_format(&text, "deadlock of %zu thread%s:", cycle->items.count,
                  cycle->items.count == 1 ? " with itself" : "s, each waiting for the next");
    ARRAY_FOREACH(item, &cycle->items) {
        buffer_format(&text, "\n  thread l@%d", (int)cause_number(item, "tid"));
        if (cause_text(item, "held"))
            buffer_format(&text, "\n    holds %s, in %s", cause_text(item, "held"),
                          cause_text(item, "held_place"));
        buffer_format(&text, "\n    wants %s, in %s", cause_text(item, "wanted"),
                      cause_text(item, "wanted_place"));
    }
    return buffer_take(&text);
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

static void send_warning(void *recording, const struct stop_cause *cycle)
{
    AUTO_FREE char *text = deadlock_describe(cycle);
    notifier_send_lines(((struct recording *)recording)->notifier, NOTICE_WARNING, text);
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
