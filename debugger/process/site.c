#include "debugger/process/site.h"

#include "common/file.h"
#include "common/symbols/disassemble.h"
#include "debugger/process/address_space.h"

#include <inttypes.h>
#include <unistd.h>

/* The index of the first site at or above `address`. */
static size_t lower_bound(const struct sites *sites, uint64_t address)
{
    size_t low = 0, high = sites->all.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sites->all.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct site *site_find(const struct process *process, uint64_t address)
{
    const struct sites *sites = &process->sites;
    size_t index = lower_bound(sites, address);
    bool found = index < sites->all.count && sites->all.items[index].address == address;
    return found ? &sites->all.items[index] : NULL;
}

static struct site *insert_site(struct sites *sites, uint64_t address)
{
    size_t index = lower_bound(sites, address);
    ARRAY_RESERVE(&sites->all, sites->all.count + 1);
    struct site *site = &sites->all.items[index];
    memmove(site + 1, site, (sites->all.count++ - index) * sizeof *site);
    *site = (struct site){.address = address};
    return site;
}

void site_set_planted(struct process *process, struct site *site, bool planted)
{
    uint8_t byte = planted ? BREAKPOINT_INSTRUCTION : site->original;
    if (site->planted != planted)
        site->planted = memory_write_raw(process, site->address, &byte, 1) && planted;
}

struct error *site_acquire(struct process *process, uint64_t address)
{
    struct site *site = site_find(process, address);
    if (site && site->users) {
        site->users++;
        return NULL;
    }
    uint8_t original;
    if (memory_read_raw(process, address, &original, 1) != 1)
        return error_format("cannot set a breakpoint at 0x%" PRIx64 ": nothing is mapped there",
                            address);
    bool is_known = site && site->original == original;
    if (!site)
        site = insert_site(&process->sites, address);
    if (!process_module_at(process, address)) /* generated code may have changed */
        site->displacement = (struct displacement){0};
    site->original = original;
    if (!is_known)
        watchdog_note_site(&process->watchdog, site);
    if (!process->sites.lifts) {
        site_set_planted(process, site, true);
        if (!site->planted)
            return error_format("cannot set a breakpoint at 0x%" PRIx64
                                ": the memory there cannot be written",
                                address);
    }
    site->users = 1;
    return NULL;
}

void site_release(struct process *process, uint64_t address)
{
    struct site *site = site_find(process, address);
    if (site && site->users && --site->users == 0)
        site_set_planted(process, site, false);
}

bool site_explains_trap(struct process *process, uint64_t address)
{
    const struct site *site = site_find(process, address);
    if (!site || site->planted)
        return site != NULL;
    uint8_t byte;
    return memory_read_raw(process, address, &byte, 1) == 1 && byte != BREAKPOINT_INSTRUCTION;
}

void sites_lift(struct process *process)
{
    process->sites.lifts++;
    ARRAY_FOREACH(site, &process->sites.all)
        site_set_planted(process, site, false);
}

void sites_replant(struct process *process)
{
    if (--process->sites.lifts)
        return;
    ARRAY_FOREACH(site, &process->sites.all)
        site_set_planted(process, site, site->users > 0);
}

void sites_forget(struct process *process, uint64_t start, uint64_t end)
{
    struct sites *sites = &process->sites;
    size_t kept = 0;
    ARRAY_FOREACH(site, &sites->all) {
        if (site->displacement.slot >= start && site->displacement.slot < end)
            site->displacement.slot = 0;
        if (site->address < start || site->address >= end)
            sites->all.items[kept++] = *site;
    }
    sites->all.count = kept;
    watchdog_note_all(process);
}

bool site_restore(int memory, uint64_t address, uint8_t original)
{
    uint8_t byte;
    return pread(memory, &byte, 1, (off_t)address) == 1 && byte == BREAKPOINT_INSTRUCTION &&
           pwrite(memory, &original, 1, (off_t)address) == 1;
}

void sites_clean_child(const struct process *process, pid_t child)
{
    AUTO_CLOSE int memory = memory_open(child);
    ARRAY_FOREACH(site, &process->sites.all)
        site_restore(memory, site->address, site->original);
}

void sites_hide(const struct process *process, uint64_t address, uint8_t *bytes, size_t size)
{
    const struct sites *sites = &process->sites;
    for (size_t index = lower_bound(sites, address); index < sites->all.count; index++) {
        const struct site *site = &sites->all.items[index];
        if (site->address - address >= size)
            break;
        if (site->planted)
            bytes[site->address - address] = site->original;
    }
}

void sites_merge(struct process *process, uint64_t address, uint8_t *bytes, size_t size)
{
    struct sites *sites = &process->sites;
    uint64_t first = address - MIN(address, INSTRUCTION_MAX_SIZE);
    for (size_t index = lower_bound(sites, first); index < sites->all.count; index++) {
        struct site *site = &sites->all.items[index];
        if (site->address >= address + size)
            break;
        site->displacement = (struct displacement){0};
        if (site->address < address)
            continue;
        site->original = bytes[site->address - address];
        watchdog_note_site(&process->watchdog, site);
        if (site->planted)
            bytes[site->address - address] = BREAKPOINT_INSTRUCTION;
    }
}
