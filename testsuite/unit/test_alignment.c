#include "analyzer/model/alignment.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/format/data_kinds.h"
#include "common/format/experiment.h"
#include "common/format/mpi.h"
#include "common/format/stream.h"
#include "testsuite/unit/unit.h"

enum { LATENCY_NS = 2000, ROUNDS = 10 };

#define TRUE_OFFSET_NS (500 * NS_PER_S)

/* One side of a ping-pong. The host's clock is `ahead_ns` ahead, and its date `wrong_ns` off. */
static void write_rank(const char *folder, uint64_t rank, const char *clock, uint64_t ahead_ns,
                       int64_t wrong_ns)
{
    struct events_header *events;
    struct stream stream;
    ASSERT_OK(folder_create(folder, 0700));
    ASSERT_OK(experiment_create_events(folder, 0, &events));
    stream_init(&stream, events);
    uint64_t now_ns = NS_PER_S + ahead_ns;
    STREAM_WRITE(&stream, experiment, now_ns, .contents = DATA_MPI, .clock = clock,
                 .realtime_ns = 1000 * NS_PER_S + wrong_ns);
    STREAM_WRITE(&stream, mpi_rank, now_ns, .rank = rank, .rank_count = 2);
    for (uint64_t turn = 0; turn < ROUNDS; turn++, now_ns += LATENCY_NS) {
        if (turn % 2 == rank)
            STREAM_WRITE(&stream, mpi_call, now_ns, .function = FUNCTION_Send, .start_ns = now_ns,
                         .destination = 2 - rank);
        else
            STREAM_WRITE(&stream, mpi_call, now_ns + LATENCY_NS, .function = FUNCTION_Recv,
                         .start_ns = now_ns, .source = 2 - rank);
    }
}

static int64_t second_offset_ns(void)
{
    int64_t offsets_ns[2];
    ASSERT_OK(alignment_find_offsets((const char *[]){"first", "second"}, 2, offsets_ns));
    ck_assert_int_eq(offsets_ns[0], 0);
    return offsets_ns[1];
}

START_TEST(right_dates_align_exactly)
{
    write_rank("first", 0, "one", 0, 0);
    write_rank("second", 1, "another", TRUE_OFFSET_NS, 0);
    ck_assert_int_eq(second_offset_ns(), -TRUE_OFFSET_NS);
}

START_TEST(messages_correct_a_date_that_is_behind)
{
    write_rank("first", 0, "one", 0, 0);
    write_rank("second", 1, "another", TRUE_OFFSET_NS, -3 * NS_PER_S);
    ck_assert_int_le(llabs(second_offset_ns() + (int64_t)TRUE_OFFSET_NS), LATENCY_NS);
}

START_TEST(messages_correct_a_date_that_is_ahead)
{
    write_rank("first", 0, "one", 0, 0);
    write_rank("second", 1, "another", TRUE_OFFSET_NS, 3 * NS_PER_S);
    ck_assert_int_le(llabs(second_offset_ns() + (int64_t)TRUE_OFFSET_NS), LATENCY_NS);
}

START_TEST(one_clock_is_left_alone_when_the_date_is_set)
{
    write_rank("first", 0, "one", 0, 0);
    write_rank("second", 1, "one", 0, 3 * NS_PER_S);
    ck_assert_int_eq(second_offset_ns(), 0);
}

UNIT_SUITE(alignment, right_dates_align_exactly, messages_correct_a_date_that_is_behind,
           messages_correct_a_date_that_is_ahead, one_clock_is_left_alone_when_the_date_is_set);
