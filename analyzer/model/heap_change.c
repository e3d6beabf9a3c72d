#include "analyzer/model/heap_change.h"

#include "analyzer/model/model.h"

struct error *heap_changes_each_event(const struct heap_changes *changes, const struct model *model,
                                      event_visitor *visit, void *context)
{
    int64_t offset_ns = model->catalog.experiments.items[changes->experiment].clock_offset_ns;
    struct record record = {0};
    if (changes->thread != ANY_THREAD)
        record.tid = model->catalog.threads.items[changes->thread].tid;
    struct event event = {.record = &record,
                          .experiment = changes->experiment,
                          .process = changes->process,
                          .thread = changes->thread};
    for (size_t i = 0; i < changes->count; i++) {
        const struct heap_change *change = &changes->items[i];
        struct block block = {.address = change->address,
                              .size = change->size,
                              .time_ns = change->allocated_ns,
                              .thread = change->block_thread,
                              .path = change->block_path};
        record.time_ns = change->time_ns - offset_ns;
        event.time_ns = event.start_ns = change->time_ns;
        event.path = change->path;
        event.scale = change->kind == CHANGE_UNMATCHED
                          ? 1
                          : heap_block_scale(changes->sample_bytes, change->size);
        event.charge_count = 0;
        event.released = change->kind == CHANGE_RELEASE ? &block : NULL;
        if (change->kind == CHANGE_ALLOCATION) {
            record.kind = RECORD_ALLOCATION;
            record.allocation =
                (struct record_allocation){.address = change->address, .size = change->size};
            event_charge(&event, METRIC_HEAP_ALLOC_COUNT, event.scale);
            event_charge(&event, METRIC_HEAP_ALLOC_BYTES, event.scale * (double)change->size);
        } else {
            record.kind = RECORD_RELEASE;
            record.release = (struct record_release){.address = change->address};
        }
        TRY(visit(context, &event));
    }
    return NULL;
}

struct heap_change heap_change_of_event(const struct event *event)
{
    const struct record *record = event->record;
    const struct block *block = event->released;
    struct heap_change change = {.time_ns = event->time_ns, .path = event->path};
    if (record->kind == RECORD_ALLOCATION) {
        change.kind = CHANGE_ALLOCATION;
        change.address = record->allocation.address;
        change.size = record->allocation.size;
        change.block_path = event->path;
    } else if (block) {
        change.kind = event->is_abandoned ? CHANGE_ABANDONMENT : CHANGE_RELEASE;
        change.address = block->address;
        change.size = block->size;
        change.allocated_ns = block->time_ns;
        change.block_path = block->path;
        change.block_thread = block->thread;
    } else {
        change.kind = CHANGE_UNMATCHED;
        change.address = record->release.address;
    }
    return change;
}
