/* Values as Rust's `{:?}` writes them. References are followed, so the walk is bounded in depth and
 * in all, and it notices a cycle. */
#include "debugger/languages/rust.h"

#include "common/symbols/die.h"
#include "common/text.h"
#include "debugger/values/format_writer.h"

#include <inttypes.h>

enum {
    MOST_LEVELS = 100,
    BRIEF_LEVELS = 3,      /* of tuples and variants that a stack shows */
    USUAL_ELEMENTS = 200,  /* the default limit on one list */
    LISTS_PER_VALUE = 25,  /* how many full lists one value may add up to */
    BYTES_PER_ELEMENT = 8, /* what text counts as */
};

struct rust_printer {
    const struct value_writer *writer;
    const struct format_options *options;
    struct buffer *out;
    uint64_t spent, budget; /* in values */
    unsigned tuple_depth, depth;
    struct {
        uint64_t address;
        const void *type;
    } path[MOST_LEVELS]; /* the values that are being written */
};

static struct error *write_any(struct rust_printer *printer, const struct value *value);

static void put(struct rust_printer *printer, const char *text)
{
    buffer_append_string(printer->out, text);
}

static void put_error(struct rust_printer *printer, struct error *error)
{
    if (error)
        buffer_format(printer->out, "<%s>", error->message);
    error_destroy(error);
}

static void put_name(struct rust_printer *printer, struct type *type)
{
    AUTO_FREE char *name = string_copy_part(type->name, strcspn(type->name, "<"));
    text_append_safe(printer->out, name);
}

static bool is_on_path(const struct rust_printer *printer, const struct value *value)
{
    for (unsigned i = 0; i < printer->depth; i++)
        if (printer->path[i].address == value->offset &&
            printer->path[i].type == value->type->die.addr)
            return true;
    return false;
}

static void write_part(struct rust_printer *printer, const struct value *value)
{
    bool is_object = value->place == VALUE_IN_MEMORY && value->type->kind == TYPE_STRUCT &&
                     value->type->symbols && value->type->size > 0;
    struct viewed viewed;
    printer->spent++;
    if (is_object && is_on_path(printer, value)) {
        put(printer, "<cycle>");
    } else if (printer->depth == MOST_LEVELS) {
        put(printer, "..");
    } else if (!rust_owns(value->type) || type_is_arithmetic(value->type) ||
               (!printer->options->children.raw_classes &&
                value_view_open_users(&viewed, value, false))) {
        struct value bare = value_part(value, type_bare(value->type), 0);
        printer->writer->write(printer->writer, &bare);
    } else {
        printer->path[printer->depth].address = value->offset;
        printer->path[printer->depth++].type = is_object ? value->type->die.addr : NULL;
        put_error(printer, write_any(printer, value));
        printer->depth--;
    }
}

static bool is_abridged(const struct rust_printer *printer)
{
    return printer->spent > printer->budget || format_writer_is_abridged(printer->writer);
}

static void start_item(struct rust_printer *printer, bool is_first)
{
    put(printer, is_first ? "" : ", ");
    format_writer_mark_item(printer->writer);
}

/* A closure calls what it captures by reference `_ref__name`. */
static const char *field_name(const struct member *member)
{
    if (!member->name)
        return "_";
    return member->name + (text_starts_with(member->name, "_ref__") ? strlen("_ref__") : 0);
}

static void write_fields(struct rust_printer *printer, const struct value *value, bool has_names)
{
    const member_array *members = type_members(value->type);
    bool is_list = has_names || members->count > 1;
    if (is_list)
        format_writer_open(printer->writer);
    ARRAY_FOREACH(member, members) {
        struct value field = rust_field(value, member);
        if (is_list)
            start_item(printer, member == members->items);
        if (has_names) {
            text_append_safe(printer->out, field_name(member));
            put(printer, ": ");
        }
        write_part(printer, &field);
    }
    if (is_list)
        format_writer_close(printer->writer);
}

/* A structure, union, closure, tuple or variant. */
static void write_record(struct rust_printer *printer, const struct value *value)
{
    struct type *type = type_bare(value->type);
    const member_array *members = type_members(type);
    bool is_tuple = rust_class_of(type) == RUST_TUPLE;
    if (!is_tuple)
        put_name(printer, type);
    if (members->count == 0) {
        put(printer, is_tuple ? "()" : "");
    } else if (strcmp(field_name(members->items), "__0") != 0) {
        put(printer, " { ");
        if (is_abridged(printer))
            put(printer, "..");
        else
            write_fields(printer, value, true);
        put(printer, " }");
    } else if (printer->options->brief ? printer->tuple_depth >= BRIEF_LEVELS
                                       : members->count > 1 && is_abridged(printer)) {
        put(printer, "(..)");
    } else {
        put(printer, "(");
        printer->tuple_depth++;
        write_fields(printer, value, false);
        printer->tuple_depth--;
        put(printer, is_tuple && members->count == 1 ? ",)" : ")");
    }
}

static struct error *write_text(struct rust_printer *printer, const struct value *value)
{
    enum { LONGEST_CHARACTER = 4 };
    uint64_t length = value->type->count, shown = MIN(length, printer->options->max_string);
    if (printer->spent > printer->budget)
        shown = MIN(shown, BYTES_PER_ELEMENT);
    uint64_t count = MIN(length, shown + LONGEST_CHARACTER - 1);
    AUTO_FREE uint8_t *bytes = memory_allocate(count + 1);
    TRY(value_read(value, bytes, count));
    while (shown < count && (bytes[shown] & 0xc0) == 0x80)
        shown++;
    rust_append_text(printer->out, value->type->name, bytes, shown,
                     !printer->options->bare_strings);
    put(printer, shown < length ? "..." : "");
    printer->spent += shown / BYTES_PER_ELEMENT;
    return NULL;
}

/* Returns whether the list goes on. */
static bool write_element(struct rust_printer *printer, struct viewed *viewed, uint64_t index)
{
    struct value element, key, mapped;
    bool is_wanted = index < printer->options->max_elements && printer->spent <= printer->budget;
    struct error *error = is_wanted ? value_view_child_at(viewed, index, &element, NULL) : NULL;
    if (!is_wanted || error) {
        buffer_format(printer->out, "... %" PRIu64 " more%s", viewed->count - index,
                      error ? " " : "");
        put_error(printer, error);
        return false;
    }
    if (viewed->view->split_entry && viewed->view->split_entry(&element, &key, &mapped)) {
        write_part(printer, &key);
        put(printer, ": ");
        element = mapped;
    }
    write_part(printer, &element);
    return true;
}

static struct error *write_elements(struct rust_printer *printer, const struct value *value)
{
    struct viewed viewed;
    TRY(rust_open_elements(value, &viewed));
    if (!viewed.view) {
        write_record(printer, value);
        return NULL;
    }
    bool has_keys = viewed.view->kind & (VALUE_VIEW_MAP | VALUE_VIEW_SET);
    put(printer, has_keys ? "{" : "[");
    if (viewed.count > 0 && is_abridged(printer)) {
        buffer_format(printer->out, "<%" PRIu64 " element%s>", viewed.count,
                      viewed.count == 1 ? "" : "s");
    } else {
        format_writer_open(printer->writer);
        for (uint64_t index = 0; index < viewed.count; index++) {
            start_item(printer, index == 0);
            if (!write_element(printer, &viewed, index))
                break;
        }
        format_writer_close(printer->writer);
    }
    put(printer, has_keys ? "}" : "]");
    return NULL;
}

static struct error *write_cell(struct rust_printer *printer, const struct value *value)
{
    struct value contents;
    uint64_t is_poisoned = false;
    bool is_lock = rust_class_of(value->type) == RUST_LOCK;
    TRY(rust_contents(value, &contents));
    if (is_lock)
        TRY(rust_read_word(value, "poison", &is_poisoned));
    put_name(printer, value->type);
    put(printer, is_lock ? " { data: " : " { value: ");
    write_part(printer, &contents);
    if (is_lock)
        buffer_format(printer->out, ", poisoned: %s, ..", is_poisoned ? "true" : "false");
    put(printer, " }");
    return NULL;
}

static struct error *write_duration(struct rust_printer *printer, const struct value *value)
{
    uint64_t seconds, nanoseconds;
    TRY(rust_read_word(value, "secs", &seconds));
    TRY(rust_read_word(value, "nanos", &nanoseconds));
    if (nanoseconds >= 1000000000)
        return rust_damaged(value->type);
    rust_append_duration(printer->out, seconds, (uint32_t)nanoseconds);
    return NULL;
}

static void write_range(struct rust_printer *printer, const struct value *value)
{
    struct value bound;
    uint64_t is_exhausted;
    if (rust_member(value, "start", &bound))
        write_part(printer, &bound);
    put(printer, strstr(value->type->name, "Inclusive") ? "..=" : "..");
    if (rust_member(value, "end", &bound) || rust_member(value, "last", &bound))
        write_part(printer, &bound);
    if (!error_occurred(rust_read_word(value, "exhausted", &is_exhausted)) && is_exhausted)
        put(printer, " (exhausted)");
}

static struct error *write_address(struct rust_printer *printer, const struct value *pointer)
{
    struct value thin = *pointer;
    uint64_t address;
    if (type_bare(thin.type)->kind == TYPE_STRUCT && !rust_member(pointer, "data_ptr", &thin))
        rust_member(pointer, "pointer", &thin);
    TRY(value_as_integer(&thin, &address));
    thin.type = type_pointer_to(type_builtin(pointer->context->types, BUILTIN_VOID));
    if (address == 0)
        put(printer, "0x0");
    else
        printer->writer->write(printer->writer, &thin);
    return NULL;
}

/* To find the concrete type of a trait object reads all debug information, so a stack does not. */
static bool is_too_costly(const struct rust_printer *printer, struct type *type)
{
    return printer->options->brief && !printer->options->counts_elements &&
           type->kind == TYPE_STRUCT && strstr(type->name, "dyn ");
}

static struct error *write_target(struct rust_printer *printer, const struct value *value)
{
    struct value target = *value;
    bool has_moved;
    if (rust_class_of(value->type) != RUST_VECTOR && is_too_costly(printer, value->type)) {
        put(printer, "dyn ..");
        return NULL;
    }
    TRY(rust_class_of(value->type) == RUST_NUMBER ? rust_contents(value, &target)
                                                  : rust_deref(&target, &has_moved));
    write_part(printer, &target);
    return NULL;
}

static struct error *write_class(struct rust_printer *printer, const struct value *value)
{
    switch (rust_class_of(value->type)) {
    case RUST_WIDE_POINTER:
        return rust_is_reference(value->type) ? write_target(printer, value)
                                              : write_address(printer, value);
    case RUST_VECTOR ... RUST_C_TEXT:
    case RUST_COUNTED:
    case RUST_GUARD ... RUST_COW:
    case RUST_NUMBER:
        return write_target(printer, value);
    case RUST_DEQUE ... RUST_TREE_SET:
        return write_elements(printer, value);
    case RUST_CELL:
    case RUST_LOCK:
        return write_cell(printer, value);
    case RUST_DURATION:
        return write_duration(printer, value);
    case RUST_RANGE:
        write_range(printer, value);
        return NULL;
    case RUST_WEAK:
        put(printer, "(Weak)");
        return NULL;
    case RUST_PHANTOM:
        text_append_safe(printer->out, value->type->name);
        return NULL;
    default:
        return error_of_kind(ERROR_NOT_FOUND, "it is a plain structure");
    }
}

static struct error *write_structure(struct rust_printer *printer, const struct value *value)
{
    struct value record = *value;
    if (value->type->is_incomplete)
        return error_of_kind(ERROR_UNAVAILABLE, "no debug information defines %s",
                             value->type->name);
    if (!printer->options->children.raw_classes && rust_class_of(value->type) > RUST_TRAIT_OBJECT) {
        AUTO_ERROR struct error *error = write_class(printer, value);
        if (!error || error->kind != ERROR_NOT_FOUND)
            return TAKE(error);
    }
    TRY(rust_open_variant(&record));
    write_record(printer, &record);
    return NULL;
}

static struct error *write_any(struct rust_printer *printer, const struct value *given)
{
    struct value value = value_part(given, type_bare(given->type), 0);
    struct type *type = value.type;
    const struct piece *piece = value_piece(&value);
    uint8_t first;
    /* If the whole value is missing, the reason is given only once. */
    if (type_size(type) > 0 &&
        (piece ? piece->kind == PIECE_MISSING : value.place == VALUE_IN_MEMORY))
        TRY(value_read(&value, &first, 1));
    if (piece && piece->kind == PIECE_POINTER && rust_is_borrow(type)) {
        TRY(value_follow(&value, &value));
        write_part(printer, &value);
        return NULL;
    }
    if (type->kind == TYPE_POINTER)
        return rust_is_reference(type) && !printer->options->children.raw_classes
                   ? write_target(printer, &value)
                   : write_address(printer, &value);
    if (type->kind == TYPE_ARRAY)
        return type->is_string ? write_text(printer, &value) : write_elements(printer, &value);
    if (type->kind == TYPE_STRUCT && type->name)
        return write_structure(printer, &value);
    return error_of_kind(ERROR_UNAVAILABLE, "type not understood");
}

static struct error *write_enumerator(struct buffer *out, const struct value *value)
{
    AUTO_RUST_VARIANTS struct rust_variants variants = rust_variants_of(value->type);
    const struct rust_variant *active;
    TRY(rust_active_variant(value, &variants, &active));
    text_append_safe(out, active->name);
    return NULL;
}

static struct error *write_scalar(const struct value_writer *writer, const struct value *value,
                                  bool *is_written)
{
    struct type *type = type_bare(value->type);
    long double real;
    __int128 number;
    TRY(value_real(value, &real) ?: value_integer(value, &number));
    bool is_character = type->is_character && writer->options->base == 10;
    if ((type->kind == TYPE_BOOL && number > 1) || (is_character && !rust_is_character(number)))
        return error_of_kind(ERROR_UNAVAILABLE, "invalid %s %#x", type->name, (unsigned)number);
    if (type->kind == TYPE_ENUM && !writer->options->ordinals)
        return write_enumerator(writer->out, value);
    if (is_character)
        rust_append_character(writer->out, (uint32_t)number);
    else if (type->kind == TYPE_FLOAT && !type->is_quad)
        rust_append_real(writer->out, (double)real, type->size == sizeof(float));
    else
        *is_written = false;
    return NULL;
}

struct error *rust_write_value(const struct value_writer *writer, const struct value *value,
                               bool *is_written)
{
    const struct format_options *options = writer->options;
    struct viewed viewed;
    *is_written = type_bare(value->type)->kind != TYPE_FUNCTION &&
                  (options->children.raw_classes || !value_view_open_users(&viewed, value, false));
    if (!*is_written)
        return NULL;
    if (type_is_arithmetic(value->type))
        return write_scalar(writer, value, is_written);
    struct rust_printer printer = {
        writer, options, writer->out,
        .budget = MIN(MAX(options->max_elements, USUAL_ELEMENTS), UINT32_MAX) * LISTS_PER_VALUE};
    write_part(&printer, value);
    return NULL;
}
