/* Lists of the stacks that allocated memory, which the heap reports share. Names are looked up
 * only for the stacks that are shown. */
#pragma once

#include "analyzer/model/heap_profile.h"
#include "analyzer/reports/view.h"

struct site_list {
    const char *key, *title;
    const char *count_heading; /* NULL if the amounts have no counts */
    size_t usual_limit;        /* of rows in text */
    bool is_by_count;
    /* A path's amount comes from this function or, if it is NULL, from the two metrics. */
    struct heap_amount (*amount)(const struct heap_profile *heap, uint32_t path);
    unsigned bytes_metric, count_metric;
};

/* An error if the heap was not traced. Adds a note on heap sampling. */
MUST_USE struct error *heap_sites_check(const struct view *view, struct report *report);
/* The same, and gives the profile by path. */
MUST_USE struct error *heap_sites_profile(const struct view *view, struct report *report,
                                          const struct profile **profile);

/* Adds a sheet with <Total> and the largest sites, and returns how many sites there are. With
 * none, the sheet has no rows. */
size_t heap_sites_add(const struct view *view, const struct profile *profile,
                      const struct site_list *list, struct report *report);
