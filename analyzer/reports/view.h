/* How reports look at an analysis: the selection and the settings that print commands change. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "analyzer/model/analysis.h"
#include "analyzer/reports/metric_spec.h"
#include "analyzer/reports/sheet.h"

struct buffer;
struct source_files;

struct view {
    struct analysis *analysis;
    struct analysis_options options;

    struct selection selection;
    char *metrics;                /* as typed after `metrics`; NULL for the default */
    char *sort;                   /* as typed after `sort`; NULL for the default */
    size_t limit;                 /* of rows, besides <Total>; 0 for none */
    bool has_limit;               /* the user set it, if only to none */
    struct source_files *sources; /* knows each `pathmap` and the experiments' archives */
    bool has_frames;              /* the user has chosen `frames` */
    bool is_comparing;
    bool has_fail_above;
    double fail_above_percent;
    bool is_for_programs; /* CSV or JSON: every metric by default */
    bool is_for_screen;   /* text for a terminal: long lists are cut by default */

    /* What `metrics` and `sort` mean for the experiments, as of view_refresh(). */
    metric_column_array columns;
    struct sort_order order;
};

/* Starts with no experiment. The view must not move afterwards. `buildid_directory` may be NULL for
 * the default place of the build-ID cache. */
void view_init(struct view *view, const char *buildid_directory);
void view_deinit(struct view *view);

/* Adds an experiment or a group. Reads no events yet. */
MUST_USE struct error *view_add_experiment(struct view *view, const char *path);

/* Replaces `analysis` with an empty one and clears the selection. The settings stay. */
void view_clear(struct view *view);
/* Reads the experiments, and chooses `frames python` if they have any such frame and the user has
 * made no choice. */
MUST_USE struct error *view_prefer_python(struct view *view);
/* Reads what is new in the experiments and applies the settings to it. Precedes each report. */
MUST_USE struct error *view_refresh(struct view *view);

/* analysis_profile() and analysis_replay() under the view's selection. */
struct error *view_profile(const struct view *view, const struct profile **result);
struct error *view_replay(const struct view *view, unsigned flags, event_visitor *visit,
                          void *context);
/* The index of the metric that `sort` names, or of the first one shown; -1 if none was recorded. */
int view_main_metric(const struct view *view);
/* Says so if the metric that orders the rows is zero for all that is selected. */
MUST_USE struct error *view_check_sort(const struct view *view, struct report *report);
/* How many of `count` rows `limit` lets through. */
size_t view_limit(const struct view *view, size_t count);
/* The same, but text gets at most `usual` rows unless `limit` was set. */
size_t view_limit_usual(const struct view *view, size_t count, size_t usual);
/* The same for a list that is whole except at a terminal. Tells `sheet` how many were left out. */
size_t view_limit_list(const struct view *view, size_t count, struct sheet *sheet);
/* The same for rows that each show a stack. Notes in `report` how many `things` were left out. */
size_t view_limit_stacks(const struct view *view, size_t count, const char *things,
                         struct report *report);
/* The same for one of several sheets, whose title the note gives. */
size_t view_limit_sheet(const struct view *view, size_t count, size_t usual,
                        const struct sheet *sheet, struct report *report);

/* Adds the columns that `metrics` asks for. */
void view_add_metric_columns(const struct view *view, struct sheet *sheet);
/* Fills those columns with the costs of one group; NO_GROUP leaves them empty. Percentages are of
 * the profile's totals. */
void view_put_metrics(const struct view *view, struct sheet *sheet, const struct profile *profile,
                      const struct grouping *grouping, uint32_t group);

/* The value of one of the view's columns, as if it were not a percentage. */
double view_cost(const struct view *view, const struct grouping *grouping,
                 struct metric_column column, uint32_t group);

/* Fills a cell with the seconds since the experiment started, as `time_select` counts them. */
void view_put_elapsed(const struct view *view, struct sheet *sheet, uint32_t experiment,
                      uint64_t time_ns);
/* "3", or "3 (worker)" if the thread has a name of its own. The caller frees it. */
char *view_describe_thread(const struct view *view, uint32_t thread);
/* A column with that text for people, and the number for programs. ANY_THREAD is left empty. */
void view_add_thread_column(const struct view *view, struct sheet *sheet, const char *key,
                            const char *heading);
void view_put_thread(const struct view *view, struct sheet *sheet, uint32_t thread);
/* "f at file:line" or "f in object", for the innermost frame of `stack`. The caller frees it. */
char *view_describe_frame(const struct view *view, uint32_t stack);
/* A column with that text for people; for programs, PREFIXfunction, PREFIXobject, PREFIXfile and
 * PREFIXline. ROOT_STACK leaves them empty. */
void view_add_place_columns(struct sheet *sheet, const char *prefix, const char *heading);
void view_put_place(const struct view *view, struct sheet *sheet, uint32_t stack);

/* Appends a line for each frame, the innermost first. */
void view_describe_stack(const struct view *view, uint32_t stack, struct buffer *lines);
/* Fills a COLUMN_LINES cell with those lines. */
void view_put_stack(const struct view *view, struct sheet *sheet, uint32_t stack);
