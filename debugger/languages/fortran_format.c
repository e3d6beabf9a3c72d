/* The values that Fortran writes differently from C. */
#include "debugger/languages/fortran.h"

#include "common/symbols/die.h"
#include "common/text.h"
#include "debugger/values/format.h"
#include "debugger/values/literal.h"

enum { USUAL_MAX_ELEMENTS = 200, MAX_SHOWN_ELEMENTS = 2000 };

static struct error *write_wide_string(const struct value_writer *writer, const struct value *value)
{
    uint64_t length = type_bare(value->type)->count,
             count = MIN(length, writer->options->max_string);
    AUTO_FREE uint32_t *codes = memory_allocate_array(count + 1, sizeof *codes);
    AUTO_BUFFER struct buffer text = {0};
    TRY(value_read(value, codes, count * sizeof *codes));
    for (size_t i = 0; i < count; i++)
        if (codes[i] ? !text_append_character(&text, (wchar_t)codes[i]) : true)
            buffer_format(&text, "\\U%08x", codes[i]);
    bool is_bare = writer->options->bare_strings;
    buffer_append_string(writer->out, is_bare ? "" : "4_");
    literal_append_text(writer->out, buffer_string(&text), text.size, 1, is_bare ? 0 : '"');
    buffer_append_string(writer->out, count < length ? "..." : "");
    return NULL;
}

/* Whether an object of the type can lead to other objects of derived types, and so to a cycle. */
static bool has_links(struct type *type, unsigned depth)
{
    ARRAY_FOREACH(member, type_members(fortran_shape_of(type).element)) {
        struct type *own = type_bare(member->type);
        if (depth == DIE_MAX_DEPTH || fortran_is_class(own) ||
            (fortran_is_pointer(own) && type_bare(own->target)->kind == TYPE_STRUCT) ||
            (own->is_variable && fortran_shape_of(own).element->kind == TYPE_STRUCT) ||
            has_links(own, depth + 1))
            return true;
    }
    return false;
}

/* A link of a list or tree is shown as its address. */
static bool write_target(const struct value_writer *writer, const struct value *pointer)
{
    struct value target = fortran_target(pointer);
    if (!value_problem(&target) && has_links(target.type, 0))
        return false;
    writer->write(writer, &target);
    return true;
}

static uint64_t count_shown(struct fortran_shape shape, uint64_t limit)
{
    for (unsigned i = 0; i < shape.rank; i++)
        shape.extents[i] = MIN(shape.extents[i], limit);
    return fortran_count(&shape);
}

/* The limit on elements holds for each dimension, so a large array of high rank gets a lower one,
 * unless the user has raised it. */
static bool write_large_array(const struct value_writer *writer, const struct value *value)
{
    struct fortran_shape shape = fortran_shape_of(value->type);
    struct format_options options = *writer->options;
    struct value_writer limited = *writer;
    if (options.max_elements > USUAL_MAX_ELEMENTS ||
        (shape.rank < 3 && !type_bare(value->type)->is_counted) ||
        count_shown(shape, options.max_elements) <= MAX_SHOWN_ELEMENTS)
        return false;
    while (count_shown(shape, options.max_elements) > MAX_SHOWN_ELEMENTS)
        options.max_elements--;
    limited.options = &options;
    writer->write(&limited, value);
    return true;
}

struct error *fortran_write_value(const struct value_writer *writer, const struct value *value,
                                  bool *is_written)
{
    struct type *type = type_bare(value->type);
    if (value_problem(value) || type->has_lost_layout)
        return error_of_kind(ERROR_UNAVAILABLE, "%s", value_problem(value) ?: "optimized out");
    *is_written = true;
    if (type->is_string && type_size(type->target) == sizeof(uint32_t))
        return write_wide_string(writer, value);
    if (type->kind == TYPE_ARRAY)
        *is_written = write_large_array(writer, value);
    else
        *is_written = fortran_is_pointer(type) && write_target(writer, value);
    return NULL;
}
