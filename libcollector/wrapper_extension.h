/* What libcollector.so offers to other wrapper libraries, such as those for MPI. */
#pragma once

#include "common/format/records.h"

/* The `features` of the open experiment, paused or not; 0 if there is none. */
uint32_t cdbx_collector_features(void);

/* Records an event of the calling thread at the present time, which it returns; or returns 0 if the
 * event is not wanted now. An essential record is written while paused too. `fields` is the kind's
 * structure. If `frame` is not NULL, it is MACHINE_FRAME() of a function that has not
 * returned, and the stack of that function's caller is stored in the first field. */
uint64_t cdbx_collector_record(enum record_kind kind, void *fields, const void *frame);
