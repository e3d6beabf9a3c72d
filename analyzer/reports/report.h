/* The registry of reports. Each becomes a command of cdbx-print and of `analyze`:
 *
 *     static const struct report_kind locks = {.name = "locks", ...};
 *     REGISTRY_ADD(reports, locks);
 */
#pragma once

#include "analyzer/reports/sheet.h"
#include "analyzer/reports/view.h"
#include "common/registry.h"

struct report_kind {
    const char *name;
    const char *synonyms; /* separated by spaces, or NULL */
    /* The name of its one argument, such as "FUNCTION", or NULL. One in brackets is optional; on
     * a command line it is then taken only if it is not the name of an experiment. */
    const char *argument;
    const char *summary;  /* one short line with no full stop */
    const char *help;     /* further lines, wrapped by hand, or NULL */
    const char *example;  /* NULL for the bare name */
    bool can_compare;     /* it obeys `compare on` */
    bool needs_only_sums; /* it never looks at the `heap` of a profile */
    bool shows_costs;     /* it says if much of a metric has no stack */
    bool is_sorted;       /* it obeys `sort` */
    /* Fills `report`. The analysis is up to date, and the caller adds the catalog's warnings and a
     * note on the selection. */
    struct error *(*build)(const struct view *view, struct report *report);
};

REGISTRY_DECLARE(reports, struct report_kind);
