/* The text of a handler: EVENT [WORD...] [MODIFIER [VALUE]]... */
#include "common/suggestion.h"
#include "common/text.h"
#include "common/units.h"
#include "debugger/events/condition.h"
#include "debugger/events/hooks.h"

#include <ctype.h>

/* A piece of the text between blanks that are outside quotes and brackets. */
struct token {
    const char *start, *end;
};

typedef ARRAY(struct token) token_array;

static const char *const modifiers[] = {"-if",  "-in",     "-count", "-temp",  "-disable",
                                        "-lwp", "-thread", "-perm",  "-instr", "-hidden"};

static void split(const char *text, token_array *tokens)
{
    static const char spaces[] = " \t\r\n\f\v";
    while (*(text += strspn(text, spaces))) {
        struct token token = {text, text + text_unnested_length(text, spaces)};
        text = ARRAY_PUSH(tokens, token)->end;
    }
}

static bool token_is(const struct token *token, const char *word)
{
    size_t length = (size_t)(token->end - token->start);
    return strlen(word) == length && memcmp(token->start, word, length) == 0;
}

static char *unquoted(const struct token *token)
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
static char *spanned(const struct token *first, const struct token *end)
{
    return first == end ? string_copy("")
                        : string_copy_part(first->start, (size_t)(end[-1].end - first->start));
}

/* Old versions of dbx wrote `if` and `in` without the dash. */
static const char *modifier_of(const struct token *token, bool allows_old_forms)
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

static struct error *set_value(struct handler *handler, const char *modifier, const char *value)
{
    if (strcmp(modifier, "-thread") == 0)
        return parse_id(value, 't', &handler->thread_number);
    if (strcmp(modifier, "-lwp") == 0)
        return parse_id(value, 'l', &handler->tid);
    if (strcmp(modifier, "-count") == 0)
        return handler_parse_limit(value, &handler->limit);
    free(handler->within);
    handler->within = string_copy(value);
    return NULL;
}

struct error *handler_parse_limit(const char *text, uint64_t *limit)
{
    *limit = HANDLER_NEVER;
    return strcmp(text, "infinity") == 0 ? NULL : units_parse_count(text, 1, INT64_MAX, limit);
}

static bool *flag_of(struct handler *handler, const char *modifier)
{
    const struct {
        const char *name;
        bool *flag;
    } flags[] = {{"-temp", &handler->is_temporary},
                 {"-hidden", &handler->is_hidden},
                 {"-perm", &handler->is_permanent},
                 {"-instr", &handler->by_instruction},
                 {"-disable", &handler->enabled}};
    for (size_t index = 0; index < COUNT_OF(flags); index++)
        if (strcmp(flags[index].name, modifier) == 0)
            return flags[index].flag;
    return NULL;
}

static struct error *unknown_modifier(const struct token *token)
{
    AUTO_FREE char *word = unquoted(token);
    struct suggestion suggestion = {.typed = word};
    for (size_t index = 0; index < COUNT_OF(modifiers); index++)
        suggestion_consider(&suggestion, modifiers[index]);
    if (suggestion.best)
        return error_format("\"%s\" is not a modifier; did you mean %s?", word, suggestion.best);
    return error_format("\"%s\" is not a modifier; \"help stop\" lists them", word);
}

/* Consumes the modifier at `*at` and its value. */
static struct error *parse_modifier(struct handler *handler, const struct token **at,
                                    const struct token *end)
{
    const char *modifier = modifier_of(*at, true);
    if (!modifier)
        return unknown_modifier(*at);
    const struct token *value = ++*at;
    bool *flag = flag_of(handler, modifier);
    if (flag) {
        *flag = flag != &handler->enabled;
        return NULL;
    }
    if (value == end || modifier_of(value, false))
        return error_format("%s needs a value; \"help stop\" describes it", modifier);
    if (strcmp(modifier, "-if") != 0) {
        AUTO_FREE char *word = unquoted((*at)++);
        return error_prefix(set_value(handler, modifier, word), "%s", modifier);
    }
    if (handler->condition)
        return error_format("a handler takes one -if; join the conditions with &&");
    while (*at < end && !modifier_of(*at, false))
        ++*at;
    AUTO_FREE char *text = spanned(value, *at);
    return condition_create(text, &handler->condition);
}

/* A misspelt modifier must not pass for a part of the event, which may have flags of its own. */
static bool is_near_modifier(const struct token *token)
{
    AUTO_FREE char *word = unquoted(token);
    struct suggestion suggestion = {.typed = word};
    for (size_t index = 0;
         word[0] == '-' && isalpha((unsigned char)word[1]) && index < COUNT_OF(modifiers); index++)
        suggestion_consider(&suggestion, modifiers[index]);
    return suggestion.best != NULL;
}

struct error *handler_parse(struct handler *handler, const char *text, string_array *words)
{
    AUTO_ARRAY token_array tokens = {0};
    split(text, &tokens);
    if (!tokens.count)
        return error_format("an event is missing, as in \"in main\"; \"help stop\" lists them");
    const struct token *end = tokens.items + tokens.count, *at = tokens.items;
    ARRAY_PUSH(words,
               token_is(at, "if") || token_is(at, "-if") ? string_copy("cond") : unquoted(at));
    at++;
    bool is_old_form = tokens.count == 3 && !modifier_of(end - 1, false); /* trace x in f */
    while (at < end && !modifier_of(at, at > tokens.items + 1 || is_old_form) &&
           !is_near_modifier(at))
        ARRAY_PUSH(words, unquoted(at++));
    handler->arguments = spanned(tokens.items + 1, at);
    while (at < end)
        TRY(parse_modifier(handler, &at, end));
    return NULL;
}
