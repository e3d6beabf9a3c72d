/* Each token carries the macros that it came from, and is not expanded by those again. */
#include "debugger/values/macro.h"

#include "common/buffer.h"
#include "common/text.h"
#include "debugger/values/arena.h"

#include <ctype.h>

enum { MOST_LEVELS = 200, MOST_STEPS = 1 << 20, MOST_SEARCHED_ENTRIES = 1 << 28 };

struct macro_use {
    const struct macro_entry *macro;
    const struct macro_use *outer;
};

struct macro_token {
    const char *text;
    size_t length; /* 0 for the place of an empty argument */
    bool follows_space;
    bool is_final; /* it named a macro that it came from, and so is never expanded */
    const struct macro_use *origin;
};

typedef ARRAY(struct macro_token) token_array;

struct expander {
    macro_table table;
    struct arena memory;
    uint64_t steps, searched_entries;
    bool has_expanded;
};

struct macro_call {
    struct macro_use *use;
    token_array parameters; /* the last stands for `...` if `is_variadic` */
    bool is_variadic;
    ARRAY(token_array) arguments;
};

static void call_deinit(struct macro_call *call)
{
    ARRAY_DEINIT(&call->parameters);
    ARRAY_FOREACH(argument, &call->arguments)
        ARRAY_DEINIT(argument);
    ARRAY_DEINIT(&call->arguments);
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '$' ||
           !isascii(character);
}

/* Signs other than `##` are single characters, since only the spaces between them matter. */
static size_t token_length(const char *text)
{
    size_t length = 0;
    if (isdigit((unsigned char)*text)) {
        while (is_word_character(text[length]) ||
               (text[length] == '.' && text[length + 1] != '.') ||
               (text[length] && strchr("+-", text[length]) && strchr("eEpP", text[length - 1])))
            length++;
        return length;
    }
    while (is_word_character(text[length]))
        length++;
    char quote = text[length];
    if ((quote != '"' && quote != '\'') || length > strlen("u8"))
        return length ?: (text_starts_with(text, "##") ? 2U : 1U);
    for (length++; text[length] && text[length] != quote; length++)
        length += text[length] == '\\' && text[length + 1];
    return length + (text[length] != '\0');
}

static void split(const char *text, token_array *result)
{
    for (size_t blanks; text[blanks = strspn(text, " \t\n")];) {
        struct macro_token token = {text + blanks, token_length(text + blanks),
                                    .follows_space = blanks};
        ARRAY_PUSH(result, token);
        text = token.text + token.length;
    }
}

static bool is(const struct macro_token *token, const char *text)
{
    return token->length == strlen(text) && memcmp(token->text, text, token->length) == 0;
}

static bool would_join(const struct macro_token *left, const struct macro_token *right)
{
    static const char signs[] = "+-*/%&|^<>=!.:";
    char last = left->text[left->length - 1], first = *right->text;
    return left->text + left->length != right->text &&
           ((is_word_character(last) && is_word_character(first)) ||
            (strchr(signs, last) && strchr(signs, first)));
}

static char *join(const token_array *tokens, bool is_quoted)
{
    struct buffer out = {0};
    buffer_append_string(&out, is_quoted ? "\"" : "");
    ARRAY_FOREACH(token, tokens) {
        bool is_literal = strchr("\"'", token->text[token->length - 1]);
        if (token != tokens->items &&
            (token->follows_space || (!is_quoted && would_join(token - 1, token))))
            buffer_append_char(&out, ' ');
        for (size_t i = 0; i < token->length; i++) {
            if (is_quoted && is_literal && strchr("\"\\", token->text[i]))
                buffer_append_char(&out, '\\');
            buffer_append_char(&out, token->text[i]);
        }
    }
    buffer_append_string(&out, is_quoted ? "\"" : "");
    return buffer_take(&out);
}

static struct error *spend(struct expander *expander, size_t steps)
{
    expander->steps += steps;
    return expander->steps <= MOST_STEPS && expander->searched_entries <= MOST_SEARCHED_ENTRIES
               ? NULL
               : error_format("the expansion of the macros is too long");
}

/* Returns the macro's body. */
static const char *read_parameters(const char *text, struct macro_call *call)
{
    static const char rest[] = "__VA_ARGS__";
    for (text++; *text && *text != ')';) {
        size_t length = is_word_character(*text) ? token_length(text) : 0;
        call->is_variadic |= text_starts_with(text + length, "...");
        if (length > 0)
            ARRAY_PUSH(&call->parameters, (struct macro_token){text, .length = length});
        else if (call->is_variadic)
            ARRAY_PUSH(&call->parameters, (struct macro_token){rest, .length = strlen(rest)});
        text += strcspn(text, ",)");
        text += strspn(text, ", ");
    }
    return text + (*text != '\0');
}

/* `pending` holds the input with its next token last, and that is the `(`. */
static struct error *take_arguments(token_array *pending, const struct macro_token *name,
                                    struct macro_call *call)
{
    size_t wanted = call->parameters.count;
    ARRAY_PUSH(&call->arguments, (token_array){0});
    pending->count--;
    for (int depth = 0;;) {
        if (pending->count == 0)
            return error_format("the call of the macro %.*s has no closing )", (int)name->length,
                                name->text);
        struct macro_token token = pending->items[--pending->count];
        depth += is(&token, "(") - is(&token, ")");
        if (depth < 0) {
            call->use->outer = token.origin;
            break;
        }
        if (depth == 0 && is(&token, ",") &&
            !(call->is_variadic && call->arguments.count == wanted))
            ARRAY_PUSH(&call->arguments, (token_array){0});
        else
            ARRAY_PUSH(ARRAY_LAST(&call->arguments), token);
    }
    if (call->is_variadic && call->arguments.count + 1 == wanted)
        ARRAY_PUSH(&call->arguments, (token_array){0});
    size_t count = call->arguments.count - (wanted == 0 && call->arguments.items->count == 0);
    return count == wanted
               ? NULL
               : error_format("the macro %.*s takes %zu argument%s, not %zu", (int)name->length,
                              name->text, wanted, wanted == 1 ? "" : "s", count);
}

static const token_array *argument_for(const struct macro_call *call,
                                       const struct macro_token *name)
{
    ARRAY_FOREACH(parameter, &call->parameters)
        if (parameter->length == name->length && !memcmp(parameter->text, name->text, name->length))
            return &call->arguments.items[parameter - call->parameters.items];
    return NULL;
}

static struct error *expand(struct expander *expander, const token_array *input, unsigned depth,
                            token_array *result);

static struct macro_token made_token(struct expander *expander, char *text)
{
    return (struct macro_token){arena_adopt(&expander->memory, text), .length = strlen(text)};
}

/* Keeps or drops the contents of each `__VA_OPT__(...)`. */
static void choose_optional(const struct macro_call *call, token_array *body)
{
    bool keeps = call->is_variadic && ARRAY_LAST(&call->arguments)->count > 0;
    size_t kept = 0;
    for (size_t i = 0, depth = 0; i < body->count; i++) {
        struct macro_token token = body->items[i];
        bool opens = depth == 0 && call->is_variadic && is(&token, "__VA_OPT__");
        bool was_inside = depth > 0;
        i += opens;
        depth += opens + (was_inside ? is(&token, "(") - is(&token, ")") : 0);
        if (!opens && (!was_inside || (keeps && depth > 0)))
            body->items[kept++] = token;
    }
    body->count = kept;
}

/* Appends what one token of the body stands for, and at least the place of an empty argument. */
static struct error *replace(struct expander *expander, const struct macro_call *call,
                             const struct macro_token *token, bool is_pasted, unsigned depth,
                             token_array *result)
{
    const token_array *argument = argument_for(call, token);
    size_t first = result->count;
    if (!argument)
        ARRAY_PUSH(result, *token);
    else if (!is_pasted)
        TRY(expand(expander, argument, depth + 1, result));
    for (size_t i = 0; argument && is_pasted && i < argument->count; i++)
        ARRAY_PUSH(result, argument->items[i]);
    if (result->count == first)
        ARRAY_PUSH(result, (struct macro_token){.text = ""});
    result->items[first].follows_space = token->follows_space;
    return spend(expander, result->count - first);
}

/* GNU C's `, ## __VA_ARGS__` joins nothing, and drops the comma if there are no arguments. */
static struct error *paste(struct expander *expander, struct macro_token *left)
{
    struct macro_token *right = left + 1;
    if (is(left, ",")) {
        left->length = right->length > 0;
        return NULL;
    }
    bool follows_space = left->follows_space;
    *right = made_token(expander, string_format("%.*s%.*s", (int)left->length, left->text,
                                                (int)right->length, right->text));
    right->follows_space = follows_space;
    left->length = 0;
    return spend(expander, right->length);
}

static struct error *substitute(struct expander *expander, const struct macro_call *call,
                                const char *text, unsigned depth, token_array *result)
{
    AUTO_ARRAY token_array body = {0};
    split(text, &body);
    choose_optional(call, &body);
    for (size_t i = 0; i < body.count; i++) {
        bool is_joined = i > 0 && i + 1 < body.count && is(&body.items[i], "##");
        const struct macro_token *token = &body.items[i += is_joined];
        const struct macro_token *next = i + 1 < body.count ? token + 1 : NULL;
        size_t first = result->count;
        if (is(token, "#") && next && argument_for(call, next)) {
            ARRAY_PUSH(result, made_token(expander, join(argument_for(call, next), true)));
            ARRAY_LAST(result)->follows_space = token->follows_space;
            TRY(spend(expander, ARRAY_LAST(result)->length));
            i++;
        } else {
            TRY(replace(expander, call, token, is_joined || (next && is(next, "##")), depth,
                        result));
        }
        if (is_joined)
            TRY(paste(expander, &result->items[first - 1]));
    }
    return NULL;
}

static bool comes_from(const struct macro_use *use, const struct macro_entry *macro)
{
    for (; use; use = use->outer)
        if (use->macro == macro)
            return true;
    return false;
}

/* cdbx knows `errno` and the rest itself, and `errno` would become a call. A name beside a
 * backquote is part of a scope. */
static const struct macro_entry *macro_for(struct expander *expander,
                                           const struct macro_token *token,
                                           const token_array *before, const token_array *pending)
{
    static const char *const own[] = {"errno", "NULL", "true", "false", "bool"};
    const struct macro_token *next = pending->count ? ARRAY_LAST(pending) : NULL;
    if (!is_word_character(*token->text) || isdigit((unsigned char)*token->text) ||
        token->is_final || (next && is(next, "`")) ||
        (before->count && is(ARRAY_LAST(before), "`")))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (is(token, own[i]))
            return NULL;
    expander->searched_entries += expander->table.count;
    return macro_table_find(&expander->table, token->text, token->length);
}

static struct error *expand(struct expander *expander, const token_array *input, unsigned depth,
                            token_array *result)
{
    AUTO_ARRAY token_array pending = {0};
    if (depth > MOST_LEVELS)
        return error_format("calls of macros are nested over %d levels deep", MOST_LEVELS);
    for (size_t i = input->count; i-- > 0;)
        ARRAY_PUSH(&pending, input->items[i]);
    while (pending.count > 0) {
        struct macro_token token = pending.items[--pending.count];
        const struct macro_entry *macro = macro_for(expander, &token, result, &pending);
        const char *body = macro ? macro->text + token.length : "";
        TRY(spend(expander, 1));
        token.is_final |= macro && comes_from(token.origin, macro);
        if (!macro || token.is_final ||
            (*body == '(' && !(pending.count && is(ARRAY_LAST(&pending), "(")))) {
            ARRAY_PUSH(result, token);
            continue;
        }
        struct macro_use use = {macro, token.origin};
        CLEANUP(call_deinit)
        struct macro_call call = {.use = arena_copy(&expander->memory, &use, sizeof use)};
        AUTO_ARRAY token_array replacement = {0};
        if (*body == '(') {
            body = read_parameters(body, &call);
            TRY(take_arguments(&pending, &token, &call));
        }
        TRY(substitute(expander, &call, body, depth, &replacement));
        ARRAY_REMOVE_IF(each, &replacement, each->length == 0);
        for (size_t i = replacement.count; i-- > 0;) {
            struct macro_token *each = ARRAY_PUSH(&pending, replacement.items[i]);
            each->origin = call.use;
            each->follows_space = i > 0 ? each->follows_space : token.follows_space;
        }
        expander->has_expanded = true;
    }
    return NULL;
}

static bool find_place(struct scope *scope, struct symbols_frame *place)
{
    return (scope->module ||
            (scope->process && scope_find_function(scope->process, NULL, "main", scope))) &&
           scope_function(scope, place) && place->has_die;
}

void macro_visible(const struct scope *given, macro_table *result)
{
    struct scope scope = *given;
    struct symbols_frame place;
    if (find_place(&scope, &place))
        macro_table_read(module_symbols(scope.module), scope.address - scope.module->bias,
                         scope.is_file ? NULL : place.file, place.line, result);
}

/* What the compiler itself provides, and the macros of system headers rely on. */
static void add_builtins(struct expander *expander, struct scope scope)
{
    static const char *const builtins[] = {
        "__extension__ ", "__builtin_expect(value,expected) (value)",
        "__builtin_offsetof(type,member) ((unsigned long)&((type *)0)->member)"};
    struct symbols_frame place;
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        ARRAY_PUSH(&expander->table, (struct macro_entry){.text = builtins[i]});
    if (!find_place(&scope, &place) || !place.file)
        return;
    char *own[] = {string_format("__LINE__ %d", place.line),
                   string_format("__FILE__ \"%s\"", place.file)};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        ARRAY_PUSH(&expander->table,
                   (struct macro_entry){.text = arena_adopt(&expander->memory, own[i])});
}

struct error *macro_expand(const struct scope *scope, const char *text, char **result)
{
    struct expander expander = {0};
    AUTO_ARRAY token_array input = {0};
    AUTO_ARRAY token_array output = {0};
    macro_visible(scope, &expander.table);
    if (expander.table.count > 0) {
        add_builtins(&expander, *scope);
        split(text, &input);
    }
    struct error *error = expand(&expander, &input, 0, &output);
    *result = !error && expander.has_expanded ? join(&output, false) : NULL;
    ARRAY_DEINIT(&expander.table);
    arena_deinit(&expander.memory);
    return error;
}
