/* `collector span`: records the calls of chosen functions as labelled spans. */
#pragma once

#include "collector/live/live.h"
#include "collector/recording/span_request.h"

/* Replaces any earlier request for the same function. `*missing` is one of its functions that no
 * loaded object has, or NULL. */
MUST_USE struct error *spans_add(struct live *live, const struct span_request *request,
                                 const char **missing);

/* Removes the request for `function`, or all for NULL. */
void spans_remove(struct live *live, const char *function);

/* NULL past the last. */
const struct span_request *spans_request(const struct live *live, size_t index);

/* Why breakpoints follow the calls of that request, or NULL if probes do. */
const char *spans_obstacle(const struct live *live, size_t index);

/* Calls are followed only while an experiment is open. */
void spans_start(struct live *live);
void spans_stop(struct live *live, struct recording *recording);

/* Records the open spans as far as they have come. */
void spans_write_open(struct live *live);

/* Labels are compiled for an address, which other code may occupy once a library is unloaded. */
void spans_forget_labels(struct live *live);
