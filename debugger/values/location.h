/* DWARF location descriptions: where the bits of a variable are at one moment. */
#pragma once

#include "debugger/values/arena.h"
#include "debugger/values/frame.h"

struct stride_map;
struct value;

enum { PIECE_BYTES = 16 };

enum piece_kind {
    PIECE_MISSING,
    PIECE_MEMORY,
    PIECE_REGISTER,
    PIECE_COMPUTED, /* in `bytes` */
    PIECE_CONSTANT, /* in `block` */
    PIECE_POINTER,  /* a pointer that was optimized away, to something that was not */
};

struct piece {
    enum piece_kind kind;
    uint64_t bit_size;   /* UINT64_MAX for a piece that is the whole value */
    uint64_t bit_offset; /* into its memory, register or bytes */
    /* Of the memory; where a register is saved, or 0; the offset into a pointer's target. */
    uint64_t address;
    uint8_t bytes[PIECE_BYTES]; /* also a register's contents */
    unsigned register_number;   /* DWARF's */
    struct thread *thread;      /* the register's; NULL if it cannot be written */
    Dwarf_Block block;
    uint64_t origin; /* the address that `block` was copied from, or 0 */
    const struct location *target;
    const char *problem; /* why it is missing, unless it was simply optimized out */
};

typedef ARRAY(struct piece) piece_array;

struct location {
    size_t count;
    uint64_t inner_bit_size; /* if not 0, that of every piece between the first and the last */
    const struct stride_map *strides; /* if not NULL, it takes the place of the pieces */
    struct piece pieces[];
};

struct location_context {
    struct process *process;
    struct module *module;
    const struct frame *frame;  /* NULL without a thread */
    struct arena *arena;        /* for results; call-frame rules need none */
    Dwarf_Attribute *attribute; /* that holds the expression; NULL for call-frame rules */
    const struct value *object; /* that a type's expression is about, or NULL */
    bool trusts_scratch;        /* the compiler ends a range where a call changes its register */
    bool holds_since_entry;     /* the expression has been valid from the function's entry on */
    bool yields_value;          /* the expression gives a value, where others give an address */
    unsigned depth;             /* of expressions that wait for this one */
};

struct location_context location_context_of(const struct frame *frame, struct arena *arena);

/* A location made of one piece, which then covers the whole value. */
struct location *location_of_piece(struct arena *arena, const struct piece *piece);

struct location *location_of_pieces(struct arena *arena, const piece_array *pieces);

/* Where the variable `die` is, or its constant value. */
struct location *location_of_variable(const struct location_context *context, Dwarf_Die *die);

struct location_operations {
    Dwarf_Op *items;
    size_t count;
};

/* The expression that holds at a link-time `address`, or UINT64_MAX for none, in the function that
 * starts at `entry`. It is empty if none does. */
struct location_operations location_operations_at(Dwarf_Attribute *attribute, uint64_t address,
                                                  uint64_t entry);

/* Whether the variable `die` is the same in every call of its function. */
bool location_is_static(Dwarf_Die *die);

/* Evaluates an attribute that is one expression, or a list of them, with no pieces. `initial`,
 * unless NULL, is pushed first. A plain number comes out as the address of PIECE_MEMORY. */
struct piece location_of_attribute(const struct location_context *context,
                                   Dwarf_Attribute *attribute, const uint64_t *initial);

/* Reads whole bytes from the start of one piece. */
bool location_read_piece(struct process *process, const struct piece *piece, void *buffer,
                         size_t size);
