/* list, search, edit, file, func and pathmap. */
#include "commands/dbx/completers.h"
#include "commands/dbx/fields.h"
#include "commands/dbx/show.h"
#include "commands/shell/system_shell.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/regex_search.h"
#include "common/symbols/source_file.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/code_places.h"
#include "engine/variables.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

/* What `list` goes on from, until the session chooses another source position. */
struct last_listing {
    unsigned focus_number;
    int first, last;
    char *pattern; /* of the last search */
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

/* Reads FIRST[,LAST] or ,LAST. */
static struct error *parse_lines(struct dbx *dbx, char *text, struct source_range *range)
{
    int current = session_source_position(dbx->session).line;
    char *second = text + strcspn(text, ", ");
    if (*second)
        *second++ = '\0';
    second += strspn(second, ", ");
    if (!*text) {
        TRY(parse_line(second, current, &range->last));
        range->first = MAX(range->last - list_size(dbx) + 1, 1);
        return NULL;
    }
    TRY(parse_line(text, current, &range->first));
    range->last = range->first + list_size(dbx) - 1;
    if (*second)
        TRY(parse_line(second, current, &range->last));
    return range->last >= range->first
               ? NULL
               : error_of_kind(ERROR_USAGE, "the last line comes before the first");
}

static struct error *parse_name(struct dbx *dbx, const char *name, struct source_range *range)
{
    struct source_position start = {0};
    AUTO_ERROR struct error *not_function = session_find_function(dbx->session, name, &start);
    const char *colon = strchr(name, ':');
    if (not_function && colon && colon[1] != ':') {
        AUTO_FREE char *file = string_copy_part(name, colon - name);
        TRY(session_find_function_in(dbx->session, file, colon + 1, &start));
    } else if (not_function)
        TRY(strchr(name, '.') ? session_find_file(dbx->session, name, &start.file)
                              : TAKE(not_function));
    if (!start.file)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "%s has no debug information; `dis %s` shows its instructions", name,
                             name);
    range->file = start.file;
    range->first = MAX(start.line, 1);
    range->last = range->first + list_size(dbx) - 1;
    return NULL;
}

/* The range starts at the address's line, and ends half a listing after it. */
static struct error *parse_address(struct dbx *dbx, const char *text, struct source_range *range)
{
    uint64_t address;
    TRY(session_evaluate_integer(dbx->session, text, &address));
    struct source_position place = session_line_at(dbx->session, address);
    if (!place.file)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "no line is known for 0x%" PRIx64 "; `dis` shows its instructions",
                             address);
    result_address("address", address);
    result_number("line", place.line);
    terminal_print(stdout, "0x%" PRIx64 " is at line %d in file \"%s\"\n", address, place.line,
                   basename(place.file));
    *range = (struct source_range){place.file, place.line, place.line + (list_size(dbx) - 1) / 2};
    return NULL;
}

/* Reads nothing, +[COUNT], -[COUNT] or -w. */
static struct error *parse_relative(struct dbx *dbx, const char *text, struct source_range *range)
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
    return range->last >= 1 || !range->file
               ? NULL
               : error_of_kind(ERROR_NOT_FOUND, "already at the start of the file");
}

static struct error *parse_range(struct dbx *dbx, char *text, struct source_range *range);

/* Reads PLACE,PLACE or PLACE,LINE. */
static struct error *parse_two_places(struct dbx *dbx, char *text, char *comma,
                                      struct source_range *range)
{
    char *second = text_trim(comma + 1);
    *comma = '\0';
    if (strchr(second, ','))
        return error_of_kind(ERROR_USAGE, "give a first and a last line, and no more");
    TRY(parse_range(dbx, text_trim(text), range));
    struct source_range end = {range->file, .first = range->last};
    if (text_is_number(second))
        TRY(parse_line(second, 0, &end.first));
    else if (*second)
        TRY(parse_range(dbx, second, &end));
    if (range->file && end.file && strcmp(range->file, end.file) != 0)
        return error_of_kind(ERROR_USAGE, "the first and the last line are in different files");
    range->last = end.first;
    return range->last >= range->first
               ? NULL
               : error_of_kind(ERROR_USAGE, "the last line comes before the first");
}

static struct error *parse_range(struct dbx *dbx, char *text, struct source_range *range)
{
    char *colon = strrchr(text, ':'), *comma = strpbrk(text, "<(") ? NULL : strchr(text, ',');
    range->file = session_source_position(dbx->session).file;
    if (!*text || *text == '+' || *text == '-')
        return parse_relative(dbx, text, range);
    if (comma && comma > text && text[strspn(text, "0123456789.$ ")] != ',' &&
        !(colon && colon < comma && isdigit((unsigned char)colon[1])))
        return parse_two_places(dbx, text, comma, range);
    if (colon && isdigit((unsigned char)colon[1])) {
        *colon = '\0';
        TRY(session_find_file(dbx->session, text, &range->file));
        return parse_lines(dbx, colon + 1, range);
    }
    if (text[strspn(text, "0123456789.$, ")] == '\0')
        return parse_lines(dbx, text, range);
    return parse_name(dbx, text, range);
}

/* The line of the current frame, if that is in `file`; else 0. */
static int current_line_in(struct dbx *dbx, const char *file)
{
    struct frame_info frame;
    if (error_occurred(session_current_frame(dbx->session, &frame)))
        return 0;
    return frame.file && strcmp(frame.file, file) == 0 ? frame.line : 0;
}

static struct error *find_range(struct dbx *dbx, const struct invocation *call,
                                struct source_range *range)
{
    AUTO_FREE char *text = words_join(call->argc - 1, call->argv + 1);
    TRY(session_need_program(dbx->session));
    TRY(*text == '*' ? parse_address(dbx, call->text + 1, range) : parse_range(dbx, text, range));
    if (!range->file)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "there is no debug information here; `dis` shows the instructions");
    return NULL;
}

static void note_listing(struct dbx *dbx, int first, int last)
{
    struct last_listing *listing = dbx_state(dbx, &family);
    *listing =
        (struct last_listing){session_focus_number(dbx->session), first, last, listing->pattern};
}

static void name_lines(struct dbx *dbx, const struct source_range *range)
{
    int current = current_line_in(dbx, range->file);
    result_text("file", range->file);
    for (int line = range->first; results_are_wanted() && line <= range->last; line++) {
        struct line_cost cost = session_line_cost(dbx->session, range->file, line);
        RESULT_ITEM("lines");
        result_number("line", line);
        fields_of_source(dbx->session, range->file, line);
        if (line == current)
            result_flag("current", true);
        if (cost.amount <= 0)
            continue;
        if (cost.unit == UNIT_NANOSECONDS)
            result_seconds("cost_seconds", (uint64_t)cost.amount);
        else
            result_count(cost.unit == UNIT_BYTES ? "cost_bytes" : "cost_events",
                         (uint64_t)cost.amount);
        result_real("cost_percent", 100 * cost.share);
    }
}

static struct error *run_list(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    struct source_range range = {0};
    const struct source_file *source;
    TRY(find_range(dbx, call, &range));
    TRY(source_files_open(session_sources(dbx->session), range.file, &source));
    if (range.first > source->line_count)
        return error_of_kind(ERROR_NOT_FOUND, "%s has only %d lines", basename(range.file),
                             source->line_count);
    range.last = MIN(range.last, source->line_count);
    if (*call->text == '*')
        range.first = MAX(range.first - list_size(dbx) / 2, 1);
    name_lines(dbx, &range);
    show_source_lines(dbx, &range, current_line_in(dbx, range.file), false);
    shell_repeat_as(shell, *call->text == '-' && call->text[1] != 'w' ? "list -" : "list");

    const char *current_file = session_source_position(dbx->session).file;
    if (!current_file || strcmp(current_file, range.file) != 0)
        session_set_source_position(dbx->session, range.file, range.first);
    note_listing(dbx, range.first, range.last);
    return NULL;
}

/* `data` is the direction. The search starts beside the last line that was listed. */
static struct error *run_search(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    struct last_listing *listing = dbx_state(dbx, &family);
    struct source_position from = session_source_position(dbx->session);
    CLEANUP(regex_search_deinit) struct regex_search search = {0};
    const struct source_file *source;
    int direction = *(const int *)call->command->data;
    if (*call->text) {
        free(listing->pattern);
        listing->pattern = string_copy(call->text);
    }
    if (!listing->pattern)
        return command_usage_error(call->command);
    if (!from.file)
        return error_of_kind(ERROR_STATE,
                             "there is no current source file; give one, as in `file main.c`");
    TRY(regex_search_init(&search, listing->pattern));
    TRY(source_files_open(session_sources(dbx->session), from.file, &source));
    if (listing->focus_number == session_focus_number(dbx->session) && listing->last)
        from.line = listing->last;
    for (int line = MIN(from.line, source->line_count + 1) + direction;
         line >= 1 && line <= source->line_count; line += direction) {
        if (!regex_search_matches(&search, source->lines[line - 1]))
            continue;
        name_lines(dbx, &(struct source_range){from.file, line, line});
        show_source_line(dbx, from.file, line);
        note_listing(dbx, line, line);
        session_set_source_position(dbx->session, from.file, line);
        return NULL;
    }
    return error_of_kind(ERROR_NOT_FOUND, "no line %s line %d of %s matches",
                         direction > 0 ? "after" : "before", from.line, basename(from.file));
}

/* Alone it starts at the current line, wherever `list` has got to. */
static struct error *find_edited(struct dbx *dbx, const struct invocation *call, const char **path,
                                 int *line)
{
    struct source_range range = {0};
    const struct source_file *source = &(struct source_file){0};
    AUTO_ERROR struct error *error =
        find_range(dbx, call, &range)
            ?: source_files_open(session_sources(dbx->session), range.file, &source);
    *path = error ? call->argv[1] : source->path;
    *line = error ? 1 : call->argc == 1 ? session_source_position(dbx->session).line : range.first;
    return error && (call->argc != 2 || access(*path, F_OK) != 0) ? TAKE(error) : NULL;
}

static struct error *run_edit(struct shell *shell, const struct invocation *call)
{
    const char *editor = *(getenv("VISUAL") ?: "") ? getenv("VISUAL") : getenv("EDITOR"), *path;
    int line, status = 0;
    TRY(find_edited(dbx_of(shell), call, &path, &line));
    if ((!editor || !*editor) && !terminal_is_screen(stdout))
        return error_format("there is no terminal for vi; set EDITOR to another editor");
    editor = editor && *editor ? editor : "vi";
    AUTO_FREE char *whole = string_format("%s%s", strchr("+-", *path) ? "./" : "", path);
    AUTO_FREE char *quoted = words_quote(1, &whole);
    AUTO_FREE char *command = string_format("%s +%d %s", editor, MAX(line, 1), quoted);
    TRY(system_shell_run(shell, command, STDIN_FILENO, &status));
    return system_shell_could_not_run(status)
               ? error_format("cannot run the editor \"%s\"; set EDITOR to another", editor)
               : NULL;
}

static void describe_file(struct session *session, const char *file)
{
    const struct source_file *source = session_source_file(session, file);
    const char *producer = session_file_producer(session, file);
    result_text("producer", producer);
    if (source) {
        result_text("read_from", source->path);
        result_number("line_count", source->line_count);
    }
    if (source)
        terminal_print(stdout, "    %d lines, read from %s\n", source->line_count, source->path);
    else
        printf("    cannot be read; `pathmap` and `use` say where sources are\n");
    if (producer)
        terminal_print(stdout, "    compiled by %s\n", producer);
}

/* In gdb, `file` loads a program. */
static struct error *choose_file(struct shell *shell, char *name)
{
    AUTO_ERROR struct error *error = session_select_file(session_of(shell), name);
    if (!error || access(name, X_OK) != 0)
        return TAKE(error);
    if (session_pid(session_of(shell)))
        return error_of_kind(ERROR_NOT_FOUND,
                             "%s is not a source file of the program; `help debug` shows how to "
                             "load another program",
                             name);
    return shell_run_words(shell, 2, (char *[]){"debug", name});
}

static struct error *run_file(struct shell *shell, const struct invocation *call)
{
    bool describes = call->argc == 2 && strcmp(call->argv[1], "-v") == 0;
    if (call->argc > 2)
        return command_usage_error(call->command);
    if (call->argc == 2 && !describes)
        return choose_file(shell, call->argv[1]);
    const char *file = session_source_position(session_of(shell)).file;
    if (!file)
        return error_of_kind(ERROR_STATE,
                             "there is no current source file; give one, as in `file main.c`");
    result_text("file", file);
    terminal_print(stdout, "%s\n", file);
    if (describes)
        describe_file(session_of(shell), file);
    return NULL;
}

static struct error *run_func(struct shell *shell, const struct invocation *call)
{
    if (*call->text)
        return session_select_function(session_of(shell), call->text);
    const char *function = session_scope_function(session_of(shell));
    if (!function)
        return error_of_kind(ERROR_STATE,
                             "there is no current function; give one, as in `func main`");
    result_text("function", function);
    terminal_print(stdout, "%s\n", function);
    return NULL;
}

static struct error *run_pathmap(struct shell *shell, const struct invocation *call)
{
    struct source_files *sources = session_sources(session_of(shell));
    const struct source_path_map *maps;
    if (call->argc == 1) {
        result_list("maps");
        for (size_t i = 0, count = source_files_maps(sources, &maps); i < count; i++) {
            RESULT_ITEM("maps");
            result_text("from", maps[i].from);
            result_text("to", maps[i].to);
            terminal_print(stdout, "pathmap %s %s\n", maps[i].from, maps[i].to);
        }
    } else if (call->argc != 3) {
        return command_usage_error(call->command);
    } else if (strcmp(call->argv[1], "-d") != 0) {
        source_files_map(sources, call->argv[1], call->argv[2]);
    } else if (!source_files_unmap(sources, call->argv[2])) {
        return error_of_kind(ERROR_NOT_FOUND, "there is no map from %s; `pathmap` lists them",
                             call->argv[2]);
    }
    return NULL;
}

static void complete_list(struct shell *shell, struct completion *completion)
{
    complete_function(shell, completion);
    complete_source_file(shell, completion);
}

static void deinit(void *state)
{
    free(((struct last_listing *)state)->pattern);
}

static const struct command commands[] = {
    {
        .name = "list",
        .arguments = "[[FILE:]FIRST[,LAST] | [FILE:]FUNCTION[,LAST] | FILE]\n,LAST | "
                     "*ADDRESS\n+[COUNT] | -[COUNT] | -w",
        .summary = "Show source lines",
        .help =
            "Alone it goes on from the current line, or from the last listing. + and - show the\n"
            "lines after and before; -w shows those around the current line. As a line, $ is the\n"
            "last and . the current one.",
        .example = "list parse\nlist 120,160",
        .flags = COMMAND_REPEATS,
        .run = run_list,
        .complete = complete_list,
    },
    {
        .name = "search",
        .synonyms = "forward-search forw fo",
        .arguments = "[REGEX]",
        .summary = "Show the next line of the current file that matches",
        .help = "Alone it takes the last pattern again.",
        .example = "search malloc",
        .flags = COMMAND_RAW | COMMAND_REPEATS_BARE,
        .data = &(const int){1},
        .run = run_search,
    },
    {
        .name = "bsearch",
        .synonyms = "reverse-search rev",
        .arguments = "[REGEX]",
        .summary = "Like \"search\", backwards",
        .example = "bsearch ^static",
        .flags = COMMAND_RAW | COMMAND_REPEATS_BARE,
        .data = &(const int){-1},
        .run = run_search,
    },
    {
        .name = "edit",
        .arguments = "[[FILE:]LINE | FUNCTION | FILE]",
        .summary = "Open the source in $VISUAL or $EDITOR, at the current line or another",
        .example = "edit parse",
        .run = run_edit,
        .complete = complete_list,
    },
    {
        .name = "file",
        .arguments = "[FILE | -v]",
        .summary = "Show or choose the source file for `list`, `stop at` and names",
        .help = "-v adds where it is read from, and how it was compiled.",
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
    {"output_stop_lines", "5", NULL, "Source lines that a stop shows at a terminal", NULL},
    {0},
};

static const struct dbx_family family = {.title = "Source",
                                         .order = 44,
                                         .commands = commands,
                                         .settings = settings,
                                         .state_size = sizeof(struct last_listing),
                                         .deinit = deinit};
DBX_FAMILY(family);
