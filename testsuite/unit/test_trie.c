/* The library is not linked into the tests, since it would wrap their own calls. */
#include "libcollector/core/region.c"
#include "libcollector/heap/heap_sampler.c"
#include "libcollector/stacks/last_stack.c"
#include "libcollector/stacks/trie.c"
#include "testsuite/unit/unit.h"

#include <alloca.h>
#include <execinfo.h>

enum { DEPTH = 6, CALLERS = 4, STACKS = 1 << 2 * DEPTH, WORDS = 64 };

/* Lays out stack number `path`, in which each return address fixes the size of its frame. The words
 * between are left as earlier stacks had them. */
static size_t lay_out(uint64_t *words, uint32_t path, struct trie_load *loads)
{
    for (size_t depth = 0; depth < DEPTH; depth++, path /= CALLERS) {
        uint32_t caller = path % CALLERS;
        *words = 0x400000 + 0x100 * depth + caller;
        loads[depth] = (struct trie_load){words, *words};
        words += 1 + caller / 2;
    }
    return DEPTH;
}

START_TEST(trie_finds_exactly_the_stacks_that_were_added)
{
    static bool added[2][STACKS];
    CLEANUP(trie_clear) struct trie trie = {0};
    uint64_t words[WORDS] = {0}, seed = 1;
    for (int round = 0; round < 4 * STACKS; round++) {
        struct trie_load loads[DEPTH];
        uint64_t random = unit_random(&seed);
        uint32_t path = random % STACKS, start = random / STACKS % 2, found;
        size_t count = lay_out(&words[start], path, loads);
        bool is_known = trie_find(&trie, &words[start], &found);
        if (is_known != added[start][path] || (is_known && found != 2 * path + start))
            ck_abort_msg("wrong answer for stack %u in round %d", path, round);
        trie_add(&trie, loads, count, 2 * path + start);
        added[start][path] = true;
    }
    ck_assert_uint_gt(trie.edge_count, STACKS);
}

START_TEST(a_full_trie_refuses_stacks_and_then_learns_again)
{
    CLEANUP(trie_clear) struct trie trie = {0};
    uint64_t words[2] = {0, 1};
    uint32_t stack = 0, found, refused = 0;
    while (trie_wants_stack(&trie)) {
        words[0] = ++stack;
        trie_add(&trie, (struct trie_load[]){{&words[0], stack}, {&words[1], 1}}, 2, stack);
        ck_assert_uint_le(trie.runs.size, 512 << 10);
    }
    words[0] = 1;
    ck_assert(!trie_find(&trie, words, &found));
    while (!trie_wants_stack(&trie))
        refused++;
    ck_assert_uint_gt(refused, stack);
    trie_add(&trie, (struct trie_load[]){{&words[0], 1}, {&words[1], 1}}, 2, 7);
    ck_assert(trie_find(&trie, words, &found) && found == 7);
}

static __attribute__((noinline)) void assert_last_stack_is_true(struct last_stack *last)
{
    static struct unwind_cache cache;
    const struct unwind_space space = {&cache, .find_object = unwind_find_loaded_object};
    void *expected[WORDS];
    size_t kept, left = (size_t)backtrace(expected, WORDS);
    ck_assert(last_stack_update(last, &space, MACHINE_FRAME(), UINTPTR_MAX, &kept));
    const struct last_stack_frame *frames = last->frames.base;
    for (size_t i = 0; i < last->count; i++)
        ck_assert(frames[i].is_link || frames[i].pc == (uintptr_t)expected[--left]);
}

static __attribute__((noinline)) void call_realigned(struct last_stack *last, size_t size,
                                                     int depth)
{
    _Alignas(64) char aligned[64];
    __asm__ volatile("" : : "r"(aligned), "r"(alloca(size)) : "memory");
    if (depth > 0)
        call_realigned(last, size, depth - 1);
    assert_last_stack_is_true(last);
    MACHINE_KEEP_FRAME();
}

START_TEST(the_last_stack_passes_through_realigned_frames)
{
    CLEANUP(last_stack_clear) struct last_stack last = {0};
    for (size_t size = 16; size < 200; size += 16)
        call_realigned(&last, size, 3);
}

/* Sizes that come in a fixed cycle are what a regular choice would lock onto. */
START_TEST(sampler_is_unbiased_for_every_size)
{
    enum { INTERVAL = 4096, ROUNDS = 400000 };
    const size_t sizes[] = {0, 24, 128, 128, 200, 3616, INTERVAL, 1 << 20};
    double estimates[COUNT_OF(sizes)] = {0};
    struct heap_sampler sampler;
    heap_sampler_init(&sampler, INTERVAL, 1);
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            if (heap_sampler_chooses(&sampler, sizes[i]))
                estimates[i] += MAX(1, (double)INTERVAL / (double)MAX(sizes[i], 1));
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        ck_assert_double_eq_tol(estimates[i], ROUNDS, 0.03 * ROUNDS);
}

UNIT_SUITE(trie, trie_finds_exactly_the_stacks_that_were_added,
           a_full_trie_refuses_stacks_and_then_learns_again,
           the_last_stack_passes_through_realigned_frames, sampler_is_unbiased_for_every_size);
