#include "analyzer/reports/lock_order.h"

#include <inttypes.h>

typedef ARRAY(struct lock_use) use_array;

struct lock_order_reading {
    struct lock_order *order;
    struct table locks;         /* by process and identity: the number, from 1 */
    struct table requests;      /* by process, thread ID and the target's key: the index */
    ARRAY(use_array) by_thread; /* what each thread holds, until its request follows */
};

static void reading_deinit(struct lock_order_reading *reading)
{
    ARRAY_FOREACH(uses, &reading->by_thread)
        ARRAY_DEINIT(uses);
    ARRAY_DEINIT(&reading->by_thread);
    table_deinit(&reading->locks);
    table_deinit(&reading->requests);
}

static uint64_t key_of(uint32_t process, uint64_t tid, uint64_t number)
{
    return hash_number(hash_number((uint64_t)process << 32 | tid) + number) >> 1;
}

static struct lock_use make_use(struct lock_order_reading *reading, const struct event *event,
                                uint64_t lock, uint64_t object, uint64_t kind)
{
    uint64_t *number = table_insert(&reading->locks, key_of(event->process, 0, lock));
    if (!*number)
        *number = ++reading->order->lock_count;
    return (struct lock_use){(uint32_t)*number - 1, event->stack, object,
                             (enum record_wait_kind)MIN(kind, (uint64_t)WAIT_JOIN)};
}

static void take_request(struct lock_order_reading *reading, const struct event *event)
{
    struct lock_order *order = reading->order;
    const struct record_lock_wanted *wanted = &event->record->lock_wanted;
    use_array *held = ARRAY_EXTEND_TO(&reading->by_thread, event->thread);
    uint64_t *index = table_insert(&reading->requests,
                                   key_of(event->process, event->record->tid, wanted->request));
    if (!*index) {
        ARRAY_PUSH(&order->requests, (struct lock_request){
                                         .process = event->process,
                                         .thread = event->thread,
                                         .tid = event->record->tid,
                                         .time_ns = event->time_ns,
                                         .wanted = make_use(reading, event, wanted->lock,
                                                            wanted->object, wanted->kind),
                                         .first_held = (uint32_t)order->held.count,
                                         .held_count = (uint32_t)held->count,
                                     });
        ARRAY_FOREACH(use, held)
            ARRAY_PUSH(&order->held, *use);
        *index = order->requests.count;
    }
    held->count = 0;
}

static void take_deadlock(struct lock_order_reading *reading, const struct event *event)
{
    struct lock_order *order = reading->order;
    const struct record_deadlock *member = &event->record->deadlock;
    if (member->position == 0 || !order->cycles.count)
        ARRAY_PUSH(&order->cycles, (struct lock_cycle){.is_actual = true});
    const uint64_t *index =
        table_find(&reading->requests, key_of(event->process, member->tid, member->request));
    if (index)
        ARRAY_PUSH(&ARRAY_LAST(&order->cycles)->steps,
                   (struct lock_step){(uint32_t)*index - 1, LOCK_ORDER_NONE});
}

static struct error *take_event(void *context, const struct event *event)
{
    struct lock_order_reading *reading = context;
    const struct record *record = event->record;
    if (event->thread == ANY_THREAD)
        return NULL;
    if (record->kind == RECORD_LOCK_HELD)
        ARRAY_PUSH(ARRAY_EXTEND_TO(&reading->by_thread, event->thread),
                   make_use(reading, event, record->lock_held.lock, record->lock_held.object,
                            record->lock_held.kind));
    else if (record->kind == RECORD_LOCK_WANTED)
        take_request(reading, event);
    else if (record->kind == RECORD_DEADLOCK)
        take_deadlock(reading, event);
    return NULL;
}

/* A lock that was taken before recording began is known only from the thread that wants it. */
static void find_held_locks(struct lock_order *order, struct lock_cycle *cycle)
{
    for (size_t i = 0; i < cycle->steps.count; i++) {
        struct lock_use wanted = order->requests.items[cycle->steps.items[i].request].wanted;
        struct lock_step *next = &cycle->steps.items[(i + 1) % cycle->steps.count];
        const struct lock_request *holder = &order->requests.items[next->request];
        for (uint32_t use = holder->first_held; use < holder->first_held + holder->held_count;
             use++)
            if (order->held.items[use].lock == wanted.lock)
                next->held = use;
        if (next->held != LOCK_ORDER_NONE || wanted.kind == WAIT_JOIN)
            continue;
        wanted.stack = ROOT_STACK;
        next->held = (uint32_t)order->held.count;
        ARRAY_PUSH(&order->held, wanted);
    }
}

struct error *lock_order_read(struct lock_order *order, const struct view *view)
{
    CLEANUP(reading_deinit) struct lock_order_reading reading = {.order = order};
    TRY(view_replay(view, 0, take_event, &reading));
    ARRAY_FOREACH(cycle, &order->cycles)
        find_held_locks(order, cycle);
    return NULL;
}

void lock_order_deinit(struct lock_order *order)
{
    ARRAY_FOREACH(cycle, &order->cycles)
        ARRAY_DEINIT(&cycle->steps);
    ARRAY_DEINIT(&order->cycles);
    ARRAY_DEINIT(&order->requests);
    ARRAY_DEINIT(&order->held);
}

char *lock_order_describe(const struct view *view, uint32_t process, const struct lock_use *use)
{
    if (use->kind == WAIT_JOIN)
        return string_copy("the end of the next thread (join)");
    const char *kind = record_wait_name(use->kind);
    AUTO_FREE char *name = analysis_variable_name(view->analysis, process, use->object);
    return name ? string_format("%s (%s)", name, kind)
                : string_format("0x%" PRIx64 " (%s)", use->object, kind);
}
