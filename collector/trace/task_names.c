#include "collector/trace/task_names.h"

#include "collector/sources/kernel/rings.h"
#include "common/text.h"

#include <stdio.h>

enum { LONGEST_COMMAND = 4096 };

struct named_thread {
    pid_t tid, pid, parent;
    char name[16];
    struct buffer command; /* of a process's first thread: words that each end in a NUL */
    uint64_t end_ns;
    bool is_written;
};

void trace_names_deinit(struct trace_names *names)
{
    ARRAY_FOREACH(thread, &names->threads)
        buffer_deinit(&thread->command);
    ARRAY_DEINIT(&names->threads);
    table_deinit(&names->index_of_tid);
}

static struct named_thread *find(const struct trace_names *names, pid_t tid)
{
    const uint64_t *index = table_find(&names->index_of_tid, (uint64_t)tid);
    return index ? &names->threads.items[*index - 1] : NULL;
}

static struct named_thread *add(struct trace_names *names, pid_t pid, pid_t tid)
{
    *table_insert(&names->index_of_tid, (uint64_t)tid) = names->threads.count + 1;
    return ARRAY_PUSH(&names->threads, (struct named_thread){.tid = tid, .pid = pid});
}

static void rename_thread(struct named_thread *thread, const char *name)
{
    snprintf(thread->name, sizeof thread->name, "%s", name);
    thread->is_written = false;
}

static void read_command(struct named_thread *thread)
{
    AUTO_BUFFER struct buffer words = {0};
    procfs_read_text(&words, "/proc/%d/cmdline", thread->pid);
    buffer_truncate(&thread->command, 0);
    buffer_append(&thread->command, buffer_string(&words), MIN(words.size, LONGEST_COMMAND));
}

static void scan_process(struct trace_names *names, pid_t pid)
{
    AUTO_ARRAY pid_array tids = {0};
    AUTO_BUFFER struct buffer text = {0};
    procfs_list_threads(pid, &tids);
    ARRAY_FOREACH(tid, &tids) {
        struct named_thread *thread = find(names, *tid);
        if (!procfs_read_text(&text, "/proc/%d/task/%d/comm", pid, *tid) ||
            (thread && strcmp(thread->name, text.bytes) == 0))
            continue;
        thread = thread ?: add(names, pid, *tid);
        rename_thread(thread, text.bytes);
        uint64_t parent;
        if (*tid == pid && procfs_read_text(&text, "/proc/%d/status", pid) &&
            procfs_find_number(text.bytes, "PPid:", &parent)) {
            thread->parent = (pid_t)parent;
            read_command(thread);
        }
    }
}

void trace_names_scan(struct trace_names *names, pid_t pid)
{
    AUTO_ARRAY pid_array pids = {0};
    if (pid == RINGS_WHOLE_MACHINE)
        procfs_list_processes(&pids);
    else
        ARRAY_PUSH(&pids, pid);
    ARRAY_FOREACH(each, &pids)
        scan_process(names, *each);
}

static void follow_fork(struct trace_names *names, const struct ring_record *record)
{
    struct named_thread *thread = add(names, record->pid, record->tid);
    const struct named_thread *parent = find(names, record->parent.tid);
    const struct named_thread *leader = find(names, record->parent.pid);
    thread->parent = record->parent.pid;
    if (parent && parent != thread)
        rename_thread(thread, parent->name);
    if (leader && leader != thread && record->tid == record->pid)
        buffer_append(&thread->command, buffer_string(&leader->command), leader->command.size);
}

void trace_names_follow(void *context, const struct ring_record *record)
{
    struct trace_names *names = context;
    if (record->kind == RING_FORK) {
        follow_fork(names, record);
        return;
    }
    struct named_thread *thread = find(names, record->tid);
    if (thread && record->kind == RING_EXIT)
        thread->end_ns = record->time_ns;
    if (record->kind != RING_EXEC && record->kind != RING_RENAME)
        return;
    thread = thread ?: add(names, record->pid, record->tid);
    rename_thread(thread, record->name);
    if (record->kind == RING_EXEC) {
        thread->end_ns = 0;
        read_command(thread);
    }
}

const char *trace_names_thread(const struct trace_names *names, pid_t tid)
{
    const struct named_thread *thread = find(names, tid);
    return thread ? thread->name : "";
}

void trace_names_list_living(const struct trace_names *names, pid_array *pids)
{
    ARRAY_FOREACH(thread, &names->threads)
        if (thread->tid == thread->pid && thread->end_ns == 0)
            ARRAY_PUSH(pids, thread->pid);
}

/* Stamped within the thread's life, so that a reader takes it for this use of the ID. */
static void write_thread(const struct named_thread *thread, struct perfetto_writer *writer,
                         uint64_t now_ns)
{
    AUTO_FREE char *name = text_safe(thread->name);
    CLEANUP(string_array_deinit) string_array words = {0};
    for (size_t at = 0; at < thread->command.size; at += strlen(thread->command.bytes + at) + 1)
        ARRAY_PUSH(&words, text_safe(thread->command.bytes + at));
    if (words.count == 0)
        ARRAY_PUSH(&words, string_copy(name));
    Perfetto__ProcessTree__Process *process =
        PERFETTO(ProcessTree__Process, process_tree__process, .pid = thread->pid, .has_ppid = true,
                 .ppid = thread->parent, .n_cmdline = words.count, .cmdline = words.items);
    Perfetto__ProcessTree__Thread *named =
        PERFETTO(ProcessTree__Thread, process_tree__thread, .tid = thread->tid, .tgid = thread->pid,
                 .name = name);
    PERFETTO_WRITE(writer, .timestamp = thread->end_ns ?: now_ns,
                   .process_tree = PERFETTO(
                       ProcessTree, process_tree, .n_processes = thread->tid == thread->pid,
                       .processes = &process, .n_threads = 1, .threads = &named));
}

void trace_names_write(struct trace_names *names, struct perfetto_writer *writer, uint64_t now_ns)
{
    ARRAY_FOREACH(thread, &names->threads) {
        if (!thread->is_written)
            write_thread(thread, writer, now_ns);
        thread->is_written = true;
    }
}

void trace_names_forget(struct trace_names *names, uint64_t time_ns)
{
    size_t kept = 0;
    ARRAY_FOREACH(thread, &names->threads) {
        bool is_latest = find(names, thread->tid) == thread;
        if (thread->end_ns != 0 && thread->end_ns < time_ns) {
            if (is_latest)
                table_remove(&names->index_of_tid, (uint64_t)thread->tid, NULL);
            buffer_deinit(&thread->command);
            continue;
        }
        if (is_latest)
            *table_insert(&names->index_of_tid, (uint64_t)thread->tid) = kept + 1;
        names->threads.items[kept++] = *thread;
    }
    names->threads.count = kept;
}
