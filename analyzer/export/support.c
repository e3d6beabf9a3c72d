#include "analyzer/export/support.h"

#include "common/text.h"

void export_stack_path(const struct stacks *stacks, uint32_t stack, number_array *path)
{
    size_t depth = stacks->stacks.items[stack].depth;
    ARRAY_RESIZE(path, depth);
    for (; depth--; stack = stacks->stacks.items[stack].parent)
        path->items[depth] = stack;
}

static bool is_wanted(const struct view *view, unsigned metric)
{
    if (!view->metrics)
        return analysis_catalog(view->analysis)->metrics[metric].is_recorded;
    ARRAY_FOREACH(column, &view->columns)
        if (column->metric == metric)
            return true;
    return false;
}

struct error *export_metrics(const struct view *view, number_array *metrics)
{
    int main_metric = view_main_metric(view);
    if (main_metric < 0)
        return error_format("there is nothing to export: no data with call stacks was recorded");
    ARRAY_PUSH(metrics, main_metric);
    for (unsigned metric = 0; metric < analysis_catalog(view->analysis)->metric_count; metric++)
        if (metric != (unsigned)main_metric && is_wanted(view, metric))
            ARRAY_PUSH(metrics, metric);
    return NULL;
}

char *export_process_name(const struct catalog *catalog, uint32_t process)
{
    const struct catalog_process *entry = &catalog->processes.items[process];
    int rank = catalog->experiments.items[entry->experiment].rank;
    return rank == NO_RANK ? string_copy(entry->title)
                           : string_format("rank %d: %s", rank, entry->title);
}

char *export_thread_name(const struct catalog *catalog, uint32_t thread)
{
    const char *name = catalog->threads.items[thread].name;
    return *name ? string_copy(name) : string_format("thread %u", thread + 1);
}

uint64_t export_realtime_ns(const struct catalog *catalog)
{
    const struct catalog_experiment *first = &catalog->experiments.items[0];
    return first->realtime_ns - (first->start_ns - catalog->start_ns);
}

json_t *export_json_text(const char *text)
{
    AUTO_FREE char *safe = text_safe(text);
    return json_string(safe);
}

json_t *export_json_texts(const string_array *texts)
{
    json_t *array = json_array();
    ARRAY_FOREACH(text, texts)
        json_array_append_new(array, export_json_text(*text));
    return array;
}

void export_json_string(FILE *output, const char *text)
{
    json_auto_t *string = export_json_text(text);
    json_dumpf(string, output, JSON_ENCODE_ANY);
}
