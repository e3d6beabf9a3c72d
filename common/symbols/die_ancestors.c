#include "common/symbols/die_ancestors.h"

#include "common/symbols/internal.h"

/* Clang records no siblings, so libdw passes over an entry by reading all that is in it. */
enum { LANDMARK_BYTES = 2048 };

struct landmark {
    Dwarf_Die child;
    bool is_large; /* it reaches to the next landmark, or to the end of the scope */
};

typedef ARRAY(struct landmark) landmark_array;

void die_landmarks_deinit(struct die_landmarks *landmarks)
{
    TABLE_FOREACH(entry, &landmarks->by_scope) {
        landmark_array *marks = (landmark_array *)(uintptr_t)entry->value;
        ARRAY_DEINIT(marks);
        free(marks);
    }
    table_deinit(&landmarks->by_scope);
}

static bool are_far_apart(const Dwarf_Die *first, const Dwarf_Die *second)
{
    return (uintptr_t)second->addr - (uintptr_t)first->addr >= LANDMARK_BYTES;
}

static const landmark_array *landmarks_of(struct die_landmarks *landmarks, Dwarf_Die *scope,
                                          Dwarf_Die child)
{
    uint64_t *known = table_insert(&landmarks->by_scope, (uintptr_t)scope->addr);
    if (*known)
        return (const landmark_array *)(uintptr_t)*known;
    landmark_array *marks = memory_allocate(sizeof *marks);
    *known = (uintptr_t)marks;
    for (bool has_next = true; has_next;) {
        Dwarf_Die next;
        has_next = dwarf_siblingof(&child, &next) == 0;
        bool is_large = !has_next || are_far_apart(&child, &next);
        if (is_large || marks->count == 0 || are_far_apart(&ARRAY_LAST(marks)->child, &child))
            ARRAY_PUSH(marks, (struct landmark){child, is_large});
        child = next;
    }
    return marks;
}

/* Entries are stored in preorder, so the child that holds `die` is the last one not after it. */
static bool child_towards(struct die_landmarks *landmarks, Dwarf_Die *scope, const Dwarf_Die *die,
                          Dwarf_Die *child)
{
    if (dwarf_child(scope, child) != 0)
        return false;
    bool is_found = false;
    if (landmarks) {
        const landmark_array *marks = landmarks_of(landmarks, scope, *child);
        ARRAY_FOREACH(mark, marks) {
            if ((uintptr_t)mark->child.addr > (uintptr_t)die->addr)
                break;
            *child = mark->child;
            is_found = mark->is_large;
        }
    }
    Dwarf_Die next;
    while (!is_found && child->addr != die->addr && dwarf_siblingof(child, &next) == 0 &&
           (uintptr_t)next.addr <= (uintptr_t)die->addr)
        *child = next;
    return true;
}

size_t die_ancestors_find(struct die_landmarks *landmarks, Dwarf_Die *die, Dwarf_Die *ancestors)
{
    Dwarf_Die current;
    if (!dwarf_diecu(die, &current, NULL, NULL))
        return 0;
    for (size_t count = 0; count < SYMBOLS_MAX_NESTING; count++) {
        if (current.addr == die->addr)
            return count;
        ancestors[count] = current;
        bool is_wide = count == 0 || dwarf_tag(&current) == DW_TAG_namespace;
        if (!child_towards(is_wide ? landmarks : NULL, &ancestors[count], die, &current))
            break;
    }
    return 0;
}

bool die_ancestors_parent(struct die_landmarks *landmarks, Dwarf_Die *die, Dwarf_Die *parent)
{
    Dwarf_Die ancestors[SYMBOLS_MAX_NESTING];
    size_t count = die_ancestors_find(landmarks, die, ancestors);
    if (count > 0)
        *parent = ancestors[count - 1];
    return count > 0;
}

bool symbols_die_parent(Dwarf_Die *die, Dwarf_Die *parent)
{
    return die_ancestors_parent(NULL, die, parent);
}
