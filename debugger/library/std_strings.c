/* Strings and paths. Their ABIs fix their bytes, which matters since Clang leaves these classes
 * undefined in a program that uses the library's own instances of them. */
#include "debugger/library/std.h"

#include "common/text.h"
#include "debugger/values/lowering_state.h"

enum string_abi {
    ABI_GNU,            /* a pointer, the length, and 16 bytes of text or else the capacity */
    ABI_GNU_COUNTED,    /* a pointer; the length and capacity stand three words before its target */
    ABI_LLVM,           /* three words, or a byte of length and the text; bit 0 tells which */
    ABI_LLVM_ALTERNATE, /* the same in the opposite order; the highest bit tells which */
};

enum { WORD = sizeof(uint64_t), GNU_LOCAL_BYTES = 16, LLVM_BYTES = 3 * WORD };
enum { STRING_CAPACITY };

static enum string_abi abi_of(const char *name)
{
    const char *inner = strstr(name, "__cxx11::"), *arguments = strchr(name, '<');
    if (inner && (!arguments || inner < arguments))
        return ABI_GNU;
    return text_starts_with(name, "std::__") ? ABI_LLVM : ABI_GNU_COUNTED;
}

/* The size of a character of a string or path, by its name; 0 if its layout is not the usual. */
static unsigned width_of(struct type *type)
{
    static const struct {
        const char *argument;
        unsigned width;
    } characters[] = {
        {"char,", 1}, {"char8_t,", 1}, {"char16_t,", 2}, {"char32_t,", 4}, {"wchar_t,", 4}};
    if (std_name_is(type->name, "filesystem::path"))
        return 1;
    if (!std_name_is(type->name, "basic_string") ||
        !std_name_is(template_argument_text(type, 2), "allocator"))
        return 0;
    for (size_t i = 0; i < COUNT_OF(characters); i++)
        if (text_starts_with(template_argument_text(type, 0), characters[i].argument))
            return characters[i].width;
    return 0;
}

uint64_t std_size_of_undefined_string(const struct type *type)
{
    struct type copy = *type;
    if (!width_of(&copy))
        return 0;
    enum string_abi abi = abi_of(type->name);
    if (abi == ABI_LLVM)
        return LLVM_BYTES;
    bool has_components = std_is(&copy, "filesystem::path");
    return (abi == ABI_GNU ? 2 * WORD + GNU_LOCAL_BYTES : WORD) + (has_components ? WORD : 0);
}

struct string_bytes {
    enum string_abi abi;
    struct value start; /* of the bytes that the ABI describes; an allocator may come before */
    struct type *character;
};

static bool find_bytes(struct viewed *viewed, const struct value *string,
                       struct string_bytes *found)
{
    struct value_context *context = string->context;
    struct type *type = type_bare(string->type);
    struct value pointer;
    *found = (struct string_bytes){abi_of(type->name ?: ""), *string, NULL};
    /* Clang may also define the class, but not the class of its first member. */
    if (type->has_known_layout || (std_find(string, "_M_dataplus", &pointer) &&
                                   type_complete(pointer.type)->is_incomplete && width_of(type))) {
        unsigned width = width_of(type);
        struct type wide = {
            .kind = TYPE_INTEGER, .name = "wchar_t", .size = width, .is_character = true};
        found->character = width == 1 ? type_builtin(context->types, BUILTIN_CHAR)
                                      : type_create(&context->scratch, &wide);
        return true;
    }
    if (std_find(string, "_M_dataplus._M_p", &found->start)) {
        pointer = found->start;
        found->abi =
            std_find(string, "_M_string_length", &(struct value){0}) ? ABI_GNU : ABI_GNU_COUNTED;
    } else if (std_find(string, "__r_|__rep_", &found->start) &&
               std_find(&found->start, "__l.__data_", &pointer)) {
        found->abi = pointer.offset == found->start.offset ? ABI_LLVM_ALTERNATE : ABI_LLVM;
    } else {
        return false;
    }
    found->character = type_bare(pointer.type)->target;
    viewed->is_unknown |= type_bare(pointer.type)->kind != TYPE_POINTER;
    return !viewed->is_unknown && type_size(found->character);
}

static uint64_t read_bytes(struct viewed *viewed, const struct string_bytes *string, size_t offset,
                           size_t size)
{
    struct type *type = type_integer(viewed->object.context->types, size, false);
    struct value part = value_part(&string->start, type, offset);
    return std_read(viewed, &part);
}

struct string_text {
    struct value first;
    uint64_t length, capacity;
    bool is_local; /* inside the object */
};

static struct string_text read_gnu(struct viewed *viewed, const struct string_bytes *string)
{
    uint64_t address = read_bytes(viewed, string, 0, WORD), own;
    struct string_text text = {.first =
                                   value_at(string->start.context, string->character, address)};
    if (string->abi == ABI_GNU_COUNTED) {
        text.length = address ? std_fetch(viewed, address - 3 * WORD, WORD) : 0;
        text.capacity = address ? std_fetch(viewed, address - 2 * WORD, WORD) : 0;
        return text;
    }
    text.length = read_bytes(viewed, string, WORD, WORD);
    struct value local =
        value_part(&string->start,
                   type_builtin(string->start.context->types, BUILTIN_UNSIGNED_LONG), 2 * WORD);
    bool has_address = !error_occurred(value_address(&local, &own));
    text.is_local = has_address && address == own;
    /* A copy, such as the result of a call, does not tell whether its text was local. */
    text.capacity = text.is_local ? GNU_LOCAL_BYTES / type_size(string->character) - 1
                    : has_address ? std_read(viewed, &local)
                                  : UINT64_MAX;
    return text;
}

static struct string_text read_llvm(struct viewed *viewed, const struct string_bytes *string)
{
    bool is_alternate = string->abi == ABI_LLVM_ALTERNATE;
    uint64_t width = type_size(string->character);
    uint64_t tag = read_bytes(viewed, string, is_alternate ? LLVM_BYTES - 1 : 0, 1);
    if (!(tag & (is_alternate ? 0x80 : 1)))
        return (struct string_text){
            .first = value_part(&string->start, string->character, is_alternate ? 0 : width),
            .length = is_alternate ? tag : tag >> 1,
            .capacity = (LLVM_BYTES - 1) / width - 1,
            .is_local = true};
    uint64_t address = read_bytes(viewed, string, is_alternate ? 0 : 2 * WORD, WORD);
    uint64_t room = read_bytes(viewed, string, is_alternate ? 2 * WORD : 0, WORD);
    return (struct string_text){
        .first = value_at(string->start.context, string->character, address),
        .length = read_bytes(viewed, string, WORD, WORD),
        .capacity = (room & (is_alternate ? UINT64_MAX >> 1 : ~UINT64_C(1))) - 1};
}

static bool read_string(struct viewed *viewed, const struct value *object, struct value *result)
{
    struct string_bytes string;
    if (!find_bytes(viewed, object, &string))
        return false;
    struct string_text text =
        string.abi >= ABI_LLVM ? read_llvm(viewed, &string) : read_gnu(viewed, &string);
    uint64_t width = type_size(string.character);
    /* A static string is all zeros until it is constructed, and is shown as empty. */
    if (std_require(viewed, text.length <= MIN(text.capacity, STD_MOST_BYTES)) && !text.is_local &&
        (text.length || text.first.offset))
        std_fetch(viewed, text.first.offset + text.length * width, 1);
    viewed->state[STRING_CAPACITY] = text.capacity;
    viewed->is_text = true;
    *result = text.first;
    result->type = type_counted_array(&object->context->scratch, string.character, text.length);
    return true;
}

static bool summarize_string(struct viewed *viewed, struct value *result)
{
    const char *traits = template_argument_text(viewed->object.type, 1);
    viewed->has_own_equality = traits && !std_name_is(traits, "char_traits");
    return read_string(viewed, &viewed->object, result);
}

static struct error *string_method(struct viewed *viewed, struct view_call *call)
{
    if (view_call_is(call, "capacity", 0) && viewed->state[STRING_CAPACITY] != UINT64_MAX)
        return view_call_answer_size(call, viewed, viewed->state[STRING_CAPACITY]);
    return std_contiguous_method(viewed, call);
}

/* Gives up wherever read_string() finds a problem. */
static struct error *lower_string(struct lowering *lowering, const struct value *object)
{
    struct type *type = type_bare(object->type);
    if (width_of(type) != 1 || abi_of(type->name) != ABI_GNU ||
        !std_name_is(template_argument_text(type, 1), "char_traits"))
        return lowering_refuse("that kind of string");
    lowering_add_plain(lowering, STEP_COPY, 0);
    lowering_add_load(lowering, WORD, true);
    lowering_add_plain(lowering, STEP_SWAP, 0);
    lowering_add_plain(lowering, STEP_COPY, 0);
    lowering_apply(lowering, STEP_ADD, WORD);
    lowering_add_load(lowering, WORD, false);
    lowering_add_plain(lowering, STEP_SWAP, 0);
    lowering_apply(lowering, STEP_ADD, (int64_t)2 * WORD); /* text, length, local bytes */

    lowering_add_plain(lowering, STEP_COPY, 0);
    lowering_add_plain(lowering, STEP_COPY, 3);
    lowering_add_plain(lowering, STEP_UNEQUAL, 0);
    size_t is_local = lowering_add_plain(lowering, STEP_JUMP_IF_ZERO, 0);
    lowering_add_load(lowering, WORD, false);
    size_t has_capacity = lowering_add_plain(lowering, STEP_JUMP, 0);
    lowering_land(lowering, is_local);
    lowering_add_plain(lowering, STEP_DROP, 0);
    lowering_add_plain(lowering, STEP_CONSTANT, GNU_LOCAL_BYTES - 1);
    lowering_land(lowering, has_capacity);
    lowering_add_plain(lowering, STEP_COPY, 1);
    lowering_add_plain(lowering, STEP_LESS, 0);
    lowering_add_plain(lowering, STEP_GIVE_UP_IF, 0);

    lowering_add_plain(lowering, STEP_COPY, 1);
    lowering_add_plain(lowering, STEP_COPY, 1);
    lowering_add_plain(lowering, STEP_ADD, 0);
    lowering_add_load(lowering, 1, true);
    lowering_add_plain(lowering, STEP_DROP, 0);
    return NULL;
}

static bool summarize_path(struct viewed *viewed, struct value *result)
{
    struct value string = viewed->object;
    if (!type_bare(string.type)->has_known_layout)
        string = std_member(viewed, "_M_pathname|__pn_");
    return read_string(viewed, &string, result);
}

static struct error *path_method(struct viewed *viewed, struct view_call *call)
{
    struct value first = value_part(&viewed->summary, viewed->element, 0), string = viewed->summary;
    std_find(&viewed->object, "_M_pathname|__pn_", &string);
    if (view_call_is(call, "native string", 0))
        return view_call_answer(call, string);
    if (view_call_is(call, "c_str", 0))
        return view_call_answer(call, value_view_pointer_to(&first));
    if (view_call_is(call, "empty", 0))
        return view_call_answer_bool(call, viewed, viewed->count == 0);
    return NULL;
}

static const struct std_class classes[] = {
    {"basic_string", .view = {VALUE_VIEW_SEQUENCE, .summary = summarize_string,
                              .method = string_method, .lower_text = lower_string}},
    {"filesystem::path",
     .view = {VALUE_VIEW_RECORD, .summary = summarize_path, .method = path_method}},
};
STD_CLASSES(classes);
