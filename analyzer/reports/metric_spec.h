/* The language of `metrics` and `sort`: e.%totalcpu:i.heapallocbytes:name. */
#pragma once

#include "analyzer/model/catalog.h"
#include "analyzer/model/profile.h"
#include "analyzer/reports/sheet.h"

/* Instructions per cycle: a column, but not a metric that can be summed. */
enum { METRIC_IPC = METRIC_LIMIT };

struct metric_column {
    unsigned metric;
    bool is_inclusive, is_percent;
};

typedef ARRAY(struct metric_column) metric_column_array;

struct sort_order {
    struct metric_column column;
    bool is_by_name, is_reversed;
};

/* Both append to `columns`. `everything` gives each recorded metric in both flavours. */
MUST_USE struct error *metric_spec_parse(const struct catalog *catalog, const char *text,
                                         metric_column_array *columns);
void metric_spec_default(const struct catalog *catalog, bool everything,
                         metric_column_array *columns);

/* Sorting by name leaves `order->column` as it was. */
MUST_USE struct error *metric_spec_parse_sort(const struct catalog *catalog, const char *text,
                                              struct sort_order *order);

/* Whether both counters behind METRIC_IPC were recorded. */
bool metric_has_ipc(const struct catalog *catalog);
/* These three take METRIC_IPC too. */
const struct metric *metric_at(const struct catalog *catalog, unsigned metric);
double metric_value(const struct catalog *catalog, const struct sums *sums, unsigned metric,
                    size_t index);
/* Adds a column whose key is `key_prefix`, '.' or '%', and the metric's name. */
struct sheet_column *metric_add_column(struct sheet *sheet, const struct catalog *catalog,
                                       const char *key_prefix, const char *heading_prefix,
                                       unsigned metric, bool is_percent);

enum column_type metric_column_type(const struct metric *metric);
