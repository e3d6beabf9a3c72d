/* The events of one metric, for the page to sum. Where there are too many, those of one thread and
 * stack are merged within slices of time. A range that starts and ends on the borders of slices
 * still has its exact cost, and the page selects only such ranges. */
#pragma once

#include "analyzer/page/page.h"

struct point {
    uint64_t time_us;
    uint32_t owner, stack; /* see page_owner() */
    double value;
    uint64_t length_us; /* of a wait or the like, which ends at `time_us` */
};

/* Further borders for the points of one owner. */
struct series_borders {
    uint64_t times_us[3];
};

struct series {
    struct metric metric;
    uint64_t duration_us, resolution_us;
    size_t usual_limit; /* of points; it is passed sooner than make a slice wider than a pixel */
    const struct series_borders *borders; /* by owner, or NULL */
    ARRAY(struct point) points;
    struct numbering keys; /* of the points, once they are being merged */
};

void series_init(struct series *series, const struct page *page, const struct metric *metric);
void series_deinit(struct series *series);

void series_add(struct series *series, struct point point);
/* Rounds to the precision with which the page stores a value. */
double series_round(const struct series *series, double value);

/* Appends the series to the page's metrics, and returns its description, which is borrowed. */
json_t *series_put(struct series *series, struct page *page);
