/* Adds to the stacks of an analysis, each function, frame and stack once. */
#ifndef ANALYZER_MODEL_STACK_BUILDER_H
#define ANALYZER_MODEL_STACK_BUILDER_H

#include "analyzer/model/name_pool.h"
#include "analyzer/model/numbering.h"
#include "analyzer/model/stacks.h"
#include "common/table.h"

/* The frames of one address have consecutive numbers, from the outermost level. */
struct frame_run {
    uint32_t first, count;
};

struct stack_builder {
    struct stacks stacks;
    struct name_pool names;
    struct numbering functions; /* by object, name and file */
    struct numbering addresses;
    ARRAY(struct frame_run) runs; /* by number in `addresses` */
    struct numbering module_sets;
    struct table symbol_functions; /* from a struct symbols_function */
    /* Most stacks have one child at most, and need no hashing. */
    ARRAY(uint32_t) first_children;
    struct table later_children; /* from parent and frame */
};

/* Leaves NO_OBJECT, the made-up functions and their stacks in place. */
void stack_builder_init(struct stack_builder *builder);
void stack_builder_deinit(struct stack_builder *builder);

uint32_t stack_builder_function(struct stack_builder *builder, uint32_t object, const char *name,
                                const char *file, uint32_t line);

/* Both return the stack that `parent` makes by calling some code. The first takes the names from
 * the object's symbols, and adds a frame for each inlined call. */
uint32_t stack_builder_call_address(struct stack_builder *builder, uint32_t parent, uint32_t object,
                                    uint64_t address);
uint32_t stack_builder_call_function(struct stack_builder *builder, uint32_t parent,
                                     uint32_t function, uint64_t address, uint32_t line);

/* `parent`, whose system frames are folded already, calling `frame`: with that folded too. */
uint32_t stack_builder_call_folded(struct stack_builder *builder, uint32_t parent, uint32_t frame);

#endif
