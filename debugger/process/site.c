#include "debugger/process/site.h"

#include "common/file.h"
#include "common/log.h"
#include "common/symbols/disassemble.h"
#include "debugger/process/address_space.h"
#include "debugger/process/probe.h"
#include "debugger/process/ptrace.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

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
    probes_evict_filters(lender);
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

struct site_patch site_patch_of_gate(uint64_t gate)
{
    struct site_patch patch = {gate, TRAP_SIZE, .replacement = TRAP_INSTRUCTION};
    memcpy(patch.original, filter_hook_no_operation, TRAP_SIZE);
    return patch;
}

struct site_patch site_trap_patch(const struct site *site)
{
    return site->strategy == SITE_GATE ? site_patch_of_gate(site->gate) : site->patch;
}

static bool write_site(struct process *process, struct site *site, bool planted)
{
    struct site_patch patch = site_trap_patch(site);
    bool is_written = address_space_write_raw(
        process, patch.address, planted ? patch.replacement : patch.original, patch.length);
    site->planted = planted && is_written;
    if (is_written)
        log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "%s %s 0x%" PRIx64,
                    site->strategy == SITE_GATE ? "trap on a gate" : "trap",
                    planted ? "planted at" : "removed from", site->patch.address);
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

static bool needs_trap(const struct process *process, const struct site *site)
{
    return site->users > (site->awaits_first_hit ? 0 : site->filtered_users) &&
           !process->sites.lifts;
}

/* For a site whose trap is not planted. Returns false if its memory cannot be read. */
static bool read_original(const struct process *process, struct site_patch *patch)
{
    if (!read_code(process, patch, patch->original))
        return false;
    probes_hide(process, patch->address, patch->original, patch->length);
    return true;
}

static void set_patch(struct process *process, struct site *site, const struct site_patch *patch,
                      uint64_t gate)
{
    bool has_changed = memcmp(&site->patch, patch, sizeof *patch) != 0 || site->gate != gate;
    site->patch = *patch;
    site->gate = gate;
    site->strategy = gate ? SITE_GATE : SITE_TRAP;
    struct site_patch trap = site_trap_patch(site);
    if (has_changed)
        watchdog_note_patch(process, &trap);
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
        if (site->filter)
            site_set_planted(process, site, needs_trap(process, site));
        return NULL;
    }
    struct site_patch patch = {address, TRAP_SIZE, .replacement = TRAP_INSTRUCTION};
    const struct probe_gate *gate = probe_gate_of(process, address);
    if (!gate && probe_jump_at(process, address))
        return error_format("cannot set a breakpoint at 0x%" PRIx64
                            ": no instruction that can run starts there",
                            address);
    if (!read_original(process, &patch))
        return error_of_kind(ERROR_UNAVAILABLE,
                             "cannot set a breakpoint at 0x%" PRIx64 ": nothing is mapped there",
                             address);
    if (!site)
        site = insert_site(&process->sites, address);
    if (!process_module_at(process, address)) /* generated code may have changed */
        site->displacement = (struct displacement){0};
    set_patch(process, site, site->planted ? &site->patch : &patch, gate ? gate->address : 0);
    if (!process->sites.lifts && !write_site(process, site, true))
        return error_format("cannot set a breakpoint at 0x%" PRIx64
                            ": the memory there cannot be written",
                            address);
    site->users = 1;
    return NULL;
}

void site_trust_filter(struct process *process, uint64_t address, unsigned users)
{
    struct site *site = site_find(process, address);
    if (!site || !site->filter || site->filtered_users == users)
        return;
    address_space_prepare_write(process);
    if (!(site = site_find(process, address)))
        return;
    process->sites.probes.changes += users == 0;
    site->filtered_users = users;
    site_set_planted(process, site, needs_trap(process, site));
}

void site_end_first_hit(struct process *process, uint64_t address)
{
    struct site *site = site_find(process, address);
    if (!site || !site->awaits_first_hit)
        return;
    site->awaits_first_hit = false;
    site_set_planted(process, site, needs_trap(process, site));
}

void site_move_trap(struct process *process, uint64_t address, uint64_t gate)
{
    struct site *site = site_find(process, address);
    if (!site)
        return;
    site_set_planted(process, site, false);
    if (site->filter)
        site->filter_key = 0;
    site->filter = NULL;
    site->filtered_users = 0;
    site->awaits_first_hit = false;
    site->displacement = (struct displacement){0};
    struct site_patch patch = site->patch;
    read_original(process, &patch);
    set_patch(process, site, &patch, gate);
    site_set_planted(process, site, needs_trap(process, site));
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
    if (!site || !site->users)
        return;
    site->users--;
    if (!needs_trap(process, site) && address_space_can_write_code(process))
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
    probes_set_lifted(process, true);
}

void sites_replant(struct process *process)
{
    if (process->sites.lender)
        sites_replant(process->sites.lender);
    if (--process->sites.lifts)
        return;
    probes_set_lifted(process, false);
    ARRAY_FOREACH(site, &process->sites.all)
        site_set_planted(process, site, needs_trap(process, site));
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
    heir->sites.probes = process->sites.probes;
    process->sites.probes = (struct probes){0};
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
    probes_forget(process, start, end);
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

struct child_cleaning {
    pid_t child;
    int memory, failure;
};

static void undo_in_child(void *context, const struct site_patch *patch)
{
    struct child_cleaning *cleaning = context;
    if (site_undo_patch(cleaning->memory, cleaning->child, patch) == SITE_UNWRITABLE)
        cleaning->failure = EIO;
}

void sites_clean_child(const struct process *process, pid_t child)
{
    AUTO_CLOSE int memory = address_space_open(child);
    struct child_cleaning cleaning = {child, memory,
                                      memory < 0 && errno != ENOENT && errno != ESRCH ? errno : 0};
    probes_visit_patches(process, undo_in_child, &cleaning);
    ARRAY_FOREACH(site, &sites_holder(process)->sites.all) {
        struct site_patch trap = site_trap_patch(site);
        if (site->strategy == SITE_GATE || !probe_jump_at(process, trap.address))
            undo_in_child(&cleaning, &trap);
    }
    static const char format[] =
        "cannot remove the breakpoints from child %d, which will die if it hits one";
    if (cleaning.failure)
        process_warn(process, error_system(cleaning.failure, format, child));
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
    probes_hide(process, address, bytes, size);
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
