/* The test of an `if` or a `while`: an expression, or one of ksh's forms. */
#include "commands/shell/shell_state.h"
#include "commands/shell/substitution.h"
#include "common/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

enum { DEEPEST_BRACKETS = 32 };

/* The words of `[ ... ]`, `[[ ... ]]` or `test ...`, and of several joined by && and ||. */
struct test_parser {
    char **word;
    unsigned depth;
    bool matches_patterns;
};

static bool take_word(struct test_parser *parser, const char *word)
{
    bool is_next = *parser->word && strcmp(*parser->word, word) == 0;

    parser->word += is_next;
    return is_next;
}

static struct error *parse_integer(const char *word, long long *result)
{
    char *end;

    errno = 0;
    *result = strtoll(word, &end, strchr(word, 'x') ? 16 : 10);
    if (!*word || *end || errno)
        return error_of_kind(ERROR_USAGE,
                             "\"%s\" is not an integer; $[EXPRESSION] gives a value of the program",
                             word);
    return NULL;
}

/* Leaves `*is_known` false if the second word is no comparison. */
static struct error *compare(const struct test_parser *parser, bool *is_known, bool *result)
{
    static const struct {
        const char *name;
        bool when_less, when_equal, when_greater;
    } comparisons[] = {{"-eq", 0, 1, 0}, {"-ne", 1, 0, 1}, {"-lt", 1, 0, 0},
                       {"-le", 1, 1, 0}, {"-gt", 0, 0, 1}, {"-ge", 0, 1, 1},
                       {"=", 0, 1, 0},   {"==", 0, 1, 0},  {"!=", 1, 0, 1}};
    char **word = parser->word;

    for (size_t i = 0; word[1] && word[2] && i < COUNT_OF(comparisons); i++) {
        long long left = 0, right = 0;

        if (strcmp(word[1], comparisons[i].name) != 0)
            continue;
        if (*word[1] == '-')
            TRY(parse_integer(word[0], &left) ?: parse_integer(word[2], &right));
        else
            left = strcmp(word[0], word[2]) != 0 &&
                   !(parser->matches_patterns && fnmatch(word[2], word[0], 0) == 0);
        *result = left < right    ? comparisons[i].when_less
                  : left == right ? comparisons[i].when_equal
                                  : comparisons[i].when_greater;
        *is_known = true;
    }
    return NULL;
}

static bool test_one_word(char letter, const char *word)
{
    struct stat status;

    if (letter == 'n' || letter == 'z')
        return (*word == '\0') == (letter == 'z');
    return stat(word, &status) == 0 && (letter == 'f'   ? S_ISREG(status.st_mode)
                                        : letter == 'd' ? S_ISDIR(status.st_mode)
                                                        : letter == 'e' || status.st_size > 0);
}

static struct error *bad_test(const char *word)
{
    return error_of_kind(ERROR_USAGE, "the test cannot be read at %s; `help if` has its forms",
                         word ?: "its end");
}

static struct error *parse_alternatives(struct test_parser *parser, bool *result);

static struct error *parse_simple(struct test_parser *parser, bool *result)
{
    const char *first = *parser->word;
    bool is_known = false;

    if (!first || parser->depth > DEEPEST_BRACKETS)
        return bad_test(first);
    TRY(compare(parser, &is_known, result));
    if (is_known) {
        parser->word += 3;
    } else if (take_word(parser, "[") || take_word(parser, "[[")) {
        parser->matches_patterns = first[1];
        parser->depth++;
        TRY(parse_alternatives(parser, result));
        parser->depth--;
        return take_word(parser, first[1] ? "]]" : "]") ? NULL : bad_test(*parser->word);
    } else if (strlen(first) == 2 && *first == '-' && strchr("nzefds", first[1]) &&
               parser->word[1]) {
        bool has_operand = *parser->word[1] != ']';

        *result = test_one_word(first[1], has_operand ? parser->word[1] : "");
        parser->word += 1 + has_operand;
    } else {
        *result = *first && *first != ']';
        parser->word += *first != ']';
    }
    return NULL;
}

static struct error *parse_negated(struct test_parser *parser, bool *result)
{
    bool negates = false;

    if (!parser->depth)
        take_word(parser, "test");
    while (take_word(parser, "!"))
        negates = !negates;
    TRY(parse_simple(parser, result));
    *result ^= negates;
    return NULL;
}

/* As in the shell, && and || have the same precedence between brackets, but not inside them. */
static struct error *parse_alternatives(struct test_parser *parser, bool *result)
{
    bool earlier = false, next = false;

    TRY(parse_negated(parser, result));
    for (;;) {
        bool is_and = take_word(parser, "-a") || take_word(parser, "&&");

        if (!is_and && !take_word(parser, "-o") && !take_word(parser, "||"))
            break;
        bool binds_weaker = parser->depth > 0 || *parser->word[-1] == '-';
        TRY(parse_negated(parser, &next));
        earlier |= !is_and && binds_weaker && *result;
        *result = is_and ? *result && next : *result || next;
    }
    *result |= earlier;
    return NULL;
}

static struct error *test_words(struct shell *shell, const char *text, bool *is_true)
{
    AUTO_BUFFER struct buffer substituted = {0};
    AUTO_WORDS struct words words = {0};

    TRY(substitution_append(shell, text, strlen(text), SUBSTITUTE_WORDS | SUBSTITUTE_UNSET,
                            &substituted));
    words_split(&words, shell, buffer_string(&substituted), 0);

    struct test_parser parser = {.word = words.items};
    TRY(parse_alternatives(&parser, is_true));
    return *parser.word ? bad_test(*parser.word) : NULL;
}

/* Whether `text` is `open`, something in balanced brackets, and `close`. */
static bool is_enclosed(const char *text, const char *open, const char *close)
{
    const char *inside = text + strlen(open);

    return text_starts_with(text, open) &&
           strcmp(inside + text_unnested_length(inside, close), close) == 0;
}

/* `test` may also be a variable of the program, as in `test == 1` or `test - 1`. */
static bool is_word_test(const char *text)
{
    const char *rest = text + strlen("test ");

    return *text == '[' || (text_starts_with(text, "test ") &&
                            (strchr("$\"", *rest) || syntax_name_length(rest) > (*rest == '-')) &&
                            !strchr("!=<>&|+*/%^?", *rest));
}

struct error *shell_test(struct shell *shell, const char *text, bool *is_true)
{
    bool is_negated = text_starts_with(text, "! ");
    const char *rest = is_negated ? text + 1 + strspn(text + 1, " ") : text;
    const struct user_function *function =
        user_function_find(shell, (struct slice){rest, syntax_name_length(rest)});
    AUTO_BUFFER struct buffer expression = {0};

    *is_true = true;
    if (strcmp(text, ":") == 0)
        return NULL;
    if (is_word_test(rest))
        return test_words(shell, text, is_true);
    if (function && function->is_ksh) {
        TRY(shell_run_in_scope(shell, rest));
        *is_true = (shell->function_status == 0) != is_negated;
        return NULL;
    }

    size_t skipped = is_enclosed(text, "$[", "]") ? 2 : 0;
    TRY(substitution_append(shell, text + skipped, strlen(text) - skipped - skipped / 2, 0,
                            &expression));

    AUTO_FREE char *whole = is_enclosed(text, "((", "))")
                                ? substitution_arithmetic(shell, expression.bytes)
                                : buffer_take(&expression);
    return shell->hooks.test(shell->context, whole, is_true);
}
