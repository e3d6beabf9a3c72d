#include "debugger/events/handler.h"

#include "common/symbols/names.h"
#include "debugger/control/breakpoint.h"
#include "debugger/control/family.h"
#include "debugger/control/observer.h"
#include "debugger/events/condition.h"
#include "debugger/events/handler_copies.h"
#include "debugger/events/handler_filter.h"
#include "debugger/events/handler_probes.h"
#include "debugger/process/thread_control.h"
#include "debugger/values/expression.h"

struct registered_kind {
    const struct event_kind *kind;
    void *context;
};

struct handler_set {
    struct debugger *debugger;
    handler_actor *actor;
    void *actor_data;
    ARRAY(struct registered_kind) kinds;
    ARRAY(struct handler *) handlers; /* in the order of their IDs */
    int last_id;
    struct handler_probes *probes;
};

/* The members of a request that are strings, less the kind's name. */
#define REQUEST_STRINGS(request)                                                                   \
    {                                                                                              \
        &(request)->event.name, &(request)->event.file, &(request)->event.expression,              \
            &(request)->event.size_expression, &(request)->condition, &(request)->within,          \
            &(request)->typed, &(request)->body                                                    \
    }

static void free_handler(struct handler *handler)
{
    DEBUGGER_VISIT(handler->debugger,
                   debugger_process_numbered(handler->debugger, handler->process_number));
    handler_copies_end(handler);
    handler_budget_release(handler_probes_budgets(handler->set->probes), handler);
    debugger_request_arming(handler->debugger);
    debugger_unsubscribe(handler->debugger, handler->kind->observer, handler);
    if (handler->kind->destroy)
        handler->kind->destroy(handler);
    debugger_drop_stops(handler->debugger, handler->id);
    breakpoint_destroy(handler->breakpoint);
    condition_destroy(handler->condition);
    const char **strings[] = REQUEST_STRINGS(&handler->request);
    for (size_t index = 0; index < COUNT_OF(strings); index++)
        free((char *)*strings[index]);
    free(handler->state);
    free(handler);
}

static struct error *find_kind(const struct handler_set *set, const struct event_request *event,
                               struct registered_kind *result)
{
    unsigned given = (event->name && *event->name ? EVENT_NEEDS_NAME : 0) |
                     (event->expression && *event->expression ? EVENT_NEEDS_EXPRESSION : 0) |
                     (event->has_number ? EVENT_NEEDS_NUMBER : 0) |
                     (event->bytes ? EVENT_NEEDS_BYTES : 0);
    ARRAY_FOREACH(entry, &set->kinds) {
        if (strcmp(entry->kind->name, event->kind) != 0)
            continue;
        *result = *entry;
        return entry->kind->needs & ~given
                   ? error_of_kind(ERROR_USAGE, "the event %s lacks an argument", event->kind)
                   : NULL;
    }
    return error_of_kind(ERROR_NOT_FOUND, "there is no event %s", event->kind);
}

static struct error *start_handler(struct handler *handler)
{
    if (handler->request.condition)
        TRY(condition_create(handler->request.condition, &handler->condition));
    if (handler->kind->create)
        TRY(handler->kind->create(handler));
    return handler->condition ? condition_bind(handler->condition, handler) : NULL;
}

struct error *handler_create(struct handler_set *set, const struct handler_request *request,
                             const struct handler_origin *origin, struct handler **result)
{
    struct registered_kind found = {0};
    TRY(find_kind(set, &request->event, &found));
    struct handler *handler = memory_allocate(sizeof *handler);
    *handler = (struct handler){.id = set->last_id + 1,
                                .request = *request,
                                .debugger = set->debugger,
                                .set = set,
                                .kind = found.kind,
                                .context = found.context,
                                .origin = origin,
                                .process_number = debugger_is_live(set->debugger)
                                                      ? debugger_process(set->debugger)->number
                                                      : 1};
    const char **strings[] = REQUEST_STRINGS(&handler->request);
    for (size_t index = 0; index < COUNT_OF(strings); index++)
        *strings[index] = string_copy(*strings[index]);
    handler->request.event.kind = found.kind->name;
    handler->request.is_disabled = false;
    struct error *error = start_handler(handler);
    if (error) {
        free_handler(handler);
        return error;
    }
    if (handler->state && found.kind->observer && found.kind->observer->watchpoint_hit)
        handler_copies_start(handler);
    handler->origin = NULL;
    handler_enable(handler, !request->is_disabled);
    if (found.kind->observer)
        debugger_subscribe_to_process(set->debugger, found.kind->observer, handler,
                                      handler->copies ? &handler->process_number : NULL);
    set->last_id++;
    debugger_request_arming(set->debugger);
    *result = *ARRAY_PUSH(&set->handlers, handler);
    return NULL;
}

void handler_delete(struct handler *handler)
{
    struct handler_set *set = handler->set;
    if (handler->original) {
        handler_copies_delete(handler);
        return;
    }
    ARRAY_REMOVE_IF(each, &set->handlers, *each == handler);
    free_handler(handler);
}

void handler_enable(struct handler *handler, bool enabled)
{
    if (handler_is_enabled(handler) == enabled)
        return;
    handler->request.is_disabled = !enabled;
    handler_budget_collect(handler_probes_budgets(handler->set->probes), handler);
    debugger_request_arming(handler->debugger);
    if (!enabled && debugger_state(handler->debugger) == RUN_IDLE)
        debugger_drop_stops(handler->debugger, handler->id);
    if (handler->copies)
        handler_copies_set_enabled(handler, enabled);
    else if (handler->kind->set_enabled)
        handler->kind->set_enabled(handler, enabled);
    if (handler->breakpoint)
        breakpoint_set_enabled(handler->breakpoint, enabled);
}

/* The copies of a handler borrow the strings of its request. */
static void replace_string(struct handler *handler, const char **string, const char *text)
{
    char *old = (char *)*string;
    struct handler *copy;
    *string = string_copy(text);
    for (size_t index = 1; (copy = handler_copies_at(handler, index)); index++) {
        copy->request.condition = handler->request.condition;
        copy->request.body = handler->request.body;
    }
    free(old);
}

struct error *handler_set_condition(struct handler *handler, const char *text,
                                    const struct handler_origin *origin)
{
    struct condition *condition = NULL;
    if (text) {
        TRY(condition_create(text, &condition));
        handler->origin = origin;
        struct error *error = condition_bind(condition, handler);
        handler->origin = NULL;
        if (error) {
            condition_destroy(condition);
            return error;
        }
    }
    condition_destroy(handler->condition);
    handler->condition = condition;
    handler->probing.condition_changes++;
    debugger_request_arming(handler->debugger);
    replace_string(handler, &handler->request.condition, text);
    return NULL;
}

void handler_set_body(struct handler *handler, const char *body)
{
    replace_string(handler, &handler->request.body, body);
}

struct handler *handler_at(const struct handler_set *set, size_t index)
{
    return index < set->handlers.count ? set->handlers.items[index] : NULL;
}

struct handler *handler_after(const struct handler_set *set, int id)
{
    return handler_at(set,
                      PARTITION_POINT(i, set->handlers.count, set->handlers.items[i]->id <= id));
}

struct handler_probes *handler_set_probes(const struct handler_set *set)
{
    return set->probes;
}

struct handler *handler_find(const struct handler_set *set, int id)
{
    struct handler *handler = handler_after(set, id - 1);
    return handler && handler->id == id ? handler : NULL;
}

static void note_firing(const struct handler_set *set, int id)
{
    struct handler *handler = handler_find(set, id);
    if (handler && handler->request.is_temporary)
        handler_delete(handler);
    else if (handler && handler->request.times && --handler->request.times == 0)
        handler_enable(handler, false);
}

static void on_acting(void *data, UNUSED struct thread *thread, const struct stop_cause *cause)
{
    const struct handler_set *set = data;
    struct handler *handler = handler_find(set, cause->handler);
    if (handler)
        set->actor(set->actor_data, handler, cause);
    note_firing(set, cause->handler);
}

static void on_stopped(void *set, const struct stop *stop)
{
    ARRAY_FOREACH(cause, &stop->causes)
        note_firing(set, cause->handler);
}

static void on_started(void *data, UNUSED struct process *process, enum start_origin origin)
{
    const struct handler_set *set = data;
    ARRAY_FOREACH(handler, &set->handlers)
        if (origin != START_FOLLOWED)
            (*handler)->count = (*handler)->hit_count = 0;
}

static void on_process_left(void *data, UNUSED struct process *process,
                            UNUSED const struct stop *how)
{
    const struct handler_set *set = data;
    if (debugger_process_count(set->debugger) == 1)
        ARRAY_FOREACH(handler, &set->handlers)
            (*handler)->process_number = 1;
}

static void on_program_replaced(void *data)
{
    const struct handler_set *set = data;
    for (size_t index = set->handlers.count; index-- > 0;)
        if (!set->handlers.items[index]->request.is_permanent)
            handler_delete(set->handlers.items[index]);
}

static const struct observer observer = {.program_replaced = on_program_replaced,
                                         .started = on_started,
                                         .process_left = on_process_left,
                                         .stopped = on_stopped,
                                         .acting = on_acting};

struct handler_set *handler_set_create(struct debugger *debugger, handler_actor *actor, void *data)
{
    const struct event_kind *tables[] = {place_events, line_events, watch_events, process_events,
                                         syscall_events};
    struct handler_set *set = memory_allocate(sizeof *set);
    /* dbx's first handler is number 2. */
    *set = (struct handler_set){
        .debugger = debugger, .actor = actor, .actor_data = data, .last_id = 1};
    for (size_t index = 0; index < COUNT_OF(tables); index++)
        for (const struct event_kind *kind = tables[index]; kind->name; kind++)
            handler_set_add_kind(set, kind, NULL);
    set->probes = handler_probes_create(set, debugger);
    debugger_subscribe(debugger, &observer, set);
    return set;
}

void handler_set_destroy(struct handler_set *set)
{
    while (set->handlers.count)
        handler_delete(*ARRAY_LAST(&set->handlers));
    debugger_unsubscribe(set->debugger, &observer, set);
    handler_probes_destroy(set->probes);
    ARRAY_DEINIT(&set->handlers);
    ARRAY_DEINIT(&set->kinds);
    free(set);
}

void handler_set_add_kind(struct handler_set *set, const struct event_kind *kind, void *context)
{
    ARRAY_PUSH(&set->kinds, (struct registered_kind){kind, context});
}

struct error *handler_evaluate(const struct handler *handler, const char *text, uint64_t *result)
{
    const struct handler_origin *origin = handler->origin;
    AUTO_EXPRESSION struct expression *expression = NULL;
    TRY(expression_compile(&origin->scope, text, &expression));
    struct value *value;
    TRY(expression_evaluate(expression, debugger_process(handler->debugger), origin->frame,
                            &value));
    return value_as_integer(value, result);
}

void handler_warn(struct handler *handler, struct error *error, const char *what_is_missed)
{
    handler = handler->original ?: handler;
    if (handler->has_warned)
        error_destroy(error);
    else
        debugger_warn(handler->debugger,
                      error_prefix(error, "handler %d will miss %s", handler->id, what_is_missed));
    handler->has_warned |= error != NULL;
}

static bool is_within(struct thread *thread, const char *function)
{
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    const struct frame *frame;
    for (size_t index = 0; (frame = stack_frame(stack, index)); index++)
        if (frame_is_named(frame, function))
            return true;
    return false;
}

/* A condition that cannot be evaluated stops the program, so that the user can see why. */
static bool condition_holds(struct handler *handler, struct thread *thread,
                            unsigned unentered_inlines)
{
    bool is_true = false;
    AUTO_ERROR struct error *error =
        condition_test(handler->condition, thread, unentered_inlines, &is_true);
    if (!error)
        return is_true;
    struct stop_cause cause = {
        CAUSE_BAD_CONDITION,
        .fields = {CAUSE_NUMBER("id", handler->id), CAUSE_TEXT("error", error->message)}};
    debugger_queue_stop(handler->debugger,
                        &(struct pending_stop){thread, STOP_HANDLER, cause,
                                               .unentered_inlines = unentered_inlines});
    return false;
}

static bool is_too_deep(const struct handler *handler, struct thread *thread)
{
    uint64_t cfa, return_address;
    return handler->lowest_cfa && frame_innermost_return(thread, &cfa, &return_address) &&
           cfa < handler->lowest_cfa;
}

bool handler_chooses(const struct handler *handler, const struct thread *thread)
{
    const struct handler_request *request = &handler->request;
    int process = request->process ?: request->thread ? handler->process_number : 0;
    return (!process || process == thread->process->number) &&
           (!request->thread || request->thread == thread->number) &&
           (!request->tid || request->tid == thread->tid);
}

bool handler_covers(const struct handler *handler, struct thread *thread)
{
    const struct handler_request *request = &handler->request;
    if (!handler_chooses(handler, thread))
        return false;
    thread_stop(thread);
    return !thread_is_gone(thread) && !is_too_deep(handler, thread) &&
           (!request->within || is_within(thread, request->within));
}

/* Returns whether the handler fires. */
static bool count_event(struct handler *handler)
{
    handler->hit_count++;
    if (handler->request.ignore_count) {
        handler->request.ignore_count--;
        handler->count++;
        return false;
    }
    if (++handler->count < handler->request.limit)
        return false;
    if (handler->request.limit)
        handler->count = 0;
    return true;
}

bool handler_accepts(struct handler *handler, struct thread *thread, unsigned unentered_inlines)
{
    handler = handler->original ?: handler;
    if (handler_filter_note_event(handler))
        debugger_request_arming(handler->debugger);
    if (!handler_is_enabled(handler) || !thread || debugger_is_calling(handler->debugger, thread) ||
        !handler_covers(handler, thread) ||
        (handler->condition && !condition_holds(handler, thread, unentered_inlines)))
        return false;
    struct handler_budgets *budgets = handler_probes_budgets(handler->set->probes);
    handler_budget_collect(budgets, handler);
    bool fires = count_event(handler);
    handler_budget_grant(budgets, handler);
    return fires;
}

/* A temporary handler is gone by the time that a front end hears of its stop. */
static void attach_commands(struct stop_cause *cause, const char *body)
{
    size_t index = 0;
    while (index < CAUSE_MOST_FIELDS - 1 && cause->fields[index].name)
        index++;
    cause->fields[index] = (struct cause_field)CAUSE_TEXT("commands", body);
}

void handler_fire(struct handler *handler, struct pending_stop pending)
{
    handler = handler->original ?: handler;
    pending.cause.kind = pending.cause.kind ?: handler->kind->name;
    pending.cause.handler = handler->id;
    pending.reason = pending.reason ?: STOP_HANDLER;
    pending.is_action = handler->request.action != HANDLER_STOP;
    if (!pending.is_action && handler->request.body)
        attach_commands(&pending.cause, handler->request.body);
    /* A temporary handler must not fire again before it is deleted, after its stop or action. */
    handler->request.is_disabled |= handler->request.is_temporary;
    debugger_queue_stop(handler->debugger, &pending);
}

bool handler_trigger(struct handler *handler, struct thread *thread, const struct stop_cause *cause)
{
    if (!handler_accepts(handler, thread, 0))
        return false;
    handler_fire(handler, (struct pending_stop){thread, .cause = *cause});
    return true;
}
