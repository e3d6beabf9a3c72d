/* Joins the kernel's events to a recording, and chooses the clock engine. */
#include "collector/recording/recorder.h"

#include "collector/recording/usage.h"
#include "collector/sources/kernel/session.h"
#include "collector/sources/kernel/tracepoints.h"

/* Whether the ring engine could run, by trying its smallest form on this process. */
static struct error *probe_ring_engine(bool *sees_kernel)
{
    struct kernel_event event = kernel_event_software("the ring engine", PERF_COUNT_SW_CPU_CLOCK);
    TRY(kernel_event_probe(&event));
    *sees_kernel = !event.exclude_kernel;
    struct rings *rings;
    static const uint64_t least[RING_LANE_COUNT] = {[RING_LANE_TASKS] = 1, [RING_LANE_STACKS] = 1};
    TRY(rings_create((struct rings_target){0}, least, &rings));
    rings_destroy(rings);
    return NULL;
}

static struct error *choose_engine(const struct settings *settings, struct recording_plan *plan,
                                   const struct notifier *notifier)
{
    bool is_auto = settings->engine == SETTINGS_ENGINE_AUTO;
    bool is_needed =
        settings->engine == SETTINGS_ENGINE_RING || (is_auto && plan->library_obstacle);
    if (!is_needed && !(is_auto && settings->profile_interval_ns < usage_tick_ns()))
        return NULL;
    bool sees_kernel = false;
    AUTO_ERROR struct error *error = probe_ring_engine(&sees_kernel);
    if (error && is_needed && is_auto)
        return error_prefix(TAKE(error), "libcollector.so cannot enter the program, as %s",
                            plan->library_obstacle);
    if (error && is_needed)
        return TAKE(error);
    plan->clock_from_outside = is_needed || (!error && sees_kernel);
    if (is_needed && is_auto)
        notifier_send(notifier, NOTICE_PROGRESS, "profiling from outside the program, as %s",
                      plan->library_obstacle);
    return NULL;
}

static struct error *check_event(const char *name)
{
    struct kernel_event event;
    TRY(kernel_event_resolve(name, &event));
    return kernel_event_probe(&event);
}

static struct error *check_ktrace(const struct settings *settings)
{
    CLEANUP(string_array_deinit) string_array names = {0};
    for (size_t i = 0; i < settings->ktrace_count; i++)
        TRY(tracepoints_expand(settings->ktrace[i], false, &names));
    ARRAY_FOREACH(name, &names)
        if (strcmp(*name, TRACEPOINT_SWITCH) != 0)
            return check_event(*name); /* the rest need the same rights */
    return NULL;
}

static struct error *plan(const struct settings *settings, struct recording_plan *plan,
                          const struct notifier *notifier)
{
    for (size_t i = 0; settings->hwprofile && i < settings->counter_count; i++)
        TRY(check_event(settings->counters[i].name));
    TRY(check_ktrace(settings));
    return settings_profiles_clock(settings) ? choose_engine(settings, plan, notifier) : NULL;
}

struct kernel_recorder {
    struct recording *recording;
    struct kernel_session *session;
};

static void service(void *state)
{
    kernel_session_drain(((struct kernel_recorder *)state)->session);
}

static void tick(void *state)
{
    kernel_session_tick(((struct kernel_recorder *)state)->session);
}

static void stop(void *state)
{
    struct kernel_recorder *recorder = state;
    if (recorder->session->rings)
        recording_unwatch(recorder->recording, rings_descriptor(recorder->session->rings));
    kernel_session_destroy(recorder->session);
    free(recorder);
}

static struct error *start(struct recording *recording, void **state)
{
    const struct recording_target *target = recording_target(recording);
    struct kernel_session_request request = {
        .settings = recording_settings(recording),
        .samples_clock = recording_plan(recording)->clock_from_outside,
        .starts_paused = recording_plan(recording)->starts_paused,
        .target = {.pid = target->pid,
                   .from_exec = target->origin == RECORDING_BEFORE_EXEC,
                   .follow = recording_settings(recording)->follow},
        .events = recording_events(recording),
        .founder = recording_founder(recording),
        .control = recording_library(recording) ? recording_control(recording) : NULL,
    };
    struct kernel_recorder started = {.recording = recording};
    TRY(kernel_session_create(&request, &started.session));
    if (!started.session)
        return NULL;
    *state = memory_copy(&started, sizeof started);
    if (started.session->rings)
        TRY(recording_watch(recording, rings_descriptor(started.session->rings), service, *state));
    return recording_every(recording, started.session->needs.tick_ns, tick, *state);
}

static void set_paused(void *state, bool paused)
{
    struct kernel_recorder *recorder = state;
    struct kernel_session *session = recorder->session;
    kernel_session_drain(session);
    if (recording_is_terminated(recorder->recording)) {
        session->is_steered = false;
        paused = true;
    } else if (session->is_steered) { /* the program may have turned since `paused` was read */
        paused = recording_is_paused(recorder->recording) || events_halted(session->request.events);
    }
    kernel_session_set_state(session, paused, session->stopped);
}

static void set_stopped(void *state, bool stopped)
{
    struct kernel_session *session = ((struct kernel_recorder *)state)->session;
    kernel_session_drain(session);
    kernel_session_set_state(session, session->paused, stopped);
}

static void flush(void *state)
{
    kernel_session_flush(((struct kernel_recorder *)state)->session);
}

static void sample(void *state, uint64_t time_ns)
{
    kernel_session_sample(((struct kernel_recorder *)state)->session, time_ns);
}

static const struct recorder kernel_recorder = {
    .plan = plan,
    .start = start,
    .set_paused = set_paused,
    .set_stopped = set_stopped,
    .service = service,
    .flush = flush,
    .sample = sample,
    .stop = stop,
};
REGISTRY_ADD(recorders, kernel_recorder);
