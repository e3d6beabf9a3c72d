/* Containers that have one node for each element: lists, trees and hash tables. The ABIs fix where
 * the links of a node are, which matters since the compilers often leave its class undefined. */
#include "debugger/library/std.h"

#include "common/text.h"

enum { MAX_HEIGHT = 128, NO_LINK = -1 };

/* The links are given as positions among the words at the start of a node. */
struct std_node_links {
    unsigned bytes; /* of a node, in front of its element and any padding */
    int next, previous;
    int parent, left, right;
};

const struct std_node_links std_gnu_list = {16, 0, 1, NO_LINK, NO_LINK, NO_LINK};
const struct std_node_links std_llvm_list = {16, 1, 0, NO_LINK, NO_LINK, NO_LINK};
const struct std_node_links std_forward_list = {8, 0, NO_LINK, NO_LINK, NO_LINK, NO_LINK};
const struct std_node_links std_gnu_hash = {8, 0, NO_LINK, NO_LINK, NO_LINK, NO_LINK};
const struct std_node_links std_llvm_hash = {16, 0, NO_LINK, NO_LINK, NO_LINK, NO_LINK};
const struct std_node_links std_gnu_tree = {32, NO_LINK, NO_LINK, 1, 2, 3};
const struct std_node_links std_llvm_tree = {25, NO_LINK, NO_LINK, 2, 0, 1};

struct linked_node {
    uint64_t address; /* 0 if it cannot be read */
    uint64_t words[4];
};

static struct linked_node read_node(const struct viewed *viewed, const struct std_node_links *links,
                                    uint64_t address)
{
    struct linked_node node = {0};
    struct process *process = viewed->object.context->process;
    if (address && address % sizeof address == 0 && process &&
        process_try_read(process, address, node.words, links->bytes))
        node.address = address;
    return node;
}

static bool is_tree(const struct std_node_links *links)
{
    return links->parent != NO_LINK;
}

/* The next node in order; or with `ahead` as the left link, the one before. */
static struct linked_node step_in_tree(const struct viewed *viewed,
                                       const struct std_node_links *links, struct linked_node node,
                                       int ahead)
{
    int behind = links->left + links->right - ahead;
    bool descends = node.words[ahead] != 0;
    for (unsigned height = 0; node.address && height < MAX_HEIGHT; height++) {
        int link = !descends ? links->parent : height == 0 ? ahead : behind;
        if (descends && !node.words[link])
            return node;
        struct linked_node other = read_node(viewed, links, node.words[link]);
        if (descends && other.words[links->parent] != node.address)
            break;
        if (!descends && other.words[behind] == node.address)
            return other;
        node = other;
    }
    return (struct linked_node){0};
}

static struct linked_node next_node(const struct viewed *viewed, const struct std_node_links *links,
                                    struct linked_node node)
{
    if (is_tree(links))
        return step_in_tree(viewed, links, node, links->right);
    struct linked_node next = read_node(viewed, links, node.words[links->next]);
    uint64_t back = links->previous == NO_LINK ? 0 : next.words[links->previous];
    return back && back != node.address ? (struct linked_node){0} : next;
}

static uint64_t element_offset(const struct std_node_links *links, struct type *element)
{
    return roundup(links->bytes, type_alignment(element));
}

/* The end of a tree is a header in the container. In libstdc++ it is red, unlike the root, whose
 * parent and child it is. In libc++ it is no node's child, and the root is on its left. */
static enum std_position position_in_tree(struct viewed *viewed, const struct std_node_links *links,
                                          struct linked_node node)
{
    struct linked_node parent = read_node(viewed, links, node.words[links->parent]);
    bool is_gnu = links == &std_gnu_tree;
    bool is_top = is_gnu && parent.words[links->parent] == node.address;
    if (is_gnu && (uint32_t)node.words[0] == 0 &&
        (is_top || (!parent.address && node.words[links->left] == node.address)))
        return STD_AT_END;
    if (is_top || parent.words[links->left] == node.address ||
        parent.words[links->right] == node.address)
        return STD_AT_ELEMENT;
    struct linked_node root = read_node(viewed, links, node.words[links->left]);
    std_require(viewed, !is_gnu && (root.address ? root.words[links->parent] == node.address
                                                 : !node.words[0] && !node.words[1]));
    return STD_AT_END;
}

/* The address of the node before, or 0. */
static uint64_t previous_in_tree(struct viewed *viewed, const struct std_node_links *links,
                                 struct linked_node node)
{
    if (links == &std_gnu_tree && position_in_tree(viewed, links, node) == STD_AT_END)
        return node.words[links->right];
    for (unsigned height = 0; !node.words[links->left] || height > 0; height++) {
        struct linked_node parent = read_node(viewed, links, node.words[links->parent]);
        if (!parent.address || height == MAX_HEIGHT ||
            position_in_tree(viewed, links, node) == STD_AT_END ||
            position_in_tree(viewed, links, parent) == STD_AT_END)
            return 0;
        if (parent.words[links->right] == node.address)
            return parent.address;
        node = parent;
    }
    return step_in_tree(viewed, links, node, links->left).address;
}

enum std_position std_node_element(struct viewed *viewed, const struct std_node_links *links,
                                   uint64_t node, struct type *element, bool is_reversed,
                                   uint64_t *address)
{
    *address = 0;
    if (!node)
        return STD_AT_END;
    struct linked_node read = read_node(viewed, links, node);
    if (!std_require(viewed, read.address))
        return STD_AT_END;
    if (is_reversed && (is_tree(links) || links->previous != NO_LINK))
        return std_node_element(viewed, links,
                                is_tree(links) ? previous_in_tree(viewed, links, read)
                                               : read.words[links->previous],
                                element, false, address);
    if (is_tree(links) && position_in_tree(viewed, links, read) == STD_AT_END)
        return STD_AT_END;
    *address = node + element_offset(links, element);
    return is_tree(links) || links == &std_gnu_hash || links == &std_llvm_hash ? STD_AT_ELEMENT
                                                                               : STD_UNCHECKED;
}

/* The members of a container in one library. */
struct linked_layout {
    const struct std_node_links *links;
    const char *first;
    const char *count;  /* if the container has no such member, its nodes are counted */
    const char *end;    /* the header that follows the last node; NULL if a null pointer does */
    const char *holder; /* a member whose second template argument is the type of an element */
};

static const struct linked_layout list_layouts[] = {
    {&std_gnu_list, "_M_impl._M_node._M_next", "_M_impl._M_node._M_size", "_M_impl._M_node", NULL},
    {&std_llvm_list, "__end_.__next_", "__size_alloc_|__size_", "__end_", NULL},
};

static const struct linked_layout forward_layouts[] = {
    {&std_forward_list, "_M_impl._M_head._M_next", NULL, NULL, NULL},
    {&std_forward_list, "__before_begin_.__next_", NULL, NULL, NULL},
};

static const struct linked_layout tree_layouts[] = {
    {&std_gnu_tree, "_M_t._M_impl._M_header._M_left", "_M_t._M_impl._M_node_count",
     "_M_t._M_impl._M_header", "_M_t"},
    {&std_llvm_tree, "__tree_.__begin_node_", "__tree_.__pair3_|__tree_.__size_",
     "__tree_.__pair1_|__tree_.__end_node_", NULL},
};

static const struct linked_layout hash_layouts[] = {
    {&std_gnu_hash, "_M_h._M_before_begin._M_nxt", "_M_h._M_element_count", NULL, "_M_h"},
    {&std_llvm_hash, "__table_.__p1_.__next_|__table_.__first_node_.__next_",
     "__table_.__p2_|__table_.__size_", NULL, NULL},
};

enum {
    LINKED_LIBRARY, /* which of the two layouts */
    LINKED_FIRST,
    LINKED_END,
    LINKED_OFFSET, /* of the element in its node */
    LINKED_NODE,
    LINKED_INDEX, /* of that node */
};

static const struct linked_layout *layout_of(const struct viewed *viewed)
{
    return (const struct linked_layout *)viewed->view->data + viewed->state[LINKED_LIBRARY];
}

static struct type *element_type(struct viewed *viewed)
{
    const char *holder = layout_of(viewed)->holder;
    if (holder)
        return template_argument_type(std_member(viewed, holder).type, 1);
    return viewed->view->split_entry ? std_typedef(viewed->object.type, "value_type")
                                     : template_argument_type(viewed->object.type, 0);
}

void std_note_comparison(struct viewed *viewed, bool is_hashed)
{
    bool is_map = viewed->view->split_entry;
    const char *comparison = template_argument_text(viewed->object.type, 1 + is_hashed + is_map);
    viewed->has_own_equality = !std_name_is(comparison, is_hashed ? "equal_to" : "less greater");
    viewed->has_transparent_keys = !viewed->has_own_equality && !is_hashed &&
                                   text_starts_with(strchr(comparison, '<') ?: "", "<void>");
}

static void check_first(struct viewed *viewed)
{
    const struct std_node_links *links = layout_of(viewed)->links;
    uint64_t address = viewed->state[LINKED_FIRST], end = viewed->state[LINKED_END];
    bool is_empty = !address || address == end;
    viewed->has_more &= !is_empty;
    /* The header of a copy, such as the result of a call, is not where its nodes point. */
    if (is_empty || (!viewed->count && !viewed->has_more)) {
        std_require(viewed, !viewed->count && (is_empty || (!end && layout_of(viewed)->end)));
        return;
    }
    struct linked_node first = read_node(viewed, links, address);
    uint64_t before = is_tree(links)               ? first.words[links->left]
                      : links->previous != NO_LINK ? first.words[links->previous]
                                                   : 0;
    std_require(viewed, first.address && viewed->count < STD_MOST_BYTES / links->bytes &&
                            (!before || (!is_tree(links) && (!end || before == end))));
    std_require_element(viewed, true);
}

static bool count_linked(struct viewed *viewed)
{
    struct value member;
    viewed->state[LINKED_LIBRARY] = !std_find(&viewed->object, layout_of(viewed)->first, &member);
    const struct linked_layout *layout = layout_of(viewed);
    viewed->state[LINKED_NODE] = viewed->state[LINKED_FIRST] = std_number(viewed, layout->first);
    viewed->has_more = !layout->count || !std_find(&viewed->object, layout->count, &member);
    viewed->count = viewed->has_more ? 0 : std_read(viewed, &member);
    viewed->element = element_type(viewed);
    if (!viewed->element || (viewed->has_more && viewed->view->kind != VALUE_VIEW_COLLECTION))
        return false;
    member = layout->end ? std_member(viewed, layout->end) : member;
    if (layout->end && member.place == VALUE_IN_MEMORY)
        viewed->state[LINKED_END] = member.offset;
    viewed->state[LINKED_OFFSET] = element_offset(layout->links, viewed->element);
    if (viewed->view->kind != VALUE_VIEW_COLLECTION)
        std_note_comparison(viewed, viewed->view->data == hash_layouts);
    check_first(viewed);
    return true;
}

/* A cycle comes back to the node that was noted at the last power of two. */
static void count_nodes(struct viewed *viewed, uint64_t wanted)
{
    const struct std_node_links *links = layout_of(viewed)->links;
    struct linked_node node = read_node(viewed, links, viewed->state[LINKED_FIRST]);
    uint64_t noted = 0;
    for (viewed->count = 1; viewed->count < wanted; viewed->count++) {
        uint64_t next = node.words[links->next];
        viewed->has_more = next && next != viewed->state[LINKED_END];
        if (!viewed->has_more)
            return;
        if ((viewed->count & (viewed->count - 1)) == 0)
            noted = node.address;
        node = next_node(viewed, links, node);
        if (!std_require(viewed, node.address && node.address != noted))
            return;
    }
    viewed->has_more =
        node.words[links->next] && node.words[links->next] != viewed->state[LINKED_END];
}

static struct error *linked_element(struct viewed *viewed, uint64_t index, struct value *result,
                                    UNUSED uint64_t *run)
{
    const struct std_node_links *links = layout_of(viewed)->links;
    uint64_t *address = &viewed->state[LINKED_NODE], *reached = &viewed->state[LINKED_INDEX];
    uint64_t end = viewed->state[LINKED_END];
    if (index < *reached) {
        *address = viewed->state[LINKED_FIRST];
        *reached = 0;
    }
    if (index > *reached + 1 && index == viewed->count - 1 && !viewed->has_more && end &&
        links->previous != NO_LINK) {
        *address = read_node(viewed, links, end).words[links->previous];
        *reached = index;
    }
    struct linked_node node = {.address = *address};
    if (*reached < index)
        node = read_node(viewed, links, *address);
    for (; node.address && node.address != end && *reached < index; ++*reached)
        node = next_node(viewed, links, node);
    *address = node.address == end ? 0 : node.address;
    *result =
        value_at(viewed->object.context, viewed->element, *address + viewed->state[LINKED_OFFSET]);
    return *address ? NULL : error_of_kind(ERROR_UNAVAILABLE, "the container is damaged");
}

static struct error *linked_method(struct viewed *viewed, struct view_call *call)
{
    uint64_t end = viewed->state[LINKED_END], count;
    struct value element;
    if (!end && layout_of(viewed)->end && !viewed->object.context->types_only)
        return NULL;
    if (view_call_is(call, "begin cbegin", 0))
        return std_answer_iterator(call, viewed, viewed->state[LINKED_FIRST]);
    if (view_call_is(call, "end cend", 0))
        return std_answer_iterator(call, viewed, end);
    if (!view_call_is(call, "find", 1) || viewed->view->kind == VALUE_VIEW_COLLECTION ||
        !view_keys_are_comparable(viewed, call->arguments))
        return NULL;
    TRY(view_keys_find(viewed, call->arguments, &count, &element));
    return std_answer_iterator(call, viewed,
                               count ? element.offset - viewed->state[LINKED_OFFSET] : end);
}

#define LINKED(kind, layouts)                                                                      \
    kind, layouts, .child_count = count_linked, .count_more = count_nodes,                         \
                   .child_at = linked_element, .method = linked_method
#define ENTRIES .split_entry = std_split_pair
#define MULTIPLE .has_equal_keys = true

static const struct std_class classes[] = {
    {"list", .view = {LINKED(VALUE_VIEW_COLLECTION, list_layouts)}},
    {"forward_list", .view = {LINKED(VALUE_VIEW_COLLECTION, forward_layouts)}},
    {"set", .view = {LINKED(VALUE_VIEW_SET, tree_layouts)}},
    {"multiset", .view = {LINKED(VALUE_VIEW_SET, tree_layouts), MULTIPLE}},
    {"map", .view = {LINKED(VALUE_VIEW_MAP, tree_layouts), ENTRIES}},
    {"multimap", .view = {LINKED(VALUE_VIEW_SET, tree_layouts), ENTRIES, MULTIPLE}},
    {"unordered_set", .view = {LINKED(VALUE_VIEW_SET, hash_layouts)}},
    {"unordered_multiset", .view = {LINKED(VALUE_VIEW_SET, hash_layouts), MULTIPLE}},
    {"unordered_map", .view = {LINKED(VALUE_VIEW_MAP, hash_layouts), ENTRIES}},
    {"unordered_multimap", .view = {LINKED(VALUE_VIEW_SET, hash_layouts), ENTRIES, MULTIPLE}},
};
STD_CLASSES(classes);
