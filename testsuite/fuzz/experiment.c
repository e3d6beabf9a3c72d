/* The reader, the model, and every report and export. The input is decoded into records, so that it
 * gets past the file's framing, and then says which bytes of the file to damage. */
#include "common/format/experiment.h"
#include "analyzer/export/export.h"
#include "analyzer/reports/report.h"
#include "commands/print/print.h"
#include "common/file.h"
#include "common/format/compaction.h"
#include "common/format/stream.h"
#include "testsuite/fuzz/fuzz.h"

#include <fcntl.h>
#include <unistd.h>

#define FOLDER "fuzz.er"

enum { STREAMS = 2, MOST_DAMAGE = 4 };

/* Mostly small, so that records refer to each other; sometimes extreme. */
static uint64_t read_number(struct cursor *in)
{
    uint64_t first = cursor_fixed(in, 1);
    if (first < 0xc0)
        return first % 8 << (first / 64 * 12);
    return first < 0xf0 ? (UINT64_MAX >> (first % 2)) - first % 3 : cursor_fixed(in, 8);
}

static void write_record(struct cursor *in, struct stream *streams, uint64_t *time_ns)
{
    static const char *const texts[] = {"", "a", "/none/b", "[vdso]", "\x1b\xff<;\",=\n", "00ff"};
    enum record_kind kind = cursor_fixed(in, 1) % RECORD_KIND_LIMIT;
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
    else if (codings[0] && kind != RECORD_CONTEXT)
        stream_write(stream, kind, *time_ns, fields);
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

static void print_everything(struct print_session *session, unsigned choice)
{
    static const char *const settings[] = {"printmode text", "printmode csv",   "printmode json",
                                           "external hide",  "sample_select 2", "thread_select 1",
                                           "focus a",        "time_select 0-1"};
    struct shell *shell = print_session_shell(session);
    error_destroy(shell_run_text(shell, "outfile /dev/null"));
    error_destroy(shell_run_text(shell, settings[choice % COUNT_OF(settings)]));
    REGISTRY_FOREACH(report, reports) {
        AUTO_FREE char *command =
            string_format("%s %s", (*report)->name, (*report)->argument ? "a" : "");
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
        error_destroy(compaction_finish(NULL, FOLDER, (struct compaction_visitor){0}));
    if (mode & 2)
        damage(&changes, FOLDER "/records", 0);
    else
        damage(&changes, FOLDER "/" EVENTS_FILE_NAME, mode & 128 ? 0 : EVENTS_FIRST_CHUNK);

    struct print_session *session = print_session_create("cache");
    AUTO_ERROR struct error *refusal = print_session_add(session, FOLDER);
    if (!refusal)
        print_everything(session, mode / 4);
    error_destroy(print_session_destroy(session));
    fuzz_require(folder_remove(FOLDER));
}

FUZZ_HARNESS("experiment", run);
