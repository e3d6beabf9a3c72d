/* The profiler: the event `cdbx/costs`, the scope "Cost", and the requests `cdbx/collect` and
 * `cdbx/report`. */
#include "commands/dap/adapter_state.h"

#include "commands/dbx/analyze_cost.h"
#include "commands/shell/terminal.h"
#include "common/file.h"
#include "common/text.h"
#include "engine/collection.h"
#include "engine/costly_lines.h"
#include "engine/running.h"

#include <inttypes.h>
#include <unistd.h>

PRINTF_LIKE(3, 4) static void add_figure(json_t *list, const char *name, const char *format, ...)
{
    AUTO_FREE char *text = STRING_FORMAT_ARGUMENTS(format);
    json_t *item = field_add_item(list);
    field_put_text(item, "name", name);
    field_put_text(item, "value", text);
    field_put_number(item, "variablesReference", 0);
    field_put(item, "presentationHint", json_pack("{s[s]}", "attributes", "readOnly"));
}

static json_t *list_figures(const struct cost *cost)
{
    json_t *list = json_array();
    add_figure(list, cost->is_of_call ? "Wall time of the call" : "Wall time", "%s",
               units_format_time(cost->wall_ns).text);
    if (cost->has_cpu)
        add_figure(list, "CPU time", "%s", units_format_time(cost->cpu_ns).text);
    if (cost->hottest)
        add_figure(list, "Hottest function", "%s (%.0f%%)", cost->hottest,
                   100 * cost->hottest_share);
    if (cost->has_heap)
        add_figure(list, "Heap", "%c%s", cost->heap_bytes < 0 ? '-' : '+',
                   units_format_size(imaxabs(cost->heap_bytes)).text);
    if (cost->has_locks)
        add_figure(list, "Lock waits", "%" PRIu64 " (%s)", cost->lock_waits,
                   units_format_time(cost->lock_wait_ns).text);
    if (cost->has_io)
        add_figure(list, "I/O calls", "%" PRIu64 " (%s, %s read, %s written)", cost->io_calls,
                   units_format_time(cost->io_ns).text, units_format_size(cost->io_read_bytes).text,
                   units_format_size(cost->io_write_bytes).text);
    return list;
}

static struct error *put_stretch(struct adapter *adapter, json_t *body)
{
    struct cost cost;
    bool is_known;
    TRY(session_stretch_cost(adapter->session, &cost, &is_known));
    if (!is_known)
        return NULL;
    AUTO_FREE char *summary = analyze_cost_describe(&cost);
    field_put_text(body, "summary", summary);
    adapter->stop.cost = list_figures(&cost);
    return NULL;
}

static struct error *put_lines(struct adapter *adapter, json_t *list)
{
    AUTO_ARRAY costly_line_array lines = {0};
    AUTO_FREE char *path = NULL;
    TRY(session_costly_lines(adapter->session, &lines));
    ARRAY_FOREACH(line, &lines) {
        if (line == lines.items || line->file != line[-1].file) {
            free(path);
            path = client_find_source(adapter, line->file);
        }
        if (!path)
            continue;
        struct units_text text = analyze_cost_words(line->cost);
        json_t *item = field_add_item(list);
        client_put_path(adapter, item, "file", path);
        client_put_line(adapter, item, line->line);
        field_put_text(item, "text", text_trim(text.text));
        field_put(item, "share", json_real(line->cost.share));
    }
    return NULL;
}

static bool is_collecting(struct adapter *adapter)
{
    return session_collection_status(adapter->session).is_enabled;
}

static char *absolute_path(const char *path)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    return path_join(here ?: ".", path);
}

/* The event also goes out whenever what it says of the collector has changed. */
void cost_messages_send(struct adapter *adapter, bool is_at_stop)
{
    struct collection_status status = session_collection_status(adapter->session);
    AUTO_FREE char *state =
        status.is_enabled || status.last_path
            ? string_format("%d %d %s", status.is_enabled, status.is_open, status.last_path ?: "")
            : NULL;
    bool has_costs = status.is_open && is_at_stop;
    if (!has_costs && strcmp(state ?: "", adapter->collection_state ?: "") == 0)
        return;
    free(adapter->collection_state);
    adapter->collection_state = TAKE(state);
    json_t *body = json_pack("{sbs[]}", "collecting", status.is_enabled, "lines");
    AUTO_FREE char *experiment = status.last_path ? absolute_path(status.last_path) : NULL;
    if (experiment)
        client_put_path(adapter, body, "experiment", experiment);
    AUTO_ERROR struct error *error =
        has_costs ? put_stretch(adapter, body) ?: put_lines(adapter, field_value(body, "lines"))
                  : NULL;
    if (error)
        terminal_warning("%s", error->message);
    adapter_send_later(adapter, "cdbx/costs", body);
}

struct error *cost_messages_collect(struct adapter *adapter, bool collects)
{
    session_hold(adapter->session);
    if (collects && !is_collecting(adapter))
        TRY(session_check_collection(adapter->session,
                                     session_collection_settings(adapter->session))
                ?: session_enable_collection(adapter->session, false));
    else if (!collects)
        session_disable_collection(adapter->session);
    cost_messages_send(adapter, false);
    return NULL;
}

static struct error *collect(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    bool collects = field_value(arguments, "enable") ? field_flag(arguments, "enable")
                                                     : !is_collecting(adapter);
    TRY(cost_messages_collect(adapter, collects));
    struct collection_status status = session_collection_status(adapter->session);
    field_put_flag(body, "collecting", status.is_enabled);
    if (status.is_open)
        field_put_format(body, "message", "Collecting into %s", basename(status.last_path));
    else
        field_put_text(body, "message",
                       collects ? "Collection starts with the program" : "Collection has stopped");
    return NULL;
}

static char *report_path(const char *asked, const char *experiment)
{
    int length =
        (int)(strlen(experiment) - (text_ends_with(experiment, ".er") ? strlen(".er") : 0));
    AUTO_FREE char *usual = string_format("%.*s.html", length, experiment);
    return absolute_path(asked ?: usual);
}

static struct error *write_report(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    const char *experiment = session_collection_status(adapter->session).last_path;
    if (!experiment)
        return error_format(
            "nothing has been collected; start collection, and let the program run");
    AUTO_FREE char *path = report_path(field_words(arguments, "path"), experiment);
    adapter_show_progress(adapter, "Writing the report", false);
    TRY(shell_run_words(adapter->dbx->shell, 4, (char *[]){"analyze", "export", "html", path}));
    client_put_path(adapter, body, "path", path);
    return NULL;
}

static const struct request_type requests[] = {
    {"cdbx/collect", "enable?flag", .run = collect, .flags = REQUEST_SHOWS_ERROR},
    {"cdbx/report", "path?text", .run = write_report, .flags = REQUEST_SHOWS_ERROR},
    {0},
};
REQUEST_TABLE(requests);
