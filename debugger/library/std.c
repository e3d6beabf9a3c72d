#include "debugger/library/std.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/values/declaration.h"

enum { MOST_NAME = 64 };

static bool is_listed(const char *names, const char *name, size_t length)
{
    for (size_t each; *names; names += each + (names[each] == ' ')) {
        each = strcspn(names, " ");
        if (each == length && strncmp(names, name, length) == 0)
            return true;
    }
    return false;
}

/* False for a name outside the library, and for that of a class inside a template. */
static bool shorten(const char *text, char name[MOST_NAME])
{
    static const char inline_names[] = "__cxx11 __cxx1998 __8 _V2 __1 __2 __ndk1 __Cr __fs __n4861";
    size_t size = 0;
    if (text_starts_with(text, "std::"))
        text += strlen("std::");
    else if (!text_starts_with(text, "__gnu_"))
        return false;
    for (bool goes_on = true; goes_on;) {
        size_t length = strcspn(text, ":<>, ");
        goes_on = text_starts_with(text + length, "::");
        bool is_kept = !goes_on || !is_listed(inline_names, text, length);
        length += goes_on ? strlen("::") : 0;
        if (size + length >= MOST_NAME)
            return false;
        memcpy(name + size, text, length);
        size += is_kept ? length : 0;
        text += length;
    }
    name[size] = '\0';
    if (*text != '<')
        return true;
    do
        text += 1 + template_argument_length(text + 1);
    while (*text == ',');
    return *text == '>' && text[1] != ':';
}

bool std_name_is(const char *text, const char *names)
{
    char name[MOST_NAME];
    return text && shorten(text, name) && is_listed(names, name, strlen(name));
}

bool std_is(struct type *type, const char *names)
{
    return type_bare(type)->kind == TYPE_STRUCT && std_name_is(type_bare(type)->name, names);
}

static const struct value_view *matches(const struct type *type)
{
    char name[MOST_NAME];
    if (!shorten(type->name, name))
        return NULL;
    const char *arguments = strchr(type->name, '<') ?: "<";
    REGISTRY_FOREACH(table, std_class_tables) {
        for (const struct std_class *row = (*table)->rows; row < (*table)->rows + (*table)->count;
             row++)
            if (is_listed(row->names, name, strlen(name)) &&
                text_starts_with(arguments + 1, row->first_argument ?: ""))
                return &row->view;
    }
    return NULL;
}

static bool is_any(UNUSED const struct symbols_entry *entry, UNUSED void *context)
{
    return true;
}

/* A definition in the same file is better than what the ABI says, since it has the methods. */
static uint64_t size_of_undefined(const struct type *type)
{
    uint64_t size = std_size_of_undefined_string(type);
    return size && symbols_find_entries(type->symbols, type->name, SYMBOLS_ENTRY_TYPE, is_any, NULL)
               ? 0
               : size;
}

static const struct value_view_provider standard_library = {.matches = matches,
                                                            .size_of_undefined = size_of_undefined};
REGISTRY_ADD(value_view_providers, standard_library);

static bool is_stored(const struct member *member)
{
    return !member->is_static && !member->is_virtual;
}

static struct value part_of(const struct value *object, const struct member *member)
{
    struct value part = value_part(object, member->type, member->bit_offset / 8);
    part.bit_offset = member->bit_size ? member->bit_offset % 8 : 0;
    part.bit_size = member->bit_size;
    return part;
}

static bool find_member(struct value *object, const char *name, size_t length, unsigned depth)
{
    const member_array *members = type_members(object->type);
    ARRAY_FOREACH(member, members) {
        if (is_stored(member) && member->name && strncmp(member->name, name, length) == 0 &&
            !member->name[length + (member->name[length] == '_')]) {
            *object = part_of(object, member);
            return true;
        }
    }
    ARRAY_FOREACH(member, members) {
        struct value part = part_of(object, member);
        if (is_stored(member) && !member->name && depth < DIE_MAX_DEPTH &&
            find_member(&part, name, length, depth + 1)) {
            *object = part;
            return true;
        }
    }
    return false;
}

static bool stored_part(const struct value *holder, size_t index, struct value *result)
{
    ARRAY_FOREACH(member, type_members(holder->type)) {
        if (is_stored(member) && index-- == 0) {
            *result = part_of(holder, member);
            return true;
        }
    }
    return false;
}

bool std_content(const struct value *holder, struct value *result)
{
    return stored_part(holder, 0, result);
}

static bool find_scalar(const struct value *holder, unsigned depth, struct value *result)
{
    struct value part;
    *result = *holder;
    if (type_is_scalar(holder->type))
        return true;
    for (size_t i = 0; depth < DIE_MAX_DEPTH && stored_part(holder, i, &part); i++)
        if (find_scalar(&part, depth + 1, result))
            return true;
    return false;
}

bool std_first_scalar(const struct value *holder, struct value *result)
{
    struct value copy = *holder;
    return find_scalar(&copy, 0, result);
}

static bool follow_path(struct value *value, const char *path)
{
    while (*path && *path != '|') {
        size_t length = strcspn(path, ".+|");
        bool wants_second = path[length] == '+';
        if (!find_member(value, path, length, 0))
            return false;
        bool is_pair = text_starts_with(path, "__") && std_is(value->type, "__compressed_pair");
        if (is_pair ? !stored_part(value, wants_second, value) || !std_content(value, value)
                    : wants_second)
            return false;
        path += length + wants_second;
        path += *path == '.';
    }
    return true;
}

bool std_find(const struct value *object, const char *paths, struct value *result)
{
    for (const char *path = paths; path; path = strchr(path, '|') ? strchr(path, '|') + 1 : NULL) {
        struct value value = *object;
        if (follow_path(&value, path)) {
            *result = value;
            return true;
        }
    }
    return false;
}

struct value std_member(struct viewed *viewed, const char *paths)
{
    struct value_context *context = viewed->object.context;
    struct value member;
    if (std_find(&viewed->object, paths, &member))
        return member;
    viewed->is_unknown = true;
    return value_of_integer(context, type_builtin(context->types, BUILTIN_INT), 0);
}

/* Each read of a live process is a system call, which a breakpoint's condition would feel. */
static bool read_from_copy(struct viewed *viewed, const struct value *scalar, uint64_t *number)
{
    const struct value *object = &viewed->object;
    if (object->place != VALUE_IN_MEMORY || scalar->place != VALUE_IN_MEMORY || scalar->bit_size ||
        type_bare(scalar->type)->is_signed)
        return false;
    size_t whole = MIN(type_size(object->type), sizeof viewed->copy);
    uint64_t offset = scalar->offset - object->offset, size = type_size(scalar->type);
    if (offset >= whole || size > MIN(whole - offset, sizeof *number) ||
        (!viewed->copied_size && error_occurred(value_read(object, viewed->copy, whole))))
        return false;
    viewed->copied_size = whole;
    memcpy(number, viewed->copy + offset, size);
    return true;
}

uint64_t std_read(struct viewed *viewed, const struct value *scalar)
{
    uint64_t number = 0;
    if (!type_is_scalar(scalar->type))
        viewed->is_unknown = true;
    else if (!read_from_copy(viewed, scalar, &number))
        value_view_fail(viewed, value_as_integer(scalar, &number));
    return number;
}

uint64_t std_number(struct viewed *viewed, const char *paths)
{
    struct value member = std_member(viewed, paths);
    return std_read(viewed, &member);
}

uint64_t std_fetch(struct viewed *viewed, uint64_t address, size_t size)
{
    struct value_context *context = viewed->object.context;
    uint64_t number = 0;
    if (!context->types_only && !viewed->problem && !viewed->is_unknown)
        std_require(viewed, process_try_read(context->process, address, &number, size));
    return number;
}

struct type *std_target_type(struct viewed *viewed, const char *paths)
{
    struct type *pointer = type_bare(std_member(viewed, paths).type);
    viewed->is_unknown |= pointer->kind != TYPE_POINTER;
    return pointer->kind == TYPE_POINTER ? pointer->target : pointer;
}

/* Of several overloads, one whose result has a known size is taken. */
static struct type *find_declared(struct type *class, int tag, const char *name, unsigned depth)
{
    struct type *found = NULL;
    class = type_complete(class);
    if (class->kind != TYPE_STRUCT || !class->symbols || depth == DIE_MAX_DEPTH)
        return NULL;
    DIE_FOREACH_CHILD(child, &class->die) {
        if (dwarf_tag(&child) == tag && die_is_named(&child, name)) {
            found = type_of_die(class->pool, class->symbols, &child);
            if (tag == DW_TAG_typedef || type_size(found))
                return found;
        }
    }
    ARRAY_FOREACH(member, type_members(class))
        if (!found && member->is_base)
            found = find_declared(member->type, tag, name, depth + 1);
    return found;
}

struct type *std_typedef(struct type *class, const char *name)
{
    return find_declared(class, DW_TAG_typedef, name, 0);
}

struct type *std_result_type(struct type *class, const char *method)
{
    struct type *type = find_declared(class, DW_TAG_subprogram, method, 0);
    return type && type_bare(type)->kind == TYPE_REFERENCE ? type_bare(type)->target : type;
}

bool std_require(struct viewed *viewed, bool holds)
{
    if (!holds && !viewed->problem && !viewed->object.context->types_only)
        viewed->problem = "not constructed, or damaged";
    return holds && !viewed->problem && !viewed->is_unknown;
}

bool std_require_element(struct viewed *viewed, bool has_elements)
{
    if (has_elements && !type_size(viewed->element) && !viewed->object.context->types_only)
        value_view_fail(viewed, error_format("no debug information defines %s",
                                             declaration_name(viewed->element)));
    return type_size(viewed->element) && std_require(viewed, true);
}

void std_write_referred(const struct value_writer *writer, const struct value *object)
{
    struct value reference = value_view_pointer_to(object);
    reference.type = type_create(&object->context->scratch, &(struct type){.kind = TYPE_REFERENCE,
                                                                           .name = "&",
                                                                           .size = sizeof(uint64_t),
                                                                           .target = object->type});
    writer->write(writer, &reference);
}

struct error *std_answer_iterator(struct view_call *call, struct viewed *viewed, uint64_t address)
{
    struct value_context *context = viewed->object.context;
    struct type *type = std_result_type(viewed->object.type, call->name);
    if (type && type_size(type) == sizeof address)
        return view_call_answer(call, value_of_bytes(context, type, &address, sizeof address));
    if (viewed->view->summary)
        return view_call_answer(
            call, value_of_integer(context, type_pointer_to(viewed->element), address));
    return NULL;
}
