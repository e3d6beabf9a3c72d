/* Times the calls of one function for a span or for `stop slow`: with probes where the open
 * experiment's library can, and otherwise with the breakpoints of a call follower. */
#pragma once

#include "collector/live/call_follower.h"
#include "collector/live/live.h"
#include "collector/probes/call_requests.h"

struct call_probe {
    struct live *live;
    struct call_follower *follower; /* It also awaits the returns that probes cannot. */
    struct probed_span wanted;      /* borrows its strings */
    struct probed_span *active;     /* while probes do the work */
    bool is_enabled;
    bool has_seen_call; /* by probes that have been withdrawn */
    char *refusal;      /* why this experiment's calls need breakpoints, or NULL */
};

/* It starts disabled, and must stay at one address. After an error it still needs its deinit. */
MUST_USE struct error *call_probe_init(struct call_probe *probe, struct live *live,
                                       const struct call_plan *plan,
                                       const struct probed_span *wanted);
void call_probe_deinit(struct call_probe *probe);
void call_probe_set_enabled(struct call_probe *probe, bool is_enabled);

/* Why breakpoints are in use, or NULL if probes are. */
const char *call_probe_obstacle(const struct call_probe *probe);

/* What `struct live` does for all of them, and for the counts. */

void call_probes_init(struct live *live);
void call_probes_deinit(struct live *live);
void call_probes_start(struct live *live);
void call_probes_prepare_launch(struct live *live);
void call_probes_stop(struct live *live, struct recording *recording);
