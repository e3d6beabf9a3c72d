/* What the parts of Fortran's parser share. It builds on the steps of C's. */
#pragma once

#include "debugger/languages/c_parser.h"
#include "debugger/languages/fortran_evaluate.h"

struct fortran_parser {
    struct c_parser base;
    bool uses_c, uses_fortran; /* the text has a spelling that only that language has */
};

/* Takes `token`, in either case, if it comes next. */
bool fortran_accept(struct fortran_parser *parser, const char *token);
void fortran_expect(struct fortran_parser *parser, const char *token);
/* The length of an operator such as `.and.` at the start of `text`, or 0. */
size_t fortran_dotted_length(const char *text);

struct syntax_node *fortran_node(struct fortran_parser *parser, syntax_evaluator *evaluate,
                                 struct syntax_node *first, struct syntax_node *second);

/* NULL, with nothing consumed, if no literal comes next. */
struct syntax_node *fortran_literal(struct fortran_parser *parser);

/* If `node` is a real literal with no kind, signed or not, gives it double precision. */
void fortran_widen_literal(struct syntax_node *node);

/* fortran_casts.c */

/* NULL, with nothing consumed, unless a type in parentheses and then an operand come next. */
struct type *fortran_cast_type(struct fortran_parser *parser);

/* fortran_grammar.c */

struct syntax_node *fortran_statement(struct fortran_parser *parser);
