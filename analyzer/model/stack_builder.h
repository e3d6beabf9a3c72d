/* Adds to the stacks of an analysis, each function, frame and stack once. Reading makes only paths,
 * which cost no debug information; a path becomes a stack when that is asked for. */
#pragma once

#include "analyzer/model/branches.h"
#include "analyzer/model/numbering.h"
#include "analyzer/model/prefetch.h"
#include "analyzer/model/stacks.h"
#include "common/name_pool.h"
#include "common/table.h"

/* The frames of one address have consecutive numbers, from the outermost level. */
struct frame_run {
    uint32_t first, count; /* none until the address has been looked up */
    /* Whether it is the call of a split function's part; worked out when that first matters. */
    enum { RUN_UNEXAMINED, RUN_CALLS_PART, RUN_CALLS_WHOLE } call;
};

struct path {
    uint32_t parent, run;
    uint32_t stack; /* ROOT_STACK until it is resolved */
};

struct stack_builder {
    struct stacks stacks;
    struct name_pool names;
    struct numbering functions; /* by object, name and file */
    struct numbering addresses;
    ARRAY(struct frame_run) runs; /* by number in `addresses` */
    struct numbering module_sets;
    struct table symbol_functions;  /* from a struct symbols_function */
    struct branches stack_branches; /* by frame */

    ARRAY(struct path) paths;
    struct branches path_branches; /* by run */
    struct table paths_of_stacks;  /* for folded stacks, which no recorded path leads to */
    ARRAY(uint32_t) unresolved;    /* room for resolving one path */

    struct prefetch prefetch;
    size_t prefetched_runs;
};

/* Leaves NO_OBJECT, the made-up functions and their paths and stacks in place. */
void stack_builder_init(struct stack_builder *builder);
void stack_builder_deinit(struct stack_builder *builder);

uint32_t stack_builder_function(struct stack_builder *builder, uint32_t object, const char *name,
                                const char *file, uint32_t line);

/* Both return the path that the path `parent` makes by calling some code. The first will take the
 * names from the object's symbols, with a frame for each inlined call. */
uint32_t stack_builder_call_address(struct stack_builder *builder, uint32_t parent, uint32_t object,
                                    uint64_t address);
uint32_t stack_builder_call_function(struct stack_builder *builder, uint32_t parent,
                                     uint32_t function, uint64_t address, uint32_t line);

/* The path that `parent` makes by calling the code in which the path `model` ends. */
uint32_t stack_builder_call_as(struct stack_builder *builder, uint32_t parent, uint32_t model);

/* A new number for a path from any of those, so that it can be told from the original later. */
uint32_t stack_builder_copy_path(struct stack_builder *builder, uint32_t path);
/* The reverse. A path that is no copy is its own original. */
uint32_t stack_builder_original_path(struct stack_builder *builder, uint32_t path);

struct path_end {
    const char *name;
    uint32_t object;
};

/* The function in which a path from either of those ends. Opens no debug information. */
struct path_end stack_builder_path_end(struct stack_builder *builder, uint32_t path);

/* Only the object, which needs no symbols. */
uint32_t stack_builder_path_object(const struct stack_builder *builder, uint32_t path);
/* The function that the call at the end of a path names, or NULL if the call is indirect. */
const char *stack_builder_callee_name(struct stack_builder *builder, uint32_t path);

/* Starts loading the debug information of the addresses met so far, unless that is under way. Until
 * prefetch_stop, only this module may use the symbols of the objects. */
void stack_builder_prefetch(struct stack_builder *builder);

/* The stack of `path`. */
uint32_t stack_builder_resolve(struct stack_builder *builder, uint32_t path);

/* The stack in which the stack `parent` calls `frame`. */
uint32_t stack_builder_call_frame(struct stack_builder *builder, uint32_t parent, uint32_t frame);
/* The frame of a function that is in no object. */
uint32_t stack_builder_made_up_frame(struct stack_builder *builder, const char *name);

/* A path whose stack is `stack`; always the same one. */
uint32_t stack_builder_path_of(struct stack_builder *builder, uint32_t stack);
/* The stack in which `parent` calls `frame`, with each run of system frames folded into one.
 * `parent` must be folded already. */
uint32_t stack_builder_call_folded(struct stack_builder *builder, uint32_t parent, uint32_t frame);
