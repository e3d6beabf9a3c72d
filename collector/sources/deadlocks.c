#include "collector/sources/deadlocks.h"

#include "analyzer/reports/findings.h"
#include "analyzer/reports/lock_order.h"
#include "common/buffer.h"
#include "common/clock.h"

static const uint64_t poll_period_ns = 50 * NS_PER_MS;

struct deadlock_watch {
    struct recording *recording;
    deadlock_callback *callback;
    void *context;
    uint32_t found; /* the target's count when it was last looked at */
    size_t told;
};

char *deadlock_news_describe(const struct deadlock_news *news)
{
    struct buffer text = {0};
    buffer_format(&text, "deadlock of %zu thread%s", news->members.count,
                  news->members.count == 1 ? " with itself:" : "s, each waiting for the next:");
    ARRAY_FOREACH(member, &news->members) {
        buffer_format(&text, "\n  thread l@%d", member->tid);
        if (member->held.name)
            buffer_format(&text, "\n    holds %s, in %s", member->held.name, member->held.place);
        buffer_format(&text, "\n    wants %s, in %s", member->wanted.name, member->wanted.place);
    }
    return buffer_take(&text);
}

static struct deadlock_lock name_lock(const struct view *view, const struct lock_request *request,
                                      const struct lock_use *use)
{
    return (struct deadlock_lock){lock_order_describe(view, request->process, use),
                                  findings_describe_place(view, use->stack)};
}

static void tell_cycle(const struct deadlock_watch *watch, const struct view *view,
                       const struct lock_order *order, const struct lock_cycle *cycle)
{
    struct deadlock_news news = {0};
    ARRAY_FOREACH(step, &cycle->steps) {
        const struct lock_request *request = &order->requests.items[step->request];
        struct deadlock_member member = {(pid_t)request->tid,
                                         .wanted = name_lock(view, request, &request->wanted)};
        if (step->held != LOCK_ORDER_NONE)
            member.held = name_lock(view, request, &order->held.items[step->held]);
        news.tid = ARRAY_PUSH(&news.members, member)->tid;
    }
    watch->callback(watch->context, &news);
    ARRAY_FOREACH(member, &news.members) {
        free(member->held.name);
        free(member->held.place);
        free(member->wanted.name);
        free(member->wanted.place);
    }
    ARRAY_DEINIT(&news.members);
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

struct deadlock_watch *deadlock_watch_create(struct recording *recording,
                                             deadlock_callback *callback, void *context)
{
    struct deadlock_watch *watch = memory_allocate(sizeof *watch);
    *watch =
        (struct deadlock_watch){.recording = recording, .callback = callback, .context = context};
    loop_add_timer(recording_loop(recording), poll_period_ns, look, watch);
    return watch;
}

void deadlock_watch_poll(struct deadlock_watch *watch)
{
    look(watch);
}

void deadlock_watch_destroy(struct deadlock_watch *watch)
{
    free(watch);
}
