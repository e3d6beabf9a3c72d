/* The parsing of Rust's paths and types. */
#include "debugger/languages/rust_evaluate.h"

#include "common/symbols/die.h"
#include "common/symbols/rust_entries.h"
#include "common/text.h"
#include "debugger/values/locals.h"

/* Copies `<...>`, whose contents are only ever compared as text. */
static void take_arguments(struct c_parser *parser, struct buffer *path)
{
    const char *start = parser->next, *end = start;
    do
        end += 1 + rust_argument_length(end + 1);
    while (*end == ',');
    parser->next = end + (*end == '>');
    if (*end != '>')
        parser_refuse(parser, "syntax error: the closing > is missing");
    buffer_append(path, start, parser->next - start);
}

const char *rust_parse_path(struct c_parser *parser, bool is_type)
{
    AUTO_BUFFER struct buffer path = {0};
    const char *name = parser_peek(parser) == '<' ? NULL : rust_parse_identifier(parser);
    if (name)
        buffer_append_string(&path, name);
    else if (*parser->next == '<' && !is_type)
        take_arguments(parser, &path);
    else if (!text_starts_with(parser->next, "::"))
        return NULL;
    for (;;) {
        bool has_separator = parser_accept(parser, "::");
        if (parser_peek(parser) == '<' && (has_separator || is_type) && name) {
            take_arguments(parser, &path);
            name = NULL;
        } else if (!has_separator) {
            return arena_adopt(&parser->syntax->types.memory, buffer_take(&path));
        } else if ((name = rust_parse_identifier(parser))) {
            buffer_format(&path, "::%s", name);
        } else {
            parser_fail_expecting(parser, "a name");
        }
    }
}

/* A generic parameter of the current function, or the `Self` of a method. */
static struct type *find_parameter(struct c_parser *parser, const char *name)
{
    struct type_pool *types = &parser->syntax->types;
    struct symbols_frame function;
    if (!scope_function(parser->scope, &function) || !function.has_die)
        return NULL;
    struct symbols *symbols = module_symbols(parser->scope->module);
    Dwarf_Die entries[] = {die_origin(&function.die, false), die_origin(&function.die, true)};
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        DIE_FOREACH_CHILD(child, &entries[i])
            if (dwarf_tag(&child) == DW_TAG_template_type_parameter && die_is_named(&child, name))
                return type_of_die(types, symbols, &child);
    AUTO_ARRAY die_array parameters = {0};
    locals_parameters(&function.die, &parameters);
    if (strcmp(name, "Self") != 0 || !parameters.count || !die_is_named(parameters.items, "self"))
        return NULL;
    struct type *receiver = type_of_die(types, symbols, parameters.items);
    return receiver->kind == TYPE_POINTER ? receiver->target : receiver;
}

struct type *rust_type_at_path(struct c_parser *parser, const char *path)
{
    struct type_pool *types = &parser->syntax->types;
    struct type *known = rust_primitive(types, path) ?: find_parameter(parser, path);
    AUTO_ARRAY rust_item_array items = {0};
    if (!known)
        rust_find_items(parser->scope, path, SYMBOLS_ENTRY_TYPE, &items);
    return items.count == 1 ? type_from_die(types, items.items->symbols, &items.items->die) : known;
}

static struct type *parse_named(struct c_parser *parser)
{
    struct type_pool *types = &parser->syntax->types;
    const char *start = parser->next, *path = rust_parse_identifier(parser);
    struct type *type =
        path && !text_starts_with(parser->next, "::") ? rust_primitive(types, path) : NULL;
    if (type)
        return type;
    parser->next = start;
    if (!(path = rust_parse_path(parser, true)) || !parser->scope)
        return path ? rust_primitive(types, "()") : NULL;
    AUTO_ARRAY rust_item_array items = {0};
    if ((type = rust_type_at_path(parser, path)))
        return type;
    rust_find_items(parser->scope, path, SYMBOLS_ENTRY_TYPE, &items);
    parser_fail(parser, items.count ? rust_ambiguous(path, items.items, items.count)
                                    : error_of_kind(ERROR_NOT_FOUND, "there is no type %s", path));
    return NULL;
}

struct tuple_search {
    const char *name;
    Dwarf_Die found;
};

static bool is_wanted_tuple(const struct symbols_entry *entry, void *context)
{
    struct tuple_search *search = context;
    search->found = entry->die;
    return die_is_named(&search->found, search->name);
}

/* The compiler orders the fields of a tuple as it likes, so only the program's own can be named. */
static struct type *parse_tuple(struct c_parser *parser)
{
    struct type_pool *types = &parser->syntax->types;
    struct type *written = rust_record_type(types, "()"), *field = NULL;
    bool has_comma = false;
    while (parser_peek(parser) != ')' && (field = rust_parse_type(parser))) {
        rust_record_add(written, "", field);
        if (!(has_comma = parser_accept(parser, ",")))
            break;
    }
    parser_expect(parser, ")");
    if (parser->error || !parser->scope || written->members.count <= !has_comma)
        return field ?: written;
    struct symbols *symbols = parser->scope->module ? module_symbols(parser->scope->module) : NULL;
    struct tuple_search search = {.name = rust_full_name(written)};
    if (symbols && rust_visit_entries(symbols, "", SYMBOLS_ENTRY_TYPE, is_wanted_tuple, &search))
        return type_from_die(types, symbols, &search.found);
    parser_refuse(parser, "the program has no type %s, so its layout is not known", search.name);
    return NULL;
}

static struct type *parse_array(struct c_parser *parser)
{
    struct type_pool *types = &parser->syntax->types;
    struct type *element = rust_parse_type(parser);
    bool has_count = parser_accept(parser, ";");
    const struct syntax_node *count = has_count ? rust_parse_literal(parser) : NULL;
    if (has_count && (!count || count->kind != NODE_INTEGER || count->integer >> 63))
        parser_fail_expecting(parser, "a length");
    parser_expect(parser, "]");
    if (element && count && !parser->error)
        parser_fail(parser, type_check_array(element, count->integer));
    return !element ? NULL
           : count  ? rust_array_type(types, element, count->integer)
                    : rust_slice_type(types, element, 0);
}

static struct type *parse_nested_type(struct c_parser *parser)
{
    const char *prefix = NULL;
    if (parser_accept(parser, "("))
        return parse_tuple(parser);
    if (parser_accept(parser, "["))
        return parse_array(parser);
    if (*parser->next == '&') {
        parser->next++;
        prefix = parser_accept(parser, "mut") ? "&mut " : "&";
    } else if (parser_accept(parser, "*")) {
        prefix = parser_accept(parser, "mut") ? "*mut " : "*const ";
        if (prefix[1] == 'c')
            parser_expect(parser, "const");
    } else {
        return parse_named(parser);
    }
    struct type *target = rust_parse_type(parser);
    return target ? rust_pointer_type(&parser->syntax->types, prefix, target) : NULL;
}

struct type *rust_parse_type(struct c_parser *parser)
{
    struct type *type = parser_descend(parser) ? parse_nested_type(parser) : NULL;
    parser->depth--;
    if (!type)
        parser_fail_expecting(parser, "a type");
    return parser->error ? NULL : type;
}
