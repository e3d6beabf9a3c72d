/* Runs sequences of commands: text, files and standard input. */
#include <errno.h>
#include <unistd.h>

#include "commands/shell/editor.h"
#include "commands/shell/results.h"
#include "commands/shell/shell_state.h"
#include "commands/shell/terminal.h"

struct script {
    struct shell *shell;
    const char *path; /* NULL unless it is a file */
    bool keeps_going;
    bool echoes;
    const char *at;       /* the text not yet run */
    unsigned line;        /* the line of `at` */
    bool is_located;      /* the current error already names this path and line */
    struct script *outer; /* the script whose command runs this one */
    const struct shell_scope *scope;
    bool is_typed;
};

static void advance(struct script *script, const char *to)
{
    for (; script->at < to; script->at++)
        script->line += *script->at == '\n';
}

/* Puts the path and line before the message. If a file runs itself, each place is named once. */
static struct error *locate(struct script *script, struct error *error)
{
    bool was_located = script->is_located;

    script->is_located = false;
    if (!error || !script->path || was_located)
        return error;
    for (struct script *outer = script->outer; outer; outer = outer->outer)
        outer->is_located |=
            outer->path && outer->line == script->line && strcmp(outer->path, script->path) == 0;
    return error_prefix(error, "%s:%u", script->path, script->line);
}

void shell_fail(struct shell *shell, struct error *error)
{
    if (error)
        shell_forbid_repeat(shell);
    shell->has_failed |= terminal_error(error);
    shell->is_abandoning = false;
    for (struct script *script = shell->script; script; script = script->outer)
        script->is_located = false;
}

/* Returns the error only if it ends the script. */
static struct error *handle_failure(struct script *script, struct error *error)
{
    error = locate(script, error);
    if (!script->keeps_going || (error && script->shell->is_abandoning))
        return error;
    shell_fail(script->shell, error);
    return NULL;
}

static struct error *unclosed_error(const struct statement *statement)
{
    char unclosed = statement->unclosed;

    if (unclosed == SYNTAX_OPEN_BLOCK)
        return error_of_kind(ERROR_USAGE, "the \"%.*s\" is never closed; add its end, fi or done",
                             (int)statement->name.length, statement->name.start);
    if (unclosed == '\\')
        return error_of_kind(ERROR_USAGE, "the last line ends with \\, but no line follows");
    return error_of_kind(ERROR_USAGE, "unmatched %c; add the closing %c", unclosed,
                         unclosed == '{' ? '}' : unclosed);
}

static void echo_statement(const struct shell *shell, const struct statement *statement)
{
    AUTO_FREE char *text = string_copy_part(statement->name.start,
                                            statement->name.length + statement->after_name.length);
    RESULT_EVENT("echo");
    result_text("text", text);
    terminal_print(stdout, "(%s) %s\n", shell->name, text);
    fflush(stdout);
}

static void begin_result(const struct statement *statement)
{
    AUTO_FREE char *name = string_copy_part(statement->name.start, statement->name.length);
    results_begin_command(statement->kind == STATEMENT_ASSIGNMENT ? "="
                          : statement->kind == STATEMENT_FUNCTION ? "function"
                                                                  : name);
}

/* A statement that cannot run has a result too, as a program may be waiting for one. */
static struct error *refuse(const struct script *script, const struct statement *statement,
                            struct error *error)
{
    begin_result(statement);
    results_end_command(error, script->path, script->line);
    return error;
}

static struct error *run_statement(struct script *script, const struct statement *statement)
{
    struct shell *shell = script->shell;
    const struct shell_scope *outer_scope = shell->scope;

    if (script->echoes && shell->echo)
        echo_statement(shell, statement);
    if (script->is_typed)
        pager_begin(shell);
    shell->script = script;
    shell->scope = script->scope;

    begin_result(statement);
    struct error *error = shell_run_statement(shell, statement);
    results_end_command(error, script->path, script->line);
    shell->scope = outer_scope;
    shell->script = script->outer;
    if (script->is_typed)
        pager_end(shell);
    return error;
}

/* Runs the statements at script->at. If more lines may come, an unfinished last
 * statement is left there. */
static struct error *run_statements(struct script *script, bool more_may_come)
{
    struct shell *shell = script->shell;
    const struct syntax_rules rules = {shell_flags_of, shell};

    script->outer = shell->script;
    while (*script->at && !shell->is_quitting && !shell->jump) {
        struct statement statement;
        struct error *error = syntax_scan(&rules, script->at, &statement);

        advance(script, statement.name.start);
        /* The end of a malformed statement is unknown, so the script ends here. Going on could
         * run the lines of its body as commands. */
        if (error)
            return locate(script, refuse(script, &statement, error));
        if (statement.unclosed) {
            if (more_may_come)
                return NULL;
            error = refuse(script, &statement, unclosed_error(&statement));
        } else if (statement.name.length > 0) {
            error = run_statement(script, &statement);
        }
        TRY(handle_failure(script, error));
        advance(script, statement.next);
    }
    return NULL;
}

static void keep_unfinished_text(struct script *script, struct buffer *pending)
{
    size_t length = strlen(script->at);

    if (length > 0)
        memmove(pending->bytes, script->at, length);
    buffer_truncate(pending, length);
}

static struct error *run_input(struct script *script, const struct input *input)
{
    enum input_result result = INPUT_READ;
    struct error *error = NULL;
    AUTO_BUFFER struct buffer pending = {0};

    while (!error && result != INPUT_END && !script->shell->is_quitting) {
        bool continues = pending.size > 0;

        error = input_read_line(input, continues, &pending, &result);
        if (error)
            return locate(script, refuse(script, &(struct statement){.name.start = ""}, error));
        if (result == INPUT_INTERRUPTED)
            buffer_truncate(&pending, 0);
        if (script->is_typed && !continues)
            repeat_begin_line(script->shell, &pending);
        script->at = buffer_string(&pending);
        error = run_statements(script, result != INPUT_END);
        keep_unfinished_text(script, &pending);
        if (error && !input->file) { /* standard input goes on with its next line */
            shell_fail(script->shell, TAKE(error));
            buffer_truncate(&pending, 0);
        }
    }
    return error;
}

struct error *shell_run_text(struct shell *shell, const char *text)
{
    struct script script = {.shell = shell, .at = text};

    return run_statements(&script, false);
}

struct error *shell_run_in_scope(struct shell *shell, const char *text)
{
    struct script script = {.shell = shell, .at = text, .scope = shell->scope};

    return run_statements(&script, false);
}

struct error *script_run_part(struct shell *shell, const struct script_part *part)
{
    AUTO_FREE char *text = string_copy_part(part->text.start, part->text.length);
    struct script script = {
        .shell = shell, .path = part->path, .at = text, .line = part->line, .scope = part->scope};
    struct error *error = run_statements(&script, false);

    if (error && part->is_block && part->path)
        shell->script->is_located = true;
    return error;
}

struct error *script_locate(struct shell *shell, const struct script_part *part,
                            struct error *error)
{
    if (!error || !part->path)
        return error;
    shell->script->is_located = true;
    return error_prefix(error, "%s:%u", part->path, part->line);
}

void script_body_place(const struct shell *shell, const struct statement *statement,
                       const char **path, unsigned *line)
{
    struct script place = *shell->script;

    if (statement->body.start)
        advance(&place, statement->body.start);
    *path = place.path;
    *line = place.line;
}

struct error *shell_run_script(struct shell *shell, const char *text)
{
    struct script script = {.shell = shell, .keeps_going = shell->keeps_going, .echoes = true};
    AUTO_BUFFER struct buffer clean = {0};

    input_append_text(&clean, text);
    script.at = buffer_string(&clean);

    return run_statements(&script, false);
}

struct error *shell_run_file(struct shell *shell, const char *path)
{
    struct script script = {
        .shell = shell, .path = path, .keeps_going = shell->keeps_going, .echoes = true, .line = 1};
    struct input input = {.shell = shell, .file = fopen(path, "re")};

    if (!input.file)
        return error_system(errno, "cannot read commands from %s", path);

    struct error *error = run_input(&script, &input);
    fclose(input.file);
    return error;
}

bool shell_interact(struct shell *shell)
{
    bool is_typed = isatty(STDIN_FILENO) && !results_are_wanted();
    struct script script = {.shell = shell, .keeps_going = true, .echoes = !is_typed};
    struct input input = {.shell = shell};

    if (shell->is_quitting)
        return !shell->has_failed;
    script.is_typed = shell->is_typed = is_typed && (shell->flags & SHELL_SCRIPTING);
    if (is_typed)
        input.editor = editor_create(shell);
    shell_fail(shell, run_input(&script, &input));
    editor_destroy(input.editor);
    return is_typed || !shell->has_failed;
}
