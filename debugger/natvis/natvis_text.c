/* Display strings, and values that are shown by a format specifier. */
#include "debugger/natvis/natvis_run.h"

#include "debugger/values/format.h"
#include "debugger/values/literal.h"

#include <ctype.h>
#include <inttypes.h>

/* Display strings that name one another's objects could go on for ever. */
enum { MOST_TEXT_DEPTH = 24, MOST_HOLES = 4000 };

static bool points_to_structure(const struct value *value, struct value *target)
{
    struct type *type = type_bare(value->type);
    return type->kind == TYPE_POINTER && type_bare(type->target)->kind == TYPE_STRUCT &&
           !error_occurred(value_follow(value, target)) &&
           (target->place != VALUE_IN_MEMORY || target->offset != 0);
}

static bool is_text_pointer(struct type *type)
{
    type = type_bare(type);
    return type->kind == TYPE_POINTER && type_bare(type->target)->is_character;
}

/* Visual Studio shows other bases than ten with all the digits of the type. */
static void write_digits(const struct natvis_format *format, uint64_t number, unsigned bits,
                         struct buffer *out)
{
    number = (uint64_t)number_extend(number, bits, false);
    if (format->letter == 'o') {
        buffer_format(out, "%#" PRIo64, number);
    } else if (format->letter == 'b') {
        buffer_append_string(out, format->is_bare ? "" : "0b");
        while (bits-- > 0)
            buffer_append_char(out, number >> bits & 1 ? '1' : '0');
    } else {
        buffer_format(out, format->letter == 'x' ? "%s%0*" PRIx64 : "%s%0*" PRIX64,
                      format->is_bare ? "" : "0x", (int)bits / 4, number);
    }
}

/* False if the format does not apply to the value, or that cannot be read. */
static bool write_scalar(const struct natvis_format *format, const struct value *value,
                         const struct value_writer *writer)
{
    struct type *type = type_bare(value->type);
    char letter = format->letter;
    long double real;
    __int128 number;
    if (!type_is_scalar(type) || error_occurred(value_integer(value, &number)))
        return false;
    if (is_text_pointer(type) && (letter == 's' || (!letter && format->has_no_address)))
        return number &&
               literal_append_string_at(writer->out, value->context->process, (uint64_t)number,
                                        type_size(type->target), writer->options->max_string,
                                        format->is_bare || writer->options->bare_strings ? 0 : '"');
    if (!letter || (type->kind == TYPE_FLOAT) != (strchr("efg", letter) != NULL) || letter == 's')
        return false;
    if (type->kind == TYPE_FLOAT && !error_occurred(value_real(value, &real)))
        buffer_format(writer->out, letter == 'e' ? "%Le" : letter == 'f' ? "%Lf" : "%Lg", real);
    else if (letter == 'd' || letter == 'c')
        literal_append_integer(writer->out, number, type->size, type->is_signed, 10);
    else if (type->size <= sizeof(uint64_t))
        write_digits(format, (uint64_t)number, type->size * 8, writer->out);
    else
        return false;
    if (letter == 'c') {
        buffer_append_char(writer->out, ' ');
        literal_append_text(writer->out, &number, 1, number > UINT8_MAX ? 4 : 1, '\'');
    }
    return true;
}

/* A value's own view. It holds the format, and turns into one of the two views that can show it. */
struct presentation {
    struct value_view opener, plain;
};

static void write_plain(struct viewed *viewed, const struct value_writer *writer)
{
    const struct natvis_format *format = viewed->view->data;
    struct format_options options = *writer->options;
    struct value_writer formatted = *writer;
    char letter = (char)tolower(format->letter);
    formatted.options = &options;
    options.bare_strings |= format->is_bare && letter == 's';
    options.children.raw_classes |= format->is_raw;
    options.base = letter == 'x'   ? 16
                   : letter == 'o' ? 8
                   : letter == 'b' ? 2
                   : letter        ? 10
                                   : options.base;
    size_t start = writer->out->size;
    if (!write_scalar(format, &viewed->object, writer))
        formatted.write(&formatted, &viewed->object);
    viewed->is_blank = writer->out->size == start;
}

static bool summarize_plain(struct viewed *viewed, struct value *result)
{
    const struct natvis_format *format = viewed->view->data;
    viewed->lists_members = format->is_raw && type_bare(viewed->object.type)->kind == TYPE_STRUCT;
    *result = viewed->object;
    return true;
}

static bool open_presented(struct viewed *viewed)
{
    const struct presentation *presentation =
        CONTAINER_OF(viewed->view, struct presentation, opener);
    const struct natvis_format *format = viewed->view->data;
    struct value object = viewed->object;
    struct natvis_request request = {format->view_name, !object.is_base, false};
    return (format->view_name && !format->is_raw && natvis_open(viewed, &object, &request)) ||
           value_view_open_as(viewed, &object, &presentation->plain);
}

/* Gives a pointer or array the characters that a specifier of text asks for. On Windows a wchar_t
 * has 16 bits, so `su` keeps the width of wider characters. */
static void make_text(const struct natvis_format *format, struct value *value)
{
    struct type_pool *pool = &value->context->scratch;
    struct type *type = type_bare(value->type);
    if (type->kind != TYPE_POINTER && type->kind != TYPE_ARRAY)
        return;
    uint64_t own = type_is_integral(type->target) ? type_size(type->target) : 0;
    uint64_t width = format->text_width ?: own == 2 || own == 4 ? own : 1;
    width = width == 2 && own == 4 ? own : width;
    struct type *character = type_create(
        pool,
        &(struct type){.kind = TYPE_INTEGER, .name = "char", .size = width, .is_character = true});
    if (type->kind == TYPE_POINTER) {
        value->type = type_pointer_to(character);
        return;
    }
    uint64_t count = type_size(type) / width;
    value->type = type_create(pool, type);
    value->type->target = character;
    value->type->count = count;
}

void natvis_apply_format(const struct natvis_format *format, struct value *value)
{
    struct value target;
    if ((format->view_name || format->has_no_address || format->has_no_dynamic_type) &&
        points_to_structure(value, &target))
        *value = target;
    value->is_base = format->has_no_dynamic_type;
    if (!format->letter && !format->view_name && !format->is_raw &&
        !(format->has_no_address && is_text_pointer(value->type)))
        return;
    struct presentation *presentation = natvis_allocate(value->context, sizeof *presentation);
    *presentation = (struct presentation){
        {VALUE_VIEW_RECORD, format, .child_count = open_presented},
        {VALUE_VIEW_RECORD, format, .summary = summarize_plain, .text = write_plain}};
    value->view = &presentation->opener;
}

static struct error *make_array(const struct natvis_scope *scope,
                                const struct natvis_format *format, struct value *value)
{
    struct value length;
    uint64_t count;
    TRY(natvis_compute(scope, format->length, &length));
    TRY(arithmetic_load(&length) ?: value_as_integer(&length, &count));
    struct type *type = type_bare(value->type);
    if (type->kind == TYPE_POINTER)
        TRY(value_follow(value, value));
    else if (type->kind != TYPE_ARRAY)
        return error_format("only a pointer or an array can be given a length");
    if (error_occurred(type_check_array(type->target, count)))
        return error_of_kind(ERROR_UNAVAILABLE, "a length of %" PRId64, (int64_t)count);
    value->type = type_counted_array(&value->context->scratch, type->target, count);
    return NULL;
}

static struct error *compute_formatted(const struct natvis_scope *scope,
                                       const struct natvis_expression *expression,
                                       struct value *result)
{
    const struct natvis_format *format = &expression->format;
    TRY(natvis_compute(scope, expression, result));
    if (format->letter || format->length)
        TRY(value_view_unwrap(result, VALUE_VIEW_WRAPPER));
    if (format->letter == 's')
        make_text(format, result);
    if (format->length)
        TRY(make_array(scope, format, result));
    natvis_apply_format(format, result);
    return NULL;
}

struct error *natvis_present(const struct natvis_scope *scope,
                             const struct natvis_expression *expression, struct value *result)
{
    struct value_context *context = scope->self.context;
    AUTO_ERROR struct error *error = compute_formatted(scope, expression, result);
    if (error && error->kind != ERROR_UNAVAILABLE)
        return natvis_locate(expression->element, TAKE(error));
    if (error)
        *result = value_missing(context, type_builtin(context->types, BUILTIN_INT),
                                arena_adopt(&context->scratch.memory, string_copy(error->message)));
    return NULL;
}

struct error *natvis_fill(const struct natvis_scope *scope, const struct natvis_template *template,
                          struct natvis_text *result)
{
    size_t count = 0;
    for (const struct natvis_template *part = template; part->hole; part = part->next)
        count++;
    struct value *values = natvis_allocate(scope->self.context, count * sizeof *values),
                 *value = values;
    for (const struct natvis_template *part = template; part->hole; part = part->next)
        TRY(natvis_present(scope, part->hole, value++));
    *result = (struct natvis_text){template, values};
    return NULL;
}

/* An object in a hole is shown by its own display string alone, and a pointer with its target. */
static void write_hole(const struct natvis_format *format, const struct value *value,
                       const struct value_writer *writer, bool is_heading)
{
    struct format_options options = *writer->options;
    struct value_writer inner = *writer;
    struct value shown = *value;
    struct viewed viewed;
    inner.options = &options;
    options.multiline = options.bare_strings = false;
    if (!format->letter && points_to_structure(value, &shown)) {
        inner.write(&inner, value);
        buffer_append_char(writer->out, ' ');
    } else {
        shown = *value;
    }
    struct natvis_request request = {format->view_name,
                                     options.children.dynamic_types && !shown.is_base, true};
    if (!format->is_raw && natvis_open(&viewed, &shown, &request)) {
        natvis_write_viewed(&viewed, &inner, is_heading);
        return;
    }
    const struct value_view *view = value_view_of_type(shown.type);
    if (is_heading && (type_bare(shown.type)->kind == TYPE_ARRAY ||
                       (view && (view->kind & VALUE_VIEW_CONTAINER)) ||
                       natvis_matches(shown.context, shown.type)))
        options.brief = options.counts_elements = true;
    inner.write(&inner, &shown);
}

void natvis_write(const struct natvis_text *text, const struct value_writer *writer,
                  bool is_heading)
{
    const struct value *value = text->values;
    for (const struct natvis_template *part = text->template; part; part = part->next, value++) {
        buffer_append_string(writer->out, part->literal);
        if (!part->hole)
            break;
        struct natvis_state *state = natvis_state_of(value->context);
        state->holes_written = state->text_depth ? state->holes_written + 1 : 0;
        if (state->text_depth++ < MOST_TEXT_DEPTH && state->holes_written < MOST_HOLES)
            write_hole(&part->hole->format, value, writer, is_heading);
        else
            buffer_append_string(writer->out, "...");
        state->text_depth--;
    }
}

static void write_into_label(const struct value_writer *writer, const struct value *value)
{
    AUTO_FREE char *text = format_value(value, writer->options);
    buffer_append_string(writer->out, text);
}

struct error *natvis_label(const struct natvis_scope *scope, const struct natvis_element *item,
                           const char **result)
{
    enum { LONGEST = 200 };
    static const struct format_options options = {
        .max_string = LONGEST, .max_elements = LONGEST, .base = 10};
    struct natvis_text text;
    *result = item->template ? item->template->literal : NULL;
    if (!item->template || !item->template->hole)
        return NULL;
    TRY(natvis_fill(scope, item->template, &text));
    struct buffer label = {0};
    natvis_write(&text, &(struct value_writer){&label, &options, write_into_label, NULL}, true);
    *result = arena_adopt(&scope->self.context->scratch.memory, buffer_take(&label));
    return NULL;
}
