/* Fortran's conversions and operators. */
#include "debugger/languages/fortran_evaluate.h"

#include "debugger/values/declaration.h"
#include "debugger/values/elementary.h"

static bool is_string(const struct fortran_scalar *scalar)
{
    return scalar->kind.category == FORTRAN_CHARACTER;
}

static struct error *mismatch(const struct fortran_operation *operation,
                              const struct fortran_scalar *operands)
{
    return fortran_refuse("%s does not apply to %s and %s", operation->name,
                          fortran_category_name(operands[0].kind.category),
                          fortran_category_name(operands[1].kind.category));
}

static struct error *truncate_real(struct fortran_scalar *scalar, int kind)
{
    machine_quad real = scalar->number.real,
                 limit = (machine_quad)((unsigned __int128)1 << (kind * 8 - 1));
    *scalar = fortran_integer(number_truncate_quad(real), kind);
    return real > -limit - 1 && real < limit
               ? NULL
               : error_format("the number does not fit in an integer of kind %d", kind);
}

struct error *fortran_convert_scalar(struct value_context *context, struct fortran_scalar *scalar,
                                     struct fortran_kind kind)
{
    enum fortran_category from = scalar->kind.category;
    if (is_string(scalar) != (kind.category == FORTRAN_CHARACTER) ||
        (kind.category == FORTRAN_LOGICAL && from > FORTRAN_INTEGER))
        return fortran_refuse("cannot convert %s to %s", fortran_category_name(from),
                              fortran_category_name(kind.category));
    if (!fortran_kind_exists(kind)) {
        scalar->kind = kind;
        return error_format("there is no %s of kind %d", fortran_category_name(kind.category),
                            kind.number);
    }
    if (kind.category == FORTRAN_CHARACTER && kind.number != scalar->kind.number) {
        char *text = arena_allocate(&context->scratch.memory, scalar->length * kind.number + 1);
        for (size_t i = 0; i < scalar->length; i++) {
            uint32_t code = fortran_character(scalar, i);
            memcpy(text + i * kind.number,
                   &(uint32_t){kind.number == 1 && code > UINT8_MAX ? '?' : code}, kind.number);
        }
        scalar->text = text;
    } else if (kind.category == FORTRAN_LOGICAL) {
        scalar->integer = scalar->integer != 0;
    } else if (kind.category == FORTRAN_INTEGER) {
        if (from > FORTRAN_INTEGER)
            return truncate_real(scalar, kind.number);
        *scalar = fortran_integer(scalar->integer, kind.number);
    } else if (kind.category != FORTRAN_CHARACTER) {
        if (from <= FORTRAN_INTEGER)
            scalar->number = (struct number_complex){(machine_quad)scalar->integer, 0};
        if (kind.category == FORTRAN_REAL)
            scalar->number.imaginary = 0;
        if (from <= FORTRAN_INTEGER || kind.number < scalar->kind.number)
            scalar->number = number_round_complex(scalar->number, fortran_format(kind));
    }
    scalar->kind = kind;
    return NULL;
}

static struct error *convert_element(const struct fortran_operation *operation,
                                     const struct fortran_scalar *operands,
                                     struct fortran_scalar *result)
{
    *result = operands[0];
    return fortran_convert_scalar(operation->context, result,
                                  (struct fortran_kind){operation->variant, operation->kind});
}

struct error *fortran_convert(struct value *value, struct type *element)
{
    struct fortran_kind kind = fortran_kind_of(element);
    struct fortran_operation conversion = {value->context,     "a conversion", convert_element,
                                           (int)kind.category, kind.number,    1};
    struct type *own = fortran_shape_of(value->type).element;
    if (kind.category != FORTRAN_OTHER && fortran_kind_of(own).category != FORTRAN_OTHER)
        return fortran_map(&conversion, value, value);
    return type_equal(own, element)
               ? NULL
               : fortran_refuse("cannot convert %s to %s", declaration_name(own),
                                declaration_name(element));
}

/* A logical counts as 0 or 1, as it does in C's syntax. */
struct fortran_kind fortran_common_kind(struct fortran_kind a, struct fortran_kind b)
{
    if ((a.category > FORTRAN_INTEGER) != (b.category > FORTRAN_INTEGER))
        return a.category > b.category ? a : b;
    return (struct fortran_kind){MAX(MAX(a.category, b.category), FORTRAN_INTEGER),
                                 MAX(a.number, b.number)};
}

/* Converts two numbers to their common kind. */
static struct error *balance(const struct fortran_operation *operation,
                             const struct fortran_scalar *operands, struct fortran_scalar *a,
                             struct fortran_scalar *b)
{
    struct fortran_kind kind = fortran_common_kind(operands[0].kind, operands[1].kind);
    *a = operands[0];
    *b = operands[1];
    if (is_string(a) || is_string(b))
        return mismatch(operation, operands);
    return fortran_convert_scalar(operation->context, a, kind)
               ?: fortran_convert_scalar(operation->context, b, kind);
}

struct error *fortran_arithmetic(const struct fortran_operation *operation,
                                 const struct fortran_scalar *operands,
                                 struct fortran_scalar *result)
{
    enum operator_kind which = operation->variant;
    struct fortran_scalar a, b;
    TRY(balance(operation, operands, &a, &b));
    enum number_format format = fortran_format(a.kind);
    *result = a;
    if (a.kind.category == FORTRAN_COMPLEX)
        result->number = number_apply_complex(which, a.number, b.number, format);
    else if (a.kind.category == FORTRAN_REAL)
        result->number.real = number_apply_quad(which, a.number.real, b.number.real, format);
    else if (which == OPERATOR_DIVIDE && b.integer == 0)
        return error_format("division by zero");
    else
        *result = fortran_integer((__int128)number_apply(which, a.integer, b.integer, true),
                                  a.kind.number);
    return NULL;
}

/* The shorter string is taken as padded with blanks. */
static int compare_strings(const struct fortran_scalar *a, const struct fortran_scalar *b)
{
    for (size_t i = 0; i < MAX(a->length, b->length); i++)
        if (fortran_character(a, i) != fortran_character(b, i))
            return COMPARE(fortran_character(a, i), fortran_character(b, i));
    return 0;
}

struct error *fortran_comparison(const struct fortran_operation *operation,
                                 const struct fortran_scalar *operands,
                                 struct fortran_scalar *result)
{
    enum operator_kind which = operation->variant;
    struct fortran_scalar a = fortran_integer(0, 0), b = a;
    if (is_string(&operands[0]) && is_string(&operands[1]))
        a.integer = compare_strings(&operands[0], &operands[1]);
    else
        TRY(balance(operation, operands, &a, &b));
    if (a.kind.category == FORTRAN_INTEGER)
        *result = fortran_logical(number_apply(which, a.integer, b.integer, true));
    else if (a.kind.category == FORTRAN_REAL)
        *result = fortran_logical(
            number_apply_quad(which, a.number.real, b.number.real, NUMBER_QUAD) != 0);
    else if (which > OPERATOR_UNEQUAL)
        return mismatch(operation, operands);
    else
        *result = fortran_logical(
            (a.number.real == b.number.real && a.number.imaginary == b.number.imaginary) ==
            (which == OPERATOR_EQUAL));
    return NULL;
}

struct error *fortran_connective(const struct fortran_operation *operation,
                                 const struct fortran_scalar *operands,
                                 struct fortran_scalar *result)
{
    const struct fortran_scalar *last = &operands[operation->count - 1];
    if (operands[0].kind.category != FORTRAN_LOGICAL || last->kind.category != FORTRAN_LOGICAL)
        return fortran_refuse("%s needs logical operands", operation->name);
    *result = fortran_logical(operation->variant == OPERATOR_NOT
                                  ? !last->integer
                                  : number_apply(operation->variant, operands[0].integer != 0,
                                                 last->integer != 0, true) != 0);
    result->kind.number = MAX(operands[0].kind.number, last->kind.number);
    return NULL;
}

struct error *fortran_sign(const struct fortran_operation *operation,
                           const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    *result = operands[0];
    if (is_string(result))
        return fortran_wrong_type(operation, result);
    if (operation->variant == OPERATOR_ADD)
        return NULL;
    if (result->kind.category <= FORTRAN_INTEGER)
        *result =
            fortran_integer((__int128)-(unsigned __int128)result->integer, result->kind.number);
    else
        result->number = (struct number_complex){-result->number.real, -result->number.imaginary};
    return NULL;
}

static bool overflows(struct fortran_scalar base, __int128 exponent)
{
    for (__int128 power = 1; exponent > 0 && (base.integer > 1 || base.integer < -1); exponent--)
        if (__builtin_mul_overflow(power, base.integer, &power) ||
            fortran_integer(power, base.kind.number).integer != power)
            return true;
    return false;
}

/* By repeated squaring, as the compiled code does it. */
static struct error *raise_to_integer(const struct fortran_operation *operation,
                                      struct fortran_scalar base, __int128 exponent,
                                      struct fortran_scalar *result)
{
    struct fortran_operation step = *operation;
    struct fortran_scalar one = fortran_integer(1, 1);
    step.variant = OPERATOR_MULTIPLY;
    *result = one;
    TRY(fortran_convert_scalar(operation->context, result, base.kind));
    if (exponent < 0 && base.kind.category == FORTRAN_INTEGER &&
        (base.integer > 1 || base.integer < -1)) {
        result->integer = 0;
        return NULL;
    }
    if (base.kind.category == FORTRAN_INTEGER && overflows(base, exponent))
        return error_format("the power does not fit in an integer of kind %d", base.kind.number);
    for (unsigned __int128 left = exponent < 0 ? -(unsigned __int128)exponent
                                               : (unsigned __int128)exponent;
         left; left /= 2) {
        if (left % 2)
            TRY(fortran_arithmetic(&step, (struct fortran_scalar[]){*result, base}, result));
        TRY(fortran_arithmetic(&step, (struct fortran_scalar[]){base, base}, &base));
    }
    step.variant = OPERATOR_DIVIDE;
    return exponent < 0 ? fortran_arithmetic(&step, (struct fortran_scalar[]){one, *result}, result)
                        : NULL;
}

struct error *fortran_power(const struct fortran_operation *operation,
                            const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    struct fortran_scalar exponent;
    TRY(balance(operation, operands, result, &exponent));
    enum number_format format = fortran_format(result->kind);
    if (operands[1].kind.category <= FORTRAN_INTEGER)
        return raise_to_integer(operation, *result, operands[1].integer, result);
    if (result->kind.category == FORTRAN_REAL) {
        result->number.real =
            elementary_apply(ELEMENTARY_POW, result->number.real, exponent.number.real, format);
    } else if (result->number.real != 0 || result->number.imaginary != 0) {
        struct number_complex logarithm = elementary_apply_complex(ELEMENTARY_LOG, result->number);
        logarithm =
            number_apply_complex(OPERATOR_MULTIPLY, logarithm, exponent.number, NUMBER_QUAD);
        result->number =
            number_round_complex(elementary_apply_complex(ELEMENTARY_EXP, logarithm), format);
    }
    return NULL;
}

struct error *fortran_concatenation(const struct fortran_operation *operation,
                                    const struct fortran_scalar *operands,
                                    struct fortran_scalar *result)
{
    struct fortran_scalar a = operands[0], b = operands[1];
    struct fortran_kind kind = {FORTRAN_CHARACTER, MAX(a.kind.number, b.kind.number)};
    if (!is_string(&a) || !is_string(&b))
        return mismatch(operation, operands);
    TRY(fortran_convert_scalar(operation->context, &a, kind));
    TRY(fortran_convert_scalar(operation->context, &b, kind));
    char *text = arena_allocate(&operation->context->scratch.memory,
                                (a.length + b.length) * kind.number + 1);
    memcpy(mempcpy(text, a.text, a.length * kind.number), b.text, b.length * kind.number);
    *result = (struct fortran_scalar){kind, .text = text, .length = a.length + b.length};
    return NULL;
}

/* Such a value comes from a register or from C, and keeps C's operators. */
static bool is_address(const struct value *value)
{
    enum type_kind kind = type_bare(value->type)->kind;
    return kind == TYPE_POINTER || kind == TYPE_FUNCTION ||
           (kind == TYPE_ARRAY && language_of_type(value->type) != &fortran_language);
}

/* The standard lets an operand go unevaluated if the other decides, and conditions such as
 * `allocated(a) .and. a(1) > 0` rely on that. */
static bool is_decided(const struct fortran_operation *operation, const struct value *left)
{
    __int128 truth;
    return operation->apply == fortran_connective &&
           ((operation->variant == OPERATOR_AND && !left->context->types_only) ||
            operation->variant == OPERATOR_OR) &&
           type_bare(left->type)->kind == TYPE_BOOL &&
           !error_occurred(value_integer(left, &truth)) &&
           (truth != 0) == (operation->variant == OPERATOR_OR);
}

/* The right operand is then evaluated only to find out whether it is an array. */
static bool is_scalar_operand(const struct evaluation *evaluation, const struct syntax_node *node)
{
    struct value value;
    bool was_types_only = evaluation->context->types_only;
    evaluation->context->types_only = true;
    bool is_scalar = error_occurred(fortran_evaluate(evaluation, node, &value)) ||
                     fortran_shape_of(value.type).rank == 0 ||
                     fortran_shape_of(value.type).element->kind != TYPE_BOOL;
    evaluation->context->types_only = was_types_only;
    return is_scalar;
}

struct error *fortran_evaluate_operator(const struct evaluation *evaluation,
                                        const struct syntax_node *node, struct value *result)
{
    struct fortran_operation operation = *(const struct fortran_operation *)node->data;
    struct value operands[2];
    operation.context = evaluation->context;
    operation.count = node->operands[1] ? 2 : 1;
    TRY(fortran_evaluate(evaluation, node->operands[0], &operands[0]));
    if (operation.count == 1)
        return fortran_map(&operation, operands, result);
    if (is_decided(&operation, &operands[0]) && is_scalar_operand(evaluation, node->operands[1])) {
        struct fortran_scalar truth = fortran_logical(operation.variant == OPERATOR_OR);
        truth.kind = fortran_kind_of(operands[0].type);
        *result = fortran_value(evaluation->context, &truth);
        return NULL;
    }
    TRY(fortran_evaluate(evaluation, node->operands[1], &operands[1]));
    if ((operation.apply != fortran_arithmetic && operation.apply != fortran_comparison) ||
        (!is_address(&operands[0]) && !is_address(&operands[1])))
        return fortran_map(&operation, operands, result);
    *result = operands[0];
    TRY(arithmetic_binary(operation.variant, result, operands[1]));
    if (operation.apply == fortran_comparison)
        result->type = fortran_type(&evaluation->context->scratch, fortran_logical(true).kind, 0);
    return NULL;
}
