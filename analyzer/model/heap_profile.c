#include "analyzer/model/heap_profile.h"

#include "analyzer/model/selection.h"

void heap_profile_deinit(struct heap_profile *heap)
{
    ARRAY_DEINIT(&heap->site_list);
    ARRAY_DEINIT(&heap->at_peak);
    ARRAY_DEINIT(&heap->site_of_path);
    ARRAY_DEINIT(&heap->last_blocks);
    table_deinit(&heap->residents);
}

static void heap_slice_raise(struct heap_slice *slice, struct heap_slice other)
{
    slice->heap_bytes = MAX(slice->heap_bytes, other.heap_bytes);
    slice->mapped_bytes = MAX(slice->mapped_bytes, other.mapped_bytes);
    slice->resident_bytes = MAX(slice->resident_bytes, other.resident_bytes);
}

struct heap_slice heap_profile_highest(const struct heap_profile *heap)
{
    struct heap_slice highest = {0};
    for (unsigned i = 0; i < heap->slice_count; i++)
        heap_slice_raise(&highest, heap->slices[i]);
    return highest;
}

static struct heap_slice figures_now(const struct heap_profile *heap)
{
    return (struct heap_slice){heap->live.bytes, heap->mapped_bytes, heap->resident_bytes};
}

static void double_slices(struct heap_profile *heap)
{
    for (size_t i = 0; i < HEAP_TIME_SLICES; i++) {
        struct heap_slice slice = heap->slices[i];
        heap->slices[i] = (struct heap_slice){0};
        heap_slice_raise(&heap->slices[i / 2], slice);
    }
    heap->slice_shift++;
    heap->slice_count = (heap->slice_count + 1) / 2;
    heap->last_slice /= 2;
}

static void change_slice(struct heap_profile *heap, uint64_t elapsed_ns)
{
    while (elapsed_ns >> heap->slice_shift >= HEAP_TIME_SLICES)
        double_slices(heap);
    unsigned slice = elapsed_ns >> heap->slice_shift;
    for (unsigned i = heap->last_slice + 1; i <= slice; i++)
        heap_slice_raise(&heap->slices[i], figures_now(heap));
    heap->last_slice = slice;
    heap->slice_count = MAX(heap->slice_count, slice + 1);
}

/* To be called before each change. Fills the slices of time since the previous change with the
 * figures that it left. */
static inline void advance(struct heap_profile *heap, uint64_t elapsed_ns)
{
    if (UNLIKELY(elapsed_ns >> heap->slice_shift != heap->last_slice || !heap->slice_count))
        change_slice(heap, elapsed_ns);
}

static void add_site(struct heap_profile *heap, uint32_t path)
{
    ARRAY_RESIZE(&heap->site_of_path, MAX(heap->site_of_path.count, path + (size_t)1));
    ARRAY_PUSH(&heap->site_list, (struct heap_site){.path = path});
    ARRAY_PUSH(&heap->at_peak, (struct heap_amount){0});
    heap->site_of_path.items[path] = heap->site_list.count;
}

/* A site saves its amount at the latest peak only when that amount is about to change. So a new
 * peak costs nothing, however many sites there are. */
static inline struct heap_site *site_to_change(struct heap_profile *heap, uint32_t path)
{
    if (UNLIKELY(path >= heap->site_of_path.count || !heap->site_of_path.items[path]))
        add_site(heap, path);
    struct heap_site *site = &heap->site_list.items[heap->site_of_path.items[path] - 1];
    if (site->peak_number != heap->peak_number) {
        site->peak_number = heap->peak_number;
        heap->at_peak.items[site - heap->site_list.items] = site->live;
    }
    return site;
}

static const struct heap_site *find_site(const struct heap_profile *heap, uint32_t path)
{
    static const struct heap_site none;
    uint32_t number = path < heap->site_of_path.count ? heap->site_of_path.items[path] : 0;
    return number ? &heap->site_list.items[number - 1] : &none;
}

struct heap_amount heap_profile_at_peak(const struct heap_profile *heap, uint32_t path)
{
    const struct heap_site *site = find_site(heap, path);
    return site->allocated.count != 0 && site->peak_number == heap->peak_number
               ? heap->at_peak.items[site - heap->site_list.items]
               : site->live;
}

struct heap_amount heap_profile_short_lived(const struct heap_profile *heap, uint32_t path)
{
    return find_site(heap, path)->short_lived;
}

static void allocate(struct heap_profile *heap, const struct heap_change *change,
                     struct heap_amount amount, uint64_t elapsed_ns)
{
    struct heap_site *site = site_to_change(heap, change->block_path);
    heap_amount_add(&site->allocated, amount);
    heap_amount_add(&site->live, amount);
    heap_amount_add(&heap->live, amount);
    heap_amount_add(&heap->sizes[change->size > 1 ? 64 - __builtin_clzll(change->size - 1) : 0],
                    amount);
    if (heap->live.bytes > heap->peak.bytes) {
        heap->peak = heap->live;
        heap->peak_ns = elapsed_ns;
        heap->peak_number++;
    }
    heap_slice_raise(&heap->slices[heap->last_slice], figures_now(heap));
}

static bool is_short_lived(const struct heap_profile *heap, const struct heap_change *change,
                           struct heap_amount amount)
{
    uint64_t life_ns = change->time_ns - change->allocated_ns;
    if (change->kind != CHANGE_RELEASE || life_ns < HEAP_SHORT_LIFE_NS)
        return change->kind == CHANGE_RELEASE;
    return change->block_thread < heap->last_blocks.count &&
           heap->last_blocks.items[change->block_thread] == change->address &&
           life_ns < HEAP_SHORT_LAST_LIFE_NS && amount.count == 1;
}

static void release(struct heap_profile *heap, const struct heap_change *change,
                    struct heap_amount amount)
{
    struct heap_site *site = site_to_change(heap, change->block_path);
    struct heap_amount less = {-amount.count, -amount.bytes};
    heap_amount_add(&site->live, less);
    heap_amount_add(&heap->live, less);
    if (is_short_lived(heap, change, amount)) {
        heap_amount_add(&site->short_lived, amount);
        heap_amount_add(&heap->short_lived, amount);
    }
}

struct heap_allocations heap_profile_add(struct heap_profile *heap,
                                         const struct heap_changes *changes, uint64_t start_ns)
{
    const struct heap_change *end = changes->items + changes->count;
    for (const struct heap_change *change = changes->items; change < end; change++) {
        const struct heap_site *site = find_site(heap, change->block_path);
        __builtin_prefetch(&site->allocated);
        __builtin_prefetch(&site->peak_number);
    }
    uint64_t of_no_thread, *last_block = &of_no_thread;
    if (changes->thread != ANY_THREAD)
        last_block = ARRAY_EXTEND_TO(&heap->last_blocks, changes->thread);
    struct heap_allocations made = {0};
    for (const struct heap_change *change = changes->items; change < end; change++) {
        uint64_t elapsed_ns = change->time_ns - MIN(start_ns, change->time_ns);
        struct heap_amount amount = heap_amount_of(changes, change->size);
        advance(heap, elapsed_ns);
        if (change->kind == CHANGE_ALLOCATION) {
            allocate(heap, change, amount, elapsed_ns);
            *last_block = change->address;
            heap_amount_add(&made.amount, amount);
            made.recorded_count++;
        } else if (change->kind != CHANGE_UNMATCHED) {
            release(heap, change, amount);
        }
    }
    return made;
}

void heap_profile_add_mapping(struct heap_profile *heap, double bytes, uint64_t elapsed_ns)
{
    advance(heap, elapsed_ns);
    heap->mapped_bytes += bytes;
    if (bytes > 0)
        heap_slice_raise(&heap->slices[heap->last_slice], figures_now(heap));
}

void heap_profile_set_resident(struct heap_profile *heap, uint32_t process, uint64_t bytes,
                               uint64_t elapsed_ns)
{
    advance(heap, elapsed_ns);
    uint64_t *known = table_insert(&heap->residents, process);
    heap->resident_bytes += (double)bytes - (double)*known;
    *known = bytes;
    heap_slice_raise(&heap->slices[heap->last_slice], figures_now(heap));
}
