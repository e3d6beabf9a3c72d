#include "commands/dbx/analyze_cost.h"

#include "commands/dbx/fields.h"
#include "commands/shell/terminal.h"
#include "common/text.h"

#include <inttypes.h>

/* A C++ parameter list can fill the line, so it is cut off. The parameters of a lambda's enclosing
 * function stay, as they are part of the lambda's name. */
static int length_without_parameters(const char *name)
{
    const char *last = strrchr(name, ')');
    int depth = 0;

    if (!last || strpbrk(last, ":>}") || text_ends_with(name, "operator()"))
        return (int)strlen(name);
    for (const char *each = last; each > name; each--) {
        depth += (*each == ')') - (*each == '(');
        if (depth == 0)
            return (int)(each - name);
    }
    return (int)strlen(name);
}

static void describe_io(const struct cost *cost, struct buffer *text)
{
    buffer_format(text, ", %" PRIu64 " I/O call%s", cost->io_calls, cost->io_calls == 1 ? "" : "s");
    if (cost->io_calls == 0)
        return;
    buffer_format(text, " (%s", units_format_time(cost->io_ns).text);
    if (cost->io_read_bytes > 0)
        buffer_format(text, ", %s read", units_format_size(cost->io_read_bytes).text);
    if (cost->io_write_bytes > 0)
        buffer_format(text, ", %s written", units_format_size(cost->io_write_bytes).text);
    buffer_append_string(text, ")");
}

char *analyze_cost_describe(const struct cost *cost)
{
    struct buffer text = {0};

    buffer_format(&text, "%s wall", units_format_time(cost->wall_ns).text);
    if (cost->has_cpu)
        buffer_format(&text, ", %s CPU", units_format_time(cost->cpu_ns).text);
    if (cost->hottest)
        buffer_format(&text, " (%.0f%% in %.*s)", 100 * cost->hottest_share,
                      length_without_parameters(cost->hottest), cost->hottest);
    if (cost->has_heap)
        buffer_format(&text, ", heap %c%s", cost->heap_bytes < 0 ? '-' : '+',
                      units_format_size(imaxabs(cost->heap_bytes)).text);
    if (cost->has_locks)
        buffer_format(&text, ", %" PRIu64 " lock wait%s", cost->lock_waits,
                      cost->lock_waits == 1 ? "" : "s");
    if (cost->lock_waits > 0)
        buffer_format(&text, " (%s)", units_format_time(cost->lock_wait_ns).text);
    if (cost->has_io)
        describe_io(cost, &text);
    return buffer_take(&text);
}

static void show_stretch_cost(struct dbx *dbx)
{
    struct cost cost;
    bool is_known;
    AUTO_ERROR struct error *error = session_stretch_cost(dbx->session, &cost, &is_known);

    if (error)
        terminal_warning("%s", error->message);
    if (!is_known)
        return;

    fields_of_cost(&cost);
    AUTO_FREE char *line = analyze_cost_describe(&cost);
    terminal_set_style(stdout, TERMINAL_CYAN);
    terminal_print(stdout, "cost%s: %s%s", cost.is_of_call ? " of the call" : "", line,
                   cost.is_paused ? "; now paused" : "");
    terminal_set_style(stdout, TERMINAL_PLAIN);
    putchar('\n');
}

struct units_text analyze_cost_words(struct line_cost cost)
{
    struct units_text amount, note = {""};

    if (cost.unit == UNIT_NANOSECONDS)
        amount = units_format_time((uint64_t)cost.amount);
    else if (cost.unit == UNIT_BYTES)
        amount = units_format_size((uint64_t)cost.amount);
    else
        snprintf(amount.text, sizeof amount.text, "%.0f", cost.amount);
    if (cost.amount > 0)
        snprintf(note.text, sizeof note.text, "%9.20s %5.1f%%", amount.text, 100 * cost.share);
    return note;
}

struct units_text analyze_cost_of_line(struct dbx *dbx, const char *file, int line)
{
    return analyze_cost_words(session_line_cost(dbx->session, file, line));
}

static void set_tracking(struct dbx *dbx, const char *value)
{
    session_track_costs(dbx->session, strcmp(value, "on") == 0);
}

static const struct dbx_setting settings[] = {
    {"stop_cost", "on", "on|off", "While collecting, show costs at each stop and in list",
     set_tracking},
    {0},
};

/* The high order puts the cost line last at a stop. */
static const struct dbx_family family = {
    .order = 95, .settings = settings, .stop_shown = show_stretch_cost};
DBX_FAMILY(family);
