#include "analyzer/reports/metric_spec.h"

#include "common/buffer.h"

#include <strings.h>

static const struct metric ipc = {.name = "ipc", .title = "Instr./cycle", .unit = UNIT_COUNT};

static const char separators[] = ":, ";

bool metric_has_ipc(const struct catalog *catalog)
{
    return catalog_find_metric(catalog, "instructions") >= 0 &&
           catalog_find_metric(catalog, "cycles") >= 0;
}

const struct metric *metric_at(const struct catalog *catalog, unsigned metric)
{
    return metric == METRIC_IPC ? &ipc : &catalog->metrics[metric];
}

double metric_value(const struct catalog *catalog, const struct sums *sums, unsigned metric,
                    size_t index)
{
    if (metric != METRIC_IPC)
        return sums_get(sums, metric, index);
    double cycles = sums_get(sums, catalog_find_metric(catalog, "cycles"), index);
    double instructions = sums_get(sums, catalog_find_metric(catalog, "instructions"), index);
    return cycles != 0 ? instructions / cycles : 0;
}

enum column_type metric_column_type(const struct metric *metric)
{
    if (metric == &ipc)
        return COLUMN_REAL;
    if (metric->unit == UNIT_NANOSECONDS)
        return COLUMN_TIME;
    return metric->unit == UNIT_BYTES ? COLUMN_BYTES : COLUMN_COUNT;
}

struct sheet_column *metric_add_column(struct sheet *sheet, const struct catalog *catalog,
                                       const char *key_prefix, const char *heading_prefix,
                                       unsigned metric, bool is_percent)
{
    const struct metric *about = metric_at(catalog, metric);
    const char *mark = !*key_prefix ? "" : ".";
    const char *unit = about->unit == UNIT_NANOSECONDS ? "\nsec." : "";
    AUTO_FREE char *value_key = string_format("%s%s%s", key_prefix, mark, about->name);
    AUTO_FREE char *percent_key = string_format("%s%%%s", key_prefix, about->name);
    bool follows_value =
        sheet->columns.count && !strcmp(ARRAY_LAST(&sheet->columns)->key, value_key);
    AUTO_FREE char *heading = string_format("%s%s%s%s", heading_prefix, *heading_prefix ? "\n" : "",
                                            about->title, is_percent ? "\n%" : unit);
    if (is_percent)
        return sheet_add_column(sheet, percent_key, follows_value ? "%" : heading, COLUMN_PERCENT);
    return sheet_add_column(sheet, value_key, heading, metric_column_type(about));
}

static void add_column(metric_column_array *columns, struct metric_column column)
{
    if (column.metric == METRIC_IPC)
        column.is_percent = false;
    ARRAY_FOREACH(known, columns)
        if (known->metric == column.metric && known->is_inclusive == column.is_inclusive &&
            known->is_percent == column.is_percent)
            return;
    ARRAY_PUSH(columns, column);
}

/* `flavours` holds any of e, i and a; `forms` any of . + % and !. */
static void add_columns(metric_column_array *columns, unsigned metric, const char *flavours,
                        const char *forms)
{
    for (; *flavours; flavours++) {
        struct metric_column column = {.metric = metric, .is_inclusive = *flavours != 'e'};
        if (strpbrk(forms, ".+"))
            add_column(columns, column);
        column.is_percent = true;
        if (strchr(forms, '%'))
            add_column(columns, column);
    }
}

void metric_spec_default(const struct catalog *catalog, bool everything,
                         metric_column_array *columns)
{
    bool is_first = true;
    for (unsigned metric = 0; metric < catalog->metric_count; metric++) {
        if (!catalog->metrics[metric].is_recorded)
            continue;
        if (everything)
            add_columns(columns, metric, "ei", ".");
        else if (is_first)
            add_columns(columns, metric, "ei", ".%");
        else
            add_columns(columns, metric, catalog->metrics[metric].default_flavours, ".");
        is_first = false;
    }
    if (metric_has_ipc(catalog))
        add_columns(columns, METRIC_IPC, everything ? "ei" : "e", ".");
}

/* The length of `word` if the item at `text` is that word, or 0. */
static size_t match_word(const char *text, const char *word)
{
    size_t length = strlen(word);
    return !strncasecmp(text, word, length) && strchr(separators, text[length]) ? length : 0;
}

/* Takes the longest name, since those of counters may hold a separator: sched:sched_switch. */
static size_t match_metric(const struct catalog *catalog, const char *text, unsigned *metric)
{
    size_t longest = metric_has_ipc(catalog) ? match_word(text, ipc.name) : 0;
    *metric = METRIC_IPC;
    for (unsigned i = 0; i < catalog->metric_count; i++) {
        size_t length = match_word(text, catalog->metrics[i].name);
        if (catalog->metrics[i].is_recorded && length > longest) {
            longest = length;
            *metric = i;
        }
    }
    return longest;
}

static struct error *unknown_metric(const struct catalog *catalog, const char *text)
{
    AUTO_BUFFER struct buffer known = {0};
    for (unsigned i = 0; i < catalog->metric_count; i++)
        if (catalog->metrics[i].is_recorded)
            buffer_format(&known, "%s%s", known.size ? ", " : "", catalog->metrics[i].name);
    return error_of_kind(ERROR_NOT_FOUND,
                         "\"%.*s\" is not a metric of this experiment, which has %s; write e. "
                         "(exclusive) or i. (inclusive) and one of those",
                         (int)strcspn(text, separators), text, known.size ? known.bytes : "none");
}

/* Reads one item, such as "ei.%totalcpu", and advances `*text`. */
static struct error *parse_item(const struct catalog *catalog, const char **text,
                                metric_column_array *columns)
{
    unsigned metric;
    size_t length = match_metric(catalog, *text, &metric);
    if (length) {
        add_columns(columns, metric, "ei", ".%");
        *text += length;
        return NULL;
    }
    AUTO_FREE char *flavours = string_copy_part(*text, strspn(*text, "eia"));
    const char *rest = *text + strlen(flavours);
    AUTO_FREE char *forms = string_copy_part(rest, strspn(rest, ".+%!"));
    rest += strlen(forms);
    length = match_metric(catalog, rest, &metric);
    if (!*flavours || !*forms || !length)
        return unknown_metric(catalog, *text);
    add_columns(columns, metric, flavours, forms);
    *text = rest + length;
    return NULL;
}

struct error *metric_spec_parse(const struct catalog *catalog, const char *text,
                                metric_column_array *columns)
{
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        bool is_all = match_word(text, "all");
        if (is_all || match_word(text, "default"))
            metric_spec_default(catalog, is_all, columns);
        else if (!match_word(text, "name")) {
            TRY(parse_item(catalog, &text, columns));
            continue;
        }
        text += strcspn(text, separators);
    }
    return NULL;
}

struct error *metric_spec_parse_sort(const struct catalog *catalog, const char *text,
                                     struct sort_order *order)
{
    bool is_reversed = *text == '-', is_by_name = !strcasecmp(text + is_reversed, "name");
    if (!is_by_name) {
        AUTO_ARRAY metric_column_array columns = {0};
        const char *rest = text + is_reversed;
        TRY(parse_item(catalog, &rest, &columns));
        if (!columns.count || *rest)
            return error_of_kind(
                ERROR_USAGE, "cannot sort by \"%s\": give one metric, such as i.totalcpu, or name",
                text);
        order->column = columns.items[0];
        order->column.is_percent = false;
    }
    order->is_by_name = is_by_name;
    order->is_reversed = is_reversed;
    return NULL;
}
