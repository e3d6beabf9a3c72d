/* A typed value of the target. Its bytes are read whenever they are needed. */
#pragma once

#include "debugger/values/type.h"

/* What the user's views keep for as long as a context. */
struct value_cache {
    void (*destroy)(struct value_cache *cache);
    uint64_t deadline_ns; /* of this thread's CPU time; set it to 0 to allow them time anew */
};

/* Shared by a set of values, and owns their locations. Set only `process` and `types`. */
struct value_context {
    struct process *process; /* NULL before a program is loaded */
    struct type_pool *types;
    struct type_pool scratch;        /* locations, and types that hold for this moment only */
    struct convenience *convenience; /* NULL outside an expression */
    /* A `$` name has a type that only running the expression will tell. */
    bool has_open_type;
    bool has_call;     /* a function was called, or with `types_only` would have been */
    bool types_only;   /* nothing is read or written: all data seems to be zero */
    bool is_read_only; /* writes to the target and calls are refused */
    struct value_cache *cache;
    struct temporary *temporaries; /* the last that was made; see temporary.h */
    uint64_t temporary_bytes;
};

enum value_place {
    VALUE_IN_MEMORY,
    VALUE_IN_PIECES,
    VALUE_COMPUTED, /* a scalar, in `bytes` */
};

struct value {
    struct value_context *context;
    struct type *type;
    enum value_place place;
    uint64_t offset; /* the address; or the offset into `location` */
    const struct location *location;
    unsigned bit_offset, bit_size; /* of a bit-field */
    bool is_base;                  /* listed as a base class, and so shown with no dynamic type */
    const struct value_view *view; /* if set, it shows the value, whatever the type */
    uint8_t bytes[PIECE_BYTES];

    /* For C++'s choice among overloads. */
    bool is_literal, is_rvalue;
    bool is_const;                   /* it is part of a const object */
    bool is_fresh;                   /* a whole object that a call has just made */
    bool needs_copy;                 /* it stands for its own copy, as the result of a cast */
    const struct binding *overloads; /* the functions that it may yet turn out to be */
};

enum { VALUE_MAX_RANK = 15 };

/* The extent of each dimension and the distance between its elements, the innermost first. */
struct value_strides {
    unsigned rank;
    uint64_t counts[VALUE_MAX_RANK];
    int64_t bytes[VALUE_MAX_RANK];
};

void value_context_deinit(struct value_context *context);

struct value value_at(struct value_context *context, struct type *type, uint64_t address);
struct value value_in(struct value_context *context, struct type *type,
                      const struct location *location);
struct value value_of_integer(struct value_context *context, struct type *type, __int128 integer);
struct value value_of_real(struct value_context *context, struct type *type, long double real);
struct value value_of_bytes(struct value_context *context, struct type *type, const void *bytes,
                            size_t size);

struct value value_of_quad(struct value_context *context, struct type *type, machine_quad real);

/* A value that cannot be read. `problem` must outlive it; NULL means that it is optimized out. */
struct value value_missing(struct value_context *context, struct type *type, const char *problem);
/* Why the whole value is missing, or NULL if it is not. */
const char *value_problem(const struct value *value);

/* An array of `type` whose elements lie at these distances from `first`. Its parts are found, read
 * and written as if there were no gaps. */
struct value value_strided(const struct value *first, struct type *type,
                           const struct value_strides *strides);

/* The part of `whole` that starts at a byte offset. */
struct value value_part(const struct value *whole, struct type *type, uint64_t offset);

uint64_t value_size(const struct value *value);

/* For a pointer or array, the size of what it points to; otherwise 0. */
uint64_t value_target_size(const struct value *value);

/* Where the value lies, as for a watchpoint. The error says why it has no address. */
struct error *value_address(const struct value *value, uint64_t *address);

/* The piece that holds the whole value, or NULL if it is in memory, computed or scattered. */
const struct piece *value_piece(const struct value *value);

/* Copies the first `size` bytes; of a bit-field, those of its extended value. An error's message
 * is short enough to stand in place of the value. */
struct error *value_read(const struct value *value, void *buffer, size_t size);
struct error *value_write(const struct value *value, const void *bytes, size_t size);

/* The contents of a scalar or reference; and those of an arithmetic value. */
struct error *value_integer(const struct value *value, __int128 *result);
struct error *value_real(const struct value *value, long double *result);
struct error *value_quad(const struct value *value, machine_quad *result); /* loses no digits */

/* An integer, enumerator or pointer as a number; an array or function as its address. */
struct error *value_as_integer(const struct value *value, uint64_t *result);

/* What a pointer or reference points to. `result` may be `pointer`. */
struct error *value_follow(const struct value *pointer, struct value *result);
/* Replaces a reference with its target, and leaves any other value alone. */
struct error *value_follow_reference(struct value *value);
