/* Iterators. Each stands for a pointer to its element, which is null at an end that can be told. */
#include "debugger/library/std.h"

#include "common/text.h"

#include <inttypes.h>

enum { ITERATOR_POSITION, ITERATOR_BIT_WORD, ITERATOR_BIT /* counted from 1; 0 for other kinds */ };

#define CHECKED_ITERATORS "__gnu_debug::_Safe_iterator __gnu_debug::_Safe_local_iterator"

static const char pointer_paths[] = "_M_current|__i";

struct iterator_kind {
    /* Finds the element, or with `is_reversed` the one before it. */
    bool (*locate)(struct viewed *viewed, bool is_reversed, struct value *result);
    const char *paths;
    const struct std_node_links *links;
};

static bool locate_pointer(struct viewed *viewed, const struct value *pointer, bool is_reversed,
                           struct value *result)
{
    *result = *pointer;
    if (type_bare(pointer->type)->kind != TYPE_POINTER)
        return false;
    if (is_reversed)
        *result = value_of_integer(pointer->context, pointer->type,
                                   std_read(viewed, pointer) - value_target_size(pointer));
    return !is_reversed || value_target_size(pointer);
}

static bool locate_contiguous(struct viewed *viewed, bool is_reversed, struct value *result)
{
    struct value pointer = std_member(viewed, pointer_paths);
    return locate_pointer(viewed, &pointer, is_reversed, result);
}

static bool locate_in_deque(struct viewed *viewed, bool is_reversed, struct value *result)
{
    struct value pointer = std_member(viewed, "_M_cur|__ptr_"), last;
    bool is_known = locate_pointer(viewed, &pointer, is_reversed, result);
    if (!is_known || !is_reversed)
        return is_known;
    uint64_t entry = std_number(viewed, "_M_node|__m_iter_"), size = value_target_size(&pointer);
    uint64_t block = entry ? std_fetch(viewed, entry, sizeof block) : 0;
    if (!entry || std_read(viewed, &pointer) != block)
        return true;
    uint64_t bytes = std_find(&viewed->object, "_M_last", &last)
                         ? std_read(viewed, &last) - block
                         : std_llvm_block_length(size) * size;
    *result =
        value_of_integer(pointer.context, pointer.type,
                         std_fetch(viewed, entry - sizeof block, sizeof block) + bytes - size);
    return true;
}

static bool locate_node(struct viewed *viewed, bool is_reversed, struct value *result)
{
    const struct iterator_kind *kind = viewed->view->data;
    struct type *class = viewed->object.type;
    /* The first argument of libc++'s iterators over maps is not the type of an element, and GCC
     * leaves the arguments of some classes out. */
    struct type *element =
        text_starts_with(kind->paths, "__") ? NULL : template_argument_type(class, 0);
    element = element ?: std_result_type(class, "operator*");
    uint64_t node = std_number(viewed, kind->paths), address;
    if (!element)
        return false;
    viewed->state[ITERATOR_POSITION] =
        std_node_element(viewed, kind->links, node, element, is_reversed, &address);
    if (viewed->state[ITERATOR_POSITION] == STD_AT_END)
        viewed->no_target = "the iterator is at the end, or belongs to no container";
    *result = value_of_integer(viewed->object.context, type_pointer_to(element), address);
    return true;
}

static bool locate_bit(struct viewed *viewed, bool is_reversed, struct value *result)
{
    uint64_t address = std_number(viewed, "_M_p|__seg_"), word = 0;
    uint64_t bit = std_number(viewed, "_M_offset|__ctz_");
    std_require(viewed, bit < 64);
    if (is_reversed && bit-- == 0)
        address -= sizeof word;
    viewed->state[ITERATOR_BIT_WORD] = address;
    viewed->state[ITERATOR_BIT] = bit % 64 + 1;
    struct value place = value_at(viewed->object.context, viewed->object.type, address);
    if (error_occurred(value_read(&place, &word, sizeof word)))
        viewed->no_target = "the iterator points to no memory";
    struct value target = std_bit(viewed->object.context, word >> bit % 64 & 1);
    *result = value_view_pointer_to(&target);
    return true;
}

/* libstdc++'s checked iterators are derived from the ones that they check, through one another. */
static bool find_unchecked(struct value *iterator)
{
    for (int depth = 0; depth < 4; depth++)
        if (std_is(iterator->type, CHECKED_ITERATORS) && !std_content(iterator, iterator))
            return false;
    return !std_is(iterator->type, CHECKED_ITERATORS);
}

/* For an iterator that adapts another. */
static bool locate_inner(struct viewed *viewed, bool is_reversed, struct value *result)
{
    const struct iterator_kind *kind = viewed->view->data;
    struct value inner = kind->paths ? std_member(viewed, kind->paths) : viewed->object;
    if (!find_unchecked(&inner))
        return false;
    if (type_bare(inner.type)->kind == TYPE_POINTER)
        return locate_pointer(viewed, &inner, is_reversed, result);
    struct viewed own = {.view = value_view_of_type(inner.type), .object = inner};
    if (!own.view || own.view->text != viewed->view->text ||
        type_equal(inner.type, viewed->object.type))
        return false;
    kind = own.view->data;
    if (!kind->locate(&own, is_reversed, result) || own.is_unknown)
        return false;
    viewed->problem = own.problem;
    viewed->no_target = own.no_target;
    memcpy(viewed->state, own.state, sizeof own.state);
    return true;
}

static bool locate_reversed(struct viewed *viewed, bool is_reversed, struct value *result)
{
    return !is_reversed && locate_inner(viewed, true, result);
}

static bool summarize_iterator(struct viewed *viewed, struct value *result)
{
    const struct iterator_kind *kind = viewed->view->data;
    return kind->locate(viewed, false, result);
}

/* The element is shown only where the iterator is known not to be at the end. */
static void write_iterator(struct viewed *viewed, const struct value_writer *writer)
{
    struct value element;
    if (viewed->state[ITERATOR_BIT]) {
        buffer_format(writer->out, "bit %" PRIu64 " of 0x%" PRIx64, viewed->state[ITERATOR_BIT] - 1,
                      viewed->state[ITERATOR_BIT_WORD]);
    } else if (viewed->state[ITERATOR_POSITION] == STD_AT_END) {
        buffer_append_string(writer->out, "end");
    } else if (viewed->state[ITERATOR_POSITION] == STD_AT_ELEMENT &&
               !error_occurred(value_follow(&viewed->summary, &element))) {
        buffer_format(writer->out, "0x%" PRIx64 " -> ", element.offset);
        std_write_referred(writer, &element);
    }
}

static struct error *iterator_method(struct viewed *viewed, struct view_call *call)
{
    const struct iterator_kind *kind = viewed->view->data;
    struct viewed other;
    struct value base;
    if (view_call_is(call, "base", 0) && kind->paths && !kind->links &&
        std_find(&viewed->object, kind->paths, &base))
        return view_call_answer(call, base);
    if (view_call_is(call, "operator== operator!=", 1) && viewed->state[ITERATOR_BIT] &&
        value_view_open(&other, call->arguments, VALUE_VIEW_ITERATOR))
        return value_view_check(&other)
                   ?: view_call_answer_order(
                          call, viewed, memcmp(viewed->state, other.state, sizeof other.state));
    return NULL;
}

#define ITERATOR_OF_KIND(kind, ...)                                                                \
    .view = {kind, &(const struct iterator_kind){.locate = __VA_ARGS__},                           \
             .summary = summarize_iterator, .text = write_iterator, .method = iterator_method}
#define ITERATOR(...) ITERATOR_OF_KIND(VALUE_VIEW_ITERATOR, __VA_ARGS__)

static const struct std_class classes[] = {
    {"__gnu_cxx::__normal_iterator __wrap_iter",
     ITERATOR_OF_KIND(VALUE_VIEW_WRAPPER, locate_contiguous, pointer_paths)},
    {"_Deque_iterator __deque_iterator", ITERATOR(locate_in_deque)},
    {"_Bit_iterator _Bit_const_iterator __bit_iterator", ITERATOR(locate_bit)},
    {"_List_iterator _List_const_iterator", ITERATOR(locate_node, "_M_node", &std_gnu_list)},
    {"_Fwd_list_iterator _Fwd_list_const_iterator",
     ITERATOR(locate_node, "_M_node", &std_forward_list)},
    {"_Rb_tree_iterator _Rb_tree_const_iterator", ITERATOR(locate_node, "_M_node", &std_gnu_tree)},
    {"__detail::_Node_iterator __detail::_Node_const_iterator __detail::_Local_iterator "
     "__detail::_Local_const_iterator",
     ITERATOR(locate_node, "_M_cur", &std_gnu_hash)},
    {"__list_iterator __list_const_iterator", ITERATOR(locate_node, "__ptr_", &std_llvm_list)},
    {"__forward_list_iterator __forward_list_const_iterator",
     ITERATOR(locate_node, "__ptr_", &std_forward_list)},
    {"__tree_iterator __tree_const_iterator __map_iterator __map_const_iterator",
     ITERATOR(locate_node, "__ptr_|__i_.__ptr_", &std_llvm_tree)},
    {"__hash_iterator __hash_const_iterator __hash_local_iterator __hash_const_local_iterator "
     "__hash_map_iterator __hash_map_const_iterator",
     ITERATOR(locate_node, "__node_|__i_.__node_", &std_llvm_hash)},
    {"reverse_iterator", ITERATOR(locate_reversed, "current")},
    {"move_iterator __bounded_iter basic_const_iterator",
     ITERATOR(locate_inner, "_M_current|__i|__current_")},
    {CHECKED_ITERATORS, ITERATOR(locate_inner)},
};
STD_CLASSES(classes);
