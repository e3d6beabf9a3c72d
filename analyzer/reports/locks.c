/* Waits by lock, and for each lock who waited and who held it. */
#include "analyzer/model/lock_profile.h"
#include "analyzer/reports/own_place.h"
#include "analyzer/reports/ranking.h"
#include "analyzer/reports/report.h"
#include "common/buffer.h"
#include "common/units.h"

#include <inttypes.h>

enum { USUAL_LIMIT = 10, THREADS_SHOWN = 8 };

/* Idle threads wait on conditions and joins for long. Those waits are listed apart, so that they do
 * not hide the waits for locks. */
enum wait_family { LOCKS, CONDITIONS, JOINS, FAMILIES };

static const struct {
    const char *key, *title, *waits_key, *waits_title;
} families[FAMILIES] = {
    {"rows", "Locks sorted by time waited", "waiters", "Who waited for them"},
    {"conditions", "Condition variables", "condition_waiters", "Who waited on them"},
    {"joins", "Threads joined", "join_waiters", "Who joined them"},
};

typedef ARRAY(uint32_t) thread_array;

/* The waits for one lock or, within those, at one stack for one releasing stack. */
struct wait_group {
    const struct contention *first;
    struct wait_totals totals;
    thread_array waiters, holders;
};

struct wait_groups {
    struct numbering keys;
    ARRAY(struct wait_group) groups;
    ranking ranks;
};

static void wait_groups_deinit(struct wait_groups *groups)
{
    ARRAY_FOREACH(group, &groups->groups) {
        ARRAY_DEINIT(&group->waiters);
        ARRAY_DEINIT(&group->holders);
    }
    numbering_deinit(&groups->keys);
    ARRAY_DEINIT(&groups->groups);
    ARRAY_DEINIT(&groups->ranks);
}

static enum wait_family family_of(unsigned kind)
{
    return kind == WAIT_CONDITION ? CONDITIONS : kind == WAIT_JOIN ? JOINS : LOCKS;
}

static bool is_read_write(unsigned kind)
{
    return kind == WAIT_READ_LOCK || kind == WAIT_WRITE_LOCK;
}

static struct key key_of(const struct contention *contention, bool by_stack)
{
    const struct lock_wait *wait = &contention->wait;
    unsigned kind = is_read_write(wait->kind) && !by_stack ? WAIT_WRITE_LOCK : wait->kind;
    return (struct key){wait->object, (uint64_t)contention->process << 32 | kind,
                        by_stack ? (uint64_t)wait->stack << 32 | wait->release_stack : 0};
}

static void group_waits(const struct lock_profile *locks, enum wait_family family, bool by_stack,
                        struct wait_groups *groups)
{
    ARRAY_FOREACH(contention, &locks->contentions) {
        if (family_of(contention->wait.kind) != family)
            continue;
        uint32_t number = numbering_get(&groups->keys, key_of(contention, by_stack));
        if (number == groups->groups.count)
            ARRAY_PUSH(&groups->groups, (struct wait_group){.first = contention});
        struct wait_group *group = &groups->groups.items[number];
        struct wait_totals totals = contention->totals;
        totals.longest.stack = contention->wait.stack;
        wait_totals_add(&group->totals, &totals);
        ARRAY_PUSH(&group->waiters, contention->thread);
        if (contention->wait.holder != ANY_THREAD)
            ARRAY_PUSH(&group->holders, contention->wait.holder);
    }
    for (uint32_t i = 0; i < groups->groups.count; i++)
        ARRAY_PUSH(&groups->ranks,
                   (struct ranked){.group = i, .cost = groups->groups.items[i].totals.total_ns});
    ranking_sort(&groups->ranks, NULL);
}

static int compare_threads(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Each thread once. Text gets one line with the first few; programs get them all. */
static void put_threads(const struct view *view, struct sheet *sheet, thread_array *threads)
{
    ARRAY_SORT(threads, compare_threads);
    AUTO_BUFFER struct buffer text = {0};
    size_t count = 0;
    ARRAY_FOREACH(thread, threads) {
        if (thread != threads->items && *thread == thread[-1])
            continue;
        if (view->is_for_programs) {
            buffer_format(&text, "%" PRIu32 "\n", *thread + 1);
        } else if (++count <= THREADS_SHOWN) {
            AUTO_FREE char *name = view_describe_thread(view, *thread);
            buffer_format(&text, "%s%s", text.size ? ", " : "", name);
        }
    }
    if (count > THREADS_SHOWN)
        buffer_format(&text, " and %zu more", count - THREADS_SHOWN);
    sheet_put_text(sheet, text.bytes);
}

static struct sheet *add_sheet(const struct view *view, const char *key, const char *title,
                               bool by_stack, struct report *report)
{
    bool has_processes = analysis_catalog(view->analysis)->processes.count > 1;
    enum column_type threads = view->is_for_programs ? COLUMN_COUNTS : COLUMN_TEXT;
    struct sheet *sheet =
        report_add_sheet(report, key, by_stack ? SHEET_RECORDS : SHEET_COLUMNS, title);
    sheet_add_column(sheet, "name", "Name", COLUMN_TEXT);
    sheet_add_program_column(sheet, "address", COLUMN_TEXT);
    sheet_add_column(sheet, "process", "Process", COLUMN_COUNT)->flags =
        has_processes ? 0 : COLUMN_NOT_IN_TEXT;
    sheet_add_column(sheet, "kind", "Kind", COLUMN_TEXT);
    sheet_add_column(sheet, "waits", "Waits", COLUMN_COUNT);
    sheet_add_column(sheet, "total_seconds", by_stack ? "Total (sec.)" : "Total\nsec.",
                     COLUMN_LATENCY);
    sheet_add_column(sheet, "longest_seconds", by_stack ? "Longest (sec.)" : "Longest\nsec.",
                     COLUMN_LATENCY);
    sheet_add_program_column(sheet, "unfinished", COLUMN_COUNT);
    sheet_add_column(sheet, "waiting_threads", "Waiting threads", threads);
    sheet_add_text_column(sheet, by_stack ? "State" : "");
    if (by_stack) {
        sheet_add_column(sheet, "stack", "Waited at", COLUMN_LINES);
        sheet_add_column(sheet, "holding_threads", "Held by thread", threads);
        sheet_add_column(sheet, "release_stack", "Released at", COLUMN_LINES);
        own_place_add_head_columns(sheet);
    }
    return sheet;
}

static void put_group(const struct view *view, struct sheet *sheet, struct wait_group *group,
                      bool by_stack)
{
    const struct lock_wait *wait = &group->first->wait;
    AUTO_FREE char *address = string_format("0x%" PRIx64, wait->object);
    AUTO_FREE char *name =
        wait->kind == WAIT_GIL
            ? string_copy("Python's GIL")
            : analysis_variable_name(view->analysis, group->first->process, wait->object);
    sheet_add_row(sheet, 0);
    sheet_link_row(sheet, group->totals.longest);
    sheet_put_text(sheet, name ?: address);
    sheet_put_text(sheet, address);
    sheet_put_number(sheet, group->first->process + 1);
    sheet_put_text(sheet, is_read_write(wait->kind) && !by_stack ? "read-write lock"
                                                                 : record_wait_name(wait->kind));
    sheet_put_number(sheet, group->totals.count);
    sheet_put_number(sheet, group->totals.total_ns);
    sheet_put_number(sheet, group->totals.longest_ns);
    sheet_put_number(sheet, group->totals.unfinished_count);
    put_threads(view, sheet, &group->waiters);
    if (group->totals.unfinished_count)
        sheet_put_format(sheet, "%" PRIu64 " still waiting", group->totals.unfinished_count);
    else
        sheet_skip(sheet);
    if (!by_stack)
        return;
    own_place_put_stack(view, sheet, wait->stack);
    put_threads(view, sheet, &group->holders);
    own_place_put_stack(view, sheet, wait->release_stack);
    own_place_put_head(view, sheet, wait->stack);
}

static void add_list(const struct view *view, const struct lock_profile *locks,
                     enum wait_family family, bool by_stack, struct report *report)
{
    CLEANUP(wait_groups_deinit) struct wait_groups groups = {0};
    group_waits(locks, family, by_stack, &groups);
    struct sheet *sheet = add_sheet(
        view, by_stack ? families[family].waits_key : families[family].key,
        by_stack ? families[family].waits_title : families[family].title, by_stack, report);
    size_t usual = by_stack ? USUAL_LIMIT : 2 * USUAL_LIMIT;
    size_t shown = view_limit_sheet(view, groups.ranks.count, family == LOCKS ? usual : usual / 3,
                                    sheet, report);
    for (size_t row = 0; row < shown; row++)
        put_group(view, sheet, &groups.groups.items[groups.ranks.items[row].group], by_stack);
}

static struct error *build_locks(const struct view *view, struct report *report)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    if (!catalog->metrics[METRIC_SYNC_TIME].is_recorded)
        return error_format("locks: waits were not traced; record with `collector synctrace on` or "
                            "`cdbx-collect -s on`");
    const struct profile *profile;
    TRY(view_profile(view, &profile));
    for (int family = 0; family < FAMILIES; family++) {
        add_list(view, profile->locks, family, false, report);
        add_list(view, profile->locks, family, true, report);
    }
    if (!report->sheets.items[0]->rows.count)
        report_note(report, "No thread waited for a lock.");
    uint64_t threshold_ns = 0;
    ARRAY_FOREACH(experiment, &catalog->experiments)
        if (experiment->contents & DATA_LOCKS)
            threshold_ns = MAX(threshold_ns, experiment->sync_threshold_ns);
    if (threshold_ns)
        report_note(report, "Waits under %s were not recorded.",
                    units_format_time(threshold_ns).text);
    return NULL;
}

static const struct report_kind locks = {
    .name = "locks",
    .summary = "Waits for each lock, who waited, and who held it",
    .help = "Condition variables and joins are listed apart, since idle threads wait there.",
    .build = build_locks,
};
REGISTRY_ADD(reports, locks);
