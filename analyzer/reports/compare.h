/* `compare on` and `fail_above`: a list of costs for two experiments side by side. */
#pragma once

#include "analyzer/reports/cost_list.h"

/* The first experiment or group is the baseline, and the second is compared with it. */
MUST_USE struct error *compare_build(const struct cost_list_kind *kind, const struct view *view,
                                     struct report *report);
/* Fails unless there are two inputs with the main metric. Warns of a metric that one lacks. */
MUST_USE struct error *compare_check_inputs(const struct view *view, struct report *report);
