#include "analyzer/reports/advice/advisor.h"
#include "analyzer/reports/report.h"
#include "common/symbols/abbreviate.h"

#define HOT_FUNCTION_SHARE 0.05
enum { FEWEST_SAMPLES_BEHIND_A_FINDING = 10 };

double advisor_cpu_share(const struct advisor *advisor, double cpu_ns)
{
    double total_ns = advisor->profile->totals[METRIC_CPU];
    return total_ns > 0 ? cpu_ns / total_ns : 0;
}

bool advisor_is_hot(const struct advisor *advisor, double cpu_ns, double share)
{
    double found = advisor_cpu_share(advisor, cpu_ns);
    return found >= share &&
           found * advisor->profile->event_counts[METRIC_CPU] >= FEWEST_SAMPLES_BEHIND_A_FINDING;
}

const char *advisor_name(struct advisor *advisor, uint32_t function)
{
    ARRAY_PUSH(&advisor->names, abbreviate_name(advisor->stacks->functions.items[function].name));
    return *ARRAY_LAST(&advisor->names);
}

uint32_t advisor_own_stack(const struct advisor *advisor, uint32_t stack)
{
    const struct stacks *stacks = advisor->stacks;
    for (uint32_t outer = stack; outer != ROOT_STACK; outer = stacks->stacks.items[outer].parent) {
        const struct function *function = stacks_function(stacks, outer);
        if (function->object != NO_OBJECT && !stacks->objects.items[function->object].is_external &&
            !source_is_from_system(function->file))
            return outer;
    }
    return stack;
}

void advisor_add(struct advisor *advisor, const struct code_frame *place, double share,
                 const char *evidence, ...)
{
    ARRAY_PUSH(advisor->findings,
               (struct finding){advisor->rule, place ? *place : (struct code_frame){0}, share,
                                .evidence = STRING_FORMAT_ARGUMENTS(evidence)});
}

/* The function whose machine code holds the innermost frame of `stack`. */
static uint32_t emitted_function(const struct stacks *stacks, uint32_t stack)
{
    return stacks_frame(stacks, stacks_outside_inlining(stacks, stack))->function;
}

static void add_hot_function(struct advisor *advisor, const struct frame_index *index,
                             uint32_t function, double cpu_ns)
{
    const struct stacks *stacks = advisor->stacks;
    struct hot_function hot = {.function = function, .cpu_ns = cpu_ns};
    machine_code_of_function(&hot.code, index, function);
    hot.instruction_ns =
        memory_allocate_array(hot.code.instructions.count, sizeof *hot.instruction_ns);
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++) {
        double cost = sums_get(&advisor->profile->by_stack, METRIC_CPU, stack);
        const struct listed_instruction *found =
            cost > 0 && emitted_function(stacks, stack) == function
                ? machine_code_find(&hot.code, stacks_frame(stacks, stack)->address)
                : NULL;
        if (found)
            hot.instruction_ns[found - hot.code.instructions.items] += cost;
    }
    ARRAY_PUSH(&advisor->hot, hot);
}

static void find_hot_functions(struct advisor *advisor)
{
    const struct stacks *stacks = advisor->stacks;
    AUTO_FREE double *costs = memory_allocate_array(stacks->functions.count, sizeof *costs);
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++)
        costs[emitted_function(stacks, stack)] +=
            sums_get(&advisor->profile->by_stack, METRIC_CPU, stack);
    CLEANUP(frame_index_deinit) struct frame_index index;
    frame_index_init(&index, stacks);
    for (uint32_t function = 0; function < stacks->functions.count; function++) {
        const struct load_object *object =
            &stacks->objects.items[stacks->functions.items[function].object];
        if (object->symbols && !object->is_external &&
            advisor_is_hot(advisor, costs[function], HOT_FUNCTION_SHARE))
            add_hot_function(advisor, &index, function, costs[function]);
    }
}

static void advisor_deinit(struct advisor *advisor)
{
    ARRAY_FOREACH(hot, &advisor->hot) {
        machine_code_deinit(&hot->code);
        free(hot->instruction_ns);
    }
    ARRAY_DEINIT(&advisor->hot);
    string_array_deinit(&advisor->names);
    io_profile_deinit(&advisor->io);
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left;
    const struct finding *b = right;
    if (a->rule->is_about_data != b->rule->is_about_data)
        return COMPARE(b->rule->is_about_data, a->rule->is_about_data);
    return COMPARE(b->share, a->share) ?: strcmp(a->evidence, b->evidence);
}

struct error *advice_find(const struct view *view, finding_array *findings)
{
    /* Several rules look into system libraries. */
    struct view unfolded = *view;
    unfolded.selection.hide_external = false;
    unfolded.selection.frames = FRAMES_MIXED;
    unfolded.selection.shows_recorded_stacks = false;
    CLEANUP(advisor_deinit)
    struct advisor advisor = {
        .view = &unfolded,
        .catalog = analysis_catalog(view->analysis),
        .stacks = analysis_stacks(view->analysis),
        .findings = findings,
    };
    if (catalog_has_data(advisor.catalog, DATA_IO))
        TRY(io_profile_read(&unfolded, &advisor.io));
    TRY(view_profile(&unfolded, &advisor.profile));
    find_hot_functions(&advisor);
    REGISTRY_FOREACH(rule, advice_rules) {
        advisor.rule = *rule;
        TRY((*rule)->apply(&advisor));
    }
    ARRAY_SORT(findings, compare_findings);
    return NULL;
}

void findings_deinit(finding_array *findings)
{
    ARRAY_FOREACH(finding, findings)
        free(finding->evidence);
    ARRAY_DEINIT(findings);
}

static void put_finding(struct sheet *sheet, const struct stacks *stacks,
                        const struct finding *finding)
{
    const struct code_frame *place = &finding->place;
    const char *name =
        place->function == TOTAL_FUNCTION ? NULL : stacks->functions.items[place->function].name;
    sheet_add_row(sheet, 0);
    sheet_put_text(sheet, finding->rule->name);
    sheet_put_text(sheet, finding->rule->title);
    if (place->file)
        sheet_put_format(sheet, "%s:%u: in %s", place->file, place->line, name);
    else
        sheet_put_text(sheet, name);
    sheet_put_text(sheet, finding->evidence);
    sheet_put_text(sheet, finding->rule->remedy);
    sheet_put_number(sheet, 100 * finding->share);
    sheet_put_text(sheet, name);
    sheet_put_text(sheet, stacks_object_name(stacks, place->function));
    sheet_put_text(sheet, place->file);
    if (place->file)
        sheet_put_number(sheet, place->line);
}

static struct error *build_advice(const struct view *view, struct report *report)
{
    AUTO_FINDINGS finding_array findings = {0};
    TRY(advice_find(view, &findings));
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_RECORDS, "Advice");
    sheet_add_program_column(sheet, "rule", COLUMN_TEXT);
    sheet_add_column(sheet, "finding", "Finding", COLUMN_TEXT);
    sheet_add_text_column(sheet, "Where");
    sheet_add_column(sheet, "evidence", "Evidence", COLUMN_TEXT);
    sheet_add_column(sheet, "remedy", "Remedy", COLUMN_TEXT);
    sheet_add_program_column(sheet, "percent", COLUMN_PERCENT);
    sheet_add_program_column(sheet, "function", COLUMN_TEXT);
    sheet_add_program_column(sheet, "object", COLUMN_TEXT);
    sheet_add_program_column(sheet, "file", COLUMN_TEXT);
    sheet_add_program_column(sheet, "line", COLUMN_COUNT);
    for (size_t i = 0; i < view_limit_list(view, findings.count, sheet); i++)
        put_finding(sheet, analysis_stacks(view->analysis), &findings.items[i]);
    if (findings.count == 0)
        report_note(report, "No rule found anything to advise.");
    return NULL;
}

static const struct report_kind advice = {
    .name = "advice",
    .summary = "Findings drawn from the data, each with evidence and a remedy",
    .help = "Looks for small hot functions, unoptimised code, divisions, memset and\n"
            "memcpy, short-lived allocations, contended locks, serial phases, tiny or\n"
            "repeated I/O, a sync for each write, a run that mostly waits, and data\n"
            "that is too thin or too truncated to trust.",
    .build = build_advice,
};
REGISTRY_ADD(reports, advice);
