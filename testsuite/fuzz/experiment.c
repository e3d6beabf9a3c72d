/* The reader, the model, and every report and export. The input is decoded into records, so that it
 * gets past the file's framing, and then says which bytes of the file to damage. */
#include "common/format/experiment.h"
#include "analyzer/export/export.h"
#include "analyzer/reports/report.h"
#include "commands/print/interpreter.h"
#include "common/file.h"
#include "common/format/compaction.h"
#include "common/format/stream.h"
#include "testsuite/fuzz/fuzz.h"

#include <fcntl.h>
#include <unistd.h>

#define FOLDER "fuzz.er"

#define PROGRAM FUZZ_EXAMPLE "program"

enum { STREAMS = 2, MOST_DAMAGE = 4, PROGRAM_CODE = 0x1100, PROGRAM_END = 0x5000 };

/* Mostly small, so that records refer to each other; sometimes extreme. */
static uint64_t read_number(struct cursor *in)
{
    uint64_t first = cursor_fixed(in, 1);
    if (first < 0xc0)
        return first % 8 << (first / 64 * 12);
    return first < 0xf0 ? (UINT64_MAX >> (first % 2)) - first % 3 : cursor_fixed(in, 8);
}

static enum record_kind read_kind(struct cursor *in)
{
    enum record_kind kind = 0;
    for (uint64_t steps = cursor_fixed(in, 1) + 1; steps;) {
        kind = (kind + 1) % RECORD_KIND_LIMIT;
        steps -= record_layouts[kind].codings[0] && kind != RECORD_CONTEXT;
    }
    return kind;
}

static void write_record(struct cursor *in, struct stream *streams, uint64_t *time_ns)
{
    static const char *const texts[] = {"", "a", "/none/b", "[vdso]", "\x1b\xff<;\",=\n", "00ff"};
    enum record_kind kind = read_kind(in);
    const char *codings = record_layouts[kind].codings;
    uint64_t context = cursor_fixed(in, 1);
    struct stream *stream = &streams[context % STREAMS];
    union record_field fields[RECORD_FIELD_LIMIT] = {{0}};
    *time_ns += read_number(in);
    for (size_t i = 0; codings[i]; i++) {
        if (codings[i] == FIELD_DERIVED)
            continue;
        uint64_t number = fields[i].number = read_number(in);
        if (codings[i] == FIELD_TEXT)
            fields[i].pointer = texts[number % COUNT_OF(texts)];
        else if (codings[i] == FIELD_STACK || codings[i] == FIELD_PARENT)
            fields[i].number %= stream->state.next_node;
        else if (codings[i] == FIELD_BYTES && (fields[i].pointer = cursor_bytes(in, number % 64)))
            fields[i + 1].number = number % 64;
    }
    stream_set_context(stream, context / 2 % 4, context / 8 % 4);
    if (kind == RECORD_FRAME)
        stream_write_frame(stream, *time_ns, (uint32_t)fields[0].number, fields[1].number);
    else if ((kind == RECORD_ALLOCATION || kind == RECORD_RELEASE) && context & 32)
        stream_write_heap_event(stream, kind == RECORD_RELEASE, *time_ns,
                                (uint32_t)fields[0].number, fields[1].number, fields[2].number);
    else
        stream_write(stream, kind, *time_ns, fields);
}

/* Gives the first contexts a process, and stacks in a program with debug information. */
static void write_process(struct stream *stream, uint32_t process, uint64_t time_ns)
{
    stream_set_context(stream, process, process);
    STREAM_WRITE(stream, process_start, time_ns, .pid = process, .path = PROGRAM);
    STREAM_WRITE(stream, object_load, time_ns, .end = PROGRAM_END, .path = PROGRAM);
    uint32_t node = NODE_ROOT;
    for (uint64_t i = 0; i < 4; i++)
        node = stream_write_frame(stream, time_ns, node, PROGRAM_CODE + i * 0xa0);
}

static void write_experiment(struct cursor *in)
{
    struct events_header *events;
    struct stream streams[STREAMS];
    uint64_t time_ns = 1000;
    fuzz_require(folder_create(FOLDER, 0700));
    fuzz_require(experiment_create_events(FOLDER, 1 << 20, &events));
    for (size_t i = 0; i < STREAMS; i++)
        stream_init(&streams[i], events);
    STREAM_WRITE(&streams[0], experiment, time_ns, .contents = ~cursor_fixed(in, 2),
                 .clock_interval_ns = 1000, .cpu_count = 2, .heap_sample_bytes = read_number(in));
    for (uint32_t i = 0, count = cursor_fixed(in, 1) % 4; i < count; i++)
        write_process(&streams[i % STREAMS], i + 1, time_ns);
    while (cursor_left(in))
        write_record(in, streams, &time_ns);
    for (size_t i = 0; i < STREAMS; i++)
        stream_deinit(&streams[i]);
    events_unmap(events, EVENTS_PAGE);
}

static void damage(struct cursor *in, const char *path, uint64_t start)
{
    AUTO_CLOSE int file = open(path, O_WRONLY);
    while (file >= 0 && cursor_left(in)) {
        off_t offset = (off_t)(start + cursor_fixed(in, 1));
        uint8_t byte = (uint8_t)cursor_fixed(in, 1);
        if (pwrite(file, &byte, 1, offset) != 1)
            abort();
    }
}

/* Damage to compressed bytes seldom gets past zstd, so columns can be damaged on their way in. Each
 * change is two bytes: how many columns to let pass and a place in the next; and the new value. */
static struct cursor column_changes;
static unsigned passed_columns;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
size_t __real_ZSTD_compress2(void *compressor, void *out, size_t room, uint8_t *column,
                             size_t size);

size_t __wrap_ZSTD_compress2(void *compressor, void *out, size_t room, uint8_t *column, size_t size)
{
    if (cursor_left(&column_changes) >= 2 && passed_columns++ == column_changes.next[0] % 64) {
        size_t place = cursor_fixed(&column_changes, 1) / 64 * size / 4;
        column[place] = (uint8_t)cursor_fixed(&column_changes, 1);
        passed_columns = 0;
    }
    return __real_ZSTD_compress2(compressor, out, room, column, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void close_and_damage(struct cursor *changes, bool before_compression)
{
    column_changes = cursor_part(changes, before_compression ? cursor_left(changes) : 0);
    passed_columns = 0;
    error_destroy(compaction_finish(NULL, FOLDER, (struct compaction_visitor){0}));
    damage(changes, FOLDER "/records", 0);
}

static void print_everything(struct print_interpreter *interpreter, unsigned choice)
{
    static const char *const settings[] = {"printmode text", "printmode csv",   "printmode json",
                                           "external hide",  "sample_select 2", "thread_select 1",
                                           "focus main",     "time_select 0-1"};
    struct shell *shell = print_interpreter_shell(interpreter);
    error_destroy(shell_run_text(shell, "outfile /dev/null"));
    error_destroy(shell_run_text(shell, settings[choice % COUNT_OF(settings)]));
    REGISTRY_FOREACH(report, reports) {
        AUTO_FREE char *command =
            string_format("%s %s", (*report)->name, (*report)->argument ? "main" : "");
        error_destroy(shell_run_text(shell, command));
    }
    REGISTRY_FOREACH(exporter, exporters) {
        AUTO_FREE char *command =
            string_format("export %s " FOLDER "/%s.er", (*exporter)->name, (*exporter)->name);
        error_destroy(shell_run_text(shell, command));
    }
}

static void run(const uint8_t *bytes, size_t size)
{
    struct cursor in = cursor_over(bytes, size);
    unsigned mode = (unsigned)cursor_fixed(&in, 1);
    struct cursor changes = cursor_part(&in, mode & 1 ? 2 * (mode / 32 % MOST_DAMAGE + 1) : 0);
    write_experiment(&in);
    if (mode & 2)
        close_and_damage(&changes, mode & 128);
    else
        damage(&changes, FOLDER "/" EVENTS_FILE_NAME, mode & 128 ? 0 : EVENTS_FIRST_CHUNK);

    CLEANUP(view_deinit) struct view view;
    view_init(&view, "cache");
    struct print_interpreter *interpreter = print_interpreter_create(&view);
    AUTO_ERROR struct error *refusal = view_add_experiment(&view, FOLDER);
    if (!refusal)
        print_everything(interpreter, mode / 4);
    error_destroy(print_interpreter_destroy(interpreter));
}

FUZZ_CONFINED_HARNESS("experiment", run);
