/* Follows the titles of processes and the names of threads from outside, for the changes that the
 * library does not see: those in a program without it, and those of a thread that then sleeps
 * until it is killed. */
#include "collector/recording/library_control.h"
#include "collector/recording/recording.h"
#include "common/clock.h"
#include "common/os/procfs.h"
#include "common/symbols/symbols.h"
#include "common/text.h"

static const uint64_t period_ns = 50 * NS_PER_MS;
enum { GAP_PER_WORK = 200 }; /* bounds the share of a CPU that looking at many threads takes */

struct titles {
    struct recording *recording;
    struct table recorded; /* by process number and thread ID: a hash of the last text */
    uint64_t next_look_ns;
};

struct seen_title {
    pid_t pid, tid; /* `tid` is 0 for the process */
    uint32_t number;
    char *text;
};

typedef ARRAY(struct seen_title) title_array;

static uint64_t hash_text(const char *text)
{
    uint64_t hash = 1;
    for (; *text; text++)
        hash = hash_number(hash + (unsigned char)*text);
    return hash;
}

/* The kernel puts a script's interpreter in front of the command line, which is no new title. */
static bool is_interpreted_command(const struct recording *recording, pid_t pid, const char *title)
{
    const char *interpreter = symbols_path(recording->program.symbols);
    return pid == recording->target.pid && recording->target.arguments &&
           recording->program.is_script && text_starts_with(title, interpreter);
}

/* Returns a time that is after the start of each process, and before each reading. */
static uint64_t read_titles(struct recording *recording, title_array *seen)
{
    CLEANUP(table_deinit) struct table numbers = {0};
    AUTO_BUFFER struct buffer name = {0};
    recording_list_processes(recording, &numbers);
    uint64_t time_ns = clock_now_ns();
    TABLE_FOREACH(process, &numbers) {
        pid_t pid = (pid_t)process->key;
        AUTO_FREE char *title = procfs_title(pid);
        if (*title && !is_interpreted_command(recording, pid, title))
            ARRAY_PUSH(seen, (struct seen_title){pid, 0, (uint32_t)process->value, TAKE(title)});
    }
    LIBRARY_FOREACH_SLOT(slot, recording->control) {
        pid_t tid = slot->tid, pid = slot->pid;
        const uint64_t *number = tid > 0 ? table_find(&numbers, (uint64_t)pid) : NULL;
        if (number && procfs_read_text(&name, "/proc/%d/task/%d/comm", pid, tid))
            ARRAY_PUSH(seen,
                       (struct seen_title){pid, tid, (uint32_t)*number, string_copy(name.bytes)});
    }
    return time_ns;
}

/* The processes are listed again after the reading, so that the title of a program that has just
 * been executed does not go to the one before. */
static void look(void *state)
{
    struct titles *titles = state;
    struct recording *recording = titles->recording;
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    AUTO_ARRAY title_array seen = {0};
    CLEANUP(table_deinit) struct table numbers = {0};
    struct table recorded = {0};
    uint64_t time_ns = read_titles(recording, &seen);
    recording_list_processes(recording, &numbers);
    ARRAY_FOREACH(each, &seen) {
        AUTO_FREE char *text = each->text;
        const uint64_t *number = table_find(&numbers, (uint64_t)each->pid);
        if (!number || *number != each->number)
            continue;
        uint64_t key = (uint64_t)each->number << 32 | (uint32_t)each->tid;
        uint64_t hash = *table_insert(&recorded, key) = hash_text(text);
        const uint64_t *last = table_find(&titles->recorded, key);
        if (last && *last == hash)
            continue;
        stream_set_context(&recording->stream, each->number, (uint32_t)each->tid);
        STREAM_WRITE(&recording->stream, title, time_ns, .text = text);
    }
    table_deinit(&titles->recorded);
    titles->recorded = recorded;
    titles->next_look_ns =
        time_ns + GAP_PER_WORK * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
}

static void look_if_due(void *state)
{
    const struct titles *titles = state;
    if (clock_now_ns() >= titles->next_look_ns && !events_halted(titles->recording->events))
        look(state);
}

/* Stops can follow each other quickly, but the last look of all must not be left out. */
static void flush(void *state)
{
    const struct titles *titles = state;
    (recording_is_terminated(titles->recording) ? look : look_if_due)(state);
}

static struct error *start(struct data_source *source)
{
    ((struct titles *)source->state)->recording = source->recording;
    loop_add_timer(source->recording->loop, period_ns, look_if_due, source->state);
    return NULL;
}

static void stop(void *state)
{
    table_deinit(&((struct titles *)state)->recorded);
}

static const struct data_source_type titles_source = {
    .state_size = sizeof(struct titles), .start = start, .flush = flush, .stop = stop};
REGISTRY_ADD(recording_sources, titles_source);
