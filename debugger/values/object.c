#include "debugger/values/object.h"

#include "common/text.h"
#include "debugger/values/die.h"
#include "debugger/values/variable.h"

static struct error *virtual_base(const struct value *object, struct member base,
                                  struct value *result)
{
    uint64_t address;
    TRY(value_address(object, &address));
    struct process *process = object->context->process;
    struct location_context place = {.process = process,
                                     .module = process ? process->modules : NULL};
    struct piece piece = {.kind = PIECE_MEMORY};
    Dwarf_Attribute attribute;
    if (!object->context->types_only &&
        dwarf_attr(&base.die, DW_AT_data_member_location, &attribute))
        piece = location_of_attribute(&place, &attribute, &address);
    if (piece.kind != PIECE_MEMORY)
        return error_format("virtual table unreadable");
    *result = value_at(object->context, base.type, piece.address);
    return NULL;
}

struct error *object_member(const struct value *object, const struct member *member,
                            struct value *result)
{
    if (member->is_virtual)
        return virtual_base(object, *member, result);
    if (member->is_static) {
        Dwarf_Die die = member->die;
        struct binding binding =
            lookup_entry(object->context->process, type_complete(object->type)->symbols, &die);
        return variable_of_binding(object->context, NULL, &binding, result);
    }
    *result = value_part(object, member->type, member->bit_offset / 8);
    result->bit_offset = member->bit_size ? member->bit_offset % 8 : 0;
    result->bit_size = member->bit_size;
    return NULL;
}

/* A search for the member `name`, or else for the base class `base`. */
struct search {
    const char *name;
    struct type *base;
    const struct member *path[DIE_MAX_DEPTH];
    size_t length;
};

static bool find_path(struct search *search, struct type *type, size_t depth)
{
    const struct member *members;
    size_t count = 0;
    type = type_complete(type);
    search->length = depth;
    if (search->base && type_equal(type, search->base))
        return true;
    if (type->kind == TYPE_STRUCT && depth < DIE_MAX_DEPTH)
        count = type_members(type, &members);
    for (size_t i = 0; search->name && i < count; i++) {
        if (members[i].name && strcmp(members[i].name, search->name) == 0) {
            search->path[search->length++] = &members[i];
            return true;
        }
    }
    for (size_t i = 0; i < count; i++) {
        search->path[depth] = &members[i];
        if ((search->base ? members[i].is_base : !members[i].name) &&
            find_path(search, members[i].type, depth + 1))
            return true;
    }
    return false;
}

static struct error *find(const struct value *object, const char *name, struct type *base,
                          bool *found, struct value *result)
{
    struct search search;
    search.name = name;
    search.base = base;
    struct value part = *object;
    *found = find_path(&search, object->type, 0);
    for (size_t i = 0; *found && i < search.length; i++) {
        struct value whole = part;
        TRY(object_member(&whole, search.path[i], &part));
    }
    *result = part;
    return NULL;
}

struct error *object_find_member(const struct value *object, const char *name, bool *found,
                                 struct value *result)
{
    return find(object, name, NULL, found, result);
}

struct error *object_find_base(const struct value *object, struct type *base, bool *found,
                               struct value *result)
{
    return find(object, NULL, base, found, result);
}

static bool is_polymorphic(struct type *type, unsigned depth)
{
    const struct member *members;
    type = type_complete(type);
    if (type->kind != TYPE_STRUCT || depth == DIE_MAX_DEPTH)
        return false;
    for (size_t i = 0, count = type_members(type, &members); i < count; i++)
        if (members[i].is_base ? is_polymorphic(members[i].type, depth + 1)
                               : members[i].name && text_starts_with(members[i].name, "_vptr"))
            return true;
    return false;
}

/* In the Itanium ABI an object starts with a pointer into the table named after its class, and
 * the distance to the whole object stands two words before where that points. */
struct value object_most_derived(const struct value *object)
{
    static const char prefix[] = "vtable for ";
    struct value_context *context = object->context;
    struct process *process = context->process;
    uint64_t table, distance, offset;
    if (object->place != VALUE_IN_MEMORY || context->types_only ||
        !is_polymorphic(object->type, 0) ||
        process_read_some(process, object->offset, &table, sizeof table) != sizeof table ||
        process_read_some(process, table - 16, &distance, sizeof distance) != sizeof distance)
        return *object;
    struct module *module = process_module_at(process, table);
    struct symbols *symbols = module ? module_symbols(module) : NULL;
    const char *name =
        symbols ? symbols_variable_at(symbols, table - 1 - module->bias, &offset) : NULL;
    struct scope scope = scope_global(process);
    struct binding class;
    if (!name || !text_starts_with(name, prefix) ||
        !lookup_tag(&scope, context->types, name + strlen(prefix), &class))
        return *object;
    return value_at(context, type_from_die(context->types, class.symbols, &class.die),
                    object->offset + distance);
}

/* Follows member names that are separated by dots. */
static bool reach(const struct value *object, const char *path, struct value *result)
{
    *result = *object;
    for (bool found = true; *path;) {
        size_t length = strcspn(path, ".");
        AUTO_FREE char *name = string_copy_part(path, length);
        AUTO_ERROR struct error *error = object_find_member(result, name, &found, result);
        if (error || !found)
            return false;
        path += length + (path[length] == '.');
    }
    return true;
}

static bool read_number(const struct value *object, const char *path, struct value *member,
                        uint64_t *number)
{
    if (!reach(object, path, member))
        return false;
    AUTO_ERROR struct error *error = value_as_integer(member, number);
    return !error;
}

static bool is_class(const struct value *object, const char *prefix)
{
    struct type *type = type_bare(object->type);
    return type->kind == TYPE_STRUCT && type->name && text_starts_with(type->name, prefix);
}

static const struct sequence {
    const char *class;
    const char *start;
    const char *extent; /* the number of elements, or a pointer to their end */
} sequences[] = {
    {"std::vector<", "_M_impl._M_start", "_M_impl._M_finish"},
    {"std::__cxx11::basic_string<", "_M_dataplus._M_p", "_M_string_length"},
    {"std::basic_string_view<", "_M_str", "_M_len"},
    {"std::span<", "_M_ptr", "_M_extent._M_extent_value"},
};

static bool read_sequence(const struct value *object, const struct sequence *sequence,
                          struct value *result)
{
    struct value start, extent;
    uint64_t address, count;
    if (!read_number(object, sequence->start, &start, &address) ||
        !read_number(object, sequence->extent, &extent, &count) || !value_target_size(&start))
        return false;
    if (type_bare(extent.type)->kind == TYPE_POINTER)
        count = (count - address) / value_target_size(&start);
    struct type *array =
        type_array_of(&object->context->scratch, type_bare(start.type)->target, count);
    array->is_counted = true;
    *result = value_at(object->context, array, address);
    return true;
}

static bool read_undefined_string(const struct value *object, struct value *result)
{
    struct {
        uint64_t address, count;
    } head;
    AUTO_ERROR struct error *error = value_read(object, &head, sizeof head);
    struct value_context *context = object->context;
    struct type *array =
        type_array_of(&context->scratch, type_builtin(context->types, BUILTIN_CHAR), head.count);
    array->is_counted = true;
    *result = value_at(context, array, head.address);
    return !error;
}

bool object_as_array(const struct value *object, struct value *result)
{
    if (is_class(object, "std::array<"))
        return reach(object, "_M_elems", result) && type_bare(result->type)->kind == TYPE_ARRAY;
    if (type_is_undefined_string(type_bare(object->type)))
        return read_undefined_string(object, result);
    for (size_t i = 0; i < COUNT_OF(sequences); i++)
        if (is_class(object, sequences[i].class))
            return read_sequence(object, &sequences[i], result);
    return false;
}

/* The tuple inside a unique_ptr has one `_M_head_impl` for the deleter and one for the pointer. */
static bool find_head_pointer(const struct value *object, unsigned depth, struct value *result)
{
    const struct member *members;
    struct type *type = type_complete(object->type);
    size_t count =
        type->kind == TYPE_STRUCT && depth < DIE_MAX_DEPTH ? type_members(type, &members) : 0;
    for (size_t i = count; i-- > 0;) {
        if (members[i].is_static || members[i].is_virtual)
            continue;
        struct value part = value_part(object, members[i].type, members[i].bit_offset / 8);
        *result = part;
        if (type_bare(part.type)->kind == TYPE_POINTER ||
            find_head_pointer(&part, depth + 1, result))
            return true;
    }
    return false;
}

bool object_as_pointer(const struct value *object, struct value *result)
{
    if (is_class(object, "std::shared_ptr<"))
        return reach(object, "_M_ptr", result);
    return is_class(object, "std::unique_ptr<") && find_head_pointer(object, 0, result);
}
