/* `watch`: reports that are drawn again and again, each time for what an experiment has gained. */
#include "commands/print/interpreter_state.h"
#include "commands/shell/words.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/format/events.h"
#include "common/os/loop.h"
#include "common/text.h"
#include "common/units.h"

#include <errno.h>
#include <unistd.h>

enum {
    SHORTEST_INTERVAL_MS = 10,
    LINES_AROUND_ROWS = 10, /* of one report: its title, headings, <Total> and notes */
    FEWEST_ROWS = 3,
};

struct watcher {
    struct print_interpreter *interpreter;
    struct words commands;
    int report_count;
    uint64_t from_ns;
    bool may_grow, is_due, is_interrupted;
};

static void watcher_deinit(struct watcher *watcher)
{
    words_deinit(&watcher->commands);
}

static struct error *take_commands(struct watcher *watcher, int argc, char *const *argv)
{
    for (int first = 0, count; first < argc; first += count) {
        const struct command *command;
        TRY(print_interpreter_parse(watcher->interpreter, argc - first, argv + first, &command,
                                    &count));
        if (command->run == print_run_watch || !strcmp(command->name, "open") ||
            !strcmp(command->name, "add_exp"))
            return error_of_kind(ERROR_USAGE, "watch cannot repeat `%s`", command->name);
        watcher->report_count += print_asks_question(command);
    }
    for (int i = 0; i < argc; i++)
        words_add(&watcher->commands, argv[i]);
    if (!watcher->report_count) {
        words_add(&watcher->commands, "-functions");
        watcher->report_count = 1;
    }
    return NULL;
}

/* A reader does not notice that its experiment has closed, but closing removes the events file.
 * That is checked before the reading, so that the last drawing misses nothing. */
static struct error *update(struct watcher *watcher)
{
    TRY(print_interpreter_need_experiment(watcher->interpreter));
    watcher->may_grow = false;
    ARRAY_FOREACH(experiment,
                  &analysis_catalog(watcher->interpreter->view->analysis)->experiments) {
        AUTO_FREE char *events = path_join(experiment->path, EVENTS_FILE_NAME);
        watcher->may_grow |= experiment->status.halt == HALT_NONE && access(events, F_OK) == 0;
    }
    return print_update(watcher->interpreter);
}

/* The window has no end, so that the analysis can sum it while it reads. */
static void select_from(struct view *view, uint64_t from_ns)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    struct window window = window_of_process(ANY_PROCESS);
    window.from_ns = from_ns;
    uint64_t start_ns = MAX(from_ns, catalog->start_ns);
    struct units_text start = units_format_time(start_ns - catalog->start_ns);
    AUTO_FREE char *description =
        catalog->end_ns > start_ns
            ? string_format("the last %s, from %s",
                            units_format_time(catalog->end_ns - start_ns).text, start.text)
            : string_format("nothing has been recorded since %s", start.text);
    selection_set(&view->selection, SELECT_STRETCH, description, &window, 1);
}

static struct error *run_commands(struct watcher *watcher)
{
    return print_run_settings_first(watcher->interpreter, watcher->commands.count,
                                    watcher->commands.items);
}

/* Warnings come first, and the reports get the lines that are left. */
static struct error *run_on_screen(struct watcher *watcher, int height)
{
    struct print_interpreter *interpreter = watcher->interpreter;
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        abort();
    fputs("\033[H\033[2J", stdout);
    fflush(stdout);
    string_array_deinit(&interpreter->shown_warnings);
    print_new_warnings(interpreter);
    interpreter->drawn_width = print_screen_width(interpreter);
    ARRAY_FOREACH(warning, &interpreter->shown_warnings)
        height -=
            1 + (strlen("cdbx-print: warning: ") + strlen(*warning)) / interpreter->drawn_width;
    if (!interpreter->view->has_limit)
        interpreter->view->limit =
            MAX(height / watcher->report_count - LINES_AROUND_ROWS, FEWEST_ROWS);
    interpreter->output = memory;
    struct error *error = run_commands(watcher);
    interpreter->drawn_width = 0;
    fclose(memory);
    const char *end = text;
    while (--height > 0 && *end)
        text_take_line(&end);
    fwrite(text, 1, end - text, stdout);
    return error;
}

/* Each drawing starts from the same settings. */
static struct error *draw(struct watcher *watcher)
{
    struct print_interpreter *interpreter = watcher->interpreter;
    struct view *view = interpreter->view;
    const struct catalog *catalog = analysis_catalog(view->analysis);
    bool repeats = interpreter->may_wait && watcher->may_grow;
    int height = terminal_is_capable(interpreter->output) && interpreter->mode == PRINT_TEXT
                     ? terminal_height(interpreter->output)
                     : 0;
    struct saved_settings saved = print_save_settings(interpreter);
    select_from(view, watcher->from_ns);
    bool clears = height && (repeats || watcher->is_due);
    struct error *error = clears ? run_on_screen(watcher, height) : run_commands(watcher);
    if (repeats) {
        watcher->from_ns = catalog->end_ns;
        select_from(view, watcher->from_ns);
        analysis_prepare(view->analysis, &view->selection);
    }
    AUTO_ERROR struct error *closing_error = print_restore_settings(interpreter, &saved);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        return error_system(errno, "cannot write the reports");
    return error ?: TAKE(closing_error);
}

static void note_due(void *watcher)
{
    ((struct watcher *)watcher)->is_due = true;
}

static void note_interrupt(void *watcher, UNUSED const struct signalfd_siginfo *signal)
{
    ((struct watcher *)watcher)->is_interrupted = true;
}

static struct error *repeat(struct watcher *watcher, struct loop *loop)
{
    TRY(draw(watcher));
    while (watcher->may_grow) {
        for (watcher->is_due = false; !watcher->is_due && !watcher->is_interrupted;)
            TRY(loop_run_once(loop, -1));
        if (watcher->is_interrupted)
            break;
        TRY(update(watcher));
        TRY(draw(watcher));
    }
    return NULL;
}

struct error *print_run_watch(struct shell *shell, const struct invocation *call)
{
    struct print_interpreter *interpreter = shell_context(shell);
    uint64_t interval_ns;
    TRY(error_prefix(units_parse_time(call->argv[1], NS_PER_S, NS_PER_MS, &interval_ns), "watch"));
    if (interval_ns < SHORTEST_INTERVAL_MS * NS_PER_MS)
        return error_of_kind(ERROR_USAGE, "watch: the interval must be at least %d ms",
                             SHORTEST_INTERVAL_MS);
    CLEANUP(watcher_deinit) struct watcher watcher = {.interpreter = interpreter};
    TRY(take_commands(&watcher, call->argc - 2, call->argv + 2));
    TRY(update(&watcher));
    const struct catalog *catalog = analysis_catalog(interpreter->view->analysis);
    watcher.from_ns = catalog->end_ns - MIN(interval_ns, catalog->end_ns);
    if (!watcher.may_grow || !interpreter->may_wait) {
        terminal_note("this is the last interval, shown once: %s",
                      watcher.may_grow ? "to follow the program as it runs, use `cdbx-print "
                                         "-watch` in another terminal"
                                       : "the recording has ended");
        return draw(&watcher);
    }
    struct loop *loop;
    TRY(loop_create(&loop));
    loop_add_timer(loop, interval_ns, note_due, &watcher);
    loop_add_signal(loop, SIGINT, note_interrupt, &watcher);
    struct error *error = repeat(&watcher, loop);
    loop_destroy(loop);
    return error;
}
