/* Finds the block at an address, alive or not. */
#include "analyzer/model/analysis.h"

#include "common/format/records.h"

struct block_search {
    uint32_t process;
    uint64_t address;
    struct block_history *result;
};

/* A block of no bytes still has its address. */
static bool holds(const struct block *block, uint64_t address)
{
    return address - block->address < MAX(block->size, 1);
}

/* A heap block takes precedence over the mapping from which the program's allocator took it. */
static void consider_live(void *context, const struct block *block, bool is_mapping,
                          UNUSED double scale)
{
    const struct block_search *search = context;
    if (holds(block, search->address) && !(is_mapping && search->result->is_found))
        *search->result =
            (struct block_history){.is_found = true, .is_mapping = is_mapping, .block = *block};
}

static struct error *consider_release(void *context, const struct event *event)
{
    const struct block_search *search = context;
    if (event->released && event->process == search->process &&
        holds(event->released, search->address))
        *search->result = (struct block_history){.is_found = true,
                                                 .is_mapping = event->record->kind == RECORD_UNMAP,
                                                 .is_released = true,
                                                 .block = *event->released,
                                                 .release_ns = event->time_ns,
                                                 .release_stack = event->stack,
                                                 .release_thread = event->thread};
    return NULL;
}

struct error *analysis_find_block(struct analysis *analysis, uint32_t process, uint64_t address,
                                  struct block_history *result)
{
    struct block_search search = {process, address, result};
    *result = (struct block_history){0};
    analysis_each_block(analysis, process, consider_live, &search);
    if (result->is_found)
        return NULL;
    return analysis_replay(analysis, &(struct selection){0}, REPLAY_BLOCKS, consider_release,
                           &search);
}
