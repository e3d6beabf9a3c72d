/* Whether a run's time went to something that clock samples do not show. */
#pragma once

#include "analyzer/reports/advice/advisor.h"

/* The selected time of the thread that has the most. */
uint64_t waiting_run_ns(const struct advisor *advisor);

/* True if the run mostly waits, or if I/O calls, which are timed exactly, have a third of its CPU
 * time. More clock samples would then not help. */
bool waiting_explains_run(const struct advisor *advisor);
