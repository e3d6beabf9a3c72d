/* The verdict on a comparison: whether its runs can be compared, and `fail_above`. */
#pragma once

#include "analyzer/reports/sides.h"

/* Warns of runs that ended unlike the baseline or were cut short. With `fail_above` these are the
 * report's failure, as is a rise; and the report says if the data cannot resolve the threshold. */
void gate_judge(const struct cost_comparison *comparison, struct report *report);
