/* Writes and removes the jumps to the library's probes in a process that is traced, where threads
 * may be anywhere. common/format/probe_exchange.h gives the protocol. */
#pragma once

#include "collector/inject/remote.h"
#include "collector/recording/recording.h"

/* Whether the library in the process has had any probe. */
bool probe_planting_has_images(struct process *process);

/* Does what the states of the images ask for, and makes the debugger know those that are planted.
 * After an error, some object has no probes. */
MUST_USE struct error *probe_planting_follow(struct process *process);

/* Replaces the probes with those that are wanted now. The library must have started. */
MUST_USE struct error *probe_planting_renew(const struct remote *remote,
                                            const struct recording *recording);

MUST_USE struct error *probe_planting_remove(struct process *process);
