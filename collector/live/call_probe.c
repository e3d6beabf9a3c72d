#include "collector/live/call_probe.h"

#include "collector/inject/probe_planting.h"
#include "collector/live/count_traps.h"
#include "collector/live/debugging_state.h"
#include "collector/probes/call_harvest.h"
#include "collector/probes/probe_server.h"
#include "collector/recording/library_control.h"
#include "debugger/control/breakpoint.h"
#include "debugger/control/observer.h"

/* Why the open experiment can have no probes, or NULL. */
static const char *general_obstacle(const struct live *live)
{
    const struct recording *recording = live->probes.recording;
    if (!debugger_uses_probes(live->debugger))
        return "dbxenv probes is off";
    if (!recording)
        return "no experiment is open";
    if (!recording->library || (recording->plan.is_running && !recording_wants_library(recording)))
        return "the collector's library is not in the program";
    return live->extension.hazard ? "the collector's library is not loaded yet"
                                  : live->probes.failure;
}

const char *call_probe_obstacle(const struct call_probe *probe)
{
    return probe->active ? NULL : probe->refusal ?: general_obstacle(probe->live) ?: "it is disabled";
}

static void deactivate(struct call_probe *probe)
{
    struct recording *recording = probe->live->probes.recording;
    if (!probe->active)
        return;
    probe->has_seen_call |= call_requests_has_seen(recording, probe->active);
    call_requests_remove_span(recording, TAKE(probe->active));
    probe->live->probes.has_changed = true;
}

static void update(struct call_probe *probe)
{
    struct live *live = probe->live;
    bool wants_probes = probe->is_enabled && !probe->refusal && !general_obstacle(live);
    if (!wants_probes) {
        deactivate(probe);
    } else if (!probe->active) {
        probe->active = call_requests_add_span(live->probes.recording, &probe->wanted);
        live->probes.has_changed = true;
        if (!probe->active)
            probe->refusal = string_format("%d functions have such probes already", SPAN_SLOTS);
    }
    bool needs_traps = probe->is_enabled && !probe->active;
    /* Disabling also ends the calls that have been handed over, so it is not repeated. */
    if (!probe->active || call_follower_breakpoint(probe->follower)->enabled)
        call_follower_set_enabled(probe->follower, needs_traps);
}

/* A plan that lacks a part, in any file so far, would miss calls that breakpoints see. */
static void update_all(struct live *live)
{
    ARRAY_FOREACH(each, &live->probes.all) {
        struct call_probe *probe = *each;
        if (probe->active) {
            probe_server_lock(live->probes.recording);
            probe->refusal = string_copy(probe->active->refusal);
            probe_server_unlock(live->probes.recording);
        }
        update(probe);
    }
    count_traps_update(live);
}

/* Takes the error. */
static void note_failure(struct live *live, struct error *error)
{
    struct recording *recording = live->probes.recording;
    if (error && recording && !live->probes.failure && debugger_is_live(live->debugger)) {
        live->probes.failure = string_copy(error->message);
        if (recording->plan.wants_probes)
            recording_warn(recording, "some probes could not be set: %s", error->message);
    }
    error_destroy(error);
}

static void check_library(struct live *live)
{
    const struct recording *recording = live->probes.recording;
    for (size_t i = 0; recording && i < PROBE_FAILURE_COUNT; i++)
        if (recording->control->probes.failures[i] && !live->probes.failure)
            live->probes.failure = string_copy("the program refuses them");
}

static void watch_library(struct live *live, struct process *process);

static bool has_joined(struct recording *recording, pid_t pid)
{
    uint32_t image = library_control_current_image(recording, pid);
    LIBRARY_FOREACH_SLOT(slot, recording->control)
        if (slot->tid > 0 && slot->pid == pid && slot->process == image &&
            !(slot->flags & CONTROL_THREAD_EXECUTING))
            return true;
    return false;
}

/* A process that has not joined the experiment yet asks for its probes when it does. */
static void renew(struct live *live, struct process *process)
{
    struct recording *recording = live->probes.recording;
    DEBUGGER_VISIT(live->debugger, process);
    struct thread *thread = debugger_thread(live->debugger);
    watch_library(live, process);
    if (!thread || process->sites.lender || !has_joined(recording, process->pid))
        return;
    probe_server_plan_ahead(recording, process->pid);
    note_failure(live,
                 probe_planting_renew(&(struct remote){live->debugger, thread->tid}, recording));
}

/* Planning can refuse a request, whose probes then go in a second round. */
static void apply_changes(struct live *live)
{
    struct recording *recording = live->probes.recording;
    if (live->probes.is_changing || extension_is_injecting(&live->extension))
        return;
    live->probes.is_changing = true;
    update_all(live);
    while (recording && recording == live->probes.recording && live->probes.has_changed) {
        live->probes.has_changed = false;
        note_failure(live, probe_server_change(recording));
        DEBUGGER_FOREACH_PROCESS(process, live->debugger)
            if (live->probes.recording && process_is_live(process))
                renew(live, process);
        check_library(live);
        update_all(live);
    }
    live->probes.is_changing = false;
}

static void on_changing(void *data, struct thread *thread)
{
    struct live *live = data;
    struct error *error = probe_planting_follow(thread->process);
    live->probes.has_planted |= !error;
    note_failure(live, error);
    check_library(live);
    update_all(live);
}

static struct moment moment_of(const struct span_moment *moment, const struct moment *now,
                               const struct recording *recording)
{
    uint64_t stopped_since_ns = recording->control->stopped_ns - moment->stopped_ns;
    return (struct moment){moment->time_ns, moment->cpu_ns,
                           now->in_debugger_ns - MIN(stopped_since_ns, now->in_debugger_ns)};
}

static void on_handover(void *data, struct thread *thread)
{
    struct live *live = data;
    uint64_t address = thread_register(thread, registers_argument(0));
    struct open_span span;
    if (!live->probes.recording || !process_try_read(thread->process, address, &span, sizeof span))
        return;
    AUTO_FREE struct open_span *whole = memory_allocate(sizeof span + span.text_size);
    *whole = span;
    process_read_some(thread->process, address + sizeof span, whole->text, span.text_size);
    AUTO_FREE char *label = call_harvest_label(whole);
    struct moment now = stopwatch_read(&live->stopwatch, thread->process->pid, thread->tid);
    struct timed_call call = {thread->process->pid, thread->tid,
                              moment_of(&span.start, &now, live->probes.recording),
                              .description = label};
    if (span.flags & SPAN_HAS_END)
        call.end = moment_of(&span.end, &now, live->probes.recording);
    ARRAY_FOREACH(each, &live->probes.all) {
        const struct probed_span *active = (*each)->active;
        if (active && active->slot == span.slot && active->serial == span.serial)
            call_follower_take_over((*each)->follower, thread, &call, span.return_address,
                                    span.frame);
    }
}

static void break_in_library(struct live *live, struct process *process, const char *name,
                             breakpoint_callback *callback, struct breakpoint **breakpoint)
{
    struct place place = {.kind = PLACE_ADDRESS};
    const struct module *module =
        *breakpoint ? NULL : debugging_state_find_export(process, name, &place.address);
    place.name = module ? module->name : NULL;
    if (module)
        debugger_warn(live->debugger,
                      breakpoint_create(live->debugger, &place, callback, live, breakpoint));
}

/* The probes may also be those of another collector, whose process is being debugged. */
static void watch_library(struct live *live, struct process *process)
{
    const struct recording *recording = live->probes.recording;
    if (!(recording && probe_server_is_active(recording)) && !probe_planting_has_images(process))
        return;
    break_in_library(live, process, PROBE_CHANGING_SYMBOL, on_changing, &live->probes.changing);
    break_in_library(live, process, SPAN_HANDOVER_SYMBOL, on_handover, &live->probes.handover);
}

static void on_module_loaded(void *data, struct module *module)
{
    struct live *live = data;
    if (live_is_collector(module))
        watch_library(live, module->process);
    if (live->probes.recording)
        count_traps_update(live);
}

static void on_module_unloaded(void *data, struct module *module)
{
    count_traps_forget_module(data, module);
}

static void on_linked(void *data, struct process *process)
{
    struct live *live = data;
    uint64_t unused;
    if (live->probes.recording && !live->probes.failure &&
        !debugging_state_find_export(process, PROBE_IMAGES_SYMBOL, &unused))
        live->probes.failure = string_copy("the collector's library is not in the program");
    update_all(live);
}

static void on_started(void *data, struct process *process, enum start_origin origin)
{
    if (origin == START_LAUNCHED)
        return;
    watch_library(data, process);
    debugger_warn(((struct live *)data)->debugger, probe_planting_follow(process));
}

static void on_resuming(void *data)
{
    apply_changes(data);
}

static const struct observer observer = {
    .started = on_started,
    .linked = on_linked,
    .module_loaded = on_module_loaded,
    .module_unloaded = on_module_unloaded,
    .resuming = on_resuming,
    .released = on_resuming,
};

struct error *call_probe_init(struct call_probe *probe, struct live *live,
                              const struct call_plan *plan, const struct probed_span *wanted)
{
    *probe = (struct call_probe){live, .wanted = *wanted};
    probe->wanted.has_debugger = true;
    TRY(call_follower_create(&live->stopwatch, plan, &probe->follower));
    call_follower_set_enabled(probe->follower, false);
    ARRAY_PUSH(&live->probes.all, probe);
    return NULL;
}

void call_probe_deinit(struct call_probe *probe)
{
    deactivate(probe);
    call_follower_destroy(probe->follower);
    ARRAY_REMOVE_IF(each, &probe->live->probes.all, *each == probe);
    free(probe->refusal);
}

/* New probes wait for the next resumption. While the target runs, breakpoints serve until then. */
void call_probe_set_enabled(struct call_probe *probe, bool is_enabled)
{
    probe->is_enabled = is_enabled;
    const struct live *live = probe->live;
    bool is_launch = live->probes.recording && !live->probes.recording->control->images_started;
    if (is_enabled && !probe->active && !is_launch && debugger_state(live->debugger) == RUN_RUNNING)
        call_follower_set_enabled(probe->follower, true);
    else
        update(probe);
}

void call_probes_init(struct live *live)
{
    debugger_subscribe(live->debugger, &observer, live);
}

void call_probes_deinit(struct live *live)
{
    debugger_unsubscribe(live->debugger, &observer, live);
    breakpoint_destroy(live->probes.changing);
    breakpoint_destroy(live->probes.handover);
    ARRAY_DEINIT(&live->probes.all);
}

void call_probes_start(struct live *live)
{
    live->probes.recording = live->extension.recording;
    live->probes.has_planted = live->probes.recording->plan.is_running;
    DEBUGGER_FOREACH_PROCESS(process, live->debugger)
        watch_library(live, process);
    update_all(live);
}

/* A program that is being launched asks for its probes before it is next resumed. */
void call_probes_prepare_launch(struct live *live)
{
    if (!live->probes.recording->plan.is_running && live->probes.has_changed) {
        live->probes.has_changed = false;
        note_failure(live, probe_server_change(live->probes.recording));
    }
}

void call_probes_stop(struct live *live, struct recording *recording)
{
    ARRAY_FOREACH(each, &live->probes.all)
        deactivate(*each);
    DEBUGGER_FOREACH_PROCESS(process, live->debugger)
        if (process_is_live(process) && probe_server_is_active(recording))
            debugger_warn(live->debugger, probe_planting_remove(process));
    count_traps_stop(live);
    breakpoint_destroy(TAKE(live->probes.changing));
    breakpoint_destroy(TAKE(live->probes.handover));
    free(TAKE(live->probes.failure));
    live->probes.recording = NULL;
    live->probes.has_changed = false;
    ARRAY_FOREACH(each, &live->probes.all)
        free(TAKE((*each)->refusal));
}
