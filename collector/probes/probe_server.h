/* Gives the library in each recorded process the images of its probes. A thread of its own answers,
 * because the asker waits, and the main thread may be in the middle of the very call that asks. */
#pragma once

#include "collector/recording/recording.h"

/* Whether any probe has been asked for in this experiment. */
bool probe_server_is_active(const struct recording *recording);

/* Around any use of what the providers read or write. */
void probe_server_lock(const struct recording *recording);
void probe_server_unlock(const struct recording *recording);

/* Says that the providers want other probes, or that they want some for the first time. Only new
 * programs and objects get them by themselves: see collector/inject/probe_planting.h. */
MUST_USE struct error *probe_server_change(struct recording *recording);

/* Plans the objects of a running process, so that it need not be held while that is done. */
void probe_server_plan_ahead(const struct recording *recording, pid_t pid);

/* Passes on the providers' warnings now. */
void probe_server_tell_warnings(const struct recording *recording);

/* For the `stop` of a source whose state a provider uses: no provider runs afterwards. */
void probe_server_end(const struct recording *recording);
