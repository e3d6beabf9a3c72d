#include "collector/live/count_traps.h"

#include "collector/probes/call_requests.h"
#include "collector/probes/probe_server.h"
#include "collector/recording/library_control.h"
#include "common/clock.h"
#include "debugger/control/breakpoint.h"
#include "debugger/control/observer.h"

/* The library records an object only once one of its stacks has an address there. */
static void announce(struct stream *stream, struct module *module)
{
    char build_id[SYMBOLS_BUILD_ID_TEXT_SIZE];
    symbols_build_id_text(symbols_build_id(module_symbols(module)), build_id);
    STREAM_WRITE(stream, object_load, clock_now_ns(), .start = module->start, .end = module->end,
                 .bias = module->bias, .path = module->path, .build_id = build_id);
}

static void on_call(void *data, struct thread *thread)
{
    struct live *live = data;
    struct recording *recording = live->probes.recording;
    uint64_t pc = thread_register(thread, REGISTER_PC);
    struct module *module = process_module_at(thread->process, pc);
    if (!module || recording->control->state || breakpoint_is_inside_tool_call(thread))
        return;
    uint32_t image = library_control_current_image(recording, thread->process->pid);
    uint64_t key = hash_number(hash_number(image) ^ (uintptr_t)module_symbols(module)) >> 1;
    struct stream *stream = recording_stream(recording);
    stream_set_context(stream, image, (uint32_t)thread->tid);
    if (!(*table_insert(&live->counting.nodes, key ^ module->start))++)
        announce(stream, module);
    uint64_t *node = table_insert(&live->counting.nodes, key ^ pc);
    *node = *node ?: stream_write_frame(stream, clock_now_ns(), NODE_ROOT, pc);
    STREAM_WRITE(stream, calls, clock_now_ns(), .stack = *node, .count = 1);
}

/* A forked child has its parent's breakpoints. */
static bool has_trap(const struct live *live, uint64_t address)
{
    const uint64_t *first = table_find(&live->counting.firsts, address);
    for (size_t i = first ? *first : SIZE_MAX; i < live->counting.breakpoints.count; i++)
        if (breakpoint_location_at(live->counting.breakpoints.items[i], address))
            return true;
    return false;
}

static void add_trap(struct live *live, uint64_t address)
{
    struct place place = {.kind = PLACE_ADDRESS, .address = address};
    struct breakpoint *breakpoint;
    if (has_trap(live, address))
        return;
    struct error *error = breakpoint_create(live->debugger, &place, on_call, live, &breakpoint);
    if (error) {
        debugger_warn(live->debugger, error);
        return;
    }
    if (!table_find(&live->counting.firsts, address))
        *table_insert(&live->counting.firsts, address) = live->counting.breakpoints.count;
    ARRAY_PUSH(&live->counting.breakpoints, breakpoint);
}

static void cover_module(struct live *live, struct module *module, bool covers_all)
{
    struct recording *recording = live->probes.recording;
    struct call_requests *requests = call_requests_of(recording);
    struct symbols *symbols = module_searchable_symbols(module);
    AUTO_ARRAY probe_address_array entries = {0};
    if (!symbols || *module->path == '[' || !strncmp(module->name, "ld-linux", strlen("ld-linux")))
        return;
    probe_server_lock(recording);
    if (covers_all && !(*table_insert(&live->counting.searched, (uintptr_t)module))++)
        count_sites_find(requests, symbols, &entries);
    ARRAY_FOREACH(function, &requests->uncounted)
        if (!covers_all && symbols_build_id_equal(&function->file, symbols_identity(symbols)))
            ARRAY_PUSH(&entries, function->address);
    probe_server_unlock(recording);
    ARRAY_FOREACH(entry, &entries)
        add_trap(live, module->bias + *entry);
}

/* Probes that have been planted go on counting, whatever happens to others later. */
void count_traps_update(struct live *live)
{
    const struct recording *recording = live->probes.recording;
    if (!recording || !*recording->settings.counted)
        return;
    bool covers_all = recording->settings.forbids_probes || !recording->library ||
                      (live->probes.failure && !live->probes.has_planted);
    DEBUGGER_FOREACH_PROCESS(process, live->debugger) {
        DEBUGGER_VISIT(live->debugger, process);
        for (struct module *module = process->modules; module && process_is_live(process);
             module = module->next)
            cover_module(live, module, covers_all);
    }
}

/* The next object at that address must be recorded anew. */
void count_traps_forget_module(struct live *live, const struct module *module)
{
    table_remove(&live->counting.searched, (uintptr_t)module, NULL);
    table_deinit(&live->counting.nodes);
}

void count_traps_stop(struct live *live)
{
    ARRAY_FOREACH(breakpoint, &live->counting.breakpoints)
        breakpoint_destroy(*breakpoint);
    ARRAY_DEINIT(&live->counting.breakpoints);
    table_deinit(&live->counting.searched);
    table_deinit(&live->counting.firsts);
    table_deinit(&live->counting.nodes);
}
