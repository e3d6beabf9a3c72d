/* How reports look at an analysis: the selection and the settings that print commands change. */
#ifndef ANALYZER_REPORTS_VIEW_H
#define ANALYZER_REPORTS_VIEW_H

#include <stdbool.h>
#include <stddef.h>

#include "analyzer/model/analysis.h"
#include "analyzer/reports/sheet.h"

struct source_files;

struct view {
    struct analysis *analysis;
    struct selection selection;
    char *metrics;                /* as typed after `metrics`; NULL for the default */
    char *sort;                   /* as typed after `sort`; NULL for the default */
    size_t limit;                 /* of rows, besides <Total>; 0 for none */
    struct source_files *sources; /* knows each `pathmap` and the experiments' archives */
    bool is_comparing;
    bool has_fail_above;
    double fail_above_percent;
    bool is_for_programs; /* CSV or JSON: every metric by default */
};

void view_deinit(struct view *view);

/* analysis_profile() and analysis_replay() under the view's selection. */
struct error *view_profile(const struct view *view, const struct profile **result);
struct error *view_replay(const struct view *view, unsigned flags, event_visitor *visit,
                          void *context);
/* The index of the metric that `sort` names, or of the first one shown; -1 if none was recorded. */
int view_main_metric(const struct view *view);
/* How many of `count` rows `limit` lets through. */
size_t view_limit(const struct view *view, size_t count);

/* Adds the columns that `metrics` asks for. */
void view_add_metric_columns(const struct view *view, struct sheet *sheet);
/* Fills those columns with the costs of one group; NO_GROUP leaves them empty. Percentages are of
 * the profile's totals. */
void view_put_metrics(const struct view *view, struct sheet *sheet, const struct profile *profile,
                      const struct grouping *grouping, uint32_t group);

enum column_type metric_column_type(const struct metric *metric);
/* "f at file:line" or "f in object", for the innermost frame of `stack`. The caller frees it. */
char *view_describe_frame(const struct view *view, uint32_t stack);
/* Fills a COLUMN_LINES cell with a stack, innermost frame first. */
void view_put_stack(const struct view *view, struct sheet *sheet, uint32_t stack);

#endif
