#include "commands/shell/syntax.h"

#include <ctype.h>
#include <string.h>

#include "commands/shell/command.h"
#include "common/text.h"

struct scanner {
    const struct syntax_rules *rules;
    const char *at;
    char unclosed;
    unsigned block_depth;
};

static bool is_among(struct slice name, const char *const *words)
{
    while (*words && !slice_is(name, *words))
        words++;
    return *words;
}

static bool is_block_end(struct slice name)
{
    return is_among(name, (const char *[]){"end", "fi", "done", NULL});
}

static bool is_block_divider(struct slice name)
{
    return is_among(name, (const char *[]){"then", "do", "else", NULL});
}

bool syntax_is_keyword(struct slice name)
{
    return is_block_end(name) || is_block_divider(name) || slice_is(name, "elif");
}

static size_t identifier_length(const char *text)
{
    size_t length = 0;

    while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
           (length > 0 && isdigit((unsigned char)text[length])))
        length++;
    return length;
}

bool syntax_is_identifier(const char *text)
{
    return *text && !text[identifier_length(text)];
}

static const char *skip_integer(const char *at)
{
    at += *at == '-';
    return isdigit((unsigned char)*at) ? at + strspn(at, "0123456789") : "";
}

size_t syntax_range_length(const char *text)
{
    const char *at = *text == '{' ? skip_integer(text + 1) : "";

    at = text_starts_with(at, "..") ? skip_integer(at + 2) : "";
    return *at == '}' ? (size_t)(at + 1 - text) : 0;
}

/* The length of a message that is written for gdb, up to one of `ends` and without the blanks
 * before that; or 0. It may hold quotes that do not match, if it ends in `\n`. */
static size_t escaped_message_length(const char *text, const char *ends)
{
    const char *end = text;
    bool has_quote = false, is_for_gdb = false, ends_in_newline = false;

    for (const char *at = text; *at && !strchr(ends, *at); at++) {
        if (isblank((unsigned char)*at))
            continue;
        ends_in_newline = text_starts_with(at, "\\n");
        is_for_gdb |= ends_in_newline && !has_quote;
        has_quote |= *at == '"' || *at == '\'';
        at += *at == '\\' && at[1];
        end = at + 1;
    }
    return is_for_gdb || (ends_in_newline && !strchr("\"'", *text)) ? (size_t)(end - text) : 0;
}

bool syntax_is_escaped_message(const char *text)
{
    return escaped_message_length(text, "") > 0;
}

size_t syntax_name_length(const char *text)
{
    size_t length = 0;

    if (*text && strchr("!|>", *text))
        return 1;
    if (text_starts_with(text, "(("))
        return 2;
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

/* The length of the `[...]` at `text`, whose semicolon is Rust's and ends nothing; or 0. */
static size_t array_length(const char *text)
{
    enum { LONGEST = 4096 };
    size_t length = 0;
    for (int depth = 0; length < LONGEST && text[length] && text[length] != '\n'; length++) {
        if (text[length] == '"' || text[length] == '\'') {
            const char *end = strchr(text + length + 1, text[length]);
            if (!end || memchr(text + length, '\\', end - text - length))
                return 0;
            length = end - text;
        }
        depth += (text[length] == '[') - (text[length] == ']');
        if (depth == 0)
            return length + 1;
    }
    return 0;
}

/* Advances over one quoted string, array, `${name}`, escape or plain character. */
static struct error *skip_element(struct scanner *scanner, unsigned flags)
{
    const char *at = scanner->at;

    if (*at == '"' || *at == '\'')
        return skip_quoted(scanner, flags & COMMAND_RAW);
    if (at[0] == '\\' && at[1] == '\n' && at[2] == '\0')
        scanner->unclosed = '\\';
    if ((flags & COMMAND_BLOCK) && syntax_range_length(at))
        scanner->at += syntax_range_length(at) - 1;
    else if ((flags & COMMAND_RAW) && *at == '[')
        scanner->at += MAX(array_length(at), 1) - 1;
    else if (at[0] == '$' && at[1] == '{' && at[strcspn(at, "};\n")] == '}')
        scanner->at = strchr(at, '}');
    else if (at[0] == '\\' && at[1])
        scanner->at++;
    scanner->at++;
    return NULL;
}

/* The length of the ((START; TEST; STEP)) at `text`, whose semicolons end nothing; or 0. */
static size_t counting_header_length(const char *text)
{
    AUTO_FREE char *line = string_copy_part(text, strcspn(text, "\n"));
    size_t length = 1 + text_unnested_length(line + 1, ")");

    return line[length] ? length + 1 : 0;
}

static struct error *scan_arguments(struct scanner *scanner, unsigned flags, unsigned depth,
                                    struct slice *arguments)
{
    const char *start = skip_blanks(scanner->at);

    *arguments = (struct slice){start, 0};
    if (flags & COMMAND_MESSAGE && *start != '#')
        arguments->length = escaped_message_length(start, depth > 0 ? ";\n}" : ";\n");
    else if ((flags & COMMAND_BLOCK) && text_starts_with(start, "(("))
        arguments->length = counting_header_length(start);
    if (arguments->length > 0)
        scanner->at = start + arguments->length;
    if (arguments->length > 1 && text_starts_with(scanner->at - 2, "\\\n") && !*scanner->at)
        scanner->unclosed = '\\';
    for (;;) {
        const char *after_blanks = skip_blanks(scanner->at);
        bool starts_word = after_blanks != scanner->at;

        scanner->at = after_blanks;
        if (*scanner->at == '#' && starts_word)
            scanner->at = strchrnul(scanner->at, '\n');
        if (ends_arguments(*scanner->at, flags, depth) &&
            !((flags & COMMAND_BLOCK) && syntax_range_length(scanner->at)))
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

static struct error *check_block_end(const struct statement *block, const struct statement *end)
{
    bool is_loop = slice_is(block->name, "while") || slice_is(block->name, "for");
    const char *own = is_loop ? "done" : slice_is(block->name, "if") ? "fi" : "end";

    if (!slice_is(end->name, "end") && !slice_is(end->name, own))
        return error_of_kind(ERROR_USAGE, "\"%.*s\" cannot close \"%.*s\"; use \"%s\"",
                             (int)end->name.length, end->name.start, (int)block->name.length,
                             block->name.start, own);
    if (end->arguments.length > 0 && !strchr(">|", *end->arguments.start))
        return error_of_kind(ERROR_USAGE, "unexpected text after \"%.*s\"; put ; between commands",
                             (int)end->name.length, end->name.start);
    return NULL;
}

static struct error *scan_block(struct scanner *scanner, unsigned depth, struct statement *block)
{
    struct statement inner = {0};

    if (++scanner->block_depth > SYNTAX_DEEPEST_BRACES)
        return error_of_kind(ERROR_USAGE, "blocks nest more than %d deep", SYNTAX_DEEPEST_BRACES);
    block->body.start = scanner->at;
    while (!is_block_end(inner.name)) {
        scanner->at = skip_to_statement(scanner->at);
        if (*scanner->at == '}' && depth > 0)
            return error_of_kind(ERROR_USAGE, "the \"%.*s\" is not closed before the }",
                                 (int)block->name.length, block->name.start);
        if (*scanner->at == '\0') {
            scanner->unclosed = scanner->unclosed ?: SYNTAX_OPEN_BLOCK;
            return NULL;
        }
        TRY(scan_statement(scanner, depth, &inner));
    }
    scanner->block_depth--;
    block->body.length = inner.name.start - block->body.start;
    block->tail = inner.arguments;
    return check_block_end(block, &inner);
}

static void scan_text_block(struct scanner *scanner, struct slice *body)
{
    const char *line = strchrnul(scanner->at, '\n');

    for (body->start = line + (*line != '\0'); *line; line = strchrnul(line + 1, '\n')) {
        const char *word = skip_blanks(line + 1);

        if (text_starts_with(word, "end") && strchr("\n", *skip_blanks(word + strlen("end")))) {
            body->length = line + 1 - body->start;
            scanner->at = word + strlen("end");
            return;
        }
    }
    scanner->at = line;
    scanner->unclosed = SYNTAX_OPEN_BLOCK;
}

/* Tells the statement's kind, and gives the flags by which the rest of it is read. */
static unsigned classify(struct scanner *scanner, struct statement *statement)
{
    const char *after = skip_blanks(scanner->at);

    if (*scanner->at == '=' && statement->name.length > 0 &&
        identifier_length(statement->name.start) == statement->name.length) {
        statement->kind = STATEMENT_ASSIGNMENT;
        return 0;
    }
    if (text_starts_with(after, "()") && strchr("{\n", *skip_blanks(after + 2))) {
        statement->kind = STATEMENT_FUNCTION;
        return COMMAND_BODY | COMMAND_CONTROL;
    }
    if (scanner->block_depth > 0 && syntax_is_keyword(statement->name))
        return slice_is(statement->name, "elif") ? COMMAND_RAW : 0;
    return scanner->rules->flags_of(scanner->rules->context, statement->name);
}

static struct error *scan_braces(struct scanner *scanner, unsigned flags, unsigned depth,
                                 struct statement *statement)
{
    struct slice after;

    if (flags & COMMAND_BLOCK)
        return error_of_kind(ERROR_USAGE, "\"%.*s\" takes no braces; \"help %.*s\" shows its forms",
                             (int)statement->name.length, statement->name.start,
                             (int)statement->name.length, statement->name.start);
    TRY(scan_body(scanner, depth + 1, &statement->body));
    TRY(scan_arguments(scanner, 0, depth, &after));
    if (after.length > 0)
        return error_format(
            "unexpected text after }; put options before {, and ; between commands");
    return NULL;
}

static struct error *scan_statement(struct scanner *scanner, unsigned depth,
                                    struct statement *statement)
{
    *statement = (struct statement){.name = {scanner->at, syntax_name_length(scanner->at)}};
    scanner->at += statement->name.length;
    statement->after_name.start = statement->arguments.start = scanner->at;
    if (scanner->block_depth > 0 && is_block_divider(statement->name))
        return NULL;

    unsigned flags = classify(scanner, statement);
    TRY(scan_arguments(scanner, flags | (flags & COMMAND_BLOCK ? COMMAND_BODY : 0), depth,
                       &statement->arguments));
    if ((flags & COMMAND_BODY) && (flags & COMMAND_CONTROL) && *scanner->at != '{') {
        /* The brace of a function may start the next line. */
        const char *next = skip_to_statement(scanner->at);

        if (*next && *next != '{')
            return error_of_kind(ERROR_USAGE, "a function needs its commands in braces");
        scanner->at = next;
        scanner->unclosed = *next ? 0 : '{';
    }
    if (*scanner->at == '{')
        TRY(scan_braces(scanner, flags, depth, statement));
    else if (flags & COMMAND_BLOCK)
        TRY(scan_block(scanner, depth, statement));
    else if ((flags & COMMAND_TEXT_BLOCK) &&
             (statement->arguments.length > 0) == !!(flags & COMMAND_NEEDS_ARGUMENTS))
        scan_text_block(scanner, &statement->body);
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

static struct error *scan_first(struct scanner scanner, struct statement *statement)
{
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

struct error *syntax_scan(const struct syntax_rules *rules, const char *text,
                          struct statement *statement)
{
    return scan_first((struct scanner){rules, skip_to_statement(text), 0, 0}, statement);
}

struct error *syntax_scan_in_block(const struct syntax_rules *rules, const char *text,
                                   struct statement *statement)
{
    return scan_first((struct scanner){rules, skip_to_statement(text), 0, 1}, statement);
}
