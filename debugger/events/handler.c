#include "debugger/events/handler.h"

#include "common/suggestion.h"
#include "common/symbols/names.h"
#include "debugger/events/condition.h"
#include "debugger/events/hooks.h"
#include "debugger/process/thread_control.h"
#include "debugger/values/expression.h"

#include <inttypes.h>

void handler_add_event_kind(struct debugger *debugger, const struct event_kind *kind, void *context)
{
    ARRAY_PUSH(&debugger->kinds, (struct registered_kind){kind, context});
}

const struct event_kind *handler_event_kind(const struct debugger *debugger, size_t index)
{
    return index < debugger->kinds.count ? debugger->kinds.items[index].kind : NULL;
}

static const char *action_name(const struct handler *handler)
{
    static const char *const names[][2] = {
        {"stop", "stopi"}, {"when", "wheni"}, {"trace", "tracei"}};
    return names[handler->action][handler->by_instruction];
}

struct error *handler_usage_error(const struct handler *handler)
{
    const char *usage = handler->kind->usage;
    return error_format("usage: %s %s%s%s [MODIFIER...]", action_name(handler), handler->kind->name,
                        usage && *usage ? " " : "", usage ? usage : "");
}

struct error *handler_evaluate(const struct handler *handler, const char *text, uint64_t *result)
{
    const struct handler_origin *origin = handler->origin;
    struct expression *expression;
    TRY(expression_compile(&origin->scope, text, &expression));
    struct value *value;
    struct error *error =
        expression_evaluate(expression, debugger_process(handler->debugger), origin->frame, &value);
    if (!error)
        error = value_as_integer(value, result);
    expression_destroy(expression);
    return error;
}

static struct error *find_kind(struct handler *handler, const char *name)
{
    struct suggestion suggestion = {.typed = name};
    ARRAY_FOREACH(entry, &handler->debugger->kinds) {
        if (strcmp(entry->kind->name, name) == 0) {
            handler->kind = entry->kind;
            handler->context = entry->context;
            return NULL;
        }
        suggestion_consider(&suggestion, entry->kind->name);
    }
    if (suggestion.best)
        return error_format("\"%s\" is not an event; did you mean \"%s\"?", name, suggestion.best);
    return error_format("\"%s\" is not an event; for a function, use \"%s in %s\"; \"help stop\" "
                        "lists the others",
                        name, action_name(handler), name);
}

static void free_handler(struct handler *handler)
{
    condition_destroy(handler->condition);
    free(handler->arguments);
    free(handler->body);
    free(handler->within);
    free(handler);
}

/* Old versions of dbx took the bare name of a function or variable. Returns the event, or NULL. */
static const char *implied_event(const struct handler *handler, const char *name)
{
    struct expression *expression;
    AUTO_ERROR struct error *error = expression_compile(&handler->origin->scope, name, &expression);
    const struct binding *binding = error ? NULL : expression_binding(expression);
    const char *event =
        !binding || binding->kind == BINDING_TYPE || binding->kind == BINDING_ENUMERATOR ? NULL
        : binding->kind == BINDING_FUNCTION                                              ? "in"
                                                                                         : "change";
    expression_destroy(expression);
    return event;
}

static struct error *set_up(struct handler *handler, const char *text)
{
    CLEANUP(string_array_deinit) string_array words = {0};
    TRY(handler_parse(handler, text, &words));
    struct error *unknown = find_kind(handler, words.items[0]);
    const char *implied =
        unknown && words.count == 1 ? implied_event(handler, words.items[0]) : NULL;
    if (unknown && !implied)
        return unknown;
    error_destroy(unknown);
    if (implied) {
        TRY(find_kind(handler, implied));
        free(handler->arguments);
        handler->arguments = string_copy(words.items[0]);
    }
    size_t first = implied ? 0 : 1;
    bool enabled = handler->enabled;
    handler->enabled = true;
    TRY(handler->kind->create(handler, words.count - first, words.items + first));
    struct error *error = handler->condition ? condition_bind(handler->condition, handler) : NULL;
    if (!error)
        handler_set_enabled(handler, enabled);
    else if (handler->kind->destroy)
        handler->kind->destroy(handler);
    return error;
}

struct error *handler_create(struct debugger *debugger, enum handler_action action,
                             const char *text, const char *body,
                             const struct handler_origin *origin, struct handler **result)
{
    struct handler *handler = memory_allocate(sizeof *handler);
    *handler = (struct handler){.debugger = debugger,
                                .id = debugger->last_handler_id + 1,
                                .action = action,
                                .body = string_copy(body),
                                .enabled = true,
                                .origin = origin,
                                .by_instruction = origin->by_instruction};
    struct error *error = set_up(handler, text);
    if (error) {
        free_handler(handler);
        return error;
    }
    handler->origin = NULL;
    debugger->last_handler_id++;
    *result = *ARRAY_PUSH(&debugger->handlers, handler);
    return NULL;
}

void handler_delete(struct handler *handler)
{
    struct debugger *debugger = handler->debugger;
    for (size_t index = debugger->handlers.count; index-- > 0;)
        if (debugger->handlers.items[index] == handler)
            ARRAY_REMOVE(&debugger->handlers, index);
    if (handler->kind->destroy)
        handler->kind->destroy(handler);
    free_handler(handler);
}

void handler_delete_all(struct debugger *debugger)
{
    while (debugger->handlers.count)
        handler_delete(*ARRAY_LAST(&debugger->handlers));
}

void handler_set_enabled(struct handler *handler, bool enabled)
{
    if (handler->enabled == enabled)
        return;
    handler->enabled = enabled;
    if (handler->kind->set_enabled)
        handler->kind->set_enabled(handler, enabled);
}

struct handler *handler_after(const struct debugger *debugger, int id)
{
    ARRAY_FOREACH(handler, &debugger->handlers)
        if ((*handler)->id > id)
            return *handler;
    return NULL;
}

struct handler *handler_find(const struct debugger *debugger, int id)
{
    struct handler *handler = handler_after(debugger, id - 1);
    return handler && handler->id == id ? handler : NULL;
}

void handlers_reset_counts(struct debugger *debugger)
{
    ARRAY_FOREACH(handler, &debugger->handlers)
        (*handler)->count = 0;
}

static void describe_modifiers(const struct handler *handler, struct buffer *out)
{
    if (handler->condition)
        buffer_format(out, " -if %s", condition_text(handler->condition));
    if (handler->within)
        buffer_format(out, strchr(handler->within, ' ') ? " -in \"%s\"" : " -in %s",
                      handler->within);
    if (handler->limit == HANDLER_NEVER)
        buffer_append_string(out, " -count infinity");
    else if (handler->limit)
        buffer_format(out, " -count %" PRIu64, handler->limit);
    if (handler->thread_number)
        buffer_format(out, " -thread t@%d", handler->thread_number);
    if (handler->tid)
        buffer_format(out, " -lwp l@%d", handler->tid);
    buffer_format(out, "%s%s%s%s", handler->is_temporary ? " -temp" : "",
                  handler->is_hidden ? " -hidden" : "", handler->is_permanent ? " -perm" : "",
                  handler->enabled ? "" : " -disable");
}

char *handler_describe(const struct handler *handler)
{
    struct buffer out = {0};
    buffer_format(&out, "%s %s%s%s", action_name(handler), handler->kind->name,
                  *handler->arguments ? " " : "", handler->arguments);
    describe_modifiers(handler, &out);
    if (handler->body)
        buffer_format(&out, " {%s}", handler->body);
    return buffer_take(&out);
}

static bool is_within(struct thread *thread, const char *function)
{
    struct stack *stack = stack_create(thread, 0);
    bool found = false;
    const struct frame *frame;
    for (size_t index = 0; !found && (frame = stack_frame(stack, index)); index++)
        found = frame->symbols && symbols_name_matches(frame->source.function->name, function);
    stack_destroy(stack);
    return found;
}

/* A condition that cannot be worked out stops the program, so that the user can see why. */
static bool condition_holds(struct handler *handler, struct thread *thread,
                            unsigned hidden_inline_frames)
{
    struct debugger *debugger = handler->debugger;
    bool is_true = false;
    AUTO_ERROR struct error *error =
        condition_test(handler->condition, debugger, thread, hidden_inline_frames, &is_true);
    if (error)
        debugger_report(debugger,
                        (struct report){.thread = thread,
                                        .reason = STOP_HANDLER,
                                        .hidden_inline_frames = hidden_inline_frames,
                                        .message = string_format("cannot test the condition of "
                                                                 "handler %d: %s",
                                                                 handler->id, error->message)});
    return !error && is_true;
}

bool handler_covers(const struct handler *handler, struct thread *thread)
{
    if ((handler->thread_number && handler->thread_number != thread->number) ||
        (handler->tid && handler->tid != thread->tid))
        return false;
    thread_stop(thread);
    return !thread->gone && (!handler->within || is_within(thread, handler->within));
}

bool handler_accepts(struct handler *handler, struct thread *thread, unsigned hidden_inline_frames)
{
    if (!handler->enabled || !thread || call_in_thread(handler->debugger, thread) ||
        !handler_covers(handler, thread) ||
        (handler->condition && !condition_holds(handler, thread, hidden_inline_frames)))
        return false;
    if (++handler->count < handler->limit)
        return false;
    if (handler->limit)
        handler->count = 0;
    return true;
}

void handler_fire(struct handler *handler, struct report report)
{
    report.handler = handler->id;
    if (!report.reason)
        report.reason = STOP_HANDLER;
    if (handler->is_temporary) /* until it is deleted, after its action */
        handler->enabled = false;
    debugger_report(handler->debugger, report);
}

bool handler_trigger(struct handler *handler, struct thread *thread, const char *message)
{
    if (!handler_accepts(handler, thread, 0))
        return false;
    handler_fire(handler, (struct report){.thread = thread, .message = string_copy(message)});
    return true;
}
