/* if, while and for, in the forms of both ksh and gdb, and assignments to variables. */
#include "commands/shell/shell_state.h"
#include "commands/shell/standard_output.h"
#include "commands/shell/substitution.h"
#include "commands/shell/terminal.h"
#include "common/clock.h"
#include "common/text.h"

#include <inttypes.h>

/* A loop's output is held for the pager no longer than this. */
#define LONGEST_HOLD_NS (500 * NS_PER_MS)

static struct script_part body_of(const struct shell *shell, const struct invocation *call)
{
    return (struct script_part){
        {call->body, strlen(call->body)}, call->path, call->body_line, shell->scope, true};
}

static void skip_to(struct script_part *part, const char *to)
{
    for (; part->text.start < to; part->text.start++, part->text.length--)
        part->line += *part->text.start == '\n';
}

/* Skips `word` if the part starts with it. */
static bool take_keyword(struct shell *shell, struct script_part *part, const char *word)
{
    const struct syntax_rules rules = {shell_flags_of, shell};
    struct statement first;

    if (error_occurred(syntax_scan_in_block(&rules, part->text.start, &first)) ||
        !slice_is(first.name, word))
        return false;
    skip_to(part, first.next);
    return true;
}

/* Finds the next `else` or `elif`. Without one, `found->name` is empty and at the end. */
static struct error *find_alternative(struct shell *shell, const char *text,
                                      struct statement *found)
{
    const struct syntax_rules rules = {shell_flags_of, shell};

    for (found->next = text;;) {
        TRY(syntax_scan_in_block(&rules, found->next, found));
        if (!found->name.length || slice_is(found->name, "else") || slice_is(found->name, "elif"))
            return NULL;
    }
}

static struct error *run_if(struct shell *shell, const struct invocation *call)
{
    struct script_part rest = body_of(shell, call);
    bool is_true;

    if (!*call->text)
        return command_usage_error(call->command);
    TRY(shell_test(shell, call->text, &is_true));
    for (struct statement next;;) {
        take_keyword(shell, &rest, "then");
        TRY(find_alternative(shell, rest.text.start, &next));
        if (is_true) {
            rest.text.length = next.name.start - rest.text.start;
            return script_run_part(shell, &rest);
        }
        if (!next.name.length)
            return NULL;

        AUTO_FREE char *test = string_copy_part(next.arguments.start, next.arguments.length);
        skip_to(&rest, next.name.start);
        is_true = slice_is(next.name, "else");
        if (!is_true)
            TRY(script_locate(shell, &rest, shell_test(shell, test, &is_true)));
        skip_to(&rest, next.next);
    }
}

struct running_loop {
    struct shell *shell;
    struct shell_scope scope;
    struct script_part body;
    bool has_ended;
};

static void loop_begin(struct running_loop *loop, struct shell *shell,
                       const struct invocation *call)
{
    *loop =
        (struct running_loop){shell, {shell->scope, .is_loop = true}, .body = body_of(shell, call)};
    loop->scope.is_ksh = take_keyword(shell, &loop->body, "do");
    loop->body.scope = &loop->scope;
    shell->loop_depth++;
}

static void loop_end(struct running_loop *loop)
{
    if (--loop->shell->loop_depth == 0)
        loop->shell->ends_loops = false;
}

static struct error *run_turn(struct running_loop *loop)
{
    struct shell *shell = loop->shell;

    TRY(script_run_part(shell, &loop->body));
    loop->has_ended = shell->is_quitting || shell->jump == JUMP_BREAK || shell->jump == JUMP_RETURN;
    if (shell->jump != JUMP_RETURN)
        shell->jump = JUMP_NONE;
    standard_output_release_after(LONGEST_HOLD_NS);
    return shell_check_interrupt(shell, NULL);
}

static struct error *run_while(struct shell *shell, const struct invocation *call)
{
    CLEANUP(loop_end) struct running_loop loop;

    loop_begin(&loop, shell, call);
    if (!*call->text)
        return command_usage_error(call->command);
    for (bool is_true; !loop.has_ended;) {
        TRY(shell_test(shell, call->text, &is_true));
        if (!is_true)
            break;
        TRY(run_turn(&loop));
    }
    return NULL;
}

/* `text` has not been substituted yet. Without `is_true`, it is evaluated for its effect. */
static struct error *calculate(struct shell *shell, const char *text, bool *is_true)
{
    AUTO_BUFFER struct buffer substituted = {0};

    if (!text[strspn(text, " \t")])
        return NULL;
    TRY(substitution_append(shell, text, strlen(text), 0, &substituted));

    AUTO_FREE char *expression = substitution_arithmetic(shell, buffer_string(&substituted));
    return is_true ? shell->hooks.test(shell->context, expression, is_true)
                   : shell->hooks.evaluate(shell->context, expression, NULL);
}

static struct error *run_counting(struct running_loop *loop, const struct invocation *call)
{
    AUTO_FREE char *header = string_copy_part(call->text + 2, strlen(call->text) - strlen("(())"));
    char *step = header;
    const char *start = strsep(&step, ";"), *test = strsep(&step, ";");

    if (!step || strchr(step, ';'))
        return command_usage_error(call->command);
    TRY(calculate(loop->shell, start, NULL));
    for (bool is_true = true;;) {
        TRY(calculate(loop->shell, test, &is_true));
        if (is_true)
            TRY(run_turn(loop));
        if (!is_true || loop->has_ended)
            return NULL;
        TRY(calculate(loop->shell, step, NULL));
    }
}

static struct error *run_with_value(struct running_loop *loop, const char *value)
{
    loop->scope.value = value;
    return shell_assign(loop->shell, loop->scope.name, value) ?: run_turn(loop);
}

/* {1..5} stands for the numbers from the first to the last. */
static struct error *run_with_word(struct running_loop *loop, const char *word)
{
    char *end;

    if (text_starts_with(word, "$("))
        return error_of_kind(ERROR_USAGE, "$(COMMAND) is not supported; {1..5} counts");
    if (!*word || syntax_range_length(word) != strlen(word))
        return run_with_value(loop, word);

    long long number = strtoll(word + 1, &end, 10), last = strtoll(end + 2, NULL, 10);
    for (;; number += number < last ? 1 : -1) {
        AUTO_FREE char *value = string_format("%lld", number);

        TRY(run_with_value(loop, value));
        if (number == last || loop->has_ended)
            return NULL;
    }
}

static struct error *run_for(struct shell *shell, const struct invocation *call)
{
    CLEANUP(loop_end) struct running_loop loop;
    AUTO_BUFFER struct buffer header = {0};
    AUTO_WORDS struct words words = {0};
    bool is_over_arguments = syntax_is_identifier(call->text) && shell_function_scope(shell);
    AUTO_FREE char *text = string_format("%s%s", call->text, is_over_arguments ? " in \"$@\"" : "");

    loop_begin(&loop, shell, call);
    if (text_starts_with(text, "((") && text_ends_with(text, "))"))
        return run_counting(&loop, call);
    TRY(substitution_append(shell, text, strlen(text), SUBSTITUTE_WORDS, &header));
    words_split(&words, shell, buffer_string(&header), COMMAND_PROGRAM_WORDS);
    if (words.count < 2 || !syntax_is_identifier(words.items[0]) ||
        strcmp(words.items[1], "in") != 0)
        return command_usage_error(call->command);
    loop.scope.name = words.items[0];
    for (int i = 2; i < words.count && !loop.has_ended; i++)
        TRY(run_with_word(&loop, words.items[i]));
    return NULL;
}

static const struct shell_scope *innermost_loop(const struct shell *shell)
{
    return shell->scope && shell->scope->is_loop ? shell->scope : NULL;
}

static struct error *run_loop_jump(struct shell *shell, const struct invocation *call)
{
    if (!innermost_loop(shell))
        return error_of_kind(ERROR_USAGE, "%s belongs in a loop", call->command->name);
    shell->jump = strcmp(call->command->name, "loop_break") == 0 ? JUMP_BREAK : JUMP_CONTINUE;
    return NULL;
}

bool blocks_take_jump(struct shell *shell, const struct statement *statement)
{
    bool breaks = slice_is(statement->name, "break");

    if (!innermost_loop(shell) || !innermost_loop(shell)->is_ksh || statement->arguments.length ||
        !(breaks || slice_is(statement->name, "continue")))
        return false;
    shell->jump = breaks ? JUMP_BREAK : JUMP_CONTINUE;
    return true;
}

/* An integer becomes a variable of expressions, which `let` and conditions can then change. */
struct error *shell_assign(struct shell *shell, const char *name, const char *value)
{
    int64_t number = strtoll(value ?: "", NULL, 10);
    AUTO_FREE char *spelled = string_format("%" PRId64, number);
    bool is_integer = value && strcmp(spelled, value) == 0;

    TRY(shell->hooks.set_integer(shell->context, name, is_integer ? &number : NULL));
    definition_set(&shell->texts, name, is_integer ? NULL : value);
    return NULL;
}

struct error *blocks_run_assignment(struct shell *shell, const struct statement *statement)
{
    AUTO_FREE char *name = string_copy_part(statement->name.start, statement->name.length);
    AUTO_BUFFER struct buffer text = {0};
    AUTO_WORDS struct words words = {0};

    TRY(substitution_append(shell, statement->arguments.start + 1, statement->arguments.length - 1,
                            SUBSTITUTE_WORDS, &text));
    words_split(&words, shell, buffer_string(&text), 0);

    AUTO_FREE char *value = words_join(words.count, words.items);
    if (shell->is_typed && !shell->running_count &&
        shell->hooks.is_expression(shell->context, name))
        terminal_note("this sets $%s; `assign %s = ...` changes the program's variable", name,
                      name);
    return shell_assign(shell, name, value);
}

static struct error *run_let(struct shell *shell, const struct invocation *call)
{
    size_t length = strlen(call->text), own = text_unnested_length(call->text, ")");
    bool is_quoted =
        length > 1 && strchr("\"'", *call->text) && call->text[length - 1] == *call->text;
    AUTO_FREE char *text =
        is_quoted
            ? string_copy_part(call->text + 1, length - 2)
            : string_copy_part(call->text, strcmp(call->text + own, "))") == 0 ? own : length);
    AUTO_FREE char *expression = substitution_arithmetic(shell, text);

    return shell->hooks.evaluate(shell->context, expression, NULL);
}

const struct command block_commands[] = {
    {
        .name = "if",
        .arguments = "TEST; then COMMAND...; [elif TEST; then ...;] [else ...;] fi\n"
                     "TEST; COMMAND...; [else; ...;] end",
        .summary = "Run commands if a test holds",
        .help = "A newline serves as well as ;. A test is an expression, or one of ksh's forms:\n"
                "  [ A -eq|-ne|-lt|-le|-gt|-ge B ]    [ A =|!= B ]    [ -n|-z|-e|-f|-d|-s A ]\n"
                "  [[ A == PATTERN ]]    (( ARITHMETIC ))    FUNCTION [ARGUMENT...]\n"
                "In a word, $[EXPRESSION] stands for the value.",
        .example = "if count > 3; then where; else cont; fi",
        .flags = COMMAND_RAW | COMMAND_BLOCK | COMMAND_CONTROL,
        .run = run_if,
    },
    {
        .name = "while",
        .arguments = "TEST; do COMMAND...; done\nTEST; COMMAND...; end",
        .summary = "Run commands for as long as a test holds",
        .help =
            "An error or Ctrl-C ends it. Between do and done, a bare break or continue is ksh's.",
        .example = "while $node; do print $node->name; set $node = $node->next; done",
        .flags = COMMAND_RAW | COMMAND_BLOCK | COMMAND_CONTROL,
        .run = run_while,
    },
    {
        .name = "for",
        .arguments = "NAME in WORD...; do COMMAND...; done\n"
                     "((START; TEST; STEP)); do COMMAND...; done",
        .summary = "Run commands for each of some words or numbers",
        .help = "The word {1..5} stands for those numbers.",
        .example = "for f in parse emit; do stop in $f; done\n"
                   "for ((i = 0; i < 3; i++)); do print rows[$i]; done",
        .flags = COMMAND_BLOCK | COMMAND_CONTROL,
        .run = run_for,
    },
    {
        .name = "loop_break",
        .summary = "Leave the innermost loop",
        .example = "while 1; next; if i == 9; loop_break; end; end",
        .flags = COMMAND_NO_ARGUMENTS,
        .run = run_loop_jump,
    },
    {
        .name = "loop_continue",
        .summary = "Go on with the next turn of the innermost loop",
        .example = "while $i++ < 9; if $i % 2; loop_continue; end; print $i; end",
        .flags = COMMAND_NO_ARGUMENTS,
        .run = run_loop_jump,
    },
    {
        .name = "let",
        .synonyms = "((",
        .arguments = "ARITHMETIC",
        .summary = "Calculate with variables, whose names need no $ here",
        .help = "NAME=WORD also sets a variable. Neither changes a variable of the program.",
        .example = "hits=0; when in parse { let hits++; }",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_let,
    },
    {0},
};
