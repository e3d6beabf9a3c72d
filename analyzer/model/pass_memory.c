/* Keeps the mappings of each process during a pass, and goes through what it holds. */
#include "analyzer/model/pass.h"

static uint64_t sample_bytes(const struct pass *pass, uint32_t experiment)
{
    return pass->model->catalog.experiments.items[experiment].heap_sample_bytes;
}

static struct block block_of_range(const struct mapped_range *range)
{
    return (struct block){.address = range->start,
                          .size = range->end - range->start,
                          .time_ns = range->data[0],
                          .path = range->data[1] >> 32,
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
    cause.scale =
        is_mapping ? 1 : heap_block_scale(sample_bytes(pass, cause.experiment), block->size);
    pass_deliver(pass, &cause);
}

struct release_cause {
    struct pass *pass;
    const struct event *cause;
};

static void unmap_piece(void *context, const struct mapped_range *piece)
{
    const struct release_cause *unmapping = context;
    struct block block = block_of_range(piece);
    imply_release(unmapping->pass, *unmapping->cause, &block, true);
}

static void map(struct pass *pass, struct event *event, struct process_memory *memory)
{
    const struct record_map *record = &event->record->map;
    event_charge(event, METRIC_MMAP_BYTES, record->size);
    struct mapped_range range = {record->address,
                                 record->address + record->size,
                                 {event->time_ns, (uint64_t)event->path << 32 | event->thread}};
    if (memory) {
        range_map_remove(&memory->mappings, range.start, range.end, unmap_piece,
                         &(struct release_cause){pass, event});
        range_map_add(&memory->mappings, range);
    }
    pass_deliver(pass, event);
}

static void unmap(struct pass *pass, struct event *event, struct process_memory *memory)
{
    const struct record_unmap *record = &event->record->unmap;
    if (memory)
        range_map_remove(&memory->mappings, record->address, record->address + record->size,
                         unmap_piece, &(struct release_cause){pass, event});
    else
        pass_deliver(pass, event);
}

void pass_take_mapping(struct pass *pass, struct event *event)
{
    struct process_memory *memory = pass_memory(pass, event->process);
    if (event->record->kind == RECORD_MAP)
        map(pass, event, memory);
    else
        unmap(pass, event, memory);
}

static void abandon_block(void *context, const struct block *block, bool is_mapping,
                          UNUSED double scale)
{
    const struct release_cause *unmapping = context;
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
    pass_each_block(pass, process, abandon_block, &(struct release_cause){pass, &event});
}

struct mapping_walk {
    block_visitor *visit;
    void *context;
};

static void visit_mapping(void *context, const struct mapped_range *range)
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
    BLOCK_TABLE_FOREACH(live, &memory->blocks)
    {
        struct block block = {.address = live->address,
                              .size = live->size,
                              .time_ns = live->time_ns,
                              .thread = live->thread,
                              .path = live->path};
        visit(context, &block, false, heap_block_scale(sample_bytes(pass, experiment), block.size));
    }
    range_map_each(&memory->mappings, visit_mapping, &(struct mapping_walk){visit, context});
}
