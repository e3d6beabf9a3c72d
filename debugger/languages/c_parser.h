/* What the parts of the parser of C and C++ share. Each step skips the spaces in front of what it
 * reads. After the first error the steps consume nothing more, so that callers need not check. */
#ifndef DEBUGGER_LANGUAGES_C_PARSER_H
#define DEBUGGER_LANGUAGES_C_PARSER_H

#include "debugger/values/syntax.h"

/* The manual states these. They bound the recursion of parsing and of evaluation. */
enum { PARSER_MAX_DEPTH = 200, PARSER_MAX_NODES = 2000, PARSER_MAX_LENGTH = 1 << 16 };

struct parser {
    const struct scope *scope; /* NULL when only the syntax is checked */
    struct syntax *syntax;
    const char *next;
    struct error *error;
    unsigned depth, node_count;
};

/* c_tokens.c */

void parser_fail(struct parser *parser, struct error *error); /* Accepts NULL. */
void parser_fail_expecting(struct parser *parser, const char *what);
struct node *parser_node(struct parser *parser, enum node_kind kind, struct node *first,
                         struct node *second);

/* Counts one level of nesting, to be undone with `depth--`. False, with an error, if too deep. */
bool parser_descend(struct parser *parser);

/* The next character; NUL at the end. */
char parser_peek(struct parser *parser);

/* Takes a keyword or punctuator, unless it is only the start of a longer one. */
bool parser_accept(struct parser *parser, const char *token);
void parser_expect(struct parser *parser, const char *token);

/* These return NULL, and consume nothing, if no such thing comes next. */
const char *parser_identifier(struct parser *parser);
struct node *parser_literal(struct parser *parser);

/* c_names.c */

/* Identifiers joined by `::`; NULL, with nothing consumed, if none comes next. */
const char *parser_qualified_name(struct parser *parser, bool with_templates);

/* A name with its scope, namespaces and template arguments, bound. Unless `is_required`, one that
 * is not defined gives NULL and no error. */
struct node *parser_name(struct parser *parser, bool is_required);

/* A type as in a cast; NULL, with nothing consumed, if none comes next. */
struct type *parser_type(struct parser *parser);

#endif
