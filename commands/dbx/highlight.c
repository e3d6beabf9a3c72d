#include "commands/dbx/highlight.h"

#include "commands/shell/terminal.h"
#include "common/text.h"

#include <ctype.h>
#include <string.h>

struct styled_token {
    size_t length;
    enum terminal_style style;
};

static bool is_listed(const char *list, const char *word, size_t length)
{
    for (const char *at = list; length && (at = memmem(at, strlen(at), word, length)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

bool highlight_knows_language(const char *path)
{
    const char *dot = strrchr(basename(path), '.');

    return !dot || is_listed(" c h cc cpp cxx C hh hpp hxx tcc inc inl def y l cu rs go ", dot + 1,
                             strlen(dot + 1));
}

static size_t word_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] & 0x80)
        length++;
    return length;
}

/* 0 if the quote is not closed. A single quote may also start a lifetime of Rust. */
static size_t quoted_length(const char *text)
{
    size_t length = 1;

    if (*text != '"' && *text != '\'')
        return 0;
    while (text[length] && text[length] != *text && text[length] != '\n')
        length += 1 + (text[length] == '\\' && text[length + 1]);
    return text[length] == *text && (*text == '"' || length == 2 || text[1] == '\\') ? length + 1
                                                                                     : 0;
}

static struct styled_token next_source_token(const char *text, bool *is_in_comment)
{
    static const char keywords[] =
        " break case catch class const constexpr continue default delete do else enum extern fn "
        "for "
        "func goto if impl inline let loop match namespace new return sizeof static struct switch "
        "template throw try typedef typename union using virtual volatile while ";
    size_t length = word_length(text);

    if (*is_in_comment || text_starts_with(text, "/*")) {
        const char *end = strstr(text + (*is_in_comment ? 0 : 2), "*/");

        *is_in_comment = !end;
        return (struct styled_token){end ? (size_t)(end + 2 - text) : strlen(text), TERMINAL_DIM};
    }
    if (text_starts_with(text, "//"))
        return (struct styled_token){strlen(text), TERMINAL_DIM};
    if (quoted_length(text))
        return (struct styled_token){quoted_length(text), TERMINAL_GREEN};
    return (struct styled_token){length ?: 1, is_listed(keywords, text, length) ? TERMINAL_MAGENTA
                                                                                : TERMINAL_PLAIN};
}

bool highlight_skip_source(const char *text, bool is_in_comment)
{
    if (!strchr(text, '/'))
        return is_in_comment;
    while (*text)
        text += next_source_token(text, &is_in_comment).length;
    return is_in_comment;
}

bool highlight_is_in_comment(const struct source_file *source, int line)
{
    /* Few comments are longer, and a stop in a huge file must not read all of it. */
    enum { LINES_SEARCHED = 500 };
    bool is_in_comment = false;

    for (int earlier = MAX(line - LINES_SEARCHED, 1); earlier < line; earlier++)
        is_in_comment = highlight_skip_source(source->lines[earlier - 1], is_in_comment);
    return is_in_comment;
}

void highlight_print_source(const char *text, bool is_in_comment)
{
    for (struct styled_token token; *text; text += token.length) {
        token = next_source_token(text, &is_in_comment);
        terminal_print_styled(stdout, token.style, "%.*s", (int)token.length, text);
    }
}

static struct styled_token next_value_token(const char *text)
{
    size_t length = word_length(text);

    if (quoted_length(text))
        return (struct styled_token){quoted_length(text), TERMINAL_GREEN};
    if (text_starts_with(text, "{...}"))
        return (struct styled_token){strlen("{...}"), TERMINAL_DIM};
    if (text_starts_with(text, "<optimized out") || text_starts_with(text, "<cannot ") ||
        text_starts_with(text, "<repeats "))
        return (struct styled_token){MIN(strcspn(text, ">") + 1, strlen(text)), TERMINAL_DIM};
    return (struct styled_token){length ?: 1, length && text_starts_with(text + length, " = ")
                                                  ? TERMINAL_CYAN
                                                  : TERMINAL_PLAIN};
}

void highlight_print_value(const char *text)
{
    if (!terminal_is_capable(stdout)) {
        terminal_print(stdout, "%s", text);
        return;
    }
    for (struct styled_token token; *text; text += token.length) {
        token = next_value_token(text);
        terminal_print_styled(stdout, token.style, "%.*s", (int)token.length, text);
    }
}
