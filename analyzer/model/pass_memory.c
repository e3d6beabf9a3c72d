/* Keeps the live blocks and mappings of each process during a pass. */
#include "analyzer/model/pass.h"

/* A small block is sampled with a probability in proportion to its size. */
static double sample_scale(const struct pass *pass, uint32_t experiment, uint64_t size)
{
    uint64_t mean_bytes = pass->model->catalog.experiments.items[experiment].heap_sample_bytes;
    return size < mean_bytes ? (double)mean_bytes / (double)MAX(size, 1) : 1;
}

static struct block block_of_range(const struct range *range)
{
    return (struct block){.address = range->start,
                          .size = range->end - range->start,
                          .time_ns = range->data[0],
                          .stack = range->data[1] >> 32,
                          .thread = (uint32_t)range->data[1]};
}

/* Delivers a release that no record states: `cause` implies it. */
static void imply_release(struct pass *pass, struct event cause, const struct block *block,
                          bool is_mapping)
{
    struct record record = {.kind = is_mapping ? RECORD_UNMAP : RECORD_RELEASE,
                            .process = cause.record->process,
                            .tid = cause.record->tid,
                            .time_ns = cause.record->time_ns};
    if (is_mapping)
        record.unmap = (struct record_unmap){.address = block->address, .size = block->size};
    else
        record.release = (struct record_release){.address = block->address};
    cause.record = &record;
    cause.charge_count = 0;
    cause.released = block;
    cause.scale = is_mapping ? 1 : sample_scale(pass, cause.experiment, block->size);
    pass_deliver(pass, &cause);
}

static void allocate(struct pass *pass, struct event *event, struct process_memory *memory)
{
    const struct record_allocation *record = &event->record->allocation;
    event->scale = sample_scale(pass, event->experiment, record->size);
    event_charge(event, METRIC_HEAP_ALLOC_COUNT, event->scale);
    event_charge(event, METRIC_HEAP_ALLOC_BYTES, event->scale * (double)record->size);
    struct block block = {record->address, record->size, event->time_ns, event->stack,
                          event->thread};
    struct block replaced;
    if (memory && block.address && block_table_add(&memory->blocks, &block, &replaced)) {
        pass->model->missed_releases += pass->is_first;
        imply_release(pass, *event, &replaced, false);
    }
    pass_deliver(pass, event);
}

static void release(struct pass *pass, struct event *event, struct process_memory *memory)
{
    struct block block;
    if (memory && block_table_remove(&memory->blocks, event->record->release.address, &block) &&
        !memory->has_ended) {
        event->released = &block;
        event->scale = sample_scale(pass, event->experiment, block.size);
    }
    pass_deliver(pass, event);
    event->released = NULL;
}

struct unmapping {
    struct pass *pass;
    const struct event *cause;
};

static void unmap_piece(void *context, const struct range *piece)
{
    const struct unmapping *unmapping = context;
    struct block block = block_of_range(piece);
    imply_release(unmapping->pass, *unmapping->cause, &block, true);
}

static void map(struct pass *pass, struct event *event, struct process_memory *memory)
{
    const struct record_map *record = &event->record->map;
    event_charge(event, METRIC_MMAP_BYTES, record->size);
    struct range range = {record->address,
                          record->address + record->size,
                          {event->time_ns, (uint64_t)event->stack << 32 | event->thread}};
    if (memory) {
        range_map_remove(&memory->mappings, range.start, range.end, unmap_piece,
                         &(struct unmapping){pass, event});
        range_map_add(&memory->mappings, range);
    }
    pass_deliver(pass, event);
}

static void unmap(struct pass *pass, struct event *event, struct process_memory *memory)
{
    const struct record_unmap *record = &event->record->unmap;
    if (memory)
        range_map_remove(&memory->mappings, record->address, record->address + record->size,
                         unmap_piece, &(struct unmapping){pass, event});
    else
        pass_deliver(pass, event);
}

void pass_take_memory(struct pass *pass, struct event *event)
{
    struct process_memory *memory = pass->matches_blocks && event->process != ANY_PROCESS
                                        ? &pass->memories.items[event->process]
                                        : NULL;
    if (event->record->kind == RECORD_ALLOCATION)
        allocate(pass, event, memory);
    else if (event->record->kind == RECORD_RELEASE)
        release(pass, event, memory);
    else if (event->record->kind == RECORD_MAP)
        map(pass, event, memory);
    else
        unmap(pass, event, memory);
}

static void abandon_block(void *context, const struct block *block, bool is_mapping,
                          UNUSED double scale)
{
    const struct unmapping *unmapping = context;
    imply_release(unmapping->pass, *unmapping->cause, block, is_mapping);
}

void pass_abandon_memory(struct pass *pass, const struct event *cause, uint32_t process)
{
    if (process >= pass->memories.count || pass->memories.items[process].has_ended)
        return;
    pass->memories.items[process].has_ended = true;
    block_table_shrink(&pass->memories.items[process].blocks);
    struct event event = *cause;
    event.process = process;
    event.thread = ANY_THREAD;
    event.is_abandoned = true;
    pass_each_block(pass, process, abandon_block, &(struct unmapping){pass, &event});
}

struct mapping_walk {
    block_visitor *visit;
    void *context;
};

static void visit_mapping(void *context, const struct range *range)
{
    const struct mapping_walk *walk = context;
    struct block block = block_of_range(range);
    walk->visit(walk->context, &block, true, 1);
}

void pass_each_block(const struct pass *pass, uint32_t process, block_visitor *visit, void *context)
{
    if (process >= pass->memories.count)
        return;
    const struct process_memory *memory = &pass->memories.items[process];
    uint32_t experiment = pass->model->catalog.processes.items[process].experiment;
    BLOCK_TABLE_FOREACH(block, &memory->blocks)
    visit(context, block, false, sample_scale(pass, experiment, block->size));
    range_map_each(&memory->mappings, visit_mapping, &(struct mapping_walk){visit, context});
}
