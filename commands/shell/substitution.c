#include "commands/shell/substitution.h"

#include "commands/shell/shell_state.h"
#include "common/text.h"

#include <ctype.h>

enum { DEEPEST_EXPRESSIONS = 16 };

struct substituter {
    struct shell *shell;
    unsigned flags, depth;
    const char *at;
    char quote; /* that `at` is inside of, or 0 */
    struct buffer *out;
};

static struct error *substitute(struct substituter substituter);

static size_t name_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

/* A value may come from the target, so it must not be able to end the command. */
static struct error *put_value(struct substituter *substituter, const char *value)
{
    bool is_word = substituter->flags & SUBSTITUTE_WORDS;
    const char *special = !substituter->quote ? (is_word ? "\"'\\$`;#<>|&(){}~*?[" : "")
                          : is_word           ? "\"\\$`"
                                              : "\"\\";

    if (!is_word && strpbrk(value, substituter->quote ? "\n" : ";\n{}"))
        return error_of_kind(ERROR_USAGE, "\"%s\" cannot be put into an expression or a body",
                             value);
    for (; *value; value++) {
        if (strchr(special, *value))
            buffer_append_char(substituter->out, '\\');
        buffer_append_char(substituter->out, *value == '\n' && !substituter->quote ? ' ' : *value);
    }
    return NULL;
}

/* gdb's $argc and $argN, which stand for the text that was typed. */
static struct error *take_gdb_argument(struct substituter *substituter,
                                       const struct shell_scope *function, bool *is_taken)
{
    const char *name = substituter->at + 1;
    size_t length = name_length(name);

    if (!text_starts_with(name, "arg") || length == 3)
        return NULL;
    if (length == 4 && name[3] == 'c') {
        buffer_format(substituter->out, "%d", function->argument_count);
    } else if (strspn(name + 3, "0123456789") != length - 3) {
        return NULL;
    } else if (strtoul(name + 3, NULL, 10) < (unsigned)function->argument_count) {
        buffer_append_string(substituter->out, function->arguments[strtoul(name + 3, NULL, 10)]);
    } else {
        return error_of_kind(ERROR_USAGE, "$%.*s is missing: %s was given %d argument%s",
                             (int)length, name, function->name, function->argument_count,
                             function->argument_count == 1 ? "" : "s");
    }
    substituter->at = name + length;
    *is_taken = true;
    return NULL;
}

static struct error *put_all_arguments(struct substituter *substituter,
                                       const struct shell_scope *function, bool keeps_apart)
{
    keeps_apart &= substituter->quote && (substituter->flags & SUBSTITUTE_WORDS);
    for (int i = 0; i < function->argument_count; i++) {
        buffer_append_string(substituter->out, i == 0 ? "" : keeps_apart ? "\" \"" : " ");
        TRY(put_value(substituter, function->arguments[i]));
    }
    return NULL;
}

/* The text of an argument of a ksh function, or of the variable of a `for`; or NULL. */
static char *scope_value(const struct shell *shell, const char *name)
{
    const struct shell_scope *function = shell_function_scope(shell);

    for (const struct shell_scope *scope = shell->scope; scope; scope = scope->outer)
        if (scope->value && strcmp(scope->name, name) == 0)
            return string_copy(scope->value);
    if (!function || !function->is_ksh)
        return NULL;
    if (strcmp(name, "#") == 0)
        return string_format("%d", function->argument_count);
    if (!text_is_number(name))
        return NULL;

    unsigned long number = strtoul(name, NULL, 10);
    return string_copy(number == 0 ? function->name
                       : number <= (unsigned)function->argument_count
                           ? function->arguments[number - 1]
                           : "");
}

static char *variable_value(const struct substituter *substituter, const char *name, bool is_braced)
{
    const struct shell *shell = substituter->shell;
    char *value = scope_value(shell, name);

    if (value || (substituter->flags & SUBSTITUTE_ONLY_SCOPE) || !syntax_is_identifier(name))
        return value;
    if (definition_get(shell->texts, name))
        return string_copy(definition_get(shell->texts, name));
    if ((substituter->flags & SUBSTITUTE_WORDS) || is_braced)
        value = shell->hooks.variable(shell->context, name);

    const char *other = shell_variable(shell, name) ?: getenv(name);
    if (!value && other && is_braced && !(substituter->flags & SUBSTITUTE_WORDS))
        return string_copy(other);
    return !value && !other && (substituter->flags & SUBSTITUTE_UNSET) ? string_copy("") : value;
}

static struct error *take_variable(struct substituter *substituter, bool *is_taken)
{
    bool is_braced = substituter->at[1] == '{';
    const char *start = substituter->at + 1 + is_braced;
    size_t length = *start == '#' ? 1 : name_length(start);

    if (is_braced && start[length] != '}')
        return NULL;

    AUTO_FREE char *name = string_copy_part(start, length);
    AUTO_FREE char *value = variable_value(substituter, name, is_braced);
    if (!value)
        return NULL;
    *is_taken = true;
    substituter->at = start + length + is_braced;
    return put_value(substituter, value);
}

static struct error *take_expression(struct substituter *substituter, bool *is_taken)
{
    struct shell *shell = substituter->shell;
    bool is_arithmetic = substituter->at[1] == '(';
    const char *start = substituter->at + 2 + is_arithmetic;
    size_t length = text_unnested_length(start, is_arithmetic ? ")" : "]");
    AUTO_FREE char *typed = string_copy_part(start, length);
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *value = NULL;

    if (!text_starts_with(start + length, is_arithmetic ? "))" : "]"))
        return error_of_kind(ERROR_USAGE, "unmatched %s", is_arithmetic ? "$((" : "$[");
    if (substituter->depth == DEEPEST_EXPRESSIONS)
        return error_of_kind(ERROR_USAGE, "$(( nests more than %d deep", DEEPEST_EXPRESSIONS);
    TRY(substitute((struct substituter){shell, 0, substituter->depth + 1, typed, 0, &text}));

    AUTO_FREE char *expression =
        is_arithmetic ? substitution_arithmetic(shell, buffer_string(&text)) : buffer_take(&text);
    TRY(shell->hooks.evaluate(shell->context, expression, &value));
    *is_taken = true;
    substituter->at = start + length + 1 + is_arithmetic;
    return put_value(substituter, value);
}

/* In an expression, `$[0]` is an element of the last value and `$$1` is the value before that. */
static struct error *take_dollar(struct substituter *substituter, bool *is_taken)
{
    const struct shell_scope *function = shell_function_scope(substituter->shell);
    const char *at = substituter->at;
    unsigned flags = substituter->flags;

    if (function && !function->is_ksh)
        TRY(take_gdb_argument(substituter, function, is_taken));
    if (*is_taken || substituter->quote == '\'')
        return NULL;
    if (function && function->is_ksh && (at[1] == '@' || at[1] == '*')) {
        *is_taken = true;
        substituter->at += 2;
        return put_all_arguments(substituter, function, at[1] == '@');
    }
    if (!(flags & (SUBSTITUTE_ONLY_SCOPE | SUBSTITUTE_NO_EXPRESSIONS)) &&
        (text_starts_with(at, "$((") || (at[1] == '[' && (flags & SUBSTITUTE_WORDS))))
        return take_expression(substituter, is_taken);
    return take_variable(substituter, is_taken);
}

static bool is_empty_argument_list(const struct substituter *substituter)
{
    const struct shell_scope *function = shell_function_scope(substituter->shell);

    return !substituter->quote && text_starts_with(substituter->at, "\"$@\"") && function &&
           function->is_ksh && function->argument_count == 0;
}

static struct error *substitute(struct substituter substituter)
{
    while (*substituter.at) {
        const char *at = substituter.at;
        bool is_taken = is_empty_argument_list(&substituter);

        if (is_taken)
            substituter.at += strlen("\"$@\"");
        else if (*at == '$' && at[1] != '$')
            TRY(take_dollar(&substituter, &is_taken));
        if (substituter.out->size > SYNTAX_LONGEST_STATEMENT)
            return error_format("with its variables, the command is longer than %d KB",
                                SYNTAX_LONGEST_STATEMENT / 1024);
        if (is_taken)
            continue;

        bool is_word = substituter.flags & SUBSTITUTE_WORDS;
        bool is_pair = (*at == '$' && at[1] == '$') ||
                       (*at == '\\' && at[1] && !(is_word && substituter.quote == '\''));
        if (substituter.quote ? *at == substituter.quote || (*at == '\n' && !is_word)
                              : *at == '"' || *at == '\'')
            substituter.quote = substituter.quote ? 0 : *at;
        buffer_append(substituter.out, at, 1 + is_pair);
        substituter.at += 1 + is_pair;
    }
    return NULL;
}

struct error *substitution_append(struct shell *shell, const char *text, size_t length,
                                  unsigned flags, struct buffer *out)
{
    if (!(shell->flags & SHELL_SCRIPTING) || !memchr(text, '$', length)) {
        buffer_append(out, text, length);
        return NULL;
    }

    AUTO_FREE char *copy = string_copy_part(text, length);
    return substitute((struct substituter){shell, flags, .at = copy, .out = out});
}

/* Whether the name from `start` to `end` is the operand of an assignment, ++ or --. */
static bool is_assigned(const char *text, const char *start, const char *end)
{
    const char *after = end + strspn(end, " \t");
    size_t signs = text_starts_with(after, "<<") || text_starts_with(after, ">>") ? 2
                   : *after && strchr("+-*/%&|^", *after)                         ? 1
                                                                                  : 0;

    while (start > text && isblank((unsigned char)start[-1]))
        start--;
    return (after[signs] == '=' && after[signs + 1] != '=') || text_starts_with(after, "++") ||
           text_starts_with(after, "--") ||
           (start - text >= 2 && start[-1] == start[-2] && strchr("+-", start[-1]));
}

char *substitution_arithmetic(struct shell *shell, const char *text)
{
    struct buffer out = {0};

    for (const char *at = text; *at;) {
        bool is_quoted = *at == '"' || *at == '\'';
        size_t length = is_quoted ? text_unnested_length(at, " ,)") : name_length(at) ?: 1;
        AUTO_FREE char *name = string_copy_part(at, length);
        bool is_bare = syntax_is_identifier(name) && (at == text || !strchr("$.:`", at[-1])) &&
                       !(at - text >= 2 && text_starts_with(at - 2, "->"));
        AUTO_FREE char *value = is_bare ? shell->hooks.variable(shell->context, name) : NULL;
        bool assigns = is_bare && is_assigned(text, at, at + length);

        if (assigns)
            definition_set(&shell->texts, name, NULL);
        buffer_format(&out, "%s%s", value || assigns ? "$" : "", name);
        at += length;
    }
    return buffer_take(&out);
}
