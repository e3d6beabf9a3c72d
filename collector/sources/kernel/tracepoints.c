#include "collector/sources/kernel/tracepoints.h"

#include "collector/sources/kernel/tracefs.h"
#include "common/cursor.h"
#include "common/table.h"
#include "common/text.h"

#include <fnmatch.h>
#include <stdio.h>

enum {
    MADE_SWITCH_ID = 65535, /* above any that the kernel gives */
    DEFAULT_PRIORITY = 120,
    LARGEST_WAKEUP = 64,
    REPEAT_NS = 2000, /* too short for a thread to run, sleep and be woken again */
};

enum task_state { TASK_RUNNABLE = 0, TASK_SLEEPING = 1, TASK_DEAD = 16 };

/* The layout that sched_switch has had on 64-bit kernels since it was added. */
struct switch_fields {
    uint16_t type;
    uint8_t flags, preempt_count;
    int32_t pid;
    char previous_name[16];
    int32_t previous_tid, previous_priority;
    int64_t previous_state;
    char next_name[16];
    int32_t next_tid, next_priority;
};

static const char switch_format[] =
    "name: sched_switch\nID: 65535\nformat:\n"
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
    "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
    "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
    "\tfield:char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
    "\tfield:pid_t prev_pid;\toffset:24;\tsize:4;\tsigned:1;\n"
    "\tfield:int prev_prio;\toffset:28;\tsize:4;\tsigned:1;\n"
    "\tfield:long prev_state;\toffset:32;\tsize:8;\tsigned:1;\n"
    "\tfield:char next_comm[16];\toffset:40;\tsize:16;\tsigned:0;\n"
    "\tfield:pid_t next_pid;\toffset:56;\tsize:4;\tsigned:1;\n"
    "\tfield:int next_prio;\toffset:60;\tsize:4;\tsigned:1;\n\n"
    "print fmt: \"%s:%d ==> %s:%d\", REC->prev_comm, REC->prev_pid, REC->next_comm, "
    "REC->next_pid\n";

struct opened_tracepoint {
    struct tracepoint tracepoint;
    struct tracepoints *owner;
    bool is_wakeup;
    size_t subject_offset; /* of the ID of a thread that must be the target's, or 0 */
};

struct cpu_history {
    bool has_switched;
    pid_t running;
    struct switch_fields leaving; /* the kernel's own record, just before the switch */
    uint8_t last_wakeup[LARGEST_WAKEUP];
    uint64_t last_wakeup_ns;
};

void tracepoints_deinit(struct tracepoints *tracepoints)
{
    ARRAY_FOREACH(opened, &tracepoints->opened) {
        free((*opened)->tracepoint.group);
        free((*opened)->tracepoint.name);
        buffer_deinit(&(*opened)->tracepoint.format);
        free(*opened);
    }
    ARRAY_DEINIT(&tracepoints->opened);
    ARRAY_DEINIT(&tracepoints->sources);
    ARRAY_DEINIT(&tracepoints->cpus);
    table_deinit(&tracepoints->priorities);
}

static bool names_switch(const char *pattern)
{
    AUTO_FREE char *with_colon = string_copy(pattern);
    char *slash = strchr(with_colon, '/');
    if (slash)
        *slash = ':';
    return strcmp(pattern, "sched") == 0 || fnmatch(with_colon, TRACEPOINT_SWITCH, 0) == 0 ||
           fnmatch(pattern, "sched_switch", 0) == 0;
}

struct error *tracepoints_expand(const char *pattern, bool is_whole_machine, string_array *names)
{
    struct error *error = tracefs_expand(pattern, names);
    if (!error || is_whole_machine || !names_switch(pattern))
        return error;
    if (names->count == 0) /* without tracefs, it is the only name there can be */
        ARRAY_PUSH(names, string_copy(TRACEPOINT_SWITCH));
    if (text_ends_with(pattern, "sched_switch"))
        error_destroy(TAKE(error));
    return error;
}

static struct cpu_history *history_of(struct tracepoints *tracepoints, int cpu)
{
    return ARRAY_EXTEND_TO(&tracepoints->cpus, cpu);
}

static void deliver(const struct opened_tracepoint *opened, const struct ring_record *record,
                    const void *data, size_t size)
{
    struct tracepoint_hit hit = {
        &opened->tracepoint, record->time_ns, record->cpu, record->pid, record->tid, data, size};
    opened->owner->consumer.hit(opened->owner->consumer.context, &hit);
}

/* Some kernels report a wakeup to both the waker and the woken, which may both be ours. */
static bool is_repeated_wakeup(struct cpu_history *cpu, const struct ring_record *record)
{
    size_t size = MIN(record->sample.raw_size, LARGEST_WAKEUP);
    bool repeats = record->time_ns - cpu->last_wakeup_ns < REPEAT_NS &&
                   memcmp(cpu->last_wakeup, record->sample.raw, size) == 0;
    memcpy(cpu->last_wakeup, record->sample.raw, size);
    cpu->last_wakeup_ns = repeats ? 0 : record->time_ns;
    return repeats;
}

/* Interrupts wake and free other programs' threads in the target's time. Nothing else is known of
 * those, so a reader would show them as runnable for ever. */
static bool is_about_other_program(const struct opened_tracepoint *opened,
                                   const struct ring_sample *sample)
{
    const struct tracepoints_consumer *consumer = &opened->owner->consumer;
    struct cursor in = cursor_over(sample->raw, sample->raw_size);
    cursor_bytes(&in, opened->subject_offset);
    return opened->subject_offset != 0 &&
           !*consumer->thread_name(consumer->context, (pid_t)cursor_fixed(&in, sizeof(pid_t)));
}

static void take_hit(void *context, const struct ring_record *record)
{
    const struct opened_tracepoint *opened = context;
    if (is_about_other_program(opened, &record->sample) ||
        (opened->is_wakeup && is_repeated_wakeup(history_of(opened->owner, record->cpu), record)))
        return;
    deliver(opened, record, record->sample.raw, record->sample.raw_size);
}

static void remember_leaving(void *context, const struct ring_record *record)
{
    const struct opened_tracepoint *opened = context;
    if (record->sample.raw_size >= sizeof(struct switch_fields))
        memcpy(&history_of(opened->owner, record->cpu)->leaving, record->sample.raw,
               sizeof(struct switch_fields));
}

static int64_t state_on_leaving(struct tracepoints *tracepoints, const struct ring_record *record)
{
    struct switch_fields *real = &history_of(tracepoints, record->cpu)->leaving;
    if (record->kind == RING_EXIT) {
        table_remove(&tracepoints->priorities, (uint64_t)record->tid, NULL);
        return TASK_DEAD;
    }
    if (real->previous_tid != record->tid)
        return record->preempted ? TASK_RUNNABLE : TASK_SLEEPING;
    real->previous_tid = 0;
    *table_insert(&tracepoints->priorities, (uint64_t)record->tid) =
        (uint64_t)real->previous_priority;
    return real->previous_state;
}

static void describe_thread(const struct tracepoints *tracepoints, pid_t tid, char name[16],
                            int32_t *priority)
{
    const struct tracepoints_consumer *consumer = &tracepoints->consumer;
    const uint64_t *known = table_find(&tracepoints->priorities, (uint64_t)tid);
    snprintf(name, 16, "%s", tid ? consumer->thread_name(consumer->context, tid) : "swapper");
    *priority = known ? (int32_t)*known : DEFAULT_PRIORITY;
}

/* Readers insist that each switch on a CPU starts from where the last one ended. */
static void make_switch(void *context, const struct ring_record *record)
{
    const struct opened_tracepoint *opened = context;
    struct tracepoints *tracepoints = opened->owner;
    struct cpu_history *cpu = history_of(tracepoints, record->cpu);
    bool leaves = record->kind == RING_SWITCH_OUT || record->kind == RING_EXIT;
    bool enters =
        record->kind == RING_SWITCH_IN || record->kind == RING_EXEC; /* may be the start */
    pid_t previous = leaves && !cpu->has_switched ? record->tid : cpu->running;
    pid_t next = enters ? record->tid : 0;
    if ((!leaves && !enters) || previous == next)
        return;
    struct switch_fields fields = {
        .type = MADE_SWITCH_ID,
        .pid = previous,
        .previous_tid = previous,
        .previous_state = leaves ? state_on_leaving(tracepoints, record) : TASK_RUNNABLE,
        .next_tid = next,
    };
    describe_thread(tracepoints, previous, fields.previous_name, &fields.previous_priority);
    describe_thread(tracepoints, next, fields.next_name, &fields.next_priority);
    cpu->running = next;
    cpu->has_switched = true;
    deliver(opened, record, &fields, sizeof fields);
}

static struct error *open_source(struct opened_tracepoint *opened, struct ring_request request)
{
    struct ring_source *source;
    request.context = opened;
    TRY(rings_open(opened->owner->rings, &request, &source));
    ARRAY_PUSH(&opened->owner->sources, source);
    return NULL;
}

static struct error *open_real(struct opened_tracepoint *opened, const char *name,
                               void (*consume)(void *context, const struct ring_record *record))
{
    struct kernel_event event;
    TRY(kernel_event_resolve(name, &event));
    opened->tracepoint.id = event.config;
    return open_source(opened, (struct ring_request){.event = &event,
                                                     .lane = RING_LANE_EVENTS,
                                                     .period = 1,
                                                     .raw = true,
                                                     .consume = consume});
}

static struct error *open_made_switch(struct opened_tracepoint *opened)
{
    /* Where it opens, the real one adds priorities and tells the kinds of sleep apart. */
    error_destroy(open_real(opened, TRACEPOINT_SWITCH, remember_leaving));
    opened->tracepoint.id = MADE_SWITCH_ID;
    buffer_append_string(&opened->tracepoint.format, switch_format);
    struct kernel_event event = kernel_event_dummy(TRACEPOINT_SWITCH);
    return open_source(opened, (struct ring_request){.event = &event,
                                                     .lane = RING_LANE_EVENTS,
                                                     .tasks = true,
                                                     .switches = true,
                                                     .consume = make_switch});
}

static size_t find_subject(const struct buffer *format)
{
    static const char field[] = "field:pid_t pid;\toffset:";
    const char *found = strstr(buffer_string(format), field);
    return found ? strtoul(found + strlen(field), NULL, 10) : 0;
}

struct error *tracepoints_add(struct tracepoints *tracepoints, const char *name)
{
    struct opened_tracepoint *opened = memory_allocate(sizeof *opened);
    ARRAY_PUSH(&tracepoints->opened, opened);
    size_t group_length = strcspn(name, ":");
    opened->owner = tracepoints;
    opened->tracepoint.group = string_copy_part(name, group_length);
    opened->tracepoint.name = string_copy(name + group_length + 1);
    opened->is_wakeup = !tracepoints->is_whole_machine && text_starts_with(name, "sched:sched_wak");
    if (!tracepoints->is_whole_machine && strcmp(name, TRACEPOINT_SWITCH) == 0) {
        TRY(open_made_switch(opened));
    } else {
        TRY(tracefs_read(name, "format", &opened->tracepoint.format));
        if (opened->is_wakeup ||
            (!tracepoints->is_whole_machine && strcmp(name, "sched:sched_process_free") == 0))
            opened->subject_offset = find_subject(&opened->tracepoint.format);
        TRY(open_real(opened, name, take_hit));
    }
    tracepoints->consumer.declare(tracepoints->consumer.context, &opened->tracepoint);
    return NULL;
}

void tracepoints_enable(struct tracepoints *tracepoints, bool enabled)
{
    ARRAY_FOREACH(source, &tracepoints->sources)
        ring_source_enable(*source, enabled);
}
