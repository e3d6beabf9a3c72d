#include "common/clock.h"
#include "common/cursor.h"
#include "common/file.h"
#include "common/table.h"
#include "common/text.h"
#include "common/units.h"
#include "testsuite/unit/unit.h"

START_TEST(table_agrees_with_a_plain_array)
{
    enum { KEYS = 500 };
    uint64_t expected[KEYS] = {0}, seed = 1;
    CLEANUP(table_deinit) struct table table = {0};
    for (uint64_t step = 1; step < 20000; step++) {
        uint64_t key = unit_random(&seed) % KEYS, removed = 0;
        if (unit_random(&seed) % 2) {
            ck_assert_uint_eq(*table_insert(&table, key), expected[key]);
            *table_find(&table, key) = expected[key] = step;
        } else {
            ck_assert(table_remove(&table, key, &removed) == (expected[key] != 0));
            ck_assert_uint_eq(removed, expected[key]);
            expected[key] = 0;
        }
    }
}

START_TEST(cursor_stops_at_the_end)
{
    struct cursor in = cursor_over("\xe5\x8e\x26\x7f\x80", 5);
    ck_assert_uint_eq(cursor_varint(&in), 624485);
    ck_assert_int_eq(cursor_signed_varint(&in), -1);
    ck_assert(!in.failed);
    ck_assert_uint_eq(cursor_varint(&in), 0);
    ck_assert(in.failed);
}

START_TEST(times_and_sizes_take_units_in_either_case)
{
    uint64_t value;
    ASSERT_OK(units_parse_time("1.5m", NS_PER_MS, NS_PER_MS, &value));
    ck_assert_str_eq(units_format_time(value).text, "1.5 ms");
    ASSERT_OK(units_parse_time("2MIN", 0, 0, &value));
    ck_assert_uint_eq(value, 120 * NS_PER_S);
    ASSERT_OK(units_parse_size(".5gb", 1, &value));
    ck_assert_str_eq(units_format_size(value).text, "512 MB");
    ASSERT_FAILS(units_parse_time("10", 0, 0, &value), "not a time");
    ASSERT_FAILS(units_parse_size("-1", 1, &value), "not a size");
    ASSERT_FAILS(units_parse_size("99999999999TB", 1, &value), "too large");
    ASSERT_FAILS(units_parse_count("99999999999999999999", 0, UINT64_MAX, &value), "too large");
}

START_TEST(safe_text_keeps_letters_and_escapes_controls)
{
    AUTO_FREE char *safe = text_safe("größe\x1b[2J\xff\xc2\x9b");
    ck_assert_str_eq(safe, "größe\\x1b[2J\\xff\\xc2\\x9b");
    ck_assert_uint_eq(text_width("größe 幅"), 8);
}

START_TEST(lines_read_alike_however_they_were_saved)
{
    FILE *file = fopen("saved", "w");
    fputs("\xef\xbb\xbfone\r\n\r\ntwo", file);
    ASSERT_OK(file_close_written(file, "saved"));
    CLEANUP(string_array_deinit) string_array lines = {0};
    ASSERT_OK(file_read_lines("saved", 100, &lines));
    ck_assert_uint_eq(lines.count, 3);
    ck_assert_str_eq(lines.items[0], "one");
    ck_assert_str_eq(lines.items[1], "");
    ck_assert_str_eq(lines.items[2], "two");
}

UNIT_SUITE(common, table_agrees_with_a_plain_array, cursor_stops_at_the_end,
           times_and_sizes_take_units_in_either_case, safe_text_keeps_letters_and_escapes_controls,
           lines_read_alike_however_they_were_saved);
