#include "common/symbols/spelling.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/symbols/internal.h"
#include "common/text.h"

struct speller {
    const char *next;
    spelling_resolver *resolve;
    void *context;
    unsigned depth;
};

enum spelled_item { ITEM_NAME, ITEM_TYPE, ITEM_PARAMETER, ITEM_CONVERSION };

static const char anonymous[] = "(anonymous namespace)::";

static void read_item(struct speller *speller, enum spelled_item item, struct buffer *out);

static char peek(struct speller *speller)
{
    speller->next += strspn(speller->next, " \t");
    return *speller->next;
}

static bool take(struct speller *speller, const char *token)
{
    size_t length = strlen(token);
    if (peek(speller) != *token || !text_starts_with(speller->next, token) ||
        (name_identifier_length(token) == length &&
         name_identifier_length(speller->next) != length))
        return false;
    speller->next += length;
    return true;
}

static const char *take_one_of(struct speller *speller, const char *const *words)
{
    while (*words && !take(speller, *words))
        words++;
    return *words;
}

static bool is_at_name(struct speller *speller)
{
    return !isdigit((unsigned char)peek(speller)) &&
           (name_identifier_length(speller->next) || *speller->next == '{' ||
            text_starts_with(speller->next, anonymous));
}

/* How many arguments of a standard template have no default; SIZE_MAX for any other. */
static size_t required_arguments(const char *template)
{
    static const char *const containers[] = {
        "vector",        "deque", "list",  "forward_list",   "set",        "multiset",
        "unordered_set", "stack", "queue", "priority_queue", "unique_ptr", "unordered_multiset"};
    static const char *const maps[] = {"map", "multimap", "unordered_map", "unordered_multimap"};
    for (size_t i = 0; i < COUNT_OF(containers); i++)
        if (strcmp(template, containers[i]) == 0)
            return 1;
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        if (strcmp(template, maps[i]) == 0)
            return 2;
    return text_starts_with(template, "basic_") ? 1 : SIZE_MAX;
}

static bool is_standard_default(const char *argument, const char *first)
{
    static const char *const defaults[] = {"allocator", "char_traits",    "less",  "hash",
                                           "equal_to",  "default_delete", "deque", "vector"};
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        AUTO_FREE char *text = string_format("std::%s<%s>", defaults[i], first);
        if (strcmp(argument, text) == 0)
            return true;
    }
    return text_starts_with(argument, "std::allocator<std::pair<");
}

/* Reads what follows `(`, or the `<` after the name `template`. */
static void read_list(struct speller *speller, const char *template, struct buffer *out)
{
    CLEANUP(string_array_deinit) string_array items = {0};
    do {
        struct buffer item = {0};
        read_item(speller, template ? ITEM_TYPE : ITEM_PARAMETER, &item);
        ARRAY_PUSH(&items, buffer_take(&item));
    } while (take(speller, ","));
    speller->next += peek(speller) != '\0';
    size_t count = items.count, required = template ? required_arguments(template) : SIZE_MAX;
    while (count > required && is_standard_default(items.items[count - 1], *items.items))
        count--;
    if (!template && count == 1 && strcmp(*items.items, "void") == 0)
        count = 0;
    buffer_append_char(out, template ? '<' : '(');
    for (size_t i = 0; i < count; i++)
        buffer_format(out, "%s%s", i ? "," : "", items.items[i]);
    buffer_append_char(out, template ? '>' : ')');
}

static void copy(struct speller *speller, size_t length, struct buffer *out)
{
    buffer_append(out, speller->next, length);
    speller->next += length;
}

static void copy_through(struct speller *speller, char last, struct buffer *out)
{
    size_t length = (size_t)(strchrnul(speller->next, last) - speller->next);
    copy(speller, length + (speller->next[length] != '\0'), out);
}

static void read_operator(struct speller *speller, struct buffer *out)
{
    static const char *const signs[] = {"()", "[]", "->*", "->", "<=>", "<<=", ">>=", "<<",
                                        ">>", "<=", ">=",  "<",  ">",   ",",   "~",   NULL};
    const char *sign = take_one_of(speller, signs);
    buffer_format(out, "operator%s", sign ?: "");
    if (!sign && is_at_name(speller)) {
        buffer_append_char(out, ' ');
        read_item(speller, ITEM_CONVERSION, out);
    } else if (!sign) {
        copy(speller, strspn(speller->next, "=!+-*/%&|^"), out);
    } else if (peek(speller) == '<') {
        buffer_append_char(out, ' ');
    }
}

static void read_component(struct speller *speller, struct buffer *out)
{
    static const char *const inline_namespaces[] = {anonymous, "__cxx11::", "__1::", NULL};
    AUTO_BUFFER struct buffer own = {0}, ignored = {0};
    while (take_one_of(speller, inline_namespaces))
        continue;
    if (take(speller, "operator"))
        read_operator(speller, &own);
    else if (*speller->next == '{')
        copy_through(speller, '}', &own);
    else
        copy(speller, name_identifier_length(speller->next), &own);
    while (take(speller, "[abi:"))
        copy_through(speller, ']', &ignored);
    buffer_append_string(out, buffer_string(&own));
    if (take(speller, "<"))
        read_list(speller, buffer_string(&own), out);
}

/* The demangler writes some of these itself, and a program need not describe the typedef. */
static char *standard_alias(const char *name)
{
    static const char *const aliases[] = {"string",  "string_view", "ostream",
                                          "istream", "iostream",    "stringstream"};
    if (!text_starts_with(name, "std::"))
        return NULL;
    name += strlen("std::");
    bool is_wide = *name == 'w';
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(name + is_wide, aliases[i]) == 0)
            return string_format("std::basic_%s<%s>", aliases[i], is_wide ? "wchar_t" : "char");
    return NULL;
}

static void read_name(struct speller *speller, bool resolves, struct buffer *out)
{
    AUTO_BUFFER struct buffer name = {0};
    size_t anchor = take(speller, "::") ? strlen("::") : 0;
    buffer_append(&name, "::", anchor);
    for (read_component(speller, &name); take(speller, "::"); read_component(speller, &name)) {
        AUTO_FREE char *class = standard_alias(buffer_string(&name));
        buffer_truncate(&name, class ? 0 : name.size);
        buffer_format(&name, "%s::", class ?: "");
    }
    const char *text = buffer_string(&name);
    AUTO_FREE char *meaning = resolves ? standard_alias(text + anchor) : NULL;
    if (!meaning && resolves && speller->resolve && !text_ends_with(text, "::"))
        meaning = speller->resolve(text, speller->context);
    buffer_append_string(out, meaning ?: text + (resolves ? anchor : 0));
}

struct builtin_words {
    const char *base, *sign;
    unsigned longs;
    bool is_short, is_present;
};

static bool take_builtin_word(struct speller *speller, struct builtin_words *words)
{
    static const char *const signs[] = {"signed", "unsigned", NULL};
    static const char *const bases[] = {"char",     "double",  "__int128", "void",     "bool",
                                        "float",    "wchar_t", "char8_t",  "char16_t", "char32_t",
                                        "decltype", "nullptr", "true",     "false",    "new",
                                        "delete",   NULL};
    const char *word;
    if (take(speller, "long"))
        words->longs++;
    else if (take(speller, "short"))
        words->is_short = true;
    else if ((word = take_one_of(speller, signs)))
        words->sign = word;
    else if ((word = take_one_of(speller, bases)))
        words->base = strcmp(word, "true") == 0 ? "1" : strcmp(word, "false") == 0 ? "0" : word;
    else if (!take(speller, "int"))
        return false;
    return words->is_present = true;
}

static void append_builtin(const struct builtin_words *words, struct buffer *out)
{
    const char *size = words->is_short ? "short" : words->longs > 1 ? "long long" : "long";
    if (words->sign && (*words->sign == 'u' || strcmp(words->base ?: "", "char") == 0))
        buffer_format(out, "%s ", words->sign);
    if (words->is_short || words->longs)
        buffer_format(out, "%s%s", size, words->base ? " double" : "");
    else
        buffer_append_string(out, words->base ?: "int");
}

static void read_specifiers(struct speller *speller, enum spelled_item item, struct buffer *out)
{
    static const char *const keywords[] = {"struct", "class", "union", "enum", "typename", NULL};
    struct builtin_words words = {0};
    bool is_const = false, is_volatile = false, has_name = false;
    for (;;) {
        if (take(speller, "const")) {
            is_const = true;
        } else if (take(speller, "volatile")) {
            is_volatile = true;
        } else if (has_name) {
            break;
        } else if (!take_one_of(speller, keywords) && !take_builtin_word(speller, &words)) {
            if (words.is_present || (!is_at_name(speller) && *speller->next != ':'))
                break;
            read_name(speller, item != ITEM_NAME, out);
            has_name = true;
        }
    }
    if (words.is_present)
        append_builtin(&words, out);
    buffer_format(out, "%s%s", is_const ? " const" : "", is_volatile ? " volatile" : "");
}

static void read_character(struct speller *speller, struct buffer *out)
{
    static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
    char *end = (char *)speller->next + 1;
    bool is_escape = *end == '\\';
    end += is_escape;
    long code = (unsigned char)*end;
    if (is_escape && (*end == 'x' || isdigit((unsigned char)*end)))
        code = ((strtol(end + (*end == 'x'), &end, *end == 'x' ? 16 : 8) & 0xff) ^ 0x80) - 0x80;
    else if (*end && end++ && is_escape && strchr(letters, (int)code))
        code = (unsigned char)meanings[strchr(letters, (int)code) - letters];
    speller->next = end + (*end == '\'');
    buffer_format(out, "%ld", code);
}

static void read_number(struct speller *speller, struct buffer *out)
{
    char *end;
    buffer_format(out, "%llu", strtoull(speller->next, &end, 0));
    speller->next = end + strspn(end, "uUlL");
}

/* A constant may have a cast in front of it, as in `(char)1`, or brackets around it. */
static void read_constant_brackets(struct speller *speller, struct buffer *out)
{
    AUTO_BUFFER struct buffer inside = {0};
    read_item(speller, ITEM_TYPE, &inside);
    take(speller, ")");
    if (strchr(",>)", peek(speller)))
        buffer_append_string(out, buffer_string(&inside));
}

/* A word after the specifiers is a qualifier, a class before `::*`, or a parameter's name. */
static void read_later_word(struct speller *speller, enum spelled_item item, struct buffer *out)
{
    static const char *const qualifiers[] = {"const", "volatile", NULL};
    AUTO_BUFFER struct buffer name = {0};
    const char *qualifier = take_one_of(speller, qualifiers);
    if (!qualifier)
        read_name(speller, false, &name);
    const char *word = qualifier ?: buffer_string(&name);
    if (qualifier || item != ITEM_PARAMETER || text_ends_with(word, "::"))
        buffer_format(out, "%s%s", out->size && !strchr(":&", out->bytes[out->size - 1]) ? " " : "",
                      word);
}

static void read_item(struct speller *speller, enum spelled_item item, struct buffer *out)
{
    if (speller->depth >= DIE_MAX_DEPTH) {
        copy(speller, strlen(speller->next), out);
        return;
    }
    speller->depth++;
    read_specifiers(speller, item, out);
    while (!strchr(item == ITEM_CONVERSION ? "(,>)" : ",>)", peek(speller))) {
        if (is_at_name(speller))
            read_later_word(speller, item, out);
        else if (item == ITEM_TYPE && out->size == 0 && take(speller, "("))
            read_constant_brackets(speller, out);
        else if (take(speller, "("))
            read_list(speller, NULL, out);
        else if (isdigit((unsigned char)*speller->next))
            read_number(speller, out);
        else if (*speller->next == '\'')
            read_character(speller, out);
        else
            copy(speller, 1, out);
    }
    if (item == ITEM_PARAMETER && text_ends_with(buffer_string(out), " const"))
        buffer_truncate(out, out->size - strlen(" const"));
    speller->depth--;
}

static char *respell(struct speller speller, enum spelled_item item)
{
    struct buffer out = {0};
    read_item(&speller, item, &out);
    buffer_append_string(&out, speller.next);
    if (!speller.resolve)
        return buffer_take(&out);
    /* A typedef may bring qualifiers of its own, which a second pass puts in order. */
    AUTO_FREE char *resolved = buffer_take(&out);
    return respell((struct speller){.next = resolved}, item);
}

char *spelling_of_name(const char *text, spelling_resolver *resolve, void *context)
{
    return respell((struct speller){text, resolve, context, 0}, ITEM_NAME);
}

char *spelling_of_type(const char *text, spelling_resolver *resolve, void *context)
{
    return respell((struct speller){text, resolve, context, 0}, ITEM_TYPE);
}

size_t spelling_component_length(const char *name)
{
    if (name_identifier_length(name) == strlen("operator") && text_starts_with(name, "operator"))
        return strlen(name);
    size_t length = 0;
    for (int depth = 0; name[length] && (depth > 0 || !text_starts_with(name + length, "::"));
         length++)
        depth += (strchr("<({", name[length]) != NULL) - (strchr(">)}", name[length]) != NULL);
    return length;
}

size_t spelling_qualifier_length(const char *name)
{
    size_t length = 0;
    for (size_t end = spelling_component_length(name); name[end];
         end += 2 + spelling_component_length(name + end + 2))
        length = end;
    return length;
}

size_t spelling_stem_length(const char *name)
{
    size_t whole = strlen(name), length = whole;
    if (!text_ends_with(name, ">") || text_ends_with(name, "operator<=>"))
        return whole;
    for (int depth = 0; length-- > 0;) {
        depth += (name[length] == '>') - (name[length] == '<');
        if (depth == 0)
            return length - (length > 0 && name[length - 1] == ' ');
    }
    return whole;
}

static size_t count_arguments(const char *list)
{
    size_t count = list[1] != '>';
    for (int depth = 0; *list; list++) {
        depth += (*list == '<' || *list == '(') - (*list == '>' || *list == ')');
        count += depth == 1 && *list == ',';
    }
    return count;
}

/* Clang before 16 does not mark a default that depends on another argument. So an argument of
 * Clang's that contains the first counts as one. */
static bool has_defaults_after(Dwarf_Die *instance, size_t given, const char *list,
                               const char *others)
{
    AUTO_FREE char *first = string_copy_part(list + 1, strcspn(list + 1, ",>"));
    bool may_depend = !die_is_from_gcc(instance) && *first && strstr(others, first);
    size_t index = 0;
    DIE_FOREACH_CHILD(child, instance) {
        int tag = dwarf_tag(&child);
        bool is_type = tag == DW_TAG_template_type_parameter;
        if (tag == DW_TAG_GNU_template_parameter_pack && dwarf_haschildren(&child) > 0)
            return false;
        if ((is_type || tag == DW_TAG_template_value_parameter) && index++ >= given &&
            !die_flag(&child, DW_AT_default_value) && !(is_type && may_depend))
            return false;
    }
    return index > given;
}

bool spelling_names_instance(const char *wanted, Dwarf_Die *instance)
{
    AUTO_FREE char *own = spelling_of_name(dwarf_diename(instance) ?: "", NULL, NULL);
    if (strcmp(own, wanted) == 0)
        return true;
    const char *list = strchr(wanted + spelling_stem_length(wanted), '<');
    size_t shared = strlen(wanted) - 1;
    if (!list || strncmp(own, wanted, shared) != 0 || (own[shared] != ',' && list[1] != '>'))
        return false;
    return dwarf_tag(instance) == DW_TAG_subprogram ||
           has_defaults_after(instance, count_arguments(list), list, own + shared);
}
