#include "common/clock.h"
#include "common/file.h"
#include "common/format/columns.h"
#include "common/format/compaction.h"
#include "common/format/experiment.h"
#include "common/format/stream.h"
#include "common/units.h"
#include "testsuite/unit/unit.h"

#include <unistd.h>

enum { STREAMS = 3, EVENTS = 30000 };

static const struct compaction_visitor no_visitor;

/* An event with fields on either side of what a packed record holds. Threads take turns
 * of several events, and every thread's node 2 is a frame of its own. */
static struct heap_record next_event(uint64_t *seed, const struct heap_record *last)
{
    static const int64_t steps[] = {0,        8,        -16,       4096,      1,         -3,
                                    0x7ffff8, 0x800000, -0x800000, -0x800008, INT64_MIN, INT64_MAX};
    static const uint64_t sizes[] = {0, 1, 100, 4095, 4096, UINT64_MAX}, gaps[] = {1, 9, 511, 512};
    struct heap_record event = {.process = 1, .is_release = unit_random(seed) % 2};
    event.tid = unit_random(seed) % 16 ? last->tid : unit_random(seed) % STREAMS;
    event.time_ns = last->time_ns + gaps[unit_random(seed) % COUNT_OF(gaps)];
    event.address =
        last->address + steps[unit_random(seed) % (unit_random(seed) % 4 ? 4 : COUNT_OF(steps))];
    event.size = event.is_release ? 0 : sizes[unit_random(seed) % COUNT_OF(sizes)];
    event.stack = unit_random(seed) % 8 < (event.is_release ? 1U : 7U) ? NODE_FIRST + event.tid : 0;
    return event;
}

struct writer {
    struct stream streams[STREAMS];
    struct heap_record last;
    uint64_t seed;
};

static void start_writer(struct writer *writer, const char *folder)
{
    struct events_header *events;
    ASSERT_OK(folder_create(folder, 0700));
    ASSERT_OK(experiment_create_events(folder, 0, &events));
    *writer = (struct writer){.last.time_ns = STREAMS, .seed = 3};
    for (uint32_t tid = 0; tid < STREAMS; tid++) {
        stream_init(&writer->streams[tid], events);
        stream_set_context(&writer->streams[tid], 1, tid);
        stream_write_frame(&writer->streams[tid], tid, NODE_ROOT, tid);
    }
}

static void write_events(struct writer *writer, size_t count)
{
    while (count--) {
        struct heap_record event = writer->last = next_event(&writer->seed, &writer->last);
        stream_write_heap_event(&writer->streams[event.tid], event.is_release, event.time_ns,
                                event.stack ? NODE_FIRST : NODE_ROOT, event.address, event.size);
    }
}

static void assert_events(const char *folder)
{
    AUTO_READER struct reader *reader = NULL;
    ASSERT_OK(reader_open(folder, &reader));
    struct heap_record expected = {.time_ns = STREAMS}, batch[50];
    const struct record *other;
    uint64_t seed = 3;
    size_t total = 0, count;
    do {
        count = reader_next_heap_records(reader, batch, COUNT_OF(batch), &other);
        for (const struct heap_record *event = batch; event < batch + count; event++, total++) {
            expected = next_event(&seed, &expected);
            if (memcmp(event, &expected, offsetof(struct heap_record, is_release) + 1) != 0)
                ck_abort_msg("event %zu differs", total);
        }
    } while (other || count == COUNT_OF(batch));
    ck_assert_uint_eq(total, EVENTS);
}

START_TEST(heap_events_survive_both_forms)
{
    struct writer writer;
    start_writer(&writer, "a");
    write_events(&writer, EVENTS);
    assert_events("a");
    ASSERT_OK(compaction_finish(NULL, "a", no_visitor));
    assert_events("a");
}

static void count_record(void *count, UNUSED const struct record *record)
{
    ++*(size_t *)count;
}

/* Writes the same events to two experiments, and compacts one of them meanwhile. Returns how many
 * times its first records were read. */
static size_t compare_early_with_late(bool has_straggler)
{
    struct writer writers[2];
    struct compaction *compaction;
    size_t visits = 0;
    struct compaction_visitor visitor = {count_record, &visits};
    start_writer(&writers[0], "early");
    start_writer(&writers[1], "late");
    write_events(&writers[1], EVENTS);
    ASSERT_OK(compaction_begin("early", &compaction));
    for (int slice = 0; slice < 100; slice++) {
        write_events(&writers[0], EVENTS / 100);
        ASSERT_OK(compaction_advance(compaction, writers[0].last.time_ns - 3000, 0, visitor));
    }
    ck_assert_uint_eq(visits, STREAMS);
    for (size_t i = 0; has_straggler && i < COUNT_OF(writers); i++) {
        struct stream stream;
        stream_init(&stream, writers[i].streams[0].events);
        stream_write_release(&stream, 5000, NODE_ROOT, 8);
    }
    ASSERT_OK(compaction_finish(compaction, "early", visitor));
    ASSERT_OK(compaction_finish(NULL, "late", no_visitor));
    AUTO_BUFFER struct buffer early = {0}, late = {0};
    ASSERT_OK(file_read("early/" COLUMNS_FILE_NAME, MEGABYTE, &early));
    ASSERT_OK(file_read("late/" COLUMNS_FILE_NAME, MEGABYTE, &late));
    ck_assert(early.size == late.size && memcmp(early.bytes, late.bytes, late.size) == 0);
    return visits / STREAMS;
}

START_TEST(compacting_early_gives_the_same_file)
{
    ck_assert_uint_eq(compare_early_with_late(false), 1);
}

START_TEST(a_late_record_makes_compaction_start_again)
{
    ck_assert_uint_eq(compare_early_with_late(true), 2);
}

START_TEST(an_abandoned_compaction_leaves_the_events_alone)
{
    struct writer writer;
    struct compaction *compaction;
    start_writer(&writer, "a");
    write_events(&writer, EVENTS);
    ASSERT_OK(compaction_begin("a", &compaction));
    ASSERT_OK(compaction_advance(compaction, UINT64_MAX, 0, no_visitor));
    assert_events("a");
    compaction_abandon(compaction);
    ck_assert_int_ne(access("a/" COLUMNS_FILE_NAME ".part", F_OK), 0);
    assert_events("a");
}

static long count_reads(void)
{
    AUTO_BUFFER struct buffer text = {0};
    error_destroy(file_read("/proc/self/io", KILOBYTE, &text));
    const char *line = strstr(buffer_string(&text), "syscr:");
    return line ? strtol(line + strlen("syscr:"), NULL, 10) : 0;
}

START_TEST(a_chunk_that_was_seen_unfinished_is_not_searched_for_ever)
{
    enum { CHUNKS = 20, PAGES = 64 };
    struct writer writer;
    AUTO_READER struct reader *reader = NULL;
    start_writer(&writer, "a");
    ASSERT_OK(reader_open("a", &reader));
    for (int i = 0; i < CHUNKS; i++) {
        struct chunk_header *chunk = events_new_chunk(writer.streams[0].events, NULL, STREAMS + 1,
                                                      1, PAGES * EVENTS_PAGE, false);
        uint64_t mark = atomic_exchange(&chunk->mark, 0);
        reader_refresh(reader);
        chunk->mark = mark;
    }
    reader_refresh(reader);
    long before = count_reads();
    reader_refresh(reader);
    ck_assert_int_lt(count_reads() - before, PAGES);
}

START_TEST(looking_at_many_idle_streams_takes_a_small_share_of_the_time)
{
    struct writer writer;
    struct compaction *compaction;
    start_writer(&writer, "a");
    for (int i = 0; i < 1000; i++) {
        struct stream stream;
        stream_init(&stream, writer.streams[0].events);
        stream_write_release(&stream, 10, NODE_ROOT, 8);
        stream_deinit(&stream);
    }
    ASSERT_OK(compaction_begin("a", &compaction));
    ck_assert(compaction_is_due(compaction));
    uint64_t start_ns = clock_now_ns();
    ASSERT_OK(compaction_advance(compaction, 0, UINT64_MAX, no_visitor));
    /* No machine looks at a stream in less than 100 ns. */
    ck_assert(!compaction_is_due(compaction) || clock_now_ns() - start_ns > 2 * NS_PER_MS);
    compaction_abandon(compaction);
}

UNIT_SUITE(compaction, heap_events_survive_both_forms,
           a_chunk_that_was_seen_unfinished_is_not_searched_for_ever,
           looking_at_many_idle_streams_takes_a_small_share_of_the_time,
           compacting_early_gives_the_same_file, a_late_record_makes_compaction_start_again,
           an_abandoned_compaction_leaves_the_events_alone);
