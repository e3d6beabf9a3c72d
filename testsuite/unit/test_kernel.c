#include "collector/sources/kernel/rings.h"
#include "collector/sources/kernel/terms.h"
#include "collector/trace/packet_buffer.h"
#include "common/file.h"
#include "testsuite/unit/unit.h"

static void write_unit(const char *folder, const char *file, const char *text)
{
    ASSERT_OK(folder_create(folder, 0700));
    AUTO_FREE char *path = path_join(folder, file);
    AUTO_FCLOSE FILE *out = fopen(path, "w");
    fputs(text, out);
}

START_TEST(an_event_goes_to_the_unit_of_each_kind_of_core)
{
    write_unit("units/cpu_core", "type", "4\n");
    write_unit("units/cpu_core", "cpus", "0-3,8\n");
    write_unit("units/cpu_atom", "type", "10\n");
    write_unit("units/cpu_atom", "cpus", "4-7\n");
    struct kernel_event generic, raw;
    ASSERT_OK(kernel_event_resolve("instructions", &generic));
    ASSERT_OK(kernel_event_resolve("r1c2:u", &raw));
    generic.core_type_count = cpus_core_types("units", generic.core_types);
    raw.core_type_count = cpus_core_types("units", raw.core_types);

    struct perf_event_attr attr = {0};
    ck_assert(kernel_event_describe(&generic, 8, &attr));
    ck_assert_uint_eq(attr.config, UINT64_C(4) << 32 | PERF_COUNT_HW_INSTRUCTIONS);
    ck_assert(kernel_event_describe(&generic, 5, &attr));
    ck_assert_uint_eq(attr.config, UINT64_C(10) << 32 | PERF_COUNT_HW_INSTRUCTIONS);
    ck_assert(kernel_event_describe(&raw, 5, &attr));
    ck_assert(attr.type == 10 && attr.config == 0x1c2 && attr.exclude_kernel);
    ck_assert(!kernel_event_describe(&raw, 9, &attr));
}
END_TEST

/* The kernel's software unit stands for a kind of core that has the event. */
START_TEST(a_kind_of_core_that_lacks_an_event_is_left_out)
{
    struct kernel_event event;
    ASSERT_OK(kernel_event_resolve("software/config=2/u", &event));
    ck_assert(event.exclude_kernel);
    AUTO_ERROR struct error *refusal = kernel_event_probe(&event);
    if (refusal)
        return; /* as in a container */
    event.core_type_count = 2;
    event.core_types[0].unit = 12345;
    event.core_types[1].unit = PERF_TYPE_SOFTWARE;
    CPU_SET(0, &event.core_types[0].cpus);
    CPU_SET(1, &event.core_types[1].cpus);

    struct perf_event_attr attr = {0};
    ASSERT_OK(kernel_event_probe(&event));
    ck_assert(!kernel_event_describe(&event, 0, &attr) && kernel_event_describe(&event, 1, &attr));
    ck_assert(!kernel_event_is_on_every_cpu(&event));
}
END_TEST

START_TEST(terms_go_to_the_bits_that_their_unit_names)
{
    write_unit("units/cpu", "type", "4\n");
    write_unit("units/cpu/format", "event", "config:0-7,32-35\n");
    write_unit("units/cpu/format", "edge", "config1:18\n");
    write_unit("units/cpu/events", "loads", "event=0x1cd\n");
    struct kernel_event event;
    ASSERT_OK(kernel_event_from_terms("units", "cpu/loads,edge/", &event));
    ck_assert(event.type == 4 && event.config == 0x1000000cd && event.config1 == 1 << 18);
    ASSERT_FAILS(kernel_event_from_terms("units", "cpu/event=0x1000/", &event), "its bits are");
    ASSERT_FAILS(kernel_event_from_terms("units", "cpu/umask=1/", &event), "`umask`");
    ASSERT_FAILS(kernel_event_from_terms("units", "gpu/event=1/", &event), "no counting unit");
}
END_TEST

START_TEST(a_cpus_own_names_come_from_libpfm)
{
    setenv("LIBPFM_FORCE_PMU", "skl", true);
    struct kernel_event event;
    ASSERT_OK(kernel_event_resolve("BR_MISP_RETIRED:ALL_BRANCHES", &event));
    ck_assert_int_eq(event.kind, KERNEL_EVENT_HARDWARE);
    ck_assert_uint_eq(event.config & 0xff, 0xc5);
    ASSERT_OK(kernel_event_resolve("br_misp_retired.all_branches:u", &event));
    ck_assert(event.exclude_kernel && !event.exclude_user);
    ASSERT_FAILS(kernel_event_resolve("BR_MISP_RETIRED:EVERY", &event),
                 "BR_MISP_RETIRED:ALL_BRANCHES");
}
END_TEST

START_TEST(a_shared_counter_is_scaled_to_the_whole_time)
{
    struct ring_count shared = {.enabled_ns = 4000, .running_ns = 1000};
    struct ring_count never_ran = {.enabled_ns = 4000};
    ck_assert_uint_eq(ring_count_scale(&shared, 50), 200);
    ck_assert_uint_eq(ring_count_scale(&never_ran, 0), 0);
}
END_TEST

START_TEST(a_packet_buffer_keeps_the_newest_in_whatever_order_they_come)
{
    enum { PACKETS = 1000, KEPT = 100 };
    struct packet_buffer buffer = {.capacity = KEPT * sizeof(uint64_t),
                                   .chunk_capacity = 5 * sizeof(uint64_t)};
    for (uint64_t source = 0; source < 2; source++) {
        for (uint64_t time = source; time < PACKETS; time += 2) {
            packet_buffer_add(&buffer, &time, sizeof time, time);
            ck_assert_uint_le(buffer.allocated, buffer.capacity);
        }
    }
    ARRAY_FOREACH(chunk, &buffer.chunks)
        ck_assert_uint_ge(chunk->newest_ns, PACKETS - KEPT);
    ck_assert_uint_eq(buffer.bytes_dropped, (PACKETS - KEPT) * sizeof(uint64_t));
    packet_buffer_clear(&buffer);
}
END_TEST

UNIT_SUITE(kernel, terms_go_to_the_bits_that_their_unit_names,
           a_kind_of_core_that_lacks_an_event_is_left_out,
           an_event_goes_to_the_unit_of_each_kind_of_core, a_cpus_own_names_come_from_libpfm,
           a_shared_counter_is_scaled_to_the_whole_time,
           a_packet_buffer_keeps_the_newest_in_whatever_order_they_come);
