#include "debugger/values/type_layout.h"

#include "debugger/values/declaration.h"
#include "debugger/values/value_view.h"

/* Past either limit, a member is one row. */
enum { DEEPEST_LEVEL = 8, MOST_ROWS = 10000 };

static bool has_virtual_base(struct type *type, unsigned depth)
{
    ARRAY_FOREACH(member, type_members(type))
        if (member->is_base && (member->is_virtual || (depth < DEEPEST_LEVEL &&
                                                       has_virtual_base(member->type, depth + 1))))
            return true;
    return false;
}

static int compare_members(const void *a, const void *b)
{
    const struct member *first = *(const struct member *const *)a;
    const struct member *second = *(const struct member *const *)b;
    return COMPARE(first->is_virtual, second->is_virtual)
               ?: COMPARE(first->bit_offset, second->bit_offset) ?: COMPARE(first, second);
}

static void add_gap(layout_row_array *rows, enum layout_row_kind kind, unsigned depth,
                    uint64_t start, uint64_t end)
{
    if (end > start)
        ARRAY_PUSH(rows, (struct layout_row){kind, depth, start, .bit_size = end - start});
}

static struct layout_row describe(const struct member *member, unsigned depth, uint64_t origin)
{
    bool opens = type_bare(member->type)->kind == TYPE_STRUCT && depth < DEEPEST_LEVEL &&
                 type_members(member->type)->count > 0 && !value_view_of_type(member->type);
    enum layout_row_kind kind = member->is_virtual ? LAYOUT_VIRTUAL_BASE
                                : member->is_base  ? LAYOUT_BASE
                                : opens            ? LAYOUT_STRUCTURE
                                                   : LAYOUT_MEMBER;
    return (struct layout_row){kind,
                               depth,
                               origin + member->bit_offset,
                               member->bit_size ?: type_size(member->type) * 8,
                               member->bit_size > 0,
                               declaration_of(member->type, member->name ?: "")};
}

static void add_members(layout_row_array *rows, struct type *type, unsigned depth, uint64_t origin)
{
    AUTO_ARRAY ARRAY(const struct member *) members = {0};
    uint64_t end = origin;
    ARRAY_FOREACH(member, type_members(type))
        if (!member->is_static)
            ARRAY_PUSH(&members, member);
    ARRAY_SORT(&members, compare_members);
    ARRAY_FOREACH(member, &members) {
        struct layout_row row = describe(*member, depth, origin);
        if (row.kind == LAYOUT_STRUCTURE && rows->count > MOST_ROWS)
            row.kind = LAYOUT_MEMBER;
        if (row.kind != LAYOUT_VIRTUAL_BASE) {
            add_gap(rows, LAYOUT_HOLE, depth, end, row.bit_offset);
            end = MAX(end, row.bit_offset + row.bit_size);
        }
        ARRAY_PUSH(rows, row);
        if (row.kind == LAYOUT_STRUCTURE)
            add_members(rows, (*member)->type, depth + 1, row.bit_offset);
    }
    if (!has_virtual_base(type, 0))
        add_gap(rows, LAYOUT_PADDING, depth, end, origin + type_size(type) * 8);
}

struct error *type_layout(struct type *type, layout_row_array *rows)
{
    if (type_complete(type)->kind != TYPE_STRUCT)
        return error_format("%s is not a structure, union or class, so it has no offsets",
                            declaration_name(type));
    if (type_complete(type)->is_incomplete)
        return error_of_kind(ERROR_UNAVAILABLE, "no debug information defines %s",
                             declaration_name(type));
    ARRAY_PUSH(rows, (struct layout_row){LAYOUT_STRUCTURE, .bit_size = type_size(type) * 8,
                                         .text = declaration_of(type, "")});
    add_members(rows, type, 1, 0);
    return NULL;
}
