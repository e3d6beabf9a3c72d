#include "debugger/events/handler_budget.h"

#include "debugger/process/probe.h"
#include "debugger/process/probe_area.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { BUDGET_SLOTS = 4095, CACHE_LINE = 64 };
#define LARGEST_BUDGET (UINT64_C(1) << 62)

struct shared_budgets {
    pthread_mutex_t owner; /* starts with its futex, which the kernel marks if the debugger dies */
    struct {
        _Alignas(CACHE_LINE) _Atomic int64_t left;
    } slots[BUDGET_SLOTS];
};

struct budget_page {
    const struct process *process;
    uint64_t address;
    struct shared_budgets *shared;
    ARRAY(int64_t) granted; /* by slot */
};

static void take_ownership(pthread_mutex_t *owner)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(owner, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock(owner);
}

static struct error *find_page(struct handler_budgets *budgets, struct process *process,
                               struct budget_page **result)
{
    ARRAY_FOREACH(each, &budgets->pages)
        if ((*result = *each)->process == process)
            return NULL;
    struct budget_page page = {.process = process};
    void *local = NULL;
    if (!probes_stop_threads(process))
        return error_of_kind(ERROR_STATE, "the process has changed");
    TRY(probe_area_share(process, sizeof *page.shared, &page.address, &local));
    page.shared = local;
    take_ownership(&page.shared->owner);
    *result = *ARRAY_PUSH(&budgets->pages, memory_copy(&page, sizeof page));
    return NULL;
}

struct error *handler_budget_address(struct handler_budgets *budgets, struct handler *handler,
                                     struct process *process, uint64_t *address)
{
    struct budget_page *page = NULL;
    TRY(find_page(budgets, process, &page));
    for (size_t slot = 0; !handler->probing.budget_number && slot < BUDGET_SLOTS; slot++) {
        if (*ARRAY_EXTEND_TO(&budgets->slots, slot))
            continue;
        budgets->slots.items[slot] = true;
        handler->probing.budget_number = slot + 1;
    }
    if (!handler->probing.budget_number)
        return error_format("probes count for at most %d handlers", BUDGET_SLOTS);
    *address = page->address + offsetof(struct shared_budgets, slots) +
               (handler->probing.budget_number - 1) * sizeof *page->shared->slots;
    return NULL;
}

uint64_t handler_budgets_owner_word(struct handler_budgets *budgets, struct process *process)
{
    struct budget_page *page = NULL;
    AUTO_ERROR struct error *error = find_page(budgets, process, &page);
    return error || !page ? 0 : page->address;
}

void handler_budget_collect(struct handler_budgets *budgets, struct handler *handler)
{
    size_t slot = handler->probing.budget_number - 1;
    ARRAY_FOREACH(each, &budgets->pages) {
        struct budget_page *page = *each;
        if (slot >= page->granted.count || !page->granted.items[slot])
            continue;
        int64_t granted = page->granted.items[slot];
        int64_t left = atomic_exchange(&page->shared->slots[slot].left, 0);
        uint64_t counted = (uint64_t)(granted - MIN(MAX(left, 0), granted));
        page->granted.items[slot] = 0;
        handler->hit_count += counted;
        handler->count += counted;
        handler->request.ignore_count -= MIN(handler->request.ignore_count, counted);
    }
}

/* How many events handler_accepts() would count and then reject. */
static uint64_t quiet_events(const struct handler *handler)
{
    uint64_t ignored = handler->request.ignore_count, limit = handler->request.limit;
    uint64_t below_limit = limit > handler->count ? limit - handler->count - 1 : 0;
    return MIN(MAX(ignored, below_limit), LARGEST_BUDGET);
}

void handler_budget_grant(struct handler_budgets *budgets, struct handler *handler)
{
    if (!handler->probing.budget_number || !budgets->pages.count)
        return;
    size_t slot = handler->probing.budget_number - 1;
    handler_budget_collect(budgets, handler);
    if (!budgets->is_granting || budgets->calls || !handler_is_enabled(handler))
        return;
    int64_t share = (int64_t)(quiet_events(handler) / budgets->pages.count);
    ARRAY_FOREACH(page, &budgets->pages) {
        *ARRAY_EXTEND_TO(&(*page)->granted, slot) = share;
        atomic_store(&(*page)->shared->slots[slot].left, share);
    }
}

void handler_budget_release(struct handler_budgets *budgets, struct handler *handler)
{
    handler_budget_collect(budgets, handler);
    if (handler->probing.budget_number)
        budgets->slots.items[handler->probing.budget_number - 1] = false;
    handler->probing.budget_number = 0;
}

void handler_budgets_renew(struct handler_budgets *budgets)
{
    struct handler *handler;
    for (size_t index = 0; budgets->pages.count && (handler = handler_at(budgets->set, index));
         index++)
        handler_budget_grant(budgets, handler);
}

static void free_page(struct budget_page *page)
{
    pthread_mutex_unlock(&page->shared->owner);
    munmap(page->shared, sizeof *page->shared);
    ARRAY_DEINIT(&page->granted);
    free(page);
}

void handler_budgets_forget(struct handler_budgets *budgets, const struct process *process)
{
    bool was_granting = budgets->is_granting;
    for (size_t index = budgets->pages.count; index-- > 0;) {
        if (process && budgets->pages.items[index]->process != process)
            continue;
        budgets->is_granting = false;
        handler_budgets_renew(budgets);
        free_page(budgets->pages.items[index]);
        ARRAY_REMOVE(&budgets->pages, index);
        budgets->is_granting = was_granting;
        handler_budgets_renew(budgets);
    }
}

void handler_budgets_check(struct handler_budgets *budgets, const struct process *process)
{
    bool is_lost = false;
    ARRAY_FOREACH(page, &budgets->pages)
        is_lost |= (*page)->process == process && !probe_area_holds(process, (*page)->address);
    if (is_lost)
        handler_budgets_forget(budgets, process);
}

void handler_budgets_deinit(struct handler_budgets *budgets)
{
    ARRAY_FOREACH(page, &budgets->pages)
        free_page(*page);
    ARRAY_DEINIT(&budgets->pages);
    ARRAY_DEINIT(&budgets->slots);
}
