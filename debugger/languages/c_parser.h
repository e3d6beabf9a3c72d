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
    unsigned depth, node_count, type_operand_count;
    bool is_cplusplus; /* the scope is in C++ code */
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

/* Goes back to where `before` was, and forgets any error since. */
void parser_rewind(struct c_parser *parser, const struct c_parser *before);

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

/* A name with its scope, namespaces and template arguments, bound. Unless `is_required`, one that
 * is not defined gives NULL and no error. */
struct syntax_node *parser_name(struct c_parser *parser, bool is_required);

/* Whether a name or file in single quotes comes next, and not a character. */
bool parser_is_at_quoted_name(struct c_parser *parser);

/* cplusplus_names.c */

enum { PARSER_ALL_TEMPLATES = PARSER_MAX_LENGTH };

/* Takes a keyword of C++, unless it is a name in the C code that is in scope. */
bool parser_accept_keyword(struct c_parser *parser, const char *word);

/* The length of `<...>` at the start of `text`, if it looks like template arguments. */
size_t parser_template_length(const char *text);

/* Components joined by `::`, with up to `template_count` lists of template arguments; and the same
 * behind `.` or `->`. NULL, with nothing consumed, if none comes next. */
const char *parser_qualified_name(struct c_parser *parser, unsigned template_count);
const char *parser_member_name(struct c_parser *parser);

/* Narrows the name of functions to those that have the parameter types which follow, if any do.
 * `()` is a call unless `is_certain`. */
void parser_signature(struct c_parser *parser, struct syntax_node *name, bool is_certain);

/* c_types.c. The readers return NULL, with nothing consumed, if no such thing comes next. */

struct type *parser_type(struct c_parser *parser);            /* as in a cast */
struct type *parser_keyword_type(struct c_parser *parser);    /* such as `unsigned long` */
struct type *parser_conversion_type(struct c_parser *parser); /* as behind `operator` */
const struct signature *parser_parameters(struct c_parser *parser);

struct type *parser_decimal_type(struct c_parser *parser, unsigned size);
struct type *parser_character_type(struct c_parser *parser, const char *name, unsigned size);

/* c_initializer.c */

/* A list in braces. Each item at operands[1] has one operand, and may have a member's name. The
 * type is the node's, or else that of the node at `data`. */
syntax_evaluator parser_evaluate_list;

/* c_parser.c */

/* What may stand in the parentheses of decltype or typeid. A type gives NODE_TYPE. */
struct syntax_node *parser_type_or_expression(struct c_parser *parser);
