/* Pairs each release with its block. */
#include "analyzer/model/pass.h"

/* Consecutive records of one thread. */
struct heap_run {
    const struct heap_record *records;
    size_t count;
    uint32_t hashes[PASS_HEAP_BATCH], paths[PASS_HEAP_BATCH];
};

static void find_paths(struct pass *pass, struct heap_run *run, int64_t offset_ns)
{
    struct model *model = pass->model;
    uint64_t with_stack = 0, truncated = 0;
    for (size_t i = 0; i < run->count; i++) {
        const struct path_node *node =
            model_node(model, pass->event.experiment, run->records[i].stack);
        with_stack += node->path != ROOT_PATH;
        truncated += node->is_truncated;
        run->paths[i] = node->path;
    }
    for (size_t i = 0; UNLIKELY(model->openmp.is_used) && i < run->count; i++)
        run->paths[i] = openmp_shown_path(pass, run->paths[i], false,
                                          run->records[i].time_ns + offset_ns, NULL);
    if (pass->is_first) {
        model->stack_events += with_stack;
        model->truncated_events += truncated;
    }
}

/* Without this, most of the time for a large heap goes to cache misses, one after another. */
static void prefetch_blocks(const struct block_table *table, struct heap_run *run)
{
    for (size_t i = 0; i < run->count; i++) {
        run->hashes[i] = block_table_hash(run->records[i].address);
        __builtin_prefetch(block_table_bucket(table, run->hashes[i]));
    }
    for (size_t i = 0; i < run->count; i++) {
        uint32_t number = *block_table_bucket(table, run->hashes[i]);
        __builtin_prefetch(&table->entries.items[number]);
        __builtin_prefetch(&table->successors.items[number]);
    }
}

static inline void start_change(struct heap_change *change, const struct heap_record *record,
                                uint32_t path, int64_t offset_ns)
{
    change->time_ns = record->time_ns + offset_ns;
    change->address = record->address;
    change->size = record->size;
    change->kind = record->is_release ? CHANGE_UNMATCHED : CHANGE_ALLOCATION;
    change->block_path = change->path = record->is_release || path ? path : UNATTRIBUTED_PATH;
}

static inline void describe_release(struct heap_change *change, const struct live_block *block)
{
    change->kind = CHANGE_RELEASE;
    change->size = block->size;
    change->allocated_ns = block->time_ns;
    change->block_path = block->path;
    change->block_thread = block->thread;
}

/* Returns the number of changes: an allocation at a live address is preceded by a release. */
static size_t match_blocks(struct pass *pass, struct process_memory *memory, struct heap_run *run,
                           int64_t offset_ns, struct heap_change *changes)
{
    block_table_reserve(&memory->blocks, run->count);
    prefetch_blocks(&memory->blocks, run);
    /* The compiler can keep a local copy of the table in registers. */
    struct block_table table = memory->blocks;
    uint32_t thread = pass->event.thread;
    bool has_ended = memory->has_ended, skips_releases = pass->skips_releases;
    struct heap_change *change = changes;
    for (size_t i = 0, count = run->count; i < count; i++) {
        const struct heap_record record = run->records[i];
        if (record.is_release) {
            const struct live_block *block =
                block_table_remove(&table, record.address, run->hashes[i]);
            if (skips_releases)
                continue;
            start_change(change, &record, run->paths[i], offset_ns);
            if (block && !has_ended)
                describe_release(change, block);
            change++;
            continue;
        }
        start_change(change, &record, run->paths[i], offset_ns);
        struct live_block made = {record.address, record.size, change->time_ns, change->path,
                                  thread};
        change++;
        if (UNLIKELY(!record.address))
            continue;
        bool is_new;
        struct live_block *block =
            block_table_insert(&table, record.address, run->hashes[i], &is_new);
        if (UNLIKELY(!is_new)) {
            pass->model->missed_releases += pass->is_first;
            *change = change[-1];
            describe_release(change++ - 1, block);
        }
        *block = made;
    }
    memory->blocks = table;
    return change - changes;
}

static void take_run(struct pass *pass, struct heap_run *run)
{
    const struct event *context = &pass->event;
    const struct catalog_experiment *experiment =
        &pass->model->catalog.experiments.items[context->experiment];
    struct heap_change items[2 * PASS_HEAP_BATCH];
    struct heap_changes changes = {context->experiment,
                                   context->process,
                                   context->thread,
                                   experiment->heap_sample_bytes,
                                   items,
                                   run->count};
    struct process_memory *memory = pass_memory(pass, context->process);
    find_paths(pass, run, experiment->clock_offset_ns);
    if (memory)
        changes.count = match_blocks(pass, memory, run, experiment->clock_offset_ns, items);
    else
        for (size_t i = 0; i < run->count; i++)
            start_change(&items[i], &run->records[i], run->paths[i], experiment->clock_offset_ns);
    pass->error = pass->visit_heap
                      ? pass->visit_heap(pass->context, &changes)
                      : heap_changes_each_event(&changes, pass->model, pass->visit, pass->context);
}

void pass_take_heap(struct pass *pass, const struct heap_record *records, size_t count)
{
    struct catalog_experiment *experiment =
        &pass->model->catalog.experiments.items[pass->event.experiment];
    struct heap_run run;
    for (const struct heap_record *next = records; next < records + count && !pass->error;) {
        uint64_t latest_ns = 0;
        run.records = next;
        for (; next < records + count && next->tid == run.records->tid &&
               next->process == run.records->process;
             next++)
            latest_ns = MAX(latest_ns, next->time_ns);
        run.count = next - run.records;
        pass_set_time(pass, experiment, run.records->time_ns);
        pass_set_context(pass, run.records->process, run.records->tid, true);
        pass_set_time(pass, experiment, latest_ns);
        take_run(pass, &run);
    }
}
