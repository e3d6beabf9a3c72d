/* Puts experiments from several hosts on one clock.
 *
 * The hosts' dates give a first estimate. MPI messages then correct it by as little as makes every
 * message arrive after it was sent, so the error is at most the dates' own, and at most the latency
 * of the quickest messages. The ranks exchange nothing for this: a handshake would hang a job in
 * which only some of them are traced. */
#pragma once

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

/* Finds what to add to each experiment's times to put them on the first one's clock. Reads only
 * their first records, unless their clocks differ. One that cannot be read gets 0. */
MUST_USE struct error *alignment_find_offsets(const char *const *paths, size_t count,
                                              int64_t *offsets_ns);
