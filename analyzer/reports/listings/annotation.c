#include "analyzer/reports/listings/annotation.h"

#include "analyzer/reports/ranking.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "common/suggestion.h"
#include "common/symbols/names.h"

enum { TAB_WIDTH = 8, UTF8_CONTINUATION_MASK = 0xc0, UTF8_CONTINUATION = 0x80 };

static void find_in_profile(struct annotation *annotation, const char *name)
{
    const struct stacks *stacks = annotation->stacks;
    AUTO_GROUPING struct grouping costs;
    profile_by_function(annotation->profile, stacks, &costs);
    AUTO_ARRAY ranking ranks = {0};
    for (uint32_t function = 0; function < stacks->functions.count; function++)
        if (function_is_called(&stacks->functions.items[function], name))
            ranking_add(&ranks, annotation->view, &costs, function,
                        stacks->functions.items[function].name);
    ranking_sort(&ranks, NULL);

    CLEANUP(frame_index_deinit) struct frame_index index;
    frame_index_init(&index, stacks);
    ARRAY_FOREACH(rank, &ranks) {
        struct listed_function listed = {.function = stacks->functions.items[rank->group]};
        machine_code_of_function(&listed.code, &index, rank->group);
        ARRAY_PUSH(&annotation->functions, listed);
    }
}

static bool is_listed(const struct annotation *annotation, const char *name)
{
    ARRAY_FOREACH(listed, &annotation->functions)
        if (strcmp(listed->function.name, name) == 0)
            return true;
    return false;
}

static void find_in_object(struct annotation *annotation, uint32_t object, const char *name)
{
    struct symbols *symbols = annotation->stacks->objects.items[object].symbols;
    AUTO_FREE struct symbols_place *places = NULL;
    size_t count = symbols ? symbols_find_function(symbols, name, &places) : 0;
    for (size_t i = 0; i < count; i++) {
        const struct symbols_function *found = places[i].function;
        if (is_listed(annotation, found->name))
            continue;
        struct listed_function listed = {
            .function = {found->name, object, found->file, found->line}};
        machine_code_of_name(&listed.code, symbols, found->name);
        ARRAY_PUSH(&annotation->functions, listed);
        report_note(annotation->report, "Nothing was recorded in %s.", found->name);
    }
}

struct error *annotation_init(struct annotation *annotation, const struct view *view,
                              struct report *report)
{
    *annotation = (struct annotation){
        .view = view, .stacks = analysis_stacks(view->analysis), .report = report};
    TRY(advice_find(view, &annotation->findings));
    TRY(view_profile(view, &annotation->profile));
    find_in_profile(annotation, report->argument);
    for (uint32_t object = 0;
         annotation->functions.count == 0 && object < annotation->stacks->objects.count; object++)
        find_in_object(annotation, object, report->argument);
    return NULL;
}

void annotation_deinit(struct annotation *annotation)
{
    ARRAY_FOREACH(listed, &annotation->functions)
        machine_code_deinit(&listed->code);
    ARRAY_DEINIT(&annotation->functions);
    findings_deinit(&annotation->findings);
}

struct error *annotation_not_found(const struct annotation *annotation, const char *what,
                                   const char *name)
{
    struct suggestion suggestion = {.typed = name};
    ARRAY_FOREACH(function, &annotation->stacks->functions)
        suggestion_consider(&suggestion, function->name);
    /* Generated code has names such as "JS:*fib /srv/app.js:1:13". */
    ARRAY_FOREACH(function, &annotation->stacks->functions)
        if (!suggestion.best && strstr(function->name, name))
            suggestion.best = function->name;
    if (suggestion.best)
        return error_of_kind(ERROR_NOT_FOUND, "no %s is called \"%s\"; did you mean \"%s\"?", what,
                             name, suggestion.best);
    return error_of_kind(ERROR_NOT_FOUND,
                         "no %s is called \"%s\"; `functions` lists those that ran", what, name);
}

struct sheet *annotation_add_sheet(const struct annotation *annotation, const char *title,
                                   void (*add_columns)(struct sheet *sheet))
{
    struct report *report = annotation->report;
    if (annotation->view->is_for_programs && report->sheets.count > 0)
        return report->sheets.items[0];
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_COLUMNS, title);
    view_add_metric_columns(annotation->view, sheet);
    sheet_add_text_column(sheet, "");
    sheet_add_program_column(sheet, "advice", COLUMN_TEXT);
    add_columns(sheet);
    return sheet;
}

struct row *annotation_add_row(const struct annotation *annotation, struct sheet *sheet,
                               const struct grouping *grouping, uint32_t group,
                               const struct finding *finding)
{
    const struct view *view = annotation->view;
    struct row *row = sheet_add_row(sheet, 0);
    bool is_blank =
        group == NO_GROUP || (!view->is_for_programs && !ranking_has_cost(view, grouping, group));
    view_put_metrics(view, sheet, annotation->profile, grouping, is_blank ? NO_GROUP : group);
    sheet_put_text(sheet, finding ? "!" : NULL);
    sheet_put_text(sheet, finding ? finding->rule->name : NULL);
    return row;
}

void annotation_note_finding(const struct annotation *annotation, const struct finding *finding)
{
    report_note(annotation->report, "! %s. %s %s", finding->rule->title, finding->evidence,
                finding->rule->remedy);
}

struct error *annotation_open_source(const struct view *view, const char *path,
                                     struct report *report, const struct source_file **result)
{
    TRY(source_files_open(view->sources, path, result));
    uint64_t last_run_ns = 0;
    ARRAY_FOREACH(experiment, &analysis_catalog(view->analysis)->experiments)
        last_run_ns = MAX(last_run_ns, experiment->realtime_ns);
    if ((*result)->modified_s > (int64_t)(last_run_ns / NS_PER_S))
        report_warn(report,
                    "%s has changed since the program ran, so costs may stand beside the "
                    "wrong lines; `archive copy` keeps the sources",
                    (*result)->path);
    return NULL;
}

char *annotation_source_text(const char *line)
{
    struct buffer text = {0};
    for (size_t column = 0; *line; line++) {
        if (*line != '\t') {
            buffer_append_char(&text, *line);
            column += (*line & UTF8_CONTINUATION_MASK) != UTF8_CONTINUATION;
            continue;
        }
        do
            buffer_append_char(&text, ' ');
        while (++column % TAB_WIDTH != 0);
    }
    return buffer_take(&text);
}
