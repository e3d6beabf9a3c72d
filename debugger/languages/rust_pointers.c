/* What references, wide pointers and the library's owners lead to. */
#include "debugger/languages/rust.h"

#include "common/symbols/die.h"
#include "common/symbols/rust_entries.h"
#include "common/text.h"
#include "debugger/values/declaration.h"
#include "debugger/values/runtime_type.h"
#include "debugger/values/template_arguments.h"

#include <inttypes.h>

enum { MOST_LEVELS = 8, MOST_DEREFS = 64 };

/* Older releases may state an alignment of 1 for a true pointer to a function. */
enum { FIRST_ALIGNING_RELEASE = 95 };

/* No block is larger, and no count of owners higher. */
#define MOST_BYTES (UINT64_C(1) << 48)
#define MOST_OWNERS (UINT64_C(1) << 40)

static bool may_be_entry(struct process *process, uint64_t address)
{
    struct scope scope = scope_at(process, address, SYMBOLS_MAX_FRAMES);
    struct symbols_frame function;
    return scope.module &&
           (!scope_function(&scope, &function) || function.entry == address - scope.module->bias);
}

/* A function item, such as `f` after `let f = double`, takes no room, but rustc gives it the type
 * of a pointer to the function. The alignment in `die` tells it apart, where that is stated;
 * otherwise the bytes at its place, which belong to something else, do not lead to a function. */
static void hide_function_item(Dwarf_Die die, bool has_room, struct value *value)
{
    struct type *type = type_bare(value->type);
    uint64_t address;
    if (type->kind != TYPE_POINTER || type_bare(type->target)->kind != TYPE_FUNCTION ||
        value->context->types_only || !value->context->process || !die.addr)
        return;
    if (!has_room || (die_constant(&die, DW_AT_alignment, 0) == 1 &&
                      rust_release_of(type) >= FIRST_ALIGNING_RELEASE))
        *value = value_missing(value->context, value->type, "function item");
    else if (!error_occurred(value_as_integer(value, &address)) &&
             !may_be_entry(value->context->process, address))
        *value = value_missing(value->context, value->type, "function item, or no known code");
}

void rust_complete(const struct value_origin *origin, struct value *value)
{
    runtime_complete(value, origin->place);
    hide_function_item(origin->variable ? *origin->variable : origin->member->die, true, value);
}

struct value rust_field(const struct value *object, const struct member *member)
{
    struct value field = value_part(object, member->type, member->bit_offset / 8);
    bool has_room = member->bit_offset / 8 + sizeof(uint64_t) <= type_size(object->type);
    hide_function_item(member->die, has_room, &field);
    return field;
}

bool rust_member(const struct value *object, const char *name, struct value *result)
{
    ARRAY_FOREACH(member, type_members(object->type)) {
        if (member->name && strcmp(member->name, name) == 0) {
            *result = rust_field(object, member);
            return true;
        }
    }
    return false;
}

static bool find_inner(const struct value *object, const char *name, unsigned depth,
                       struct value *result)
{
    if (rust_member(object, name, result))
        return true;
    ARRAY_FOREACH(member, type_members(object->type)) {
        struct value part = value_part(object, member->type, member->bit_offset / 8);
        if (depth < MOST_LEVELS && find_inner(&part, name, depth + 1, result))
            return true;
    }
    return false;
}

bool rust_inner_member(const struct value *object, const char *name, struct value *result)
{
    return find_inner(object, name, 0, result);
}

struct value rust_peel(struct value value)
{
    for (unsigned depth = 0; depth < MOST_LEVELS; depth++) {
        const struct member *only = NULL;
        size_t count = 0;
        ARRAY_FOREACH(member, type_members(value.type)) {
            only = type_size(member->type) ? member : only;
            count += only == member;
        }
        if (count != 1)
            break;
        value = value_part(&value, only->type, only->bit_offset / 8);
    }
    return value;
}

struct error *rust_unknown_layout(struct type *type)
{
    return error_of_kind(ERROR_NOT_FOUND, "the layout of this version of %s is not known",
                         declaration_name(type));
}

struct error *rust_damaged(struct type *type)
{
    const char *name = rust_class_of(type) == RUST_WIDE_POINTER ? "pointer" : type_bare(type)->name;
    return error_of_kind(ERROR_UNAVAILABLE, "damaged or uninitialized %.*s",
                         (int)strcspn(name, "<"), name);
}

struct error *rust_open_type(struct value_context *context)
{
    context->has_open_type = true;
    return error_of_kind(ERROR_UNAVAILABLE, "the type is known only at run time");
}

struct error *rust_read_word(const struct value *object, const char *name, uint64_t *result)
{
    struct value word;
    *result = 0;
    if (!rust_inner_member(object, name, &word) || !type_is_scalar((word = rust_peel(word)).type))
        return rust_unknown_layout(object->type);
    return value_as_integer(&word, result);
}

struct error *rust_check_extent(const struct value *value, uint64_t size)
{
    uint8_t byte;
    if (value->place != VALUE_IN_MEMORY || size == 0)
        return NULL;
    struct value last = value_part(value, value->type, size - 1);
    return value_read(value, &byte, 1) ?: value_read(&last, &byte, 1);
}

/* What a wide pointer holds beside the address: a length, or a concrete type. */
struct rust_metadata {
    struct value_context *context;
    uint64_t length;
    struct type *concrete;
    uint64_t alignment;
};

static const char *text_name(struct type *type)
{
    return rust_class_of(type) == RUST_C_TEXT     ? "CStr"
           : rust_is_called(type, "Path PathBuf") ? "Path"
                                                  : "OsStr";
}

/* Whether the type spelled at `text` is `str` or `[T]`, and not `[T; N]`. */
static bool is_spelled_unsized(const char *text)
{
    if (text_starts_with(text, "str"))
        return strchr(",>", text[strlen("str")]);
    int depth = 0;
    for (const char *at = text; *text == '[' && *at; at++) {
        depth += (*at == '[') - (*at == ']');
        if (depth == 0 || (depth == 1 && *at == ';'))
            return depth == 0;
    }
    return false;
}

static struct type *slice_of(const struct rust_metadata *metadata, struct type *element,
                             bool is_text)
{
    struct type_pool *pool = &metadata->context->scratch;
    if (type_size(element) > 0 && metadata->length > MOST_BYTES / type_size(element))
        return NULL;
    return is_text ? rust_text_type(pool, "str", metadata->length)
                   : rust_slice_type(pool, element, metadata->length);
}

static struct type *with_tail(const struct rust_metadata *metadata, struct type *type,
                              unsigned depth);

/* A member of type `[T]` is described as one T. The holder's name or size tells the two apart. */
static struct type *size_last_member(const struct rust_metadata *metadata, struct type *holder,
                                     const struct member *last, unsigned depth)
{
    bool is_parameter = false, has_unsized_argument = false;
    const char *text = strchr(holder->name, '<');
    for (size_t index = 0; !metadata->concrete && text && *text && *text != '>'; index++) {
        text += 1 + strspn(text + 1, " ");
        bool is_it = template_argument_type(holder, index) == last->type;
        if (is_it && is_spelled_unsized(text))
            return slice_of(metadata, last->type, *text == 's');
        is_parameter |= is_it;
        has_unsized_argument |= is_spelled_unsized(text);
        text += rust_argument_length(text);
    }
    if (!metadata->concrete && (type_bare(last->type)->kind != TYPE_STRUCT ||
                                last->bit_offset / 8 + type_size(last->type) > holder->size))
        return slice_of(metadata, last->type, false);
    bool is_nested =
        metadata->concrete || is_parameter || has_unsized_argument || type_size(last->type) == 0;
    return is_nested ? with_tail(metadata, last->type, depth + 1) : NULL;
}

/* The type that an unsized one has in one object, or NULL. */
static struct type *with_tail(const struct rust_metadata *metadata, struct type *type,
                              unsigned depth)
{
    struct type_pool *pool = &metadata->context->scratch;
    enum rust_class class = rust_class_of(type);
    const member_array *members = type_members(type);
    if (class == RUST_TRAIT_OBJECT)
        return metadata->concrete;
    if ((class == RUST_OS_TEXT || class == RUST_C_TEXT) && metadata->length < MOST_BYTES)
        return rust_text_type(pool, text_name(type),
                              metadata->length - (class == RUST_C_TEXT && metadata->length > 0));
    if (class == RUST_OTHER || members->count == 0 || depth == MOST_LEVELS)
        return NULL;
    struct type *tail = size_last_member(metadata, type_bare(type), ARRAY_LAST(members), depth);
    if (!tail)
        return NULL;
    struct type *sized = type_create(pool, type_bare(type));
    sized->members.items =
        arena_copy(&pool->memory, members->items, members->count * sizeof *members->items);
    struct member *last = ARRAY_LAST(&sized->members);
    uint64_t offset = roundup(last->bit_offset / 8, metadata->alignment);
    last->type = tail;
    last->bit_offset = offset * 8;
    sized->size = roundup(offset + type_size(tail),
                          MAX(metadata->alignment, die_constant(&sized->die, DW_AT_alignment, 1)));
    return sized;
}

/* A table starts with the destructor, the size and the alignment. */
static struct error *find_concrete(const struct value *pointer, struct rust_metadata *metadata)
{
    struct value_context *context = pointer->context;
    uint64_t address, words[3];
    if (context->types_only)
        return rust_open_type(context);
    TRY(rust_read_word(pointer, "vtable", &address));
    struct module *module = context->process ? process_module_at(context->process, address) : NULL;
    struct symbols *symbols = module_symbols(module);
    if (!module || !symbols || !process_try_read(context->process, address, words, sizeof words) ||
        __builtin_popcountll(words[2]) != 1 || words[2] > UINT32_MAX)
        return rust_damaged(pointer->type);
    Dwarf_Die die;
    enum rust_table_use use = rust_type_of_table(symbols, address - module->bias, &die);
    if (use == RUST_TABLE_SHARED)
        return error_of_kind(ERROR_UNAVAILABLE, "trait object whose table several types share");
    if (use == RUST_TABLE_OF_ONE_TYPE)
        metadata->concrete = type_from_die(context->types, symbols, &die);
    metadata->alignment = words[2];
    if (!metadata->concrete || type_size(metadata->concrete) != words[1])
        return error_of_kind(ERROR_UNAVAILABLE, "trait object of a type with no debug information");
    return NULL;
}

static const char *target_spelling(const char *name)
{
    static const char *const prefixes[] = {"&mut ", "&", "*const ", "*mut ", "alloc::boxed::Box<"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return name + strlen(prefixes[i]);
    return name;
}

static struct error *follow_wide(const struct value *pointer, struct value *result)
{
    struct rust_metadata metadata = {.context = pointer->context, .alignment = 1};
    struct value thin, target = *pointer;
    bool has_length = rust_member(pointer, "data_ptr", &thin);
    if ((!has_length && !rust_member(pointer, "pointer", &thin)) ||
        type_bare(thin.type)->kind != TYPE_POINTER)
        return rust_unknown_layout(pointer->type);
    TRY(has_length ? rust_read_word(pointer, "length", &metadata.length)
                   : find_concrete(pointer, &metadata));
    /* The length of a slice is of use even where its address is optimized out. */
    AUTO_ERROR struct error *lost = value_follow(&thin, &target);
    if (lost)
        target = value_missing(
            pointer->context, type_bare(thin.type)->target,
            arena_adopt(&pointer->context->scratch.memory, string_copy(lost->message)));
    const char *spelling = target_spelling(type_bare(pointer->type)->name);
    target.type = has_length && is_spelled_unsized(spelling)
                      ? slice_of(&metadata, target.type, *spelling == 's')
                      : with_tail(&metadata, target.type, 0);
    if (!target.type && metadata.length < UINT32_MAX)
        return rust_unknown_layout(pointer->type);
    bool is_null = !lost && target.place == VALUE_IN_MEMORY && target.offset == 0;
    if (!target.type || (is_null && !pointer->context->types_only))
        return rust_damaged(pointer->type);
    TRY(rust_check_extent(&target, type_size(target.type)));
    *result = target;
    return NULL;
}

struct error *rust_follow(const struct value *pointer, struct value *result)
{
    if (rust_class_of(pointer->type) == RUST_WIDE_POINTER)
        return follow_wide(pointer, result);
    return type_bare(pointer->type)->kind == TYPE_POINTER ? value_follow(pointer, result)
                                                          : rust_unknown_layout(pointer->type);
}

static struct error *follow_member(const struct value *object, const char *name,
                                   struct value *result)
{
    struct value pointer;
    if (!rust_inner_member(object, name, &pointer))
        return rust_unknown_layout(object->type);
    pointer = rust_peel(pointer);
    return rust_follow(&pointer, result);
}

/* `owner` names the object in an error. */
static struct error *open_vector(const struct value *vector, struct type *owner,
                                 struct value *result)
{
    struct rust_metadata metadata = {.context = vector->context};
    struct type *element = template_argument_type(vector->type, 0);
    struct value first = *vector;
    uint64_t capacity;
    if (!element || rust_class_of(vector->type) != RUST_VECTOR)
        return rust_unknown_layout(owner);
    TRY(rust_read_word(vector, "len", &metadata.length));
    TRY(follow_member(vector, "ptr", &first));
    /* Optimized code often keeps no capacity. */
    if (error_occurred(rust_read_word(vector, "cap", &capacity)) || type_size(element) == 0)
        capacity = MIN(metadata.length, type_size(element) ? MOST_BYTES : UINT64_MAX);
    first.type = slice_of(&metadata, element, false);
    if (!vector->context->types_only && (!first.type || metadata.length > capacity ||
                                         (type_size(element) > 0 && capacity > MOST_BYTES) ||
                                         (first.place == VALUE_IN_MEMORY && first.offset == 0)))
        return rust_damaged(owner);
    TRY(rust_check_extent(&first, type_size(first.type)));
    *result = first;
    return NULL;
}

static struct error *open_text(struct value *value, enum rust_class class)
{
    struct value bytes = *value;
    struct type *owner = value->type;
    while (rust_class_of(bytes.type) != RUST_VECTOR &&
           rust_class_of(bytes.type) != RUST_WIDE_POINTER)
        if (!rust_member(&bytes, "vec", &bytes) && !rust_member(&bytes, "inner", &bytes))
            return rust_unknown_layout(owner);
    TRY(class == RUST_C_TEXT ? rust_follow(&bytes, &bytes) : open_vector(&bytes, owner, &bytes));
    uint64_t count = bytes.type->count;
    bytes.type =
        rust_text_type(&value->context->scratch, class == RUST_STRING ? "str" : text_name(owner),
                       count - (class == RUST_C_TEXT && count > 0));
    *value = bytes;
    return NULL;
}

struct error *rust_shared_block(const struct value *pointer, struct value *block, uint64_t *count)
{
    struct value address;
    uint64_t word = 0;
    *count = 0;
    *block = *pointer;
    if (rust_member(pointer, "ptr", &address))
        address = rust_peel(address);
    else
        return rust_unknown_layout(pointer->type);
    /* A Weak that has never had a target holds the highest address. */
    if (!error_occurred(value_read(&address, &word, sizeof word)) && word == UINT64_MAX)
        return NULL;
    TRY(rust_follow(&address, block));
    TRY(rust_read_word(block, "strong", count));
    *count += pointer->context->types_only;
    return *count > MOST_OWNERS ? rust_damaged(pointer->type) : NULL;
}

struct error *rust_shared_value(const struct value *block, struct value *result)
{
    return rust_member(block, "value", result) || rust_member(block, "data", result)
               ? NULL
               : rust_unknown_layout(block->type);
}

static struct error *open_counted(struct value *value)
{
    struct value block;
    uint64_t count;
    TRY(rust_shared_block(value, &block, &count));
    return count ? rust_shared_value(&block, value) : rust_damaged(value->type);
}

struct error *rust_contents(const struct value *wrapper, struct value *result)
{
    struct type *type = wrapper->type;
    if (rust_class_of(type) == RUST_NUMBER) {
        bool is_truth = rust_is_called(type, "AtomicBool") ||
                        strcmp(type_bare(type)->name, "Atomic<bool>") == 0;
        struct type *argument = template_argument_type(type, 0);
        *result = rust_peel(*wrapper);
        if (is_truth)
            result->type = rust_primitive(&wrapper->context->scratch, "bool");
        else if (rust_is_called(type, "Atomic") && argument)
            result->type = argument;
        return result->type == type ? rust_unknown_layout(type) : NULL;
    }
    struct value cell = *wrapper;
    if (!rust_is_called(type, "UnsafeCell") && !rust_member(wrapper, "value", &cell) &&
        !rust_member(wrapper, "data", &cell))
        return rust_unknown_layout(type);
    return rust_member(&cell, "value", result) ? NULL : rust_unknown_layout(type);
}

static struct error *open_guard(struct value *value)
{
    struct value part = *value;
    if (rust_member(value, "value", &part) || rust_member(value, "data", &part)) {
        part = rust_peel(part);
        return rust_follow(&part, value);
    }
    return follow_member(value, "lock", &part) ?: rust_contents(&part, value);
}

static struct error *open_cow(struct value *value)
{
    struct value borrowed, variant = *value;
    bool has_moved;
    TRY(rust_open_variant(&variant));
    if (!rust_payload(value, "Borrowed", &borrowed) || !rust_member(&variant, "__0", value))
        return rust_unknown_layout(value->type);
    return value->type == borrowed.type || rust_class_of(borrowed.type) == RUST_WIDE_POINTER
               ? rust_deref(value, &has_moved)
               : NULL;
}

static struct error *open_only_member(struct value *value)
{
    const member_array *members = type_members(value->type);
    if (members->count != 1)
        return rust_unknown_layout(value->type);
    *value = value_part(value, members->items->type, 0);
    return NULL;
}

struct error *rust_deref(struct value *value, bool *has_moved)
{
    enum rust_class class = rust_class_of(value->type);
    *has_moved = true;
    if (rust_is_reference(value->type))
        return rust_follow(value, value);
    switch (class) {
    case RUST_VECTOR:
        return open_vector(value, value->type, value);
    case RUST_STRING:
    case RUST_OS_TEXT:
    case RUST_C_TEXT:
        return open_text(value, class);
    case RUST_COUNTED:
        return open_counted(value);
    case RUST_GUARD:
        return open_guard(value);
    case RUST_COW:
        return open_cow(value);
    case RUST_PIN:
        return open_only_member(value) ?: rust_deref(value, &(bool){0});
    case RUST_UNDROPPED:
        TRY(open_only_member(value));
        return rust_is_called(value->type, "MaybeDangling") ? open_only_member(value) : NULL;
    default:
        *has_moved = false;
        return NULL;
    }
}

struct error *rust_settle(struct value *value)
{
    bool has_moved = true;
    for (unsigned count = 0; has_moved && count < MOST_DEREFS; count++)
        TRY(rust_deref(value, &has_moved));
    return rust_class_of(value->type) == RUST_NUMBER ? rust_contents(value, value) : NULL;
}
