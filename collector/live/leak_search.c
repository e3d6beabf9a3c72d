#include "collector/live/leak_search.h"

#include "common/arch/arch.h"

enum {
    WORD = sizeof(uint64_t),
    CACHED_PAGES = 4096,
    CHUNK_ALIGNMENT = 16,
};

#define NO_BLOCK SIZE_MAX

struct cached_page {
    uint64_t address;
    bool is_loaded;
    uint64_t words[ARCH_SMALLEST_PAGE / WORD]; /* zeros if it is unreadable */
};

struct leak_search {
    judged_block_array *blocks;
    uint64_t lowest, highest; /* the bounds of all blocks */
    struct leak_target target;
    struct cached_page *pages; /* a cache, as blocks are small and a read is a system call */
    ARRAY(size_t) unscanned;
};

/* Where the words being looked at come from. */
struct pointer_origin {
    enum leak_verdict verdict; /* the best verdict that a pointer among them can give a block */
    size_t leader;             /* for LEAK_INDIRECT: the lost block at the head of the chain */
    bool is_allocators;
};

static const struct cached_page *load_page(struct leak_search *search, uint64_t address)
{
    struct cached_page *page = &search->pages[address / ARCH_SMALLEST_PAGE % CACHED_PAGES];

    address -= address % ARCH_SMALLEST_PAGE;
    if (!page->is_loaded || page->address != address) {
        size_t count =
            search->target.read(search->target.context, address, page->words, ARCH_SMALLEST_PAGE);

        memset((char *)page->words + count, 0, ARCH_SMALLEST_PAGE - count);
        page->address = address;
        page->is_loaded = true;
    }
    return page;
}

uint64_t leak_search_read(struct leak_search *search, uint64_t address)
{
    return load_page(search, address)->words[address % ARCH_SMALLEST_PAGE / WORD];
}

/* A block of no bytes can still be pointed to. */
static uint64_t end_of(const struct block *block)
{
    return block->address + MAX(block->size, 1);
}

static size_t first_block_ending_after(const struct leak_search *search, uint64_t address)
{
    return PARTITION_POINT(i, search->blocks->count,
                           end_of(&search->blocks->items[i].block) <= address);
}

/* C++'s new[] returns the address after a count of the elements. */
static bool is_array_start(struct leak_search *search, const struct block *block, uint64_t pointer)
{
    if (pointer != block->address + WORD)
        return false;

    uint64_t count = leak_search_read(search, block->address);
    return count > 0 && (block->size - WORD) % count == 0;
}

static bool has_virtual_table(struct leak_search *search, uint64_t object)
{
    const struct leak_target *target = &search->target;
    uint64_t table = leak_search_read(search, object);

    return object % WORD == 0 && table % WORD == 0 &&
           target->is_in_object(target->context, table) &&
           target->is_in_object(target->context, leak_search_read(search, table));
}

/* Besides its start, C++ holds a block by an array's first element or by a second base class. */
static bool holds_whole_block(struct leak_search *search, const struct block *block,
                              uint64_t pointer)
{
    return pointer == block->address || is_array_start(search, block, pointer) ||
           (has_virtual_table(search, pointer) && has_virtual_table(search, block->address));
}

static bool is_next_chunk(const struct block *block, uint64_t pointer)
{
    return pointer > block->address && pointer % CHUNK_ALIGNMENT == 0 &&
           pointer + WORD >= end_of(block);
}

static void follow(struct leak_search *search, uint64_t pointer,
                   const struct pointer_origin *origin)
{
    if (pointer < search->lowest || pointer >= search->highest)
        return;

    size_t index = first_block_ending_after(search, pointer);
    struct judged_block *target = &search->blocks->items[index];
    enum leak_verdict verdict = origin->verdict;
    if (pointer < target->block.address || index == origin->leader || target->verdict >= verdict ||
        (origin->is_allocators && is_next_chunk(&target->block, pointer)))
        return;
    if (verdict == LEAK_REACHABLE && !holds_whole_block(search, &target->block, pointer))
        verdict = LEAK_POSSIBLE;
    if (verdict > target->verdict) {
        target->verdict = verdict;
        ARRAY_PUSH(&search->unscanned, index);
    }
}

static void scan(struct leak_search *search, uint64_t start, uint64_t end,
                 const struct pointer_origin *origin)
{
    for (uint64_t address = roundup(start, WORD); address + WORD <= end; address += WORD)
        follow(search, leak_search_read(search, address), origin);
}

static void scan_reached_blocks(struct leak_search *search, size_t leader)
{
    while (search->unscanned.count > 0) {
        const struct judged_block *judged =
            &search->blocks->items[search->unscanned.items[--search->unscanned.count]];
        struct pointer_origin origin = {.verdict = MAX(judged->verdict, LEAK_INDIRECT),
                                        .leader = leader};

        scan(search, judged->block.address, judged->block.address + judged->block.size, &origin);
    }
}

static int compare_addresses(const void *left, const void *right)
{
    const struct judged_block *a = left, *b = right;

    return COMPARE(a->block.address, b->block.address);
}

struct leak_search *leak_search_start(judged_block_array *blocks, struct leak_target target)
{
    struct leak_search *search = memory_allocate(sizeof *search);

    *search =
        (struct leak_search){.blocks = blocks,
                             .target = target,
                             .pages = memory_allocate_array(CACHED_PAGES, sizeof *search->pages)};
    ARRAY_SORT(blocks, compare_addresses);
    ARRAY_FOREACH(judged, blocks)
        judged->verdict = LEAK_LOST;
    if (blocks->count > 0) {
        search->lowest = blocks->items[0].block.address;
        search->highest = end_of(&ARRAY_LAST(blocks)->block);
    }
    return search;
}

void leak_search_add_word(struct leak_search *search, uint64_t word)
{
    follow(search, word, &(struct pointer_origin){.verdict = LEAK_REACHABLE, .leader = NO_BLOCK});
}

void leak_search_add_range(struct leak_search *search, uint64_t start, uint64_t end,
                           bool is_allocators)
{
    const struct pointer_origin origin = {LEAK_REACHABLE, NO_BLOCK, is_allocators};

    for (size_t i = first_block_ending_after(search, start); i < search->blocks->count; i++) {
        const struct block *block = &search->blocks->items[i].block;

        if (block->address >= end)
            break;
        scan(search, start, block->address, &origin);
        start = end_of(block);
    }
    scan(search, start, end, &origin);
}

void leak_search_finish(struct leak_search *search)
{
    scan_reached_blocks(search, NO_BLOCK);
    /* Marks all that each lost block leads to as indirectly lost, blocks already handled included,
     * so that a cycle keeps one definitely lost member. */
    for (size_t i = 0; i < search->blocks->count; i++) {
        if (search->blocks->items[i].verdict == LEAK_LOST) {
            ARRAY_PUSH(&search->unscanned, i);
            scan_reached_blocks(search, i);
        }
    }
    ARRAY_DEINIT(&search->unscanned);
    free(search->pages);
    free(search);
}
