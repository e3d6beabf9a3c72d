/* list, file, func and pathmap. */
#include "commands/dbx/analyze_cost.h"
#include "commands/dbx/completers.h"
#include "commands/dbx/show.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/symbols/source_file.h"
#include "common/units.h"

#include <ctype.h>

struct line_range {
    const char *file;
    int first, last;
};

/* What `list` goes on from, until the session chooses another source position. */
struct last_listing {
    unsigned focus_number;
    int first, last;
};

static const struct dbx_family family;

static int list_size(struct dbx *dbx)
{
    return (int)MIN(MAX(dbx_setting_number(dbx, "output_list_size"), 1), 1000000);
}

static struct error *parse_line(const char *text, int current, int *line)
{
    uint64_t number = strcmp(text, "$") == 0 ? INT32_MAX / 2 : (uint64_t)current;
    if (strcmp(text, "$") != 0 && strcmp(text, ".") != 0)
        TRY(units_parse_count(text, 1, INT32_MAX / 2, &number));
    *line = (int)number;
    return NULL;
}

/* Reads FIRST[,LAST]. */
static struct error *parse_lines(struct dbx *dbx, char *text, struct line_range *range)
{
    int current = session_source_position(dbx->session).line;
    char *second = text + strcspn(text, ", ");
    if (*second)
        *second++ = '\0';
    second += strspn(second, ", ");
    TRY(parse_line(text, current, &range->first));
    range->last = range->first + list_size(dbx) - 1;
    if (*second)
        TRY(parse_line(second, current, &range->last));
    return range->last >= range->first ? NULL
                                       : error_format("the last line comes before the first");
}

static struct error *parse_name(struct dbx *dbx, const char *name, struct line_range *range)
{
    struct source_position start = {0};
    AUTO_ERROR struct error *not_function = session_find_function(dbx->session, name, &start);
    if (not_function)
        TRY(strchr(name, '.') ? session_find_file(dbx->session, name, &start.file)
                              : TAKE(not_function));
    if (!start.file)
        return error_format("%s has no debug information; `dis %s` shows its instructions", name,
                            name);
    range->file = start.file;
    range->first = MAX(start.line, 1);
    range->last = range->first + list_size(dbx) - 1;
    return NULL;
}

/* Reads nothing, +[COUNT], -[COUNT] or -w. */
static struct error *parse_relative(struct dbx *dbx, const char *text, struct line_range *range)
{
    struct last_listing *listing = dbx_state(dbx, &family);
    int current = session_source_position(dbx->session).line;
    if (listing->focus_number != session_focus_number(dbx->session))
        listing->first = listing->last = 0;
    uint64_t count = list_size(dbx);
    bool is_window = strcmp(text, "-w") == 0;
    if (*text && text[1] && !is_window)
        TRY(units_parse_count(text + 1, 1, 1000000, &count));
    if (is_window)
        range->first = MAX(current - (int)count / 2, 1);
    else if (*text == '-')
        range->first = (listing->first ?: current) - (int)count;
    else
        range->first = listing->last ? listing->last + 1 : MAX(current, 1);
    range->last = range->first + (int)count - 1;
    range->first = MAX(range->first, 1);
    return range->last >= 1 || !range->file ? NULL
                                            : error_format("already at the start of the file");
}

static struct error *parse_range(struct dbx *dbx, char *text, struct line_range *range)
{
    char *colon = strrchr(text, ':');
    range->file = session_source_position(dbx->session).file;
    if (!*text || *text == '+' || *text == '-')
        return parse_relative(dbx, text, range);
    if (colon && isdigit((unsigned char)colon[1])) {
        *colon = '\0';
        TRY(session_find_file(dbx->session, text, &range->file));
        return parse_lines(dbx, colon + 1, range);
    }
    if (text[strspn(text, "0123456789.$, ")] == '\0')
        return parse_lines(dbx, text, range);
    return parse_name(dbx, text, range);
}

/* Each line follows its cost, if any of them has one. */
static void show_lines(struct dbx *dbx, const struct line_range *range)
{
    int width = 0;
    for (int line = range->first; line <= range->last; line++)
        width = MAX(width, (int)strlen(analyze_cost_of_line(dbx, range->file, line).text));
    for (int line = range->first; line <= range->last; line++) {
        if (width > 0)
            printf("%*s ", width, analyze_cost_of_line(dbx, range->file, line).text);
        show_source_line(dbx, range->file, line);
    }
}

static struct error *run_list(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    AUTO_FREE char *text = words_join(call->argc - 1, call->argv + 1);
    struct line_range range = {0};
    const struct source_file *source;
    TRY(session_need_program(dbx->session));
    TRY(parse_range(dbx, text, &range));
    if (!range.file)
        return error_format("there is no debug information here; `dis` shows the instructions");
    TRY(source_files_open(session_sources(dbx->session), range.file, &source));
    if (range.first > source->line_count)
        return error_format("%s has only %d lines", basename(range.file), source->line_count);
    range.last = MIN(range.last, source->line_count);
    show_lines(dbx, &range);

    const char *current_file = session_source_position(dbx->session).file;
    if (!current_file || strcmp(current_file, range.file) != 0)
        session_set_source_position(dbx->session, range.file, range.first);
    *(struct last_listing *)dbx_state(dbx, &family) =
        (struct last_listing){session_focus_number(dbx->session), range.first, range.last};
    return NULL;
}

static struct error *run_file(struct shell *shell, const struct invocation *call)
{
    if (call->argc > 2)
        return command_usage_error(call->command);
    if (call->argc == 2)
        return session_select_file(session_of(shell), call->argv[1]);
    const char *file = session_source_position(session_of(shell)).file;
    if (!file)
        return error_format("there is no current source file; give one, as in `file main.c`");
    terminal_print(stdout, "%s\n", file);
    return NULL;
}

static struct error *run_func(struct shell *shell, const struct invocation *call)
{
    if (*call->text)
        return session_select_function(session_of(shell), call->text);
    const char *function = session_scope_function(session_of(shell));
    if (!function)
        return error_format("there is no current function; give one, as in `func main`");
    terminal_print(stdout, "%s\n", function);
    return NULL;
}

static struct error *run_pathmap(struct shell *shell, const struct invocation *call)
{
    struct source_files *sources = session_sources(session_of(shell));
    const struct source_path_map *maps;
    if (call->argc == 1) {
        for (size_t i = 0, count = source_files_maps(sources, &maps); i < count; i++)
            terminal_print(stdout, "pathmap %s %s\n", maps[i].from, maps[i].to);
    } else if (call->argc != 3) {
        return command_usage_error(call->command);
    } else if (strcmp(call->argv[1], "-d") != 0) {
        source_files_map(sources, call->argv[1], call->argv[2]);
    } else if (!source_files_unmap(sources, call->argv[2])) {
        return error_format("there is no map from %s; `pathmap` lists them", call->argv[2]);
    }
    return NULL;
}

static void complete_list(struct shell *shell, struct completion *completion)
{
    complete_function(shell, completion);
    complete_source_file(shell, completion);
}

static const struct command commands[] = {
    {
        .name = "list",
        .arguments = "[[FILE:]FIRST[,LAST] | FUNCTION | FILE]\n+[COUNT] | -[COUNT] | -w",
        .summary = "Show source lines",
        .help =
            "Alone it goes on from the current line, or from the last listing. + and - show the\n"
            "lines after and before; -w shows those around the current line. As a line, $ is the\n"
            "last and . the current one.",
        .example = "list parse\nlist 120,160",
        .run = run_list,
        .complete = complete_list,
    },
    {
        .name = "file",
        .arguments = "[FILE]",
        .summary = "Show or choose the source file for `list`, `stop at` and names",
        .example = "file parse.c",
        .run = run_file,
        .complete = complete_source_file,
    },
    {
        .name = "func",
        .arguments = "[FUNCTION]",
        .summary = "Show or choose the function in which names are looked up",
        .help = "If the function is active, its innermost frame becomes the current one.",
        .example = "func main",
        .flags = COMMAND_RAW,
        .run = run_func,
        .complete = complete_function,
    },
    {
        .name = "pathmap",
        .arguments = "[FROM TO]\n-d FROM",
        .summary = "Look in the folder TO for sources that were compiled under FROM",
        .help = "Alone it lists the maps; -d deletes one.",
        .example = "pathmap /build/project ~/src/project",
        .run = run_pathmap,
        .complete = completion_files,
    },
    {0},
};

static const struct dbx_setting settings[] = {
    {"output_list_size", "10", NULL, "Lines that `list` shows", NULL},
    {0},
};

static const struct dbx_family family = {.title = "Source",
                                         .order = 44,
                                         .commands = commands,
                                         .settings = settings,
                                         .state_size = sizeof(struct last_listing)};
DBX_FAMILY(family);
