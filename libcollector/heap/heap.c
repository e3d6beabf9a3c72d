#include "libcollector/heap/heap.h"

struct heap_process heap;

static uint32_t open_experiment(void)
{
    const struct control_settings *settings = &library.control.settings;
    address_set_clear(&heap.recorded);
    block_sizes_clear(&heap.sizes);
    if (!(settings->features & DATA_HEAP))
        return HEAP_OFF;
    if (library.binding.executable_has_malloc)
        library.control.losses.own_allocators++;
    return settings->heap_sample_bytes ? HEAP_SAMPLED : 0;
}

static void attach(struct library_thread *thread)
{
    heap_of(thread)->credit = (struct heap_credit){0};
    heap_sampler_init(&heap_of(thread)->sampler, library.control.settings.heap_sample_bytes,
                      clock_now_ns() + (uint64_t)thread->tid);
}

/* A child's live bytes leave out what it inherits, so releasing that must not lower their count. */
static void forget_inherited(void)
{
    if (!library_debugging.triggers.heap_bytes)
        return;
    address_set_clear(&heap.recorded);
    block_sizes_clear(&heap.sizes);
}

const struct library_hooks heap_hooks = {
    .open = open_experiment, .fork = forget_inherited, .attach = attach};
