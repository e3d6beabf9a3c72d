#include "analyzer/model/heap_profile.h"

#include "analyzer/model/selection.h"
#include "common/format/records.h"

void heap_profile_deinit(struct heap_profile *heap)
{
    ARRAY_DEINIT(&heap->site_list);
    ARRAY_DEINIT(&heap->site_of_stack);
    ARRAY_DEINIT(&heap->last_blocks);
    table_deinit(&heap->residents);
}

static void add_amount(struct heap_amount *amount, double count, uint64_t size)
{
    amount->count += count;
    amount->bytes += count * (double)size;
}

void heap_slice_raise(struct heap_slice *slice, struct heap_slice other)
{
    slice->heap_bytes = MAX(slice->heap_bytes, other.heap_bytes);
    slice->mapped_bytes = MAX(slice->mapped_bytes, other.mapped_bytes);
    slice->resident_bytes = MAX(slice->resident_bytes, other.resident_bytes);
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

/* Precedes a change: the slices since the last one had the figures that it left. */
static void advance(struct heap_profile *heap, uint64_t elapsed_ns)
{
    if (LIKELY(elapsed_ns >> heap->slice_shift == heap->last_slice && heap->slice_count))
        return;
    while (elapsed_ns >> heap->slice_shift >= HEAP_TIME_SLICES)
        double_slices(heap);
    unsigned slice = elapsed_ns >> heap->slice_shift;
    for (unsigned i = heap->last_slice + 1; i <= slice; i++)
        heap_slice_raise(&heap->slices[i], figures_now(heap));
    heap->last_slice = slice;
    heap->slice_count = MAX(heap->slice_count, slice + 1);
}

static void add_site(struct heap_profile *heap, uint32_t stack)
{
    ARRAY_RESIZE(&heap->site_of_stack, MAX(heap->site_of_stack.count, stack + (size_t)1));
    ARRAY_PUSH(&heap->site_list, (struct heap_site){.stack = stack});
    heap->site_of_stack.items[stack] = heap->site_list.count;
}

/* A site is brought up to the latest peak only when it is about to change, so that a new peak
 * costs nothing however many sites there are. */
static struct heap_site *site_to_change(struct heap_profile *heap, uint32_t stack)
{
    if (UNLIKELY(stack >= heap->site_of_stack.count || !heap->site_of_stack.items[stack]))
        add_site(heap, stack);
    struct heap_site *site = &heap->site_list.items[heap->site_of_stack.items[stack] - 1];
    if (site->peak_number != heap->peak_number) {
        site->peak_number = heap->peak_number;
        site->at_peak = site->live;
    }
    return site;
}

static const struct heap_site *find_site(const struct heap_profile *heap, uint32_t stack)
{
    static const struct heap_site none;
    uint32_t number = stack < heap->site_of_stack.count ? heap->site_of_stack.items[stack] : 0;
    return number ? &heap->site_list.items[number - 1] : &none;
}

struct heap_amount heap_profile_at_peak(const struct heap_profile *heap, uint32_t stack)
{
    const struct heap_site *site = find_site(heap, stack);
    return site->peak_number == heap->peak_number ? site->at_peak : site->live;
}

struct heap_amount heap_profile_short_lived(const struct heap_profile *heap, uint32_t stack)
{
    return find_site(heap, stack)->short_lived;
}

static void allocate(struct heap_profile *heap, const struct event *event, uint64_t elapsed_ns)
{
    uint64_t size = event->record->allocation.size;
    struct heap_site *site = site_to_change(heap, event->stack);
    add_amount(&site->allocated, event->scale, size);
    add_amount(&site->live, event->scale, size);
    add_amount(&heap->live, event->scale, size);
    add_amount(&heap->sizes[size > 1 ? 64 - __builtin_clzll(size - 1) : 0], event->scale, size);
    if (heap->live.bytes > heap->peak.bytes) {
        heap->peak = heap->live;
        heap->peak_ns = elapsed_ns;
        heap->peak_number++;
    }
    if (event->thread == ANY_THREAD)
        return;
    if (UNLIKELY(event->thread >= heap->last_blocks.count))
        ARRAY_RESIZE(&heap->last_blocks, event->thread + (size_t)1);
    heap->last_blocks.items[event->thread] = event->record->allocation.address;
}

static bool is_short_lived(const struct heap_profile *heap, const struct event *event)
{
    const struct block *block = event->released;
    uint64_t life_ns = event->time_ns - block->time_ns;
    bool is_last = event->scale == 1 && block->thread < heap->last_blocks.count &&
                   heap->last_blocks.items[block->thread] == block->address;
    return !event->is_abandoned &&
           life_ns < (is_last ? HEAP_SHORT_LAST_LIFE_NS : HEAP_SHORT_LIFE_NS);
}

static void release(struct heap_profile *heap, const struct event *event)
{
    const struct block *block = event->released;
    struct heap_site *site = site_to_change(heap, block->stack);
    add_amount(&site->live, -event->scale, block->size);
    add_amount(&heap->live, -event->scale, block->size);
    if (is_short_lived(heap, event)) {
        add_amount(&site->short_lived, event->scale, block->size);
        add_amount(&heap->short_lived, event->scale, block->size);
    }
}

void heap_profile_add(struct heap_profile *heap, const struct event *event, uint64_t elapsed_ns)
{
    enum record_kind kind = event->record->kind;
    advance(heap, elapsed_ns);
    if (kind == RECORD_RELEASE && event->released) {
        release(heap, event);
    } else if (kind == RECORD_UNMAP && event->released) {
        heap->mapped_bytes -= (double)event->released->size;
    } else if (kind == RECORD_ALLOCATION || kind == RECORD_MAP) {
        if (kind == RECORD_ALLOCATION)
            allocate(heap, event, elapsed_ns);
        else
            heap->mapped_bytes += (double)event->record->map.size;
        heap_slice_raise(&heap->slices[heap->last_slice], figures_now(heap));
    }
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
