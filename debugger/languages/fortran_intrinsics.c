/* Finds an intrinsic function, and matches its arguments. */
#include "debugger/languages/fortran_evaluate.h"

#include <strings.h>

/* The standard's other functions. The C library has unrelated ones with some of these names. */
static const char others[] =
    "acosh asinh atanh bessel_j0 bessel_j1 bessel_jn bessel_y0 bessel_y1 bessel_yn cshift dprod "
    "eoshift erfc erfc_scaled exponent extends_type_of fraction iall iany iparity ishftc leadz "
    "log_gamma maskl maskr maxexponent minexponent nearest new_line null parity poppar radix "
    "rrspacing same_type_as scale set_exponent shifta spacing spread trailz unpack";

/* The position of `word` among those between blanks, or -1. */
static int word_position(const char *words, const char *word)
{
    for (int position = 0; *(words += strspn(words, " ?")); position++) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && strncasecmp(words, word, length) == 0)
            return position;
        words += length;
    }
    return -1;
}

static size_t count_words(const char *words, const char *end)
{
    size_t count = 0;
    for (; *(words += strspn(words, " ")) && words < end; words += strcspn(words, " "))
        count++;
    return count;
}

const struct fortran_intrinsic *fortran_find_intrinsic(const char *name)
{
    const struct fortran_intrinsic *const tables[] = {fortran_inquiries, fortran_numeric_functions,
                                                      fortran_string_functions,
                                                      fortran_array_functions};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct fortran_intrinsic *row = tables[i]; row->name; row++)
            if (word_position(row->name, name) >= 0)
                return row;
    return NULL;
}

bool fortran_is_intrinsic(const char *name)
{
    return fortran_find_intrinsic(name) || word_position(others, name) >= 0;
}

struct error *fortran_wrong_type(const struct fortran_operation *operation,
                                 const struct fortran_scalar *operand)
{
    return fortran_refuse("%s does not apply to %s", operation->name,
                          fortran_category_name(operand->kind.category));
}

struct error *fortran_read_dimension(const struct value *dim, unsigned rank, unsigned *result)
{
    int64_t number;
    *result = 0;
    TRY(fortran_read_integer(dim, "dim", &number));
    if (number >= 1 && number <= rank)
        *result = (unsigned)number - 1;
    else if (!dim->context->types_only)
        return error_format("dim must be from 1 to the array's rank, which is %u", rank);
    return NULL;
}

static struct error *evaluate_argument(const struct evaluation *evaluation,
                                       const struct fortran_intrinsic *intrinsic,
                                       const struct syntax_node *node, struct value *result)
{
    if (node->kind == NODE_TYPE && word_position(intrinsic->name, "sizeof") >= 0) {
        *result = value_at(evaluation->context, node->type, 0);
        return NULL;
    }
    return intrinsic->takes_declared ? evaluate_node(evaluation, node, result)
                                     : fortran_evaluate(evaluation, node, result);
}

/* Keywords that end in `...` allow any number of further arguments. */
static struct error *match_arguments(const struct evaluation *evaluation,
                                     const struct syntax_node *node,
                                     struct fortran_operation *operation, struct value *arguments)
{
    const struct fortran_intrinsic *intrinsic = node->data;
    const char *keywords = intrinsic->keywords;
    size_t required = count_words(keywords, strchrnul(keywords, '?')), next = 0;
    operation->count = count_words(keywords, strchr(keywords, '\0'));
    size_t most = strstr(keywords, "...") ? FORTRAN_MAX_ARGUMENTS : operation->count;
    for (const struct syntax_node *item = node->operands[1]; item; item = item->next, next++) {
        int position = item->text ? word_position(keywords, item->text) : (int)next;
        if (item->kind == NODE_SLICE)
            return fortran_refuse("%s is a function, and takes no range", node->text);
        if (position < 0)
            return fortran_refuse("%s has no argument %s", node->text, item->text);
        if ((size_t)position >= most || arguments[position].type)
            return fortran_refuse("%s takes at most %zu argument%s, each once", node->text, most,
                                  most == 1 ? "" : "s");
        TRY(evaluate_argument(evaluation, intrinsic, item->operands[0], &arguments[position]));
        operation->count = MAX(operation->count, (size_t)position + 1);
    }
    for (size_t i = 0; i < required; i++)
        if (!arguments[i].type)
            return fortran_refuse("%s needs %zu argument%s", node->text, required,
                                  required == 1 ? "" : "s");
    return NULL;
}

struct error *fortran_evaluate_intrinsic(const struct evaluation *evaluation,
                                         const struct syntax_node *node, struct value *result)
{
    const struct fortran_intrinsic *intrinsic = node->data;
    struct fortran_operation operation = {evaluation->context, node->text, intrinsic->elemental,
                                          .variant = intrinsic->variant};
    AUTO_FREE struct value *arguments =
        memory_allocate_array(FORTRAN_MAX_ARGUMENTS, sizeof *arguments);
    TRY(match_arguments(evaluation, node, &operation, arguments));
    int position = word_position(intrinsic->keywords, "kind");
    int64_t kind;
    if (position >= 0 && arguments[position].type) {
        TRY(fortran_read_integer(&arguments[position], "a kind", &kind));
        if (kind == 0 && evaluation->context->types_only)
            return fortran_needs_data();
        bool is_real = word_position("real cmplx aint anint", node->text) >= 0;
        if (kind != (int)kind || !fortran_kind_exists((struct fortran_kind){
                                     is_real ? FORTRAN_REAL : FORTRAN_INTEGER, (int)kind}))
            return error_format("%s has no result of that kind", node->text);
        operation.kind = (int)kind;
        arguments[position].type = NULL;
    }
    return intrinsic->whole ? intrinsic->whole(&operation, arguments, result)
                            : fortran_map(&operation, arguments, result);
}
