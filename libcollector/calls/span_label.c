#include "libcollector/calls/span_label.h"

/* No step but a string or a text writes more. */
enum { STEP_BYTES = 64 };

struct label_run {
    struct label_pages *pages;
    const struct probe_frame *frame;
    const struct probe_step *steps, *part_end;
    char *out, *limit;
    uint64_t fault; /* the address that could not be read, or UINT64_MAX */
};

static inline bool load(struct label_run *run, uint64_t *value, unsigned size)
{
    const void *from = (const void *)*value;
    if (!label_can_read(run->pages, *value) ||
        (*value % ARCH_SMALLEST_PAGE + size > ARCH_SMALLEST_PAGE &&
         !label_can_read(run->pages, *value + size - 1))) {
        run->fault = *value;
        return false;
    }
    uint32_t word;
    uint16_t half;
    if (size == sizeof *value)
        __builtin_memcpy(value, from, sizeof *value);
    else if (size == sizeof word)
        *value = *(uint32_t *)__builtin_memcpy(&word, from, sizeof word);
    else if (size == sizeof half)
        *value = *(uint16_t *)__builtin_memcpy(&half, from, sizeof half);
    else
        *value = *(const uint8_t *)from;
    return true;
}

static char *put_text(char *out, const char *text)
{
    while (*text)
        *out++ = *text++;
    return out;
}

/* The digits of a number below 10^8, one in each byte, the first digit lowest. */
static inline uint64_t spread_digits(uint32_t number)
{
    uint64_t halves = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (halves * 10486 >> 20) & UINT64_C(0x7f0000007f);
    uint64_t pairs = (halves - hundreds * 100) << 16 | hundreds;
    uint64_t tens = (pairs * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return (pairs - tens * 10) << 8 | tens;
}

static char *put_decimal(char *out, uint64_t number)
{
    enum { GROUP = 100000000 };
    bool has_more = number >= GROUP;
    if (has_more)
        out = put_decimal(out, number / GROUP);
    uint64_t digits = spread_digits((uint32_t)(has_more ? number % GROUP : number));
    unsigned zeros = has_more ? 0 : (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    digits = (digits | UINT64_C(0x3030303030303030)) >> 8 * zeros;
    __builtin_memcpy(out, &digits, sizeof digits);
    return out + sizeof digits - zeros;
}

static char *put_hexadecimal(char *out, uint64_t number)
{
    out = put_text(out, "0x");
    for (int shift = (63 - __builtin_clzll(number | 1)) / 4 * 4; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[number >> shift & 15];
    return out;
}

/* As the debugger spells a character. Bytes beyond ASCII are left for the reader to judge. */
static char *put_escaped(char *out, uint8_t code, char quote)
{
    bool is_printable = code >= ' ' && code != 0x7f && (code < 0x80 || quote != '\'');
    if (!is_printable || (quote && (code == '\\' || code == (uint8_t)quote)))
        *out++ = '\\';
    if (is_printable) {
        *out++ = (char)code;
    } else if (code >= '\a' && code <= '\r') {
        *out++ = "abtnvfr"[code - '\a'];
    } else {
        for (int shift = code == 0 && quote == '\'' ? 0 : 6; shift >= 0; shift -= 3)
            *out++ = (char)('0' + (code >> shift & 7));
    }
    return out;
}

static inline bool put_string(struct label_run *run, const struct probe_step *step,
                              uint64_t address, uint64_t size)
{
    char quote = step->is_signed ? '"' : '\0', *out = run->out;
    const uint8_t *text = (const uint8_t *)address;
    bool is_cut = false;
    if (size && !label_can_read(run->pages, address)) {
        run->fault = address;
        return false;
    }
    if (quote)
        *out++ = quote;
    for (size_t i = 0; i < size; i++) {
        is_cut =
            (address + i) % ARCH_SMALLEST_PAGE == 0 && !label_can_read(run->pages, address + i);
        if (is_cut || (!text[i] && step->operation == LABEL_STRING))
            break;
        if ((is_cut = i == (size_t)step->number || out >= run->limit))
            break;
        if (LIKELY(text[i] > '\\' ? text[i] != 0x7f : text[i] > '"' && text[i] != '\\'))
            *out++ = (char)text[i];
        else
            out = put_escaped(out, text[i], quote);
    }
    if (quote)
        *out++ = quote;
    run->out = is_cut ? put_text(out, "...") : out;
    return true;
}

static bool compare(enum probe_operation operation, bool is_less, bool is_equal)
{
    switch (operation) {
    case STEP_EQUAL:
        return is_equal;
    case STEP_UNEQUAL:
        return !is_equal;
    case STEP_LESS:
        return is_less;
    case STEP_AT_MOST:
        return is_less || is_equal;
    case STEP_GREATER:
        return !is_less && !is_equal;
    default:
        return !is_less;
    }
}

static uint64_t divide(const struct probe_step *step, uint64_t left, uint64_t right)
{
    bool divides = step->operation == STEP_DIVIDE;
    if (!step->is_signed)
        return divides ? left / right : left % right;
    if ((int64_t)right == -1)
        return divides ? -left : 0;
    return (uint64_t)(divides ? (int64_t)left / (int64_t)right : (int64_t)left % (int64_t)right);
}

/* False if it gives up. */
static bool combine(const struct probe_step *step, uint64_t *left, uint64_t right)
{
    switch (step->operation) {
    case STEP_SUBTRACT:
        *left -= right;
        return true;
    case STEP_MULTIPLY:
        *left *= right;
        return true;
    case STEP_DIVIDE:
    case STEP_REMAINDER:
        *left = right ? divide(step, *left, right) : 0;
        return right != 0;
    case STEP_AND:
        *left &= right;
        return true;
    case STEP_OR:
        *left |= right;
        return true;
    case STEP_XOR:
        *left ^= right;
        return true;
    case STEP_SHIFT_LEFT:
        *left <<= right % 64;
        return right < 64;
    case STEP_SHIFT_RIGHT:
        *left = step->is_signed ? (uint64_t)((int64_t)*left >> right % 64) : *left >> right % 64;
        return right < 64;
    default:
        *left = compare(step->operation,
                        step->is_signed ? (int64_t)*left < (int64_t)right : *left < right,
                        *left == right);
        return true;
    }
}

static inline uint64_t extend(uint64_t value, unsigned bits, bool is_signed)
{
    value <<= 64 - bits;
    return is_signed ? (uint64_t)((int64_t)value >> (64 - bits)) : value >> (64 - bits);
}

static void put_literal(struct label_run *run, const char *text, size_t size)
{
    for (size_t i = 0; i < size && run->out < run->limit; i++)
        *(volatile char *)run->out++ = text[i];
}

static inline void put_integer(struct label_run *run, uint64_t value, bool is_signed)
{
    if (is_signed && (int64_t)value < 0) {
        *run->out++ = '-';
        value = -value;
    }
    run->out = put_decimal(run->out, value);
}

/* Returns the next step, or NULL if it gives up. `top` points at the last word before the step. */
static inline const struct probe_step *take_step(struct label_run *run,
                                                 const struct probe_step *step, uint64_t *top)
{
    uint64_t number = (uint64_t)step->number, word;
    switch (step->operation) {
    case STEP_CONSTANT:
        top[1] = number;
        break;
    case STEP_ADDRESS:
        top[1] = number + run->frame->registers[UNWIND_PC];
        break;
    case STEP_REGISTER:
        top[1] = run->frame->registers[number];
        break;
    case STEP_THREAD_POINTER:
        top[1] = (uintptr_t)__builtin_thread_pointer();
        break;
    case STEP_COPY:
        top[1] = top[-step->number];
        break;
    case STEP_DROP:
        break;
    case STEP_SWAP:
        word = top[0];
        top[0] = top[-1];
        top[-1] = word;
        break;
    case STEP_JUMP:
        return run->steps + number;
    case STEP_JUMP_IF_ZERO:
        return *top ? step + 1 : run->steps + number;
    case STEP_GIVE_UP_IF:
        return *top ? NULL : step + 1;
    case STEP_LOAD:
        return load(run, top, (unsigned)number) ? step + 1 : NULL;
    case STEP_EXTEND:
        *top = extend(*top, (unsigned)number, step->is_signed);
        break;
    case STEP_ADD:
        top[-1] += *top;
        break;
    case LABEL_PART:
        run->part_end = run->steps + number;
        break;
    case LABEL_TEXT:
        put_literal(run, (const char *)(step + 1), number);
        return step + 1 + (number + sizeof *step - 1) / sizeof *step;
    case LABEL_DECIMAL:
        put_integer(run, *top, step->is_signed);
        break;
    case LABEL_HEXADECIMAL:
        run->out = put_hexadecimal(run->out, *top);
        break;
    case LABEL_CHARACTER:
        run->out = put_text(put_escaped(put_text(run->out, "'"), (uint8_t)*top, '\''), "'");
        break;
    case LABEL_STRING:
    case LABEL_BYTES:
        return put_string(run, step, top[-1], top[0]) ? step + 1 : NULL;
    default:
        return combine(step, top - 1, *top) ? step + 1 : NULL;
    }
    return step + 1;
}

static void put_failure(struct label_run *run)
{
    if (run->fault == UINT64_MAX)
        run->out = put_text(run->out, "<cannot be evaluated>");
    else
        run->out = put_text(
            put_hexadecimal(put_text(run->out, "<cannot access address "), run->fault), ">");
    run->fault = UINT64_MAX;
}

static inline void set_number(struct open_span *span, uint64_t number, bool is_signed)
{
    span->number = number;
    span->form = is_signed ? SPAN_LABEL_SIGNED : SPAN_LABEL_UNSIGNED;
}

static __attribute__((noinline)) void run_steps(struct label_pages *pages,
                                                const struct probe_frame *frame,
                                                const struct span_site *site,
                                                struct open_span *span)
{
    const struct probe_step *step = span_site_extra(site);
    const struct probe_step *end = step + site->count * sizeof(uint64_t) / sizeof *step;
    struct label_run run = {pages,     frame,      step,
                            end,       span->text, span->text + SPAN_LABEL_LIMIT - STEP_BYTES,
                            UINT64_MAX};
    uint64_t stack[PROBE_PROGRAM_DEPTH + 4];
    while (step < end && run.out < run.limit) {
        if (step->operation == LABEL_NUMBER) {
            set_number(span, stack[step->depth], step->is_signed);
            return;
        }
        step = take_step(&run, step, stack + step->depth);
        if (UNLIKELY(!step)) {
            put_failure(&run);
            step = run.part_end;
            run.part_end = end;
        }
    }
    *run.out = '\0';
    span->text_size = (uint16_t)(run.out + 1 - span->text);
}

/* Most labels are an integer at the end of a chain of members, which needs no stack. */
static inline bool follow_chain(struct label_pages *pages, const struct probe_frame *frame,
                                const struct probe_step *step, struct open_span *span)
{
    struct label_run run = {.pages = pages};
    if (step->operation != STEP_REGISTER)
        return false;
    for (uint64_t value = frame->registers[step++->number];; step++) {
        if (step->operation == LABEL_NUMBER) {
            set_number(span, value, step->is_signed);
            return true;
        }
        if (step->operation == STEP_CONSTANT && step[1].operation == STEP_ADD)
            value += (uint64_t)step++->number;
        else if (step->operation == STEP_EXTEND)
            value = extend(value, (unsigned)step->number, step->is_signed);
        else if (step->operation != STEP_LOAD || !load(&run, &value, (unsigned)step->number))
            return false;
    }
}

void span_label_make(struct calls_thread *calls, const struct probe_frame *frame,
                     const struct span_site *site, struct open_span *span)
{
    label_pages_hold(&calls->pages);
    if (!follow_chain(&calls->pages, frame, span_site_extra(site), span))
        run_steps(&calls->pages, frame, site, span);
    label_pages_release(&calls->pages);
}
