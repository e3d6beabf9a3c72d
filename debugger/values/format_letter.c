#include "debugger/values/format_letter.h"

#include "debugger/values/format.h"
#include "debugger/values/literal.h"
#include "debugger/values/number.h"

/* Appends the digits without C's prefix, with zeros in front up to `least` of them. */
static void append_digits(struct buffer *out, __int128 bits, size_t size, unsigned base,
                          size_t least)
{
    AUTO_BUFFER struct buffer text = {0};
    literal_append_integer(&text, bits, size, false, base);
    for (size_t count = text.size - strlen("0x"); count < least; count++)
        buffer_append_char(out, '0');
    buffer_append_string(out, text.bytes + strlen("0x"));
}

static void append_character(struct buffer *out, struct type *type, __int128 bits)
{
    size_t width = type->is_character ? type->size : 1;
    bits = number_extend(bits, width * 8, type->is_signed);
    literal_append_integer(out, bits, width, type->is_signed, 10);
    buffer_append_char(out, ' ');
    literal_append_text(out, &bits, 1, width, '\'');
}

static void append_address(struct buffer *out, struct process *process, uint64_t address)
{
    AUTO_FREE char *name = format_address_name(process, address);
    literal_append_integer(out, address, sizeof address, false, 16);
    if (name)
        buffer_format(out, " <%s>", name);
}

/* A floating-point number shows its bits in x, z, o and t, and its whole part in the others. */
struct error *format_letter_append(struct buffer *out, char letter, const struct value *value)
{
    struct type *type = type_bare(value->type);
    size_t size = type->size;
    __int128 bits = 0;
    long double real;
    TRY(strchr("xzot", letter) ? value_read(value, &bits, size) : value_integer(value, &bits));
    if (letter == 'f' && type->kind == TYPE_FLOAT) {
        TRY(value_real(value, &real));
        literal_append_real(out, real, size);
    } else if (letter == 'z') {
        buffer_append_string(out, "0x");
        append_digits(out, bits, size, 16, size * 2);
    } else if (letter == 't') {
        append_digits(out, bits, size, 2, 1);
    } else if (letter == 'c') {
        append_character(out, type, bits);
    } else if (letter == 'a') {
        append_address(out, value->context->process, (uint64_t)bits);
    } else if (type->kind == TYPE_FLOAT && letter == 'd') {
        literal_append_integer(out, bits, sizeof bits, true, 10);
    } else {
        bool is_signed = letter == 'd' || (letter == 'f' && type->is_signed);
        unsigned base = letter == 'x' ? 16 : letter == 'o' ? 8 : 10;
        literal_append_integer(out, number_extend(bits, size * 8, is_signed), size, is_signed,
                               base);
    }
    return NULL;
}
