#include "debugger/values/format.h"

#include "common/symbols/die.h"
#include "common/text.h"
#include "debugger/values/arithmetic.h"
#include "debugger/values/decimal.h"
#include "debugger/values/declaration.h"
#include "debugger/values/format_fill.h"
#include "debugger/values/format_letter.h"
#include "debugger/values/format_writer.h"
#include "debugger/values/language.h"
#include "debugger/values/literal.h"
#include "debugger/values/member_pointer.h"
#include "debugger/values/pattern.h"

#include <inttypes.h>

enum {
    DEFAULT_MAX_STRING = 4096,
    DEFAULT_MAX_ELEMENTS = 200,
    MAX_NESTING = 20,
    MAX_OUTPUT_BYTES = 1 << 24,
    INDENT = 4,
};

struct printer {
    struct buffer out;
    struct format_options options;
    unsigned depth;
    int indent;
    fill_item_array items; /* only with `options.width` */
    unsigned text_depth;   /* of values that are written as part of another */
    bool is_in_reference;  /* references in it are not followed: they may form a cycle */
};

static void print_value(struct printer *printer, const struct value *value);
static struct error *print_by_kind(struct printer *printer, const struct value *value);

char *format_address_name(struct process *process, uint64_t address)
{
    struct module *module = process ? process_module_at(process, address) : NULL;
    struct symbols *symbols = module ? module_symbols(module) : NULL;
    if (!symbols)
        return NULL;
    uint64_t offset;
    const char *name = symbols_variable_at(symbols, address - module->bias, &offset);
    if (!name) {
        struct symbols_range range;
        const struct symbols_function *function =
            symbols_code_at(symbols, address - module->bias, &range);
        if (function->kind == SYMBOLS_FUNCTION_UNNAMED)
            return NULL;
        name = function->short_name;
        offset = address - module->bias - range.start;
    }
    return offset ? string_format("%s+0x%" PRIx64, name, offset) : string_copy(name);
}

static bool has_typedef(const struct type *type, const char *suffix)
{
    for (; type->kind == TYPE_TYPEDEF || type->kind == TYPE_QUALIFIED; type = type->target)
        if (type->kind == TYPE_TYPEDEF && text_ends_with(type->name, suffix))
            return true;
    return false;
}

/* int8_t and uint8_t are numbers. In C the wide characters are typedefs of integers. */
bool format_is_character(struct type *type)
{
    if (type_bare(type)->kind != TYPE_INTEGER)
        return false;
    if (type_bare(type)->is_character)
        return !has_typedef(type, "int8_t");
    return has_typedef(type, "wchar_t") || has_typedef(type, "char16_t") ||
           has_typedef(type, "char32_t");
}

static void print_number(struct printer *printer, struct type *type, __int128 number)
{
    literal_append_integer(&printer->out, number, type->size, type->is_signed,
                           printer->options.base);
}

static __int128 enumerator_value(struct type *type, Dwarf_Die *enumerator)
{
    return number_extend((int64_t)die_constant(enumerator, DW_AT_const_value, 0), type->size * 8,
                         type->is_signed);
}

/* Shows a value of an enumeration of single bits as A | B. */
static bool print_flags(struct printer *printer, struct type *type, __int128 number)
{
    AUTO_BUFFER struct buffer names = {0};
    DIE_FOREACH_CHILD(child, &type->die) {
        __int128 bit = enumerator_value(type, &child);
        if (bit < 0 || (bit & (bit - 1)))
            return false;
        if (number & bit)
            buffer_format(&names, "%s%s", names.size ? " | " : "", dwarf_diename(&child) ?: "?");
        number &= ~bit;
    }
    if (number != 0 || names.size == 0)
        return false;
    buffer_format(&printer->out, "(%s)", names.bytes);
    return true;
}

static void print_enumeration(struct printer *printer, struct type *type, __int128 number)
{
    DIE_FOREACH_CHILD(child, &type->die) {
        if (enumerator_value(type, &child) == number) {
            buffer_append_string(&printer->out, dwarf_diename(&child) ?: "?");
            return;
        }
    }
    if (!print_flags(printer, type, number))
        print_number(printer, type, number);
}

static struct error *print_integral(struct printer *printer, const struct value *value)
{
    struct type *type = type_bare(value->type);
    __int128 number;
    TRY(value_integer(value, &number));
    if (type->kind == TYPE_ENUM && !printer->options.ordinals) {
        print_enumeration(printer, type, number);
    } else if (type->kind == TYPE_BOOL && (number == 0 || number == 1)) {
        buffer_append_string(&printer->out, number ? "true" : "false");
    } else if (format_is_character(value->type) && printer->options.base == 10 &&
               !value->bit_size) {
        /* `signed char` and `unsigned char` serve as often for numbers as for text. */
        if (strstr(type->name, "signed char")) {
            print_number(printer, type, number);
            buffer_append_char(&printer->out, ' ');
        }
        literal_append_text(&printer->out, &number, 1, type->size, '\'');
    } else {
        print_number(printer, type, number);
    }
    return NULL;
}

static struct error *print_real(struct printer *printer, const struct value *value)
{
    machine_quad number;
    if (type_bare(value->type)->is_decimal) {
        char text[NUMBER_TEXT_SIZE];
        TRY(value_read(value, &number, type_size(value->type)));
        decimal_spell(text, decimal_load(&number, type_size(value->type)));
        buffer_append_string(&printer->out, text);
        return NULL;
    }
    TRY(value_quad(value, &number));
    if (type_bare(value->type)->is_quad)
        literal_append_quad(&printer->out, number);
    else
        literal_append_real(&printer->out, (long double)number, type_size(value->type));
    return NULL;
}

static struct error *print_complex(struct printer *printer, const struct value *value)
{
    struct type *part = type_bare(value->type)->target;
    struct value real = value_part(value, part, 0), imaginary = value_part(value, part, part->size);
    print_value(printer, &real);
    buffer_append_string(&printer->out, " + ");
    print_value(printer, &imaginary);
    buffer_append_char(&printer->out, 'i');
    return NULL;
}

static void print_address(struct printer *printer, struct process *process, uint64_t address)
{
    AUTO_FREE char *name = format_address_name(process, address);
    buffer_format(&printer->out, "0x%" PRIx64, address);
    if (name)
        buffer_format(&printer->out, " <%s>", name);
}

static void print_string_at(struct printer *printer, struct process *process, uint64_t address,
                            struct type *character)
{
    bool is_bare = printer->options.bare_strings;
    if (!is_bare)
        buffer_format(&printer->out, "0x%" PRIx64 " ", address);
    if (!literal_append_string_at(&printer->out, process, address, type_size(character),
                                  printer->options.max_string, is_bare ? 0 : '"'))
        buffer_format(&printer->out, "<cannot access address 0x%" PRIx64 ">", address);
}

static struct error *print_pointer(struct printer *printer, const struct value *value)
{
    struct type *target = type_bare(value->type)->target;
    __int128 address;
    TRY(value_integer(value, &address));
    if (address == 0)
        buffer_append_string(&printer->out, "(nil)");
    else if (format_is_character(target))
        print_string_at(printer, value->context->process, (uint64_t)address, target);
    else
        print_address(printer, value->context->process, (uint64_t)address);
    return NULL;
}

static struct error *print_reference(struct printer *printer, const struct value *value)
{
    struct value target;
    TRY(value_follow(value, &target));
    bool was_in_reference = printer->is_in_reference;
    if (type_bare(target.type)->kind == TYPE_STRUCT && was_in_reference &&
        target.place == VALUE_IN_MEMORY) {
        buffer_format(&printer->out, "@0x%" PRIx64, target.offset);
        return NULL;
    }
    printer->is_in_reference = printer->depth > 0;
    print_value(printer, &target);
    printer->is_in_reference = was_in_reference;
    return NULL;
}

static void start_line(struct printer *printer)
{
    buffer_format(&printer->out, "\n%*s", printer->indent, "");
}

static void open_list(struct printer *printer, char bracket, bool is_multiline)
{
    buffer_append_char(&printer->out, bracket);
    printer->depth++;
    printer->indent += is_multiline ? INDENT : 0;
}

static void start_item(struct printer *printer, bool is_first, bool is_multiline)
{
    if (is_multiline && !printer->options.width)
        start_line(printer);
    else if (!is_first)
        buffer_append_string(&printer->out, ", ");
    if (printer->options.width)
        ARRAY_PUSH(&printer->items, (struct fill_item){printer->out.size, printer->depth});
}

static void close_list(struct printer *printer, char bracket, bool is_multiline, bool is_empty)
{
    printer->depth--;
    printer->indent -= is_multiline ? INDENT : 0;
    if (is_multiline && !is_empty && !printer->options.width)
        start_line(printer);
    buffer_append_char(&printer->out, bracket);
}

static bool is_abridged(const struct printer *printer)
{
    bool is_too_deep = printer->options.max_depth && printer->depth >= printer->options.max_depth;
    if (is_too_deep && printer->options.is_too_deep)
        *printer->options.is_too_deep = true;
    return is_too_deep || printer->options.brief || printer->depth >= MAX_NESTING ||
           printer->out.size > MAX_OUTPUT_BYTES;
}

bool format_writer_is_abridged(const struct value_writer *writer)
{
    return is_abridged(writer->printer);
}

void format_writer_open(const struct value_writer *writer)
{
    ((struct printer *)writer->printer)->depth++;
}

void format_writer_mark_item(const struct value_writer *writer)
{
    start_item(writer->printer, true, false);
}

void format_writer_close(const struct value_writer *writer)
{
    ((struct printer *)writer->printer)->depth--;
}

/* Shows all of a counted array. An array of `signed char` or `unsigned char` may hold binary data,
 * so only its trailing NULs are dropped. Any other ends at its first NUL. */
static struct error *print_characters(struct printer *printer, const struct value *value,
                                      struct type *array)
{
    static const char nul[PIECE_BYTES];
    size_t width = type_size(array->target), limit = printer->options.max_string;
    size_t count = MIN(array->count, limit + 1), length = 0;
    AUTO_FREE char *bytes = memory_allocate_array(count + 1, width);
    TRY(value_read(value, bytes, count * width));
    bool is_binary = strstr(type_bare(array->target)->name, "signed char");
    for (size_t i = 0; i < count; i++) {
        if (array->is_counted || memcmp(bytes + i * width, nul, width) != 0)
            length = i + 1;
        else if (!is_binary)
            break;
    }
    literal_append_text(&printer->out, bytes, MIN(length, limit), width,
                        printer->options.bare_strings ? 0 : '"');
    if (length > limit || (is_binary && array->count > count))
        buffer_append_string(&printer->out, "...");
    return NULL;
}

static void print_error(struct printer *printer, struct error *error)
{
    if (error)
        buffer_format(&printer->out, "<%s>", error->message);
    error_destroy(error);
}

static void print_label(struct printer *printer, const struct value_child *child)
{
    AUTO_FREE char *label = child_label(child);
    if (*label)
        buffer_format(&printer->out, "%s = ", label);
}

static void print_count(struct printer *printer, const struct children *elements)
{
    uint64_t count = elements->count - elements->named_count;
    if (printer->options.counts_elements && elements->kind == CHILDREN_INDEXED)
        buffer_format(&printer->out, "{%" PRIu64 "%s element%s}", count,
                      elements->has_more ? " or more" : "", count == 1 ? "" : "s");
    else
        buffer_append_string(&printer->out, "{...}");
}

static void print_remainder(struct printer *printer, const struct children *elements,
                            uint64_t position, struct error *error)
{
    buffer_append_string(&printer->out, "... ");
    if (!elements->has_more)
        buffer_format(&printer->out, "%" PRIu64 " ", elements->count - position);
    buffer_append_string(&printer->out, error ? "more " : "more");
    print_error(printer, error);
}

/* Prints one child and those that equal it. Returns their number, or 0 if the list ends here. */
static uint64_t print_child(struct printer *printer, struct children *children, uint64_t position,
                            uint64_t shown, bool has_label)
{
    struct value_child child = {.kind = CHILD_ELEMENT};
    bool is_named = children->kind == CHILDREN_NAMED || position < children->named_count;
    struct error *error = NULL;
    if (position < children->count)
        error = children_check_walk(children, position) ?: children_at(children, position, &child);
    if (!is_named && (error || position == children->count ||
                      shown - children->named_count == printer->options.max_elements ||
                      children_are_exhausted(children) || printer->out.size > MAX_OUTPUT_BYTES)) {
        print_remainder(printer, children, position, error);
        return 0;
    }
    if (has_label)
        print_label(printer, &child);
    uint64_t repeats = is_named ? 1 : children_count_repeats(children, position);
    print_error(printer, error ?: print_by_kind(printer, &child.value));
    if (repeats > 1)
        buffer_format(&printer->out, " <repeats %" PRIu64 " times>", repeats);
    return repeats;
}

static void print_children(struct printer *printer, struct children *children)
{
    if (is_abridged(printer)) {
        print_count(printer, children);
        return;
    }
    bool has_names = children->kind == CHILDREN_NAMED || children->named_count > 0;
    bool has_labels = has_names || children->viewed.has_labels;
    bool is_multiline =
        printer->options.multiline && (has_labels || !type_is_scalar(children->element));
    open_list(printer, has_names ? '{' : '(', is_multiline);
    for (uint64_t position = 0, shown = 0, step = 1;
         step > 0 && position < children->count + children->has_more; position += step) {
        start_item(printer, position == 0, is_multiline);
        step = print_child(printer, children, position, shown++, has_labels || is_multiline);
    }
    close_list(printer, has_names ? '}' : ')', is_multiline, children->count == 0);
}

/* Fails if a whole structure or array is missing, so that the reason is printed only once. */
static struct error *check_present(const struct value *value)
{
    const struct piece *piece = value_piece(value);
    uint8_t first;
    if ((piece ? piece->kind == PIECE_MISSING : value->place == VALUE_IN_MEMORY) &&
        (piece || type_size(value->type) > 0))
        return value_read(value, &first, 1);
    return NULL;
}

static struct error *print_array(struct printer *printer, const struct value *value)
{
    struct type *array = type_bare(value->type);
    bool is_text =
        format_is_character(array->target) && !array->is_vector && !printer->options.pattern;
    if (!array->is_counted || (array->count > 0 && !printer->options.brief))
        TRY(check_present(value));
    if (array->is_incomplete || (array->count == 0 && !array->is_counted)) {
        struct value pointer = *value;
        return arithmetic_load(&pointer) ?: print_pointer(printer, &pointer);
    }
    if (is_text && printer->options.base == 10)
        return print_characters(printer, value, array);
    struct children elements;
    TRY(children_open(&elements, value, &printer->options.children));
    print_children(printer, &elements);
    return NULL;
}

static struct error *print_members(struct printer *printer, const struct value *value)
{
    struct children members = {.parent = *value};
    AUTO_ERROR struct error *problem =
        printer->options.brief ? NULL
                               : children_open_members(&members, value, &printer->options.children);
    if (!type_equal(members.parent.type, value->type))
        buffer_format(&printer->out, "(%s) ", declaration_name(members.parent.type));
    if (is_abridged(printer)) {
        buffer_append_string(&printer->out, "{...}");
        return NULL;
    }
    if (problem)
        return TAKE(problem);
    print_children(printer, &members);
    return NULL;
}

static void write_part(const struct value_writer *writer, const struct value *value)
{
    struct printer *printer = writer->printer;
    struct format_options outer = printer->options;
    printer->options = *writer->options;
    if (printer->text_depth++ < 2 * MAX_NESTING)
        print_value(printer, value);
    else
        buffer_append_string(&printer->out, "...");
    printer->text_depth--;
    printer->options = outer;
}

static bool shows_as_text(const struct printer *printer, const struct viewed *viewed)
{
    const char *pattern = printer->options.pattern;
    if (!viewed->element || viewed->field_count || viewed->has_labels)
        return false;
    return pattern ? pattern_is_for_strings(pattern) && type_size(viewed->element) == 1
                   : format_is_character(viewed->element) && printer->options.base == 10;
}

static struct error *print_viewed(struct printer *printer, struct viewed *viewed)
{
    size_t start = printer->out.size;
    TRY(value_view_check(viewed));
    if (viewed->view->text) {
        struct value_writer writer = {&printer->out, &printer->options, write_part, printer};
        viewed->view->text(viewed, &writer);
    }
    if (printer->out.size > start || viewed->is_blank) {
        if (!viewed->prints_children || is_abridged(printer))
            return NULL;
        buffer_append_char(&printer->out, ' ');
    }
    if (viewed->view->summary)
        return print_by_kind(printer, &viewed->summary);
    if (shows_as_text(printer, viewed)) {
        struct value text = value_view_as_array(viewed, printer->options.max_string + 1);
        return print_by_kind(printer, &text);
    }
    struct children children;
    TRY(children_open_view(&children, viewed, &printer->options.children));
    if (viewed->count > 0 && !viewed->field_count && !is_abridged(printer))
        TRY(children_at(&children, 0, &(struct value_child){0}));
    print_children(printer, &children);
    return NULL;
}

static struct error *print_structure(struct printer *printer, const struct value *value)
{
    struct viewed viewed;
    if (children_find_view(&viewed, value, &printer->options.children))
        return print_viewed(printer, &viewed);
    if (!value->is_base && (!printer->options.brief || value->place != VALUE_IN_MEMORY))
        TRY(check_present(value));
    return print_members(printer, value);
}

static struct error *print_opaque(struct printer *printer, const struct value *value)
{
    __int128 bits = 0;
    size_t size = type_size(value->type);
    if (size == 0 || size > sizeof bits)
        return error_of_kind(ERROR_UNAVAILABLE, "type not understood");
    TRY(value_read(value, &bits, size));
    literal_append_integer(&printer->out, bits, size, false, 16);
    return NULL;
}

static bool takes_pattern(const char *pattern, struct type *type)
{
    if (type->kind == TYPE_ARRAY)
        return pattern_is_for_strings(pattern) && type_size(type->target) == 1;
    return type_is_scalar(type);
}

static struct error *print_by_kind(struct printer *printer, const struct value *value)
{
    struct type *type = type_bare(value->type);
    const char *pattern = printer->options.pattern;
    char letter = printer->options.letter;
    struct viewed viewed;
    if ((value->view && value_view_open_as(&viewed, value, value->view)) ||
        (type->is_object && value_view_open(&viewed, value, VALUE_VIEW_ANY)))
        return print_viewed(printer, &viewed);
    if (pattern && takes_pattern(pattern, type)) {
        AUTO_ERROR struct error *error =
            pattern_append(&printer->out, pattern, value, printer->options.max_string);
        if (!error || !letter)
            return TAKE(error);
    }
    if (letter && letter != 's' && type_is_scalar(type))
        return format_letter_append(&printer->out, letter, value);
    if (type->language && type->language->write_value) {
        struct value_writer writer = {&printer->out, &printer->options, write_part, printer};
        bool is_written = false;
        TRY(type->language->write_value(&writer, value, &is_written));
        if (is_written)
            return NULL;
    }
    switch (type->kind) {
    case TYPE_VOID:
        buffer_append_string(&printer->out, "(void)");
        return NULL;
    case TYPE_UNKNOWN:
        return error_of_kind(ERROR_UNAVAILABLE, "no debug information gives this a type; cast it");
    case TYPE_OPAQUE:
        return print_opaque(printer, value);
    case TYPE_FLOAT:
        return print_real(printer, value);
    case TYPE_COMPLEX:
        return print_complex(printer, value);
    case TYPE_POINTER:
        if (children_find_view(&viewed, value, &printer->options.children))
            return print_viewed(printer, &viewed);
        return print_pointer(printer, value);
    case TYPE_MEMBER_POINTER:
        return member_pointer_append(&printer->out, value);
    case TYPE_REFERENCE:
        return print_reference(printer, value);
    case TYPE_ARRAY:
        return print_array(printer, value);
    case TYPE_STRUCT:
        return print_structure(printer, value);
    case TYPE_FUNCTION:
        print_address(printer, value->context->process, value->offset);
        return NULL;
    default:
        return print_integral(printer, value);
    }
}

static void print_value(struct printer *printer, const struct value *value)
{
    print_error(printer, print_by_kind(printer, value));
}

static char *format_with(struct printer printer, const struct value *value)
{
    printer.options.base = printer.options.base ?: 10;
    printer.options.max_string = printer.options.max_string ?: DEFAULT_MAX_STRING;
    printer.options.max_elements = printer.options.max_elements ?: DEFAULT_MAX_ELEMENTS;
    printer.options.children.wanted = printer.options.max_elements;
    if (printer.options.letter && printer.options.letter != 's')
        printer.options.base = 16; /* in which an array of characters is not text */
    print_value(&printer, value);
    AUTO_FREE char *text = buffer_take(&printer.out);
    AUTO_ARRAY fill_item_array items = printer.items;
    return items.count
               ? format_fill(text, &items, printer.options.first_column, printer.options.width)
               : TAKE(text);
}

char *format_value(const struct value *value, const struct format_options *options)
{
    return format_with((struct printer){.options = *options}, value);
}

char *format_summary(const struct value *value, const struct format_options *options)
{
    struct printer printer = {.options = *options};
    printer.options.brief = printer.options.counts_elements = true;
    return format_with(printer, value);
}
