/* Heap tracing: its setting, what the library is told, and the resident size of each process. */
#include "collector/recording/library_control.h"
#include "collector/recording/recording.h"
#include "collector/recording/settings_parser.h"
#include "collector/recording/usage.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/symbols/symbols.h"
#include "common/units.h"

static struct error *parse_heaptrace(struct settings_parser *parser)
{
    enum { OFF, ON, SAMPLE };
    static const char *const names[] = {"off", "on", "sample", NULL};
    struct settings *settings = parser->settings;
    int choice;
    TRY(settings_take_choice(parser, names, &choice));
    if (choice == ON && settings->heap_sample_bytes)
        notifier_send(parser->notifier, NOTICE_PROGRESS,
                      "Heap tracing: every allocation, no longer a sample of them");
    settings_set_kind(settings, DATA_HEAP, choice != OFF);
    settings->heap_sample_bytes = 0;
    if (choice != SAMPLE)
        return NULL;
    AUTO_FREE char *text = NULL;
    TRY(settings_take_quantity(parser, "a size such as 512KB", &text));
    TRY(units_parse_size(text, 1, &settings->heap_sample_bytes));
    if (!settings->heap_sample_bytes)
        return error_format("the size must be above zero; `on` records every allocation");
    notifier_send(parser->notifier, NOTICE_PROGRESS, "Heap tracing: one allocation per %s",
                  units_format_size(settings->heap_sample_bytes).text);
    return NULL;
}

static void describe_heaptrace(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "heaptrace %s\n", settings_describe_kind(settings, DATA_HEAP));
    if (settings->heap_sample_bytes)
        buffer_format(out, "heaptrace sample %s\n",
                      units_format_size(settings->heap_sample_bytes).text);
}

static const struct setting_type heaptrace_setting = {
    "heaptrace",
    DATA_HEAP,
    parse_heaptrace,
    describe_heaptrace,
    .help = "heaptrace off|on             Every allocation and release\n"
            "heaptrace sample BYTES       One allocation per BYTES\n",
    .usage = "  -H on|off|BYTES       heap tracing: every allocation, or one per BYTES\n",
    .flags = {{"H", "off", "heaptrace off"},
              {"H", "on", "heaptrace on"},
              {"H", NULL, "heaptrace sample"}},
    .completions = {{"heaptrace", "on off sample"}}};
REGISTRY_ADD(kind_settings, heaptrace_setting);

static const uint64_t period_ns = 50 * NS_PER_MS;

struct resident {
    struct recording *recording;
    struct table recorded; /* by the number of a process: its bytes at the last look */
    bool is_paused;
};

/* `time_ns` is from before the process was seen to live, so its end is recorded later. */
static void look_at(struct resident *resident, struct table *seen, uint32_t process, pid_t pid,
                    uint64_t time_ns)
{
    if (table_find(seen, process))
        return;
    uint64_t bytes = *table_insert(seen, process) = usage_resident_bytes(pid);
    const uint64_t *recorded = table_find(&resident->recorded, process);
    if (!bytes || (recorded && *recorded == bytes))
        return;
    struct stream *stream = recording_stream(resident->recording);
    if (process)
        stream_set_context(stream, process, 0);
    STREAM_WRITE(stream, resident, time_ns, .bytes = bytes);
}

static void look(void *state)
{
    struct resident *resident = state;
    if (resident->is_paused)
        return;
    pid_t target = resident->recording->target.pid;
    uint32_t pid_namespace = usage_pid_namespace();
    uint64_t time_ns = clock_now_ns();
    struct table seen = {0};
    look_at(resident, &seen, 0, target, time_ns);
    LIBRARY_FOREACH_SLOT(slot, resident->recording->control)
        if (slot->tid > 0 && slot->pid != target && !(slot->flags & CONTROL_THREAD_EXITING) &&
            control_thread_is_visible(slot, pid_namespace))
            look_at(resident, &seen, slot->process, slot->pid, time_ns);
    table_deinit(&resident->recorded);
    resident->recorded = seen;
}

/* A debugger that is busy prefaulting or compacting would delay each of the target's signals. */
static struct error *plan(struct data_source *source)
{
    struct recording_plan *plan = &source->recording->plan;
    plan->works_ahead |= !source->recording->settings.heap_sample_bytes && !plan->is_debugged;
    return NULL;
}

static struct error *start(struct data_source *source)
{
    struct recording *recording = source->recording;
    struct control_settings *library = &recording->control->settings;
    library->heap_sample_bytes = recording->settings.heap_sample_bytes;
    library->features |= recording->plan.is_debugged ? CONTROL_RELEASE_STACKS : 0;
    if (recording->program.has_own_allocator)
        recording_warn(recording,
                       "%s defines its own malloc, which cannot be traced: the heap reports will "
                       "show only its mappings. Link it to the allocator as a shared library",
                       symbols_name(recording->program.symbols));
    ((struct resident *)source->state)->recording = recording;
    loop_add_timer(recording->loop, period_ns, look, source->state);
    return NULL;
}

static void set_state(void *state, bool paused, bool stopped UNUSED)
{
    ((struct resident *)state)->is_paused = paused;
}

static void stop(void *state)
{
    table_deinit(&((struct resident *)state)->recorded);
}

static const struct data_source_type heap_source = {.kinds = DATA_HEAP,
                                                    .state_size = sizeof(struct resident),
                                                    .plan = plan,
                                                    .start = start,
                                                    .set_state = set_state,
                                                    .stop = stop};
REGISTRY_ADD(recording_sources, heap_source);
