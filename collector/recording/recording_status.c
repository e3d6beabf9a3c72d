/* What a recording holds so far, and what it has lost. */
#include <errno.h>
#include <unistd.h>

#include "collector/recording/recording_internal.h"
#include "common/clock.h"
#include "common/format/reader.h"
#include "common/units.h"

/* NULL if events are still recorded. */
static char *describe_halt(const struct recording *recording)
{
    switch (atomic_load(&recording->events->format.halt)) {
    case HALT_NONE:
        return NULL;
    case HALT_LIMIT:
        return string_format("has reached its limit of %s",
                             units_format_size(recording->events->limit_bytes).text);
    case HALT_DISK_FULL:
        return string_copy("has filled the disk");
    default:
        if (recording->events->map_failure && recording->events->map_failure != ENOMEM)
            return string_format("cannot grow, as a writer could not map it (%s)",
                                 strerror(recording->events->map_failure));
        return string_copy("cannot grow, as the target has no address space left");
    }
}

void recording_tell_halt(struct recording *recording)
{
    AUTO_FREE char *halt = recording->has_told_halt ? NULL : describe_halt(recording);
    if (!halt)
        return;
    recording->has_told_halt = true;
    notifier_send(recording->notifier, NOTICE_WARNING,
                  "%s %s: events from then on are lost, and the target runs on",
                  recording->place.name, halt);
}

static char *describe_filtered(call_set calls)
{
    return string_format(
        "of the processes stopped using the library on installing a seccomp filter that "
        "forbids %s; the `ring` engine profiles from outside",
        calls ? calls_first_name(calls) : "the library's calls");
}

void recording_each_loss(struct recording *recording,
                         void (*visit)(void *context, uint64_t count, const char *what),
                         void *context)
{
    const struct control_losses *losses = &recording->control->losses;
    uint32_t own_allocators = losses->own_allocators, unrecorded = losses->images_expected;
    unrecorded -= MIN(unrecorded, recording->programs_entered_late);
    uint32_t outside = MIN(unrecorded, recording->programs_sampled_from_outside);
    bool lacks_samples = losses->handovers_pending > 0; /* else the ring engine has stepped in */
    bool lacks_data = lacks_samples || settings_need_library(&recording->settings);
    const _Atomic uint32_t *unprobed = recording->control->probes.failures;
    AUTO_FREE char *filtered = describe_filtered(losses->vital_calls);
    const struct {
        uint64_t count;
        const char *what;
    } kinds[] = {
        {losses->events, "events were lost for want of memory"},
        {lacks_samples ? losses->threads_untimed : 0,
         "of the threads had no clock profile, for want of a timer (see "
         "ulimit -i); the `ring` engine needs none"},
        {lacks_samples ? losses->threads_filtered : 0,
         "of the threads had no clock profile, as a seccomp filter "
         "forbids timers; the `ring` engine profiles from outside"},
        {lacks_data ? losses->processes_filtered : 0, filtered},
        {lacks_data ? losses->threads_unmapped : 0,
         "of the threads were not recorded, to leave the target its address space (see ulimit -v, "
         "ulimit -d and vm.max_map_count); the `ring` engine profiles from outside"},
        {losses->unsampled_cpu_ns / NS_PER_MS,
         "ms of CPU time are <Unattributed>, from threads that were killed or were not started by "
         "pthread_create, or from starting and ending many; the `ring` engine samples those too"},
        {settings_need_library(&recording->settings) ? outside : 0,
         "of the programs that the target started could not load the library, being static, say, "
         "and were recorded only from outside: they have no heap or lock data"},
        {recording->control->identity.unidentified,
         "of the processes are in another PID namespace and could not be matched with the "
         "collector's: they have their own IDs, and may be listed twice"},
        {recording->programs_entered_late,
         "of the programs that the target started could not load the library, being under another "
         "root, say, and had it put in later: their first allocations and waits are missing"},
        {unrecorded - outside,
         "of the programs that the target started went unrecorded, being "
         "static, set-user-ID, under a seccomp filter, killed as they began, or unable to open the "
         "experiment; the `ring` engine samples most such programs"},
        {own_allocators && recording->program.has_own_allocator ? own_allocators - 1
                                                                : own_allocators,
         "of the descendants defined its own malloc, which cannot be traced"},
        {losses->other_namespaces,
         "of the plug-ins came from dlmopen, with a C library of its own, so its heap, locks and "
         "threads cannot be traced"},
        {unprobed[PROBE_FAILURE_NO_ANSWER],
         "of the loaded objects got no probes, as the collector did not answer in time"},
        {unprobed[PROBE_FAILURE_NO_MEMORY],
         "of the loaded objects got no probes, for want of memory near them"},
        {unprobed[PROBE_FAILURE_PROTECTED],
         "of the loaded objects got no probes, as their process may not make memory executable"},
        {unprobed[PROBE_FAILURE_CHANGED_CODE],
         "of the loaded objects got no probes, as their code differs from their file's"},
        {recording->control->calls.spans_cut_short,
         "of the spans end at a tail call through a pointer or to another object, and lack the "
         "callee's time; `collector span` in cdbx follows such calls"},
        {recording->control->calls.spans_lost,
         "of the spans and counted calls were lost, as their thread had over 1 MB of open spans "
         "or was made by a direct call of clone()"},
        {losses->unknown_locks,
         "of the processes had locks that are not laid out as cdbx expects of glibc, so their "
         "holders and deadlocks are not recorded; a newer cdbx may know them"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].count)
            visit(context, kinds[i].count, kinds[i].what);
}

char *recording_locate(const struct recording *recording)
{
    AUTO_FREE char *link = string_format("/proc/self/fd/%d", recording->folder);
    return recording_is_deleted(recording) ? NULL : realpath(link, NULL);
}

bool recording_is_deleted(const struct recording *recording)
{
    return faccessat(recording->folder, EVENTS_FILE_NAME, F_OK, 0) != 0;
}

static void add_tally(void *tallies, uint64_t count, const char *what)
{
    ARRAY_PUSH((recording_tally_array *)tallies,
               (struct recording_tally){count, string_copy(what)});
}

static void count_new_records(struct recording *recording, const char *path)
{
    if (recording->reader)
        reader_refresh(recording->reader);
    else if (path)
        notifier_warn(recording->notifier, reader_open(path, &recording->reader));
    if (!recording->reader)
        return;
    for (const struct record *record; (record = reader_next(recording->reader));) {
        recording->record_counts[record->kind == RECORD_PROBED_SPAN ? RECORD_SPAN : record->kind] +=
            record->kind != RECORD_CLOCK || record->clock.stack;
        if (record->kind == RECORD_LOSS)
            add_tally(&recording->recorded_losses, record->loss.count, record->loss.what);
    }
}

/* A count of zero is given only for what was asked for. */
static void add_count(const struct recording *recording, struct data_kind_count count,
                      bool is_wanted, recording_tally_array *out)
{
    if (is_wanted || recording->record_counts[count.record])
        add_tally(out, recording->record_counts[count.record], count.label);
}

static void add_counts(const struct recording *recording, recording_tally_array *out)
{
    add_count(recording, (struct data_kind_count){RECORD_PROCESS, "processes"}, true, out);
    add_count(recording, (struct data_kind_count){RECORD_SAMPLE, "samples"}, true, out);
    DATA_KIND_FOREACH(row)
        for (size_t i = 0; i < COUNT_OF(row->counts) && row->counts[i].label; i++)
            add_count(recording, row->counts[i], recording->settings.kinds & row->kind, out);
    add_count(recording, (struct data_kind_count){RECORD_SPAN, "spans"}, false, out);
}

static void add_losses(struct recording *recording, recording_tally_array *out)
{
    AUTO_FREE char *halt = describe_halt(recording);
    if (halt)
        ARRAY_PUSH(
            out, (struct recording_tally){recording->events->events_dropped,
                                          string_format("events, since the experiment %s", halt)});
    recording_each_loss(recording, add_tally, out);
    ARRAY_FOREACH(loss, &recording->recorded_losses)
        add_tally(out, loss->count, loss->what);
}

struct recording_summary recording_summarize(struct recording *recording)
{
    AUTO_FREE char *path = recording_locate(recording);
    recording_flush(recording);
    count_new_records(recording, path);
    struct recording_summary summary = {
        .name = recording->place.name,
        .pid = recording->target.pid,
        .condition = !path                              ? RECORDING_DELETED
                     : recording_is_paused(recording)   ? RECORDING_PAUSED
                     : events_halted(recording->events) ? RECORDING_ONLY_SAMPLES
                                                        : RECORDING_ON,
        .size_bytes = events_size(recording->events),
    };
    add_counts(recording, &summary.counts);
    add_losses(recording, &summary.losses);
    return summary;
}
