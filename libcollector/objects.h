/* Tells the experiment which load objects the target has. An object is recorded when an address in
 * it is first needed, so dlopen is not wrapped and it does not matter who loaded it. */
#ifndef LIBCOLLECTOR_OBJECTS_H
#define LIBCOLLECTOR_OBJECTS_H

#include "common/format/stream.h"
#include "libcollector/region.h"

enum { OBJECTS_CACHE_SIZE = 1024 };

struct objects {
    /* The low half counts unloadings; the high half, the calls of dlclose that are under way. What
     * was learned of code addresses holds only while this equals the low half as it was then. */
    _Atomic uint64_t epoch;
    _Atomic uint64_t last_load_ns;               /* the time of the latest record of a load */
    _Atomic uint64_t recent[OBJECTS_CACHE_SIZE]; /* some identities of `known`, read with no lock */
    struct region known;                         /* under the guard */
    size_t count;
};

/* Records the objects that hold these addresses, unless that has been done. Returns false if one
 * has taken the place of another, which ends the epoch. May change errno. */
bool objects_announce(struct stream *stream, const uint64_t *addresses, size_t count);

/* Records every object. Takes the loader's lock. */
void objects_announce_all(void);

/* For a new experiment. Needs the guard. */
void objects_forget(void);

#endif
