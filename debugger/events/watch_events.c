/* Events on data: `access` and `change`. */
#include "debugger/events/breakpoint.h"
#include "debugger/events/hooks.h"
#include "debugger/process/context.h"
#include "debugger/values/expression.h"
#include "debugger/values/format.h"

#include <inttypes.h>

enum { MOST_BYTES = WATCH_SLOTS * WATCH_SLOT_BYTES };

struct watch {
    char *text;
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

static char *show_value(const struct watch *watch)
{
    return format_value(watch->value, &(struct format_options){0});
}

static struct error *arm(struct handler *handler)
{
    struct watch *watch = handler->state;
    struct debugger *debugger = handler->debugger;
    if (!watch->is_located || !handler->enabled || watch->slots)
        return NULL;
    debugger_hold(debugger);
    TRY(watch_acquire(debugger->process, watch->address, watch->size, watch->reads, &watch->slots));
    process_read_some(debugger->process, watch->address, watch->bytes, watch->size);
    watch->write_count = debugger->process->write_count;
    free(watch->shown);
    watch->shown = watch->is_change ? show_value(watch) : NULL;
    return NULL;
}

static void disarm(struct handler *handler)
{
    struct watch *watch = handler->state;
    if (watch->slots)
        watch_release(handler->debugger->process, watch->slots);
    watch->slots = 0;
}

static struct error *locate(struct handler *handler, const struct frame *frame)
{
    struct watch *watch = handler->state;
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
    return watch->is_located
               ? process_read(handler->debugger->process, watch->address, watch->bytes, watch->size)
               : NULL;
}

static void on_end_of_frame(void *data, struct thread *thread)
{
    struct handler *handler = data;
    struct watch *watch = handler->state;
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
    struct watch *watch = handler->state;
    if (watch->address < context_free_stack(thread, 0))
        return;
    struct stack *stack = stack_create(thread, 0);
    const struct frame *frame;
    for (size_t index = 0; (frame = stack_frame(stack, index)); index++)
        if (watch->address < frame->cfa)
            break;
    if (frame)
        error_destroy(place_events_await_frame(handler->debugger, frame, on_end_of_frame, handler,
                                               &watch->end_of_frame));
    stack_destroy(stack);
}

static void on_linked(void *data, UNUSED struct process *process)
{
    struct handler *handler = data;
    struct error *error = locate(handler, NULL);
    if (!error)
        error = arm(handler);
    debugger_warn(handler->debugger,
                  error_prefix(error, "handler %d watches nothing in this run", handler->id));
}

static void on_module_unloaded(void *data, struct module *module)
{
    struct handler *handler = data;
    struct watch *watch = handler->state;
    if (module != module->process->modules)
        return;
    disarm(handler);
    watch->is_located = false;
    if (expression_uses_frame(watch->expression))
        handler_delete(handler);
}

/* The user's own assignments are no change. */
static void on_resuming(void *data)
{
    struct handler *handler = data;
    struct watch *watch = handler->state;
    if (watch->slots && watch->write_count != handler->debugger->process->write_count) {
        disarm(handler);
        debugger_warn(handler->debugger, arm(handler));
    }
}

static const struct observer observer = {
    .linked = on_linked, .module_unloaded = on_module_unloaded, .resuming = on_resuming};

static void destroy_watch(struct handler *handler)
{
    struct watch *watch = handler->state;
    breakpoint_destroy(handler->breakpoint);
    if (!watch)
        return;
    debugger_unsubscribe(handler->debugger, &observer, handler);
    disarm(handler);
    return_watch_cancel(watch->end_of_frame);
    expression_destroy(watch->expression);
    free(watch->shown);
    free(watch->text);
    free(watch);
    handler->state = NULL;
}

static void set_watch_enabled(struct handler *handler, bool enabled)
{
    if (handler->breakpoint)
        breakpoint_set_enabled(handler->breakpoint, enabled);
    else if (enabled)
        debugger_warn(handler->debugger, arm(handler));
    else
        disarm(handler);
}

static struct error *start_watch(struct handler *handler)
{
    const struct handler_origin *origin = handler->origin;
    struct watch *watch = handler->state;
    TRY(expression_compile(&origin->scope, watch->text, &watch->expression));
    TRY(locate(handler, origin->frame));
    TRY(arm(handler));
    if (watch->is_located && origin->frame)
        tie_to_frame(handler, origin->frame->thread);
    return NULL;
}

/* Takes `watch.text`. */
static struct error *create_watch(struct handler *handler, struct watch watch)
{
    handler->state = memory_copy(&watch, sizeof watch);
    struct error *error = *watch.text ? start_watch(handler) : handler_usage_error(handler);
    if (error)
        destroy_watch(handler);
    else
        debugger_subscribe(handler->debugger, &observer, handler);
    return error;
}

static struct error *create_change(struct handler *handler, UNUSED size_t count,
                                   UNUSED char *const *words)
{
    return create_watch(
        handler,
        (struct watch){.text = string_copy(handler->arguments), .is_change = true, .writes = true});
}

/* The comma that is in no brackets, or NULL. */
static const char *find_size(const char *text)
{
    for (int depth = 0; *text; text++) {
        depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
        if (*text == ',' && depth == 0)
            return text;
    }
    return NULL;
}

static struct error *create_access(struct handler *handler, size_t count, char *const *words)
{
    if (count < 2 || words[0][strspn(words[0], "rwxab")] || !strpbrk(words[0], "rwx"))
        return handler_usage_error(handler);
    const char *mode = words[0], *text = handler->arguments + strcspn(handler->arguments, " \t");
    text += strspn(text, " \t");
    const char *comma = find_size(text);
    AUTO_FREE char *address = string_copy_part(text, comma ? (size_t)(comma - text) : strlen(text));
    struct watch watch = {.reads = strchr(mode, 'r'), .writes = strchr(mode, 'w')};
    if (strchr(mode, 'x') && !watch.reads && !watch.writes) {
        TRY(handler_evaluate(handler, address, &watch.address));
        return place_events_break_at(handler, watch.address);
    }
    if (strchr(mode, 'x'))
        return error_format("x cannot be combined with r or w; make two handlers");
    if (strchr(mode, 'b'))
        return error_format("this processor reports an access only after it; leave out the b");
    if (comma)
        TRY(handler_evaluate(handler, comma + 1, &watch.asked_size));
    if (comma && !watch.asked_size)
        return error_format("the size to watch must be 1 to %d bytes", MOST_BYTES);
    watch.text = TAKE(address);
    return create_watch(handler, watch);
}

static char *describe_access(const struct watch *watch, bool has_changed)
{
    const char *verb = has_changed || !watch->reads ? "written"
                       : watch->writes              ? "accessed"
                                                    : "read";
    return string_format("watchpoint %s (0x%" PRIx64 "[%" PRIu64 "]) was %s", watch->text,
                         watch->address, watch->size, verb);
}

static void on_hit(struct handler *handler, struct thread *thread)
{
    struct watch *watch = handler->state;
    uint8_t before[MOST_BYTES];
    memcpy(before, watch->bytes, sizeof before);
    process_read_some(thread->process, watch->address, watch->bytes, watch->size);
    bool has_changed = memcmp(before, watch->bytes, sizeof before) != 0;
    /* The processor does not tell a read from a write, but the value mostly does. */
    if (has_changed ? !watch->writes : watch->is_change)
        return;
    AUTO_FREE char *old = TAKE(watch->shown);
    if (old)
        watch->shown = show_value(watch);
    if (old && strcmp(old, watch->shown) == 0 && watch->size <= WATCH_SLOT_BYTES)
        return; /* a neighbouring bit-field */
    if (handler_accepts(handler, thread, 0))
        handler_fire(handler,
                     (struct report){.thread = thread,
                                     .message = old ? string_format("%s changed from %s to %s",
                                                                    watch->text, old, watch->shown)
                                                    : describe_access(watch, has_changed)});
}

void watch_events_dispatch(struct debugger *debugger, struct thread *thread, unsigned slots)
{
    struct handler *handler;
    for (int id = 0; (handler = handler_after(debugger, id));) {
        id = handler->id;
        if (handler->kind->destroy == destroy_watch && handler->state &&
            (((struct watch *)handler->state)->slots & slots))
            on_hit(handler, thread);
    }
}

const struct event_kind watch_events[] = {
    {"access", "r|w|rw|x ADDRESS[, SIZE]", create_access, set_watch_enabled, destroy_watch},
    {"change", "VARIABLE", create_change, set_watch_enabled, destroy_watch},
    {0},
};
