#include "libcollector/core/slots.h"

#include "libcollector/core/library_state.h"

#include <errno.h>

static uint32_t slots_used(void)
{
    return MIN(library.control.thread_slots_used, CONTROL_THREAD_SLOTS);
}

static struct control_thread *slot_at(struct slots *slots, uint32_t index)
{
    uint32_t number = index / SLOTS_PER_PAGE;
    if (!slots->pages[number]) {
        void *page;
        if (events_map_window(slots->events, CONTROL_THREADS_OFFSET + number * EVENTS_PAGE,
                              EVENTS_PAGE, &page) != 0 ||
            events_reserve(page, EVENTS_PAGE) != 0) {
            events_unmap(page, EVENTS_PAGE);
            return NULL;
        }
        slots->pages[number] = page;
    }
    return &slots->pages[number][index % SLOTS_PER_PAGE];
}

/* A process cannot free its slots as it ends, since its other threads run to the last moment. So
 * a slot is also taken if its process was exiting and no longer exists. */
static bool try_to_take(struct control_thread *slot)
{
    int32_t tid = slot->tid;
    bool is_abandoned = tid != 0 && tid != -1 && (slot->flags & CONTROL_THREAD_EXITING) &&
                        !library.identity.is_translated &&
                        control_thread_is_visible(slot, library.pid_namespace) &&
                        sandbox_call(SYS_kill, slot->pid, 0, 0, 0) == -ESRCH;
    return (tid == 0 || is_abandoned) && atomic_compare_exchange_strong(&slot->tid, &tid, -1);
}

struct control_thread *slots_claim(struct slots *slots)
{
    for (uint32_t index = 0; index < CONTROL_THREAD_SLOTS; index++) {
        struct control_thread *slot = slot_at(slots, index);
        if (!slot)
            return NULL;
        uint32_t used = index;
        atomic_compare_exchange_strong(&library.control.thread_slots_used, &used, index + 1);
        if (try_to_take(slot))
            return slot;
    }
    return NULL;
}

void slots_fill(struct control_thread *slot, uint32_t process, pid_t tid, uint64_t accounted_cpu_ns)
{
    slot->pid = library.identity.pid;
    slot->pid_namespace = library.pid_namespace;
    slot->process = process;
    slot->flags = 0;
    slot->accounted_cpu_ns = accounted_cpu_ns;
    slot->signals_since_ns = slot->wait_start_ns = 0;
    slot->tid = tid;
}

static bool belongs_to(const struct control_thread *slot, pid_t pid)
{
    return slot && (slot->tid > 0 || slot->tid == control_other_threads_tid(pid)) &&
           slot->pid == pid && control_thread_is_visible(slot, library.pid_namespace);
}

uint32_t slots_find_process(struct slots *slots, pid_t pid)
{
    uint32_t latest = 0;
    for (uint32_t index = 0; index < slots_used(); index++) {
        const struct control_thread *slot = slot_at(slots, index);
        if (belongs_to(slot, pid))
            latest = MAX(latest, slot->process);
    }
    return latest;
}

uint32_t slots_free_process(struct slots *slots, pid_t pid, uint64_t *accounted_cpu_ns)
{
    uint32_t process = 0;
    bool found_caller = false;
    for (uint32_t index = 0; index < slots_used(); index++) {
        struct control_thread *slot = slot_at(slots, index);
        if (!belongs_to(slot, pid) || (slot->flags & CONTROL_THREAD_EXITING))
            continue;
        process = slot->process;
        bool is_caller = slot->flags & CONTROL_THREAD_EXECUTING;
        if (is_caller || (!found_caller && slot->tid == pid))
            *accounted_cpu_ns = slot->flags & CONTROL_THREAD_CLOCKED
                                    ? slot->accounted_cpu_ns
                                    : clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        found_caller |= is_caller;
        slot->tid = 0;
    }
    return process;
}

void slots_unmap(struct slots *slots)
{
    for (size_t i = 0; i < COUNT_OF(slots->pages) && slots->pages[i]; i++)
        events_unmap(slots->pages[i], EVENTS_PAGE);
}
