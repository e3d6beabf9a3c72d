/* Says how much of each metric has no call stack, and what to do about it. */
#pragma once

#include "analyzer/reports/view.h"

/* Adds to `report` a sentence for each metric of which over 5% has no stack. `profile` needs only
 * its sums by path. `subject` names it, or is NULL for all that is selected. */
void coverage_describe(const struct view *view, const struct profile *profile, const char *subject,
                       struct report *report);

/* The same for the view's selection. */
MUST_USE struct error *coverage_check(const struct view *view, struct report *report);
