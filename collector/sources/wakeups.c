/*
 * Warns when the signal engine's shares cannot be trusted.
 *
 * That engine samples only at the kernel's tick. On a busy machine a thread that wakes is also
 * given its CPU at a tick, so what it does first is never in a sample. The library cannot
 * correct this, but the scheduler's figures show how much time is in doubt.
 *
 * The kernel also switches threads when one reads its CPU clock. Threads that compete for a CPU
 * then give it up at those readings, and ticks fall mostly in the longer stretches between them.
 */
#include "collector/recording/library_control.h"
#include "collector/recording/recording.h"
#include "collector/recording/usage.h"
#include "common/clock.h"
#include "common/os/procfs.h"
#include "common/symbols/symbols.h"
#include "common/units.h"

static const uint64_t look_period_ns = 500 * NS_PER_MS;
static const uint64_t notable_ns = 200 * NS_PER_MS;
enum { NOTABLE_SHARE = 4 /* one part in */ };

struct thread_figures {
    pid_t tid;
    struct procfs_schedule schedule;
    uint64_t sleeps, preemptions;
};

struct wakeups {
    struct recording *recording;
    ARRAY(struct thread_figures) by_slot;
    uint64_t cpu_ns;
    uint64_t doubtful_ns; /* of that, used within a tick of a late start */
    uint64_t cut_ns;      /* of that, used by readers of clocks in runs that ended between ticks */
    struct table clock_readers; /* from a process's number: 1 if it reads none, 2 if it may */
    bool is_paused, has_warned, has_warned_of_readings;
};

/* The status is slow to read, and most threads of a large pool have not run. */
static bool update_figures(pid_t pid, struct thread_figures *figures)
{
    AUTO_BUFFER struct buffer status = {0};
    pid_t tid = figures->tid;
    uint64_t cpu_ns = figures->schedule.cpu_ns;
    return procfs_read_schedule(pid, tid, &figures->schedule) &&
           figures->schedule.cpu_ns > cpu_ns &&
           procfs_read_text(&status, "/proc/%d/task/%d/status", pid, tid) &&
           procfs_find_number(status.bytes, "voluntary_ctxt_switches:", &figures->sleeps) &&
           procfs_find_number(status.bytes, "nonvoluntary_ctxt_switches:", &figures->preemptions);
}

static void add_stretch(struct wakeups *wakeups, const struct thread_figures *before,
                        const struct thread_figures *now)
{
    uint64_t tick_ns = usage_tick_ns(), cpu_ns = now->schedule.cpu_ns - before->schedule.cpu_ns;
    uint64_t sleeps = now->sleeps - before->sleeps;
    /* A debugger also stops the thread at each sample. Those stops favour no part of the code. */
    if (wakeups->recording->plan.is_debugged) {
        uint64_t interval_ns = wakeups->recording->settings.profile_interval_ns;
        sleeps -= MIN(sleeps, cpu_ns / MAX(interval_ns, tick_ns));
    }
    bool waits_for_ticks =
        now->schedule.delay_ns - before->schedule.delay_ns >= sleeps * tick_ns / 4;
    wakeups->cpu_ns += cpu_ns;
    wakeups->doubtful_ns += waits_for_ticks ? MIN(cpu_ns, sleeps * tick_ns) : 0;
}

static bool may_read_cpu_clock(struct wakeups *wakeups, const struct control_thread *slot)
{
    static const char *const readers[] = {"clock_gettime", "clock", "getrusage",
                                          "_gfortran_cpu_time_4", "_gfortran_cpu_time_8"};
    uint64_t *answer = table_insert(&wakeups->clock_readers, slot->process);
    if (!*answer) {
        CLEANUP(program_deinit) struct program program = {0};
        bool reads = false;
        if (!error_occurred(program_inspect_process(slot->pid, &program)))
            for (size_t i = 0; i < COUNT_OF(readers); i++)
                reads |= symbols_imports(program.symbols, readers[i]);
        *answer = 1 + reads;
    }
    return *answer == 2;
}

/* The tick preempts a thread at most once in each tick that it runs. */
static void add_cut_runs(struct wakeups *wakeups, const struct control_thread *slot,
                         const struct thread_figures *before, const struct thread_figures *now)
{
    uint64_t cpu_ns = now->schedule.cpu_ns - before->schedule.cpu_ns;
    bool competes = now->schedule.delay_ns - before->schedule.delay_ns >= cpu_ns / 2;
    bool is_cut = 4 * (now->preemptions - before->preemptions) * usage_tick_ns() > 5 * cpu_ns;
    if (competes && is_cut && may_read_cpu_clock(wakeups, slot))
        wakeups->cut_ns += cpu_ns;
}

static void look_at_slot(struct wakeups *wakeups, const struct control_thread *slot,
                         struct thread_figures *last)
{
    pid_t tid = slot->tid;
    bool is_known = last->tid == tid;
    struct thread_figures before = is_known ? *last : (struct thread_figures){.tid = tid};
    struct thread_figures now = before;
    if (tid <= 0 || !(slot->flags & CONTROL_THREAD_CLOCKED) || !update_figures(slot->pid, &now))
        return;
    /* In a process that was running, what a thread did before is no part of the experiment. */
    if (!wakeups->is_paused && (is_known || !wakeups->recording->plan.is_running)) {
        add_stretch(wakeups, &before, &now);
        add_cut_runs(wakeups, slot, &before, &now);
    }
    *last = now;
}

static void look(void *state)
{
    struct wakeups *wakeups = state;
    if (wakeups->has_warned)
        return;
    size_t count = library_control_slot_count(wakeups->recording->control);
    const struct control_thread *slots = library_control_slots(wakeups->recording->control);
    uint32_t pid_namespace = usage_pid_namespace();
    ARRAY_RESIZE(&wakeups->by_slot, count);
    for (size_t i = 0; i < count; i++)
        if (control_thread_is_visible(&slots[i], pid_namespace))
            look_at_slot(wakeups, &slots[i], &wakeups->by_slot.items[i]);
}

static void set_state(void *state, bool paused, bool stopped UNUSED)
{
    struct wakeups *wakeups = state;
    if (paused != wakeups->is_paused)
        look(wakeups);
    wakeups->is_paused = paused;
}

static bool is_notable(const struct wakeups *wakeups, uint64_t doubtful_ns)
{
    return doubtful_ns >= notable_ns && NOTABLE_SHARE * doubtful_ns >= wakeups->cpu_ns;
}

static void warn_of_readings(struct wakeups *wakeups, uint64_t time_ns)
{
    if (wakeups->has_warned_of_readings || !is_notable(wakeups, wakeups->cut_ns))
        return;
    wakeups->has_warned_of_readings = true;
    STREAM_WRITE(recording_stream(wakeups->recording), warning, time_ns,
                 .text = "threads that competed for a CPU were often switched between the kernel's "
                         "ticks, as they are when they read their CPU clocks, so the signal engine "
                         "may give too large a share to the longer stretches between readings; use "
                         "fewer threads, or the ring engine unless you need Python's frames");
}

static void warn_if_in_doubt(void *state, uint64_t time_ns)
{
    struct wakeups *wakeups = state;
    look(wakeups);
    warn_of_readings(wakeups, time_ns);
    if (wakeups->has_warned || !is_notable(wakeups, wakeups->doubtful_ns))
        return;
    wakeups->has_warned = true;
    AUTO_FREE char *text = string_format(
        "threads often had to wait for a CPU after a sleep or a breakpoint, so the signal engine "
        "may give too small a share to what they do in the first %s after one; use the ring "
        "engine, or a machine that is less busy",
        units_format_time(usage_tick_ns()).text);
    STREAM_WRITE(recording_stream(wakeups->recording), warning, time_ns, .text = text);
}

static struct error *start(struct data_source *source)
{
    ((struct wakeups *)source->state)->recording = source->recording;
    source->is_idle = source->recording->plan.clock_from_outside;
    if (!source->is_idle)
        loop_add_timer(source->recording->loop, look_period_ns, look, source->state);
    return NULL;
}

static void stop(void *state)
{
    struct wakeups *wakeups = state;
    ARRAY_DEINIT(&wakeups->by_slot);
    table_deinit(&wakeups->clock_readers);
}

static const struct data_source_type wakeups_source = {.kinds = DATA_CLOCK,
                                                       .state_size = sizeof(struct wakeups),
                                                       .start = start,
                                                       .set_state = set_state,
                                                       .write_totals = warn_if_in_doubt,
                                                       .stop = stop};
REGISTRY_ADD(recording_sources, wakeups_source);
