/* What a stretch of the run cost, in one line. */
#ifndef COMMANDS_DBX_ANALYZE_COST_H
#define COMMANDS_DBX_ANALYZE_COST_H

#include "analyzer/model/analysis.h"
#include "commands/dbx/session.h"

/* What a profile does not tell. */
struct cost {
    uint64_t wall_ns;
    int64_t heap_bytes; /* the change in the live heap */
};

/* The bytes of the profile's blocks and mappings that are still live. */
int64_t cost_heap_bytes(const struct profile *profile);

/* Such as "1.2 s wall, 1.19 s CPU (82% in parse), heap +12 MB". The caller frees it. */
char *cost_describe(struct analysis *analysis, const struct profile *profile,
                    const struct cost *cost);

/* For when the settings that `list` goes by may change. */
void cost_forget_lines(struct session *session);

#endif
