/* The reports of showblock, showmemuse and showleaks. Each function initialises `report`. */
#pragma once

#include "analyzer/reports/view.h"
#include "collector/live/leak_search.h"

struct stack_use {
    uint32_t stack;
    double bytes, blocks;
    uint64_t example; /* the address of one block */
};

/* Live memory at one moment. Zeroed is empty. */
struct heap_census {
    uint32_t process; /* its index in the analysis */
    ARRAY(struct stack_use) by_stack;
    double bytes, blocks;
};

void heap_census_take(struct heap_census *census, struct analysis *analysis, uint32_t process);
void heap_census_deinit(struct heap_census *census);

void heap_reports_block(const struct view *view, uint64_t address,
                        const struct block_history *history, struct report *report);

/* `before` may be NULL. */
void heap_reports_use(const struct view *view, const struct heap_census *now,
                      const struct heap_census *before, struct report *report);

void heap_reports_leaks(const struct view *view, const judged_block_array *blocks,
                        struct report *report);
