#include "collector/live/filter_places.h"

#include "collector/recording/recording.h"
#include "debugger/control/family.h"
#include "debugger/control/observer.h"

static void add_place(struct recording *recording, pid_t pid, uint64_t start, size_t size,
                      const struct probe_row *rows, size_t count)
{
    struct probe_places *places = recording->probe_places;
    probe_places_add(places, pid, start, 0,
                     probe_places_keep_rows(places, start, size, rows, count));
}

static bool is_new(const struct probe *probe)
{
    return !probe->is_adopted && !probe->is_published;
}

void filter_places_reset(struct debugger *debugger)
{
    for (struct process *process = debugger_process_after(debugger, 0); process;
         process = debugger_process_after(debugger, process->number))
        ARRAY_FOREACH(probe, &process->sites.probes.all)
            (*probe)->is_published = false;
    debugger_request_arming(debugger);
}

void filter_places_update(struct recording *recording, struct process *process)
{
    const struct probes *probes = &process->sites.probes;
    ARRAY_FOREACH(jump, &probes->jumps) {
        const struct probe_patch *patch = &jump->patch;
        struct probe_row relay = {.origin = (int32_t)(patch->origin - patch->address)};
        if (relay.origin && is_new(jump->probe))
            add_place(recording, process->pid, patch->address, 1, &relay, 1);
    }
    ARRAY_FOREACH(each, &probes->all) {
        struct probe *probe = *each;
        if (!is_new(probe))
            continue;
        add_place(recording, process->pid, probe->base, probe->size, probe->rows, probe->row_count);
        probe->is_published = true;
    }
}
