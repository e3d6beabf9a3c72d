/* Turns what a user types into a part of a selection. */
#pragma once

#include "analyzer/model/analysis.h"

/* `command` must be one of those below. The text "all" clears its part. On an error the selection
 * is as it was.
 *
 *   thread_select   a list, such as "1,3-5,name", of numbers, kernel IDs or names
 *   process_select  a list of numbers, process IDs, lineages or programs
 *   rank_select     a list of MPI ranks
 *   sample_select   a list of numbers, labels, or FIRST..LAST for the stretch between two points
 *   span_select     see spans_find_windows()
 *   time_select     "FROM-TO", in seconds unless a unit follows; either may be left out
 *   focus, exclude  a function, a list of them, or "off"
 *
 * The name of a thread, program or function may be a glob. */
MUST_USE struct error *selectors_apply(struct analysis *analysis, const char *command,
                                       const char *text, struct selection *selection);
