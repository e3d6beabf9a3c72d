/* Breakpoints with a callback. They are invisible to the user; handlers are built on them.
 *
 * In a callback, `thread` is stopped at the address and the others may be running. It runs on
 * afterwards unless debugger_request_stop() or handler_trigger() says otherwise. A callback
 * may create and destroy breakpoints, its own included. */
#pragma once

#include "debugger/control/debugger.h"

enum place_kind {
    PLACE_ADDRESS,  /* in the current process and its forks; or, with a `name`, in that file */
    PLACE_ENTRY,    /* the first instruction of each function `name`; no inlined copies */
    PLACE_FUNCTION, /* after the prologue of each overload and inlined copy of `name` */
    PLACE_LINE,     /* each copy of `line` in the source file `name` */
    PLACE_CLASS,    /* as PLACE_FUNCTION, for each method of the class `name` */
    PLACE_FILE,     /* the same for each function of the source file `name` */
    PLACE_PATTERN,  /* the same for each function that the glob `name` matches */
};

struct place {
    enum place_kind kind;
    uint64_t address;
    const char *name;
    int line;
    const char *file; /* if it is not NULL, only the functions defined in that source file count */
};

struct breakpoint_location {
    uint64_t address;
    const char *file; /* or NULL */
    int line;
    unsigned unentered_inlines; /* as in `struct stop`, for a stop here */
};

typedef void breakpoint_callback(void *data, struct thread *thread);

typedef ARRAY(struct breakpoint_location) breakpoint_location_array;
typedef ARRAY(uint64_t) resolver_array;

/* The members of the same names in `struct breakpoint`, for a process that is not current. */
struct breakpoint_placement {
    breakpoint_location_array locations;
    resolver_array resolvers;
    struct return_watch *resolution;
};

/* Others may read `place` and `locations`. A breakpoint is in every process, and `locations`,
 * `resolvers` and `resolution` are about the current one. */
struct breakpoint {
    struct debugger *debugger;
    struct place place;
    breakpoint_callback *callback;
    void *data;
    bool enabled;
    breakpoint_location_array locations;
    resolver_array resolvers;                  /* of IFUNCs, not called yet */
    ARRAY(struct breakpoint *) resolver_hooks; /* on resolvers that the target will call itself */
    struct return_watch *resolution;
    ARRAY(struct breakpoint_placement) elsewhere; /* by the slot of each tracee */
};

/* A place with a name is looked up in every module, now and whenever one is loaded, in this
 * run and in later ones. `place` is copied. */
struct error *breakpoint_create(struct debugger *debugger, const struct place *place,
                                breakpoint_callback *callback, void *data,
                                struct breakpoint **result);

/* Accepts NULL. The owner must destroy a breakpoint before the debugger. */
void breakpoint_destroy(struct breakpoint *breakpoint);

void breakpoint_set_enabled(struct breakpoint *breakpoint, bool enabled);

/* The number of addresses that the place stands for now, in the current process or else in another;
 * 0 while it is pending. */
size_t breakpoint_address_count(const struct breakpoint *breakpoint);

/* NULL if `address` is none of the locations. */
const struct breakpoint_location *breakpoint_location_at(const struct breakpoint *breakpoint,
                                                         uint64_t address);

/* Whether `thread` is in system code that a hidden library has called for its own purposes. */
bool breakpoint_is_inside_tool_call(struct thread *thread);
