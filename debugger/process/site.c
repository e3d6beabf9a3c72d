#include "debugger/process/site.h"

#include "common/file.h"
#include "common/log.h"
#include "common/symbols/disassemble.h"
#include "debugger/process/address_space.h"
#include "debugger/process/ptrace.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

static const struct {
    const char *name;
    uint8_t length, code[SITE_MAX_LENGTH];
} strategies[] = {
    [SITE_TRAP] = {"trap", TRAP_SIZE, TRAP_INSTRUCTION},
};

struct process *sites_holder(const struct process *process)
{
    return process->sites.lender ?: (struct process *)process;
}

bool sites_are_shared(const struct process *process)
{
    return process->sites.lender || process->sites.borrowers.count;
}

void sites_borrow(struct process *process, struct process *lender)
{
    process->sites.lender = sites_holder(lender);
    ARRAY_PUSH(&process->sites.lender->sites.borrowers, process);
}

/* The index of the first site at or above `address`. */
static size_t lower_bound(const struct sites *sites, uint64_t address)
{
    return PARTITION_POINT(i, sites->all.count, sites->all.items[i].patch.address < address);
}

struct site *site_find(const struct process *process, uint64_t address)
{
    const struct sites *sites = &sites_holder(process)->sites;
    size_t index = lower_bound(sites, address);
    bool found = index < sites->all.count && sites->all.items[index].patch.address == address;
    return found ? &sites->all.items[index] : NULL;
}

static struct site *insert_site(struct sites *sites, uint64_t address)
{
    size_t index = lower_bound(sites, address);
    ARRAY_RESERVE(&sites->all, sites->all.count + 1);
    struct site *site = &sites->all.items[index];
    memmove(site + 1, site, (sites->all.count++ - index) * sizeof *site);
    *site = (struct site){.patch.address = address};
    return site;
}

static bool read_code(const struct process *process, const struct site_patch *patch, uint8_t *code)
{
    return address_space_read_raw(process, patch->address, code, patch->length) == patch->length;
}

static bool write_site(struct process *process, struct site *site, bool planted)
{
    const struct site_patch *patch = &site->patch;
    bool is_written = address_space_write_raw(
        process, patch->address, planted ? patch->replacement : patch->original, patch->length);
    site->planted = planted && is_written;
    if (is_written)
        log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "%s %s 0x%" PRIx64,
                    strategies[site->strategy].name, planted ? "planted at" : "removed from",
                    patch->address);
    return is_written;
}

void site_set_planted(struct process *process, struct site *site, bool planted)
{
    uint8_t code[SITE_MAX_LENGTH];
    /* Memory that cannot even be read has been unmapped, or its process has ended. */
    if (site->planted != planted && !write_site(process, site, planted) &&
        read_code(process, &site->patch, code))
        process_warn(process, error_format("cannot %s the breakpoint at 0x%" PRIx64
                                           ": the memory there cannot be written",
                                           planted ? "set" : "remove", site->patch.address));
}

struct error *site_acquire(struct process *process, uint64_t address)
{
    address_space_prepare_write(sites_holder(process));
    if (process->sites.lender) {
        TRY(site_acquire(process->sites.lender, address));
        ARRAY_PUSH(&process->sites.borrowed, address);
        return NULL;
    }
    struct site *site = site_find(process, address);
    if (site && site->users) {
        site->users++;
        return NULL;
    }
    enum site_strategy strategy = SITE_TRAP;
    struct site_patch patch = {.address = address, .length = strategies[strategy].length};
    memcpy(patch.replacement, strategies[strategy].code, patch.length);
    if (!read_code(process, &patch, patch.original))
        return error_of_kind(ERROR_UNAVAILABLE,
                             "cannot set a breakpoint at 0x%" PRIx64 ": nothing is mapped there",
                             address);
    if (!site)
        site = insert_site(&process->sites, address);
    if (memcmp(&site->patch, &patch, sizeof patch) != 0)
        watchdog_note_patch(process, &patch);
    if (!process_module_at(process, address)) /* generated code may have changed */
        site->displacement = (struct displacement){0};
    site->patch = patch;
    site->strategy = strategy;
    if (!process->sites.lifts && !write_site(process, site, true))
        return error_format("cannot set a breakpoint at 0x%" PRIx64
                            ": the memory there cannot be written",
                            address);
    site->users = 1;
    return NULL;
}

void site_release(struct process *process, uint64_t address)
{
    if (process->sites.lender) {
        ARRAY_FOREACH(use, &process->sites.borrowed) {
            if (*use == address) {
                *use = process->sites.borrowed.items[--process->sites.borrowed.count];
                site_release(process->sites.lender, address);
                break;
            }
        }
        return;
    }
    struct site *site = site_find(process, address);
    /* A site that has no user is passed in silence, so it can stay until a thread is stopped. */
    if (site && site->users && --site->users == 0 && address_space_can_write_code(process))
        site_set_planted(process, site, false);
}

bool site_explains_trap(struct process *process, uint64_t address)
{
    const struct site *site = site_find(process, address);
    if (!site || site->planted)
        return site != NULL;
    uint8_t code[SITE_MAX_LENGTH];
    return read_code(process, &site->patch, code) &&
           memcmp(code, site->patch.replacement, site->patch.length) != 0;
}

void sites_lift(struct process *process)
{
    process->sites.lifts++;
    if (process->sites.lender)
        sites_lift(process->sites.lender);
    ARRAY_FOREACH(site, &process->sites.all)
        site_set_planted(process, site, false);
}

void sites_replant(struct process *process)
{
    if (process->sites.lender)
        sites_replant(process->sites.lender);
    if (--process->sites.lifts)
        return;
    ARRAY_FOREACH(site, &process->sites.all)
        site_set_planted(process, site, site->users > 0);
}

static void stop_borrowing(struct process *process)
{
    struct process *lender = TAKE(process->sites.lender);
    ARRAY_REMOVE_IF(each, &lender->sites.borrowers, *each == process);
    ARRAY_FOREACH(use, &process->sites.borrowed)
        site_release(lender, *use);
    ARRAY_DEINIT(&process->sites.borrowed);
    for (unsigned lift = 0; lift < process->sites.lifts; lift++)
        sites_replant(lender);
}

/* The memory lives on in the borrowers, so the first of them takes the sites over. */
static void stop_lending(struct process *process)
{
    struct process *heir = process->sites.borrowers.items[0];
    heir->sites.lender = NULL;
    ARRAY_FOREACH(site, &process->sites.all)
        ARRAY_PUSH(&heir->sites.all, *site)->users = 0;
    ARRAY_FOREACH(each, &process->sites.borrowers) {
        if (*each != heir) {
            sites_borrow(*each, heir);
            heir->sites.lifts += (*each)->sites.lifts;
        }
        ARRAY_FOREACH(use, &(*each)->sites.borrowed)
            if (site_find(heir, *use))
                site_find(heir, *use)->users++;
    }
    ARRAY_DEINIT(&heir->sites.borrowed);
    watchdog_note_all(heir);
    heir->sites.lifts++;
    sites_replant(heir);
}

void sites_forget(struct process *process, uint64_t start, uint64_t end)
{
    bool is_whole = start == 0 && end == UINT64_MAX;
    if (is_whole && process->sites.lender)
        stop_borrowing(process);
    if (is_whole && process->sites.borrowers.count)
        stop_lending(process);
    if (is_whole)
        ARRAY_DEINIT(&process->sites.borrowers);
    process = sites_holder(process);
    struct sites *sites = &process->sites;
    size_t kept = 0;
    ARRAY_FOREACH(site, &sites->all) {
        if (site->displacement.slot >= start && site->displacement.slot < end)
            site->displacement.slot = 0;
        if (site->patch.address < start || site->patch.address >= end)
            sites->all.items[kept++] = *site;
    }
    bool has_changed = kept < sites->all.count;
    sites->all.count = kept;
    if (has_changed)
        watchdog_note_all(process);
}

enum site_undo site_undo_patch(int memory, pid_t tid, const struct site_patch *patch)
{
    uint8_t code[SITE_MAX_LENGTH];
    if (pread(memory, code, patch->length, (off_t)patch->address) != patch->length)
        return SITE_UNREADABLE;
    if (memcmp(code, patch->replacement, patch->length) != 0)
        return SITE_NOT_PLANTED;
    bool is_written =
        pwrite(memory, patch->original, patch->length, (off_t)patch->address) == patch->length ||
        address_space_poke(tid, patch->address, patch->original, patch->length);
    return is_written ? SITE_UNDONE : SITE_UNWRITABLE;
}

void sites_clean_child(const struct process *process, pid_t child)
{
    AUTO_CLOSE int memory = address_space_open(child);
    int failure = memory < 0 && errno != ENOENT && errno != ESRCH ? errno : 0;
    ARRAY_FOREACH(site, &sites_holder(process)->sites.all)
        if (site_undo_patch(memory, child, &site->patch) == SITE_UNWRITABLE)
            failure = EIO;
    static const char format[] =
        "cannot remove the breakpoints from child %d, which will die if it hits one";
    if (failure)
        process_warn(process, error_system(failure, format, child));
}

/* Copies the bytes that two ranges of the target's memory share, from one local copy to the other.
 * Returns whether there are any. */
static bool copy_overlap(uint8_t *to, uint64_t to_address, size_t to_size, const uint8_t *from,
                         uint64_t from_address, size_t from_size)
{
    uint64_t start = MAX(to_address, from_address);
    uint64_t end = MIN(to_address + to_size, from_address + from_size);
    if (start < end)
        memcpy(to + (start - to_address), from + (start - from_address), end - start);
    return start < end;
}

void sites_hide(const struct process *process, uint64_t address, uint8_t *bytes, size_t size)
{
    const struct sites *sites = &sites_holder(process)->sites;
    uint64_t first = address - MIN(address, SITE_MAX_LENGTH);
    for (size_t index = lower_bound(sites, first); index < sites->all.count; index++) {
        const struct site_patch *patch = &sites->all.items[index].patch;
        if (patch->address >= address + size)
            break;
        if (sites->all.items[index].planted)
            copy_overlap(bytes, address, size, patch->original, patch->address, patch->length);
    }
}

void sites_merge(struct process *process, uint64_t address, uint8_t *bytes, size_t size)
{
    process = sites_holder(process);
    struct sites *sites = &process->sites;
    uint64_t first = address - MIN(address, (uint64_t)INSTRUCTION_MAX_SIZE + SITE_MAX_LENGTH);
    for (size_t index = lower_bound(sites, first); index < sites->all.count; index++) {
        struct site *site = &sites->all.items[index];
        struct site_patch *patch = &site->patch;
        if (patch->address >= address + size)
            break;
        site->displacement = (struct displacement){0};
        if (copy_overlap(patch->original, patch->address, patch->length, bytes, address, size))
            watchdog_note_patch(process, patch);
        if (site->planted)
            copy_overlap(bytes, address, size, patch->replacement, patch->address, patch->length);
    }
}
