/*
 * The unwinder for recorded stacks, inside the target and outside it.
 *
 * Nothing here allocates, locks, changes errno or keeps state of its own, and a walk needs about
 * 1 KB of stack, so all of it may run in a signal handler. Unwind tables and stacks are untrusted:
 * every read is checked against the bounds that the caller gave.
 *
 *     struct unwind_cursor cursor;
 *     unwind_begin(&cursor, &space, &stack, &registers);
 *     do
 *         use(unwind_address(&cursor));
 *     while ((status = unwind_step(&cursor)) == UNWIND_STEPPED);
 */
#pragma once

#include "common/arch/arch.h"
#include "common/unwind/elf_headers.h"
#include "common/unwind/probe_map.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `size` bytes of the target at `address`, readable here at `data`. */
struct unwind_memory {
    uint64_t address;
    uint64_t size;
    const uint8_t *data;
};

/* An ELF object, in the image of its file or as it is loaded in this process. */
struct unwind_image {
    struct elf_headers headers;
    struct unwind_memory file; /* at address 0; with no data if the object is loaded */
};

/* The memory from `address` to the end of its segment; empty if no readable segment holds it. */
struct unwind_memory unwind_image_memory(const struct unwind_image *image, uint64_t address);

/* The unwind tables of one load object. */
struct unwind_object {
    struct unwind_memory index;  /* .eh_frame_hdr; if empty, `frames` is searched from its start */
    struct unwind_memory frames; /* from the start of .eh_frame to its end or beyond */
    uint64_t entry;              /* the entry point, whose code has no caller; or 0 */
    struct unwind_image go;      /* with no segments, unless it may hold Go's own table */
};

/*
 * Finds the tables in the image of an ELF file (or of the vDSO) whose addresses are moved by
 * `bias` in the target. `object` points into the image. False if there are none.
 */
bool unwind_object_from_file(struct unwind_object *object, const void *image, size_t size,
                             uint64_t bias);

/* A `find_object` for the calling process, through _dl_find_object. Ignores `context`. */
bool unwind_find_loaded_object(void *context, uint64_t address, struct unwind_object *object);

enum unwind_rule_kind {
    UNWIND_RULE_NONE,      /* not looked up */
    UNWIND_RULE_SP,        /* CFA = sp + cfa_offset */
    UNWIND_RULE_FP,        /* CFA = fp + cfa_offset */
    UNWIND_RULE_REALIGNED, /* CFA = the word at fp + cfa_offset; the caller's fp is at fp */
    UNWIND_RULE_OUTERMOST, /* the tables say that there is no caller */
    UNWIND_RULE_COMPLEX,   /* a DWARF expression, another register or a signal frame */
    UNWIND_RULE_GO,        /* CFA = sp + cfa_offset; where fp is saved must be worked out */
    UNWIND_RULE_GO_SWITCH, /* Go may have moved to another stack: only fp leads back */
    UNWIND_RULE_GUESS,     /* no table covers the address: the frame pointer is followed */
};

/*
 * How to get from a frame to its caller. For UNWIND_RULE_SP and UNWIND_RULE_FP, the caller's sp is
 * the CFA, its fp is at CFA + fp_offset, or unchanged if that is 0, and its pc is at
 * CFA + unwind_return_offset(fp_offset).
 */
struct unwind_rule {
    int32_t cfa_offset;
    int16_t fp_offset;
    uint16_t kind; /* enum unwind_rule_kind */
};

enum { UNWIND_CACHE_BITS = 13 };

/*
 * Rules by address, for one address space. All zeros is an empty cache. Any number of threads and
 * signal handlers may share one.
 */
struct unwind_cache {
    struct unwind_cache_entry {
        uint64_t check;
        uint64_t rule;
    } entries[1 << UNWIND_CACHE_BITS];
    uint64_t salt;
    uint64_t go_module; /* a hint for go_table_find */
};

/* Drops every rule, in constant time. Call it when code is unmapped. */
void unwind_cache_forget(struct unwind_cache *cache);

/* What the unwinder knows of an address space. */
struct unwind_space {
    struct unwind_cache *cache;
    /* Gives the tables for the code at `address`; false if there are none. */
    bool (*find_object)(void *context, uint64_t address, struct unwind_object *object);
    /*
     * Optional. Called when a walk must read outside its stack, as on leaving a signal stack:
     * gives memory that holds `address` and is safe to read, which replaces the stack; or false.
     */
    bool (*find_stack)(void *context, uint64_t address, struct unwind_memory *stack);
    void *context;
    /* Optional. Gives the row for `address` if that is in the code of a probe, and the address from
     * which the row's origin counts; else NULL. */
    const struct probe_row *(*find_probe)(void *context, uint64_t address, uint64_t *base);
};

enum unwind_status {
    UNWIND_STEPPED,       /* the cursor is at the caller */
    UNWIND_COMPLETE,      /* the frame is the outermost one */
    UNWIND_OUTSIDE_STACK, /* the caller is in memory that was not given */
    UNWIND_NO_RULE,       /* no table covers the code, and the frame pointer leads nowhere */
    UNWIND_BAD_RULE,      /* the table is damaged, or needs a register whose value is lost */
    UNWIND_BAD_FRAME,     /* the caller's frame would not be further out than this one */
    UNWIND_TOO_DEEP,      /* unwind_stack has filled its array; call it again to go on */
};

/* A place in a walk. Callers may read the first five fields. */
struct unwind_cursor {
    uint64_t pc, sp, fp;
    struct unwind_rule rule; /* the rule that the last unwind_step applied or failed to apply */
    bool interrupted;        /* `pc` is where the code was stopped, and not a return address */

    const struct unwind_space *space;
    struct unwind_memory stack;
    uint32_t depth;
    uint32_t stack_switches;
    /* Reduced rules track only pc, sp and fp. When a rule needs another register, the walk is
     * repeated with every register from this frame, the last at which they were known. */
    struct unwind_checkpoint {
        struct unwind_registers registers;
        uint32_t depth;
        bool interrupted;
    } checkpoint;
};

/* Starts at code that was interrupted with `registers`. `space` must outlive the cursor. */
void unwind_begin(struct unwind_cursor *cursor, const struct unwind_space *space,
                  const struct unwind_memory *stack, const struct unwind_registers *registers);

/* Starts at a frame that has made a call: `pc` is the return address, `sp` its value on return. */
void unwind_begin_at_return(struct unwind_cursor *cursor, const struct unwind_space *space,
                            const struct unwind_memory *stack, uint64_t pc, uint64_t sp,
                            uint64_t fp);

/* Moves to the caller. With any other result than UNWIND_STEPPED, the cursor stays where it is. */
enum unwind_status unwind_step(struct unwind_cursor *cursor);

/* An address inside the frame's current instruction: a return address less one. */
static inline uint64_t unwind_address(const struct unwind_cursor *cursor)
{
    return cursor->pc - !cursor->interrupted;
}

/*
 * Stores unwind_address of the cursor's frame and of each caller, innermost first, and their
 * number in `count`. Unless `sps` is NULL, it gets each frame's stack pointer. `capacity` is at
 * least 1. Returns why the walk ended.
 */
enum unwind_status unwind_frames(struct unwind_cursor *cursor, uint64_t *addresses, uint64_t *sps,
                                 size_t capacity, size_t *count);

static inline enum unwind_status unwind_stack(struct unwind_cursor *cursor, uint64_t *addresses,
                                              size_t capacity, size_t *count)
{
    return unwind_frames(cursor, addresses, NULL, capacity, count);
}

/*
 * Goes on with a walk that has ended with UNWIND_OUTSIDE_STACK where Go switched stacks. `chain`
 * has the return addresses that the frame pointers gave, starting from `first_fp`, when `stack` was
 * copied. The other arguments and the result are those of unwind_stack, but the cursor's own frame
 * is not stored again.
 */
enum unwind_status unwind_go_chain(const struct unwind_cursor *cursor, uint64_t first_fp,
                                   const uint64_t *chain, size_t length, uint64_t *addresses,
                                   size_t capacity, size_t *count);
