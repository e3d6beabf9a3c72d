/* Events on data: `access` and `change`. */
#include "debugger/control/observer.h"
#include "debugger/control/return_watch.h"
#include "debugger/events/handler.h"
#include "debugger/process/context.h"
#include "debugger/values/expression.h"
#include "debugger/values/format.h"

#include <inttypes.h>

enum { MOST_BYTES = WATCH_SLOTS * WATCH_SLOT_BYTES };

struct data_watch {
    const char *text;
    struct expression *expression;
    bool is_change; /* the expression is the object, and not its address */
    bool reads, writes;
    uint64_t asked_size; /* or 0 */

    /* Once the expression has been evaluated in the current process: */
    bool is_located;
    uint64_t address, size;
    struct value *value;
    unsigned slots;
    uint8_t bytes[MOST_BYTES];
    uint64_t write_count; /* the process's, when `bytes` were read */
    char *shown;          /* the value as text */
    struct return_watch *end_of_frame;
};

static char *show_value(const struct data_watch *watch)
{
    return format_value(watch->value, &(struct format_options){0});
}

static struct error *arm(struct handler *handler)
{
    struct data_watch *watch = handler->state;
    struct debugger *debugger = handler->debugger;
    if (!watch->is_located || !handler_is_enabled(handler) || watch->slots)
        return NULL;
    debugger_hold(debugger);
    TRY(watch_acquire(debugger_process(debugger), watch->address, watch->size, watch->reads,
                      &watch->slots));
    process_read_some(debugger_process(debugger), watch->address, watch->bytes, watch->size);
    watch->write_count = debugger_process(debugger)->write_count;
    free(watch->shown);
    watch->shown = watch->is_change ? show_value(watch) : NULL;
    return NULL;
}

static void disarm(struct handler *handler)
{
    struct data_watch *watch = handler->state;
    if (watch->slots)
        watch_release(debugger_process(handler->debugger), watch->slots);
    watch->slots = 0;
}

static struct error *locate(struct handler *handler, const struct frame *frame)
{
    struct data_watch *watch = handler->state;
    TRY(expression_evaluate(watch->expression, debugger_process(handler->debugger), frame,
                            &watch->value));
    if (watch->is_change) {
        TRY(value_address(watch->value, &watch->address));
        watch->size = value_size(watch->value);
    } else {
        TRY(value_as_integer(watch->value, &watch->address));
        watch->size = watch->asked_size ?: value_target_size(watch->value) ?: 1;
    }
    if (!watch->size || watch->size > MOST_BYTES)
        return error_format("%s takes %" PRIu64 " bytes, and the processor can watch 1 to %d; "
                            "watch a part of it",
                            watch->text, watch->size, MOST_BYTES);
    watch->is_located = debugger_is_live(handler->debugger);
    return watch->is_located ? process_read(debugger_process(handler->debugger), watch->address,
                                            watch->bytes, watch->size)
                             : NULL;
}

static void on_end_of_frame(void *data, struct thread *thread)
{
    struct handler *handler = data;
    struct data_watch *watch = handler->state;
    watch->end_of_frame = NULL;
    if (thread)
        debugger_warn(handler->debugger,
                      error_format("%s no longer exists, so handler %d is deleted", watch->text,
                                   handler->id));
    handler_delete(handler);
}

/* An object on the stack is watched only as long as its frame lives. */
static void tie_to_frame(struct handler *handler, struct thread *thread)
{
    struct data_watch *watch = handler->state;
    if (watch->address < context_free_stack(thread, 0))
        return;
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    const struct frame *frame;
    for (size_t index = 0; (frame = stack_frame(stack, index)); index++)
        if (watch->address < frame->cfa)
            break;
    if (frame)
        handler_warn(handler,
                     return_watch_for_frame(handler->debugger, frame, on_end_of_frame, handler,
                                            &watch->end_of_frame),
                     "the end of the frame that holds its object");
}

static void on_linked(void *data, UNUSED struct process *process)
{
    struct handler *handler = data;
    struct error *error = handler->state ? locate(handler, NULL) ?: arm(handler) : NULL;
    debugger_warn(handler->debugger,
                  error_prefix(error, "handler %d watches nothing in this run", handler->id));
}

static void on_module_unloaded(void *data, struct module *module)
{
    struct handler *handler = data;
    struct data_watch *watch = handler->state;
    if (!watch || module != module->process->modules)
        return;
    disarm(handler);
    watch->is_located = false;
    if (watch->expression->syntax.uses_frame)
        handler_delete(handler);
}

/* An assignment by the user does not count as a change. */
static void on_resuming(void *data)
{
    struct handler *handler = data;
    struct data_watch *watch = handler->state;
    if (watch && watch->slots &&
        watch->write_count != debugger_process(handler->debugger)->write_count) {
        disarm(handler);
        debugger_warn(handler->debugger, arm(handler));
    }
}

static void destroy_watch(struct handler *handler)
{
    struct data_watch *watch = handler->state;
    if (!watch)
        return;
    disarm(handler);
    return_watch_cancel(watch->end_of_frame);
    expression_destroy(watch->expression);
    free(watch->shown);
}

static void set_watch_enabled(struct handler *handler, bool enabled)
{
    if (handler->state && enabled)
        debugger_warn(handler->debugger, arm(handler));
    else if (handler->state)
        disarm(handler);
}

static struct error *create_watch(struct handler *handler, struct data_watch wanted)
{
    const struct handler_origin *origin = handler->origin;
    struct data_watch *watch = handler->state = memory_copy(&wanted, sizeof wanted);
    watch->text = handler->request.event.expression;
    TRY(expression_compile(&origin->scope, watch->text, &watch->expression));
    TRY(locate(handler, origin->frame));
    TRY(arm(handler));
    if (watch->is_located && origin->frame)
        tie_to_frame(handler, origin->frame->thread);
    return NULL;
}

static struct error *create_change(struct handler *handler)
{
    return create_watch(handler, (struct data_watch){.is_change = true, .writes = true});
}

/* To watch for execution is to set a breakpoint. Such a handler has no state, and its cause is of
 * the kind `at`. */
static struct error *create_access(struct handler *handler)
{
    const struct event_request *event = &handler->request.event;
    struct data_watch watch = {.reads = event->options & EVENT_ON_READ,
                               .writes = event->options & EVENT_ON_WRITE};
    if (event->options == EVENT_ON_EXECUTE)
        return place_events_break_at_expression(handler);
    if (event->options & EVENT_ON_EXECUTE || !event->options)
        return error_of_kind(ERROR_USAGE, "x cannot be combined with r or w; make two handlers");
    if (event->size_expression)
        TRY(handler_evaluate(handler, event->size_expression, &watch.asked_size));
    if (event->size_expression && !watch.asked_size)
        return error_of_kind(ERROR_USAGE, "the size to watch must be 1 to %d bytes", MOST_BYTES);
    return create_watch(handler, watch);
}

static void on_change(struct handler *handler, struct thread *thread)
{
    struct data_watch *watch = handler->state;
    AUTO_FREE char *old = watch->shown;
    watch->shown = show_value(watch);
    /* The text stays the same when only a neighbouring bit-field has changed. */
    if (strcmp(old, watch->shown) != 0 || watch->size > WATCH_SLOT_BYTES)
        handler_trigger(handler, thread,
                        &(struct stop_cause){.fields = {CAUSE_TEXT("expression", watch->text),
                                                        CAUSE_TEXT("old", old),
                                                        CAUSE_TEXT("new", watch->shown)}});
}

static void on_hit(void *data, struct thread *thread, unsigned slots)
{
    struct handler *handler = data;
    struct data_watch *watch = handler->state;
    if (!watch || !(watch->slots & slots))
        return;
    uint8_t before[MOST_BYTES];
    memcpy(before, watch->bytes, sizeof before);
    process_read_some(thread->process, watch->address, watch->bytes, watch->size);
    bool has_changed = memcmp(before, watch->bytes, sizeof before) != 0;
    /* The processor does not tell a read from a write, but the value mostly does. */
    if (has_changed ? !watch->writes : watch->is_change)
        return;
    if (watch->is_change) {
        on_change(handler, thread);
        return;
    }
    const char *access = has_changed || !watch->reads ? "write" : watch->writes ? NULL : "read";
    handler_trigger(handler, thread,
                    &(struct stop_cause){.fields = {CAUSE_TEXT("expression", watch->text),
                                                    CAUSE_ADDRESS("address", watch->address),
                                                    CAUSE_NUMBER("bytes", watch->size),
                                                    CAUSE_TEXT("access", access)}});
}

static const struct observer observer = {.linked = on_linked,
                                         .module_unloaded = on_module_unloaded,
                                         .resuming = on_resuming,
                                         .watchpoint_hit = on_hit};

/* Kind      Takes                                         Fields of its cause
 * access    `expression`, `options`, `size_expression`    expression, address, bytes, and access:
 *                                                         "read", "write", or absent if unknown
 * change    `expression`                                  expression, old, new */
const struct event_kind watch_events[] = {
    {"access", EVENT_NEEDS_EXPRESSION, create_access, set_watch_enabled, destroy_watch, &observer},
    {"change", EVENT_NEEDS_EXPRESSION, create_change, set_watch_enabled, destroy_watch, &observer},
    {0},
};
