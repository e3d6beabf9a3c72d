/* Views of libstdc++'s containers, iterators and smart pointers, read from their members. */
#include "common/symbols/die.h"
#include "common/text.h"
#include "debugger/process/address_space.h"
#include "debugger/values/object.h"
#include "debugger/values/value_view.h"

enum { DEQUE_BLOCK_BYTES = 512 }; /* unless one element is larger */

/* Follows member names that are separated by dots. */
static bool reach(const struct value *object, const char *path, struct value *result)
{
    *result = *object;
    for (bool found = true; *path;) {
        size_t length = strcspn(path, ".");
        AUTO_FREE char *name = string_copy_part(path, length);
        if (error_occurred(object_find_member(result, name, &found, result)) || !found)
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
    return !error_occurred(value_as_integer(member, number));
}

/* The type of the template parameter `name`, or of the first if `name` is NULL. */
static struct type *template_argument(struct type *class, const char *name)
{
    class = type_complete(class);
    DIE_FOREACH_CHILD(child, &class->die)
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter &&
            (!name || die_is_named(&child, name)))
            return type_of_die(class->pool, class->symbols, &child);
    return NULL;
}

static struct error *damaged(void)
{
    return error_of_kind(ERROR_UNAVAILABLE, "the container is damaged");
}

static struct value array_at(struct value_context *context, struct type *element, uint64_t count,
                             uint64_t address)
{
    return value_at(context, type_counted_array(&context->scratch, element, count), address);
}

/* The members of a container whose elements are adjacent. */
struct contiguous_layout {
    const char *start;
    const char *extent; /* the number of elements, or a pointer to their end */
};

static bool summarize_contiguous(struct viewed *viewed, struct value *result)
{
    const struct contiguous_layout *layout = viewed->view->data;
    struct value start, extent;
    uint64_t address, count;
    if (!read_number(&viewed->object, layout->start, &start, &address) ||
        !read_number(&viewed->object, layout->extent, &extent, &count) ||
        !value_target_size(&start))
        return false;
    if (type_bare(extent.type)->kind == TYPE_POINTER)
        count = (count - address) / value_target_size(&start);
    *result = array_at(start.context, type_bare(start.type)->target, count, address);
    return true;
}

/* Clang leaves std::string undefined in programs that use the library's instance of it. The ABI
 * fixes its layout: a pointer to the characters, their number, and two more words. */
static uint64_t size_of_undefined(const struct type *type)
{
    return text_starts_with(type->name, "std::__cxx11::basic_string<char,") ? 4 * sizeof(uint64_t)
                                                                            : 0;
}

static bool summarize_string(struct viewed *viewed, struct value *result)
{
    if (!type_bare(viewed->object.type)->has_known_layout)
        return summarize_contiguous(viewed, result);
    struct {
        uint64_t address, count;
    } head;
    struct value_context *context = viewed->object.context;
    AUTO_ERROR struct error *error = value_read(&viewed->object, &head, sizeof head);
    *result =
        array_at(context, type_builtin(context->types, BUILTIN_CHAR), head.count, head.address);
    return !error;
}

static bool summarize_array(struct viewed *viewed, struct value *result)
{
    return reach(&viewed->object, "_M_elems", result) &&
           type_bare(result->type)->kind == TYPE_ARRAY;
}

/* A deque keeps its elements in blocks of equal length, and a table of the blocks' addresses. */
enum { DEQUE_FIRST, DEQUE_FIRST_RUN, DEQUE_TABLE, DEQUE_BLOCK_LENGTH };

static bool count_deque(struct viewed *viewed)
{
    const struct value *object = &viewed->object;
    struct value cursor, other;
    uint64_t first, first_end, node, last, last_start, last_node;
    if (!read_number(object, "_M_impl._M_start._M_cur", &cursor, &first) ||
        !read_number(object, "_M_impl._M_start._M_last", &other, &first_end) ||
        !read_number(object, "_M_impl._M_start._M_node", &other, &node) ||
        !read_number(object, "_M_impl._M_finish._M_cur", &other, &last) ||
        !read_number(object, "_M_impl._M_finish._M_first", &other, &last_start) ||
        !read_number(object, "_M_impl._M_finish._M_node", &other, &last_node) ||
        !value_target_size(&cursor))
        return false;
    uint64_t size = value_target_size(&cursor), length = MAX(DEQUE_BLOCK_BYTES / size, 1);
    uint64_t later_blocks = (last_node - node) / sizeof(uint64_t);
    viewed->element = type_bare(cursor.type)->target;
    viewed->count =
        (first_end - first + (later_blocks - 1) * length * size + (last - last_start)) / size;
    viewed->state[DEQUE_FIRST] = first;
    viewed->state[DEQUE_FIRST_RUN] = (first_end - first) / size;
    viewed->state[DEQUE_TABLE] = node;
    viewed->state[DEQUE_BLOCK_LENGTH] = length;
    /* The limit applies to blocks, since each is read at once. */
    viewed->walk_limit =
        MIN(viewed->state[DEQUE_FIRST_RUN], length) + (viewed->walk_limit - 1) * length;
    return true;
}

static struct error *deque_element(struct viewed *viewed, uint64_t index, struct value *result,
                                   uint64_t *run)
{
    struct value_context *context = viewed->object.context;
    uint64_t start = viewed->state[DEQUE_FIRST], length = viewed->state[DEQUE_FIRST_RUN];
    if (index >= length) {
        index -= length;
        length = viewed->state[DEQUE_BLOCK_LENGTH];
        start = address_space_word(context->process, viewed->state[DEQUE_TABLE] +
                                                         (1 + index / length) * sizeof(uint64_t));
        index %= length;
    }
    *result = value_at(context, viewed->element, start + index * type_size(viewed->element));
    *run = length - index;
    return NULL;
}

/* A vector<bool> packs its elements into words. The last word that was read is kept. */
enum { BITS_START, BITS_WORD_ADDRESS, BITS_WORD };

/* An element is one of these two bytes. It has no address, and cannot be assigned to. */
static const struct location false_and_true = {
    .count = 1, .pieces = {{.kind = PIECE_COMPUTED, .bit_size = 16, .bytes = {false, true}}}};

static bool count_bits(struct viewed *viewed)
{
    const struct value *object = &viewed->object;
    struct value member;
    uint64_t start, end, end_bit;
    if (!read_number(object, "_M_impl._M_start._M_p", &member, &start) ||
        !read_number(object, "_M_impl._M_finish._M_p", &member, &end) ||
        !read_number(object, "_M_impl._M_finish._M_offset", &member, &end_bit))
        return false;
    viewed->element = type_builtin(object->context->types, BUILTIN_BOOL);
    viewed->count = (end - start) * 8 + end_bit;
    viewed->state[BITS_START] = start;
    return true;
}

static struct error *bit_element(struct viewed *viewed, uint64_t index, struct value *result,
                                 UNUSED uint64_t *run)
{
    struct value_context *context = viewed->object.context;
    uint64_t word = viewed->state[BITS_WORD];
    uint64_t address = viewed->state[BITS_START] + index / 64 * sizeof word;
    if ((!address || address != viewed->state[BITS_WORD_ADDRESS]) &&
        !process_try_read(context->process, address, &word, sizeof word))
        return damaged();
    viewed->state[BITS_WORD_ADDRESS] = address;
    viewed->state[BITS_WORD] = word;
    struct value both = value_in(context, viewed->element, &false_and_true);
    *result = value_part(&both, viewed->element, word >> index % 64 & 1);
    return NULL;
}

/* A node of the red-black tree holds its colour, and then these links. */
static uint64_t next_in_tree(struct process *process, uint64_t node)
{
    enum { PARENT = 8, LEFT = 16, RIGHT = 24, MAX_HEIGHT = 128 };
    uint64_t next = address_space_word(process, node + RIGHT);
    bool descends = next != 0;
    for (unsigned height = 0; height < MAX_HEIGHT; height++) {
        uint64_t link = address_space_word(process, descends ? next + LEFT : node + PARENT);
        if (descends && !link)
            return next;
        if (!descends && address_space_word(process, link + RIGHT) != node)
            return link;
        next = node = link;
    }
    return 0;
}

/* The members of a container that has one node for each element. */
struct linked_layout {
    const char *holder;    /* the member that holds the others, or "" */
    const char *parameter; /* its template parameter that is the type of an element */
    const char *first, *count;
    unsigned link_bytes; /* of a node, in front of its element */
    uint64_t (*next)(struct process *process, uint64_t node);
    const char *position; /* an iterator's member that points to the node */
};

static const struct linked_layout list_layout = {
    .holder = "",
    .parameter = "_Tp",
    .first = "_M_impl._M_node._M_next",
    .count = "_M_impl._M_node._M_size",
    .link_bytes = 16,
    .next = address_space_word,
    .position = "_M_node",
};

static const struct linked_layout tree_layout = {
    .holder = "_M_t",
    .parameter = "_Val",
    .first = "_M_impl._M_header._M_left",
    .count = "_M_impl._M_node_count",
    .link_bytes = 32,
    .next = next_in_tree,
    .position = "_M_node",
};

static const struct linked_layout hash_layout = {
    .holder = "_M_h",
    .parameter = "_Value",
    .first = "_M_before_begin._M_nxt",
    .count = "_M_element_count",
    .link_bytes = 8,
    .next = address_space_word,
    .position = "_M_cur",
};

enum { LINKED_FIRST_NODE, LINKED_NODE, LINKED_INDEX /* of that node */ };

static bool count_linked(struct viewed *viewed)
{
    const struct linked_layout *layout = viewed->view->data;
    struct value holder, member;
    if (!reach(&viewed->object, layout->holder, &holder) ||
        !read_number(&holder, layout->first, &member, &viewed->state[LINKED_FIRST_NODE]) ||
        !read_number(&holder, layout->count, &member, &viewed->count))
        return false;
    viewed->state[LINKED_NODE] = viewed->state[LINKED_FIRST_NODE];
    viewed->element = template_argument(holder.type, layout->parameter);
    return viewed->element && type_size(viewed->element);
}

static uint64_t element_address(const struct linked_layout *layout, struct type *element,
                                uint64_t node)
{
    return node + roundup(layout->link_bytes, type_alignment(element));
}

static struct error *linked_element(struct viewed *viewed, uint64_t index, struct value *result,
                                    UNUSED uint64_t *run)
{
    const struct linked_layout *layout = viewed->view->data;
    struct value_context *context = viewed->object.context;
    uint64_t *node = &viewed->state[LINKED_NODE], *reached = &viewed->state[LINKED_INDEX];
    if (index < *reached) {
        *node = viewed->state[LINKED_FIRST_NODE];
        *reached = 0;
    }
    for (; *node && *reached < index; ++*reached)
        *node = layout->next(context->process, *node);
    if (!*node)
        return damaged();
    *result = value_at(context, viewed->element, element_address(layout, viewed->element, *node));
    return NULL;
}

static bool split_pair(const struct value *pair, struct value *key, struct value *mapped)
{
    return reach(pair, "first", key) && reach(pair, "second", mapped);
}

static bool summarize_node_iterator(struct viewed *viewed, struct value *result)
{
    const struct linked_layout *layout = viewed->view->data;
    struct type *element = template_argument(viewed->object.type, NULL);
    uint64_t node;
    if (!element || !read_number(&viewed->object, layout->position, result, &node))
        return false;
    *result = value_of_integer(result->context, type_pointer_to(element),
                               element_address(layout, element, node));
    return true;
}

/* For a view whose data is the path of the member that stands for the object. */
static bool summarize_member(struct viewed *viewed, struct value *result)
{
    return reach(&viewed->object, viewed->view->data, result);
}

static bool summarize_atomic(struct viewed *viewed, struct value *result)
{
    const struct value *object = &viewed->object;
    return reach(object, "_M_i", result) || reach(object, "_M_base._M_i", result) ||
           reach(object, "_M_b._M_p", result);
}

/* The tuple inside a unique_ptr has one `_M_head_impl` for the deleter and one for the pointer. */
static bool find_head_pointer(const struct value *object, unsigned depth, struct value *result)
{
    const struct member *members = type_members(object->type)->items;
    for (size_t i = type_members(object->type)->count; depth < DIE_MAX_DEPTH && i-- > 0;) {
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

static bool summarize_unique_pointer(struct viewed *viewed, struct value *result)
{
    return find_head_pointer(&viewed->object, 0, result);
}

/* These initialize the members of a `struct value_view`. */
#define CONTIGUOUS(function, start, extent)                                                        \
    VALUE_VIEW_SEQUENCE, &(const struct contiguous_layout){start, extent}, .summary = function
#define LINKED(kind, layout)                                                                       \
    kind, &layout, .child_count = count_linked, .child_at = linked_element,                        \
                   .split_entry = split_pair
#define NODE_ITERATOR(layout) VALUE_VIEW_ITERATOR, &layout, .summary = summarize_node_iterator

/* The first row whose prefix starts the name of a class is its view. */
static const struct {
    const char *prefix;
    struct value_view view;
} classes[] = {
    {"std::vector<bool,",
     {VALUE_VIEW_SEQUENCE, .child_count = count_bits, .child_at = bit_element}},
    {"std::vector<", {CONTIGUOUS(summarize_contiguous, "_M_impl._M_start", "_M_impl._M_finish")}},
    {"std::__cxx11::basic_string<",
     {CONTIGUOUS(summarize_string, "_M_dataplus._M_p", "_M_string_length")}},
    {"std::basic_string_view<", {CONTIGUOUS(summarize_contiguous, "_M_str", "_M_len")}},
    {"std::span<", {CONTIGUOUS(summarize_contiguous, "_M_ptr", "_M_extent._M_extent_value")}},
    {"std::array<", {VALUE_VIEW_SEQUENCE, .summary = summarize_array}},
    {"std::deque<", {VALUE_VIEW_SEQUENCE, .child_count = count_deque, .child_at = deque_element}},
    {"std::__cxx11::list<", {LINKED(VALUE_VIEW_COLLECTION, list_layout)}},
    {"std::map<", {LINKED(VALUE_VIEW_MAP, tree_layout)}},
    {"std::multimap<", {LINKED(VALUE_VIEW_COLLECTION, tree_layout)}},
    {"std::set<", {LINKED(VALUE_VIEW_COLLECTION, tree_layout)}},
    {"std::multiset<", {LINKED(VALUE_VIEW_COLLECTION, tree_layout)}},
    {"std::unordered_map<", {LINKED(VALUE_VIEW_MAP, hash_layout)}},
    {"std::unordered_multimap<", {LINKED(VALUE_VIEW_COLLECTION, hash_layout)}},
    {"std::unordered_set<", {LINKED(VALUE_VIEW_COLLECTION, hash_layout)}},
    {"std::unordered_multiset<", {LINKED(VALUE_VIEW_COLLECTION, hash_layout)}},
    {"std::_List_iterator<", {NODE_ITERATOR(list_layout)}},
    {"std::_List_const_iterator<", {NODE_ITERATOR(list_layout)}},
    {"std::_Rb_tree_iterator<", {NODE_ITERATOR(tree_layout)}},
    {"std::_Rb_tree_const_iterator<", {NODE_ITERATOR(tree_layout)}},
    {"std::__detail::_Node_iterator<", {NODE_ITERATOR(hash_layout)}},
    {"std::__detail::_Node_const_iterator<", {NODE_ITERATOR(hash_layout)}},
    {"std::_Deque_iterator<", {VALUE_VIEW_ITERATOR, "_M_cur", .summary = summarize_member}},
    {"__gnu_cxx::__normal_iterator<",
     {VALUE_VIEW_WRAPPER, "_M_current", .summary = summarize_member}},
    {"std::shared_ptr<", {VALUE_VIEW_WRAPPER, "_M_ptr", .summary = summarize_member}},
    {"std::unique_ptr<", {VALUE_VIEW_WRAPPER, .summary = summarize_unique_pointer}},
    {"std::atomic<", {VALUE_VIEW_WRAPPER, .summary = summarize_atomic}},
};

static const struct value_view *matches(const struct type *type)
{
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (text_starts_with(type->name, classes[i].prefix))
            return &classes[i].view;
    return NULL;
}

static const struct value_view_provider libstdcxx = {.matches = matches,
                                                     .size_of_undefined = size_of_undefined};
REGISTRY_ADD(value_view_providers, libstdcxx);
