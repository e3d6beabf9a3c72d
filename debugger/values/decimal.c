#include "debugger/values/decimal.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* A term that lies further below the other than GAP_DIGITS only decides how a tie is rounded. */
enum { GAP_DIGITS = 80, WIDE_DIGITS = 128, FARTHEST_EXPONENT = 100000 };

typedef unsigned __int128 coefficient;

struct decimal_format {
    int digits, exponent_bits, least_exponent, greatest_exponent;
};

/* An exact result, with the least significant digit first. */
struct wide_decimal {
    int digits[WIDE_DIGITS];
    int exponent;
    bool is_negative;
};

static struct decimal_format format_of(size_t size)
{
    return size == 4   ? (struct decimal_format){7, 8, -101, 90}
           : size == 8 ? (struct decimal_format){16, 10, -398, 369}
                       : (struct decimal_format){34, 14, -6176, 6111};
}

static coefficient power_of_ten(int count)
{
    coefficient power = 1;
    while (count-- > 0)
        power *= 10;
    return power;
}

static coefficient low_bits(coefficient bits, int count)
{
    return bits & (((coefficient)1 << count) - 1);
}

static void add_digits(struct wide_decimal *wide, coefficient number, int position, int factor)
{
    for (; number > 0; number /= 10)
        wide->digits[position++] += (int)(number % 10) * factor;
}

/* Brings each digit into range. Returns false if the whole is negative. */
static bool carry_digits(struct wide_decimal *wide)
{
    int carry = 0;
    for (int i = 0; i < WIDE_DIGITS; i++) {
        int sum = wide->digits[i] + carry;
        wide->digits[i] = (sum % 10 + 10) % 10;
        carry = (sum - wide->digits[i]) / 10;
    }
    return carry == 0;
}

static struct decimal round_wide(const struct wide_decimal *wide, size_t size)
{
    struct decimal_format format = format_of(size);
    int length = WIDE_DIGITS;
    while (length > 0 && wide->digits[length - 1] == 0)
        length--;
    int dropped = MAX(MAX(length - format.digits, format.least_exponent - wide->exponent), 0);
    struct decimal number = {.is_negative = wide->is_negative,
                             .exponent = wide->exponent + dropped};
    bool has_rest = false;
    for (int i = length - 1; i >= dropped; i--)
        number.coefficient = number.coefficient * 10 + wide->digits[i];
    for (int i = 0; i < MIN(dropped - 1, length); i++)
        has_rest |= wide->digits[i] != 0;
    int first = dropped > 0 && dropped <= length ? wide->digits[dropped - 1] : 0;
    number.coefficient += first > 5 || (first == 5 && (has_rest || number.coefficient % 2));
    if (number.coefficient == power_of_ten(format.digits)) {
        number.coefficient /= 10;
        number.exponent++;
    }
    for (coefficient most = power_of_ten(format.digits - 1);
         number.exponent > format.greatest_exponent && number.coefficient < most; number.exponent--)
        number.coefficient *= 10;
    number.kind = number.exponent > format.greatest_exponent ? DECIMAL_INFINITE : DECIMAL_FINITE;
    return number;
}

static struct decimal round_number(struct decimal number, size_t size)
{
    struct wide_decimal wide = {.exponent = number.exponent, .is_negative = number.is_negative};
    add_digits(&wide, number.coefficient, 0, 1);
    return number.kind == DECIMAL_FINITE ? round_wide(&wide, size) : number;
}

/* Behind the sign, the bits 11 mark a coefficient that starts with an implied 100; and 11110 and
 * 11111 mark infinity and NaN. */
struct decimal decimal_load(const void *bytes, size_t size)
{
    struct decimal_format format = format_of(size);
    coefficient bits = 0;
    memcpy(&bits, bytes, size);
    int top = (int)size * 8 - 1, mark = (int)low_bits(bits >> (top - 5), 5);
    bool is_large = mark >> 3 == 3;
    int width = top - format.exponent_bits - 2 * is_large;
    struct decimal number = {
        mark == 0x1f   ? DECIMAL_NAN
        : mark == 0x1e ? DECIMAL_INFINITE
                       : DECIMAL_FINITE,
        bits >> top, low_bits(bits, width) | (coefficient)is_large << (width + 2),
        (int)low_bits(bits >> width, format.exponent_bits) + format.least_exponent};
    if (number.coefficient >= power_of_ten(format.digits))
        number.coefficient = 0;
    return number;
}

void decimal_store(void *bytes, size_t size, struct decimal number)
{
    struct decimal_format format = format_of(size);
    number = round_number(number, size);
    int top = (int)size * 8 - 1, width = top - format.exponent_bits;
    coefficient exponent = number.exponent - format.least_exponent;
    coefficient bits = exponent << width | number.coefficient;
    if (number.kind != DECIMAL_FINITE)
        bits = (coefficient)(number.kind == DECIMAL_NAN ? 0x1f : 0x1e) << (top - 5);
    else if (number.coefficient >> width)
        bits = (coefficient)3 << (top - 2) | exponent << (width - 2) |
               low_bits(number.coefficient, width - 2);
    bits |= (coefficient)number.is_negative << top;
    memcpy(bytes, &bits, size);
}

struct decimal decimal_parse(const char *text, size_t size)
{
    struct wide_decimal wide = {.is_negative = *text == '-'};
    bool is_fraction = false;
    for (text += wide.is_negative; isdigit((unsigned char)*text) || *text == '.'; text++) {
        if (*text == '.') {
            is_fraction = true;
        } else if (wide.digits[GAP_DIGITS] != 0) {
            wide.digits[0] |= *text != '0';
            wide.exponent += !is_fraction;
        } else {
            memmove(wide.digits + 1, wide.digits, GAP_DIGITS * sizeof *wide.digits);
            wide.digits[0] = *text - '0';
            wide.exponent -= is_fraction;
        }
    }
    long exponent = tolower((unsigned char)*text) == 'e' ? strtol(text + 1, NULL, 10) : 0;
    wide.exponent += (int)MAX(MIN(exponent, FARTHEST_EXPONENT), -FARTHEST_EXPONENT);
    return round_wide(&wide, size);
}

/* As the standard's conversion to a scientific string. */
void decimal_spell(char text[NUMBER_TEXT_SIZE], struct decimal number)
{
    char room[41] = {0}, *digits = room + sizeof room - 1;
    const char *sign = number.is_negative ? "-" : "";
    do
        *--digits = (char)('0' + number.coefficient % 10);
    while ((number.coefficient /= 10) > 0);
    int length = (int)strlen(digits), whole = length + number.exponent;
    if (number.kind != DECIMAL_FINITE)
        snprintf(text, NUMBER_TEXT_SIZE, "%s%s", sign,
                 number.kind == DECIMAL_NAN ? "NaN" : "Infinity");
    else if (number.exponent > 0 || whole < -5)
        snprintf(text, NUMBER_TEXT_SIZE, "%s%c%s%sE%+d", sign, *digits, length > 1 ? "." : "",
                 digits + 1, whole - 1);
    else if (whole > 0)
        snprintf(text, NUMBER_TEXT_SIZE, "%s%.*s%s%s", sign, whole, digits,
                 whole < length ? "." : "", digits + whole);
    else
        snprintf(text, NUMBER_TEXT_SIZE, "%s0.%.*s%s", sign, -whole, "00000", digits);
}

struct decimal decimal_of_integer(__int128 integer, bool is_signed)
{
    bool is_negative = is_signed && integer < 0;
    return (struct decimal){.is_negative = is_negative,
                            .coefficient =
                                is_negative ? -(coefficient)integer : (coefficient)integer};
}

struct decimal decimal_of_quad(machine_quad real, size_t size)
{
    char text[NUMBER_TEXT_SIZE];
    if (real - real != 0)
        return (struct decimal){real != real ? DECIMAL_NAN : DECIMAL_INFINITE,
                                .is_negative = real < 0};
    number_spell_quad(text, real);
    struct decimal number = decimal_parse(text, size);
    bool is_exact = decimal_to_quad(number) == real;
    for (; is_exact && number.exponent < 0 && number.coefficient % 10 == 0; number.exponent++)
        number.coefficient /= 10;
    return number;
}

machine_quad decimal_to_quad(struct decimal number)
{
    char text[NUMBER_TEXT_SIZE];
    decimal_spell(text, number);
    return number_parse(text, NUMBER_QUAD);
}

__int128 decimal_truncate(struct decimal number)
{
    for (; number.exponent < 0; number.exponent++)
        number.coefficient /= 10;
    __int128 whole = (__int128)number.coefficient;
    for (; number.exponent > 0; number.exponent--)
        if (__builtin_mul_overflow(whole, 10, &whole))
            return 0;
    return number.kind != DECIMAL_FINITE ? 0 : number.is_negative ? -whole : whole;
}

static struct decimal add(struct decimal a, struct decimal b, size_t size)
{
    if (a.exponent < b.exponent)
        return add(b, a, size);
    if (a.exponent - b.exponent > GAP_DIGITS && a.coefficient != 0)
        b = (struct decimal){.is_negative = b.is_negative,
                             .coefficient = b.coefficient != 0,
                             .exponent = a.exponent - GAP_DIGITS};
    struct wide_decimal wide;
    for (int sign = 1;; sign = -1) {
        wide = (struct wide_decimal){.exponent = b.exponent, .is_negative = sign < 0};
        add_digits(&wide, a.coefficient, a.exponent - b.exponent, a.is_negative ? -sign : sign);
        add_digits(&wide, b.coefficient, 0, b.is_negative ? -sign : sign);
        if (carry_digits(&wide))
            break;
    }
    wide.is_negative |= a.is_negative && b.is_negative;
    return round_wide(&wide, size);
}

static struct decimal multiply(struct decimal a, struct decimal b, size_t size)
{
    struct wide_decimal wide = {.exponent = a.exponent + b.exponent,
                                .is_negative = a.is_negative != b.is_negative};
    for (int position = 0; b.coefficient > 0; b.coefficient /= 10)
        add_digits(&wide, a.coefficient, position++, (int)(b.coefficient % 10));
    carry_digits(&wide);
    return round_wide(&wide, size);
}

/* One more digit than the format has, and a 1 behind it if there is a remainder. */
static struct decimal divide(struct decimal a, struct decimal b, size_t size)
{
    struct decimal quotient = {DECIMAL_FINITE, a.is_negative != b.is_negative,
                               a.coefficient / b.coefficient, a.exponent - b.exponent};
    coefficient rest = a.coefficient % b.coefficient;
    for (coefficient enough = power_of_ten(format_of(size).digits);
         rest != 0 && quotient.coefficient < enough; quotient.exponent--) {
        quotient.coefficient = quotient.coefficient * 10 + rest * 10 / b.coefficient;
        rest = rest * 10 % b.coefficient;
    }
    if (rest != 0) {
        quotient.coefficient = quotient.coefficient * 10 + 1;
        quotient.exponent--;
    }
    return round_number(quotient, size);
}

/* A number that behaves the same beside infinity, NaN and zero. */
static double stand_in(struct decimal number)
{
    double size = number.kind == DECIMAL_NAN        ? __builtin_nan("")
                  : number.kind == DECIMAL_INFINITE ? __builtin_inf()
                                                    : number.coefficient != 0;
    return number.is_negative ? -size : size;
}

struct decimal decimal_apply(enum operator_kind operation, struct decimal a, struct decimal b,
                             size_t size)
{
    if (a.kind != DECIMAL_FINITE || b.kind != DECIMAL_FINITE ||
        (operation == OPERATOR_DIVIDE && b.coefficient == 0)) {
        struct decimal result = decimal_of_quad(
            number_apply_quad(operation, stand_in(a), stand_in(b), NUMBER_DOUBLE), size);
        result.exponent = format_of(size).least_exponent;
        return result;
    }
    b.is_negative ^= operation == OPERATOR_SUBTRACT;
    return operation == OPERATOR_MULTIPLY ? multiply(a, b, size)
           : operation == OPERATOR_DIVIDE ? divide(a, b, size)
                                          : add(a, b, size);
}

bool decimal_compare(enum operator_kind operation, struct decimal a, struct decimal b)
{
    bool is_finite = a.kind == DECIMAL_FINITE && b.kind == DECIMAL_FINITE;
    return number_apply_quad(
               operation,
               stand_in(is_finite ? decimal_apply(OPERATOR_SUBTRACT, a, b, sizeof(coefficient))
                                  : a),
               is_finite ? 0 : stand_in(b), NUMBER_DOUBLE) != 0;
}
