/* bitset and vector<bool>, which pack their elements into words. */
#include "debugger/library/std.h"

#include "debugger/values/format.h"

enum { WORD_BITS = 64 };

/* `summary` holds where the words are, and `state` the last one that was read. */
enum { BITS_WORD, BITS_WORD_NUMBER /* counted from 1 */ };

struct value std_bit(struct value_context *context, bool is_set)
{
    static const struct location false_and_true = {
        .count = 1, .pieces = {{.kind = PIECE_COMPUTED, .bit_size = 16, .bytes = {false, true}}}};
    struct type *type = type_builtin(context->types, BUILTIN_BOOL);
    struct value both = value_in(context, type, &false_and_true);
    return value_part(&both, type, is_set);
}

static struct error *read_word(struct viewed *viewed, uint64_t number, uint64_t *word)
{
    if (viewed->state[BITS_WORD_NUMBER] != number + 1) {
        struct value place = value_part(&viewed->summary, viewed->element, number * sizeof *word);
        viewed->state[BITS_WORD_NUMBER] = 0;
        TRY(value_read(&place, &viewed->state[BITS_WORD], sizeof *word));
        viewed->state[BITS_WORD_NUMBER] = number + 1;
    }
    *word = viewed->state[BITS_WORD];
    return NULL;
}

struct error *std_bit_element(struct viewed *viewed, uint64_t index, struct value *result,
                              UNUSED uint64_t *run)
{
    uint64_t word;
    TRY(read_word(viewed, index / WORD_BITS, &word));
    *result = std_bit(viewed->object.context, word >> index % WORD_BITS & 1);
    return NULL;
}

bool std_count_bit_vector(struct viewed *viewed)
{
    struct value_context *context = viewed->object.context;
    uint64_t start = std_number(viewed, "_M_impl._M_start._M_p|__begin_");
    uint64_t last_bits = std_number(viewed, "_M_impl._M_finish._M_offset|__size_");
    struct value end;
    viewed->count = last_bits;
    if (std_find(&viewed->object, "_M_impl._M_finish._M_p", &end)) {
        uint64_t bytes = std_read(viewed, &end) - start;
        std_require(viewed, bytes < STD_MOST_BYTES && last_bits < WORD_BITS);
        viewed->count += bytes * 8;
    }
    if (viewed->count > 0)
        std_fetch(viewed, start + (viewed->count - 1) / 8, 1);
    viewed->element = type_builtin(context->types, BUILTIN_BOOL);
    viewed->summary = value_at(context, viewed->element, start);
    return true;
}

static bool count_bitset(struct viewed *viewed)
{
    uint64_t word;
    viewed->element = type_builtin(viewed->object.context->types, BUILTIN_BOOL);
    if (!template_argument_number(viewed->object.type, 0, &viewed->count))
        return false;
    if (viewed->count > 0)
        value_view_fail(viewed, read_word(viewed, 0, &word));
    return true;
}

/* As to_string() has it, the highest bit first. Of a long one, the lowest bits are shown. */
static void write_bitset(struct viewed *viewed, const struct value_writer *writer)
{
    uint64_t shown = MIN(viewed->count, writer->options->max_string), word;
    if (viewed->count > 0)
        buffer_append_string(writer->out, shown < viewed->count ? "0b..." : "0b");
    for (uint64_t index = shown; index-- > 0;) {
        bool is_lost = error_occurred(read_word(viewed, index / WORD_BITS, &word));
        buffer_append_char(writer->out,
                           is_lost ? '?' : (char)('0' + (word >> index % WORD_BITS & 1)));
    }
}

static struct error *bitset_method(struct viewed *viewed, struct view_call *call)
{
    uint64_t word = 0, set = 0;
    if (view_call_is(call, "test", 1)) {
        TRY(view_call_position(call->arguments, 0, viewed->count, &word));
        call->is_answered = true;
        return value_view_child_at(viewed, word, &call->result, NULL);
    }
    if (!view_call_is(call, "count any none all to_ulong to_ullong", 0))
        return NULL;
    for (uint64_t number = (viewed->count + WORD_BITS - 1) / WORD_BITS; number-- > 0;) {
        TRY(read_word(viewed, number, &word));
        set += __builtin_popcountll(word);
    }
    if (view_call_is(call, "count", 0))
        return view_call_answer_size(call, viewed, set);
    if (view_call_is(call, "any none", 0))
        return view_call_answer_bool(call, viewed, (set > 0) == view_call_is(call, "any", 0));
    if (view_call_is(call, "all", 0))
        return view_call_answer_bool(call, viewed, set == viewed->count);
    if (set != (uint64_t)__builtin_popcountll(word))
        return error_format("the bits do not fit in an integer");
    return view_call_answer_size(call, viewed, word);
}

static bool summarize_reference(struct viewed *viewed, struct value *result)
{
    uint64_t word = std_fetch(viewed, std_number(viewed, "_M_p|__seg_"), sizeof word);
    *result = std_bit(viewed->object.context, word & std_number(viewed, "_M_mask|__mask_"));
    return true;
}

static const struct std_class classes[] = {
    {"bitset",
     .view = {VALUE_VIEW_SEQUENCE, .child_count = count_bitset, .child_at = std_bit_element,
              .text = write_bitset, .method = bitset_method}},
    {"_Bit_reference __bit_reference __bit_const_reference",
     .view = {VALUE_VIEW_WRAPPER, .summary = summarize_reference}},
};
STD_CLASSES(classes);
