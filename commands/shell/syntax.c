#include "commands/shell/syntax.h"

#include <ctype.h>
#include <string.h>

#include "commands/shell/command.h"
#include "common/text.h"

struct scanner {
    const struct syntax_rules *rules;
    const char *at;
    char unclosed;
};

size_t syntax_name_length(const char *text)
{
    size_t length = 0;

    if (*text == '!')
        return 1;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '-')
        length++;
    if (length > 0 && (unsigned char)text[length] < 0x80)
        return length;
    while (text[length] && !strchr(";\n", text[length]) && !text_blank_length(text + length))
        length++;
    return length;
}

/* Skips blanks and escaped line ends. An escaped line end that ends the text is not skipped, since
 * the statement continues in a line that has not been read yet. */
static const char *skip_blanks(const char *at)
{
    for (;;) {
        size_t length = text_blank_length(at);

        if (at[0] == '\\' && at[1] == '\n' && at[2])
            length = 2;
        if (length == 0)
            return at;
        at += length;
    }
}

static const char *skip_to_statement(const char *at)
{
    for (;;) {
        at = skip_blanks(at);
        if (*at == '#')
            at = strchrnul(at, '\n');
        if (*at != ';' && *at != '\n')
            return at;
        at++;
    }
}

static struct error *skip_quoted(struct scanner *scanner, bool as_in_c)
{
    char quote = *scanner->at++;

    for (; *scanner->at != quote; scanner->at++) {
        if (as_in_c && (*scanner->at == '\n' || *scanner->at == '\0'))
            return error_of_kind(ERROR_USAGE, "unmatched %c; close the quote on the same line",
                                 quote);
        if (*scanner->at == '\0') {
            scanner->unclosed = quote;
            return NULL;
        }
        if (*scanner->at == '\\' && (as_in_c || quote == '"') && scanner->at[1])
            scanner->at++;
    }
    scanner->at++;
    return NULL;
}

static bool ends_arguments(char character, unsigned flags, unsigned depth)
{
    return character == '\0' || character == ';' || character == '\n' ||
           (character == '{' && (flags & COMMAND_BODY)) || (character == '}' && depth > 0);
}

/* Advances over one quoted string, `${name}`, escape or plain character. */
static struct error *skip_element(struct scanner *scanner, unsigned flags)
{
    const char *at = scanner->at;

    if (*at == '"' || *at == '\'')
        return skip_quoted(scanner, flags & COMMAND_RAW);
    if (at[0] == '\\' && at[1] == '\n' && at[2] == '\0')
        scanner->unclosed = '\\';
    if (at[0] == '$' && at[1] == '{' && at[strcspn(at, "};\n")] == '}')
        scanner->at = strchr(at, '}');
    else if (at[0] == '\\' && at[1])
        scanner->at++;
    scanner->at++;
    return NULL;
}

static struct error *scan_arguments(struct scanner *scanner, unsigned flags, unsigned depth,
                                    struct slice *arguments)
{
    *arguments = (struct slice){skip_blanks(scanner->at), 0};
    for (;;) {
        const char *after_blanks = skip_blanks(scanner->at);
        bool starts_word = after_blanks != scanner->at;

        scanner->at = after_blanks;
        if (*scanner->at == '#' && starts_word)
            scanner->at = strchrnul(scanner->at, '\n');
        if (ends_arguments(*scanner->at, flags, depth))
            return NULL;
        TRY(skip_element(scanner, flags));
        arguments->length = scanner->at - arguments->start;
    }
}

static struct error *scan_statement(struct scanner *scanner, unsigned depth,
                                    struct statement *statement);

static struct error *scan_body(struct scanner *scanner, unsigned depth, struct slice *body)
{
    if (depth > SYNTAX_DEEPEST_BRACES)
        return error_of_kind(ERROR_USAGE, "braces nest more than %d deep", SYNTAX_DEEPEST_BRACES);

    body->start = ++scanner->at;
    for (;;) {
        struct statement inner;

        scanner->at = skip_to_statement(scanner->at);
        if (*scanner->at == '}')
            break;
        if (*scanner->at == '\0') {
            scanner->unclosed = scanner->unclosed ?: '{';
            return NULL;
        }
        TRY(scan_statement(scanner, depth, &inner));
    }
    body->length = scanner->at++ - body->start;
    return NULL;
}

static struct error *scan_statement(struct scanner *scanner, unsigned depth,
                                    struct statement *statement)
{
    *statement = (struct statement){.name = {scanner->at, syntax_name_length(scanner->at)}};
    scanner->at += statement->name.length;
    statement->after_name.start = scanner->at;

    unsigned flags = scanner->rules->flags_of(scanner->rules->context, statement->name);
    TRY(scan_arguments(scanner, flags, depth, &statement->arguments));
    if (*scanner->at == '{') {
        struct slice after;

        TRY(scan_body(scanner, depth + 1, &statement->body));
        TRY(scan_arguments(scanner, 0, depth, &after));
        if (after.length > 0)
            return error_format(
                "unexpected text after }; put options before {, and ; between commands");
    }
    statement->after_name.length = scanner->at - statement->after_name.start;
    return NULL;
}

static bool has_too_many_lines(const char *start, const char *end)
{
    size_t lines = 0;
    for (const char *at = start; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        lines++;
    return lines >= SYNTAX_MOST_LINES;
}

struct error *syntax_scan(const struct syntax_rules *rules, const char *text,
                          struct statement *statement)
{
    struct scanner scanner = {rules, skip_to_statement(text), 0};

    TRY(scan_statement(&scanner, 0, statement));
    if (scanner.at - statement->name.start > SYNTAX_LONGEST_STATEMENT)
        return error_of_kind(ERROR_USAGE,
                             "the command is longer than %d KB; is a quote or a brace left open?",
                             SYNTAX_LONGEST_STATEMENT / 1024);
    if (has_too_many_lines(statement->name.start, scanner.at))
        return error_of_kind(ERROR_USAGE,
                             "the command has more than %d lines; is a quote or a brace left open?",
                             SYNTAX_MOST_LINES);
    statement->next = scanner.at;
    statement->unclosed = scanner.unclosed;
    return NULL;
}
