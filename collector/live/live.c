#include "collector/live/live.h"

#include "analyzer/model/stacks.h"
#include "collector/recording/preload.h"
#include "collector/recording/recorder.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"
#include "debugger/control/observer.h"
#include "debugger/events/breakpoint.h"

#include <ctype.h>

static const char *const tracing_names[] = {[TRACING_HEAP] = "heaptrace on",
                                            [TRACING_LOCKS] = "synctrace on",
                                            [TRACING_DEADLOCKS] = "tha deadlock"};

static bool has_tracing(const struct settings *settings, enum tracing tracing)
{
    return tracing == TRACING_HEAP    ? settings->heaptrace
           : tracing == TRACING_LOCKS ? settings->synctrace
                                      : settings->tha_deadlock;
}

static void switch_on(struct settings *settings, enum tracing tracing)
{
    settings->heaptrace |= tracing == TRACING_HEAP;
    settings->synctrace |= tracing == TRACING_LOCKS;
    settings->tha_deadlock |= tracing == TRACING_DEADLOCKS;
}

struct recording *live_recording_with(const struct live *live, enum tracing tracing)
{
    struct recording *recording = extension_recording(live->extension);

    return recording && recording_library(recording) &&
                   has_tracing(recording_settings(recording), tracing)
               ? recording
               : NULL;
}

struct error *live_analysis(struct live *live, struct analysis **analysis, uint32_t *process)
{
    TRY(live->analysis_source(live->analysis_context, analysis));
    *process = analysis_find_process(*analysis, live->recorded_pid);
    return *process == ANY_PROCESS
               ? error_format("the experiment holds nothing of this process yet")
               : NULL;
}

static void add_block_bytes(void *total, const struct block *block, UNUSED bool is_mapping,
                            double scale)
{
    *(double *)total += (double)block->size * scale;
}

uint64_t live_heap_bytes(struct analysis *analysis, uint32_t process)
{
    double total = 0;

    analysis_each_block(analysis, process, add_block_bytes, &total);
    return (uint64_t)total;
}

bool live_is_collector(const struct module *module)
{
    return text_starts_with(module->name, LIBRARY_NAME);
}

bool live_is_system_file(const struct module *module)
{
    return path_is_among_system_libraries(module->path) ||
           text_starts_with(module->path, "/usr/bin/") || *module->path == '[';
}

static bool is_system_frame(const struct frame *frame)
{
    const struct module *module = frame->module;

    if (source_is_from_system(frame->source.file))
        return true;
    return !module || (module != module->process->modules && live_is_system_file(module));
}

const struct frame *live_user_frame(struct stack *stack)
{
    const struct frame *frame;
    size_t first = 0;

    for (size_t i = 0; (frame = stack_frame(stack, i)); i++) {
        if (frame->module && live_is_collector(frame->module))
            first = first == 0 || first == i ? i + 1 : first;
        else if (!is_system_frame(frame))
            return frame;
    }
    return stack_frame(stack, first) ?: stack_frame(stack, 0);
}

struct error *live_parse_time(const struct handler *handler, size_t count, char *const *words,
                              uint64_t *time_ns)
{
    const struct event_kind *kind = handler->kind;

    if (count < 1 || count > 2 || (count == 2 && !isalpha((unsigned char)words[1][0])))
        return error_format("%s takes %s, with a time such as 50ms", kind->name, kind->usage);

    AUTO_FREE char *time = string_format("%s%s", words[0], count == 2 ? words[1] : "");
    return error_prefix(units_parse_time(time, 0, NS_PER_MS, time_ns), "%s", kind->name);
}

struct error *live_add_traced_event(struct live *live, struct handler *handler,
                                    enum tracing tracing)
{
    struct settings *settings = extension_settings(live->extension);
    const char *name = tracing_names[tracing];

    if (extension_recording(live->extension) && !live_recording_with(live, tracing))
        return error_format("%s needs tracing that the open experiment lacks; start another with "
                            "\"collector disable %s enable\"",
                            handler->kind->name, name);
    if (!has_tracing(settings, tracing)) {
        switch_on(settings, tracing);
        debugger_warn(live->debugger, error_format("%s needs \"collector %s\", which is now set",
                                                   handler->kind->name, name));
    }
    ARRAY_PUSH(&live->traced_events, (struct traced_event){handler, tracing, true});
    return NULL;
}

void live_remove_traced_event(struct live *live, const struct handler *handler)
{
    for (size_t i = live->traced_events.count; i-- > 0;)
        if (live->traced_events.items[i].handler == handler)
            ARRAY_REMOVE(&live->traced_events, i);
}

/* Waiting until the target runs lets the user change settings after making the handler. A
 * collector that is disabled later stays so. */
static void enable_for_new_events(struct live *live)
{
    bool is_needed = false;

    ARRAY_FOREACH(event, &live->traced_events) {
        if (event->handler->enabled) {
            is_needed |= event->is_new;
            event->is_new = false;
        }
    }
    if (is_needed && !extension_is_enabled(live->extension))
        debugger_warn(live->debugger, extension_enable(live->extension, false));
}

static void warn_of_idle_events(struct live *live)
{
    ARRAY_FOREACH(event, &live->traced_events) {
        if (event->handler->enabled && !live_recording_with(live, event->tracing))
            debugger_warn(
                live->debugger,
                error_format("handler %d cannot fire without an open experiment that has %s",
                             event->handler->id, tracing_names[event->tracing]));
    }
}

static struct error *on_launching(void *data, UNUSED struct launch *launch)
{
    enable_for_new_events(data);
    return NULL;
}

/* The body of a `when` may have changed the handlers. */
static void on_released(void *data)
{
    struct live *live = data;

    live->slow_call.tid = 0;
    live->is_own_event = false;
    heap_events_arm(live);
}

static void on_resuming(void *data)
{
    enable_for_new_events(data);
    warn_of_idle_events(data);
    on_released(data);
}

/* Threads that fire together are reported one by one, so nothing is noted before their turn. */
static void on_handler_fired(void *data, struct handler *handler, struct thread *thread,
                             UNUSED const char *message)
{
    struct live *live = data;

    if (handler->kind == &slow_event)
        live->slow_call = slow_event_call(handler, thread->tid);
    live->is_own_event |= handler->context == live;
}

static void on_stopped(void *data, UNUSED const struct stop *stop)
{
    const struct live *live = data;
    const struct debugger *debugger = live->debugger;
    struct recording *recording = extension_recording(live->extension);

    /* Other observers take their time before the extension hears of the stop. */
    if (recording && !extension_is_injecting(live->extension))
        recording_set_stopped(recording, true);
    for (struct handler *handler = handler_after(debugger, 0); handler;
         handler = handler_after(debugger, handler->id))
        if (handler->caused_stop)
            on_handler_fired(data, handler, debugger_thread(debugger), NULL);
}

static void on_module_loaded(void *data, struct module *module)
{
    if (live_is_collector(module))
        heap_events_arm(data);
}

static void on_module_unloaded(void *data, struct module *module)
{
    if (live_is_collector(module))
        breakpoint_destroy(TAKE(((struct live *)data)->heap_trigger));
}

static const struct observer observer = {
    .module_loaded = on_module_loaded,
    .module_unloaded = on_module_unloaded,
    .stopped = on_stopped,
    .handler_fired = on_handler_fired,
    .launching = on_launching,
    .resuming = on_resuming,
    .released = on_released,
};

static void on_opened(void *context, struct recording *recording)
{
    struct live *live = context;

    live->recorded_pid = recording_target(recording)->pid;
    heap_events_arm(live);
    if (recording_settings(recording)->synctrace && recording_plan(recording)->is_running)
        lock_event_warn_of_older_waits(live, recording);
}

static const struct extension_listener listener = {.opened = on_opened};

void live_init(struct live *live, struct debugger *debugger)
{
    *live = (struct live){.debugger = debugger};
    debugger_subscribe(debugger, &observer, live);
    stopwatch_init(&live->stopwatch, debugger);
}

void live_connect(struct live *live, struct extension *extension, live_analysis_source *source,
                  void *context)
{
    static const struct event_kind *const kinds[] = {&heapsize_event, &alloc_event, &lockwait_event,
                                                     &slow_event};

    live->extension = extension;
    live->analysis_source = source;
    live->analysis_context = context;
    extension_listen(extension, &listener, live);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        handler_add_event_kind(live->debugger, kinds[i], live);
}

void live_deinit(struct live *live)
{
    breakpoint_destroy(live->heap_trigger);
    stopwatch_deinit(&live->stopwatch);
    debugger_unsubscribe(live->debugger, &observer, live);
    ARRAY_DEINIT(&live->traced_events);
}
