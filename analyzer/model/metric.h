/* What can be measured and charged to a stack. */
#pragma once

#include "common/format/data_kinds.h"

#include <stdbool.h>

/* METRIC_CPU and the other fixed metrics. Counters follow them, in order of first appearance. */
#define DATA_KIND(NAME, bit, records, facts, metrics) metrics
enum metric_index {
#define METRIC(NAME, index, name, title, unit, is_sampled) METRIC_##NAME = (index),
#include "common/format/data_kinds.def"
#undef METRIC
    METRIC_LIMIT = 64,
    METRIC_FIRST_COUNTER = 0
#define METRIC(...) +1 /* NOLINT(bugprone-macro-parentheses) */
#include "common/format/data_kinds.def"
#undef METRIC
};
#undef DATA_KIND

/* The size of this union is one more than the most fixed metrics that any one kind has. */
union metrics_of_a_kind {
#define DATA_KIND(NAME, bit, records, facts, metrics) char of_##NAME[1 metrics];
#define METRIC(...) +1 /* NOLINT(bugprone-macro-parentheses) */
#include "common/format/data_kinds.def"
#undef METRIC
#undef DATA_KIND
};

#define METRIC_BIT(metric) (UINT64_C(1) << (metric))

enum metric_unit { UNIT_NANOSECONDS, UNIT_COUNT, UNIT_BYTES };

struct metric {
    const char *name;  /* as users type it: "totalcpu" */
    const char *title; /* "Total CPU" */
    enum metric_unit unit;
    enum data_kind kind;
    /* Its columns in text, unless it is the first metric: "e" is exclusive and "i" inclusive. */
    const char *default_flavours;
    bool is_sampled;  /* an estimate, with sampling error */
    bool is_recorded; /* an experiment collected it; other metrics are never shown */
};
