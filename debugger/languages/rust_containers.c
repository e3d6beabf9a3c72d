/* Views of the containers whose elements lie apart. Each cursor remembers the last element, so that
 * the next takes constant time. */
#include "debugger/languages/rust.h"

#include "debugger/values/template_arguments.h"

enum { MOST_TREE_LEVELS = 32, CONTROL_CHUNK_BYTES = 1 << 14 };

#define MOST_SLOTS (UINT64_C(1) << 40)

/* The meanings of `viewed->state`. */
enum { NEXT_INDEX, BASE, CAPACITY, FIRST, PLACE, PREVIOUS, LEVEL };

/* An unknown layout leaves the object a plain structure. */
static bool finish_opening(struct viewed *viewed, struct error *error)
{
    viewed->is_unknown = error && error->kind == ERROR_NOT_FOUND;
    value_view_fail(viewed, error);
    return !viewed->is_unknown;
}

static struct error *require(const struct viewed *viewed, bool holds)
{
    return holds || viewed->object.context->types_only ? NULL : rust_damaged(viewed->object.type);
}

static struct error *find_element_type(struct viewed *viewed, struct type *holder)
{
    viewed->element = template_argument_type(holder, 0);
    return viewed->element ? NULL : rust_unknown_layout(viewed->object.type);
}

static struct value element_at(const struct viewed *viewed, uint64_t address)
{
    return value_at(viewed->object.context, viewed->element, address);
}

/* Before Rust 1.67 a deque kept the positions of both ends, and its capacity was a power of two. */
static struct error *read_deque(struct viewed *viewed)
{
    const struct value *deque = &viewed->object;
    uint64_t *state = viewed->state;
    struct value tail;
    TRY(find_element_type(viewed, deque->type));
    uint64_t size = type_size(viewed->element);
    TRY(rust_read_word(deque, "ptr", &state[BASE]));
    TRY(rust_read_word(deque, "cap", &state[CAPACITY]));
    TRY(rust_read_word(deque, "head", &state[FIRST]));
    if (rust_member(deque, "tail", &tail)) {
        uint64_t end = state[FIRST];
        TRY(value_as_integer(&tail, &state[FIRST]));
        TRY(require(viewed, size == 0 || (__builtin_popcountll(state[CAPACITY]) == 1 &&
                                          end < state[CAPACITY])));
        viewed->count = (end - state[FIRST]) & (size ? state[CAPACITY] - 1 : INT64_MAX);
    } else {
        TRY(rust_read_word(deque, "len", &viewed->count));
    }
    if (size == 0)
        return NULL;
    TRY(require(viewed, state[BASE] && state[CAPACITY] <= MOST_SLOTS &&
                            viewed->count <= state[CAPACITY] && state[FIRST] <= state[CAPACITY]));
    struct value first = element_at(viewed, state[BASE]);
    return rust_check_extent(&first, viewed->count ? state[CAPACITY] * size : 0);
}

static bool open_deque(struct viewed *viewed)
{
    return finish_opening(viewed, read_deque(viewed));
}

static struct error *deque_at(struct viewed *viewed, uint64_t index, struct value *result,
                              uint64_t *run)
{
    const uint64_t *state = viewed->state;
    uint64_t size = type_size(viewed->element);
    uint64_t slot = size ? (state[FIRST] + index) % state[CAPACITY] : 0;
    *result = element_at(viewed, state[BASE] + slot * size);
    *run = size ? MIN(viewed->count - index, state[CAPACITY] - slot) : 1;
    return NULL;
}

const struct value_view rust_deque_view = {
    .kind = VALUE_VIEW_SEQUENCE, .child_count = open_deque, .child_at = deque_at};

/* The pointer inside the Option<NonNull<T>> that is the member `name`. It is 0 for None. */
static struct error *read_link(const struct value *holder, const char *name, struct value *pointer)
{
    if (!rust_member(holder, name, pointer) || !rust_payload(pointer, "Some", pointer) ||
        type_bare((*pointer = rust_peel(*pointer)).type)->kind != TYPE_POINTER)
        return rust_unknown_layout(holder->type);
    return NULL;
}

static struct error *read_list(struct viewed *viewed)
{
    struct value head;
    TRY(find_element_type(viewed, viewed->object.type));
    TRY(read_link(&viewed->object, "head", &head));
    TRY(value_as_integer(&head, &viewed->state[FIRST]));
    TRY(rust_read_word(&viewed->object, "len", &viewed->count));
    viewed->instance = type_bare(head.type)->target;
    return require(viewed, viewed->count <= MOST_SLOTS && !viewed->count == !viewed->state[FIRST]);
}

static bool open_list(struct viewed *viewed)
{
    return finish_opening(viewed, read_list(viewed));
}

/* Each node must lead back to the one before it, so a cycle is noticed. */
static struct error *list_at(struct viewed *viewed, uint64_t index, struct value *result,
                             UNUSED uint64_t *run)
{
    uint64_t *state = viewed->state;
    if (index < state[NEXT_INDEX] || state[NEXT_INDEX] == 0) {
        state[NEXT_INDEX] = state[PREVIOUS] = 0;
        state[PLACE] = state[FIRST];
    }
    for (; state[NEXT_INDEX] <= index; state[NEXT_INDEX]++) {
        struct value node = value_at(viewed->object.context, viewed->instance, state[PLACE]), link;
        uint64_t previous;
        TRY(require(viewed, state[PLACE] != 0));
        TRY(read_link(&node, "prev", &link) ?: value_as_integer(&link, &previous));
        TRY(require(viewed, previous == state[PREVIOUS]));
        state[PREVIOUS] = state[PLACE];
        TRY(read_link(&node, "next", &link) ?: value_as_integer(&link, &state[PLACE]));
        if (!rust_member(&node, "element", result))
            return rust_unknown_layout(viewed->object.type);
    }
    return NULL;
}

const struct value_view rust_list_view = {
    .kind = VALUE_VIEW_COLLECTION, .child_count = open_list, .child_at = list_at};

static bool split_pair(const struct value *entry, struct value *key, struct value *mapped)
{
    return rust_member(entry, "__0", key) && rust_member(entry, "__1", mapped);
}

static struct error *read_hash_table(struct viewed *viewed)
{
    uint64_t *state = viewed->state;
    struct value table, key, mapped;
    if (!rust_inner_member(&viewed->object, "table", &table))
        return rust_unknown_layout(viewed->object.type);
    TRY(find_element_type(viewed, table.type));
    viewed->instance = viewed->element;
    struct value pair = element_at(viewed, 0);
    if (!split_pair(&pair, &key, &mapped))
        return rust_unknown_layout(viewed->object.type);
    viewed->element = viewed->view->split_entry ? pair.type : key.type;
    TRY(rust_read_word(&table, "ctrl", &state[BASE]));
    TRY(rust_read_word(&table, "bucket_mask", &state[CAPACITY]));
    TRY(rust_read_word(&table, "items", &viewed->count));
    state[CAPACITY]++;
    TRY(require(viewed, state[BASE] && __builtin_popcountll(state[CAPACITY]) == 1 &&
                            state[CAPACITY] <= MOST_SLOTS && viewed->count < state[CAPACITY]));
    uint64_t size = type_size(pair.type);
    pair.offset = state[BASE] - state[CAPACITY] * size;
    return rust_check_extent(&pair, viewed->count ? state[CAPACITY] * (size + 1) : 0);
}

static bool open_hash_table(struct viewed *viewed)
{
    return finish_opening(viewed, read_hash_table(viewed));
}

/* Each bucket has a control byte, whose top bit is clear if the bucket is full. The buckets lie in
 * reverse order in front of those bytes. */
static struct error *hash_table_at(struct viewed *viewed, uint64_t index, struct value *result,
                                   UNUSED uint64_t *run)
{
    uint64_t *state = viewed->state;
    uint8_t controls[CONTROL_CHUNK_BYTES];
    if (index < state[NEXT_INDEX])
        state[NEXT_INDEX] = state[PLACE] = 0;
    for (size_t wanted = 16; state[NEXT_INDEX] <= index;
         wanted = MIN(wanted * 4, sizeof controls)) {
        size_t count = MIN(wanted, state[CAPACITY] - state[PLACE]);
        struct value chunk = element_at(viewed, state[BASE] + state[PLACE]);
        TRY(require(viewed, count > 0));
        TRY(value_read(&chunk, controls, count));
        for (size_t i = 0; i < count && state[NEXT_INDEX] <= index; i++, state[PLACE]++)
            state[NEXT_INDEX] += controls[i] < 0x80;
    }
    struct type *pair = viewed->instance;
    *result = value_at(viewed->object.context, pair, state[BASE] - state[PLACE] * type_size(pair));
    if (!viewed->view->split_entry)
        rust_member(result, "__0", result);
    return NULL;
}

const struct value_view rust_hash_map_view = {.kind = VALUE_VIEW_MAP,
                                              .child_count = open_hash_table,
                                              .child_at = hash_table_at,
                                              .split_entry = split_pair};
const struct value_view rust_hash_set_view = {
    .kind = VALUE_VIEW_SET, .child_count = open_hash_table, .child_at = hash_table_at};

/* A node of a B-tree has arrays of keys and of values. An inner one has its edges behind them. */
struct rust_tree_layout {
    struct type *key, *mapped;
    uint64_t parent_offset, position_offset, length_offset, keys_offset, values_offset,
        edges_offset;
    uint64_t capacity, height;
};

static bool read_tree_layout(struct value_context *context, struct type *leaf,
                             struct rust_tree_layout *layout)
{
    static const char *const names[] = {"parent", "parent_idx", "len", "vals", "keys"};
    uint64_t *offsets[] = {&layout->parent_offset, &layout->position_offset, &layout->length_offset,
                           &layout->values_offset, &layout->keys_offset};
    struct value node = value_at(context, leaf, 0), member;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!rust_member(&node, names[i], &member))
            return false;
        *offsets[i] = member.offset;
    }
    layout->capacity = type_bare(member.type)->count;
    layout->edges_offset = type_size(leaf);
    layout->key = template_argument_type(leaf, 0);
    layout->mapped = template_argument_type(leaf, 1);
    return layout->key && layout->mapped;
}

static struct error *read_tree(struct viewed *viewed)
{
    struct value_context *context = viewed->object.context;
    struct rust_tree_layout *layout = viewed->instance =
        arena_allocate(&context->scratch.memory, sizeof *layout);
    struct value root, node;
    if (!rust_inner_member(&viewed->object, "root", &root) || !rust_payload(&root, "Some", &root) ||
        !rust_member(&root, "node", &node) ||
        type_bare((node = rust_peel(node)).type)->kind != TYPE_POINTER ||
        !read_tree_layout(context, type_bare(node.type)->target, layout))
        return rust_unknown_layout(viewed->object.type);
    viewed->element = layout->key;
    if (viewed->view->split_entry) {
        viewed->element = rust_record_type(&context->scratch, "(,)");
        rust_record_add(viewed->element, "__0", layout->key);
        rust_record_add(viewed->element, "__1", layout->mapped);
    }
    TRY(rust_read_word(&viewed->object, "length", &viewed->count));
    if (viewed->count == 0)
        return NULL;
    TRY(value_as_integer(&node, &viewed->state[FIRST]));
    TRY(rust_read_word(&root, "height", &layout->height));
    return require(viewed, viewed->state[FIRST] && layout->height < MOST_TREE_LEVELS &&
                               viewed->count <= MOST_SLOTS);
}

static bool open_tree(struct viewed *viewed)
{
    return finish_opening(viewed, read_tree(viewed));
}

static struct error *read_number(const struct viewed *viewed, uint64_t address, size_t size,
                                 uint64_t *result)
{
    struct value place = element_at(viewed, address);
    *result = 0;
    return value_read(&place, result, size);
}

static struct error *node_length(const struct viewed *viewed, uint64_t node, uint64_t *length)
{
    const struct rust_tree_layout *layout = viewed->instance;
    TRY(read_number(viewed, node + layout->length_offset, sizeof(uint16_t), length));
    return require(viewed, *length > 0 && *length <= layout->capacity);
}

/* A child must name its parent and its own position, so a cycle is noticed. */
static struct error *descend(const struct viewed *viewed, uint64_t *node, uint64_t edge)
{
    const struct rust_tree_layout *layout = viewed->instance;
    uint64_t holder = *node, parent, position;
    TRY(read_number(viewed, holder + layout->edges_offset + edge * sizeof *node, sizeof *node,
                    node));
    TRY(read_number(viewed, *node + layout->parent_offset, sizeof parent, &parent));
    TRY(read_number(viewed, *node + layout->position_offset, sizeof(uint16_t), &position));
    return require(viewed, parent == holder && position == edge);
}

static struct value tree_element(const struct viewed *viewed, uint64_t node, uint64_t position)
{
    const struct rust_tree_layout *layout = viewed->instance;
    struct value_context *context = viewed->object.context;
    uint64_t key_size = type_size(layout->key), mapped_size = type_size(layout->mapped);
    struct piece pieces[] = {
        {PIECE_MEMORY, key_size * 8, .address = node + layout->keys_offset + position * key_size},
        {PIECE_MEMORY, mapped_size * 8,
         .address = node + layout->values_offset + position * mapped_size}};
    if (!viewed->view->split_entry)
        return element_at(viewed, pieces[0].address);
    return value_in(
        context, viewed->element,
        location_of_pieces(&context->scratch.memory, &(piece_array){pieces, COUNT_OF(pieces), 0}));
}

/* The cursor stands at an edge: `state[PREVIOUS]` of the node at `state[PLACE]`. This moves it over
 * the next key. */
static struct error *pass_key(struct viewed *viewed)
{
    const struct rust_tree_layout *layout = viewed->instance;
    uint64_t *node = &viewed->state[PLACE], *edge = &viewed->state[PREVIOUS];
    uint64_t *level = &viewed->state[LEVEL], length;
    for (; *level > 0; --*level, *edge = 0)
        TRY(descend(viewed, node, *edge));
    for (;; ++*level) {
        TRY(node_length(viewed, *node, &length));
        if (*edge < length)
            break;
        TRY(require(viewed, *level < layout->height));
        TRY(read_number(viewed, *node + layout->position_offset, sizeof(uint16_t), edge));
        TRY(read_number(viewed, *node + layout->parent_offset, sizeof *node, node));
    }
    ++*edge;
    return NULL;
}

static struct error *tree_at(struct viewed *viewed, uint64_t index, struct value *result,
                             UNUSED uint64_t *run)
{
    const struct rust_tree_layout *layout = viewed->instance;
    uint64_t *state = viewed->state;
    if (index < state[NEXT_INDEX] || state[NEXT_INDEX] == 0) {
        state[NEXT_INDEX] = state[PREVIOUS] = 0;
        state[PLACE] = state[FIRST];
        state[LEVEL] = layout->height;
    }
    for (; state[NEXT_INDEX] <= index; state[NEXT_INDEX]++)
        TRY(pass_key(viewed));
    *result = tree_element(viewed, state[PLACE], state[PREVIOUS] - 1);
    return NULL;
}

struct error *rust_tree_find(struct viewed *viewed, rust_key_order *compare, const void *data,
                             bool *is_found, struct value *element)
{
    const struct rust_tree_layout *layout = viewed->instance;
    uint64_t node = viewed->state[FIRST], length, position;
    int order = 1;
    for (uint64_t level = 0; viewed->count > 0 && order != 0 && level <= layout->height; level++) {
        TRY(node_length(viewed, node, &length));
        for (position = 0; position < length; position++) {
            struct value key =
                value_at(viewed->object.context, layout->key,
                         node + layout->keys_offset + position * type_size(layout->key));
            TRY(compare(&key, data, &order));
            if (order <= 0)
                break;
        }
        if (order == 0)
            *element = tree_element(viewed, node, position);
        else if (level < layout->height)
            TRY(descend(viewed, &node, position));
    }
    *is_found = order == 0;
    return NULL;
}

const struct value_view rust_tree_map_view = {.kind = VALUE_VIEW_MAP,
                                              .child_count = open_tree,
                                              .child_at = tree_at,
                                              .split_entry = split_pair};
const struct value_view rust_tree_set_view = {
    .kind = VALUE_VIEW_SET, .child_count = open_tree, .child_at = tree_at};
