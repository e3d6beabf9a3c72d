/* The options and formats of `print` and its relatives. */
#include "commands/dbx/value_commands.h"

#include "commands/shell/terminal.h"
#include "common/text.h"
#include "common/units.h"

#include <ctype.h>

/* The limits of `print -L`. Without them, a corrupt length could make the output endless. */
enum { LONGEST_STRING = 1 << 24, MOST_ELEMENTS = 1 << 20 };

enum { USUAL_WIDTH = 80, TERMINAL_DEPTH = 4 };

static size_t line_width(void)
{
    return terminal_width(stdout) ?: USUAL_WIDTH;
}

struct format_options print_default_format(struct dbx *dbx)
{
    bool is_screen = terminal_is_screen(stdout);
    bool is_compact = dbx_setting_is_on(dbx, "output_compact") ||
                      (is_screen && dbx_setting_is(dbx, "output_compact", "auto"));

    return (struct format_options){
        .multiline = true,
        .width = is_compact ? line_width() : 0,
        .max_depth = is_screen && is_compact && dbx_setting_is(dbx, "output_max_depth", "auto")
                         ? TERMINAL_DEPTH
                         : dbx_setting_number(dbx, "output_max_depth"),
        .children.dynamic_types = dbx_setting_is_on(dbx, "output_dynamic_type"),
        .children.raw_classes = !dbx_setting_is_on(dbx, "output_pretty_print"),
        .base = dbx_setting_number(dbx, "output_base"),
        .max_string = MIN(dbx_setting_number(dbx, "output_max_string_length") ?: LONGEST_STRING,
                          LONGEST_STRING),
        .max_elements = dbx_setting_number(dbx, "output_max_array_length") ?: MOST_ELEMENTS,
    };
}

static void lift_limits(struct format_options *format)
{
    format->max_string = LONGEST_STRING;
    format->max_elements = MOST_ELEMENTS;
    format->max_depth = 0;
}

static struct error *read_pattern(struct print_request *request, const char **text)
{
    const char *start = *text + strspn(*text, " \t");
    bool is_quoted = *start == '"' || *start == '\'';
    size_t length =
        is_quoted ? strcspn(start + 1, *start == '"' ? "\"" : "'") : strcspn(start, " \t");
    if (is_quoted && !start[length + 1])
        return error_of_kind(ERROR_USAGE, "the format's closing quote is missing");
    free(request->pattern);
    request->format.pattern = request->pattern = string_copy_part(start + is_quoted, length);
    *text = start + length + (is_quoted ? 2 : 0);
    return session_check_pattern(request->pattern);
}

static bool is_option(const char *text)
{
    if ((*text != '-' && *text != '+') || !text[1] ||
        !strchr(*text == '-' ? "fFlLdpro" : "ldpr", text[1]))
        return false;
    if (strchr("fF", text[1]) && text[2] && strchr("\"'%", text[2]))
        return true;
    /* `print -d * 2` negates a variable. */
    const char *rest = text + 2 + strspn(text + 2, " \t");
    return rest > text + 2 && *rest &&
           !(strchr("*+-/%&<>=|^?,", *rest) && isspace((unsigned char)rest[1]));
}

static struct error *read_option(struct print_request *request, const char **text)
{
    bool is_on = **text == '-';
    char letter = (*text)[1];
    *text += 2;
    if (letter == 'F' || (letter == 'l' && is_on))
        request->has_no_name = true;
    if (letter == 'f' || letter == 'F')
        return read_pattern(request, text);
    if (letter == 'l')
        request->format.bare_strings = is_on;
    if (letter == 'd')
        request->format.children.dynamic_types = is_on;
    if (letter == 'p')
        request->format.children.raw_classes = !is_on;
    if (letter == 'o')
        request->format.ordinals = true;
    if (letter == 'r')
        request->format.children.omits_bases = !is_on;
    if (letter == 'L')
        lift_limits(&request->format);
    return NULL;
}

/* `number` is 0 for "off" and "unlimited", and 1 for "on" or no value. */
static struct error *apply_gdb_option(struct format_options *format, const char *name,
                                      uint64_t number)
{
    if (text_starts_with("-pretty", name)) {
        format->width = number ? 0 : line_width();
    } else if (text_starts_with("-elements", name)) {
        format->max_elements = MIN(number ?: MOST_ELEMENTS, MOST_ELEMENTS);
        format->max_string = MIN(number ?: LONGEST_STRING, LONGEST_STRING);
    } else if (text_starts_with("-max-depth", name)) {
        format->max_depth = number;
    } else if (text_starts_with("-object", name)) {
        format->children.dynamic_types = number;
    } else if (text_starts_with("-raw-values", name)) {
        format->children.raw_classes = number;
    } else if (text_starts_with("-static-members", name)) {
        format->children.static_members = number;
    } else {
        return error_of_kind(ERROR_USAGE,
                             "%s is not an option; of gdb's there are -pretty, -elements, "
                             "-max-depth, -object, -raw-values and -static-members",
                             name);
    }
    return NULL;
}

/* gdb's options have long names, and must be followed by `--`. */
static struct error *read_gdb_options(struct print_request *request, const char **text)
{
    const char *end = strstr(*text, " -- ");
    AUTO_WORDS struct words words = {0};

    if (!end || **text != '-' || !isalpha((unsigned char)(*text)[1]) ||
        !isalpha((unsigned char)(*text)[2]))
        return NULL;

    AUTO_FREE char *options = string_copy_part(*text, end - *text);
    for (char *rest = options, *word; (word = strsep(&rest, " \t"));)
        if (*word)
            words_add(&words, word);
    for (char **word = words.items; word && *word; word++) {
        const char *name = *word, *value = word[1] && *word[1] != '-' ? *++word : "on";
        uint64_t number = strcmp(value, "on") == 0;

        if (!number && strcmp(value, "off") != 0 && strcmp(value, "unlimited") != 0)
            TRY(error_prefix(units_parse_count(value, 0, INT32_MAX, &number), "%s", name));
        TRY(apply_gdb_option(&request->format, name, number));
    }
    *text = end + 1;
    return NULL;
}

/* Outside a terminal, a letter that printf also has gives printf's text, which scripts rely on. */
static struct error *read_letters(struct print_request *request, const char **text)
{
    for (++*text; isalnum((unsigned char)**text); ++*text) {
        if (**text == 'r')
            request->format.children.raw_classes = true;
        else if (strchr("xzotduacfs", **text) && !request->format.letter)
            request->format.letter = **text;
        else
            return error_of_kind(ERROR_USAGE, "a format is one of the letters x, z, o, t, d, u, a, "
                                              "c, f and s, and r; `x` shows memory and code");
    }

    char letter = request->format.letter;
    if (letter && strchr("xoducfs", letter) && !terminal_is_screen(stdout)) {
        free(request->pattern);
        request->pattern = string_format("%%%s%c", strchr("xo", letter) ? "#" : "", letter);
        request->format.pattern = request->pattern;
    }
    return NULL;
}

struct error *print_request_init(struct print_request *request, struct dbx *dbx, const char *text)
{
    *request = (struct print_request){.format = print_default_format(dbx)};
    TRY(read_gdb_options(request, &text));
    while (is_option(text)) {
        TRY(read_option(request, &text));
        text += strspn(text, " \t");
    }
    if (text_starts_with(text, "--") && isspace((unsigned char)text[2]))
        text += 2 + strspn(text + 2, " \t");
    if (*text == '/') {
        TRY(read_letters(request, &text));
        text = *text ? text : "$";
    }
    words_split_expressions(&request->expressions, text);
    return NULL;
}

void print_request_deinit(struct print_request *request)
{
    words_deinit(&request->expressions);
    free(request->pattern);
}
