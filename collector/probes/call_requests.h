/* The counts and spans that an experiment records through probes. */
#pragma once

#include "collector/probes/provider.h"
#include "collector/recording/span_request.h"
#include "common/format/call_blocks.h"

struct probed_span {
    struct span_request request; /* owns its strings; has no function if the slot is free */
    uint8_t slot, serial;
    bool is_watched;  /* for `stop slow`: its label is the arguments, and it is not recorded */
    uint64_t slow_ns; /* with `is_watched` */
    /* A debugger follows the calls with traps if any part cannot have a probe. Without one, the
     * parts that can are recorded, and the others get a warning. */
    bool has_debugger;
    char *refusal; /* with `has_debugger`: why a part has no probe, or NULL */
};

struct counted_pattern {
    char *text;
    bool has_matched;
};

struct uncounted_function {
    struct symbols_build_id file;
    uint64_t address;
};

/* All of it is under the server's lock. */
struct call_requests {
    struct probed_span spans[SPAN_SLOTS];
    ARRAY(struct counted_pattern) patterns;
    struct table counters; /* by a hash of file and address: its index plus one */
    ARRAY(struct uncounted_function) uncounted;
};

struct call_requests *call_requests_of(const struct recording *recording);

/* Copies `span`. The probes must then be planted. NULL if all
 * slots are taken. */
struct probed_span *call_requests_add_span(struct recording *recording,
                                           const struct probed_span *span);

/* Records its open spans as unfinished. Its probes do nothing from then on. */
void call_requests_remove_span(struct recording *recording, struct probed_span *span);

bool call_requests_has_seen(const struct recording *recording, const struct probed_span *span);

/* Records the open spans as far as they have come. The target should be stopped. */
void call_requests_write_open(struct recording *recording);

/* count_sites.c */

/* Fills the empty `entries` with the functions that the patterns ask for, by address. */
void count_sites_find(struct call_requests *requests, struct symbols *symbols,
                      probe_address_array *entries);

void count_sites_plan(struct call_requests *requests, struct probe_object *object);

/* span_sites.c */

void span_sites_plan(struct call_requests *requests, struct probe_object *object);
