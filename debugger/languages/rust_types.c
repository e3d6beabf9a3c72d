/* What kind of thing a type of Rust's is, and the types that expressions make. */
#include "debugger/languages/rust.h"

#include "common/symbols/die.h"
#include "common/symbols/rust_entries.h"
#include "common/text.h"

/* A name that ends in `*` is a prefix. The member tells a class from its private namesakes. */
static const struct {
    const char *names, *member;
    enum rust_class class;
} library_classes[] = {
    {"Vec", "buf", RUST_VECTOR},
    {"String", "vec", RUST_STRING},
    {"PathBuf Path OsString OsStr", "inner", RUST_OS_TEXT},
    {"CString CStr", "inner", RUST_C_TEXT},
    {"VecDeque", "buf", RUST_DEQUE},
    {"BinaryHeap", "data", RUST_HEAP},
    {"LinkedList", "head", RUST_LIST},
    {"HashMap", NULL, RUST_HASH_MAP},
    {"HashSet", NULL, RUST_HASH_SET},
    {"BTreeMap", "root", RUST_TREE_MAP},
    {"BTreeSet", "map", RUST_TREE_SET},
    {"Rc Arc", "ptr", RUST_COUNTED},
    {"Weak", "ptr", RUST_WEAK},
    {"Ref RefMut MutexGuard RwLockReadGuard RwLockWriteGuard", NULL, RUST_GUARD},
    {"Pin", NULL, RUST_PIN},
    {"Cow", NULL, RUST_COW},
    {"ManuallyDrop", "value", RUST_UNDROPPED},
    {"Cell RefCell UnsafeCell", "value", RUST_CELL},
    {"Mutex RwLock", "data", RUST_LOCK},
    {"Atomic* NonZero* Wrapping Saturating NonNull", NULL, RUST_NUMBER},
    {"Duration", "secs", RUST_DURATION},
    {"Range RangeFrom RangeTo RangeInclusive RangeToInclusive RangeFull", NULL, RUST_RANGE},
    {"PhantomData", NULL, RUST_PHANTOM},
};

static const struct {
    const char *name;
    enum type_kind kind;
    unsigned size;
} primitives[] = {
    {"i8", TYPE_INTEGER, 1},    {"u8", TYPE_INTEGER, 1},    {"i16", TYPE_INTEGER, 2},
    {"u16", TYPE_INTEGER, 2},   {"i32", TYPE_INTEGER, 4},   {"u32", TYPE_INTEGER, 4},
    {"i64", TYPE_INTEGER, 8},   {"u64", TYPE_INTEGER, 8},   {"i128", TYPE_INTEGER, 16},
    {"u128", TYPE_INTEGER, 16}, {"isize", TYPE_INTEGER, 8}, {"usize", TYPE_INTEGER, 8},
    {"char", TYPE_INTEGER, 4},  {"bool", TYPE_BOOL, 1},     {"f32", TYPE_FLOAT, 4},
    {"f64", TYPE_FLOAT, 8},     {"()", TYPE_STRUCT, 0},     {RUST_ANY_FLOAT, TYPE_FLOAT, 8},
};

/* `()`, `!` and the type of a function item take no room, but are described as a number and as a
 * pointer. */
void rust_adjust_type(struct type *type)
{
    int tag = dwarf_tag(&type->die);
    const char *name = dwarf_diename(&type->die);
    if (tag == DW_TAG_pointer_type)
        type->name = name;
    bool is_function_item = tag == DW_TAG_pointer_type && name &&
                            (die_constant(&type->die, DW_AT_byte_size, 1) == 0 ||
                             die_constant(&type->die, DW_AT_alignment, 0) == 1);
    if (is_function_item || (tag == DW_TAG_base_type && type->size == 0)) {
        type->kind = TYPE_STRUCT;
        type->size = 0;
        type->target = NULL;
    }
    if (type->kind == TYPE_FLOAT && type->size == sizeof(machine_quad))
        type->is_quad = true;
}

bool rust_owns(struct type *type)
{
    return type_bare(type)->language == &rust_language;
}

bool rust_is_in_list(const char *word, size_t length, const char *names)
{
    for (size_t own; *names; names += own + (names[own] == ' ')) {
        own = strcspn(names, " ");
        bool is_prefix = names[own - 1] == '*';
        if ((is_prefix ? length >= own - 1 : length == own) &&
            strncmp(word, names, own - is_prefix) == 0)
            return true;
    }
    return false;
}

bool rust_is_called(struct type *type, const char *names)
{
    const char *name = type_bare(type)->name;
    return name && rust_is_in_list(name, strcspn(name, "<"), names);
}

long rust_release_of(struct type *type)
{
    Dwarf_Die unit;
    const char *producer = type->symbols && dwarf_diecu(&type->die, &unit, NULL, NULL)
                               ? die_string(&unit, DW_AT_producer)
                               : NULL;
    const char *version = producer ? strstr(producer, "version 1.") : NULL;
    return version ? strtol(version + strlen("version 1."), NULL, 10) : 0;
}

bool rust_is_from_library(struct type *type)
{
    type = type_bare(type);
    return type->symbols && rust_is_library_name(rust_full_name(type));
}

static bool has_member(struct type *type, const char *name)
{
    ARRAY_FOREACH(member, type_members(type))
        if (member->name && strcmp(member->name, name) == 0)
            return true;
    return false;
}

static bool is_named_as_reference(const char *name)
{
    return *name == '&' || text_starts_with(name, "alloc::boxed::Box<");
}

enum rust_class rust_class_of(struct type *type)
{
    type = type_bare(type);
    const char *name = type->name;
    if (type->kind != TYPE_STRUCT || !rust_owns(type) || !name)
        return RUST_OTHER;
    if (text_starts_with(name + (*name == '('), "dyn "))
        return RUST_TRAIT_OBJECT;
    if (*name == '(')
        return RUST_TUPLE;
    if ((is_named_as_reference(name) || *name == '*') &&
        (has_member(type, "length") || has_member(type, "vtable")))
        return RUST_WIDE_POINTER;
    for (size_t i = 0; i < COUNT_OF(library_classes); i++) {
        const char *member = library_classes[i].member;
        enum rust_class class = library_classes[i].class;
        if (rust_is_called(type, library_classes[i].names) &&
            (!member || has_member(type, member)) &&
            (type->symbols ? rust_is_from_library(type) : class == RUST_RANGE))
            return class;
    }
    return rust_has_variant_part(type) ? RUST_ENUMERATION : RUST_STRUCTURE;
}

bool rust_is_same_type(struct type *one, struct type *other)
{
    one = type_bare(one);
    other = type_bare(other);
    if (one == other)
        return true;
    if (!rust_owns(one) || !rust_owns(other))
        return type_equal(one, other);
    if (one->kind != other->kind || one->size != other->size)
        return false;
    if (one->kind == TYPE_ARRAY)
        return one->is_string == other->is_string &&
               (one->name && other->name ? strcmp(one->name, other->name) == 0
                                         : one->count == other->count) &&
               rust_is_same_type(one->target, other->target);
    if (one->size > 0 && rust_is_made_up(one) != rust_is_made_up(other) &&
        rust_class_of(one) != RUST_WIDE_POINTER)
        return false;
    return strcmp(one->name ?: "", other->name ?: "") == 0 &&
           strcmp(rust_full_name(one), rust_full_name(other)) == 0;
}

bool rust_is_reference(struct type *type)
{
    type = type_bare(type);
    return rust_owns(type) && type->name && is_named_as_reference(type->name) &&
           (type->kind == TYPE_POINTER || rust_class_of(type) == RUST_WIDE_POINTER);
}

bool rust_is_borrow(struct type *type)
{
    return type->kind == TYPE_POINTER && rust_owns(type) && !type->name && !type->symbols;
}

bool rust_is_unsized(struct type *type)
{
    return type->kind == TYPE_ARRAY && rust_owns(type) && type->name;
}

bool rust_is_text(struct type *type)
{
    return rust_is_unsized(type) && type->is_string;
}

bool rust_is_made_up(struct type *type)
{
    return type->kind == TYPE_STRUCT && rust_owns(type) && !type->symbols;
}

bool rust_is_untyped(struct type *type)
{
    return type_is_arithmetic(type) && rust_is_called(type, RUST_ANY_INTEGER " " RUST_ANY_FLOAT);
}

static struct type *create(struct type_pool *pool, struct type description)
{
    description.language = &rust_language;
    return type_create(pool, &description);
}

struct type *rust_primitive(struct type_pool *pool, const char *name)
{
    if (strcmp(name, "str") == 0)
        return rust_text_type(pool, "str", 0);
    for (size_t i = 0; i < COUNT_OF(primitives); i++) {
        if (strcmp(primitives[i].name, name) != 0)
            continue;
        return primitives[i].kind == TYPE_STRUCT
                   ? rust_record_type(pool, name)
                   : create(pool, (struct type){.kind = primitives[i].kind,
                                                .name = primitives[i].name,
                                                .size = primitives[i].size,
                                                .is_signed = *name == 'i',
                                                .is_character = *name == 'c'});
    }
    return NULL;
}

struct type *rust_array_type(struct type_pool *pool, struct type *element, uint64_t count)
{
    return create(
        pool,
        (struct type){.kind = TYPE_ARRAY, .target = element, .count = count, .is_counted = true});
}

struct type *rust_slice_type(struct type_pool *pool, struct type *element, uint64_t count)
{
    struct type *slice = rust_array_type(pool, element, count);
    slice->name = "[]";
    return slice;
}

struct type *rust_text_type(struct type_pool *pool, const char *name, uint64_t count)
{
    struct type *text = rust_array_type(pool, rust_primitive(pool, "u8"), count);
    text->name = name;
    text->is_string = true;
    return text;
}

struct type *rust_pointer_type(struct type_pool *pool, const char *prefix, struct type *target)
{
    const char *name = NULL;
    if (prefix || rust_is_unsized(target))
        name = arena_adopt(&pool->memory,
                           string_format("%s%s", prefix ?: "&", rust_full_name(target)));
    if (!rust_is_unsized(target))
        return create(pool, (struct type){.kind = TYPE_POINTER,
                                          .name = name,
                                          .size = sizeof(uint64_t),
                                          .target = target});
    struct type *wide = rust_record_type(pool, name);
    rust_record_add(wide, "data_ptr", rust_pointer_type(pool, "*const ", target->target));
    rust_record_add(wide, "length", rust_primitive(pool, "usize"));
    return wide;
}

struct type *rust_record_type(struct type_pool *pool, const char *name)
{
    struct type *record =
        create(pool, (struct type){.kind = TYPE_STRUCT,
                                   .name = arena_adopt(&pool->memory, string_copy(name))});
    record->members.items = arena_allocate(&pool->memory, sizeof(struct member));
    record->members.capacity = 1;
    return record;
}

void rust_record_add(struct type *record, const char *name, struct type *type)
{
    struct arena *arena = &record->pool->memory;
    member_array *members = &record->members;
    if (members->count == members->capacity) {
        members->capacity *= 2;
        members->items = memcpy(arena_allocate(arena, members->capacity * sizeof(struct member)),
                                members->items, members->count * sizeof(struct member));
    }
    members->items[members->count++] =
        (struct member){.name = arena_adopt(arena, string_copy(name)),
                        .type = type,
                        .bit_offset = record->size * 8};
    record->size += type_size(type);
}
