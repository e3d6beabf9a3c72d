/* The calling thread's Python frames, as addresses for a recorded stack. One writer of stacks owns
 * a chain. It keeps the frames of its last stack, and the addresses of the places that it has met.
 */
#pragma once

#include "libcollector/core/region.h"
#include "libcollector/stacks/python_presence.h"

/* How a code object is known to be the one that had its address in the last stack. */
enum python_check { PYTHON_BY_FINGERPRINT, PYTHON_BY_STAMP, PYTHON_BY_ADDRESS };

struct python_link {
    struct python_frame frame;
    uint64_t fingerprint; /* of its code */
    uint64_t address;     /* as in python_address.h; 0 for a frame that stacks leave out */
    struct python_code_stamp stamp; /* only with PYTHON_BY_STAMP */
    uint32_t node;                  /* for the caller to fill in */
};

enum { PYTHON_CHAIN_FUNCTIONS = 1 << 11, PYTHON_CHAIN_PLACES = 1 << 12 };

struct python_chain {
    struct region links; /* outermost first */
    size_t count;
    size_t same; /* how many outer links are as they were before, with their nodes */
    uint64_t
        changed_anchor; /* the highest of the other links, past or present; 0 if there is none */
    bool is_cut;        /* the outer frames are missing */
    enum python_check check; /* that `links` was filled for */
    uint64_t resumed_ns;     /* the control block's, when `links` was filled */

    struct region fresh; /* scratch: the frames of the walk in progress, innermost first */
    struct region sps;   /* scratch for the caller: the stack pointers of the native frames */
    struct python_probe probe;
    struct python_function function;

    /* Two caches. A function in the first has been defined on the stream. */
    struct python_known_function {
        uint64_t fingerprint, start;
        uint32_t first_line;
    } functions[PYTHON_CHAIN_FUNCTIONS];
    struct python_known_place {
        uint64_t key, address;
    } places[PYTHON_CHAIN_PLACES];
};

struct python_request {
    struct python_presence *python;
    struct stream *stream;
    uint64_t event_ns;  /* the time for new records, or 0 for the present */
    uint64_t low, high; /* the part of the native stack that is in use */
    /* The thread has called the library by itself, and was not interrupted on the way. So no frame
     * is half made, and the interpreter's memory can be read without checks. */
    bool is_at_call;
};

/* Makes the chain that of the calling thread, or empty if that cannot be read. Preserves errno. */
void python_chain_update(struct python_chain *chain, const struct python_request *request);

/* Puts the chain into a native stack: see python_splice. Returns the new count. */
size_t python_chain_splice(struct python_chain *chain, struct region *addresses, size_t count);

/* NULL if there is no memory. */
struct python_chain *python_chain_create(void);
/* `chain` may be NULL. */
void python_chain_destroy(struct python_chain *chain);
