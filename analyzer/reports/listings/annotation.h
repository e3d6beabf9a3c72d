/* What the listings of source and of instructions share: the functions to list, and the columns
 * that stand beside each line. */
#pragma once

#include "analyzer/reports/advice/advice.h"
#include "analyzer/reports/machine_code.h"
#include "common/symbols/source_file.h"

struct listed_function {
    struct function function;
    struct machine_code code;
};

struct annotation {
    const struct view *view;
    const struct stacks *stacks;
    const struct profile *profile;
    finding_array findings;
    ARRAY(struct listed_function) functions; /* the costliest first */
    struct report *report;
};

/* Finds the functions that the report's argument names: those in the profile or, failing that, any
 * in the files that ran. There may be none. Deinitialise `annotation` even after an error. */
MUST_USE struct error *annotation_init(struct annotation *annotation, const struct view *view,
                                       struct report *report);
void annotation_deinit(struct annotation *annotation);

#define AUTO_ANNOTATION CLEANUP(annotation_deinit)

/* The error for a `name` that means nothing, with a suggestion; `what` is "function", say. */
MUST_USE struct error *annotation_not_found(const struct annotation *annotation, const char *what,
                                            const char *name);

/* The report's sheet, with the columns of costs and advice. Programs get one sheet for all. */
struct sheet *annotation_add_sheet(const struct annotation *annotation, const char *title,
                                   void (*add_columns)(struct sheet *sheet));
/* Starts a row with the costs of `group`, which text leaves blank if there are none, and the mark
 * of `finding`, which may be NULL. */
struct row *annotation_add_row(const struct annotation *annotation, struct sheet *sheet,
                               const struct grouping *grouping, uint32_t group,
                               const struct finding *finding);

/* Explains a mark, in a note under the listing. */
void annotation_note_finding(const struct annotation *annotation, const struct finding *finding);

/* Opens a source file, and warns if it has changed since the program ran. */
MUST_USE struct error *annotation_open_source(const struct view *view, const char *path,
                                              struct report *report,
                                              const struct source_file **result);
/* A line of source with its tabs expanded. */
ALLOCATOR char *annotation_source_text(const char *line);
