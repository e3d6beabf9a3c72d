/* Symbolised call stacks, shared by all experiments of an analysis.
 *
 * Objects, functions, frames and stacks are numbered densely from 0. Numbers stay valid for the
 * life of the analysis, and so do strings. The arrays move whenever more of an experiment is read
 * or a stack is resolved, so keep numbers, not pointers. Strings come from the target: escape them
 * on output. */
#pragma once

#include "analyzer/model/numbering.h"

#include <stdbool.h>
#include <stdint.h>

struct symbols;
struct symbols_build_id;

/* The open file with that identity, which must outlive the analysis, or NULL. */
typedef struct symbols *symbols_lender(void *context, const struct symbols_build_id *id);

enum { NO_OBJECT }; /* of made-up functions */

/* The made-up functions that every analysis has. */
enum { TOTAL_FUNCTION, TRUNCATED_FUNCTION, UNATTRIBUTED_FUNCTION, EXTERNAL_FUNCTION };

enum {
    ROOT_STACK,         /* the ancestor of all stacks; its frame is in <Total> */
    TRUNCATED_STACK,    /* the ancestor of those that could not be followed to their start */
    UNATTRIBUTED_STACK, /* takes the costs that came with no stack */
};

/* A path is a stack as it was recorded: addresses in objects, with no names and no inlined calls.
 * Paths have dense numbers of their own, and each has one stack. */
enum { ROOT_PATH, TRUNCATED_PATH, UNATTRIBUTED_PATH };

/* One binary, however many processes and experiments loaded it. */
struct load_object {
    const char *name;        /* without its folder; "" for NO_OBJECT */
    const char *path;        /* as the target loaded it */
    const char *build_id;    /* in hexadecimal, or "" */
    struct symbols *symbols; /* NULL until a frame needs it, and if no matching file exists */
    bool is_external;        /* a system library or the kernel: what `external hide` folds */
    bool holds_interpreter;  /* Python's; it may hold other code too */
};

/* Clones (f.cold) and inlined copies of a function all have this one number. */
struct function {
    const char *name; /* equal names have equal pointers */
    uint32_t object;
    const char *file; /* where it is defined, or NULL */
    uint32_t line;
    bool is_python; /* its object is its source file */
};

/* One level of one address: an address inside inlined code gives one frame for each level. */
struct code_frame {
    uint32_t function;
    uint32_t line;    /* being executed at this level (for a caller, the call); 0 if unknown */
    const char *file; /* of `line`, or NULL; equal paths have equal pointers */
    uint64_t address; /* as linked in the function's object; a return address is less one */
    uint32_t modules; /* for [External Code], the set of objects that it stands for */
    bool is_inlined;  /* the parent stack's frame is the same address, one level out */
};

/* A stack is its innermost frame on top of its caller's stack, whose number is always lower. */
struct stack_node {
    uint32_t parent;
    uint32_t frame;
    uint32_t depth; /* 0 for ROOT_STACK */
};

/* A set of objects as a list: `next` is the number of the set without `object`. Set 0 is empty. */
struct module_set {
    uint32_t object, next;
};

struct stacks {
    ARRAY(struct module_set) module_sets;
    ARRAY(struct load_object) objects;
    ARRAY(struct function) functions;
    ARRAY(struct code_frame) frames;
    ARRAY(struct stack_node) stacks;
};

static inline const struct code_frame *stacks_frame(const struct stacks *stacks, uint32_t stack)
{
    return &stacks->frames.items[stacks->stacks.items[stack].frame];
}

static inline const struct function *stacks_function(const struct stacks *stacks, uint32_t stack)
{
    return &stacks->functions.items[stacks_frame(stacks, stack)->function];
}

/* NULL for a made-up function. */
const char *stacks_object_name(const struct stacks *stacks, uint32_t function);

/* The stack of the function that the innermost frame was inlined into, or `stack` itself. */
uint32_t stacks_outside_inlining(const struct stacks *stacks, uint32_t stack);

/* Merges the stacks that differ only in lines and addresses. Numbers them in the empty `nodes`, by
 * parent node and function, and returns the node of each stack. The caller frees the result. */
uint32_t *stacks_merge_by_function(const struct stacks *stacks, struct numbering *nodes);

/* Whether `path`, which may be NULL, is source that came with the system or the compiler. */
bool source_is_from_system(const char *path);

/* Whether `wanted`, as a user types it, means this function. */
bool function_is_called(const struct function *function, const char *wanted);
