/* Where a stopped process keeps its pointers: registers, the live parts of stacks, and writable
 * memory that is neither the allocator's nor the collector's. */
#pragma once

#include "collector/live/leak_search.h"
#include "collector/recording/recording.h"
#include "debugger/control/debugger.h"

/* Judges `blocks`, the traced live blocks of the debugger's process. Unless they are `all_blocks`,
 * the rest of the heap counts as a root, since an untraced block may hold the only pointer. */
MUST_USE struct error *leak_roots_judge(struct debugger *debugger, struct recording *recording,
                                        bool all_blocks, judged_block_array *blocks);
