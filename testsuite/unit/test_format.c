#include "common/file.h"
#include "common/format/columns.h"
#include "common/format/compaction.h"
#include "common/format/experiment.h"
#include "common/format/stack_table.h"
#include "common/table.h"
#include "common/units.h"
#include "testsuite/unit/unit.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STREAMS = 5, MOST_FRAMES = 100 };

static struct events_header *create(uint64_t limit_bytes)
{
    struct events_header *events;
    ASSERT_OK(experiment_create_events(".", limit_bytes, &events));
    return events;
}

static struct reader *open_reader(void)
{
    struct reader *reader;
    ASSERT_OK(reader_open(".", &reader));
    return reader;
}

static size_t count_records(struct reader *reader, enum record_kind kind)
{
    size_t count = 0;
    for (const struct record *record; (record = reader_next(reader));)
        count += record->kind == kind;
    return count;
}

/* Any record but those that the reader itself acts on, with numbers of every length. */
static struct record random_record(uint64_t *seed, uint64_t time_ns)
{
    static const char text[] = "some text of which each record takes a tail, short or long, and "
                               "which is long enough that a length no longer fits in one byte";
    struct record record = {.process = 1 + unit_random(seed) % 2, .time_ns = time_ns};
    record.tid = unit_random(seed) % 3;
    do
        record.kind = unit_random(seed) % RECORD_KIND_LIMIT;
    while (!record_layouts[record.kind].codings[0] || record.kind == RECORD_CONTEXT ||
           record.kind == RECORD_FRAME || record.kind == RECORD_PROCESS);
    const char *codings = record_layouts[record.kind].codings;
    for (size_t i = 0; codings[i]; i++) {
        uint64_t number = unit_random(seed);
        if (codings[i] == FIELD_TEXT || codings[i] == FIELD_BYTES)
            record.fields[i].pointer = text + number % sizeof text;
        else if (codings[i] == FIELD_DERIVED)
            record.fields[i].number = strlen(record.fields[i - 1].pointer);
        else
            record.fields[i].number = number >> (codings[i] == FIELD_STACK ? 63 : number % 64);
    }
    return record;
}

static bool are_equal(const struct record *a, const struct record *b)
{
    bool equal = a->kind == b->kind && a->time_ns == b->time_ns && a->process == b->process &&
                 a->tid == b->tid;
    const char *codings = record_layouts[a->kind].codings;
    for (size_t i = 0; equal && codings[i]; i++) {
        const union record_field *x = &a->fields[i], *y = &b->fields[i];
        if (codings[i] == FIELD_TEXT)
            equal = strcmp(x->pointer, y->pointer) == 0;
        else if (codings[i] == FIELD_BYTES)
            equal = x[1].number == y[1].number && memcmp(x->pointer, y->pointer, x[1].number) == 0;
        else
            equal = x->number == y->number;
    }
    return equal;
}

static void write_random(size_t count)
{
    struct events_header *events = create(0);
    struct stream streams[STREAMS];
    uint64_t seed = 7;
    for (size_t i = 0; i < STREAMS; i++)
        stream_init(&streams[i], events);
    for (size_t i = 0; i < count; i++) {
        struct record record = random_record(&seed, (i + 1) * 1000);
        struct stream *stream = &streams[hash_number(i) % STREAMS];
        stream_set_context(stream, record.process, record.tid);
        stream_write(stream, record.kind, record.time_ns, record.fields);
    }
}

/* How many records the reader gives; each is the next that write_random wrote. */
static size_t read_random(struct reader *reader)
{
    uint64_t seed = 7;
    size_t count = 0;
    for (const struct record *record; (record = reader_next(reader));) {
        struct record expected = random_record(&seed, ++count * 1000);
        if (!are_equal(record, &expected))
            ck_abort_msg("record %zu, of kind %d, differs", count, expected.kind);
    }
    return count;
}

START_TEST(every_kind_survives_both_forms)
{
    write_random(50000);
    AUTO_READER struct reader *live = open_reader();
    ck_assert_uint_eq(read_random(live), 50000);
    ASSERT_OK(compaction_finish(NULL, ".", (struct compaction_visitor){0}));
    ck_assert_int_ne(access(EVENTS_FILE_NAME, F_OK), 0);
    AUTO_READER struct reader *closed = open_reader(), *again = reader_replay(live);
    ck_assert_uint_eq(read_random(closed), 50000);
    ck_assert_uint_eq(read_random(again), 50000);
    ck_assert(!reader_status(closed)->is_open && !reader_status(closed)->damage);
}

START_TEST(a_closed_file_cut_at_any_byte_gives_what_came_before)
{
    write_random(130);
    ASSERT_OK(compaction_finish(NULL, ".", (struct compaction_visitor){0}));
    struct stat status;
    ck_assert_int_eq(stat(COLUMNS_FILE_NAME, &status), 0);
    size_t last_count = 130;
    for (off_t size = status.st_size - 1; size >= 0; size -= size > 100 ? 13 : 1) {
        ck_assert_int_eq(truncate(COLUMNS_FILE_NAME, size), 0);
        AUTO_READER struct reader *reader = open_reader();
        size_t count = read_random(reader);
        ck_assert(reader_status(reader)->damage && count <= last_count && count + 64 >= last_count);
        last_count = count;
    }
    ck_assert_uint_eq(last_count, 0);
}

START_TEST(an_open_file_cut_short_gives_what_came_before)
{
    struct stream stream;
    stream_init(&stream, create(0));
    for (uint64_t i = 0; i < 100; i++)
        stream_write_release(&stream, i, NODE_ROOT, 8 * i);
    for (size_t whole = 100; whole--;) {
        off_t size = EVENTS_FIRST_CHUNK + sizeof(struct chunk_header) + 6 + 4 * whole + whole % 4;
        ck_assert_int_eq(truncate(EVENTS_FILE_NAME, size), 0);
        AUTO_READER struct reader *reader = open_reader();
        ck_assert_uint_eq(count_records(reader, RECORD_RELEASE), whole);
        ck_assert_ptr_nonnull(reader_status(reader)->damage);
    }
}

START_TEST(a_reader_continues_as_the_file_grows)
{
    struct stream first, second;
    struct events_header *events = create(0);
    stream_init(&first, events);
    stream_init(&second, events);
    AUTO_READER struct reader *reader = open_reader();
    for (size_t round = 1; round < 100000; round *= 3) {
        for (size_t i = 0; i < round; i++)
            stream_write_allocation(i % 4 ? &second : &first, i, NODE_ROOT, i << 20, i);
        ck_assert_ptr_null(reader_next(reader));
        reader_refresh(reader);
        ck_assert_uint_eq(count_records(reader, RECORD_ALLOCATION), round);
    }
}

static void assert_stacks(const uint64_t *expected, size_t count)
{
    struct record_frame frames[MOST_FRAMES] = {{0}};
    AUTO_READER struct reader *reader = open_reader();
    for (const struct record *record; (record = reader_next(reader));) {
        if (record->kind == RECORD_FRAME) {
            frames[record->frame.node] = record->frame;
            continue;
        }
        uint64_t digits = 0, node = record_stack(record);
        for (; node >= NODE_FIRST; node = frames[node].parent)
            digits = digits * 10 + frames[node].address;
        ck_assert_uint_gt(count--, 0);
        ck_assert_uint_eq(digits * 10 + node, *expected++);
    }
    ck_assert_uint_eq(count, 0);
}

START_TEST(stacks_of_several_streams_get_one_numbering)
{
    struct events_header *events = create(0);
    struct stream streams[2];
    struct stack_table tables[2] = {{0}};
    const uint64_t stacks[][3] = {{1, 2, 3}, {4, 5, 6}, {7, 2, 3}, {4, 5, 6}, {1, 2, 3}};
    stream_init(&streams[0], events);
    stream_init(&streams[1], events);
    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        uint32_t node =
            stack_table_intern(&tables[i % 2], &streams[i % 2], i, stacks[i], 3, i == 3);
        STREAM_WRITE(&streams[i % 2], clock, i, .stack = node);
    }
    ck_assert_uint_eq(tables[0].count, 4);
    const uint64_t expected[] = {1230, 4560, 7230, 4561, 1230};
    assert_stacks(expected, COUNT_OF(expected));
    ASSERT_OK(compaction_finish(NULL, ".", (struct compaction_visitor){0}));
    assert_stacks(expected, COUNT_OF(expected));
}

START_TEST(events_stop_at_the_limit_and_samples_go_on)
{
    struct stream stream;
    stream_init(&stream, create(MEGABYTE));
    for (uint64_t i = 0; i < 400000; i++)
        stream_write_release(&stream, i, NODE_ROOT, 8 * i);
    for (uint64_t i = 0; i < 1000; i++)
        STREAM_WRITE(&stream, sample, 400000 + i, .label = "after the limit");
    ASSERT_OK(compaction_finish(NULL, ".", (struct compaction_visitor){0}));
    AUTO_READER struct reader *reader = open_reader();
    size_t kept = count_records(reader, RECORD_RELEASE);
    ck_assert(kept * 4 <= MEGABYTE && kept * 4 > MEGABYTE * 95 / 100);
    ck_assert_int_eq(reader_status(reader)->halt, HALT_LIMIT);
    ck_assert_uint_eq(reader_status(reader)->events_dropped, 400000 - kept);
    AUTO_READER struct reader *again = reader_replay(reader);
    ck_assert_uint_eq(count_records(again, RECORD_SAMPLE), 1000);
}

START_TEST(a_chunk_that_was_claimed_but_never_written_is_passed_over)
{
    struct stream stream;
    struct events_header *events = create(0);
    events->next_chunk += 100 * MEGABYTE;
    stream_init(&stream, events);
    STREAM_WRITE(&stream, clock, 1, .cpu_ns = 1);
    AUTO_READER struct reader *reader = open_reader();
    ck_assert_uint_eq(count_records(reader, RECORD_CLOCK), 1);
    ck_assert_ptr_null(reader_status(reader)->damage);
}

START_TEST(a_writer_keeps_out_of_what_is_being_cleared)
{
    struct stream stream;
    struct events_header *events = create(0);
    stream_init(&stream, events);
    events->clearing_at = EVENTS_FIRST_CHUNK;
    STREAM_WRITE(&stream, clock, 1, .cpu_ns = 1);
    ck_assert_uint_eq(stream.chunk->mark - CHUNK_MAGIC, EVENTS_FIRST_CHUNK + EVENTS_CLEARING_SIZE);

    AUTO_CLOSE int descriptor = open(EVENTS_FILE_NAME, O_WRONLY);
    experiment_clear_ahead(events, descriptor, EVENTS_FIRST_CHUNK + EVENTS_CLEARING_SIZE);
    AUTO_READER struct reader *reader = open_reader();
    ck_assert_uint_eq(count_records(reader, RECORD_CLOCK), 1);
}

START_TEST(an_image_announced_twice_is_one_process)
{
    struct stream stream;
    stream_init(&stream, create(0));
    for (uint32_t number = 1; number <= 3; number++) {
        stream_set_context(&stream, number, 77);
        STREAM_WRITE(&stream, process_start, number, .pid = 77, .parent = number - 1,
                     .is_from_outside = number == 1);
        STREAM_WRITE(&stream, clock, number, .cpu_ns = 1);
    }
    stream_set_context(&stream, 0, 77);
    STREAM_WRITE(&stream, sample, 4, .label = NULL);
    AUTO_READER struct reader *reader = open_reader();
    AUTO_BUFFER struct buffer seen = {0};
    for (const struct record *record; (record = reader_next(reader));)
        if (record->kind == RECORD_PROCESS)
            buffer_format(&seen, "(%u of %d)", record->process, (int)record->process_start.parent);
        else
            buffer_format(&seen, "%u", record->process);
    ck_assert_str_eq(seen.bytes, "(1 of 0)11(3 of 1)33");
}

START_TEST(unknown_kinds_and_fields_are_skipped)
{
    struct stream stream;
    stream_init(&stream, create(0));
    uint8_t *out = stream_begin_event(&stream, RECORD_KIND_LIMIT - 1, 10);
    stream_end_event(&stream, coding_put_number(out, 12345));
    out = stream_begin_event(&stream, RECORD_RESIDENT, 20);
    stream_end_event(&stream, coding_put_number(coding_put_number(out, 5), 6));
    stream_end_event(&stream, stream_begin_event(&stream, RECORD_LOSS, 30));
    AUTO_READER struct reader *reader = open_reader();
    const struct record *record = reader_next(reader);
    ck_assert(record->time_ns == 20 && record->resident.bytes == 5);
    record = reader_next(reader);
    ck_assert(record->time_ns == 30 && record->loss.count == 0 && !*record->loss.what);
    ck_assert_ptr_null(reader_next(reader));
}

START_TEST(a_newer_major_version_is_refused_by_name)
{
    struct reader *reader;
    ASSERT_FAILS(reader_open(".", &reader), "not a cdbx experiment");
    struct events_header *header = create(0);
    header->format.major = 2;
    header->format.minor = 7;
    ASSERT_FAILS(reader_open(".", &reader), "format version 2.7");
}

UNIT_SUITE(format, every_kind_survives_both_forms,
           a_closed_file_cut_at_any_byte_gives_what_came_before,
           an_open_file_cut_short_gives_what_came_before, a_reader_continues_as_the_file_grows,
           stacks_of_several_streams_get_one_numbering, events_stop_at_the_limit_and_samples_go_on,
           a_chunk_that_was_claimed_but_never_written_is_passed_over,
           a_writer_keeps_out_of_what_is_being_cleared, an_image_announced_twice_is_one_process,
           unknown_kinds_and_fields_are_skipped, a_newer_major_version_is_refused_by_name);
