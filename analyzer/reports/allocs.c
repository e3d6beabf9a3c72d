/* Allocations and leaks, by stack. */
#include "analyzer/reports/heap_sites.h"
#include "analyzer/reports/report.h"

enum { USUAL_LIMIT = 20 };

static bool is_by_count(const struct view *view)
{
    unsigned metric = view->order.column.metric;
    return view->sort && (metric == METRIC_HEAP_ALLOC_COUNT || metric == METRIC_HEAP_LEAK_COUNT);
}

static struct error *build_allocs(const struct view *view, struct report *report)
{
    const struct site_list blocks = {.key = "rows",
                                     .title = "Allocations by stack",
                                     .count_heading = "Allocations",
                                     .usual_limit = USUAL_LIMIT,
                                     .is_by_count = is_by_count(view),
                                     .bytes_metric = METRIC_HEAP_ALLOC_BYTES,
                                     .count_metric = METRIC_HEAP_ALLOC_COUNT};
    const struct site_list mappings = {"mappings", "Mappings by stack", NULL, USUAL_LIMIT,
                                       .bytes_metric = METRIC_MMAP_BYTES};
    const struct profile *profile;
    TRY(heap_sites_profile(view, report, &profile));
    if (!heap_sites_add(view, profile, &blocks, report))
        report_note(report, "No block was allocated.");
    heap_sites_add(view, profile, &mappings, report);
    return NULL;
}

static const struct report_kind allocs = {
    .name = "allocs",
    .summary = "Allocations, by the stack that made them",
    .help = "The most bytes come first; after `sort i.heapalloccnt`, the most blocks.",
    .needs_only_sums = true,
    .build = build_allocs,
};
REGISTRY_ADD(reports, allocs);

static bool has_running_founder(const struct catalog *catalog)
{
    ARRAY_FOREACH(process, &catalog->processes)
        if (process->fate == PROCESS_RUNNING && !strstr(process->lineage, "_f"))
            return true;
    return false;
}

static void qualify_leaks(const struct catalog *catalog, struct report *report)
{
    bool is_open = false;
    size_t halted = 0;
    ARRAY_FOREACH(experiment, &catalog->experiments) {
        is_open |= experiment->status.is_open;
        halted += experiment->status.halt != HALT_NONE || experiment->status.damage;
    }
    if (halted)
        report_note(report, "This list is incomplete: events stopped early, so later allocations "
                            "are missing, and blocks released later appear as leaks.");
    if (is_open)
        report_note(report, "The experiment is open, so these blocks may yet be released.");
    if (has_running_founder(catalog))
        report_note(report, "The program had not ended, so this list includes memory in use, such "
                            "as a cache. `growth` shows the stacks whose memory keeps rising.");
}

static struct error *build_leaks(const struct view *view, struct report *report)
{
    const struct site_list blocks = {.key = "rows",
                                     .title = "Leaks by stack",
                                     .count_heading = "Leaks",
                                     .usual_limit = USUAL_LIMIT,
                                     .is_by_count = is_by_count(view),
                                     .bytes_metric = METRIC_HEAP_LEAK_BYTES,
                                     .count_metric = METRIC_HEAP_LEAK_COUNT};
    const struct site_list mappings = {"mappings", "Mappings left, by stack", NULL, USUAL_LIMIT,
                                       .bytes_metric = METRIC_MMAP_LEAK_BYTES};
    const struct profile *profile;
    TRY(heap_sites_profile(view, report, &profile));
    if (!heap_sites_add(view, profile, &blocks, report))
        report_note(report, "No block was leaked.");
    heap_sites_add(view, profile, &mappings, report);
    qualify_leaks(analysis_catalog(view->analysis), report);
    return NULL;
}

static const struct report_kind leaks = {
    .name = "leaks",
    .summary = "Blocks that were never released, by the stack that allocated them",
    .help = "A selection chooses among the allocations. A block released at any later\n"
            "time, by any thread, is not a leak.",
    .needs_only_sums = true,
    .build = build_leaks,
};
REGISTRY_ADD(reports, leaks);
