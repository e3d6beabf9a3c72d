#include "collector/live/stopwatch.h"

#include "common/clock.h"
#include "common/os/procfs.h"
#include "debugger/control/observer.h"

static void on_held(void *data)
{
    struct stopwatch *stopwatch = data;

    stopwatch->stopped_ns = stopwatch->stopped_ns ?: clock_now_ns();
}

static void on_released(void *data)
{
    struct stopwatch *stopwatch = data;

    if (stopwatch->stopped_ns)
        stopwatch->idle_ns += clock_now_ns() - stopwatch->stopped_ns;
    stopwatch->stopped_ns = 0;
}

static void on_resuming(void *data)
{
    struct stopwatch *stopwatch = data;

    on_released(stopwatch);
    stopwatch->resumed =
        (struct moment){.time_ns = clock_now_ns(), .in_debugger_ns = stopwatch->idle_ns};
}

static void on_started(void *data, UNUSED struct process *process, UNUSED enum start_origin origin)
{
    struct stopwatch *stopwatch = data;

    table_deinit(&stopwatch->held_ns);
    on_resuming(stopwatch);
}

static void on_stopped(void *data, UNUSED const struct stop *stop)
{
    on_held(data);
}

static const struct observer observer = {
    .started = on_started,
    .resuming = on_resuming,
    .stopped = on_stopped,
    .held = on_held,
    .released = on_released,
    .exited = on_stopped,
};

void stopwatch_init(struct stopwatch *stopwatch, struct debugger *debugger)
{
    *stopwatch = (struct stopwatch){.debugger = debugger};
    debugger_subscribe(debugger, &observer, stopwatch);
}

void stopwatch_deinit(struct stopwatch *stopwatch)
{
    debugger_unsubscribe(stopwatch->debugger, &observer, stopwatch);
    table_deinit(&stopwatch->held_ns);
}

struct moment stopwatch_read(const struct stopwatch *stopwatch, pid_t pid, pid_t tid)
{
    const uint64_t *held_ns = table_find(&stopwatch->held_ns, tid);
    struct moment moment = {.in_debugger_ns = stopwatch->idle_ns + (held_ns ? *held_ns : 0)};

    struct procfs_schedule used;
    if (procfs_read_schedule(pid, tid, &used))
        moment.cpu_ns = used.cpu_ns;
    moment.time_ns = stopwatch->stopped_ns ?: clock_now_ns();
    return moment;
}

void stopwatch_excuse(struct stopwatch *stopwatch, pid_t tid, uint64_t since_ns)
{
    if (!stopwatch->stopped_ns)
        *table_insert(&stopwatch->held_ns, tid) += clock_now_ns() - since_ns;
}

uint64_t stopwatch_stretch_ns(const struct stopwatch *stopwatch)
{
    struct moment now = {.time_ns = stopwatch->stopped_ns ?: clock_now_ns(),
                         .in_debugger_ns = stopwatch->idle_ns};

    return moment_wall_ns(&stopwatch->resumed, &now);
}
