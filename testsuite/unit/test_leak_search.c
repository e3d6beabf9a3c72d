#include "collector/live/leak_search.h"
#include "testsuite/unit/unit.h"

enum {
    BLOCKS = 40,
    WORDS = 4,
    BASE = 0x10000,
    BLOCK_BYTES = WORDS * sizeof(uint64_t),
    PAGE_WORDS = 512
};

static size_t read_heap(void *heap, uint64_t address, void *bytes, size_t size)
{
    if (address != BASE)
        return 0;
    memcpy(bytes, heap, size);
    return size;
}

static bool is_never_in_object(UNUSED void *heap, UNUSED uint64_t address)
{
    return false;
}

static uint64_t address_of(size_t block)
{
    return BASE + block * BLOCK_BYTES;
}

/* Makes random pointers, and says which blocks lead to which. */
static void link_at_random(uint64_t *seed, uint64_t *heap, bool leads[BLOCKS][BLOCKS])
{
    for (size_t word = 0; word < BLOCKS * WORDS; word++) {
        size_t to = unit_random(seed) % (4 * BLOCKS);

        if (to < BLOCKS) {
            heap[word] = address_of(to);
            leads[word / WORDS][to] = true;
        }
    }
    for (size_t via = 0; via < BLOCKS; via++)
        for (size_t from = 0; from < BLOCKS; from++)
            for (size_t to = 0; to < BLOCKS; to++)
                leads[from][to] |= leads[from][via] && leads[via][to];
}

static void judge(uint64_t *heap, uint64_t root, judged_block_array *blocks)
{
    for (size_t i = BLOCKS; i-- > 0;)
        ARRAY_PUSH(blocks, (struct judged_block){.block = {address_of(i), BLOCK_BYTES}});

    struct leak_search *search =
        leak_search_start(blocks, (struct leak_target){heap, read_heap, is_never_in_object});
    leak_search_add_word(search, root);
    leak_search_finish(search);
}

START_TEST(verdicts_follow_from_what_leads_to_what)
{
    for (uint64_t round = 1; round <= 200; round++) {
        uint64_t seed = round * 7919, heap[PAGE_WORDS] = {0};
        bool leads[BLOCKS][BLOCKS] = {0};
        AUTO_ARRAY judged_block_array blocks = {0};

        link_at_random(&seed, heap, leads);
        judge(heap, address_of(0), &blocks);
        for (size_t i = 0; i < BLOCKS; i++) {
            bool has_lost_owner = false;

            for (size_t owner = 0; owner < BLOCKS; owner++)
                has_lost_owner |=
                    owner != i && leads[owner][i] && blocks.items[owner].verdict == LEAK_LOST;

            enum leak_verdict expected = i == 0 || leads[0][i] ? LEAK_REACHABLE
                                         : has_lost_owner      ? LEAK_INDIRECT
                                                               : LEAK_LOST;
            /* As in Memcheck, a ring can keep its own lost member although another leads into it.
             */
            bool leads_ring =
                expected == LEAK_INDIRECT && leads[i][i] && blocks.items[i].verdict == LEAK_LOST;
            if (blocks.items[i].verdict != expected && !leads_ring)
                ck_abort_msg("round %d, block %zu", (int)round, i);
        }
    }
}
END_TEST

START_TEST(interior_pointer_makes_all_behind_it_possible)
{
    uint64_t heap[PAGE_WORDS] = {[1] = address_of(1)};
    AUTO_ARRAY judged_block_array blocks = {0};

    judge(heap, address_of(0) + 17, &blocks);
    ck_assert_int_eq(blocks.items[0].verdict, LEAK_POSSIBLE);
    ck_assert_int_eq(blocks.items[1].verdict, LEAK_POSSIBLE);
    ck_assert_int_eq(blocks.items[2].verdict, LEAK_LOST);
}
END_TEST

UNIT_SUITE(leak_search, verdicts_follow_from_what_leads_to_what,
           interior_pointer_makes_all_behind_it_possible);
