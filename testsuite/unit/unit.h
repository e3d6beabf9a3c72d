/* Unit tests with Check. A file defines tests with START_TEST and ends with
 *
 *     UNIT_SUITE(table, finds_what_was_inserted, removal_keeps_neighbours);
 *
 * Each test runs in a process of its own, in an empty scratch folder.
 */
#pragma once

#include "common/error.h"
#include "common/macros.h"
#include "common/registry.h"

#include <check.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct unit_suite {
    const char *name;
    void (*add_tests)(TCase *tests);
};

REGISTRY_DECLARE(unit_suites, struct unit_suite);

#define UNIT_SUITE(suite, ...)                                                                     \
    static void add_tests(TCase *tests)                                                            \
    {                                                                                              \
        const TTest *all[] = {__VA_ARGS__};                                                        \
        for (size_t i = 0; i < COUNT_OF(all); i++)                                                 \
            tcase_add_test(tests, all[i]);                                                         \
    }                                                                                              \
    static const struct unit_suite suite##_suite = {#suite, add_tests};                            \
    REGISTRY_ADD(unit_suites, suite##_suite)

#define ASSERT_OK(call)                                                                            \
    do {                                                                                           \
        AUTO_ERROR struct error *outcome = (call);                                                 \
        ck_assert_msg(!outcome, "%s", outcome ? outcome->message : "");                            \
    } while (0)

/* The call fails, with `text` in its message. */
#define ASSERT_FAILS(call, text)                                                                   \
    do {                                                                                           \
        AUTO_ERROR struct error *outcome = (call);                                                 \
        ck_assert_msg((outcome && strstr(outcome->message, text)), "wanted '%s', got: %s", text,   \
                      outcome ? outcome->message : "success");                                     \
    } while (0)

/* Seeded random numbers for property tests. `state` must not be 0. */
static inline uint64_t unit_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    return *state ^= *state << 17;
}
