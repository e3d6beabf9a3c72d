/* Casts to intrinsic types, as in `(real(kind=8)) n` and `*(integer*2 *) $rdi`. Fortran has none,
 * but memory with no debug information cannot be read without them. */
#include "debugger/languages/fortran_parser.h"

#include <ctype.h>

static bool read_size(struct fortran_parser *parser, int *result)
{
    char *end;
    if (!isdigit((unsigned char)parser_peek(&parser->base)))
        return false;
    long size = strtol(parser->base.next, &end, 10);
    parser->base.next = end;
    *result = (int)MIN(size, INT8_MAX);
    return true;
}

static bool read_type_specifier(struct fortran_parser *parser, struct fortran_kind *result)
{
    bool is_double = fortran_accept(parser, "double");
    *result = (struct fortran_kind){FORTRAN_REAL, FORTRAN_DOUBLE_KIND};
    if (is_double && fortran_accept(parser, "precision"))
        return true;
    for (result->category = FORTRAN_LOGICAL;
         !fortran_accept(parser, fortran_category_name(result->category));)
        if (++result->category == FORTRAN_CHARACTER)
            return false;
    if (is_double)
        return result->category == FORTRAN_COMPLEX;
    result->number = FORTRAN_DEFAULT_KIND;
    if (fortran_accept(parser, "("))
        return (!fortran_accept(parser, "kind") || fortran_accept(parser, "=")) &&
               read_size(parser, &result->number) && fortran_accept(parser, ")");
    const char *star = parser->base.next;
    if (fortran_accept(parser, "*") && read_size(parser, &result->number))
        result->number /= result->category == FORTRAN_COMPLEX ? 2 : 1;
    else
        parser->base.next = star;
    return true;
}

struct type *fortran_cast_type(struct fortran_parser *parser)
{
    const char *start = parser->base.next;
    struct fortran_kind kind;
    if (fortran_accept(parser, "(") && read_type_specifier(parser, &kind) &&
        fortran_kind_exists(kind)) {
        struct type *type = fortran_type(&parser->base.syntax->types, kind, 0);
        bool is_pointer = fortran_accept(parser, "*");
        /* `(real(8)) * 2` and `(real(8)) .gt. x` start with a call of the intrinsic function. */
        char next = fortran_accept(parser, ")") ? parser_peek(&parser->base) : '\0';
        if (isalnum((unsigned char)next) || (next && strchr("($&", next)))
            return is_pointer ? type_pointer_to(type) : type;
    }
    parser->base.next = start;
    return NULL;
}
