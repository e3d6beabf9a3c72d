/* Finds the heap blocks that nothing points to, by marking from the roots as a garbage collector
 * does. The verdicts are those of Valgrind's Memcheck. */
#pragma once

#include "analyzer/model/event.h"
#include "common/array.h"

enum leak_verdict {
    LEAK_LOST,     /* nothing points to it */
    LEAK_INDIRECT, /* only lost blocks point to it */
    LEAK_POSSIBLE, /* reached only through a pointer into the middle of a block */
    LEAK_REACHABLE,
    LEAK_VERDICTS,
};

struct judged_block {
    struct block block;
    enum leak_verdict verdict;
};

typedef ARRAY(struct judged_block) judged_block_array;

struct leak_target {
    void *context;
    /* Reads up to `size` bytes, and returns how many it could. */
    size_t (*read)(void *context, uint64_t address, void *bytes, size_t size);
    /* Whether the address is in the program or one of its libraries. */
    bool (*is_in_object)(void *context, uint64_t address);
};

struct leak_search;

/* Sorts `blocks`, whose verdicts leak_search_finish() will set. */
struct leak_search *leak_search_start(judged_block_array *blocks, struct leak_target target);

/* The aligned word of the target that holds `address`; 0 if it is unreadable. */
uint64_t leak_search_read(struct leak_search *search, uint64_t address);

void leak_search_add_word(struct leak_search *search, uint64_t word);

/* Takes the memory from `start` to `end`, less the blocks in it, for roots. `is_allocators` says
 * that it holds glibc's pointers to its chunks, whose headers overlap the block before. */
void leak_search_add_range(struct leak_search *search, uint64_t start, uint64_t end,
                           bool is_allocators);

/* Judges the blocks and frees the search. */
void leak_search_finish(struct leak_search *search);
