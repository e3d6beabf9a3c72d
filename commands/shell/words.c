#include "commands/shell/words.h"

#include "commands/shell/shell.h"
#include "common/text.h"

#include <ctype.h>
#include <glob.h>
#include <string.h>

struct splitter {
    const struct shell *shell;
    struct words *words;
    const char *at;
    bool for_program;

    /* The word being built. */
    bool started;
    bool has_wildcard;
    struct buffer text;
    struct buffer pattern; /* `text` with its quoted characters escaped, for glob */
};

void words_add(struct words *words, const char *word)
{
    if (words->count + 2 > words->capacity) {
        words->capacity = 2 * words->capacity + 8;
        words->items = memory_resize(words->items, words->capacity, sizeof *words->items);
        words->is_operator = memory_resize(words->is_operator, words->capacity, sizeof(bool));
    }
    words->is_operator[words->count] = false;
    words->items[words->count++] = string_copy(word);
    words->items[words->count] = NULL;
}

void words_deinit(struct words *words)
{
    for (int i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
    free(words->is_operator);
    *words = (struct words){0};
}

static void put_character(struct splitter *splitter, char character, bool quoted)
{
    if (strchr("*?[\\", character)) {
        if (quoted)
            buffer_append(&splitter->pattern, "\\", 1);
        else
            splitter->has_wildcard = true;
    }
    buffer_append(&splitter->text, &character, 1);
    buffer_append(&splitter->pattern, &character, 1);
    splitter->started = true;
}

static bool add_matching_files(struct words *words, const char *pattern)
{
    glob_t found;

    if (glob(pattern, 0, NULL, &found) != 0)
        return false;
    for (size_t i = 0; i < found.gl_pathc; i++)
        words_add(words, found.gl_pathv[i]);
    globfree(&found);
    return true;
}

static void finish_word(struct splitter *splitter)
{
    bool expanded = splitter->for_program && splitter->has_wildcard &&
                    add_matching_files(splitter->words, buffer_string(&splitter->pattern));

    if (splitter->started && !expanded)
        words_add(splitter->words, buffer_string(&splitter->text));
    buffer_truncate(&splitter->text, 0);
    buffer_truncate(&splitter->pattern, 0);
    splitter->started = splitter->has_wildcard = false;
}

/* The value of the `$name` or `${name}` at *at, which is advanced past it. */
static const char *take_variable(const struct shell *shell, const char **at)
{
    bool braced = (*at)[1] == '{';
    const char *start = *at + 1 + braced;
    const char *end = start;

    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    if (braced && *end != '}')
        return NULL;

    AUTO_FREE char *name = string_copy_part(start, end - start);
    const char *value = shell_variable(shell, name) ?: getenv(name);
    if (value)
        *at = end + braced;
    return value;
}

static bool expand_variable(struct splitter *splitter, bool quoted)
{
    const char *value = *splitter->at == '$' ? take_variable(splitter->shell, &splitter->at) : NULL;

    if (!value)
        return false;
    for (; *value; value++) {
        if (!quoted && isspace((unsigned char)*value))
            finish_word(splitter);
        else
            put_character(splitter, *value, true);
    }
    return true;
}

static bool expand_home(struct splitter *splitter)
{
    const char *at = splitter->at;
    const char *home = getenv("HOME");

    if (splitter->started || *at != '~' || !home || !strchr("/ \t", at[1]))
        return false;
    while (*home)
        put_character(splitter, *home++, true);
    splitter->at++;
    return true;
}

static bool take_operator(struct splitter *splitter)
{
    static const char *const operators[] = {"2>&1", "2>>", "2>", "1>&2", "1>>", "1>", "&>",
                                            ">&2",  ">>",  ">",  "<",    "|",   "&"};

    for (size_t i = 0; splitter->for_program && i < COUNT_OF(operators); i++) {
        size_t length = strlen(operators[i]);

        if (strncmp(splitter->at, operators[i], length) != 0 ||
            (splitter->started && isdigit((unsigned char)operators[i][0])))
            continue;
        finish_word(splitter);
        words_add(splitter->words, operators[i]);
        splitter->words->is_operator[splitter->words->count - 1] = true;
        splitter->at += length;
        return true;
    }
    return false;
}

static void take_escape(struct splitter *splitter)
{
    if (splitter->at[1] != '\n')
        put_character(splitter, splitter->at[1], true);
    splitter->at += 2;
}

static void take_quoted(struct splitter *splitter)
{
    char quote = *splitter->at++;

    splitter->started = true;
    while (*splitter->at && *splitter->at != quote) {
        const char *at = splitter->at;

        if (quote == '"' && at[0] == '\\' && at[1] && strchr("\"\\$`\n", at[1]))
            take_escape(splitter);
        else if (quote == '\'' || !expand_variable(splitter, true))
            put_character(splitter, *splitter->at++, true);
    }
    if (*splitter->at)
        splitter->at++;
}

void words_split(struct words *words, const struct shell *shell, const char *text, unsigned flags)
{
    struct splitter splitter = {
        .shell = shell, .words = words, .at = text, .for_program = flags & COMMAND_PROGRAM_WORDS};

    while (*splitter.at) {
        size_t blank = text_blank_length(splitter.at);

        if (blank > 0) {
            finish_word(&splitter);
            splitter.at += blank;
        } else if (*splitter.at == '"' || *splitter.at == '\'') {
            take_quoted(&splitter);
        } else if (splitter.at[0] == '\\' && splitter.at[1]) {
            take_escape(&splitter);
        } else if (!take_operator(&splitter) && !expand_home(&splitter) &&
                   !expand_variable(&splitter, false)) {
            put_character(&splitter, *splitter.at++, false);
        }
    }
    finish_word(&splitter);
    buffer_deinit(&splitter.text);
    buffer_deinit(&splitter.pattern);
}

/* The length of template arguments, which may hold commas, at `text`. No comparison is followed by
 * `::`, and hardly any by a bracket or nothing. Otherwise 1. */
static size_t angle_bracket_length(const char *text)
{
    int depth = 0;
    for (size_t i = 0; text[i] && !strchr("|=?!\".", text[i]) && text[1] != '<'; i++) {
        depth += (text[i] == '<') - (text[i] == '>');
        if (depth == 0)
            return strchr(":({,", text[i + 1 + strspn(text + i + 1, " ")]) ? i + 1 : 1;
    }
    return 1;
}

static bool names_comma(const char *text, size_t length)
{
    static const char name[] = "::operator,";
    return length + 1 >= strlen(name) && text_starts_with(text + length + 1 - strlen(name), name);
}

/* Up to and with the brace that closes the one at `text`, or to the end. */
static size_t braces_length(const char *text)
{
    size_t length = 1;
    for (size_t depth = 1; depth > 0; length++) {
        length += text_unnested_length(text + length, "{}");
        if (!text[length])
            break;
        depth = text[length] == '{' ? depth + 1 : depth - 1;
    }
    return length;
}

static size_t expression_length(const char *text)
{
    size_t length = text_unnested_length(text, ",<{");
    while (text[length] == '<' || text[length] == '{' || names_comma(text, length)) {
        bool follows_name =
            length > 0 && (isalnum((unsigned char)text[length - 1]) || text[length - 1] == '_');
        length += text[length] == '{'                   ? braces_length(text + length)
                  : follows_name && text[length] == '<' ? angle_bracket_length(text + length)
                                                        : 1;
        length += text_unnested_length(text + length, ",<{");
    }
    return length;
}

void words_split_expressions(struct words *words, const char *text)
{
    do {
        size_t length = expression_length(text);
        AUTO_FREE char *part = string_copy_part(text, length);

        words_add(words, text_trim(part));
        text += length;
    } while (*text++ == ',');
}

/* Reads up to `most` digits of `base`. */
static char take_code(const char **text, int base, const char *digits, size_t most)
{
    AUTO_FREE char *code = string_copy_part(*text, MIN(strspn(*text, digits), most));

    *text += strlen(code);
    return (char)strtoul(code, NULL, base);
}

char *words_unescape(const char *text)
{
    static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
    struct buffer out = {0};

    while (*text) {
        char character = *text++;

        if (character != '\\' || !*text) {
            buffer_append_char(&out, character);
        } else if (*text >= '0' && *text <= '7') {
            buffer_append_char(&out, take_code(&text, 8, "01234567", 3));
        } else if ((character = *text++) == 'x') {
            buffer_append_char(&out, take_code(&text, 16, "0123456789abcdefABCDEF", 2));
        } else if (character != '\n') {
            const char *letter = strchr(letters, character);

            buffer_append_char(&out, letter ? meanings[letter - letters] : character);
        }
    }
    return buffer_take(&out);
}

static bool needs_quotes(const char *word)
{
    for (const char *at = word; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_-+=.,/:@%", *at))
            return true;
    return *word == '\0';
}

static void put_quoted(struct buffer *text, const char *word)
{
    buffer_format(text, "'");
    for (; *word; word++) {
        if (*word == '\'')
            buffer_format(text, "'\\''");
        else
            buffer_append(text, word, 1);
    }
    buffer_format(text, "'");
}

static char *join(int count, char *const *items, bool quote)
{
    struct buffer text = {0};

    for (int i = 0; i < count; i++) {
        if (i > 0)
            buffer_format(&text, " ");
        if (quote && needs_quotes(items[i]))
            put_quoted(&text, items[i]);
        else
            buffer_format(&text, "%s", items[i]);
    }
    return buffer_take(&text);
}

char *words_quote(int count, char *const *items)
{
    return join(count, items, true);
}

char *words_join(int count, char *const *items)
{
    return join(count, items, false);
}
