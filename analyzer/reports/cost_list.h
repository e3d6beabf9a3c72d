/* A list of costs by function, line, instruction or object: of one profile, or of two compared. */
#pragma once

#include "analyzer/model/numbering.h"
#include "analyzer/reports/view.h"

struct cost_list_kind {
    const char *title;
    /* Frames with equal keys share a row. A key `across_builds` is made of names alone. */
    struct key (*key)(const struct stacks *stacks, const struct code_frame *frame,
                      bool across_builds);
    /* What `sort name` compares. */
    const char *(*name)(const struct stacks *stacks, const struct code_frame *frame);
    /* The columns that say what a row is. They follow the costs. */
    void (*add_columns)(struct sheet *sheet);
    void (*put_cells)(struct sheet *sheet, const struct stacks *stacks,
                      const struct code_frame *frame);
    bool starts_with_location; /* in text, each row starts with `file:line:` */
    bool has_call_costs;       /* its rows are functions, and show the cost of one call */
    bool has_labels;           /* its first column is a function's name; text shows the label */
};

/* The rows of a list. Row 0 is <Total>. */
struct cost_list {
    const struct cost_list_kind *kind;
    const struct stacks *stacks;
    uint32_t *group_of_stack;
    ARRAY(uint32_t) frames; /* for each row, the innermost of its frames */
};

/* Covers the stacks that exist now, so get the profiles first. */
void cost_list_init(struct cost_list *list, const struct cost_list_kind *kind,
                    const struct view *view);
void cost_list_deinit(struct cost_list *list);
void cost_list_group(const struct cost_list *list, const struct profile *profile,
                     struct grouping *result);
const char *cost_list_name(const struct cost_list *list, uint32_t group);
/* A sheet and a row, with the location if the kind has one; the costs come next. */
struct sheet *cost_list_add_sheet(const struct cost_list *list, const char *title,
                                  struct report *report);
void cost_list_start_row(const struct cost_list *list, struct sheet *sheet, uint32_t group);
void cost_list_end_row(const struct cost_list *list, struct sheet *sheet, uint32_t group);

MUST_USE struct error *cost_list_build(const struct cost_list_kind *kind, const struct view *view,
                                       struct report *report);
