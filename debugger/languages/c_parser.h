/* What the parts of the parser of C and C++ share. Each step skips the spaces in front of what it
 * reads. After the first error the steps consume nothing more, so that callers need not check. */
#pragma once

#include "debugger/values/expression_tree.h"

/* The manual states these. They bound the recursion of parsing and of evaluation. */
enum { PARSER_MAX_DEPTH = 200, PARSER_MAX_NODES = 2000, PARSER_MAX_LENGTH = 1 << 16 };

struct c_parser {
    const struct scope *scope; /* NULL when only the syntax is checked */
    struct syntax *syntax;
    const char *next;
    struct error *error;
    unsigned depth, node_count;
};

/* c_tokens.c */

void parser_fail(struct c_parser *parser, struct error *error); /* Accepts NULL. */
/* Fails with an ERROR_USAGE. */
void parser_refuse(struct c_parser *parser, const char *format, ...) PRINTF_LIKE(2, 3);
void parser_fail_expecting(struct c_parser *parser, const char *what);
struct syntax_node *parser_node(struct c_parser *parser, enum node_kind kind,
                                struct syntax_node *first, struct syntax_node *second);
struct syntax_node *parser_integer(struct c_parser *parser, enum type_builtin type,
                                   __int128 number);

/* Counts one level of nesting, to be undone with `depth--`. False, with an error, if too deep. */
bool parser_descend(struct c_parser *parser);

/* The next character; NUL at the end. */
char parser_peek(struct c_parser *parser);

/* Takes a keyword or punctuator, unless it is only the start of a longer one. */
bool parser_accept(struct c_parser *parser, const char *token);
void parser_expect(struct c_parser *parser, const char *token);

/* These return NULL, and consume nothing, if no such thing comes next. */
const char *parser_identifier(struct c_parser *parser);
struct syntax_node *parser_literal(struct c_parser *parser);

/* Reads the `$` that comes next, and its name: `$rax`, `$count`, `$3`, `$`, `$$` or `$$2`. */
struct syntax_node *parser_dollar_name(struct c_parser *parser);

/* c_names.c */

/* Identifiers joined by `::`; NULL, with nothing consumed, if none comes next. */
const char *parser_qualified_name(struct c_parser *parser, bool with_templates);

/* A name with its scope, namespaces and template arguments, bound. Unless `is_required`, one that
 * is not defined gives NULL and no error. */
struct syntax_node *parser_name(struct c_parser *parser, bool is_required);

/* A type as in a cast; NULL, with nothing consumed, if none comes next. */
struct type *parser_type(struct c_parser *parser);
