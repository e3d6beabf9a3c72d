#include "analyzer/model/selection.h"

void selection_deinit(struct selection *selection)
{
    for (int part = 0; part < SELECTION_PARTS; part++)
        selection_set(selection, part, NULL, NULL, 0);
    selection_set_focus(selection, NULL, false);
    selection_set_exclude(selection, NULL, false);
    selection->hide_external = false;
    selection->frames = FRAMES_MIXED;
    selection->shows_recorded_stacks = false;
}

void selection_copy(struct selection *copy, const struct selection *selection)
{
    *copy = (struct selection){.hide_external = selection->hide_external,
                               .frames = selection->frames,
                               .shows_recorded_stacks = selection->shows_recorded_stacks};
    for (int part = 0; part < SELECTION_PARTS; part++) {
        const struct window_set *set = &selection->parts[part];
        selection_set(copy, part, set->description, set->windows, set->count);
    }
    selection_set_focus(copy, selection->focus, selection->focus_is_list);
    selection_set_exclude(copy, selection->exclude, selection->exclude_is_list);
}

static bool texts_equal(const char *left, const char *right)
{
    return left && right ? !strcmp(left, right) : left == right;
}

static bool sets_equal(const struct window_set *left, const struct window_set *right)
{
    return !left->description == !right->description && left->count == right->count &&
           (!left->count ||
            memcmp(left->windows, right->windows, left->count * sizeof *left->windows) == 0);
}

bool selection_equal(const struct selection *left, const struct selection *right)
{
    for (int part = 0; part < SELECTION_PARTS; part++)
        if (!sets_equal(&left->parts[part], &right->parts[part]))
            return false;
    if (left->hide_external != right->hide_external || left->frames != right->frames ||
        left->shows_recorded_stacks != right->shows_recorded_stacks)
        return false;
    return texts_equal(left->focus, right->focus) && texts_equal(left->exclude, right->exclude) &&
           left->focus_is_list == right->focus_is_list &&
           left->exclude_is_list == right->exclude_is_list;
}

static int compare_owners(const struct window *left, const struct window *right)
{
    return COMPARE(left->process, right->process) ?: COMPARE(left->thread, right->thread);
}

static int compare_windows(const void *left_pointer, const void *right_pointer)
{
    const struct window *left = left_pointer, *right = right_pointer;
    return compare_owners(left, right) ?: COMPARE(left->from_ns, right->from_ns);
}

/* Sorts the windows and joins those that overlap, so that a binary search finds the only match. */
static void normalise(struct window_set *set)
{
    qsort(set->windows, set->count, sizeof *set->windows, compare_windows);
    struct window *last = set->windows;
    for (const struct window *next = last + 1; next < set->windows + set->count; next++)
        if (compare_owners(last, next) == 0 && next->from_ns <= last->to_ns)
            last->to_ns = MAX(last->to_ns, next->to_ns);
        else
            *++last = *next;
    set->count = last + 1 - set->windows;
}

void selection_set(struct selection *selection, enum selection_part part, const char *description,
                   const struct window *windows, size_t count)
{
    struct window_set set = {.description = string_copy(description)};
    if (description && count) {
        set.windows = memory_copy(windows, count * sizeof *windows);
        set.count = count;
        normalise(&set);
    }
    free(selection->parts[part].description);
    free(selection->parts[part].windows);
    selection->parts[part] = set;
}

static void replace_text(char **text, const char *replacement)
{
    char *copy = string_copy(replacement);
    free(*text);
    *text = copy;
}

void selection_set_focus(struct selection *selection, const char *text, bool is_list)
{
    replace_text(&selection->focus, text);
    selection->focus_is_list = is_list;
}

void selection_set_exclude(struct selection *selection, const char *text, bool is_list)
{
    replace_text(&selection->exclude, text);
    selection->exclude_is_list = is_list;
}

/* Whether a window of exactly that owner holds the time. Lowers `*until_ns` to the last time for
 * which the answer is sure to be the same. */
static bool owner_holds(const struct window_set *set, uint32_t process, uint32_t thread,
                        uint64_t time_ns, uint64_t *until_ns)
{
    struct window wanted = {.from_ns = time_ns, .process = process, .thread = thread};
    size_t next = PARTITION_POINT(i, set->count, compare_windows(&set->windows[i], &wanted) < 0);
    if (next && compare_owners(&set->windows[next - 1], &wanted) == 0 &&
        time_ns <= set->windows[next - 1].to_ns) {
        *until_ns = MIN(*until_ns, set->windows[next - 1].to_ns);
        return true;
    }
    if (next < set->count && compare_owners(&set->windows[next], &wanted) == 0)
        *until_ns = MIN(*until_ns, set->windows[next].from_ns);
    return false;
}

static bool takes_until(const struct selection *selection, uint32_t process, uint32_t thread,
                        uint64_t time_ns, uint64_t *until_ns)
{
    for (int part = 0; part < SELECTION_PARTS; part++) {
        const struct window_set *set = &selection->parts[part];
        if (set->description && !owner_holds(set, ANY_PROCESS, ANY_THREAD, time_ns, until_ns) &&
            !owner_holds(set, process, ANY_THREAD, time_ns, until_ns) &&
            !owner_holds(set, process, thread, time_ns, until_ns) &&
            !owner_holds(set, ANY_PROCESS, thread, time_ns, until_ns))
            return false;
    }
    return true;
}

bool selection_takes(const struct selection *selection, uint32_t process, uint32_t thread,
                     uint64_t time_ns)
{
    uint64_t until_ns = UINT64_MAX;
    return takes_until(selection, process, thread, time_ns, &until_ns);
}

uint64_t selection_overlap_ns(const struct selection *selection, uint32_t process, uint32_t thread,
                              struct time_interval interval)
{
    uint64_t total_ns = 0;
    while (interval.from_ns < interval.to_ns) {
        uint64_t until_ns = interval.to_ns;
        if (takes_until(selection, process, thread, interval.from_ns + 1, &until_ns))
            total_ns += until_ns - interval.from_ns;
        interval.from_ns = until_ns;
    }
    return total_ns;
}

bool selection_has_windows(const struct selection *selection)
{
    for (int part = 0; part < SELECTION_PARTS; part++)
        if (selection->parts[part].description)
            return true;
    return false;
}
