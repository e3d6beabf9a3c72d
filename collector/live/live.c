#include "collector/live/live.h"

#include "analyzer/model/stacks.h"
#include "collector/live/call_probe.h"
#include "collector/live/debugging_state.h"
#include "collector/live/spans.h"
#include "collector/recording/preload.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/format/wrapped.def"
#include "common/text.h"
#include "debugger/control/breakpoint.h"
#include "debugger/control/observer.h"

/* The library may do the work of these without calling the originals. */
static const char *const replaced_functions[] = {WRAPPED_REPLACED(WRAPPED_NAME) NULL};

struct recording *live_recording_with(const struct live *live, enum data_kind kind)
{
    struct recording *recording = live->extension.recording;

    return recording && recording->library && (recording->settings.kinds & kind) ? recording : NULL;
}

static bool is_system_file(const struct module *module)
{
    return path_is_among_system_libraries(module->path) ||
           text_starts_with(module->path, "/usr/bin/") || *module->path == '[';
}

/* The analysis shares the symbols that the debugger has read. That is only for the system's files:
 * a rebuild can overwrite the user's own, so those come from the experiment's archive. */
static struct symbols *lend_symbols(void *debugger, const struct symbols_build_id *id)
{
    const struct process *process = debugger_process(debugger);

    for (struct module *module = process ? process->modules : NULL; module; module = module->next) {
        struct symbols *symbols = is_system_file(module) ? module_symbols(module) : NULL;

        if (symbols && symbols_build_id_equal(symbols_build_id(symbols), id))
            return symbols;
    }
    return NULL;
}

struct error *live_load_experiment(struct live *live)
{
    const char *path = live->extension.last_path;

    if (live->loaded_number && live->loaded_number == live->experiment_number)
        return NULL;
    if (!path)
        return error_of_kind(ERROR_STATE,
                             "there is no experiment to ask; \"collector enable\" starts one");
    view_clear(&live->view);
    analysis_borrow_symbols(live->view.analysis, lend_symbols, live->debugger);
    TRY(view_add_experiment(&live->view, path));
    live->loaded_number = live->experiment_number;
    return NULL;
}

struct error *live_update_view(struct live *live)
{
    struct recording *recording = live->extension.recording;

    if (recording)
        recording_flush(recording);
    TRY(live_load_experiment(live));
    return analysis_update(live->view.analysis);
}

pid_t live_current_pid(const struct live *live)
{
    return debugger_has_family(live->debugger) ? debugger_process(live->debugger)->pid
                                               : live->recorded_pid;
}

struct error *live_analysis(struct live *live, struct analysis **analysis, uint32_t *process)
{
    TRY(live_update_view(live));
    *analysis = live->view.analysis;
    *process = analysis_find_process(*analysis, live_current_pid(live));
    return *process == ANY_PROCESS
               ? error_format("the experiment holds nothing of this process yet")
               : NULL;
}

struct heap_census *live_last_census(struct live *live, uint32_t process)
{
    ARRAY_FOREACH(census, &live->censuses)
        if (census->process == process)
            return census;
    return NULL;
}

static void forget_censuses(struct live *live)
{
    ARRAY_FOREACH(census, &live->censuses)
        heap_census_deinit(census);
    live->censuses.count = 0;
}

bool live_is_collector(const struct module *module)
{
    return text_starts_with(module->name, LIBRARY_NAME);
}

static bool is_system_frame(const struct frame *frame)
{
    const struct module *module = frame->module;

    if (source_is_from_system(frame->source.file))
        return true;
    return !module || (module != module->process->modules && is_system_file(module));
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

struct error *live_add_traced_event(struct handler *handler, enum data_kind kind)
{
    struct live *live = handler->context;
    struct settings *settings = &live->extension.settings;
    const char *name = data_kind_row(kind)->setting;

    if (live->extension.recording && !live_recording_with(live, kind))
        return error_format("%s needs tracing that the open experiment lacks; start another with "
                            "\"collector disable %s enable\"",
                            handler->kind->name, name);
    if (!(settings->kinds & kind)) {
        settings->kinds |= kind;
        debugger_warn(live->debugger, error_format("%s needs \"collector %s\", which is now set",
                                                   handler->kind->name, name));
    }
    ARRAY_PUSH(&live->traced_events, (struct traced_event){handler, kind, true});
    return NULL;
}

void live_remove_traced_event(struct handler *handler)
{
    struct live *live = handler->context;

    ARRAY_REMOVE_IF(event, &live->traced_events, event->handler == handler);
}

/* Waiting until the target runs lets the user change settings after making the handler. A
 * collector that is disabled later stays so. */
static void enable_for_new_events(struct live *live)
{
    bool is_needed = false;

    ARRAY_FOREACH(event, &live->traced_events) {
        if (handler_is_enabled(event->handler)) {
            is_needed |= event->is_new;
            event->is_new = false;
        }
    }
    if (is_needed && !live->extension.is_enabled)
        debugger_warn(live->debugger, extension_enable(&live->extension, false));
}

static void warn_of_idle_events(struct live *live)
{
    ARRAY_FOREACH(event, &live->traced_events) {
        if (handler_is_enabled(event->handler) && !live_recording_with(live, event->kind))
            debugger_warn(
                live->debugger,
                error_format("handler %d cannot fire without an open experiment that has %s",
                             event->handler->id, data_kind_row(event->kind)->setting));
    }
}

static void warn_of_family(struct live *live)
{
    const struct recording *recording = live->extension.recording;

    if (!debugger_has_family(live->debugger) || !recording || recording->settings.follow)
        return;
    ARRAY_FOREACH(event, &live->traced_events) {
        if (live->has_warned_of_family || !handler_is_enabled(event->handler))
            continue;
        live->has_warned_of_family = true;
        debugger_warn(live->debugger,
                      error_format("handler %d (%s) fires only in process %d, as \"collector "
                                   "follow\" is off",
                                   event->handler->id, event->handler->kind->name,
                                   live->recorded_pid));
    }
}

/* Tells the library in a process that it is debugged, and what to stop for. */
static void arm(struct live *live, struct process *process, bool is_new, bool *is_view_current)
{
    struct debugging_state state;
    DEBUGGER_VISIT(live->debugger, process);

    if (!live->extension.recording || !debugging_state_read(process, &state))
        return;
    state.wanted.pid = process->pid;
    if (is_new)
        heap_events_start_process(live, &state.wanted.triggers);
    heap_events_arm(live, &state.wanted.triggers, is_view_current);
    debugging_state_write(process, &state);
}

static void arm_all(struct live *live)
{
    bool is_view_current = false;

    DEBUGGER_FOREACH_PROCESS(process, live->debugger)
        arm(live, process, false, &is_view_current);
}

static void disarm(struct process *process, const struct recording *recording)
{
    struct debugging_state state;

    if (!recording || !debugging_state_read(process, &state))
        return;
    uint64_t since_ns = recording->stopped_since_ns;
    state.wanted =
        (struct control_debugging){.final_stopped_ns = recording->control->stopped_ns +
                                                       (since_ns ? clock_now_ns() - since_ns : 0)};
    debugging_state_write(process, &state);
}

static void on_process_joined(void *data, struct process *process, bool was_forked)
{
    warn_of_family(data);
    arm(data, process, was_forked, &(bool){false});
}

static void on_process_left(void *data, struct process *process, UNUSED const struct stop *how)
{
    heap_events_forget_process(data, process);
}

static void on_detaching(void *data, struct process *process)
{
    disarm(process, ((struct live *)data)->extension.recording);
}

static struct error *on_launching(void *data, UNUSED struct launch *launch)
{
    enable_for_new_events(data);
    return NULL;
}

/* The body of a `when`, or a front end during a hold, may have changed the handlers. */
static void on_released(void *data)
{
    enable_for_new_events(data);
    arm_all(data);
}

static void on_resuming(void *data)
{
    enable_for_new_events(data);
    warn_of_idle_events(data);
    warn_of_family(data);
    arm_all(data);
}

static void on_stopped(void *data, UNUSED const struct stop *stop)
{
    const struct live *live = data;
    struct recording *recording = live->extension.recording;

    /* Observers that come before the extension may be slow, and their time must not count as
     * running. */
    if (recording && !extension_is_injecting(&live->extension))
        recording_set_stopped(recording, true);
}

static void on_module_loaded(void *data, struct module *module)
{
    struct live *live = data;

    /* Outside a run the module may only just have been found, in a process that is attached to. */
    if (live_is_collector(module))
        arm(live, module->process, debugger_state(live->debugger) == RUN_RUNNING, &(bool){false});
}

static void on_module_unloaded(void *data, UNUSED struct module *module)
{
    spans_forget_labels(data);
}

static const struct observer observer = {
    .module_loaded = on_module_loaded,
    .module_unloaded = on_module_unloaded,
    .process_joined = on_process_joined,
    .process_left = on_process_left,
    .detaching = on_detaching,
    .stopped = on_stopped,
    .launching = on_launching,
    .resuming = on_resuming,
    .released = on_released,
};

static void after_extension_stopped(void *data, UNUSED const struct stop *stop)
{
    deadlock_event_check_stopped_threads(data);
    spans_write_open(data);
}

/* Follows the extension, which may open an experiment, or finish an injection, at a stop. */
static const struct observer late_observer = {.stopped = after_extension_stopped};

static void on_opened(void *context, struct recording *recording)
{
    struct live *live = context;

    live->experiment_number++;
    live->has_warned_of_family = false;
    live->recorded_pid = recording->target.pid;
    forget_censuses(live);
    arm_all(live);
    if ((recording->settings.kinds & DATA_LOCKS) && recording->plan.is_running)
        lock_event_warn_of_older_waits(live, recording);
    if (recording->settings.kinds & DATA_DEADLOCKS)
        deadlock_event_start(live, recording);
    call_probes_start(live);
    spans_start(live);
    call_probes_prepare_launch(live);
}

static void on_closing(void *context, struct recording *recording)
{
    struct live *live = context;

    live->deadlock_watch.recording = NULL;
    DEBUGGER_FOREACH_PROCESS(process, live->debugger)
        disarm(process, recording);
    breakpoint_destroy(TAKE(live->heap_trigger));
    spans_stop(live, recording);
    call_probes_stop(live, recording);
}

struct live *live_create(struct debugger *debugger, struct handler_set *handlers,
                         const char *cache_folder, const struct notifier *notifier)
{
    static const struct event_kind *const kinds[] = {&heapsize_event, &alloc_event, &lockwait_event,
                                                     &iowait_event,   &slow_event,  &race_event,
                                                     &deadlock_event};
    struct live *live = memory_allocate(sizeof *live);

    live->debugger = debugger;
    live->notifier = notifier;
    view_init(&live->view, cache_folder);
    debugger_hide_libraries(debugger, "libcollector", replaced_functions);
    debugger_subscribe(debugger, &observer, live);
    call_probes_init(live);
    stopwatch_init(&live->stopwatch, debugger);
    extension_init(&live->extension, debugger, cache_folder, notifier,
                   (struct extension_listener){on_opened, on_closing, live});
    debugger_subscribe(debugger, &late_observer, live);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        handler_set_add_kind(handlers, kinds[i], live);
    return live;
}

void live_destroy(struct live *live)
{
    extension_disable(&live->extension);
    spans_remove(live, NULL);
    ARRAY_DEINIT(&live->spans);
    call_probes_deinit(live);
    debugger_unsubscribe(live->debugger, &late_observer, live);
    extension_deinit(&live->extension);
    stopwatch_deinit(&live->stopwatch);
    debugger_unsubscribe(live->debugger, &observer, live);
    view_deinit(&live->view);
    forget_censuses(live);
    ARRAY_DEINIT(&live->censuses);
    ARRAY_DEINIT(&live->traced_events);
    free(live);
}
