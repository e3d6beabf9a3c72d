#include "collector/recording/library_control.h"

#include "collector/recording/usage.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/os/procfs.h"

#include <errno.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

static const size_t window_bytes = CONTROL_END_OFFSET - CONTROL_OFFSET;

struct error *library_control_open(struct events_header *events, const struct settings *settings,
                                   struct control_block **result)
{
    void *window;
    int failure = events_map_window(events, CONTROL_OFFSET, window_bytes, &window);
    if (failure)
        return error_system(failure, "cannot map the experiment's control block");
    *result = window;
    (*result)->settings.features = settings->kinds | (settings->follow ? CONTROL_FOLLOW : 0) |
                                   (settings->python ? CONTROL_PYTHON : 0);
    (*result)->version = CONTROL_VERSION;
    return NULL;
}

void library_control_close(struct control_block *control)
{
    events_unmap(control, window_bytes);
}

struct control_thread *library_control_slots(struct control_block *control)
{
    return (struct control_thread *)((char *)control + (CONTROL_THREADS_OFFSET - CONTROL_OFFSET));
}

size_t library_control_slot_count(const struct control_block *control)
{
    uint32_t used = control->thread_slots_used;
    return MIN(used, (uint32_t)CONTROL_THREAD_SLOTS);
}

uint32_t library_control_current_image(const struct recording *recording, pid_t pid)
{
    uint32_t image = recording->founder;
    LIBRARY_FOREACH_SLOT(slot, recording->control)
        if (slot->pid == pid)
            image = MAX(image, slot->process);
    return image;
}

static void record_unattributed(struct stream *stream, uint32_t process, pid_t tid, uint64_t cpu_ns)
{
    if (!cpu_ns || !stream)
        return;
    stream_set_context(stream, process, (uint32_t)tid);
    STREAM_WRITE(stream, clock, clock_now_ns(), .cpu_ns = cpu_ns);
}

static void flush_thread_cpu(struct control_thread *thread, struct stream *stream)
{
    pid_t tid = thread->tid;
    struct procfs_schedule used;
    if (tid > 0 && (thread->flags & CONTROL_THREAD_CLOCKED) &&
        procfs_read_schedule(thread->pid, tid, &used) && thread->tid == tid)
        record_unattributed(stream, thread->process, tid,
                            control_thread_claim_cpu(thread, used.cpu_ns));
}

static void flush_other_threads_cpu(struct control_block *control, struct control_thread *others,
                                    struct stream *stream)
{
    pid_t pid = others->pid;
    uint32_t process = others->process;
    uint64_t process_ns, threads_ns = 0;
    if (pid <= 0 || others->tid != control_other_threads_tid(pid) ||
        (others->flags & CONTROL_THREAD_OUTSIDE) || !usage_process_cpu(pid, &process_ns))
        return;
    LIBRARY_FOREACH_SLOT(thread, control)
        if (thread->tid > 0 && thread->process == process)
            threads_ns += thread->accounted_cpu_ns;
    if (others->tid != control_other_threads_tid(pid) || others->process != process)
        return;
    uint64_t cpu_ns = control_claim_other_threads_cpu(others, process_ns, threads_ns);
    record_unattributed(stream, process, 0, cpu_ns);
    if (stream)
        control_count_unsampled(&control->losses, cpu_ns);
}

void library_control_flush_cpu(struct control_block *control, struct stream *stream)
{
    uint32_t pid_namespace = usage_pid_namespace();
    LIBRARY_FOREACH_SLOT(slot, control)
        if (control_thread_is_visible(slot, pid_namespace))
            flush_thread_cpu(slot, stream);
    LIBRARY_FOREACH_SLOT(slot, control)
        if (control_thread_is_visible(slot, pid_namespace))
            flush_other_threads_cpu(control, slot, stream);
}

void library_control_end_clock(struct control_block *control, uint32_t process,
                               struct stream *stream)
{
    LIBRARY_FOREACH_SLOT(slot, control)
        if (slot->process == process)
            flush_thread_cpu(slot, stream);
    LIBRARY_FOREACH_SLOT(slot, control) {
        if (slot->process != process || slot->tid == 0 || slot->tid == -1)
            continue;
        flush_other_threads_cpu(control, slot, stream);
        slot->flags &= ~(uint32_t)CONTROL_THREAD_CLOCKED;
        slot->flags |= CONTROL_THREAD_OUTSIDE;
    }
}

/* Also true of a zombie. */
static bool has_ended(pid_t pid)
{
    AUTO_CLOSE int process = pidfd_open(pid, 0);
    return process < 0 ? errno == ESRCH
                       : poll(&(struct pollfd){.fd = process, .events = POLLIN}, 1, 0) > 0;
}

static bool is_unended_descendant(const struct control_block *control,
                                  const struct control_thread *slot)
{
    int32_t tid = slot->tid;
    return tid != 0 && tid != -1 && !(slot->flags & CONTROL_THREAD_EXITING) &&
           slot->pid != control->settings.founder_pid;
}

void library_control_record_deaths(struct control_block *control, struct stream *stream)
{
    CLEANUP(table_deinit) struct table living = {0};
    CLEANUP(table_deinit) struct table recorded = {0};
    LIBRARY_FOREACH_SLOT(slot, control) {
        pid_t pid = slot->pid;
        if (!is_unended_descendant(control, slot) || table_find(&living, (uint64_t)pid))
            continue;
        if (!has_ended(pid) || !control_thread_is_visible(slot, usage_pid_namespace())) {
            table_insert(&living, (uint64_t)pid);
            continue;
        }
        /* Look again: the process may have recorded its own end meanwhile. If it has not, nobody
         * reuses the slot until it is marked below. */
        if (slot->pid != pid || !is_unended_descendant(control, slot))
            continue;
        if (!(*table_insert(&recorded, slot->process))++) {
            stream_set_context(stream, slot->process, 0);
            STREAM_WRITE(stream, process_end, clock_now_ns(), .is_status_unknown = true);
        }
        slot->flags |= CONTROL_THREAD_EXITING;
    }
}

void library_control_record_founder_end(const struct control_block *control, struct stream *stream)
{
    if (!has_ended(control->settings.founder_pid))
        return;
    uint32_t exit = control->founder_exit;
    STREAM_WRITE(stream, process_end, clock_now_ns(),
                 .wait_status = exit ? W_EXITCODE(exit - 1, 0) : 0, .is_status_unknown = !exit);
}

/* A thread in another PID namespace cannot be looked up, so its slot's flags decide. */
static bool is_writing(const struct control_thread *thread, uint32_t pid_namespace)
{
    pid_t tid = thread->tid;
    if (tid <= 0)
        return false;
    return control_thread_is_visible(thread, pid_namespace)
               ? procfs_thread_lives(thread->pid, tid)
               : !(thread->flags & CONTROL_THREAD_EXITING);
}

size_t library_control_count_writers(struct control_block *control)
{
    CLEANUP(table_deinit) struct table processes = {0};
    uint32_t pid_namespace = usage_pid_namespace();
    LIBRARY_FOREACH_SLOT(thread, control)
        if (!table_find(&processes, thread->process) && is_writing(thread, pid_namespace))
            table_insert(&processes, thread->process);
    return processes.count;
}

static bool may_start_recording(pid_t pid)
{
    if (pid <= 0 || !procfs_thread_lives(pid, pid))
        return false;
    CLEANUP(program_deinit) struct program program = {0};
    return error_occurred(program_inspect_process(pid, &program)) || !program.obstacle;
}

bool library_control_expects_writer(const struct control_block *control)
{
    if (control->forks_expected)
        return true;
    if (!control->losses.images_expected)
        return false;
    for (size_t i = 0; i < CONTROL_AWAITED_PIDS; i++)
        if (may_start_recording(control->awaited_pids[i]))
            return true;
    return control->awaits_unknown_pid;
}
