/* The IDs that processes in other PID namespaces have asked for. */
#pragma once

#include "collector/recording/recording.h"

/* Our ID for what calls itself `local_id`, even if it has ended: a thread of process `pid` or, if
 * that is 0, the latest such process. `local_id` itself if none has asked. */
pid_t identities_translate(const struct recording *recording, pid_t pid, pid_t local_id);
