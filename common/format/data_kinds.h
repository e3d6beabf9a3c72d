/* The kinds of data that an experiment can hold. data_kinds.def has a row for each. */
#pragma once

#include "common/format/records.h"

/* Each kind is one bit, so an integer holds a set of kinds. The settings, the control block's
 * `features` and the experiment record's `contents` are such sets. */
enum data_kind {
#define DATA_KIND(NAME, bit, records, facts, metrics) DATA_##NAME = bit,
#include "common/format/data_kinds.def"
#undef DATA_KIND
};

enum {
    DATA_KIND_COUNT = 0
#define DATA_KIND(...) +1 /* NOLINT(bugprone-macro-parentheses) */
#include "common/format/data_kinds.def"
#undef DATA_KIND
};

struct data_kind_row {
    enum data_kind kind;
    enum record_kind first_record, last_record;
    const char *label;
    const char *setting; /* the words after `collector` that switch it on, or NULL */
    const char *flag;    /* the same for cdbx-collect, or NULL */
    const char *reports; /* flags of cdbx-print for the kind's own reports, or NULL */
    bool needs_library;  /* only libcollector.so can record it */
    /* The records that `collector status` counts. An unused entry has no label. */
    struct data_kind_count {
        enum record_kind record;
        const char *label;
    } counts[2];
};

/* Not linked into libcollector.so, which needs only the bits. */
extern const struct data_kind_row data_kind_rows[DATA_KIND_COUNT];

#define DATA_KIND_FOREACH(row)                                                                     \
    for (const struct data_kind_row *row = data_kind_rows; row < data_kind_rows + DATA_KIND_COUNT; \
         row++)

const struct data_kind_row *data_kind_row(enum data_kind kind);
