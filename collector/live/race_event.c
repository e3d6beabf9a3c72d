/* The event `race`: ThreadSanitizer has found one. */
#include "analyzer/model/race_caveat.h"
#include "collector/live/live.h"
#include "collector/sources/races.h"
#include "common/table.h"
#include "common/text.h"
#include "debugger/control/breakpoint.h"
#include "debugger/control/return_watch.h"

/* ThreadSanitizer calls this with each of its warnings, after writing it. */
#define WARNING_HOOK "__tsan_on_report"

/* The hook's argument starts with the warning's type. These are the ones with two accesses. */
static const char *const race_types[] = {"data race", "data race on a virtual table pointer",
                                         "use after free", "virtual call after free",
                                         "race on an external object"};

struct race_handler {
    struct breakpoint *breakpoint;
    ARRAY(struct race_return *) returns;
    char *caveat;          /* or NULL */
    uint64_t caveat_files; /* a digest of the files that it was worked out for */
};

/* A thread on its way from the hook back to the program's own code. */
struct race_return {
    struct handler *handler;
    struct return_watch *watch;
    const char *type;
};

static bool is_in_sanitizer(const struct frame *frame)
{
    const char *name = frame_function_name(frame), *file = frame->source.file;
    return !file || strstr(file, "sanitizer/") || strstr(file, "/compiler-rt/") ||
           text_starts_with(name, "__tsan") || text_starts_with(frame->module->name, "libtsan");
}

/* Finding it can mean decoding the whole program, so it is kept until other files are loaded. */
static const char *find_caveat(struct race_handler *state, const struct process *process)
{
    AUTO_ARRAY binary_array binaries = {0};
    uint64_t files = hash_number((uint64_t)process->pid);
    for (struct module *module = process->modules; module; module = module->next) {
        struct symbols *symbols = module_symbols(module);
        if (symbols)
            ARRAY_PUSH(&binaries, symbols);
        files = hash_number(files + (uintptr_t)symbols);
    }
    if (files != state->caveat_files) {
        free(state->caveat);
        state->caveat = race_caveat_describe(&binaries);
        state->caveat_files = files;
    }
    return state->caveat ?: "";
}

static void trigger_race(struct handler *handler, struct thread *thread, const char *type)
{
    const struct live *live = handler->context;
    const struct recording *recording = live->extension.recording;
    bool is_recorded = recording && (recording->settings.kinds & DATA_RACES);
    const char *caveat = find_caveat(handler->state, thread->process);
    handler_trigger(handler, thread,
                    &(struct stop_cause){.is_inside_library = true,
                                         .fields = {CAUSE_TEXT("type", type),
                                                    CAUSE_FLAG("is_recorded", is_recorded),
                                                    CAUSE_TEXT("caveat", caveat)}});
}

static void on_race_return(void *context, struct thread *thread)
{
    AUTO_FREE struct race_return *pending = context;
    struct race_handler *state = pending->handler->state;
    ARRAY_REMOVE_IF(each, &state->returns, *each == pending);
    if (thread)
        trigger_race(pending->handler, thread, pending->type);
}

/* The stop comes when the sanitizer has returned: it holds its own locks until then. False if the
 * return cannot be watched, and the stop must come at once. */
static bool await_return(struct handler *handler, struct thread *thread, const char *type)
{
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    const struct frame *callee = stack_frame(stack, 0), *caller = NULL;
    while (callee && (caller = stack_frame(stack, callee->index + 1)) && is_in_sanitizer(caller))
        callee = caller;
    AUTO_FREE struct race_return *pending = memory_allocate(sizeof *pending);
    *pending = (struct race_return){.handler = handler, .type = type};
    if (caller)
        error_destroy(return_watch_create(handler->debugger, thread, caller->pc,
                                          caller->registers.value[REGISTER_SP], on_race_return,
                                          pending, &pending->watch));
    if (!pending->watch)
        return false;
    ARRAY_PUSH(&((struct race_handler *)handler->state)->returns, TAKE(pending));
    return true;
}

static void on_warning(void *context, struct thread *thread)
{
    uint32_t type;
    struct error *error = process_read(
        thread->process, thread_register(thread, registers_argument(0)), &type, sizeof type);
    if (!error && type < COUNT_OF(race_types) && !await_return(context, thread, race_types[type]))
        trigger_race(context, thread, race_types[type]);
    process_warn(thread->process, error_prefix(error, "cannot read what ThreadSanitizer found"));
}

static struct error *create_race(struct handler *handler)
{
    const struct process *process = debugger_process(handler->debugger);
    struct symbols *executable = process ? module_symbols(process->modules) : NULL;
    if (executable && !races_can_be_detected(executable))
        return error_format("races in %s cannot be detected: " RACES_REMEDY,
                            symbols_name(executable));
    struct race_handler *state = handler->state = memory_allocate(sizeof *state);
    return breakpoint_create(handler->debugger,
                             &(struct place){.kind = PLACE_ENTRY, .name = WARNING_HOOK}, on_warning,
                             handler, &state->breakpoint);
}

static void enable_race(struct handler *handler, bool enabled)
{
    breakpoint_set_enabled(((struct race_handler *)handler->state)->breakpoint, enabled);
}

static void destroy_race(struct handler *handler)
{
    struct race_handler *state = handler->state;
    if (!state)
        return;
    ARRAY_FOREACH(pending, &state->returns) {
        return_watch_cancel((*pending)->watch);
        free(*pending);
    }
    ARRAY_DEINIT(&state->returns);
    free(state->caveat);
    breakpoint_destroy(state->breakpoint);
}

/* Its cause has type, is_recorded and caveat, which may be empty. The thread is at the later of the
 * two accesses. */
const struct event_kind race_event = {"race", 0, create_race, enable_race, destroy_race, NULL};
