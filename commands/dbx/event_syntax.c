#include "commands/dbx/event_syntax.h"

#include "commands/dbx/completers.h"
#include "commands/shell/words.h"
#include "common/clock.h"
#include "common/os/signal_names.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/code_places.h"
#include "engine/variables.h"

#include <ctype.h>
#include <inttypes.h>

const char *handler_draft_keep(struct handler_draft *draft, char *text)
{
    return *ARRAY_PUSH(&draft->strings, text);
}

void handler_draft_deinit(struct handler_draft *draft)
{
    string_array_deinit(&draft->strings);
}

const char *handler_command_name(const struct handler_request *request)
{
    static const char *const names[][2] = {
        {"stop", "stopi"}, {"when", "wheni"}, {"trace", "tracei"}};
    return names[request->action][request->by_instruction];
}

static struct error *usage_error(const struct handler_draft *draft)
{
    const struct event_syntax *syntax = event_syntax_find(draft->request.event.kind);
    return error_of_kind(ERROR_USAGE, "usage: %s %s%s%s [MODIFIER...]",
                         handler_command_name(&draft->request), syntax->name,
                         *syntax->usage ? " " : "", syntax->usage);
}

/* Only C++'s operators, templates and signatures have blanks in their names. */
static struct error *parse_name(struct handler_draft *draft, int count, char *const *words)
{
    const char *name = draft->request.event.name =
        handler_draft_keep(draft, words_join(count, words));
    return !*name || (count > 1 && !strstr(name, "operator") && !strpbrk(name, "(<"))
               ? usage_error(draft)
               : NULL;
}

const char *event_syntax_split_function(const char *text, char **file)
{
    const char *start = text + (*text == '`'), *mark = strchr(start, '`');
    if (mark && strchr(mark + 1, '`')) /* `which` puts the module in front. */
        start = mark + 1;
    const char *end = start + strcspn(start, ":`(<[");
    bool has_file = end > start && end[0] && end[1] && (*end == '`' || *end == ':') &&
                    (end[1] != ':' || end[2] == ':');
    *file = has_file ? string_copy_part(start, (size_t)(end - start)) : NULL;
    return has_file ? end + 1 : text;
}

char *event_syntax_quote(const char *name)
{
    struct buffer quoted = {0};
    if (!strpbrk(name, " \t\n\"'\\;#{}$"))
        return string_copy(name);
    buffer_append_char(&quoted, '"');
    for (; *name; name++)
        buffer_format(&quoted, strchr("\"\\", *name) ? "\\%c" : "%c", *name);
    buffer_append_char(&quoted, '"');
    return buffer_take(&quoted);
}

/* The wildcards are also parts of C++'s operators, signatures and templates, and of Go's names. */
static bool is_pattern(const char *name)
{
    return strpbrk(name, "*?[") && !strstr(name, "operator") && !strpbrk(name, "(<") &&
           !strstr(name, "[abi:") && !(strchr(name, '.') && !strpbrk(name, "*?"));
}

static struct error *parse_function(struct handler_draft *draft, int count, char *const *words)
{
    struct event_request *event = &draft->request.event;
    char *file;
    TRY(parse_name(draft, count, words));
    event->name = event_syntax_split_function(event->name, &file);
    event->file = handler_draft_keep(draft, file);
    event->is_pattern = is_pattern(event->name);
    if (event->file && text_is_number(event->name))
        return error_of_kind(ERROR_USAGE, "%s:%s is a line, which takes \"at\"", file, event->name);
    if (event->is_pattern && (draft->request.by_instruction || !strcmp(event->kind, "returns")))
        return error_of_kind(ERROR_USAGE, "only \"stop in\", \"when in\" and \"trace in\" take a "
                                          "pattern; name one function");
    return NULL;
}

static struct error *parse_optional_name(struct handler_draft *draft, int count, char *const *words)
{
    return count ? parse_function(draft, count, words) : NULL;
}

static struct error *parse_type(struct handler_draft *draft, int count, char *const *words)
{
    draft->request.event.name = count ? handler_draft_keep(draft, words_join(count, words)) : NULL;
    return NULL;
}

static struct error *parse_library(struct handler_draft *draft, int count, char *const *words)
{
    return count > 1 ? usage_error(draft) : parse_type(draft, count, words);
}

struct error *event_syntax_parse_line(const char *text, const char *current_file, char **file,
                                      int *line)
{
    const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
    if (!isdigit((unsigned char)*digits) || colon == text)
        return error_of_kind(ERROR_USAGE,
                             "\"%s\" is not a line; write LINE or FILE:LINE, or for a function use "
                             "\"in\" in place of \"at\"",
                             text);
    if (!colon && !current_file)
        return error_of_kind(ERROR_STATE, "there is no current source file; write FILE:LINE");
    uint64_t number;
    TRY(units_parse_count(digits, 1, INT_MAX, &number));
    *line = (int)number;
    *file = colon ? string_copy_part(text, (size_t)(colon - text)) : NULL;
    return NULL;
}

/* A register or a variable of the user's would mean another address once the handler is saved. */
static struct error *pin_address(struct handler_draft *draft)
{
    struct handler_request *request = &draft->request;
    uint64_t address;
    if (!strchr(request->typed, '$'))
        return NULL;
    TRY(session_evaluate_integer(draft->session, request->typed, &address));
    request->event.expression = request->typed =
        handler_draft_keep(draft, string_format("%#" PRIx64, address));
    return NULL;
}

/* For a line, `typed` becomes the file as it was typed, or else a name of the current file that
 * stands for no other. */
static struct error *parse_at(struct handler_draft *draft, int count, char *const *words)
{
    struct handler_request *request = &draft->request;
    char *file = NULL;
    if (count && (request->by_instruction || text_starts_with(words[0], "0x"))) {
        request->by_instruction = true;
        request->event.expression = request->typed;
        return pin_address(draft);
    }
    if (count != 1)
        return usage_error(draft);
    TRY(event_syntax_parse_line(words[0], session_source_position(draft->session).file, &file,
                                &request->event.line));
    request->event.name = handler_draft_keep(draft, file);
    request->typed = file
                         ?: session_shortest_file_name(
                                draft->session, session_source_position(draft->session).file);
    return NULL;
}

/* `cond E` is `step -if E`. */
static struct error *parse_condition(struct handler_draft *draft, int count,
                                     UNUSED char *const *words)
{
    struct handler_request *request = &draft->request;
    if (!count || request->condition)
        return usage_error(draft);
    request->condition = TAKE(request->typed);
    request->event.kind = "step";
    return NULL;
}

static struct error *parse_change(struct handler_draft *draft, int count, UNUSED char *const *words)
{
    draft->request.event.expression = draft->request.typed;
    return count ? NULL : usage_error(draft);
}

static struct error *parse_access(struct handler_draft *draft, int count, char *const *words)
{
    struct event_request *event = &draft->request.event;
    if (count < 2 || words[0][strspn(words[0], "rwxab")] || !strpbrk(words[0], "rwx"))
        return usage_error(draft);
    const char *mode = words[0],
               *text = draft->request.typed + strcspn(draft->request.typed, " \t");
    event->options = (strchr(mode, 'r') ? EVENT_ON_READ : 0) |
                     (strchr(mode, 'w') ? EVENT_ON_WRITE : 0) |
                     (strchr(mode, 'x') ? EVENT_ON_EXECUTE : 0);
    if (strchr(mode, 'b') && !strchr(mode, 'x'))
        return error_of_kind(ERROR_USAGE,
                             "this processor reports an access only after it; leave out the b");
    text += strspn(text, " \t");
    size_t length = text_unnested_length(text, ",");
    event->expression = handler_draft_keep(draft, string_copy_part(text, length));
    event->size_expression = text[length] ? text + length + 1 : NULL;
    return length ? NULL : usage_error(draft);
}

static struct error *parse_signal(struct handler_draft *draft, int count, char *const *words)
{
    int number = 0;
    TRY(count == 1 ? signals_parse(words[0], &number) : usage_error(draft));
    draft->request.event.has_number = true;
    draft->request.event.number = number;
    return NULL;
}

/* Nothing, or a number such as 3 or t@3. */
static struct error *parse_number(struct handler_draft *draft, int count, char *const *words)
{
    uint64_t number = 0;
    if (count != 1)
        return count ? usage_error(draft) : NULL;
    TRY(units_parse_count(words[0] + (text_starts_with(words[0], "t@") ? 2 : 0), 0, INT_MAX,
                          &number));
    draft->request.event.has_number = true;
    draft->request.event.number = (long)number;
    return NULL;
}

static struct error *parse_syscall(struct handler_draft *draft, int count, char *const *words)
{
    if (count != 1)
        return count ? usage_error(draft) : NULL;
    draft->request.event.has_number = true;
    return session_parse_syscall(words[0], &draft->request.event.number);
}

static struct error *parse_timer(struct handler_draft *draft, int count, char *const *words)
{
    return count == 1 ? units_parse_time(words[0], NS_PER_S, 0, &draft->request.event.time_ns)
                      : usage_error(draft);
}

/* "100MB" or "100 MB". */
static struct error *parse_size(struct handler_draft *draft, int count, char *const *words)
{
    struct event_request *event = &draft->request.event;
    if (count != 1 && count != 2)
        return error_of_kind(ERROR_USAGE, "%s takes a size, such as 100MB", event->kind);
    AUTO_FREE char *text = string_format("%s%s", words[0], count == 2 ? words[1] : "");
    TRY(error_prefix(units_parse_size(text, 1, &event->bytes), "%s", event->kind));
    return event->bytes
               ? NULL
               : error_of_kind(ERROR_USAGE, "%s needs a size above 0, such as 100MB", event->kind);
}

/* "50ms" or "50 ms". */
static struct error *parse_time(struct handler_draft *draft, int count, char *const *words)
{
    struct event_request *event = &draft->request.event;
    if (count < 1 || count > 2 || (count == 2 && !isalpha((unsigned char)words[1][0])))
        return error_of_kind(ERROR_USAGE, "%s takes %s, with a time such as 50ms", event->kind,
                             event_syntax_find(event->kind)->usage);
    AUTO_FREE char *text = string_format("%s%s", words[0], count == 2 ? words[1] : "");
    return error_prefix(units_parse_time(text, 0, NS_PER_MS, &event->time_ns), "%s", event->kind);
}

static struct error *parse_lock_wait(struct handler_draft *draft, int count, char *const *words)
{
    const char *last = count > 1 ? words[count - 1] + (*words[count - 1] == '-') : "";
    unsigned options = strcmp(last, "all") == 0    ? EVENT_WITH_ALL_WAITS
                       : strcmp(last, "cond") == 0 ? EVENT_WITH_CONDITIONS
                                                   : 0;
    draft->request.event.options = options;
    return parse_time(draft, count - (options != 0), words);
}

static struct error *parse_slow(struct handler_draft *draft, int count, char *const *words)
{
    TRY(parse_time(draft, count - 1, words + 1));
    return parse_name(draft, 1, words);
}

static struct error *parse_nothing(struct handler_draft *draft, int count,
                                   UNUSED char *const *words)
{
    return count ? error_of_kind(ERROR_USAGE, "the event `%s` takes no arguments",
                                 draft->request.event.kind)
                 : NULL;
}

const struct event_syntax event_syntaxes[] = {
    {"in", "FUNCTION", parse_function, complete_function},
    {"infunction", "FUNCTION", parse_function, complete_function},
    {"inmember", "FUNCTION", parse_function, complete_function},
    {"inclass", "CLASS", parse_name, NULL},
    {"infile", "FILE", parse_name, complete_source_file},
    {"at", "[FILE:]LINE", parse_at, complete_source_file},
    {"returns", "[FUNCTION]", parse_optional_name, complete_function},
    {"throw", "[TYPE]", parse_type, NULL},
    {"panic", "", NULL, NULL},
    {"step", "", NULL, NULL},
    {"next", "", NULL, NULL},
    {"cond", "CONDITION", parse_condition, NULL},
    {"access", "r|w|rw|x ADDRESS[, SIZE]", parse_access, NULL},
    {"change", "EXPRESSION", parse_change, NULL},
    {"sig", "SIGNAL", parse_signal, complete_signal},
    {"dlopen", "[LIBRARY]", parse_library, NULL},
    {"dlclose", "[LIBRARY]", parse_library, NULL},
    {"thr_create", "[THREAD]", parse_number, NULL},
    {"thr_exit", "[THREAD]", parse_number, NULL},
    {"fork", "", NULL, NULL},
    {"exec", "", NULL, NULL},
    {"timer", "SECONDS", parse_timer, NULL},
    {"exit", "[CODE]", parse_number, NULL},
    {"sysin", "[CALL]", parse_syscall, complete_syscall},
    {"sysout", "[CALL]", parse_syscall, complete_syscall},
    {"sanitizer", "", NULL, NULL},
    {"race", "", parse_nothing, NULL},
    {"deadlock", "", parse_nothing, NULL},
    {"heapsize", "SIZE", parse_size, NULL},
    {"alloc", "SIZE", parse_size, NULL},
    {"lockwait", "TIME [cond | all]", parse_lock_wait, NULL},
    {"iowait", "TIME", parse_time, NULL},
    {"slow", "FUNCTION TIME", parse_slow, complete_function},
    {0},
};

const struct event_syntax *event_syntax_find(const char *name)
{
    const struct event_syntax *syntax = event_syntaxes;
    while (syntax->name && strcmp(syntax->name, name) != 0)
        syntax++;
    return syntax->name ? syntax : NULL;
}

struct error *event_syntax_parse(struct handler_draft *draft, int count, char *const *words)
{
    const struct event_syntax *syntax = event_syntax_find(draft->request.event.kind);
    const struct event_request *event = &draft->request.event;
    if (event->follows + event->is_location >
        (syntax->parse == parse_change || syntax->parse == parse_access))
        return error_of_kind(ERROR_USAGE, "only `change` and `access` take -follow or -location, "
                                          "and only one of them");
    return syntax->parse ? syntax->parse(draft, count, words) : count ? usage_error(draft) : NULL;
}
