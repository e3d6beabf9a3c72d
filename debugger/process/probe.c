/* The tables of a process's probes, and the writing of their jumps. */
#include "debugger/process/probe_internal.h"

#include "common/log.h"
#include "common/symbols/disassemble.h"
#include "debugger/process/address_space.h"
#include "debugger/process/probe_area.h"
#include "debugger/process/probe_thread.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/thread_control.h"

#include <inttypes.h>

/* Adds an item to an array that is sorted by `key`. */
#define INSERT_SORTED(array, key, ...)                                                             \
    do {                                                                                           \
        __auto_type added = *ARRAY_PUSH(array, __VA_ARGS__);                                       \
        size_t place = PARTITION_POINT(i, (array)->count - 1, (array)->items[i] key < added key);  \
        memmove((array)->items + place + 1, (array)->items + place,                                \
                ((array)->count - 1 - place) * sizeof added);                                      \
        (array)->items[place] = added;                                                             \
    } while (0)

struct probes *probes_of(const struct process *process)
{
    return &sites_holder(process)->sites.probes;
}

const struct probe_row *probe_row_at(const struct process *process, uint64_t address,
                                     struct probe **probe)
{
    const struct probes *probes = probes_of(process);
    size_t after = PARTITION_POINT(i, probes->all.count, probes->all.items[i]->base <= address);
    *probe = after ? probes->all.items[after - 1] : NULL;
    return *probe && address - (*probe)->base < (*probe)->size
               ? probe_map_find((*probe)->rows, (*probe)->row_count, address - (*probe)->base)
               : NULL;
}

static size_t first_gate_from(const struct probes *probes, uint64_t origin)
{
    return PARTITION_POINT(i, probes->gates.count, probes->gates.items[i].origin < origin);
}

const struct probe_gate *probe_gate_of(const struct process *process, uint64_t origin)
{
    const struct probes *probes = probes_of(process);
    size_t index = first_gate_from(probes, origin);
    return index < probes->gates.count && probes->gates.items[index].origin == origin
               ? &probes->gates.items[index]
               : NULL;
}

/* The first jump that ends after `address`. */
static size_t first_jump_from(const struct probes *probes, uint64_t address)
{
    const struct probe_jump *all = probes->jumps.items;
    return PARTITION_POINT(i, probes->jumps.count,
                           all[i].patch.address + all[i].patch.length <= address);
}

const struct probe_jump *probe_jump_at(const struct process *process, uint64_t address)
{
    const struct probes *probes = probes_of(process);
    size_t index = first_jump_from(probes, address);
    return index < probes->jumps.count && probes->jumps.items[index].patch.address <= address
               ? &probes->jumps.items[index]
               : NULL;
}

struct probe *probe_overlapping(const struct process *process, struct symbols_range range)
{
    const struct probes *probes = probes_of(process);
    size_t jump = first_jump_from(probes, range.start), gate = first_gate_from(probes, range.start);
    if (jump < probes->jumps.count && probes->jumps.items[jump].patch.address < range.end)
        return probes->jumps.items[jump].probe;
    if (gate < probes->gates.count && probes->gates.items[gate].origin < range.end)
        return probes->gates.items[gate].probe;
    const struct probe_gate *before = gate ? &probes->gates.items[gate - 1] : NULL;
    uint8_t code[INSTRUCTION_MAX_SIZE];
    if (!before || range.start - before->origin >= sizeof code)
        return NULL;
    size_t size = process_read_some(sites_holder(process), before->origin, code, sizeof code);
    return before->origin + instruction_size(code, size) > range.start ? before->probe : NULL;
}

static bool is_planted(const struct probes *probes, const struct probe *probe)
{
    return probe->is_adopted || !probes->are_lifted;
}

void probes_hide(const struct process *process, uint64_t address, uint8_t *bytes, size_t size)
{
    const struct probes *probes = probes_of(process);
    for (size_t index = first_jump_from(probes, address); index < probes->jumps.count; index++) {
        const struct probe_patch *patch = &probes->jumps.items[index].patch;
        if (patch->address >= address + size)
            break;
        for (size_t at = 0; at < patch->length; at++)
            if (patch->address + at - address < size)
                bytes[patch->address + at - address] = patch->original[at];
    }
}

bool probes_have_filter(const struct process *process)
{
    ARRAY_FOREACH(probe, &probes_of(process)->all)
        if (!(*probe)->is_adopted)
            return true;
    return false;
}

static struct site_patch undoing_of(const struct probe_patch *jump)
{
    struct site_patch patch = {jump->address, .length = jump->length};
    memcpy(patch.original, jump->original, jump->length);
    memcpy(patch.replacement, jump->replacement, jump->length);
    return patch;
}

void probes_visit_patches(const struct process *process,
                          void (*visit)(void *context, const struct site_patch *patch),
                          void *context)
{
    for (int relays = 1; relays >= 0; relays--) {
        ARRAY_FOREACH(jump, &probes_of(process)->jumps) {
            struct site_patch patch = undoing_of(&jump->patch);
            if (!jump->probe->is_adopted && (jump->patch.origin != patch.address) == relays)
                visit(context, &patch);
        }
    }
}

/* Leaves alone memory that holds something else by now, as after an unload that is yet to be seen.
 */
static bool write_jump(struct process *process, const struct probe_patch *patch, bool plants)
{
    uint8_t code[PROBE_PATCH_CAPACITY];
    return address_space_read_raw(process, patch->address, code, patch->length) == patch->length &&
           memcmp(code, plants ? patch->original : patch->replacement, patch->length) == 0 &&
           address_space_write_raw(process, patch->address,
                                   plants ? patch->replacement : patch->original, patch->length);
}

/* If the debugger is killed, no thread may run on from the middle of a jump or in freed code. */
static void flush_threads(const struct process *process)
{
    for (size_t index = 0; process->attached && index < process->thread_count; index++)
        if (process->threads[index]->state == THREAD_STOPPED)
            probe_thread_flush(process->threads[index]);
}

void probes_set_lifted(struct process *process, bool are_lifted)
{
    struct probes *probes = &process->sites.probes;
    if (probes->are_lifted == are_lifted)
        return;
    probes->are_lifted = are_lifted;
    if (!are_lifted && probes->all.count)
        flush_threads(process);
    ARRAY_FOREACH(jump, &probes->jumps)
        if (!jump->probe->is_adopted)
            write_jump(process, &jump->patch, !are_lifted);
}

static bool stop_sharer(struct process *process)
{
    if (!process_is_live(process))
        return false;
    process_stop_threads(process);
    for (size_t index = 0; index < process->thread_count; index++)
        if (process->threads[index]->pending.event.kind == WAIT_EXEC)
            return false;
    return process_is_live(process);
}

/* A child that is yet to be heard of has the patches of now, which are about to be forgotten. */
static void clean_unreported_children(const struct process *process)
{
    for (size_t index = 0; index < process->thread_count; index++) {
        struct wait_event *event = &process->threads[index]->pending.event;
        if (event->kind != WAIT_FORK || event->shares_memory || event->is_child_clean)
            continue;
        sites_clean_child(process, event->child);
        event->is_child_clean = true;
    }
}

bool probes_stop_threads(struct process *process)
{
    struct process *holder = sites_holder(process);
    bool is_stopped = stop_sharer(holder);
    for (size_t index = 0; index < holder->sites.borrowers.count; index++)
        stop_sharer(holder->sites.borrowers.items[index]);
    if (is_stopped)
        clean_unreported_children(holder);
    return is_stopped && holder == sites_holder(process);
}

static void drop(struct process *process, struct probe *probe)
{
    struct probes *probes = &process->sites.probes;
    ARRAY_REMOVE_IF(gate, &probes->gates, gate->probe == probe);
    ARRAY_REMOVE_IF(jump, &probes->jumps, jump->probe == probe);
    ARRAY_REMOVE_IF(each, &probes->all, *each == probe);
    if (!probe->is_adopted)
        probe_area_release(process, probe->base);
    free(probe->rows);
    free(probe);
}

/* A thread that resumes at a moved instruction no longer goes to the probe. */
static void forget_passages(struct process *process, const struct probe *probe)
{
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        if (thread->pending.probe_pc - probe->base < probe->size)
            thread->pending.probe_pc = 0;
    }
}

static void remove_stopped(struct process *process, struct probe *probe)
{
    struct probes *probes = &process->sites.probes;
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "probe at 0x%" PRIx64 " removed", probe->base);
    ARRAY_FOREACH(jump, &probes->jumps)
        if (jump->probe == probe && is_planted(probes, probe))
            write_jump(process, &jump->patch, false);
    ARRAY_FOREACH(gate, &probes->gates)
        if (gate->probe == probe)
            site_move_trap(process, gate->origin, 0);
    forget_passages(process, probe);
    drop(process, probe);
    flush_threads(process);
}

void probe_remove(struct process *process, struct probe *probe)
{
    if (probes_stop_threads(process))
        remove_stopped(sites_holder(process), probe);
}

void probe_evict(struct process *process, struct probe *probe)
{
    probes_of(process)->changes++;
    probe_remove(process, probe);
}

void probes_evict_filters(struct process *process)
{
    struct probes *probes = probes_of(process);
    if (!probes_have_filter(process) || !probes_stop_threads(process))
        return;
    probes->changes++;
    for (size_t index = probes->all.count; index-- > 0;)
        if (!probes->all.items[index]->is_adopted)
            remove_stopped(sites_holder(process), probes->all.items[index]);
}

struct error *probes_make_way(struct process *process, uint64_t address, size_t size)
{
    struct symbols_range range = {address, address + size};
    for (struct probe *probe;
         size && probe_overlapping(process, range) && probes_stop_threads(process) &&
         (probe = probe_overlapping(process, range));
         probe_evict(process, probe))
        if (probe->is_adopted)
            return error_of_kind(ERROR_STATE,
                                 "the code at 0x%" PRIx64 " has moved to a probe of the collector; "
                                 "end the recording first",
                                 address);
    return NULL;
}

static bool plant(struct process *process, const struct probe *probe, const struct probe_code *code)
{
    bool is_written = true;
    flush_threads(process);
    ARRAY_FOREACH(patch, &code->patches) {
        struct site_patch undoing = undoing_of(patch);
        if (!probe->is_adopted)
            watchdog_note_patch(process, &undoing);
        if (is_written && is_planted(&process->sites.probes, probe))
            is_written = write_jump(process, patch, true);
    }
    return is_written;
}

struct probe *probe_register(struct process *process, const struct probe_code *code,
                             bool is_adopted, bool is_planted)
{
    struct probes *probes = &process->sites.probes;
    struct probe *probe = memory_allocate(sizeof *probe);
    *probe = (struct probe){code->base, code->bytes.size,
                            memory_copy(code->rows.items, code->rows.count * sizeof *probe->rows),
                            code->rows.count, .is_adopted = is_adopted};
    INSERT_SORTED(&probes->all, ->base, probe);
    ARRAY_FOREACH(patch, &code->patches)
        INSERT_SORTED(&probes->jumps, .patch.address, (struct probe_jump){*patch, probe});
    ARRAY_FOREACH(row, &code->rows) {
        struct probe_gate gate = {probe_origin(probe, row), probe->base + row->offset, probe};
        if (row->kind != PROBE_ROW_GATE)
            continue;
        INSERT_SORTED(&probes->gates, .origin, gate);
        site_move_trap(process, gate.origin, gate.address);
    }
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "probe at 0x%" PRIx64 " has %zu jumps", probe->base,
                code->patches.count);
    if (is_planted || plant(process, probe, code))
        return probe;
    remove_stopped(process, probe);
    return NULL;
}

static void forget_all(struct probes *probes)
{
    ARRAY_FOREACH(probe, &probes->all) {
        free((*probe)->rows);
        free(*probe);
    }
    ARRAY_DEINIT(&probes->all);
    ARRAY_DEINIT(&probes->gates);
    ARRAY_DEINIT(&probes->jumps);
    ARRAY_DEINIT(&probes->areas);
    ARRAY_DEINIT(&probes->saved_pcs);
    memset(probes->fault_actions, 0, sizeof probes->fault_actions);
    probes->changes++;
}

void probes_forget(struct process *process, uint64_t start, uint64_t end)
{
    struct probes *probes = &process->sites.probes;
    if (start == 0 && end == UINT64_MAX)
        forget_all(probes);
    for (size_t index; (index = first_jump_from(probes, start)) < probes->jumps.count &&
                       probes->jumps.items[index].patch.address < end;)
        drop(process, probes->jumps.items[index].probe);
}
