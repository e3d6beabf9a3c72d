/* list, file, func and pathmap. */
#include "commands/dbx/show.h"
#include "commands/shell/terminal.h"
#include "common/buffer.h"
#include "common/units.h"

#include <ctype.h>

struct range {
    const char *file;
    int first, last;
};

static int list_size(struct session *session)
{
    return (int)MIN(MAX(session_setting_number(session, "output_list_size"), 1), 1000000);
}

static const struct symbols_function *find_function(struct session *session, const char *name,
                                                    struct scope *scope)
{
    struct process *process = debugger_process(session->debugger);
    struct symbols_frame place;
    return process && scope_find_function(process, NULL, name, scope) &&
                   scope_function(scope, &place)
               ? place.function
               : NULL;
}

static struct error *no_function(const char *name)
{
    return error_format("there is no function %s; those of a library appear once it is loaded",
                        name);
}

static struct error *find_file(struct session *session, const char *name, struct scope *scope,
                               const char **path)
{
    struct process *process;
    TRY(visit_need_process(session, &process));
    *path = scope_find_file(process, name, scope);
    return *path ? NULL : error_format("no debug information names a source file %s", name);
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
static struct error *parse_lines(struct session *session, char *text, struct range *range)
{
    int current = visit_listing(session)->line;
    char *second = text + strcspn(text, ", ");
    if (*second)
        *second++ = '\0';
    second += strspn(second, ", ");
    TRY(parse_line(text, current, &range->first));
    range->last = range->first + list_size(session) - 1;
    if (*second)
        TRY(parse_line(second, current, &range->last));
    return range->last >= range->first ? NULL
                                       : error_format("the last line comes before the first");
}

static struct error *parse_name(struct session *session, const char *name, struct range *range)
{
    struct scope scope;
    const struct symbols_function *function = find_function(session, name, &scope);
    if (!function && !strchr(name, '.'))
        return no_function(name);
    if (function && !function->file)
        return error_format("%s has no debug information; `dis %s` shows its instructions", name,
                            name);
    if (function)
        range->file = function->file;
    else
        TRY(find_file(session, name, &scope, &range->file));
    range->first = function ? MAX(function->line, 1) : 1;
    range->last = range->first + list_size(session) - 1;
    return NULL;
}

/* Reads nothing, +[COUNT], -[COUNT] or -w. */
static struct error *parse_relative(struct session *session, const char *text, struct range *range)
{
    const struct visit_listing *listing = visit_listing(session);
    uint64_t count = list_size(session);
    bool is_window = strcmp(text, "-w") == 0;
    if (*text && text[1] && !is_window)
        TRY(units_parse_count(text + 1, 1, 1000000, &count));
    if (is_window)
        range->first = MAX(listing->line - (int)count / 2, 1);
    else if (*text == '-')
        range->first = (listing->first ?: listing->line) - (int)count;
    else
        range->first = listing->last ? listing->last + 1 : MAX(listing->line, 1);
    range->last = range->first + (int)count - 1;
    range->first = MAX(range->first, 1);
    return range->last >= 1 || !range->file ? NULL
                                            : error_format("already at the start of the file");
}

static struct error *parse_range(struct session *session, char *text, struct range *range)
{
    char *colon = strrchr(text, ':');
    struct scope scope;
    range->file = visit_file(session);
    if (!*text || *text == '+' || *text == '-')
        return parse_relative(session, text, range);
    if (colon && isdigit((unsigned char)colon[1])) {
        *colon = '\0';
        TRY(find_file(session, text, &scope, &range->file));
        return parse_lines(session, colon + 1, range);
    }
    if (text[strspn(text, "0123456789.$, ")] == '\0')
        return parse_lines(session, text, range);
    return parse_name(session, text, range);
}

static struct error *run_list(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    AUTO_BUFFER struct buffer words = {0};
    for (int i = 1; i < call->argc; i++)
        buffer_format(&words, "%s%s", i > 1 ? " " : "", call->argv[i]);
    AUTO_FREE char *text = buffer_take(&words);
    struct process *process;
    struct range range = {0};
    const struct source_file *source;
    TRY(visit_need_process(session, &process));
    TRY(parse_range(session, text, &range));
    if (!range.file)
        return error_format("there is no debug information here; `dis` shows the instructions");
    TRY(source_files_open(visit_sources(session), range.file, &source));
    if (range.first > source->line_count)
        return error_format("%s has only %d lines", basename(range.file), source->line_count);
    range.last = MIN(range.last, source->line_count);
    show_source_lines(session, range.file, range.first, range.last);

    struct visit_listing *listing = visit_listing(session);
    int line =
        listing->file && strcmp(listing->file, range.file) == 0 ? listing->line : range.first;
    *listing = (struct visit_listing){range.file, line, range.first, range.last};
    return NULL;
}

static struct error *run_file(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    struct scope scope;
    const char *path;
    if (call->argc > 2)
        return command_usage_error(call->command);
    if (call->argc == 2) {
        TRY(find_file(session, call->argv[1], &scope, &path));
        visit_set_scope(session, &scope, path, 1);
        return NULL;
    }
    if (!visit_file(session))
        return error_format("there is no current source file; give one, as in `file main.c`");
    terminal_print(stdout, "%s\n", visit_file(session));
    return NULL;
}

static struct error *run_func(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    struct scope scope = visit_scope(session);
    struct symbols_frame place;
    if (!*call->text) {
        if (scope.is_file || !scope_function(&scope, &place))
            return error_format("there is no current function; give one, as in `func main`");
        terminal_print(stdout, "%s\n", place.function->name);
        return NULL;
    }
    const struct frame *frame = visit_frame(session);
    const struct frame *active = frame ? stack_find_function(frame->stack, call->text) : NULL;
    if (active) {
        visit_select_frame(session, active->index);
        return NULL;
    }
    const struct symbols_function *function = find_function(session, call->text, &scope);
    if (!function)
        return no_function(call->text);
    visit_set_scope(session, &scope, function->file, function->line);
    return NULL;
}

static struct error *run_pathmap(struct shell *shell, const struct invocation *call)
{
    struct source_files *sources = visit_sources(session_of(shell));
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
    visit_complete_function(shell, completion);
    visit_complete_file(shell, completion);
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
        .complete = visit_complete_file,
    },
    {
        .name = "func",
        .arguments = "[FUNCTION]",
        .summary = "Show or choose the function in which names are looked up",
        .help = "If the function is active, its innermost frame becomes the current one.",
        .example = "func main",
        .flags = COMMAND_RAW,
        .run = run_func,
        .complete = visit_complete_function,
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

static const struct session_setting settings[] = {
    {"output_list_size", "10", NULL, "Lines that `list` shows", NULL},
    {0},
};

static const struct session_family family = {
    .title = "Source", .order = 44, .commands = commands, .settings = settings};
SESSION_FAMILY(family);
