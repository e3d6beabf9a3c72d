/* The user's own commands: ksh's functions, and gdb's `define`. */
#include "commands/shell/results.h"
#include "commands/shell/shell_state.h"
#include "commands/shell/substitution.h"
#include "commands/shell/terminal.h"
#include "common/text.h"
#include "common/units.h"

enum { DEEPEST_CALLS = 500, HIGHEST_STATUS = 255 };

struct user_function *user_function_find(const struct shell *shell, struct slice name)
{
    struct user_function *function;

    HASH_FIND(hh, shell->functions, name.start, name.length, function);
    return function;
}

bool shell_has_function(const struct shell *shell, const char *name)
{
    return user_function_find(shell, (struct slice){name, strlen(name)});
}

void user_functions_deinit(struct shell *shell)
{
    struct user_function *function = shell->functions;

    HASH_CLEAR(hh, shell->functions);
    for (struct user_function *next; function; function = next) {
        next = function->hh.next;
        free(function->name);
        free(function->body);
        free(function->path);
        free(function->help);
        free(function);
    }
}

const struct shell_scope *shell_function_scope(const struct shell *shell)
{
    const struct shell_scope *scope = shell->scope;

    while (scope && scope->is_loop)
        scope = scope->outer;
    return scope;
}

/* As in gdb, an argument keeps its quotes, and blanks inside quotes or brackets do not end it. */
static void split_as_typed(struct words *words, const char *text)
{
    while (*(text += strspn(text, " \t"))) {
        AUTO_FREE char *word = string_copy_part(text, text_unnested_length(text, " \t"));

        words_add(words, word);
        text += strlen(word);
    }
}

static struct error *run_function(struct shell *shell, const struct invocation *call)
{
    struct user_function *function = CONTAINER_OF(call->command, struct user_function, command);
    /* The function may redefine itself. */
    AUTO_FREE char *body = string_copy(function->body);
    AUTO_FREE char *path = string_copy(function->path ?: function->name);
    AUTO_WORDS struct words typed = {0};
    struct shell_scope scope = {.is_ksh = function->is_ksh,
                                .name = function->name,
                                .arguments = call->argv + 1,
                                .argument_count = call->argc - 1};

    if (shell->call_depth == DEEPEST_CALLS) {
        shell->is_abandoning = true;
        return error_format("functions call each other more than %d deep", DEEPEST_CALLS);
    }
    if (!function->is_ksh) {
        split_as_typed(&typed, call->text);
        scope.arguments = typed.items;
        scope.argument_count = typed.count;
    }
    shell->call_depth++;
    function->running_count++;
    struct error *error = script_run_part(
        shell, &(struct script_part){{body, strlen(body)}, path, function->line, &scope, false});
    function->running_count--;
    shell->call_depth--;
    if (shell->jump != JUMP_RETURN)
        shell->function_status = 0;
    shell->jump = JUMP_NONE;
    return error;
}

static struct error *check_name(struct shell *shell, const char *name)
{
    struct slice whole = {name, strlen(name)};

    if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                    "0123456789_-")])
        return error_of_kind(ERROR_USAGE,
                             "\"%s\" cannot name a function; use letters, digits, _ and -", name);
    if (syntax_is_keyword(whole) ||
        (!user_function_find(shell, whole) && (shell_flags_of(shell, whole) & COMMAND_CONTROL)))
        return error_of_kind(ERROR_USAGE, "\"%s\" is a word of the command language", name);
    if ((text_starts_with(name, "hook-") || text_starts_with(name, "hookpost-")) &&
        strcmp(name, "hook-stop") != 0)
        terminal_warning("%s will not run by itself; the only hook is hook-stop", name);
    return NULL;
}

struct error *user_function_define(struct shell *shell, const char *name, const char *body,
                                   const char *path, unsigned line, bool is_ksh)
{
    struct user_function *function = user_function_find(shell, (struct slice){name, strlen(name)});

    TRY(check_name(shell, name));
    if (!function) {
        function = memory_allocate(sizeof *function);
        function->name = string_copy(name);
        HASH_ADD_STR(shell->functions, name, function);
    }
    free(function->body);
    free(function->path);
    function->body = string_copy(body);
    function->path = string_copy(path);
    function->line = path ? line : *body != '\n';
    function->is_ksh = is_ksh;
    function->command = (struct command){.name = function->name,
                                         .arguments = "[ARGUMENT...]",
                                         .summary = "A function of yours",
                                         .help = function->help,
                                         .flags = COMMAND_FUNCTION | COMMAND_REPEATS |
                                                  (is_ksh ? 0 : COMMAND_RAW | COMMAND_REDIRECTS),
                                         .run = run_function};
    return NULL;
}

static struct error *run_define(struct shell *shell, const struct invocation *call)
{
    if (!call->body || !*call->text)
        return command_usage_error(call->command);
    return user_function_define(shell, call->text, call->body, call->path, call->body_line,
                                call->command->flags & COMMAND_BODY);
}

static struct error *find_named(const struct shell *shell, const char *name,
                                struct user_function **function)
{
    *function = user_function_find(shell, (struct slice){name, strlen(name)});
    return *function
               ? NULL
               : error_of_kind(ERROR_NOT_FOUND,
                               "no function is named \"%s\"; \"typeset -f\" lists them", name);
}

static struct error *run_document(struct shell *shell, const struct invocation *call)
{
    struct user_function *function;

    TRY(find_named(shell, call->text, &function));
    free(function->help);
    function->command.help = function->help = string_copy(call->body);
    return NULL;
}

static void print_function(const struct user_function *function)
{
    RESULT_ITEM("functions");
    result_text("name", function->name);
    result_text("body", function->body);
    terminal_print(stdout, function->is_ksh ? "function %s {%s}\n" : "define %s%send\n",
                   function->name, function->body);
}

static struct error *run_typeset(struct shell *shell, const struct invocation *call)
{
    struct user_function *function;

    if (call->argc < 2 || strcmp(call->argv[1], "-f") != 0)
        return error_of_kind(ERROR_USAGE, "typeset takes only -f; every variable is global, and "
                                          "NAME=WORD sets one");
    result_list("functions");
    for (function = shell->functions; function && call->argc == 2; function = function->hh.next)
        print_function(function);
    for (int i = 2; i < call->argc; i++) {
        TRY(find_named(shell, call->argv[i], &function));
        print_function(function);
    }
    return NULL;
}

bool user_function_has_word(const struct shell *shell, const struct statement *statement)
{
    const struct shell_scope *scope = shell_function_scope(shell);

    return scope && scope->is_ksh &&
           (slice_is(statement->name, "return") || slice_is(statement->name, "shift"));
}

struct error *user_function_run_word(struct shell *shell, const struct statement *statement)
{
    struct shell_scope *scope = (struct shell_scope *)shell_function_scope(shell);
    bool returns = slice_is(statement->name, "return");
    AUTO_BUFFER struct buffer text = {0};
    uint64_t number = !returns;

    TRY(substitution_append(shell, statement->arguments.start, statement->arguments.length,
                            SUBSTITUTE_WORDS, &text));
    if (text.size)
        TRY(error_prefix(units_parse_count(text.bytes, 0, HIGHEST_STATUS, &number), "%s",
                         returns ? "return" : "shift"));
    if (returns) {
        shell->function_status = (int)number;
        shell->jump = JUMP_RETURN;
        return NULL;
    }
    if (number > (unsigned)scope->argument_count)
        return error_of_kind(ERROR_USAGE, "shift: only %d arguments are left",
                             scope->argument_count);
    scope->arguments += number;
    scope->argument_count -= (int)number;
    return NULL;
}

static struct error *run_dont_repeat(struct shell *shell, UNUSED const struct invocation *call)
{
    shell_forbid_repeat(shell);
    return NULL;
}

const struct command function_commands[] = {
    {
        .name = "function",
        .arguments = "NAME { COMMAND; ... }",
        .summary = "Define a command, as in ksh",
        .help = "NAME() { ... } is the same. The arguments are $1, $2 and so on, $# counts them,\n"
                "and \"$@\" is all of them. `shift` drops the first, and `return [STATUS]` leaves.",
        .example = "function at { stop at $1 -temp; cont; }",
        .flags = COMMAND_BODY | COMMAND_CONTROL,
        .run = run_define,
    },
    {
        .name = "define",
        .arguments = "NAME; COMMAND...; end",
        .summary = "Define a command, as in gdb",
        .help =
            "The text of the arguments replaces $arg0, $arg1 and so on, and $argc counts them.\n"
            "The command hook-stop, if you define it, runs at each stop.",
        .example = "define both; print $arg0; print *$arg0; end",
        .flags = COMMAND_BLOCK | COMMAND_CONTROL,
        .run = run_define,
    },
    {
        .name = "document",
        .arguments = "NAME",
        .summary = "Make the lines up to `end` the help of a function",
        .example = "document both\nShow a pointer and its target.\nend",
        .flags = COMMAND_TEXT_BLOCK | COMMAND_NEEDS_ARGUMENTS,
        .run = run_document,
    },
    {
        .name = "typeset",
        .arguments = "-f [NAME...]",
        .summary = "Show your functions, in a form that `source` reads back",
        .example = "typeset -f",
        .run = run_typeset,
    },
    {
        .name = "dont-repeat",
        .summary = "In a function: keep Enter from running it again",
        .example = "define restart; dont-repeat; kill; start; end",
        .flags = COMMAND_NO_ARGUMENTS,
        .run = run_dont_repeat,
    },
    {0},
};
