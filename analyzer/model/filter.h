/* Applies a selection to events: drops those that it leaves out, cuts those that it takes in part,
 * and folds their stacks. */
#pragma once

#include "analyzer/model/analysis.h"
#include "analyzer/model/frame_choice.h"
#include "analyzer/model/model.h"

struct filtered_stack {
    uint32_t shown;
    unsigned roles; /* enum function_role */
};

struct filter {
    struct model *model;
    struct selection selection;
    bool has_windows, changes_stacks;
    struct frame_choice choice;
    ARRAY(struct filtered_stack) stacks; /* as far as they have been needed */
    ARRAY(uint8_t) roles;                /* by function */
    event_visitor *visit;
    void *context;
};

/* Copies `selection`. */
void filter_init(struct filter *filter, struct model *model, const struct selection *selection,
                 event_visitor *visit, void *context);
void filter_deinit(struct filter *filter);

/* An event_visitor, whose context is a filter, that passes on what the selection takes. */
struct error *filter_visit(void *filter, const struct event *event);
/* Whether the selection takes a block of `process`; if so, its path becomes the one to show. */
bool filter_block(struct filter *filter, uint32_t process, struct block *block);
