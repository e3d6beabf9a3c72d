#include "collector/sources/kernel/tasks.h"

#include "collector/arch/arch.h"
#include "collector/recording/preload.h"
#include "common/os/mappings.h"
#include "common/os/namespaces.h"
#include "common/os/procfs.h"
#include "common/symbols/loaded_image.h"

#include <stdio.h>

void tasks_init(struct tasks *tasks, struct events_header *events, uint32_t founder)
{
    *tasks = (struct tasks){.founder = founder};
    stream_init(&tasks->stream, events);
}

static void forget_stacks(struct task_process *process)
{
    stack_table_clear(&process->stacks);
    table_deinit(&process->stack_by_summary);
}

static void forget_image(struct task_process *process)
{
    code_space_deinit(&process->code);
    forget_stacks(process);
    task_python_deinit(&process->python);
    free(TAKE(process->path));
    free(TAKE(process->command));
    process->code_read_ns = 0;
}

static void free_thread(struct tasks *tasks, struct task_thread *thread)
{
    struct task_process *process = thread->process;
    if (--process->thread_count == 0) {
        table_remove(&tasks->processes, (uint64_t)process->pid, NULL);
        forget_image(process);
        free(process);
    }
    for (size_t i = 0; i < COUNT_OF(thread->states); i++)
        free(thread->states[i]);
    free(thread);
}

void tasks_deinit(struct tasks *tasks)
{
    TASKS_FOREACH_THREAD(thread, tasks)
        free_thread(tasks, thread);
    table_deinit(&tasks->threads);
    table_deinit(&tasks->processes);
    code_files_deinit(&tasks->files);
    kernel_symbols_deinit(&tasks->kernel);
    ARRAY_DEINIT(&tasks->addresses);
    ARRAY_DEINIT(&tasks->sps);
    stream_deinit(&tasks->stream);
}

struct task_thread *tasks_find_thread(const struct tasks *tasks, pid_t tid)
{
    const uint64_t *value = table_find(&tasks->threads, (uint64_t)tid);
    return value ? TASKS_POINTER(*value) : NULL;
}

struct task_process *tasks_find_process(const struct tasks *tasks, pid_t pid)
{
    const uint64_t *value = table_find(&tasks->processes, (uint64_t)pid);
    return value ? TASKS_POINTER(*value) : NULL;
}

struct stream *tasks_stream(struct tasks *tasks, const struct task_thread *thread)
{
    const struct task_process *process = thread->process;
    stream_set_context(&tasks->stream, process->replaced_number ?: process->number,
                       (uint32_t)thread->tid);
    return &tasks->stream;
}

void *tasks_state(struct task_thread *thread, enum task_state_owner owner, size_t size)
{
    if (!thread->states[owner])
        thread->states[owner] = memory_allocate(size);
    return thread->states[owner];
}

static struct task_process *add_process(struct tasks *tasks, pid_t pid, uint32_t number)
{
    struct task_process *process = memory_allocate(sizeof *process);
    process->pid = process->code.pid = pid;
    process->code.probes = tasks->probes;
    process->number = number;
    *table_insert(&tasks->processes, (uint64_t)pid) = (uintptr_t)process;
    return process;
}

static void read_command(struct task_process *process)
{
    AUTO_FREE char *running = procfs_executable(process->pid) ?: string_copy("");
    if (!process->path)
        process->path = string_copy(running);
    /* By now the process may have ended, or become another program. */
    AUTO_FREE char *line =
        strcmp(running, process->path) ? NULL : procfs_command_line(process->pid);
    process->command = string_copy(line && *line ? line : process->path);
}

static void announce_process(struct tasks *tasks, const struct task_process *process,
                             uint32_t parent, enum record_origin origin, uint64_t time_ns)
{
    stream_set_context(&tasks->stream, process->number, (uint32_t)process->pid);
    STREAM_WRITE(&tasks->stream, process_start, time_ns, .pid = (uint64_t)process->pid,
                 .parent = parent, .origin = origin, .is_from_outside = true,
                 .path = process->path ?: "", .command = process->command ?: "");
}

static void name_thread(struct tasks *tasks, struct task_thread *thread, const char *name,
                        uint64_t time_ns)
{
    if (name != thread->name)
        snprintf(thread->name, sizeof thread->name, "%s", name);
    STREAM_WRITE(tasks_stream(tasks, thread), thread, time_ns, .name = thread->name);
}

static struct task_thread *add_thread(struct tasks *tasks, struct task_process *process, pid_t tid,
                                      const char *name, uint64_t time_ns)
{
    struct task_thread *thread = memory_allocate(sizeof *thread);
    thread->tid = tid;
    thread->process = process;
    process->thread_count++;
    *table_insert(&tasks->threads, (uint64_t)tid) = (uintptr_t)thread;
    name_thread(tasks, thread, name, time_ns);
    return thread;
}

void tasks_remove_thread(struct tasks *tasks, struct task_thread *thread, uint64_t time_ns)
{
    STREAM_WRITE(tasks_stream(tasks, thread), thread_end, time_ns, .name = "");
    table_remove(&tasks->threads, (uint64_t)thread->tid, NULL);
    free_thread(tasks, thread);
}

/* A brief process has gone by the time its records are read. Its files are then looked for as its
 * parent sees them, since a container's /bin/sh is not ours. */
static pid_t choose_viewer(const struct task_process *process)
{
    return process->parent && !namespace_inode(process->pid, "mnt") ? process->parent
                                                                    : process->pid;
}

static void add_mapping(struct tasks *tasks, struct task_thread *thread,
                        const struct ring_mapping *mapping, uint64_t time_ns)
{
    struct task_process *process = thread->process;
    struct code_space_change change =
        code_space_add(&process->code, &tasks->files, choose_viewer(process), mapping);
    if (change.replaced_code)
        forget_stacks(process);
    if (!change.added)
        return;
    process->python.was_sought = false;
    const struct code_file *file = change.added->file;
    struct symbols_range image = symbols_facts(file->symbols)->image;
    uint64_t bias = change.added->bias;
    /* A second mapping of some of a file's code, such as V8 makes, has other code around it. */
    ARRAY_FOREACH(other, &process->code.mappings)
        if (other->file == file && other->bias != bias && mapping->offset > other->offset)
            image = (struct symbols_range){change.added->start - bias, change.added->end - bias};
    char build_id[SYMBOLS_BUILD_ID_TEXT_SIZE];
    symbols_build_id_text(symbols_build_id(file->symbols), build_id);
    STREAM_WRITE(tasks_stream(tasks, thread), object_load, time_ns, .start = image.start + bias,
                 .end = image.end + bias, .bias = bias, .file_size = file->size,
                 .file_modified_ns = file->modified_ns, .path = file->path, .build_id = build_id,
                 .fingerprint = symbols_fingerprint(file->symbols));
}

void tasks_read_code(struct tasks *tasks, struct task_thread *thread, uint64_t time_ns)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    error_destroy(process_mappings_read(thread->tid, &mappings)); /* it may have just ended */
    thread->process->code_read_ns = time_ns;
    ARRAY_FOREACH(each, &mappings) {
        struct ring_mapping mapping = {.start = each->start,
                                       .size = each->end - each->start,
                                       .offset = each->offset,
                                       .inode = each->inode,
                                       .path = each->path};
        if (each->executable)
            add_mapping(tasks, thread, &mapping, time_ns);
    }
}

static bool read_name(pid_t pid, pid_t tid, struct buffer *name)
{
    return procfs_read_text(name, "/proc/%d/task/%d/comm", pid, tid);
}

struct task_thread *tasks_adopt(struct tasks *tasks, pid_t pid, pid_t tid, uint32_t number,
                                uint64_t time_ns)
{
    struct task_process *process = tasks_find_process(tasks, pid);
    if (!process) {
        process = add_process(tasks, pid, number ?: events_new_process(tasks->stream.events));
        read_command(process);
        if (number == 0)
            announce_process(tasks, process, tasks->founder, ORIGIN_SPAWN, time_ns);
    } else if (number != 0 && number != process->number) {
        forget_image(process);
        process->number = number;
    }
    struct task_thread *thread = tasks_find_thread(tasks, tid);
    if (thread)
        return thread;
    AUTO_BUFFER struct buffer name = {0};
    read_name(pid, tid, &name);
    return add_thread(tasks, process, tid, buffer_string(&name), time_ns);
}

void tasks_update_name(struct tasks *tasks, struct task_thread *thread, uint64_t time_ns)
{
    AUTO_BUFFER struct buffer name = {0};
    if (read_name(thread->process->pid, thread->tid, &name) &&
        strcmp(name.bytes, thread->name) != 0)
        name_thread(tasks, thread, name.bytes, time_ns);
}

static struct task_thread *follow_fork(struct tasks *tasks, const struct ring_record *record)
{
    struct task_thread *parent = tasks_find_thread(tasks, record->parent.tid);
    struct task_thread *stale = tasks_find_thread(tasks, record->tid);
    if (!parent || stale == parent)
        return NULL;
    if (stale) /* the record of its exit was lost */
        tasks_remove_thread(tasks, stale, record->time_ns);
    struct task_process *process = tasks_find_process(tasks, record->pid);
    if (!process) {
        process = add_process(tasks, record->pid, events_new_process(tasks->stream.events));
        process->path = string_copy(parent->process->path);
        process->command = string_copy(parent->process->command);
        process->parent = parent->process->pid;
        process->has_library = parent->process->has_library;
        code_space_inherit(&process->code, &parent->process->code);
        task_python_inherit(&process->python, &parent->process->python);
        announce_process(tasks, process, parent->process->number, ORIGIN_FORK, record->time_ns);
    }
    return add_thread(tasks, process, record->tid, parent->name, record->time_ns);
}

/* A thread other than the first that calls exec takes the first one's ID, once that has ended. */
static struct task_thread *take_over_leader(struct tasks *tasks, const struct ring_record *record)
{
    TASKS_FOREACH_THREAD(thread, tasks) {
        if (thread->process->pid != record->pid)
            continue;
        table_remove(&tasks->threads, (uint64_t)thread->tid, NULL);
        thread->tid = record->tid;
        *table_insert(&tasks->threads, (uint64_t)thread->tid) = (uintptr_t)thread;
        return thread;
    }
    return NULL;
}

void tasks_expect_library(struct tasks *tasks, struct task_process *process)
{
    tasks->images_without_library += !process->is_expected;
    process->is_expected = true;
}

/* The new image is announced with its first mapping, which tells its path. */
static void follow_exec(struct tasks *tasks, struct task_thread *thread,
                        const struct ring_record *record)
{
    struct task_process *process = thread->process;
    forget_image(process);
    process->is_expected = false;
    if (process->has_library)
        tasks_expect_library(tasks, process);
    process->has_library = false;
    snprintf(thread->name, sizeof thread->name, "%s", record->name);
    if (!tasks->awaits_exec && !process->replaced_number) {
        process->replaced_number = process->number;
        process->number = events_new_process(tasks->stream.events);
    }
    tasks->awaits_exec = false;
    process->is_in_exec = true;
}

static void follow_mapping(struct tasks *tasks, struct task_thread *thread,
                           const struct ring_record *record)
{
    struct task_process *process = thread->process;
    if (!process->path && record->mapping.path[0] == '/') {
        process->path = string_copy(record->mapping.path);
        read_command(process);
        if (process->replaced_number)
            announce_process(tasks, process, process->replaced_number, ORIGIN_EXEC,
                             record->time_ns);
        process->replaced_number = 0;
        name_thread(tasks, thread, thread->name, record->time_ns);
    }
    if (strcmp(basename(record->mapping.path), LIBRARY_NAME) == 0) {
        tasks->images_without_library -= process->is_expected;
        process->has_library = true;
        process->is_expected = false;
    }
    add_mapping(tasks, thread, &record->mapping, record->time_ns);
}

struct task_thread *tasks_follow(struct tasks *tasks, const struct ring_record *record)
{
    if (record->kind == RING_FORK)
        return follow_fork(tasks, record);
    struct task_thread *thread = tasks_find_thread(tasks, record->tid);
    if (!thread && record->kind == RING_EXEC)
        thread = take_over_leader(tasks, record);
    if (!thread && record->kind != RING_EXIT && record->tid > 0) { /* its birth was not seen */
        thread = tasks_adopt(tasks, record->pid, record->tid, 0, record->time_ns);
        if (thread->process->code.mappings.count == 0)
            tasks_read_code(tasks, thread, record->time_ns);
    }
    if (thread && record->kind == RING_EXEC)
        follow_exec(tasks, thread, record);
    if (thread && record->kind == RING_RENAME)
        name_thread(tasks, thread, record->name, record->time_ns);
    if (thread && record->kind == RING_MAP)
        follow_mapping(tasks, thread, record);
    return thread;
}

enum unwind_status tasks_unwind(struct tasks *tasks, struct task_thread *thread,
                                const struct ring_sample *sample, bool with_kernel)
{
    uint64_t *addresses = ARRAY_RESERVE(&tasks->addresses, TASKS_MOST_FRAMES);
    size_t count = 0, user_count = 0;
    bool is_named = tasks->kernel.functions.count > 1;
    for (; with_kernel && count < sample->kernel_frame_count && (is_named || count == 0); count++)
        addresses[count] =
            is_named ? sample->kernel_frames[count] - (count > 0) : KERNEL_LOWEST_ADDRESS;
    struct task_process *process = thread->process;
    if (process->is_in_exec && sample->has_registers)
        process->is_in_exec =
            sample->in_kernel &&
            !code_space_bytes(&process->code, sample->registers.values[UNWIND_PC], 1);
    /* Only the kernel has frames in its own threads, in exit, and in exec once the image is gone.
     */
    bool has_user_frames = sample->stack.data && !process->is_in_exec;
    enum unwind_status status = has_user_frames ? UNWIND_NO_RULE : UNWIND_COMPLETE;
    if (has_user_frames && sample->has_registers) {
        struct unwind_cursor cursor;
        unwind_begin(&cursor, code_space_unwinder(&thread->process->code), &sample->stack,
                     &sample->registers);
        status = unwind_stack(&cursor, addresses + count, TASKS_MOST_FRAMES - count, &user_count);
        size_t known = count + user_count, more = 0;
        if (status == UNWIND_OUTSIDE_STACK)
            status = unwind_go_chain(&cursor, sample->registers.values[UNWIND_FP],
                                     sample->user_returns, sample->user_return_count,
                                     addresses + known, TASKS_MOST_FRAMES - known, &more);
        user_count += more;
    }
    tasks->addresses.count = count + user_count;
    return status;
}

static void announce_kernel_function(struct tasks *tasks, uint64_t address, uint64_t time_ns)
{
    struct kernel_symbol *function = kernel_symbols_find(&tasks->kernel, address);
    if (!function || function->is_announced)
        return;
    function->is_announced = true;
    STREAM_WRITE(&tasks->stream, code_load, time_ns, .start = function->start,
                 .size = function->size, .is_kernel = true, .name = function->name, .file = "");
}

bool tasks_observe_python(struct tasks *tasks, struct task_thread *thread, uint64_t time_ns)
{
    struct task_process *process = thread->process;
    if (tasks->seeks_python && !process->replaced_number)
        task_python_observe(&process->python, &process->code, tasks->addresses.items,
                            tasks->addresses.count, tasks_stream(tasks, thread), time_ns);
    return task_python_runs(&process->python);
}

uint32_t tasks_intern(struct tasks *tasks, struct task_thread *thread, enum unwind_status status,
                      uint64_t time_ns)
{
    struct stream *stream = tasks_stream(tasks, thread);
    if (tasks->addresses.count == 0 || thread->process->replaced_number)
        return NODE_ROOT;
    tasks_observe_python(tasks, thread, time_ns);
    ARRAY_FOREACH(address, &tasks->addresses) {
        if (*address < KERNEL_LOWEST_ADDRESS)
            break;
        announce_kernel_function(tasks, *address, time_ns);
    }
    return stack_table_intern(&thread->process->stacks, stream, time_ns, tasks->addresses.items,
                              tasks->addresses.count, status != UNWIND_COMPLETE);
}
