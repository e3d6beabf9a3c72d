/* Tells the experiment which load objects the target has. An object is recorded when an address in
 * it is first needed, so dlopen is not wrapped and it does not matter who loaded it. */
#pragma once

#include "common/format/stream.h"
#include "common/unwind/unwind.h"
#include "libcollector/core/library_state.h"
#include "libcollector/core/region.h"
#include "libcollector/stacks/python_presence.h"

enum { OBJECTS_CACHE_SIZE = 1024 };

struct loaded_objects {
    /* The low half counts unloadings; the high half, the calls of dlclose that are under way. A
     * cache of code addresses stores the low half, and is valid while the whole word equals that.
     */
    _Atomic uint64_t epoch;
    _Atomic uint64_t last_load_ns;               /* the time of the latest record of a load */
    _Atomic uint64_t recent[OBJECTS_CACHE_SIZE]; /* some identities of `known`, read with no lock */
    struct region known;                         /* under the global lock */
    size_t count;
    _Atomic uint32_t copy_searches; /* see code_copies.h */
    struct python_presence python;
    struct unwind_cache rules;
};

extern LIBRARY_GLOBAL struct loaded_objects objects;

/* Records the objects that hold these addresses, unless that has been done. Returns false if an
 * object has taken the place of an unloaded one, or is Python's interpreter; `epoch` has then
 * changed. May change errno. */
bool objects_announce(struct stream *stream, const uint64_t *addresses, size_t count);

/* Records that `copy` holds the code that the object `found` has at `original`. */
void objects_announce_copy(struct stream *stream, const struct dl_find_object *found,
                           uintptr_t original, struct binding_range copy);

/* Records every object. Takes the loader's lock. */
void objects_announce_all(void);

/* Forgets which objects have been recorded, for a new experiment. Needs the global lock. */
void objects_forget(void);

/* For a forked child, which lacks any other thread that was inside dlclose. */
void objects_abandon_dlclose(void);
