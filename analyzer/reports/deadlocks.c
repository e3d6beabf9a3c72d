/* The `deadlocks` report: one row for each thread of each cycle. */
#include "analyzer/reports/lock_order.h"
#include "analyzer/reports/own_place.h"
#include "analyzer/reports/report.h"

static struct sheet *add_sheet(const struct view *view, struct report *report)
{
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_RECORDS, "Deadlocks");
    sheet_add_column(sheet, "deadlock", "Deadlock", COLUMN_COUNT);
    sheet_add_column(sheet, "kind", "Kind", COLUMN_TEXT);
    view_add_thread_column(view, sheet, "thread", "Thread");
    sheet_add_column(sheet, "holds", "Holds", COLUMN_TEXT);
    own_place_add_columns(sheet, "held_", "Taken in");
    sheet_add_column(sheet, "wants", "Wants", COLUMN_TEXT);
    own_place_add_columns(sheet, "wanted_", "Asked for in");
    return sheet;
}

static void put_use(const struct view *view, struct sheet *sheet, uint32_t process,
                    const struct lock_use *use)
{
    AUTO_FREE char *name = use ? lock_order_describe(view, process, use) : NULL;
    sheet_put_text(sheet, name);
    own_place_put(view, sheet, use ? use->stack : ROOT_STACK);
}

static void put_cycle(const struct view *view, struct sheet *sheet, const struct lock_order *order,
                      size_t index)
{
    const struct lock_cycle *cycle = &order->cycles.items[index];
    ARRAY_FOREACH(step, &cycle->steps) {
        const struct lock_request *request = &order->requests.items[step->request];
        sheet_add_row(sheet, 0);
        sheet_link_row(sheet, (struct occurrence){request->time_ns, request->time_ns,
                                                  request->thread, request->wanted.stack});
        sheet_put_number(sheet, (double)(index + 1));
        sheet_put_text(sheet, cycle->is_actual ? "actual" : "potential");
        view_put_thread(view, sheet, request->thread);
        put_use(view, sheet, request->process,
                step->held == LOCK_ORDER_NONE ? NULL : &order->held.items[step->held]);
        put_use(view, sheet, request->process, &request->wanted);
    }
}

static void add_notes(const struct lock_order *order, struct report *report)
{
    size_t actual = 0;
    ARRAY_FOREACH(cycle, &order->cycles)
        actual += cycle->is_actual;
    if (order->cycles.count)
        report_note(report,
                    "Found: %zu actual, %zu potential. In each, a thread wants what the next one "
                    "holds; take the locks in one order everywhere.",
                    actual, order->cycles.count - actual);
    else
        report_note(report, "No deadlocks were found in the code that ran.");
    if (order->is_search_cut)
        report_warn(report,
                    "the order of locks is too tangled to search to the end, so long cycles "
                    "may be missing");
}

static struct error *build_deadlocks(const struct view *view, struct report *report)
{
    if (!catalog_has_data(analysis_catalog(view->analysis), DATA_DEADLOCKS))
        return error_format(
            "deadlocks were not looked for: record with `collector tha deadlock` or "
            "`cdbx-collect -r deadlock`");
    CLEANUP(lock_order_deinit) struct lock_order order = {0};
    TRY(lock_order_read(&order, view));
    lock_order_search(&order);
    struct sheet *sheet = add_sheet(view, report);
    size_t shown = view_limit_stacks(view, order.cycles.count, "deadlocks", report);
    for (size_t i = 0; i < shown; i++)
        put_cycle(view, sheet, &order, i);
    add_notes(&order, report);
    return NULL;
}

static const struct report_kind deadlocks_report = {
    .name = "deadlocks",
    .summary = "Deadlocks that happened, and those that the order of locks allows",
    .help = "Needs `collector tha deadlock` or `cdbx-collect -r deadlock`.",
    .build = build_deadlocks,
};
REGISTRY_ADD(reports, deadlocks_report);
