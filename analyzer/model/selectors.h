/* Turns what a user types into a part of a selection. Each takes "all", which clears its part. On
 * an error the selection is as it was. */
#pragma once

#include "analyzer/model/analysis.h"

typedef struct error *selector(struct analysis *analysis, const char *text,
                               struct selection *selection);

/* These take lists such as "1,3-5,name". Threads go by number, kernel ID or name; processes by
 * number, process ID, lineage or program; samples by number or label, or FIRST..LAST for the
 * stretch between two. */
selector select_threads, select_processes, select_ranks, select_samples;

/* "FROM-TO", in seconds from the start unless a unit follows. Either may be left out. */
selector select_time;

/* A function, or "off". */
selector select_focus;
