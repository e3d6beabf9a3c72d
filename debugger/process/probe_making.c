/* Making filters, and adopting the probes of others. */
#include "common/os/mappings.h"
#include "common/os/procfs.h"
#include "common/units.h"
#include "debugger/process/address_space.h"
#include "debugger/process/context.h"
#include "debugger/process/probe_area.h"
#include "debugger/process/probe_faults.h"
#include "debugger/process/probe_internal.h"
#include "debugger/process/probe_thread.h"
#include "debugger/process/touched_memory.h"

#include <inttypes.h>

/* A stack is searched from its pointer to the end of its mapping, which for a stack on the heap can
 * be far. A handler may run on another stack than the code that it has interrupted. */
enum { MOST_STACK_BYTES = 8 * MEGABYTE, MOST_STACKS = 8 };

/* For a program whose stacks can be anywhere. The pieces overlap by more than a frame's marks. */
enum { MOST_SEARCHED_BYTES = 256 * MEGABYTE, PIECE_BYTES = MEGABYTE, PIECE_OVERLAP = 64 };

struct filter_emission {
    const struct module *module;
    const struct site_filter *filters;
    uint64_t *traps;
    bool has_failed;
};

/* Returns the first saved stack pointer that lies outside the range, or 0. */
static uint64_t search_range(struct process *process, uint64_t start, size_t size,
                             saved_pc_array *found)
{
    uint64_t next = 0, pc, stack_pointer;
    AUTO_FREE uint64_t *words = memory_allocate(size + sizeof *words);
    size = address_space_read_raw(process, start, words, size);
    for (size_t at = 0, end = size / sizeof *words; at < end; at++) {
        size_t slot = context_find_interrupted(words + at, end - at, &pc, &stack_pointer);
        if (slot == SIZE_MAX)
            break;
        at += slot;
        ARRAY_PUSH(found, (struct saved_pc){start + at * sizeof *words, pc});
        if (!next && stack_pointer - start >= size)
            next = stack_pointer;
    }
    return next;
}

static void search_stacks(struct thread *thread, const struct process_mappings *mappings,
                          saved_pc_array *found)
{
    uint64_t next = thread_register(thread, REGISTER_SP);
    for (int count = 0; next && count < MOST_STACKS; count++) {
        uint64_t start = next & -sizeof(uint64_t);
        const struct process_mapping *mapping = process_mappings_find(mappings, start);
        size_t size = mapping ? MIN(mapping->end - start, MOST_STACK_BYTES) : 0;
        next = search_range(thread->process, start, size, found);
    }
}

/* A handler that calls swapcontext() leaves its frame on a stack that no thread is using. */
static bool may_switch_stacks_in_handler(struct process *process)
{
    AUTO_FREE char *caught = procfs_status_field(process_live_tid(process), "SigCgt");
    struct symbols_symbol symbol;
    if (!caught || !strtoull(caught, NULL, 16))
        return false;
    for (struct module *module = process->modules; module; module = module->next) {
        struct symbols *symbols = module_symbols(module);
        if (symbols &&
            (symbols_imports(symbols, "makecontext") ||
             (module == process->modules && symbols_find_symbol(symbols, "makecontext", &symbol))))
            return true;
    }
    return false;
}

static bool never(UNUSED void *data)
{
    return false;
}

static void search_all_data(struct process *process, const struct process_mappings *mappings,
                            saved_pc_array *found)
{
    AUTO_ARRAY memory_range_array ranges = {0};
    ARRAY_FOREACH(mapping, mappings)
        if (mapping->writable && !mapping->shared)
            error_destroy(touched_memory_list(process, mapping, mapping->start, mapping->end,
                                              &(struct patience){never, NULL}, &ranges));
    uint64_t left = MOST_SEARCHED_BYTES;
    ARRAY_FOREACH(range, &ranges) {
        uint64_t size = MIN(range->size, left);
        for (uint64_t at = 0; at < size; at += PIECE_BYTES)
            search_range(process, range->address + at, MIN(size - at, PIECE_BYTES + PIECE_OVERLAP),
                         found);
        left -= size;
    }
}

const saved_pc_array *probes_saved_pcs(struct process *process)
{
    struct probes *probes = probes_of(process);
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    if (probes->saved_pcs_generation == process->generation)
        return &probes->saved_pcs;
    probes->saved_pcs_generation = process->generation;
    probes->saved_pcs.count = 0;
    error_destroy(process_mappings_read(process_live_tid(process), &mappings));
    for (size_t index = 0; index < process->thread_count; index++)
        if (!thread_is_ending(process->threads[index]))
            search_stacks(process->threads[index], &mappings, &probes->saved_pcs);
    if (may_switch_stacks_in_handler(process))
        search_all_data(process, &mappings, &probes->saved_pcs);
    return &probes->saved_pcs;
}

static struct probe_planner *planner_of(struct module *module)
{
    file_planner_array *planners = &module->process->host->planners;
    struct symbols *symbols = module_symbols(module);
    ARRAY_FOREACH(each, planners)
        if (each->symbols == symbols)
            return each->planner;
    return ARRAY_PUSH(planners, (struct file_planner){symbols, probe_planner_create(symbols)})
        ->planner;
}

void probe_planners_deinit(file_planner_array *planners)
{
    ARRAY_FOREACH(each, planners)
        probe_planner_destroy(each->planner);
    ARRAY_DEINIT(planners);
}

static bool is_as_in_file(struct module *module, struct symbols_range range)
{
    uint8_t code[UINT8_MAX + PROBE_PATCH_CAPACITY];
    size_t size = range.end - range.start, available = 0;
    const uint8_t *original = symbols_bytes(module_symbols(module), range.start, &available);
    return size <= MIN(sizeof code, available) &&
           process_try_read(module->process, range.start + module->bias, code, size) &&
           memcmp(code, original, size) == 0;
}

static bool is_taken(void *context, struct symbols_range range)
{
    struct module *module = context;
    struct symbols_range loaded = {range.start + module->bias, range.end + module->bias};
    return probe_overlapping(module->process, loaded) || !is_as_in_file(module, range);
}

static struct error *make_plan(struct module *module, const struct site_filter *filters,
                               size_t count, struct probe_plan *plan)
{
    struct process *process = module->process;
    AUTO_ARRAY probe_point_array points = {0};
    for (size_t index = 0; index < count; index++)
        ARRAY_PUSH(&points, (struct probe_point){filters[index].address - module->bias,
                                                 .moment = PROBE_BEFORE});
    struct probe_limits limits = {
        is_taken, module, process->thread_count && context_checks_returns(process->threads[0])};
    enum probe_refusal refusal =
        module_symbols(module)
            ? probe_plan_make(planner_of(module), points.items, count, &limits, plan)
            : PROBE_NO_FUNCTION;
    return refusal ? error_of_kind(refusal == PROBE_TAKEN ? ERROR_STATE : ERROR_OTHER, "%s",
                                   probe_refusal_text(refusal))
                   : NULL;
}

static bool has_left_breakpoint(const struct process *process)
{
    for (size_t index = 0; index < process->thread_count; index++)
        for (int each = 0; each < THREAD_LEFT_BREAKPOINTS; each++)
            if (process->threads[index]->left_breakpoints.digests[each])
                return true;
    return false;
}

/* A return to the start of a window is safe, unless a hit there has been counted already. */
static struct error *check_handlers(const struct module *module, const struct probe_plan *plan)
{
    ARRAY_FOREACH(saved, probes_saved_pcs(module->process))
        ARRAY_FOREACH(window, &plan->windows) {
            uint64_t offset = saved->pc - module->bias - window->start;
            if (offset < window->size && (offset || has_left_breakpoint(module->process)))
                return error_of_kind(ERROR_STATE, "a signal handler may return to the bytes that "
                                                  "a probe needs");
        }
    return NULL;
}

static void emit_filter(void *context, struct probe_code *code, size_t point)
{
    struct filter_emission *emission = context;
    emission->has_failed |= !filter_hook_emit(code, &emission->filters[point],
                                              emission->module->bias, &emission->traps[point]);
}

static struct error *emit(struct filter_emission *emission, const struct probe_plan *plan,
                          uint64_t base, struct probe_code *code)
{
    probe_code_deinit(code);
    *code = (struct probe_code){base, .has_gates = true};
    if (!probe_code_emit(code, plan, emission->module->bias, emit_filter, emission))
        return error_format("the code refers to memory that is out of a probe's reach");
    return emission->has_failed ? error_format("the machine cannot run the condition") : NULL;
}

static bool can_fault(const struct site_filter *filter)
{
    for (size_t index = 0; index < filter->count; index++)
        for (size_t step = 0; step < filter->clauses[index].step_count; step++)
            if (filter->clauses[index].steps[step].may_be_wild)
                return true;
    return false;
}

/* If the debugger is killed, the watchdog takes the traps out before the jumps. */
static void note_traps(struct process *process, const struct filter_emission *emission,
                       size_t count, struct probe *probe)
{
    for (size_t index = 0; index < count; index++) {
        struct site *site = site_find(process, emission->filters[index].address);
        if (!site) /* the process has been killed during a call */
            return;
        site->filter = probe;
        site->filter_trap = emission->traps[index];
        struct site_patch patch = site_patch_of_gate(site->filter_trap);
        watchdog_note_patch(process, &patch);
        if (can_fault(&emission->filters[index]))
            probe_faults_expect(process, site);
    }
}

struct error *probe_add_filters(struct module *module, const struct site_filter *filters,
                                size_t count)
{
    struct process *process = module->process;
    CLEANUP(probe_plan_deinit) struct probe_plan plan = {0};
    CLEANUP(probe_code_deinit) struct probe_code code = {0};
    AUTO_FREE uint64_t *traps = memory_allocate(count * sizeof *traps);
    struct filter_emission emission = {module, filters, .traps = traps};
    uint64_t base;
    if (sites_are_shared(process) || !probes_stop_threads(process))
        return error_of_kind(ERROR_STATE, "the memory is shared with the child of a vfork");
    TRY(make_plan(module, filters, count, &plan));
    TRY(check_handlers(module, &plan));
    TRY(emit(&emission, &plan, module->start, &code)); /* to learn the size */
    TRY(probe_area_reserve(module, code.bytes.size, &base));
    struct error *error = emit(&emission, &plan, base, &code);
    if (!error && !address_space_write_raw(process, base, code.bytes.bytes, code.bytes.size))
        error = error_format("the probe's memory cannot be written");
    if (error) {
        probe_area_release(process, base);
        return error;
    }
    struct probe *probe = probe_register(process, &code, false, false);
    if (!probe)
        return error_format("the code cannot be written");
    note_traps(process, &emission, count, probe);
    return NULL;
}

static struct probe *find_adopted(const struct process *process, uint64_t base)
{
    ARRAY_FOREACH(probe, &probes_of(process)->all)
        if ((*probe)->base == base && (*probe)->is_adopted)
            return *probe;
    return NULL;
}

static struct error *make_way(struct process *process, const struct probe_code *code)
{
    ARRAY_FOREACH(patch, &code->patches)
        TRY(probes_make_way(process, patch->address, patch->length));
    ARRAY_FOREACH(row, &code->rows)
        if (row->kind == PROBE_ROW_GATE)
            TRY(probes_make_way(process, code->base + (uint64_t)(int64_t)row->origin, 1));
    return NULL;
}

/* A handler that would return into the middle of a jump returns to the moved instruction. */
static void redirect_handlers(struct process *process, const struct probe *probe)
{
    ARRAY_FOREACH(saved, probes_saved_pcs(process)) {
        const struct probe_gate *gate = probe_gate_of(process, saved->pc);
        const struct probe_jump *jump = probe_jump_at(process, saved->pc);
        if (gate && gate->probe == probe && !(jump && jump->patch.address == saved->pc))
            address_space_write_raw(process, saved->slot, &gate->address, sizeof gate->address);
    }
}

struct error *probe_adopt(struct process *process, const struct probe_code *code, bool is_planted)
{
    if (find_adopted(process, code->base) || !code->patches.count)
        return NULL;
    if (!probes_stop_threads(process))
        return error_of_kind(ERROR_STATE, "process %d has ended or runs another program",
                             process->pid);
    TRY(make_way(process, code));
    struct probe *probe = probe_register(sites_holder(process), code, true, is_planted);
    if (!probe)
        return error_format("the code at 0x%" PRIx64 " has changed, or cannot be written",
                            code->patches.items[0].address);
    if (!is_planted)
        redirect_handlers(process, probe);
    for (size_t index = 0; index < process->thread_count; index++)
        probe_thread_leave(process->threads[index]);
    process_touch(process);
    return NULL;
}

void probe_withdraw(struct process *process, uint64_t base)
{
    if (find_adopted(process, base) && probes_stop_threads(process))
        probe_remove(process, find_adopted(process, base));
}

void probes_inherit(struct process *child, const struct process *parent)
{
    const struct probes *probes = probes_of(parent);
    ARRAY_FOREACH(each, &probes->all) {
        const struct probe *probe = *each;
        struct probe_code code = {probe->base, .bytes.size = probe->size,
                                  .rows = {probe->rows, .count = probe->row_count}};
        ARRAY_FOREACH(jump, &probes->jumps)
            if (jump->probe == probe && probe->is_adopted)
                ARRAY_PUSH(&code.patches, jump->patch);
        if (probe->is_adopted)
            probe_register(child, &code, true, true);
        ARRAY_DEINIT(&code.patches);
    }
}
