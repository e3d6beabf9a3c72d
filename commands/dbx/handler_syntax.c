#include "commands/dbx/handler_syntax.h"

#include "common/suggestion.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/variables.h"

#include <ctype.h>
#include <inttypes.h>

/* A piece of the text between blanks that are outside quotes and brackets. */
struct handler_token {
    const char *start, *end;
};

typedef ARRAY(struct handler_token) handler_token_array;

static const char *const modifiers[] = {"-if",    "-in",     "-count",   "-temp",   "-disable",
                                        "-lwp",   "-ignore", "-times",   "-thread", "-perm",
                                        "-instr", "-hidden", "-process", "-follow", "-location"};

static void split(const char *text, handler_token_array *tokens)
{
    static const char spaces[] = " \t\r\n\f\v";
    while (*(text += strspn(text, spaces))) {
        struct handler_token token = {text, text + text_unnested_length(text, spaces)};
        text = ARRAY_PUSH(tokens, token)->end;
    }
}

static bool token_is(const struct handler_token *token, const char *word)
{
    size_t length = (size_t)(token->end - token->start);
    return strlen(word) == length && memcmp(token->start, word, length) == 0;
}

static char *unquoted(const struct handler_token *token)
{
    struct buffer word = {0};
    char quote = 0;
    for (const char *at = token->start; at < token->end; at++) {
        if (*at == '\\' && quote != '\'' && at + 1 < token->end)
            buffer_append_char(&word, *++at);
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = quote ? 0 : *at;
        else
            buffer_append_char(&word, *at);
    }
    return buffer_take(&word);
}

/* The text from the first token up to `end`, as typed. */
static char *spanned(const struct handler_token *first, const struct handler_token *end)
{
    return first == end ? string_copy("")
                        : string_copy_part(first->start, (size_t)(end[-1].end - first->start));
}

/* Old versions of dbx wrote `if` and `in` without the dash. */
static const char *modifier_of(const struct handler_token *token, bool allows_old_forms)
{
    for (size_t index = 0; index < COUNT_OF(modifiers); index++)
        if (token_is(token, modifiers[index]) ||
            (allows_old_forms && index < 2 && token_is(token, modifiers[index] + 1)))
            return modifiers[index];
    return NULL;
}

static struct error *parse_id(const char *text, char letter, int *id)
{
    uint64_t number;
    if (text[0] == letter && text[1] == '@')
        text += 2;
    TRY(units_parse_count(text, 1, INT_MAX, &number));
    *id = (int)number;
    return NULL;
}

static struct error *set_value(struct handler_draft *draft, const char *modifier, const char *value)
{
    if (strcmp(modifier, "-thread") == 0)
        return parse_id(value, 't', &draft->request.thread);
    if (strcmp(modifier, "-lwp") == 0)
        return parse_id(value, 'l', &draft->request.tid);
    if (strcmp(modifier, "-process") == 0)
        return parse_id(value, 'p', &draft->request.process);
    if (strcmp(modifier, "-count") == 0)
        return handler_syntax_parse_limit(value, &draft->request.limit);
    if (strcmp(modifier, "-ignore") == 0)
        return units_parse_count(value, 0, INT64_MAX, &draft->request.ignore_count);
    if (strcmp(modifier, "-times") == 0)
        return units_parse_count(value, 1, INT64_MAX, &draft->request.times);
    draft->request.within = handler_draft_keep(draft, string_copy(value));
    return NULL;
}

struct error *handler_syntax_parse_limit(const char *text, uint64_t *limit)
{
    *limit = HANDLER_NEVER;
    return strcmp(text, "infinity") == 0 ? NULL : units_parse_count(text, 1, INT64_MAX, limit);
}

static bool *flag_of(struct handler_request *request, const char *modifier)
{
    const struct {
        const char *name;
        bool *flag;
    } flags[] = {{"-temp", &request->is_temporary},    {"-hidden", &request->is_unlisted},
                 {"-perm", &request->is_permanent},    {"-instr", &request->by_instruction},
                 {"-follow", &request->event.follows}, {"-location", &request->event.is_location},
                 {"-disable", &request->is_disabled}};
    for (size_t index = 0; index < COUNT_OF(flags); index++)
        if (strcmp(flags[index].name, modifier) == 0)
            return flags[index].flag;
    return NULL;
}

static const char *nearest_modifier(const char *word)
{
    struct suggestion suggestion = {.typed = word};
    for (size_t index = 0; index < COUNT_OF(modifiers); index++)
        suggestion_consider(&suggestion, modifiers[index]);
    return suggestion.best;
}

static struct error *unknown_modifier(const struct handler_token *token)
{
    AUTO_FREE char *word = unquoted(token);
    if (strcmp(word, "-resumeone") == 0)
        return error_of_kind(ERROR_USAGE, "cdbx lacks -resumeone; \"dbxenv mt_resume_one on\" "
                                          "holds the other threads during steps");
    if (nearest_modifier(word))
        return error_of_kind(ERROR_USAGE, "\"%s\" is not a modifier; did you mean %s?", word,
                             nearest_modifier(word));
    return error_of_kind(ERROR_USAGE, "\"%s\" is not a modifier; \"help stop\" lists them", word);
}

/* Consumes the modifier at `*at` and its value. */
static struct error *parse_modifier(struct handler_draft *draft, const struct handler_token **at,
                                    const struct handler_token *end)
{
    const char *modifier = modifier_of(*at, true);
    if (!modifier)
        return unknown_modifier(*at);
    const struct handler_token *value = ++*at;
    bool *flag = flag_of(&draft->request, modifier);
    if (flag) {
        *flag = true;
        return NULL;
    }
    if (value == end || modifier_of(value, false))
        return error_of_kind(ERROR_USAGE, "%s needs a value; \"help stop\" describes it", modifier);
    if (strcmp(modifier, "-if") != 0) {
        AUTO_FREE char *word = unquoted((*at)++);
        return error_prefix(set_value(draft, modifier, word), "%s", modifier);
    }
    if (draft->request.condition)
        return error_of_kind(ERROR_USAGE, "a handler takes one -if; join the conditions with &&");
    while (*at < end && !modifier_of(*at, false))
        ++*at;
    draft->request.condition = handler_draft_keep(draft, spanned(value, *at));
    return NULL;
}

/* A misspelt modifier must not pass for a part of the event, which may have flags of its own. */
static bool is_near_modifier(const struct handler_token *token)
{
    AUTO_FREE char *word = unquoted(token);
    return word[0] == '-' && isalpha((unsigned char)word[1]) &&
           (nearest_modifier(word) || strcmp(word, "-resumeone") == 0);
}

/* Gives the event's name and words, and fills in the modifiers. */
static struct error *split_event(struct handler_draft *draft, const handler_token_array *tokens,
                                 string_array *words)
{
    const struct handler_token *end = tokens->items + tokens->count, *at = tokens->items;
    ARRAY_PUSH(words,
               token_is(at, "if") || token_is(at, "-if") ? string_copy("cond") : unquoted(at));
    at++;
    bool is_old_form = tokens->count == 3 && !modifier_of(end - 1, false); /* trace x in f */
    while (at < end && !modifier_of(at, at > tokens->items + 1 || is_old_form) &&
           !is_near_modifier(at))
        ARRAY_PUSH(words, unquoted(at++));
    draft->request.typed = handler_draft_keep(draft, spanned(tokens->items + 1, at));
    while (at < end)
        TRY(parse_modifier(draft, &at, end));
    return NULL;
}

/* Old versions of dbx took the bare name of a function or variable. Returns the event, or NULL. */
static const char *implied_event(struct session *session, const char *name)
{
    struct expression_facts facts;
    if (error_occurred(session_inspect_expression(session, name, &facts)))
        return NULL;
    return facts.names_function ? "in" : facts.names_variable ? "change" : NULL;
}

static struct error *unknown_event(const struct handler_draft *draft, const char *name)
{
    static const char *const absent[][2] = {
        {"inobject", "\"inclass CLASS -if this == ADDRESS\""},
        {"attach", "the commands that follow \"attach\""},
        {"detach", "the commands that follow \"detach\""},
        {"stop", "\"define hook-stop\""},
        {"sync", "\"in main\" or \"exec\""},
    };
    for (size_t index = 0; index < COUNT_OF(absent); index++)
        if (strcmp(absent[index][0], name) == 0)
            return error_of_kind(ERROR_USAGE, "cdbx lacks dbx's event \"%s\"; use %s", name,
                                 absent[index][1]);
    struct suggestion suggestion = {.typed = name};
    for (const struct event_syntax *syntax = event_syntaxes; syntax->name; syntax++)
        suggestion_consider(&suggestion, syntax->name);
    if (suggestion.best)
        return error_of_kind(ERROR_USAGE, "\"%s\" is not an event; did you mean \"%s\"?", name,
                             suggestion.best);
    return error_of_kind(ERROR_USAGE,
                         "\"%s\" is not an event; for a function, use \"%s in %s\"; \"help stop\" "
                         "lists the others",
                         name, handler_command_name(&draft->request), name);
}

struct error *handler_syntax_parse(struct session *session, const char *text,
                                   struct handler_draft *draft)
{
    CLEANUP(string_array_deinit) string_array words = {0};
    AUTO_ARRAY handler_token_array tokens = {0};
    split(text, &tokens);
    if (!tokens.count)
        return error_of_kind(ERROR_USAGE,
                             "an event is missing, as in \"in main\"; \"help stop\" lists them");
    TRY(split_event(draft, &tokens, &words));
    const struct event_syntax *syntax = event_syntax_find(words.items[0]);
    if (syntax) {
        draft->request.event.kind = syntax->name;
        return event_syntax_parse(draft, (int)words.count - 1, words.items + 1);
    }
    if (words.count > 1 || !(draft->request.event.kind = implied_event(session, words.items[0])))
        return unknown_event(draft, words.items[0]);
    draft->request.typed = handler_draft_keep(draft, string_copy(words.items[0]));
    return event_syntax_parse(draft, 1, words.items);
}

static void describe_modifiers(const struct handler_request *request, struct buffer *out)
{
    buffer_format(out, "%s%s", request->event.follows ? " -follow" : "",
                  request->event.is_location ? " -location" : "");
    if (request->condition)
        buffer_format(out, " -if %s", request->condition);
    if (request->within)
        buffer_format(out, strchr(request->within, ' ') ? " -in \"%s\"" : " -in %s",
                      request->within);
    if (request->limit == HANDLER_NEVER)
        buffer_append_string(out, " -count infinity");
    else if (request->limit)
        buffer_format(out, " -count %" PRIu64, request->limit);
    if (request->ignore_count)
        buffer_format(out, " -ignore %" PRIu64, request->ignore_count);
    if (request->times)
        buffer_format(out, " -times %" PRIu64, request->times);
    if (request->thread)
        buffer_format(out, " -thread t@%d", request->thread);
    if (request->process)
        buffer_format(out, " -process %d", request->process);
    if (request->tid)
        buffer_format(out, " -lwp l@%d", request->tid);
    buffer_format(out, "%s%s%s%s", request->is_temporary ? " -temp" : "",
                  request->is_unlisted ? " -hidden" : "", request->is_permanent ? " -perm" : "",
                  request->is_disabled ? " -disable" : "");
}

char *handler_syntax_describe(const struct handler_info *handler)
{
    const struct handler_request *request = handler->request;
    struct buffer out = {0};
    buffer_format(&out, "%s %s", handler_command_name(request), request->event.kind);
    if (request->event.line)
        buffer_format(&out, " \"%s\":%d", request->typed ?: basename(request->event.name),
                      handler->line);
    else if (request->typed && *request->typed)
        buffer_format(&out, " %s", request->typed);
    describe_modifiers(request, &out);
    if (request->body && request->action == HANDLER_WHEN)
        buffer_format(&out, " {%s}", request->body);
    return buffer_take(&out);
}
