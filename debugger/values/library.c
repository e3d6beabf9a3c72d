#include "debugger/values/library.h"

#include "common/symbols/die.h"
#include "common/text.h"
#include "debugger/process/address_space.h"
#include "debugger/values/object.h"

enum {
    MAX_PIECES = 1 << 16,    /* nodes or blocks that are followed */
    MAX_KEYS = 1 << 22,      /* that are compared; a damaged map may be a cycle */
    DEQUE_BLOCK_BYTES = 512, /* unless one element is larger */
};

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

static struct type *counted_array(const struct value *object, struct type *element, uint64_t count)
{
    struct type *array = type_array_of(&object->context->scratch, element, count);
    array->is_counted = true;
    return array;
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
    *result = value_at(object->context, counted_array(object, type_bare(start.type)->target, count),
                       address);
    return true;
}

static bool read_undefined_string(const struct value *object, struct value *result)
{
    struct {
        uint64_t address, count;
    } head;
    AUTO_ERROR struct error *error = value_read(object, &head, sizeof head);
    struct value_context *context = object->context;
    *result = value_at(
        context, counted_array(object, type_builtin(context->types, BUILTIN_CHAR), head.count),
        head.address);
    return !error;
}

/* Elements that lie apart make one array whose pieces are their places. */
static struct location *start_pieces(const struct value *object, uint64_t count)
{
    return arena_allocate(&object->context->scratch.memory,
                          sizeof(struct location) +
                              (MIN(count, MAX_PIECES) + 1) * sizeof(struct piece));
}

static void add_piece(struct location *location, uint64_t address, uint64_t size)
{
    location->inner_bit_size = size * 8;
    location->pieces[location->count++] =
        (struct piece){.kind = PIECE_MEMORY, .address = address, .bit_size = size * 8};
}

static struct value finish_pieces(const struct value *object, struct location *location,
                                  struct type *element, uint64_t count, bool is_cut)
{
    const char *problem = is_cut ? "too far into the container" : "the container is damaged";
    location->pieces[location->count++] =
        (struct piece){.kind = PIECE_MISSING, .bit_size = UINT64_MAX, .problem = problem};
    return value_in(object->context, counted_array(object, element, count), location);
}

static bool read_deque(const struct value *object, struct value *result)
{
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
    uint64_t size = value_target_size(&cursor), block = MAX(DEQUE_BLOCK_BYTES / size, 1) * size;
    uint64_t later_blocks = (last_node - node) / sizeof(uint64_t);
    uint64_t count =
        (first_end - first + later_blocks * block - (block - (last - last_start))) / size;
    struct location *location = start_pieces(object, later_blocks + 1);
    add_piece(location, first, first_end - first);
    for (uint64_t i = 1; i <= later_blocks && i < MAX_PIECES; i++)
        add_piece(location, memory_word(object->context->process, node + i * sizeof(uint64_t)),
                  block);
    *result = finish_pieces(object, location, type_bare(cursor.type)->target, count,
                            location->count == MAX_PIECES);
    return true;
}

/* A vector<bool> packs its elements, so they are a copy with a byte for each. */
static bool read_bits(const struct value *object, struct value *result)
{
    struct value member;
    uint64_t start, end, end_bit;
    if (!read_number(object, "_M_impl._M_start._M_p", &member, &start) ||
        !read_number(object, "_M_impl._M_finish._M_p", &member, &end) ||
        !read_number(object, "_M_impl._M_finish._M_offset", &member, &end_bit))
        return false;
    struct value_context *context = object->context;
    uint64_t count = (end - start) * 8 + end_bit;
    uint8_t packed[MAX_PIECES / 8];
    size_t size = MIN(count / 8 + (count % 8 != 0), sizeof packed);
    size_t known = size ? process_read_some(context->process, start, packed, size) * 8 : 0;
    uint8_t *bytes = arena_allocate(&context->scratch.memory, known);
    for (size_t i = 0; i < known; i++)
        bytes[i] = packed[i / 8] >> i % 8 & 1;
    struct location *location = start_pieces(object, 1);
    location->pieces[location->count++] =
        (struct piece){.kind = PIECE_CONSTANT, .bit_size = known * 8, .block = {known, bytes}};
    *result = finish_pieces(object, location, type_builtin(context->types, BUILTIN_BOOL), count,
                            known == MAX_PIECES);
    return true;
}

bool library_as_array(const struct value *object, struct value *result)
{
    if (is_class(object, "std::vector<bool,"))
        return read_bits(object, result);
    if (is_class(object, "std::deque<"))
        return read_deque(object, result);
    if (is_class(object, "std::array<"))
        return reach(object, "_M_elems", result) && type_bare(result->type)->kind == TYPE_ARRAY;
    if (type_is_undefined_string(type_bare(object->type)))
        return read_undefined_string(object, result);
    for (size_t i = 0; i < COUNT_OF(sequences); i++)
        if (is_class(object, sequences[i].class))
            return read_sequence(object, &sequences[i], result);
    return false;
}

/* A node of the red-black tree holds its colour, and then these links. */
static uint64_t next_in_tree(struct process *process, uint64_t node)
{
    enum { PARENT = 8, LEFT = 16, RIGHT = 24, MAX_HEIGHT = 128 };
    uint64_t next = memory_word(process, node + RIGHT);
    bool descends = next != 0;
    for (unsigned height = 0; height < MAX_HEIGHT; height++) {
        uint64_t link = memory_word(process, descends ? next + LEFT : node + PARENT);
        if (descends && !link)
            return next;
        if (!descends && memory_word(process, link + RIGHT) != node)
            return link;
        next = node = link;
    }
    return 0;
}

static const struct chain {
    const char *classes[4];
    const char *holder;    /* the member that does the work */
    const char *parameter; /* its template parameter that is the type of an element */
    const char *first, *count;
    unsigned link_bytes; /* of a node, in front of its element */
    uint64_t (*next)(struct process *process, uint64_t node);
    const char *iterators[2];
    const char *position; /* an iterator's member that points to the node */
} chains[] = {
    {
        .classes = {"std::__cxx11::list<"},
        .holder = "",
        .parameter = "_Tp",
        .first = "_M_impl._M_node._M_next",
        .count = "_M_impl._M_node._M_size",
        .link_bytes = 16,
        .next = memory_word,
        .iterators = {"std::_List_iterator<", "std::_List_const_iterator<"},
        .position = "_M_node",
    },
    {
        .classes = {"std::map<", "std::multimap<", "std::set<", "std::multiset<"},
        .holder = "_M_t",
        .parameter = "_Val",
        .first = "_M_impl._M_header._M_left",
        .count = "_M_impl._M_node_count",
        .link_bytes = 32,
        .next = next_in_tree,
        .iterators = {"std::_Rb_tree_iterator<", "std::_Rb_tree_const_iterator<"},
        .position = "_M_node",
    },
    {
        .classes = {"std::unordered_map<", "std::unordered_multimap<", "std::unordered_set<",
                    "std::unordered_multiset<"},
        .holder = "_M_h",
        .parameter = "_Value",
        .first = "_M_before_begin._M_nxt",
        .count = "_M_element_count",
        .link_bytes = 8,
        .next = memory_word,
        .iterators = {"std::__detail::_Node_iterator<", "std::__detail::_Node_const_iterator<"},
        .position = "_M_cur",
    },
};

/* The one called `name`; without a name, the first. */
static struct type *template_argument(struct type *class, const char *name)
{
    class = type_complete(class);
    DIE_FOREACH_CHILD(child, &class->die)
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter &&
            (!name || die_is_named(&child, name)))
            return type_of_die(class->pool, class->symbols, &child);
    return NULL;
}

static bool is_any_class(const struct value *object, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count && prefixes[i]; i++)
        if (is_class(object, prefixes[i]))
            return true;
    return false;
}

struct chain_walk {
    const struct chain *chain;
    struct type *element;
    uint64_t node, count;
};

static bool chain_walk_init(struct chain_walk *walk, const struct value *object)
{
    const struct chain *chain = chains;
    while (!is_any_class(object, chain->classes, COUNT_OF(chain->classes)))
        if (++chain == chains + COUNT_OF(chains))
            return false;
    struct value holder, member;
    if (!reach(object, chain->holder, &holder) ||
        !read_number(&holder, chain->first, &member, &walk->node) ||
        !read_number(&holder, chain->count, &member, &walk->count))
        return false;
    walk->chain = chain;
    walk->element = template_argument(holder.type, chain->parameter);
    return walk->element && type_size(walk->element);
}

static uint64_t element_address(const struct chain_walk *walk)
{
    return walk->node + roundup(walk->chain->link_bytes, type_alignment(walk->element));
}

bool library_as_elements(const struct value *object, enum library_depth depth, struct value *result)
{
    struct chain_walk walk;
    if (!chain_walk_init(&walk, object))
        return library_as_array(object, result);
    uint64_t wanted = depth == LIBRARY_COUNT_ONLY ? 0 : MIN(walk.count, MAX_PIECES);
    struct location *location = start_pieces(object, wanted);
    for (; walk.node && location->count < wanted;
         walk.node = walk.chain->next(object->context->process, walk.node))
        add_piece(location, element_address(&walk), type_size(walk.element));
    *result = finish_pieces(object, location, walk.element, walk.count, location->count == wanted);
    return true;
}

bool library_is_map(const struct value *object)
{
    return is_class(object, "std::map<") || is_class(object, "std::unordered_map<");
}

struct error *library_find_in_map(const struct value *map, library_key_test *test, void *context,
                                  struct value *result)
{
    struct chain_walk walk;
    bool types_only = map->context->types_only, is_wanted;
    if (!chain_walk_init(&walk, map))
        return error_format("the map cannot be read");
    for (uint64_t i = 0; types_only || i < walk.count; i++) {
        struct value pair = value_at(map->context, walk.element, element_address(&walk)), key;
        if ((!walk.node && !types_only) || !reach(&pair, "first", &key) ||
            !reach(&pair, "second", result))
            return error_format("the map is damaged");
        if (i == MAX_KEYS)
            return error_format("the key is not among the map's first %d", MAX_KEYS);
        TRY(test(&key, context, &is_wanted));
        if (is_wanted || types_only)
            return NULL;
        walk.node = walk.chain->next(map->context->process, walk.node);
    }
    return error_format("the map has no such key");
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

bool library_unwrap(const struct value *object, struct value *result)
{
    if (is_class(object, "std::shared_ptr<"))
        return reach(object, "_M_ptr", result);
    if (is_class(object, "__gnu_cxx::__normal_iterator<"))
        return reach(object, "_M_current", result);
    if (is_class(object, "std::atomic<"))
        return reach(object, "_M_i", result) || reach(object, "_M_base._M_i", result) ||
               reach(object, "_M_b._M_p", result);
    return is_class(object, "std::unique_ptr<") && find_head_pointer(object, 0, result);
}

bool library_as_target(const struct value *object, struct value *result)
{
    for (const struct chain *chain = chains; chain < chains + COUNT_OF(chains); chain++) {
        if (!is_any_class(object, chain->iterators, COUNT_OF(chain->iterators)))
            continue;
        struct chain_walk walk = {chain, template_argument(object->type, NULL), 0, 0};
        if (!walk.element || !read_number(object, chain->position, result, &walk.node))
            return false;
        *result = value_of_integer(object->context, type_pointer_to(walk.element),
                                   element_address(&walk));
        return true;
    }
    return is_class(object, "std::_Deque_iterator<") ? reach(object, "_M_cur", result)
                                                     : library_unwrap(object, result);
}
