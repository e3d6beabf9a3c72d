#include "collector/sources/deadlocks.h"

#include "analyzer/reports/findings.h"
#include "analyzer/reports/lock_order.h"
#include "collector/recording/recorder.h"
#include "common/buffer.h"
#include "common/clock.h"

/* The threads of a deadlock are in no hurry. */
static const uint64_t poll_period_ns = 50 * NS_PER_MS;

struct deadlock_watch {
    struct recording *recording;
    deadlock_callback *callback;
    void *context;
    uint32_t found; /* the target's count when it was last looked at */
    size_t told;
};

static void describe_use(const struct view *view, const struct lock_request *request,
                         const char *verb, const struct lock_use *use, struct buffer *out)
{
    AUTO_FREE char *name = lock_order_describe(view, request->process, use);
    AUTO_FREE char *place = findings_describe_place(view, use->stack);
    buffer_format(out, "\n    %s %s, in %s", verb, name, place);
}

static void tell_cycle(const struct deadlock_watch *watch, const struct view *view,
                       const struct lock_order *order, const struct lock_cycle *cycle)
{
    AUTO_BUFFER struct buffer text = {0};
    struct deadlock_news news = {0};
    buffer_format(&text, "deadlock of %zu thread%s", cycle->steps.count,
                  cycle->steps.count == 1 ? " with itself:" : "s, each waiting for the next:");
    ARRAY_FOREACH(step, &cycle->steps) {
        const struct lock_request *request = &order->requests.items[step->request];
        news.tid = (pid_t)request->tid;
        buffer_format(&text, "\n  thread l@%d", news.tid);
        if (step->held != LOCK_ORDER_NONE)
            describe_use(view, request, "holds", &order->held.items[step->held], &text);
        describe_use(view, request, "wants", &request->wanted, &text);
    }
    news.text = text.bytes;
    watch->callback(watch->context, &news);
}

static struct error *tell_new_cycles(struct deadlock_watch *watch, const struct view *view)
{
    CLEANUP(lock_order_deinit) struct lock_order order = {0};
    TRY(analysis_add(view->analysis, recording_path(watch->recording)));
    TRY(analysis_update(view->analysis));
    TRY(lock_order_read(&order, view));
    for (; watch->told < order.cycles.count; watch->told++)
        tell_cycle(watch, view, &order, &order.cycles.items[watch->told]);
    return NULL;
}

static void look(void *context)
{
    struct deadlock_watch *watch = context;
    uint32_t found = recording_control(watch->recording)->deadlocks_found;
    if (found == watch->found)
        return;
    watch->found = found;
    struct view view = {.analysis = analysis_create(&(struct analysis_options){0})};
    notifier_warn(recording_notifier(watch->recording),
                  error_prefix(tell_new_cycles(watch, &view), "the target has deadlocked"));
    analysis_destroy(view.analysis);
}

struct error *deadlock_watch_create(struct recording *recording, deadlock_callback *callback,
                                    void *context, struct deadlock_watch **result)
{
    AUTO_FREE struct deadlock_watch *watch = memory_allocate(sizeof *watch);
    *watch =
        (struct deadlock_watch){.recording = recording, .callback = callback, .context = context};
    TRY(recording_every(recording, poll_period_ns, look, watch));
    *result = TAKE(watch);
    return NULL;
}

void deadlock_watch_poll(struct deadlock_watch *watch)
{
    look(watch);
}

void deadlock_watch_destroy(struct deadlock_watch *watch)
{
    free(watch);
}

static void warn(void *context, const struct deadlock_news *news)
{
    notifier_send(recording_notifier(context), NOTICE_WARNING, "%s", news->text);
}

/* A debugger keeps a watch of its own, to stop the target. */
static struct error *start(struct recording *recording, void **state)
{
    if (!recording_settings(recording)->tha_deadlock || recording_plan(recording)->is_debugged)
        return NULL;
    return deadlock_watch_create(recording, warn, recording, (struct deadlock_watch **)state);
}

static void stop(void *state)
{
    deadlock_watch_destroy(state);
}

static const struct recorder deadlock_recorder = {.start = start, .flush = look, .stop = stop};
REGISTRY_ADD(recorders, deadlock_recorder);
