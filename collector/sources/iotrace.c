/* I/O tracing: its setting, and the kernel's own counts for each thread. */
#include "collector/recording/library_control.h"
#include "collector/recording/settings_parser.h"
#include "collector/recording/usage.h"
#include "common/clock.h"
#include "common/format/io_calls.h"
#include "common/format/io_totals.h"
#include "common/os/descriptor_name.h"
#include "common/os/procfs.h"

static struct error *parse_iotrace(struct settings_parser *parser)
{
    return settings_take_kind(parser, DATA_IO);
}

static void describe_iotrace(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "iotrace %s\n", settings_describe_kind(settings, DATA_IO));
}

static const struct setting_type iotrace_setting = {
    "iotrace",
    DATA_IO,
    parse_iotrace,
    describe_iotrace,
    .help = "iotrace off|on               Calls on files, pipes and sockets\n",
    .usage = "  -i on|off             calls on files, pipes and sockets\n",
    .flags = {{"i", NULL, "iotrace"}},
    .completions = {{"iotrace", "on off"}}};
REGISTRY_ADD(kind_settings, iotrace_setting);

struct io_source {
    struct recording *recording;
    struct stream stream;
};

static struct error *plan(struct data_source *source)
{
    source->recording->plan.works_ahead |= !source->recording->plan.is_debugged;
    return NULL;
}

/* "read on pipe:[812]", or NULL if the thread is in no I/O call. */
static char *describe_call(pid_t pid, pid_t tid)
{
    struct procfs_call call;
    if (!procfs_read_call(pid, tid, &call))
        return NULL;
    const struct io_call_row *row = io_call_row(io_call_of_system_call((uint64_t)call.number));
    if (row->family == IO_FAMILY_UNKNOWN || !io_family_is_counted(row->family))
        return NULL;
    uint32_t code = io_descriptors_of(row->subject, call.arguments).descriptor;
    AUTO_FREE char *name = code < IO_FIRST_DESCRIPTOR || row->subject == IO_SUBJECT_PATH_AT
                               ? NULL
                               : descriptor_name_read(pid, tid, (int)(code - IO_FIRST_DESCRIPTOR));
    return name ? string_format("%s on %s", row->name, name) : string_copy(row->name);
}

/* These calls are past the place of their first probe, and one may be what the user looks for. */
static void note_calls_under_way(struct recording *recording)
{
    enum { MOST_NAMED = 3 };
    AUTO_ARRAY pid_array tids = {0};
    AUTO_BUFFER struct buffer calls = {0};
    size_t count = 0;
    procfs_list_threads(recording->target.pid, &tids);
    ARRAY_FOREACH(tid, &tids) {
        AUTO_FREE char *call = describe_call(recording->target.pid, *tid);
        if (call && count++ < MOST_NAMED)
            buffer_format(&calls, "%s%s (thread ID %d)", count > 1 ? ", " : "", call, *tid);
    }
    if (count == 0)
        return;
    if (count > MOST_NAMED)
        buffer_format(&calls, " and %zu more", count - MOST_NAMED);
    AUTO_FREE char *text =
        string_format("I/O calls that began before the tracing are not recorded: %s", calls.bytes);
    STREAM_WRITE(recording_stream(recording), warning, clock_now_ns(), .text = text);
}

static struct error *start(struct data_source *source)
{
    struct io_source *io = source->state;
    io->recording = source->recording;
    stream_init(&io->stream, source->recording->events);
    if (!source->recording->target.arguments)
        note_calls_under_way(source->recording);
    return NULL;
}

/* The library records these too, but only when a thread or a process starts or ends. */
static void write_totals(void *state)
{
    struct io_source *io = state;
    uint32_t pid_namespace = usage_pid_namespace();
    AUTO_BUFFER struct buffer text = {0};
    if (!io->recording || io->recording->are_probes_leaving)
        return;
    LIBRARY_FOREACH_SLOT(slot, io->recording->control) {
        struct record_io_totals totals = {.is_from_outside = true};
        struct control_own_reads own = slot->own_reads;
        pid_t tid = slot->tid;
        uint32_t process = slot->process;
        if (tid <= 0 || (slot->flags & (CONTROL_THREAD_EXITING | CONTROL_THREAD_EXECUTING)) ||
            !control_thread_is_visible(slot, pid_namespace) ||
            !procfs_read_text(&text, "/proc/%d/task/%d/io", slot->pid, tid) ||
            !io_totals_parse(text.bytes, own, &totals))
            continue;
        /* The time is read before the slot is checked, so that the record cannot follow the
         * thread's last one. */
        uint64_t now_ns = clock_now_ns();
        if (slot->tid != tid || slot->process != process ||
            (slot->flags & (CONTROL_THREAD_EXITING | CONTROL_THREAD_EXECUTING)))
            continue;
        stream_set_context(&io->stream, process, (uint32_t)tid);
        stream_write(&io->stream, RECORD_IO_TOTALS, now_ns, &totals);
    }
}

static void stop(void *state)
{
    stream_deinit(&((struct io_source *)state)->stream);
}

static const struct data_source_type io_source_type = {.kinds = DATA_IO,
                                                       .state_size = sizeof(struct io_source),
                                                       .plan = plan,
                                                       .start = start,
                                                       .flush = write_totals,
                                                       .stop = stop};
REGISTRY_ADD(recording_sources, io_source_type);
