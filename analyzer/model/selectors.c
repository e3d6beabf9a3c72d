#include "analyzer/model/selectors.h"

#include "analyzer/model/function_choice.h"
#include "analyzer/model/spans.h"
#include "common/clock.h"
#include "common/text.h"
#include "common/units.h"

#include <ctype.h>
#include <fnmatch.h>

/* One item of a list: a name, or a range of numbers. */
struct item {
    const char *name;
    bool is_range, is_glob;
    uint64_t first, last;
};

static struct item parse_item(const char *text)
{
    struct item item = {.name = text};
    char *end;
    if (!isdigit((unsigned char)*text))
        return item;
    item.first = item.last = strtoull(text, &end, 10);
    if (*end == '-' && !end[1])
        item.last = UINT64_MAX, end++;
    else if (*end == '-' && isdigit((unsigned char)end[1]))
        item.last = strtoull(end + 1, &end, 10);
    item.is_range = !*end;
    return item;
}

static bool has_name(struct item item, const char *name)
{
    return item.is_glob ? fnmatch(item.name, name, 0) == 0 : !strcmp(item.name, name);
}

static bool has_number(struct item item, uint64_t number)
{
    return item.is_range && item.first <= number && number <= item.last;
}

/* A single number that is too large for an entry's number is taken as a kernel ID. */
static bool has_number_or_id(struct item item, size_t count, size_t index, uint32_t id)
{
    return item.first > count && item.first == item.last ? has_number(item, id)
                                                         : has_number(item, index + 1);
}

static void add_threads(const struct catalog *catalog, struct item item, window_array *windows)
{
    for (uint32_t i = 0; i < catalog->threads.count; i++) {
        const struct catalog_thread *thread = &catalog->threads.items[i];
        if (has_number_or_id(item, catalog->threads.count, i, thread->tid) ||
            has_name(item, thread->name))
            ARRAY_PUSH(windows, (struct window){0, UINT64_MAX, thread->process, i});
    }
}

/* A title such as "worker (./server -d)" also answers to "worker". */
static bool has_title(const struct catalog_process *process, const char *wanted)
{
    size_t length = strlen(wanted);
    return !strncmp(process->title, wanted, length) &&
           (!process->title[length] || text_starts_with(process->title + length, " ("));
}

/* A glob for programs, such as "*1" or "f*", is not meant for lineages. */
static bool has_lineage(const struct catalog_process *process, struct item item)
{
    return *process->lineage ? *item.name == '_' && has_name(item, process->lineage)
                             : !strcmp(item.name, "founder");
}

static void add_processes(const struct catalog *catalog, struct item item, window_array *windows)
{
    for (uint32_t i = 0; i < catalog->processes.count; i++) {
        const struct catalog_process *process = &catalog->processes.items[i];
        if (has_number_or_id(item, catalog->processes.count, i, process->pid) ||
            has_lineage(process, item) || has_name(item, basename(process->path)) ||
            has_title(process, item.name) ||
            (item.is_glob && catalog_has_own_title(catalog, i) && has_name(item, process->title)))
            ARRAY_PUSH(windows, window_of_process(i));
    }
}

static void add_ranks(const struct catalog *catalog, struct item item, window_array *windows)
{
    for (uint32_t i = 0; i < catalog->processes.count; i++) {
        int rank = catalog_experiment_of(catalog, i)->rank;
        if (rank != NO_RANK && has_number(item, rank))
            ARRAY_PUSH(windows, window_of_process(i));
    }
}

/* A stretch of time in all the processes of one experiment. */
static void add_stretch(const struct catalog *catalog, uint32_t experiment,
                        struct time_interval stretch, window_array *windows)
{
    struct window window = {stretch.from_ns, stretch.to_ns, ANY_PROCESS, ANY_THREAD};
    if (catalog->experiments.count == 1) {
        ARRAY_PUSH(windows, window);
        return;
    }
    for (window.process = 0; window.process < catalog->processes.count; window.process++)
        if (catalog->processes.items[window.process].experiment == experiment)
            ARRAY_PUSH(windows, window);
}

static uint32_t experiment_of(const struct catalog *catalog, const struct sample_point *point)
{
    return catalog->processes.items[point->process].experiment;
}

/* A stop's label, "f (a.c:12)", also answers to "f" and to "a.c:12". */
static bool has_label(const struct sample_point *point, const char *wanted)
{
    const char *label = sample_point_label(point), *place = strrchr(label, '(');
    size_t length = strlen(wanted);
    if (!strncmp(label, wanted, length) && (!label[length] || label[length] == ' ' ||
                                            (point->reason == SAMPLE_STOP && label[length] == '(')))
        return true;
    return place && !strncmp(place + 1, wanted, length) && !strcmp(place + 1 + length, ")");
}

static bool is_point(const struct sample_point *point, struct item item)
{
    return item.is_range ? has_number(item, point->number) : has_label(point, item.name);
}

/* FIRST..LAST: from each sample point that is FIRST to the next that is LAST. */
static void add_between(const struct catalog *catalog, const char *text, window_array *windows)
{
    const char *dots = strstr(text, "..");
    if (!dots)
        return;
    AUTO_FREE char *first_text = string_copy_part(text, dots - text);
    struct item first = parse_item(first_text), last = parse_item(dots + 2);
    const struct sample_point *start = NULL;
    ARRAY_FOREACH(point, &catalog->sample_points) {
        uint32_t experiment = experiment_of(catalog, point);
        if (start && experiment_of(catalog, start) != experiment)
            start = NULL;
        if (start && is_point(point, last)) {
            add_stretch(catalog, experiment, (struct time_interval){start->time_ns, point->time_ns},
                        windows);
            start = NULL;
        }
        if (!start && is_point(point, first))
            start = point;
    }
}

/* The stretch of a label starts at the previous sample point that is not periodic, since periodic
 * ones fall at arbitrary places in the program. */
static void add_samples(const struct catalog *catalog, struct item item, window_array *windows)
{
    size_t before = windows->count;
    uint64_t marked_ns = 0;
    ARRAY_FOREACH(point, &catalog->sample_points) {
        if (point->number == 1)
            marked_ns = 0;
        bool is_own_stretch =
            point->number > 1 && (item.is_range || point->reason == SAMPLE_PERIODIC);
        struct time_interval stretch = {is_own_stretch ? point->previous_ns : marked_ns,
                                        point->time_ns};
        if (is_point(point, item))
            add_stretch(catalog, experiment_of(catalog, point), stretch, windows);
        if (point->reason != SAMPLE_PERIODIC)
            marked_ns = point->time_ns;
    }
    if (windows->count == before)
        add_between(catalog, item.name, windows);
}

/* Changes only the ends that `text` gives. */
static struct error *parse_times(const char *text, struct time_interval *times)
{
    const char *dash = strchr(text, '-');
    if (!dash)
        return error_of_kind(ERROR_USAGE,
                             "\"%s\" is not a range of time; write FROM-TO, such as 1.5-2 or "
                             "200ms-300ms",
                             text);
    AUTO_FREE char *from = string_copy_part(text, dash - text);
    if (*from)
        TRY(units_parse_time(from, NS_PER_S, NS_PER_MS, &times->from_ns));
    if (dash[1])
        TRY(units_parse_time(dash + 1, NS_PER_S, NS_PER_MS, &times->to_ns));
    times->to_ns = MIN(times->to_ns, INT64_MAX);
    if (times->from_ns >= times->to_ns)
        return error_format("the range %s is empty: it runs from %s to %s", text,
                            units_format_time(times->from_ns).text,
                            units_format_time(times->to_ns).text);
    return NULL;
}

/* `*understood` is the range as reports show it. The caller frees it. */
static struct error *add_times(const struct catalog *catalog, const char *text,
                               window_array *windows, char **understood)
{
    struct time_interval times = {0, INT64_MAX};
    TRY(parse_times(text, &times));
    uint64_t longest_ns = 0;
    for (uint32_t i = 0; i < catalog->experiments.count; i++) {
        uint64_t origin_ns = catalog->experiments.items[i].origin_ns;
        longest_ns = MAX(longest_ns, catalog->experiments.items[i].end_ns - origin_ns);
        uint64_t from_ns = times.from_ns ? origin_ns + times.from_ns : 0;
        add_stretch(catalog, i, (struct time_interval){from_ns, origin_ns + times.to_ns}, windows);
    }
    if (times.from_ns > longest_ns)
        return error_format("the range %s starts after the experiment's end, at %s", text,
                            units_format_time(longest_ns).text);
    *understood =
        string_format("%s to %s", units_format_time(times.from_ns).text,
                      times.to_ns == INT64_MAX ? "the end" : units_format_time(times.to_ns).text);
    return NULL;
}

/* The command that sets each part. Those that take a list also have the other members. */
static const struct selector {
    const char *command, *noun, *report;
    void (*add)(const struct catalog *catalog, struct item item, window_array *windows);
} selectors[] = {
    [SELECT_THREADS] = {"thread_select", "thread", "threads", add_threads},
    [SELECT_PROCESSES] = {"process_select", "process", "processes", add_processes},
    [SELECT_RANKS] = {"rank_select", "MPI rank", "processes", add_ranks},
    [SELECT_SAMPLES] = {"sample_select", "sample", "samples", add_samples},
    [SELECT_SPANS] = {.command = "span_select"},
    [SELECT_TIME] = {.command = "time_select"},
};

/* Returns whether anything matches. A text is a glob only if nothing has it for a name. */
static bool add_item(const struct selector *selector, const struct catalog *catalog,
                     const char *text, window_array *windows)
{
    size_t before = windows->count;
    if (*text)
        selector->add(catalog, parse_item(text), windows);
    if (windows->count == before && strpbrk(text, "*?["))
        selector->add(catalog, (struct item){.name = text, .is_glob = true}, windows);
    return windows->count > before;
}

static struct error *add_list(const struct selector *selector, const struct catalog *catalog,
                              const char *text, window_array *windows)
{
    /* A name may hold commas itself. */
    if (add_item(selector, catalog, text, windows))
        return NULL;
    AUTO_FREE char *copy = string_copy(text);
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        word = text_trim(word);
        if (!add_item(selector, catalog, word, windows))
            return error_of_kind(ERROR_NOT_FOUND, "there is no %s \"%s\"; `%s` lists them",
                                 selector->noun, word, selector->report);
    }
    return NULL;
}

static bool has_function(const struct stacks *stacks, const char *text, bool may_be_glob)
{
    ARRAY_FOREACH(function, &stacks->functions)
        if (may_be_glob ? function_choice_item_matches(text, function)
                        : function_is_called(function, text))
            return true;
    return false;
}

/* A name such as "operator*" or "f(int, char *)" is neither a glob nor a list. */
static struct error *select_functions(struct analysis *analysis, const char *text,
                                      struct selection *selection,
                                      void (*set)(struct selection *, const char *, bool))
{
    const struct stacks *stacks = analysis_stacks(analysis);
    bool is_name = has_function(stacks, text, false);
    if (is_name || !strcmp(text, "off") || !strcmp(text, "all")) {
        set(selection, is_name ? text : NULL, false);
        return NULL;
    }
    CLEANUP(string_array_deinit) string_array items = {0};
    function_choice_split(text, &items);
    ARRAY_FOREACH(item, &items)
        if (!has_function(stacks, *item, true))
            return error_of_kind(ERROR_NOT_FOUND,
                                 "no stack holds a function \"%s\"; `functions` lists them", *item);
    set(selection, text, true);
    return NULL;
}

struct error *selectors_apply(struct analysis *analysis, const char *command, const char *text,
                              struct selection *selection)
{
    if (!strcmp(command, "focus"))
        return select_functions(analysis, text, selection, selection_set_focus);
    if (!strcmp(command, "exclude"))
        return select_functions(analysis, text, selection, selection_set_exclude);
    enum selection_part part = 0;
    while (strcmp(selectors[part].command, command) != 0)
        part++;
    if (!strcmp(text, "all")) {
        selection_set(selection, part, NULL, NULL, 0);
        return NULL;
    }
    AUTO_ARRAY window_array windows = {0};
    AUTO_FREE char *understood = NULL;
    if (part == SELECT_TIME)
        TRY(add_times(analysis_catalog(analysis), text, &windows, &understood));
    else if (part == SELECT_SPANS)
        TRY(spans_find_windows(analysis, text, &windows));
    else
        TRY(add_list(&selectors[part], analysis_catalog(analysis), text, &windows));
    AUTO_FREE char *description = string_format("%s %s", command, understood ?: text);
    selection_set(selection, part, description, windows.items, windows.count);
    return NULL;
}
