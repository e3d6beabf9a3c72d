/* Containers whose elements are found by arithmetic, and the adaptors around containers. */
#include "debugger/library/std.h"

#include "debugger/process/address_space.h"

enum { CONTIGUOUS_CAPACITY };

static bool make_array(struct viewed *viewed, uint64_t address, uint64_t count,
                       struct value *result)
{
    struct value_context *context = viewed->object.context;
    uint64_t size = type_size(viewed->element);
    if (std_require_element(viewed, count > 0) && count > 0 &&
        std_require(viewed, address && count < STD_MOST_BYTES / size))
        std_fetch(viewed, address + (count - 1) * size, 1);
    *result =
        value_at(context, type_counted_array(&context->scratch, viewed->element, count), address);
    return true;
}

/* The number of elements, from a member that is that number or a pointer to their end. */
static uint64_t count_up_to(struct viewed *viewed, uint64_t start, const char *paths)
{
    struct value extent = std_member(viewed, paths);
    uint64_t number = std_read(viewed, &extent), size = type_size(viewed->element) ?: 1;
    if (type_bare(extent.type)->kind != TYPE_POINTER)
        return number;
    std_require(viewed, number >= start && (number - start) % size == 0);
    return (number - start) / size;
}

/* The members of a container whose elements are adjacent. */
struct contiguous_layout {
    const char *start, *extent;
    const char *capacity; /* optional */
};

static bool summarize_contiguous(struct viewed *viewed, struct value *result)
{
    const struct contiguous_layout *layout = viewed->view->data;
    uint64_t start = std_number(viewed, layout->start);
    viewed->element = std_target_type(viewed, layout->start);
    uint64_t count = count_up_to(viewed, start, layout->extent);
    struct value room;
    viewed->state[CONTIGUOUS_CAPACITY] = UINT64_MAX;
    /* The compiler often keeps no track of a capacity that the code does not need. */
    if (layout->capacity && viewed->object.place == VALUE_IN_MEMORY &&
        std_find(&viewed->object, layout->capacity, &room))
        viewed->state[CONTIGUOUS_CAPACITY] = count_up_to(viewed, start, layout->capacity);
    std_require(viewed, count <= viewed->state[CONTIGUOUS_CAPACITY]);
    return make_array(viewed, start, count, result);
}

struct error *std_contiguous_method(struct viewed *viewed, struct view_call *call)
{
    uint64_t start;
    if (view_call_is(call, "std::get", 1) && type_is_integral(call->arguments->type)) {
        struct view_call at = {.name = "at", .arguments = call->arguments, .count = 1};
        TRY(view_call_method(&viewed->object, &at));
        return view_call_answer(call, at.result);
    }
    if (view_call_is(call, "size_bytes", 0))
        return view_call_answer_size(call, viewed, type_size(viewed->summary.type));
    if (!view_call_is(call, "begin cbegin end cend", 0) ||
        error_occurred(value_address(&viewed->summary, &start)))
        return NULL;
    bool is_end = view_call_is(call, "end cend", 0);
    return std_answer_iterator(call, viewed,
                               start + (is_end ? type_size(viewed->summary.type) : 0));
}

static struct error *vector_method(struct viewed *viewed, struct view_call *call)
{
    if (view_call_is(call, "capacity", 0) && viewed->state[CONTIGUOUS_CAPACITY] != UINT64_MAX &&
        type_size(viewed->element))
        return view_call_answer_size(call, viewed, viewed->state[CONTIGUOUS_CAPACITY]);
    return std_contiguous_method(viewed, call);
}

static bool summarize_string_view(struct viewed *viewed, struct value *result)
{
    const char *traits = template_argument_text(viewed->object.type, 1);
    viewed->has_own_equality = traits && !std_name_is(traits, "char_traits");
    viewed->is_text = true;
    return summarize_contiguous(viewed, result);
}

static bool summarize_span(struct viewed *viewed, struct value *result)
{
    const struct contiguous_layout *layout = viewed->view->data;
    uint64_t extent;
    if (std_find(&viewed->object, layout->extent, result))
        return summarize_contiguous(viewed, result);
    viewed->element = std_target_type(viewed, layout->start);
    return template_argument_number(viewed->object.type, 1, &extent) && extent != UINT64_MAX &&
           make_array(viewed, std_number(viewed, layout->start), extent, result);
}

static bool summarize_array(struct viewed *viewed, struct value *result)
{
    uint64_t count;
    if (template_argument_number(viewed->object.type, 1, &count) && count == 0) {
        viewed->element = template_argument_type(viewed->object.type, 0);
        return viewed->element && make_array(viewed, 0, 0, result);
    }
    *result = std_member(viewed, "_M_elems|__elems_");
    return type_bare(result->type)->kind == TYPE_ARRAY;
}

static bool summarize_inplace_vector(struct viewed *viewed, struct value *result)
{
    *result = std_member(viewed, "_M_elems");
    struct type *room = type_bare(result->type);
    if (room->kind != TYPE_ARRAY)
        return false;
    uint64_t count = std_number(viewed, "_M_size");
    std_require(viewed, count <= room->count);
    viewed->state[CONTIGUOUS_CAPACITY] = room->count;
    result->type = type_counted_array(&result->context->scratch, room->target, count);
    return true;
}

/* A deque keeps its elements in blocks of equal length, and a table of the blocks' addresses. */
enum { DEQUE_TABLE, DEQUE_SKIPPED /* places in front of the first element */, DEQUE_BLOCK_LENGTH };

uint64_t std_llvm_block_length(uint64_t element_size)
{
    return element_size < 256 ? 4096 / MAX(element_size, 1) : 16;
}

static void count_gnu_deque(struct viewed *viewed)
{
    viewed->element = std_target_type(viewed, "_M_impl._M_start._M_cur");
    uint64_t size = type_size(viewed->element) ?: 1;
    uint64_t block = std_number(viewed, "_M_impl._M_start._M_first");
    uint64_t block_bytes = std_number(viewed, "_M_impl._M_start._M_last") - block;
    uint64_t skipped = std_number(viewed, "_M_impl._M_start._M_cur") - block;
    uint64_t table = std_number(viewed, "_M_impl._M_start._M_node");
    uint64_t last_entry = std_number(viewed, "_M_impl._M_finish._M_node");
    uint64_t last_block = std_number(viewed, "_M_impl._M_finish._M_first");
    uint64_t used = std_number(viewed, "_M_impl._M_finish._M_cur") - last_block;
    if (table || last_entry)
        std_require(viewed, last_entry >= table && skipped < block_bytes && used < block_bytes &&
                                block_bytes % size == 0 &&
                                std_fetch(viewed, last_entry, sizeof block) == last_block);
    viewed->count = ((last_entry - table) / sizeof block * block_bytes + used - skipped) / size;
    viewed->state[DEQUE_TABLE] = table;
    viewed->state[DEQUE_SKIPPED] = skipped / size;
    viewed->state[DEQUE_BLOCK_LENGTH] = MAX(block_bytes / size, 1);
}

static void count_llvm_deque(struct viewed *viewed)
{
    struct type *entry = type_bare(std_target_type(viewed, "__map_.__begin_"));
    viewed->is_unknown |= entry->kind != TYPE_POINTER;
    viewed->element = entry->target ?: entry;
    uint64_t length = std_llvm_block_length(type_size(viewed->element));
    uint64_t table = std_number(viewed, "__map_.__begin_"),
             end = std_number(viewed, "__map_.__end_");
    uint64_t skipped = std_number(viewed, "__start_"), room = (end - table) / sizeof table * length;
    viewed->count = std_number(viewed, "__size_");
    if (std_require_element(viewed, viewed->count > 0) &&
        std_require(viewed, end >= table && skipped <= room && viewed->count <= room - skipped) &&
        viewed->count > 0)
        std_fetch(viewed, end - sizeof end, sizeof end);
    viewed->state[DEQUE_TABLE] = table;
    viewed->state[DEQUE_SKIPPED] = skipped;
    viewed->state[DEQUE_BLOCK_LENGTH] = length;
}

static bool count_deque(struct viewed *viewed)
{
    if (std_find(&viewed->object, "_M_impl", &(struct value){0}))
        count_gnu_deque(viewed);
    else
        count_llvm_deque(viewed);
    std_require_element(viewed, viewed->count > 0);
    std_require(viewed, viewed->count < STD_MOST_BYTES);
    /* The limit applies to blocks, since each is read at once. */
    viewed->walk_limit *= MIN(viewed->state[DEQUE_BLOCK_LENGTH], UINT32_MAX);
    return true;
}

static struct error *deque_element(struct viewed *viewed, uint64_t index, struct value *result,
                                   uint64_t *run)
{
    struct value_context *context = viewed->object.context;
    uint64_t length = viewed->state[DEQUE_BLOCK_LENGTH];
    uint64_t place = viewed->state[DEQUE_SKIPPED] + index;
    uint64_t block = address_space_word(context->process,
                                        viewed->state[DEQUE_TABLE] + place / length * sizeof block);
    *result =
        value_at(context, viewed->element, block + place % length * type_size(viewed->element));
    *run = length - place % length;
    return block ? NULL : error_of_kind(ERROR_UNAVAILABLE, "the container is damaged");
}

static bool open_adaptor(struct viewed *viewed)
{
    struct value inner = std_member(viewed, viewed->view->data);
    view_call_find_base(&inner, "size");
    return value_view_delegate(viewed, &inner);
}

static struct error *answer_as(struct viewed *viewed, struct view_call *call, const char *name)
{
    struct view_call inner = {.name = name};
    TRY(view_call_method(&viewed->object, &inner));
    return inner.is_answered ? view_call_answer(call, inner.result) : NULL;
}

static struct error *stack_method(struct viewed *viewed, struct view_call *call)
{
    return view_call_is(call, "top", 0) ? answer_as(viewed, call, "back") : NULL;
}

static struct error *heap_method(struct viewed *viewed, struct view_call *call)
{
    return view_call_is(call, "top", 0) ? answer_as(viewed, call, "front") : NULL;
}

/* With _GLIBCXX_DEBUG a container is derived from the ordinary one, among other bases. */
static bool open_checked(struct viewed *viewed)
{
    ARRAY_FOREACH(member, type_members(viewed->object.type)) {
        struct value base = value_part(&viewed->object, member->type, member->bit_offset / 8);
        if (member->is_base && value_view_of_type(member->type))
            return value_view_delegate(viewed, &base);
    }
    return false;
}

/* A flat set is a sorted sequence of keys. A flat map has a second sequence of what they map to. */
static bool open_flat_part(struct viewed *viewed, const char *paths, struct viewed *part)
{
    struct value inner = std_member(viewed, paths);
    if (!value_view_open(part, &inner, VALUE_VIEW_SEQUENCE))
        return false;
    viewed->problem = viewed->problem ?: part->problem;
    return true;
}

static struct type *pair_of(struct type_pool *pool, struct type *key, struct type *mapped)
{
    struct type pair = {
        .kind = TYPE_STRUCT, .name = "entry", .size = type_size(key) + type_size(mapped)};
    ARRAY_PUSH(&pair.members, (struct member){.name = "first", .type = key});
    ARRAY_PUSH(&pair.members,
               (struct member){.name = "second", .type = mapped, .bit_offset = type_size(key) * 8});
    arena_adopt(&pool->memory, pair.members.items);
    return type_create(pool, &pair);
}

static bool count_flat(struct viewed *viewed)
{
    struct viewed *parts =
        arena_allocate(&viewed->object.context->scratch.memory, 2 * sizeof *parts);
    bool is_map = viewed->view->split_entry;
    if (!open_flat_part(viewed, is_map ? "_M_cont.keys|__containers_.keys" : "_M_cont|__keys_",
                        parts) ||
        (is_map && !open_flat_part(viewed, "_M_cont.values|__containers_.values", parts + 1)))
        return false;
    viewed->instance = parts;
    viewed->count = parts[0].count;
    viewed->element =
        is_map ? pair_of(&viewed->object.context->scratch, parts[0].element, parts[1].element)
               : parts[0].element;
    std_note_comparison(viewed, false);
    std_require(viewed, !is_map || parts[0].count == parts[1].count);
    return true;
}

static struct error *flat_element(struct viewed *viewed, uint64_t index, struct value *result,
                                  uint64_t *run)
{
    struct viewed *parts = viewed->instance;
    if (!viewed->view->split_entry)
        return value_view_child_at(parts, index, result, run);
    AUTO_ARRAY piece_array pieces = {0};
    for (size_t i = 0; i < 2; i++) {
        TRY(value_view_child_at(&parts[i], index, result, NULL));
        struct piece *piece = ARRAY_PUSH(
            &pieces, (struct piece){.kind = PIECE_MEMORY, .bit_size = type_size(result->type) * 8});
        TRY(value_address(result, &piece->address));
    }
    *result = value_in(result->context, viewed->element,
                       location_of_pieces(&result->context->scratch.memory, &pieces));
    return NULL;
}

/* These initialize the members of a `struct value_view`. */
#define CONTIGUOUS(function, answer, ...)                                                          \
    VALUE_VIEW_SEQUENCE, &(const struct contiguous_layout){.start = __VA_ARGS__},                  \
        .summary = function, .method = answer
#define FLAT(kind) kind, .child_count = count_flat, .child_at = flat_element

static const struct std_class classes[] = {
    {"vector",
     {VALUE_VIEW_SEQUENCE, .child_count = std_count_bit_vector, .child_at = std_bit_element},
     "bool"},
    {"vector", .view = {CONTIGUOUS(summarize_contiguous, vector_method, "_M_impl._M_start|__begin_",
                                   "_M_impl._M_finish|__end_",
                                   "_M_impl._M_end_of_storage|__end_cap_|__cap_")}},
    {"basic_string_view", .view = {CONTIGUOUS(summarize_string_view, std_contiguous_method,
                                              "_M_str|__data", "_M_len|__size")}},
    {"span", .view = {CONTIGUOUS(summarize_span, std_contiguous_method, "_M_ptr|__data",
                                 "_M_extent._M_extent_value|__size")}},
    {"initializer_list", .view = {CONTIGUOUS(summarize_contiguous, std_contiguous_method,
                                             "_M_array|__begin_", "_M_len|__size_")}},
    {"valarray",
     .view = {CONTIGUOUS(summarize_contiguous, NULL, "_M_data|__begin_", "_M_size|__end_")}},
    {"array",
     .view = {VALUE_VIEW_SEQUENCE, .summary = summarize_array, .method = std_contiguous_method}},
    {"inplace_vector",
     .view = {VALUE_VIEW_SEQUENCE, .summary = summarize_inplace_vector, .method = vector_method}},
    {"deque", .view = {VALUE_VIEW_SEQUENCE, .child_count = count_deque, .child_at = deque_element}},
    {"queue", .view = {VALUE_VIEW_COLLECTION, "c", .child_count = open_adaptor}},
    {"stack",
     .view = {VALUE_VIEW_COLLECTION, "c", .child_count = open_adaptor, .method = stack_method}},
    {"priority_queue",
     .view = {VALUE_VIEW_COLLECTION, "c", .child_count = open_adaptor, .method = heap_method}},
    {"flat_set", .view = {FLAT(VALUE_VIEW_SET)}},
    {"flat_multiset", .view = {FLAT(VALUE_VIEW_SET), .has_equal_keys = true}},
    {"flat_map", .view = {FLAT(VALUE_VIEW_MAP), .split_entry = std_split_pair}},
    {"flat_multimap",
     .view = {FLAT(VALUE_VIEW_SET), .split_entry = std_split_pair, .has_equal_keys = true}},
    {"__debug::vector __debug::deque __debug::bitset __debug::inplace_vector "
     "__gnu_debug::basic_string",
     .view = {VALUE_VIEW_SEQUENCE, .child_count = open_checked}},
    {"__debug::map __debug::unordered_map", .view = {VALUE_VIEW_MAP, .child_count = open_checked}},
    {"__debug::list __debug::forward_list __debug::multimap __debug::set __debug::multiset "
     "__debug::unordered_multimap __debug::unordered_set __debug::unordered_multiset",
     .view = {VALUE_VIEW_COLLECTION, .child_count = open_checked}},
};
STD_CLASSES(classes);
