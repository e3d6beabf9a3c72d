#include "debugger/process/displace.h"

#include "debugger/process/address_space.h"
#include "debugger/process/syscall.h"

static bool slot_has_thread(const struct process *process, uint64_t slot)
{
    for (size_t index = 0; index < process->thread_count; index++)
        if (process->threads[index]->displaced.slot == slot)
            return true;
    ARRAY_FOREACH(borrower, &process->sites.borrowers)
        if (slot_has_thread(*borrower, slot))
            return true;
    return false;
}

static struct site *slot_owner(const struct process *process, uint64_t slot)
{
    ARRAY_FOREACH(site, &process->sites.all)
        if (site->displacement.slot == slot)
            return site;
    return NULL;
}

/* A slot that no thread is in, taken from another site if `evict` allows; or 0. */
static uint64_t take_slot(struct process *process, const struct site *site, bool evict)
{
    uint64_t address = site->patch.address, reach = site->displacement.reach;
    for (const struct module *module = process->modules; module; module = module->next) {
        uint64_t slot = roundup(module->spare_start, DISPLACE_SLOT_SIZE);
        uint64_t distance = slot > address ? slot - address : address - slot;
        if (reach && distance > reach)
            continue;
        /* Another library could be unloaded while a thread is in its slot. */
        if (module != process->modules && module != process_module_at(process, address) &&
            module != process_module_at(process, process->loader_hook))
            continue;
        for (; slot + DISPLACE_SLOT_SIZE <= module->spare_end; slot += DISPLACE_SLOT_SIZE) {
            struct site *owner = slot_owner(process, slot);
            if ((owner && owner->users && !evict) || slot_has_thread(process, slot))
                continue;
            if (owner)
                owner->displacement.slot = 0;
            return slot;
        }
    }
    return 0;
}

static bool write_copy(struct process *process, const struct site *site, uint64_t slot)
{
    uint8_t code[DISPLACE_SLOT_SIZE] = {0};
    size_t size = site->displacement.size;
    return process_try_read(process, site->patch.address, code, size) &&
           displace_relocate(site, slot, code) &&
           address_space_write_raw(process, slot, code, sizeof code);
}

static enum displace_outcome enter_copy(struct thread *thread, struct site *site)
{
    struct process *process = sites_holder(thread->process);
    struct displacement *known = &site->displacement;
    if (!known->slot) {
        uint64_t slot = take_slot(process, site, false) ?: take_slot(process, site, true);
        if (!slot || !write_copy(process, site, slot))
            return DISPLACE_REFUSED;
        known->slot = slot;
    }
    thread->displaced.origin = site->patch.address;
    thread->displaced.slot = known->slot;
    thread->displaced.size = known->size;
    thread_cache_register(thread, REGISTER_PC, known->slot);
    return DISPLACED;
}

void displace_finish(struct thread *thread)
{
    uint64_t slot = thread->displaced.slot, origin = thread->displaced.origin;
    if (!slot)
        return;
    thread->displaced.slot = 0;
    uint64_t pc = thread_register(thread, REGISTER_PC);
    if (pc == slot)
        thread->pending.arrived_at = origin;
    if (pc == slot || pc == slot + thread->displaced.size)
        thread_cache_register(thread, REGISTER_PC, origin + (pc - slot));
    siginfo_t *signal = &thread->pending.event.signal;
    if ((signal->si_signo == SIGILL || signal->si_signo == SIGFPE) &&
        (uintptr_t)signal->si_addr == slot) {
        signal->si_addr = (void *)origin;
        thread->kernel_has_signal = false;
    }
}

enum displace_outcome displace_begin(struct thread *thread, struct site *site)
{
    if (site->displacement.method == DISPLACE_UNDECIDED)
        site->displacement = displace_examine(thread->process, site->patch.address);
    switch (site->displacement.method) {
    case DISPLACE_SYSCALL:
        return syscall_next_clones(thread) ? DISPLACE_REFUSED : enter_copy(thread, site);
    case DISPLACE_COPY:
        return enter_copy(thread, site);
    case DISPLACE_EMULATE:
        return displace_emulate(thread, site) ? DISPLACE_DONE : DISPLACE_REFUSED;
    default:
        return DISPLACE_REFUSED;
    }
}
