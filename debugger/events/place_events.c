/* Events at a place in the code: `in` and its kin, `at`, `returns` and `throw`. */
#include "common/symbols/demangle.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "common/units.h"
#include "debugger/events/breakpoint.h"
#include "debugger/events/hooks.h"
#include "debugger/events/return_watch.h"
#include "debugger/process/address_space.h"
#include "debugger/process/context.h"
#include "debugger/values/format.h"

#include <ctype.h>
#include <inttypes.h>

/* A call whose return is awaited. It names its handler by ID, since it may outlive it. */
struct awaited_call {
    struct debugger *debugger;
    int handler;
    uint64_t function; /* an address in it */
    bool is_trace;     /* the entry has passed the modifiers already */
};

char *handler_describe_return(struct thread *thread, uint64_t function)
{
    struct module *module = process_module_at(thread->process, function);
    struct symbols *symbols = module ? module_symbols(module) : NULL;
    struct symbols_range range;
    const char *name =
        symbols ? symbols_code_at(symbols, function - module->bias, &range)->short_name : "??";
    AUTO_FREE char *value = format_returned_value(thread, function);
    return value ? string_format("%s returns %s", name, value) : string_format("%s returns", name);
}

static void on_return(void *data, struct thread *thread)
{
    AUTO_FREE struct awaited_call *call = data;
    struct handler *handler = handler_find(call->debugger, call->handler);
    if (!thread || !handler)
        return;
    unsigned hidden = step_starting_inlines(thread->process, thread_register(thread, REGISTER_PC));
    if (call->is_trace ? !handler->enabled : !handler_accepts(handler, thread, hidden))
        return;
    bool is_shown = handler->action != HANDLER_WHEN;
    handler_fire(handler,
                 (struct report){
                     .thread = thread,
                     .hidden_inline_frames = hidden,
                     .message = is_shown ? handler_describe_return(thread, call->function) : NULL});
}

static struct awaited_call *new_call(const struct handler *handler, uint64_t function,
                                     bool is_trace)
{
    struct awaited_call call = {handler->debugger, handler->id, function, is_trace};
    return memory_copy(&call, sizeof call);
}

struct error *place_events_await_frame(struct debugger *debugger, const struct frame *frame,
                                       return_callback *callback, void *data,
                                       struct return_watch **result)
{
    const struct frame *caller = step_caller_of(frame);
    if (!caller)
        return error_format("%s has no caller to return to", frame_function_name(frame));
    return return_watch_create(debugger, frame->thread, caller->pc,
                               caller->registers.value[REGISTER_SP], callback, data, result);
}

static struct error *await_frame(struct handler *handler, const struct frame *frame, bool is_trace)
{
    struct awaited_call *call = new_call(handler, frame->code_pc, is_trace);
    struct error *error = place_events_await_frame(handler->debugger, frame, on_return, call, NULL);
    if (error)
        free(call);
    return error;
}

static char *trace_call(struct handler *handler, struct thread *thread, unsigned hidden)
{
    struct stack *stack = stack_create(thread, hidden);
    const struct frame *frame = stack_frame(stack, 0), *caller = stack_frame(stack, 1);
    char *message = NULL;
    if (frame) {
        AUTO_FREE char *arguments = format_arguments(frame);
        message = string_format("calling %s(%s) from %s", frame_function_name(frame), arguments,
                                caller ? frame_function_name(caller) : "??");
        if (frame->kind != FRAME_INLINED)
            error_destroy(await_frame(handler, frame, true));
    }
    stack_destroy(stack);
    return message;
}

static void on_place(void *data, struct thread *thread)
{
    struct handler *handler = data;
    unsigned hidden =
        breakpoint_location_at(handler->breakpoint, thread_register(thread, REGISTER_PC))
            ->hidden_inline_frames;
    if (!handler_accepts(handler, thread, hidden))
        return;
    struct report report = {.thread = thread, .hidden_inline_frames = hidden};
    const struct module *module =
        process_module_at(thread->process, thread_register(thread, REGISTER_PC));
    /* The stop is shown in the caller, since the wrapper is hidden. */
    if (module && module->is_hidden && handler->message_names_place)
        report.message = string_format("calling %s", breakpoint_place(handler->breakpoint)->name);
    else if (handler->action == HANDLER_TRACE && handler->message_names_place)
        report.message = trace_call(handler, thread, hidden);
    handler_fire(handler, report);
}

void place_events_set_enabled(struct handler *handler, bool enabled)
{
    if (handler->breakpoint)
        breakpoint_set_enabled(handler->breakpoint, enabled);
}

void place_events_destroy(struct handler *handler)
{
    breakpoint_destroy(handler->breakpoint);
    free(handler->state);
}

/* C++ names have blanks in them. The caller frees the result. */
static char *join(size_t count, char *const *words)
{
    struct buffer name = {0};
    for (size_t index = 0; index < count; index++)
        buffer_format(&name, "%s%s", index ? " " : "", words[index]);
    return buffer_take(&name);
}

static struct error *break_in(struct handler *handler, enum place_kind kind, size_t count,
                              char *const *words, breakpoint_callback *callback)
{
    AUTO_FREE char *name = join(count, words);
    if (!*name || (count > 1 && !strstr(name, "operator") && !strpbrk(name, "(<")))
        return handler_usage_error(handler);
    handler->message_names_place = true;
    return breakpoint_create(handler->debugger, &(struct place){.kind = kind, .name = name},
                             callback, handler, &handler->breakpoint);
}

static struct error *create_in(struct handler *handler, size_t count, char *const *words)
{
    return break_in(handler, handler->by_instruction ? PLACE_ENTRY : PLACE_FUNCTION, count, words,
                    on_place);
}

static struct error *create_in_group(struct handler *handler, size_t count, char *const *words)
{
    bool is_file = strcmp(handler->kind->name, "infile") == 0;
    return break_in(handler, is_file ? PLACE_FILE : PLACE_CLASS, count, words, on_place);
}

struct error *place_events_break_at(struct handler *handler, uint64_t address)
{
    struct process *process = handler->debugger->process;
    const struct module *module = process ? process_module_at(process, address) : NULL;
    struct place place = {.kind = PLACE_ADDRESS, .address = address};
    if (module) {
        place.name = module->name;
        place.address -= module->bias;
    } else if (!debugger_is_live(handler->debugger)) {
        return error_format("0x%" PRIx64 " is not in the program; \"run\" it first", address);
    }
    return breakpoint_create(handler->debugger, &place, on_place, handler, &handler->breakpoint);
}

static struct error *create_at_address(struct handler *handler)
{
    uint64_t address;
    TRY(handler_evaluate(handler, handler->arguments, &address));
    handler->by_instruction = true;
    return place_events_break_at(handler, address);
}

/* A file that no module knows may be a library's, but a line past the code of one is a mistake. */
static struct error *check_line(const struct handler *handler, const struct place *place)
{
    const struct process *process = handler->debugger->process;
    if (!process || breakpoint_address_count(handler->breakpoint))
        return NULL;
    for (struct module *module = process->modules; module; module = module->next) {
        struct symbols *symbols = module_searchable_symbols(module);
        if (symbols && symbols_find_file(symbols, place->name))
            return error_format("\"%s\" has no code at or after line %d", place->name, place->line);
    }
    return NULL;
}

struct error *handler_parse_line(const char *text, const char *current_file, char **file, int *line)
{
    const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
    if (!isdigit((unsigned char)*digits) || colon == text)
        return error_format("\"%s\" is not a line; write LINE or FILE:LINE, or for a function use "
                            "\"in\" in place of \"at\"",
                            text);
    if (!colon && !current_file)
        return error_format("there is no current source file; write FILE:LINE");
    uint64_t number;
    TRY(units_parse_count(digits, 1, INT_MAX, &number));
    *line = (int)number;
    *file = colon ? string_copy_part(text, (size_t)(colon - text)) : string_copy(current_file);
    return NULL;
}

static struct error *create_at(struct handler *handler, size_t count, char *const *words)
{
    if (count && (handler->by_instruction || text_starts_with(words[0], "0x")))
        return create_at_address(handler);
    if (count != 1)
        return handler_usage_error(handler);
    AUTO_FREE char *file = NULL;
    struct place place = {.kind = PLACE_LINE};
    TRY(handler_parse_line(words[0], handler->origin->file, &file, &place.line));
    place.name = file;
    TRY(breakpoint_create(handler->debugger, &place, on_place, handler, &handler->breakpoint));
    struct error *error = check_line(handler, &place);
    if (error) {
        breakpoint_destroy(handler->breakpoint);
        return error;
    }
    const struct breakpoint_location *first = breakpoint_location(handler->breakpoint, 0);
    const char *shown = strchr(words[0], ':') ? file : basename(handler->origin->file);
    free(handler->arguments);
    handler->arguments = string_format("\"%s\":%d", shown, first ? first->line : place.line);
    return NULL;
}

/* A call that came through a hidden library is over when that has returned too. */
static bool await_wrapper(struct handler *handler, struct thread *thread)
{
    uint64_t address, stack_pointer;
    context_entry_return(thread, &address, &stack_pointer);
    const struct module *caller = process_module_at(thread->process, address);
    if (!caller || !caller->is_hidden)
        return false;
    struct stack *stack = stack_create(thread, 0);
    const struct frame *frame = stack_frame(stack, 0);
    if (frame)
        error_destroy(await_frame(handler, frame_host(frame), false));
    stack_destroy(stack);
    return true;
}

static void on_entry(void *data, struct thread *thread)
{
    struct handler *handler = data;
    if (await_wrapper(handler, thread))
        return;
    struct awaited_call *call = new_call(handler, thread_register(thread, REGISTER_PC), false);
    struct error *error = return_watch_at_entry(handler->debugger, thread, on_return, call, NULL);
    if (error) /* the outermost function of a thread has nowhere to return to */
        free(call);
    error_destroy(error);
}

/* Calls that are in progress return too. */
static void await_active_calls(struct handler *handler, const char *name)
{
    const struct process *process = handler->debugger->process;
    for (size_t number = 0; number < process->thread_count; number++) {
        struct stack *stack = stack_create(process->threads[number], 0);
        size_t count = 0;
        while (stack_frame(stack, count))
            count++;
        while (count--) { /* the oldest first */
            const struct frame *frame = stack_frame(stack, count);
            bool will_enter = breakpoint_location_at(handler->breakpoint, frame->pc) &&
                              frame->registers.is_innermost &&
                              frame->thread->arrived_at != frame->pc;
            if (frame->kind == FRAME_CALL && frame->symbols && !will_enter &&
                symbols_name_matches(frame->source.function->name, name))
                error_destroy(await_frame(handler, frame, false));
        }
        stack_destroy(stack);
    }
}

static struct error *create_returns(struct handler *handler, size_t count, char *const *words)
{
    handler->message_names_place = true;
    if (count == 0) {
        TRY(debugger_require_live(handler->debugger));
        handler->is_temporary = true;
        return handler->origin->frame
                   ? await_frame(handler, frame_host(handler->origin->frame), false)
                   : handler_usage_error(handler);
    }
    TRY(break_in(handler, PLACE_ENTRY, count, words, on_entry));
    handler->fires_elsewhere = true;
    AUTO_FREE char *name = join(count, words);
    if (debugger_is_live(handler->debugger))
        await_active_calls(handler, name);
    return NULL;
}

/* The second argument of __cxa_throw is a std::type_info, whose second word is the mangled name. */
static char *thrown_type(struct thread *thread)
{
    static const char prefix[] = "typeinfo name for ";
    uint64_t type = thread_register(thread, registers_argument(1));
    char mangled[1024];
    memory_string(thread->process, memory_word(thread->process, type + sizeof type), mangled,
                  sizeof mangled);
    AUTO_FREE char *symbol = string_format("_ZTS%s", mangled + (mangled[0] == '*'));
    AUTO_FREE char *name = demangle(symbol, true);
    return string_copy(text_starts_with(name, prefix) ? name + strlen(prefix) : mangled);
}

static void on_throw(void *data, struct thread *thread)
{
    struct handler *handler = data;
    AUTO_FREE char *type = thrown_type(thread);
    if (handler->state && !symbols_name_matches(type, handler->state))
        return;
    AUTO_FREE char *message = string_format("exception of type %s is thrown", type);
    handler_trigger(handler, thread, message);
}

static struct error *create_throw(struct handler *handler, size_t count, char *const *words)
{
    TRY(breakpoint_create(handler->debugger,
                          &(struct place){.kind = PLACE_ENTRY, .name = "__cxa_throw"}, on_throw,
                          handler, &handler->breakpoint));
    handler->state = count ? join(count, words) : NULL;
    handler->fires_elsewhere = true;
    return NULL;
}

const struct event_kind place_events[] = {
    {"in", "FUNCTION", create_in, place_events_set_enabled, place_events_destroy},
    {"infunction", "FUNCTION", create_in, place_events_set_enabled, place_events_destroy},
    {"inmember", "FUNCTION", create_in, place_events_set_enabled, place_events_destroy},
    {"inclass", "CLASS", create_in_group, place_events_set_enabled, place_events_destroy},
    {"infile", "FILE", create_in_group, place_events_set_enabled, place_events_destroy},
    {"at", "[FILE:]LINE", create_at, place_events_set_enabled, place_events_destroy},
    {"returns", "[FUNCTION]", create_returns, place_events_set_enabled, place_events_destroy},
    {"throw", "[TYPE]", create_throw, place_events_set_enabled, place_events_destroy},
    {0},
};
