/* Choosing the windows. Each point first gets a window that can hold a jump. Failing that, it gets
 * a short jump to a relay, which is a jump in padding or in the spare bytes of another window. */
#include "common/probes/code_part.h"

enum { MOST_BEFORE = 4 }; /* instructions of a window before its point */

struct window_search {
    struct probe_planner *planner;
    struct probe_limits limits;
    struct probe_plan *plan;
    bool moves_calls; /* in this round; a moved call makes the processor mispredict its return */
    bool met_other_plan;
};

const char *probe_refusal_text(enum probe_refusal refusal)
{
    static const char *const texts[] = {
        [PROBE_ACCEPTED] = "",
        [PROBE_NO_FUNCTION] = "the code is in no known function",
        [PROBE_NO_INSTRUCTION] = "the code cannot be decoded",
        [PROBE_UNMOVABLE] = "the instruction works only at its own address",
        [PROBE_NO_ROOM] = "other code jumps into the bytes that a probe needs",
        [PROBE_TAKEN] = "the bytes that a probe needs are in use",
        [PROBE_UNKNOWN_JUMP] = "an indirect jump may or may not leave the function",
        [PROBE_MANAGED_CODE] =
            "a runtime, the loader or the kernel depends on the address of the code",
    };
    return texts[refusal];
}

struct probe_planner *probe_planner_create(struct symbols *symbols)
{
    struct probe_planner *planner = memory_allocate(sizeof *planner);
    planner->symbols = symbols;
    return planner;
}

void probe_planner_destroy(struct probe_planner *planner)
{
    if (planner)
        code_survey_deinit(&planner->survey);
    free(planner);
}

enum probe_refusal probe_planner_function(struct probe_planner *planner, uint64_t address,
                                          struct symbols_range *range)
{
    struct code_part *part = NULL;
    size_t index;
    enum probe_refusal refusal = code_part_locate(planner, address, &part, &index);
    if (part)
        *range = (struct symbols_range){part->start, part->code_end};
    return refusal;
}

void probe_plan_deinit(struct probe_plan *plan)
{
    ARRAY_DEINIT(&plan->points);
    ARRAY_DEINIT(&plan->windows);
    ARRAY_DEINIT(&plan->loops);
}

static bool overlap(struct symbols_range a, struct symbols_range b)
{
    return a.start < b.end && b.start < a.end;
}

static struct symbols_range bytes_of(const struct probe_window *window)
{
    return (struct symbols_range){window->start, window->start + window->size + window->padding};
}

static struct symbols_range jump_at(uint64_t address)
{
    return (struct symbols_range){address, address ? address + probe_machine_jumps.size : 0};
}

bool probe_plan_overlaps(const struct probe_plan *plan, struct symbols_range range)
{
    ARRAY_FOREACH(window, &plan->windows)
        if (overlap(bytes_of(window), range) || overlap(jump_at(window->relay), range))
            return true;
    return false;
}

static bool is_available(struct window_search *search, struct symbols_range range)
{
    const struct interval *managed =
        intervals_before(&search->planner->survey.managed, range.end - 1);
    if (managed && overlap(managed->range, range))
        return false;
    bool is_taken =
        search->limits.is_taken && search->limits.is_taken(search->limits.context, range);
    search->met_other_plan |= is_taken;
    return !is_taken;
}

static bool can_move(const struct window_search *search, const struct probe_instruction *each)
{
    ARRAY_FOREACH(point, &search->plan->points)
        if (point->address == each->address && point->moment == PROBE_INSTEAD)
            return true;
    return each->is_movable && (each->flow != FLOW_CALL || search->moves_calls);
}

/* The shortest window of at least `size` bytes that has the instructions from `first` to `last`. */
static bool make_window(struct window_search *search, const struct code_part *part, size_t first,
                        size_t last, size_t size, struct probe_window *window)
{
    const struct code_survey *survey = &search->planner->survey;
    const struct part_details *details = part->details;
    *window = (struct probe_window){.start = details->instructions[first].address};
    for (size_t index = first; index <= last || window->size < size; index++) {
        const struct probe_instruction *each = &details->instructions[index];
        if (index == details->count || each->address >= part->code_end || !can_move(search, each) ||
            (index > first && code_part_is_entered(survey, each->address)))
            return false;
        window->size += each->size;
        if (!code_part_ends_flow(each))
            continue;
        window->padding = size - MIN(size, window->size);
        if (index < last || window->padding > code_part_dead_bytes(survey, details, index))
            return false;
        break;
    }
    /* Assembly may jump past a prefix. A mere candidate inside an instruction is a false one. */
    for (size_t offset = 1; offset < window->size; offset++)
        if (code_survey_has(survey, MARK_CERTAIN, window->start + offset))
            return false;
    return is_available(search, bytes_of(window));
}

static bool is_dead(const struct code_survey *survey, const struct part_details *details,
                    size_t index)
{
    size_t last = index;
    while (last > 0 && details->instructions[last].flow == FLOW_PADDING)
        last--;
    const struct probe_instruction *end = &details->instructions[last];
    return last < index &&
           details->instructions[index].address <
               end->address + end->size + code_part_dead_bytes(survey, details, last);
}

/* Joins `window` to those of the plan that it overlaps, unless one of them has to do with a relay.
 */
static bool join_windows(const struct probe_plan *plan, struct probe_window *window)
{
    struct symbols_range all = bytes_of(window);
    uint64_t end = window->start + window->size;
    ARRAY_FOREACH(other, &plan->windows) {
        if (overlap(jump_at(other->relay), bytes_of(window)))
            return false;
        if (!overlap(bytes_of(other), bytes_of(window)))
            continue;
        all.start = MIN(all.start, other->start);
        end = MAX(end, other->start + other->size);
    }
    uint64_t size = end - all.start;
    *window = (struct probe_window){
        all.start, size, .padding = probe_machine_jumps.size - MIN(size, probe_machine_jumps.size)};
    return size <= UINT8_MAX;
}

static bool add_direct_window(struct window_search *search, const struct code_part *part,
                              size_t index, enum probe_moment moment)
{
    const struct probe_instruction *point = &part->details->instructions[index];
    struct probe_window best = {0}, window;
    for (size_t before = 0; before <= MIN(index, MOST_BEFORE); before++) {
        if (!make_window(search, part, index - before, index, probe_machine_jumps.size, &window) ||
            !join_windows(search->plan, &window))
            continue;
        bool ends_at_point = window.start + window.size == point->address + point->size;
        if (!best.start || ends_at_point)
            best = window;
        if (moment != PROBE_INSTEAD || ends_at_point)
            break;
    }
    if (!best.start)
        return false;
    ARRAY_REMOVE_IF(other, &search->plan->windows, overlap(bytes_of(other), bytes_of(&best)));
    ARRAY_PUSH(&search->plan->windows, best);
    return true;
}

static bool can_relay(struct window_search *search, const struct probe_window *window,
                      uint64_t relay, struct symbols_range needed)
{
    uint64_t from = window->start + probe_machine_jumps.short_size;
    return MAX(from, relay) - MIN(from, relay) <= probe_machine_jumps.short_reach &&
           !overlap(needed, bytes_of(window)) && !probe_plan_overlaps(search->plan, needed) &&
           is_available(search, needed);
}

/* The first bytes of the padding are left for a probe on the instruction before them. */
static uint64_t relay_in_padding(struct window_search *search, const struct code_part *part,
                                 size_t index, const struct probe_window *window)
{
    const struct probe_instruction *last = &part->details->instructions[index];
    size_t size = probe_machine_jumps.size;
    uint64_t end = last->address + last->size +
                   code_part_dead_bytes(&search->planner->survey, part->details, index);
    for (uint64_t relay = last->address + MAX(last->size, size); relay + size <= end; relay++)
        if (can_relay(search, window, relay, jump_at(relay)))
            return relay;
    return 0;
}

/* Moves code that has no probe, to use the bytes after its own jump. The relay starts inside an
 * instruction, so that a pc there has only one meaning. */
static uint64_t relay_in_window(struct window_search *search, const struct code_part *part,
                                size_t index, const struct probe_window *window)
{
    const struct probe_instruction *all = part->details->instructions;
    struct probe_window host;
    size_t size = probe_machine_jumps.size;
    uint64_t relay = all[index].address + size;
    for (size_t at = index; at < part->details->count && all[at].address <= relay; at++)
        relay += all[at].address == relay;
    if (!code_part_holds(part, window->start) ||
        is_dead(&search->planner->survey, part->details, index) ||
        !make_window(search, part, index, index, relay + size - all[index].address, &host) ||
        !can_relay(search, window, relay, bytes_of(&host)))
        return 0;
    ARRAY_PUSH(&search->plan->windows, host);
    return relay;
}

typedef uint64_t relay_finder(struct window_search *search, const struct code_part *part,
                              size_t index, const struct probe_window *window);

static uint64_t find_relay(struct window_search *search, const struct probe_window *window,
                           relay_finder *find)
{
    const struct code_survey *survey = &search->planner->survey;
    uint64_t reach = probe_machine_jumps.short_reach + 2 * probe_machine_jumps.size;
    uint64_t low = window->start - MIN(window->start, reach), high = window->start + reach, relay;
    const struct code_part *parts = survey->parts.items;
    for (size_t at = PARTITION_POINT(i, survey->parts.count, parts[i].end <= low);
         at < survey->parts.count && parts[at].start < high; at++) {
        const struct part_details *details = parts[at].details;
        if (!details || !details->is_decoded)
            continue;
        const struct probe_instruction *all = details->instructions;
        for (size_t index = PARTITION_POINT(i, details->count, all[i].address < low);
             index < details->count && all[index].address < MIN(high, parts[at].code_end); index++)
            if ((relay = find(search, &parts[at], index, window)))
                return relay;
    }
    return 0;
}

static bool add_relayed_window(struct window_search *search, const struct code_part *part,
                               size_t index)
{
    struct probe_window window;
    size_t size = probe_machine_jumps.short_size;
    for (size_t before = 0; size && before <= MIN(index, 1); before++) {
        if (!make_window(search, part, index - before, index, size, &window) ||
            probe_plan_overlaps(search->plan, bytes_of(&window)))
            continue;
        window.relay = find_relay(search, &window, relay_in_padding)
                           ?: find_relay(search, &window, relay_in_window);
        if (window.relay) {
            ARRAY_PUSH(&search->plan->windows, window);
            return true;
        }
    }
    return false;
}

static bool is_moved(const struct probe_plan *plan, uint64_t address)
{
    ARRAY_FOREACH(window, &plan->windows)
        if (address - window->start < window->size)
            return true;
    return false;
}

static enum probe_refusal check_point(struct window_search *search, const struct probe_point *point)
{
    struct code_part *part;
    size_t index;
    enum probe_refusal refusal = code_part_locate(search->planner, point->address, &part, &index);
    if (refusal)
        return refusal;
    const struct probe_instruction *found = &part->details->instructions[index];
    bool is_branch = found->target && found->flow != FLOW_CALL;
    bool falls_through = found->flow != FLOW_CALL && !code_part_ends_flow(found);
    if (!can_move(search, found) || (point->moment == PROBE_TAKING && !is_branch) ||
        (point->moment == PROBE_AFTER && !falls_through))
        return PROBE_UNMOVABLE;
    if (is_dead(&search->planner->survey, part->details, index))
        return PROBE_NO_INSTRUCTION;
    if (point->moment != PROBE_CALLED)
        return PROBE_ACCEPTED;
    code_survey_mark(&search->planner->survey, MARK_ENTERED, point->address);
    for (size_t at = 0; at < part->details->count; at++) {
        const struct probe_instruction *each = &part->details->instructions[at];
        if (each->target == point->address && each->flow != FLOW_CALL &&
            each->address >= point->address && each->address < part->code_end)
            ARRAY_PUSH(&search->plan->loops,
                       (struct probe_point){each->address, .moment = PROBE_TAKING});
    }
    return PROBE_ACCEPTED;
}

/* Returns whether every point now has a window. */
static bool place_points(struct window_search *search, const probe_point_array *points,
                         bool uses_relays)
{
    bool has_all = true;
    ARRAY_FOREACH(point, points) {
        struct code_part *part;
        size_t index;
        if (is_moved(search->plan, point->address))
            continue;
        has_all &= !code_part_locate(search->planner, point->address, &part, &index) &&
                   (uses_relays ? add_relayed_window(search, part, index)
                                : add_direct_window(search, part, index, point->moment));
    }
    return has_all;
}

static enum probe_refusal place_all(struct window_search *search)
{
    struct probe_plan *plan = search->plan;
    search->moves_calls = !search->limits.keeps_calls;
    ARRAY_FOREACH(point, &plan->points) {
        enum probe_refusal refusal = check_point(search, point);
        if (refusal)
            return refusal;
    }
    for (int calls = 0; calls <= !search->limits.keeps_calls; calls++) {
        search->moves_calls = calls;
        for (int relays = 0; relays <= 1; relays++) {
            bool has_points = place_points(search, &plan->points, relays);
            if (place_points(search, &plan->loops, relays) && has_points)
                return PROBE_ACCEPTED;
        }
    }
    return search->met_other_plan ? PROBE_TAKEN : PROBE_NO_ROOM;
}

static int compare_windows(const void *left, const void *right)
{
    return COMPARE(((const struct probe_window *)left)->start,
                   ((const struct probe_window *)right)->start);
}

enum probe_refusal probe_plan_make(struct probe_planner *planner, const struct probe_point *points,
                                   size_t count, const struct probe_limits *limits,
                                   struct probe_plan *plan)
{
    *plan = (struct probe_plan){.symbols = planner->symbols};
    for (size_t index = 0; index < count; index++)
        ARRAY_PUSH(&plan->points, points[index]);
    struct window_search search = {planner, limits ? *limits : (struct probe_limits){0},
                                   .plan = plan};
    enum probe_refusal refusal = place_all(&search);
    if (refusal)
        probe_plan_deinit(plan);
    ARRAY_SORT(&plan->windows, compare_windows);
    return refusal;
}
