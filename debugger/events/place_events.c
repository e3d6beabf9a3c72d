/* Events at a place in the code: a function, a line, an address, a return, a throw or a panic. */
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/control/breakpoint.h"
#include "debugger/control/family.h"
#include "debugger/control/observer.h"
#include "debugger/control/return_watch.h"
#include "debugger/control/step.h"
#include "debugger/events/handler.h"
#include "debugger/process/address_space.h"
#include "debugger/process/context.h"
#include "debugger/values/format.h"
#include "debugger/values/thrown.h"

#include <inttypes.h>

/* A call whose return is awaited. The handler may be deleted first, so it is named by ID. */
struct awaited_call {
    struct handler_set *set;
    int handler;
    uint64_t function; /* an address in it */
    bool is_trace;     /* the entry has passed the modifiers already */
};

static void on_return(void *data, struct thread *thread)
{
    AUTO_FREE struct awaited_call *call = data;
    struct handler *handler = thread ? handler_find(call->set, call->handler) : NULL;
    if (!handler)
        return;
    unsigned unentered =
        step_starting_inlines(thread->process, thread_register(thread, REGISTER_PC));
    if (call->is_trace ? !handler_is_enabled(handler)
                       : !handler_accepts(handler, thread, unentered))
        return;
    struct pending_stop pending = {thread, .unentered_inlines = unentered};
    if (handler->request.action != HANDLER_WHEN)
        pending.cause = stop_cause_of_return("returns", thread, call->function);
    handler_fire(handler, pending);
    stop_cause_deinit(&pending.cause);
}

/* The outermost function of a thread has no caller, or no return address that is mapped. It never
 * returns, so nothing is missed there. */
static void warn_of_return(struct handler *handler, struct error *error)
{
    if (error && (error->kind == ERROR_NOT_FOUND || error->kind == ERROR_UNAVAILABLE))
        error_destroy(error);
    else
        handler_warn(handler, error, "a return");
}

static struct awaited_call *new_call(const struct handler *handler, uint64_t function,
                                     bool is_trace)
{
    struct awaited_call call = {handler->set, handler->id, function, is_trace};
    return memory_copy(&call, sizeof call);
}

static struct error *await_frame(struct handler *handler, const struct frame *frame, bool is_trace)
{
    struct awaited_call *call = new_call(handler, frame->code_pc, is_trace);
    struct error *error = return_watch_for_frame(handler->debugger, frame, on_return, call, NULL);
    if (error)
        free(call);
    return error;
}

static void trace_call(struct handler *handler, struct thread *thread, unsigned unentered)
{
    AUTO_STACK struct stack *stack = stack_create(thread, unentered);
    const struct frame *frame = stack_frame(stack, 0), *caller = stack_frame(stack, 1);
    AUTO_FREE char *arguments = frame ? format_arguments(frame) : NULL;
    struct stop_cause cause = {
        .fields = {CAUSE_TEXT("function", frame ? frame_function_name(frame) : NULL),
                   CAUSE_TEXT("arguments", arguments),
                   CAUSE_TEXT("caller", caller ? frame_function_name(caller) : NULL)}};
    if (frame && frame->kind != FRAME_INLINED)
        warn_of_return(handler, await_frame(handler, frame, true));
    handler_fire(handler,
                 (struct pending_stop){thread, .cause = cause, .unentered_inlines = unentered});
}

static void on_place(void *data, struct thread *thread)
{
    struct handler *handler = data;
    uint64_t pc = thread_register(thread, REGISTER_PC);
    unsigned unentered = breakpoint_location_at(handler->breakpoint, pc)->unentered_inlines;
    if (!handler_accepts(handler, thread, unentered))
        return;
    const struct place *place = &handler->breakpoint->place;
    const struct module *module = process_module_at(thread->process, pc);
    bool is_call = place->kind != PLACE_LINE && place->kind != PLACE_ADDRESS;
    /* A stop in a hidden wrapper is shown in its caller, so the cause must name the function. */
    const char *wrapped = is_call && module && module->is_hidden ? place->name : NULL;
    /* The kind is that of the place, since `access` also sets a breakpoint, to watch execution. */
    struct stop_cause cause = {is_call ? NULL : "at", .fields = {CAUSE_TEXT("function", wrapped)}};
    if (is_call && !wrapped && handler->request.action == HANDLER_TRACE)
        trace_call(handler, thread, unentered);
    else
        handler_fire(handler,
                     (struct pending_stop){thread, .cause = cause, .unentered_inlines = unentered});
}

bool place_events_fires_at_breakpoint(const struct handler *handler)
{
    return handler->breakpoint && handler->breakpoint->callback == on_place && !handler->copies;
}

static struct error *break_in(struct handler *handler, enum place_kind kind,
                              breakpoint_callback *callback)
{
    const struct event_request *event = &handler->request.event;
    struct place place = {.kind = kind, .name = event->name, .file = event->file};
    return breakpoint_create(handler->debugger, &place, callback, handler, &handler->breakpoint);
}

static struct error *create_in(struct handler *handler)
{
    if (handler->request.event.is_pattern)
        return break_in(handler, PLACE_PATTERN, on_place);
    return break_in(handler, handler->request.by_instruction ? PLACE_ENTRY : PLACE_FUNCTION,
                    on_place);
}

static struct error *create_in_group(struct handler *handler)
{
    bool is_file = strcmp(handler->kind->name, "infile") == 0;
    return break_in(handler, is_file ? PLACE_FILE : PLACE_CLASS, on_place);
}

struct error *place_events_break_at_expression(struct handler *handler)
{
    struct place place = {.kind = PLACE_ADDRESS};
    TRY(handler_evaluate(handler, handler->request.event.expression, &place.address));
    struct process *process = debugger_process(handler->debugger);
    const struct module *module = process ? process_module_at(process, place.address) : NULL;
    if (module) {
        place.name = module->name;
        place.address -= module->bias;
    } else if (!debugger_is_live(handler->debugger)) {
        return error_of_kind(ERROR_STATE, "0x%" PRIx64 " is not in the program; \"run\" it first",
                             place.address);
    }
    return breakpoint_create(handler->debugger, &place, on_place, handler, &handler->breakpoint);
}

/* A file that no module knows may be a library's, but a line past the code of one is a mistake. */
static struct error *check_line(const struct handler *handler, const struct place *place)
{
    const struct process *process = debugger_process(handler->debugger);
    if (!process || breakpoint_address_count(handler->breakpoint))
        return NULL;
    for (struct module *module = process->modules; module; module = module->next) {
        struct symbols *symbols = module_searchable_symbols(module);
        if (symbols && symbols_find_file(symbols, place->name))
            return error_of_kind(ERROR_NOT_FOUND, "\"%s\" has no code at or after line %d",
                                 place->name, place->line);
    }
    return NULL;
}

static struct error *create_at(struct handler *handler)
{
    const struct event_request *event = &handler->request.event;
    if (event->expression)
        return place_events_break_at_expression(handler);
    if (!event->name || event->line < 1)
        return error_of_kind(ERROR_USAGE, "the event at needs an address, or a file and a line");
    struct place place = {.kind = PLACE_LINE, .name = event->name, .line = event->line};
    TRY(breakpoint_create(handler->debugger, &place, on_place, handler, &handler->breakpoint));
    const struct breakpoint *breakpoint = handler->breakpoint;
    handler->line = breakpoint->locations.count ? breakpoint->locations.items[0].line : place.line;
    ARRAY_FOREACH(location, &breakpoint->locations)
        if (location->file &&
            strcmp(location->file, breakpoint->locations.items[0].file ?: "") != 0)
            handler->line = place.line; /* The line that one file moved to may not suit another. */
    return check_line(handler, &place);
}

/* A call that came through a hidden library is over when the wrapper has returned too. */
static bool await_wrapper(struct handler *handler, struct thread *thread)
{
    uint64_t address, stack_pointer;
    context_entry_return(thread, &address, &stack_pointer);
    const struct module *caller = process_module_at(thread->process, address);
    if (!caller || !caller->is_hidden)
        return false;
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    const struct frame *frame = stack_frame(stack, 0);
    if (frame)
        warn_of_return(handler, await_frame(handler, frame->host, false));
    return true;
}

static void on_entry(void *data, struct thread *thread)
{
    struct handler *handler = data;
    if (await_wrapper(handler, thread))
        return;
    struct awaited_call *call = new_call(handler, thread_register(thread, REGISTER_PC), false);
    struct error *error = return_watch_at_entry(handler->debugger, thread, on_return, call, NULL);
    if (error)
        free(call);
    warn_of_return(handler, error);
}

/* Calls that are in progress return too. */
static void await_active_calls(struct handler *handler, const char *name)
{
    const struct process *process = debugger_process(handler->debugger);
    const char *file = handler->request.event.file;
    for (size_t number = 0; number < process->thread_count; number++) {
        AUTO_STACK struct stack *stack = stack_create(process->threads[number], 0);
        size_t count = 0;
        while (stack_frame(stack, count))
            count++;
        while (count--) { /* the oldest first */
            const struct frame *frame = stack_frame(stack, count);
            bool will_enter = breakpoint_location_at(handler->breakpoint, frame->pc) &&
                              frame->registers.is_innermost &&
                              frame->thread->pending.arrived_at != frame->pc;
            if (frame->kind == FRAME_CALL && frame->symbols && !will_enter &&
                symbols_frame_matches(&frame->source, name) &&
                (!file || symbols_path_matches(frame->source.function->file ?: "", file)))
                warn_of_return(handler, await_frame(handler, frame, false));
        }
    }
}

static struct error *create_returns(struct handler *handler)
{
    const char *name = handler->request.event.name;
    if (!name) {
        TRY(debugger_require_live(handler->debugger));
        handler->request.is_temporary = true;
        return handler->origin->frame
                   ? await_frame(handler, handler->origin->frame->host, false)
                   : error_of_kind(ERROR_STATE, "there is no current function; name one");
    }
    TRY(break_in(handler, PLACE_ENTRY, on_entry));
    handler->fires_elsewhere = true;
    if (!debugger_is_live(handler->debugger))
        return NULL;
    struct process *process;
    for (int number = 0; (process = debugger_process_after(handler->debugger, number));) {
        number = process->number;
        DEBUGGER_VISIT(handler->debugger, process);
        debugger_hold(handler->debugger);
        await_active_calls(handler, name);
    }
    return NULL;
}

/* The child of a fork returns from the calls that were in progress too. */
static void on_process_joined(void *data, UNUSED struct process *process, UNUSED bool was_forked)
{
    struct handler *handler = data;
    if (handler->breakpoint && handler_is_enabled(handler))
        await_active_calls(handler, handler->request.event.name);
}

static const struct observer returns_observer = {.process_joined = on_process_joined};

static void on_throw(void *data, struct thread *thread)
{
    struct handler *handler = data;
    const char *wanted = handler->request.event.name;
    AUTO_FREE char *type = thrown_type(thread);
    if (!wanted || symbols_name_matches(type, wanted))
        handler_trigger(handler, thread,
                        &(struct stop_cause){.fields = {CAUSE_TEXT("type", type)}});
}

static struct error *create_throw(struct handler *handler)
{
    struct place place = {.kind = PLACE_ENTRY, .name = "__cxa_throw"};
    handler->fires_elsewhere = true;
    return breakpoint_create(handler->debugger, &place, on_throw, handler, &handler->breakpoint);
}

static void on_panic(void *data, struct thread *thread)
{
    handler_trigger(data, thread, &(struct stop_cause){.is_inside_library = true});
}

/* Rust's runtime keeps this function for debuggers. It runs after the message has been printed. */
static struct error *create_panic(struct handler *handler)
{
    struct place place = {.kind = PLACE_ENTRY, .name = "rust_panic"};
    handler->fires_elsewhere = true;
    return breakpoint_create(handler->debugger, &place, on_panic, handler, &handler->breakpoint);
}

/* Kind       Takes                                     Fields of its cause
 * in...      `name`, and perhaps `file`                for a trace: function, arguments, caller
 * at         `name` and `line`, or `expression`
 * returns    `name`, or none for the current call      except for a `when`: function, value
 * throw      `name` of a type, or none for any         type
 * panic      nothing
 *
 * A trace of a function also fires at its return, with a cause of the kind `returns`. */
const struct event_kind place_events[] = {
    {"in", EVENT_NEEDS_NAME, .create = create_in},
    {"infunction", EVENT_NEEDS_NAME, .create = create_in},
    {"inmember", EVENT_NEEDS_NAME, .create = create_in},
    {"inclass", EVENT_NEEDS_NAME, .create = create_in_group},
    {"infile", EVENT_NEEDS_NAME, .create = create_in_group},
    {"at", .create = create_at},
    {"returns", .create = create_returns, .observer = &returns_observer},
    {"throw", .create = create_throw},
    {"panic", .create = create_panic},
    {0},
};
