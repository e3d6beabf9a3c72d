/* The processes of a recording besides its first: which they are, and how one that runs already
 * becomes one of them. */
#include "collector/recording/library_control.h"
#include "collector/recording/recording_internal.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/os/procfs.h"

static void keep_latest(struct table *numbers, pid_t pid, uint32_t number)
{
    uint64_t *latest = table_insert(numbers, (uint64_t)pid);
    *latest = MAX(*latest, number);
}

static uint32_t number_in(const struct table *numbers, pid_t pid)
{
    const uint64_t *number = table_find(numbers, (uint64_t)pid);
    return number ? (uint32_t)*number : 0;
}

/* Lists the images in which the library runs. One that has called exec goes into `replaced`
 * instead: its slots stay if the next program does not load the library. */
static void list_library_images(struct recording *recording, struct table *numbers,
                                struct table *replaced)
{
    uint32_t pid_namespace = usage_pid_namespace();
    LIBRARY_FOREACH_SLOT(slot, recording->control) {
        uint32_t flags = slot->flags;
        if (slot->tid > 0 && slot->pid > 0 && !(flags & CONTROL_THREAD_EXITING) &&
            control_thread_is_visible(slot, pid_namespace))
            keep_latest(flags & CONTROL_THREAD_EXECUTING ? replaced : numbers, slot->pid,
                        slot->process);
    }
    TABLE_FOREACH(image, replaced)
        if (number_in(numbers, (pid_t)image->key) == image->value)
            table_remove(numbers, image->key, NULL);
}

void recording_list_processes(struct recording *recording, struct table *numbers)
{
    CLEANUP(table_deinit) struct table replaced = {0};
    CLEANUP(table_deinit) struct table outside = {0};
    list_library_images(recording, numbers, &replaced);
    DATA_SOURCES_CALL(&recording->sources, list_processes, &outside);
    TABLE_FOREACH(process, &outside)
        keep_latest(numbers, (pid_t)process->key, (uint32_t)process->value);
}

/* The number of the image that `pid` runs, or 0 if that has not been announced. `*replaced` is then
 * the image before, or 0. */
static uint32_t find_image(struct recording *recording, pid_t pid, uint32_t *replaced)
{
    CLEANUP(table_deinit) struct table numbers = {0};
    CLEANUP(table_deinit) struct table executing = {0};
    list_library_images(recording, &numbers, &executing);
    *replaced = number_in(&executing, pid);
    uint32_t number = number_in(&numbers, pid);
    DATA_SOURCES_CALL(&recording->sources, list_processes, &numbers);
    uint32_t adopted = number_in(&recording->adopted, pid);
    return number_in(&numbers, pid) ?: number ?: adopted > *replaced ? adopted : 0;
}

uint64_t recording_take_over_clock(struct control_block *control, pid_t pid)
{
    const struct control_thread *caller = NULL;
    LIBRARY_FOREACH_SLOT(slot, control)
        if (slot->tid > 0 && slot->pid == pid && (slot->flags & CONTROL_THREAD_EXECUTING))
            caller = slot;
    uint64_t accounted_ns = 0;
    LIBRARY_FOREACH_SLOT(slot, control) {
        if (!caller || slot->process != caller->process || slot->tid == 0 || slot->tid == -1)
            continue;
        accounted_ns += slot->accounted_cpu_ns;
        slot->flags &= ~(uint32_t)CONTROL_THREAD_CLOCKED;
        if (slot->tid == control_other_threads_tid(pid))
            slot->tid = 0;
    }
    return accounted_ns;
}

/* What a program used before it was noticed has no stack, but belongs in the total. */
static void record_earlier_cpu(struct recording *recording, pid_t pid)
{
    uint64_t cpu_ns, accounted_ns = recording_take_over_clock(recording->control, pid);
    if ((recording->settings.kinds & DATA_CLOCK) && !recording->control->state &&
        usage_process_cpu(pid, &cpu_ns) && cpu_ns > accounted_ns)
        STREAM_WRITE(&recording->stream, clock, clock_now_ns(), .cpu_ns = cpu_ns - accounted_ns);
}

static uint32_t announce(struct recording *recording, const struct data_source_process *process,
                         uint32_t replaced)
{
    uint32_t replaced_parent = 0;
    uint32_t parent = replaced          ? replaced
                      : process->parent ? find_image(recording, process->parent, &replaced_parent)
                                        : 0;
    AUTO_FREE char *path = procfs_executable(procfs_live_thread(process->pid));
    AUTO_FREE char *parent_path = procfs_executable(process->parent);
    AUTO_FREE char *command = procfs_title(process->pid);
    bool is_fork = path && parent_path && strcmp(path, parent_path) == 0;
    uint32_t number = events_new_process(recording->events);
    *table_insert(&recording->adopted, (uint64_t)process->pid) = number;
    archive_note_running(&recording->archive, process->pid);
    parent = parent ?: replaced_parent ?: process->is_new ? recording->founder : 0;
    stream_set_context(&recording->stream, number, (uint32_t)process->pid);
    STREAM_WRITE(&recording->stream, process_start, clock_now_ns(), .pid = (uint64_t)process->pid,
                 .parent = parent, .is_from_outside = true, .path = path,
                 .command = *command ? command : path,
                 .origin = !parent    ? ORIGIN_FOUNDER
                           : replaced ? ORIGIN_EXEC
                           : is_fork  ? ORIGIN_FORK
                                      : ORIGIN_SPAWN);
    if (process->is_new)
        record_earlier_cpu(recording, process->pid);
    return number;
}

struct error *recording_adopt(struct recording *recording, struct data_source_process process)
{
    uint32_t replaced;
    process.number =
        process.number ?: find_image(recording, process.pid, &replaced)
                              ?: announce(recording, &process, replaced);
    ARRAY_FOREACH(each, &recording->sources)
        if ((*each)->type->adopt)
            TRY((*each)->type->adopt(*each, &process));
    return NULL;
}

void recording_note_vanished(struct recording *recording, pid_t pid)
{
    stream_set_context(&recording->stream, 0, (uint32_t)pid);
    STREAM_WRITE(&recording->stream, process_end, clock_now_ns(), .is_status_unknown = true);
}

/* A process that kept the IDs of another namespace cannot be seen to end, and so does not count.
 * Nor, in the long run, does one that was exiting, as its ID may be used again. */
static void list_processes_seen(struct recording *recording, struct table *numbers)
{
    uint32_t pid_namespace = usage_pid_namespace();
    DATA_SOURCES_CALL(&recording->sources, list_processes, numbers);
    LIBRARY_FOREACH_SLOT(slot, recording->control)
        if (slot->tid > 0 && slot->pid > 0 && control_thread_is_visible(slot, pid_namespace) &&
            !(recording->was_left_running && (slot->flags & CONTROL_THREAD_EXITING)))
            table_insert(numbers, (uint64_t)slot->pid);
}

/* A process that has ended may have forked since it was listed. So none survives only if a second
 * listing adds none. */
size_t recording_count_survivors(struct recording *recording)
{
    CLEANUP(table_deinit) struct table numbers = {0};
    for (size_t listed = 0;; listed = numbers.count) {
        list_processes_seen(recording, &numbers);
        if (numbers.count == listed)
            return 0;
        size_t count = 0;
        TABLE_FOREACH(process, &numbers)
            count += procfs_live_thread((pid_t)process->key) != 0;
        if (count)
            return count;
    }
}

void recording_continue_in_helper(struct recording *recording)
{
    stream_deinit(&recording->stream);
    stream_init(&recording->stream, recording->events);
    recording->notifier = NULL;
    recording->sources.count = 0;
    recording->call_depth = 1;
}

bool recording_wants_library(const struct recording *recording)
{
    const struct settings *settings = &recording->settings;
    bool is_outside = settings->engine == SETTINGS_ENGINE_RING ||
                      (recording->plan.timer_obstacle && recording->plan.clock_from_outside);
    return recording->library && (settings_need_library(settings) || recording->plan.wants_probes ||
                                  ((settings->kinds & DATA_CLOCK) && !is_outside));
}
