/* For the kinds of data that are recorded by probes which call libcollector.so. A provider says
 * where an object's probes go, once for each file, and every recorded process then gets them. */
#pragma once

#include "collector/recording/recording.h"
#include "common/format/probe_exchange.h"
#include "common/probes/probe_code.h"

typedef ARRAY(uint64_t) probe_address_array;

struct probe_hook {
    struct probe_point point;
    enum probe_entry entry;
    const void *data; /* for the entry's function; it is copied */
    size_t size;
};

/* One file that is being planned. */
struct probe_object {
    struct recording *recording;
    struct symbols *symbols;
    struct probe_planner *planner;
    bool is_loader, is_libc;

    /* Not for providers. */
    ARRAY(struct probe_group *) groups;
    struct table owners; /* by address of each byte that is taken: its group */
    string_array warnings;
};

struct probe_provider {
    uint32_t kinds; /* It runs if the settings ask for one of these, or always if there is none. */
    /* Is called on any thread, with the server's lock held. It must not write to the experiment. */
    void (*plan)(struct probe_object *object);
};

REGISTRY_DECLARE(probe_providers, struct probe_provider);

/* Adds all of the hooks or none. They may lie where earlier ones do, and then run after those. */
enum probe_refusal probe_object_add(struct probe_object *object, const struct probe_hook *hooks,
                                    size_t count);

/* Tells the user and the experiment, once for each text. */
void probe_object_warn(struct probe_object *object, const char *format, ...) PRINTF_LIKE(2, 3);

/* The machine's: appends a hook that calls the thunk at `entry`. */
void probe_emit_call(struct probe_code *code, uint64_t entry, const void *data, size_t size);

/* The machine's: appends the return address of all that looks like a direct call of `callee` in the
 * code that lies at `address`. */
void probe_find_returns(const uint8_t *bytes, size_t size, uint64_t address, uint64_t callee,
                        probe_address_array *returns);
