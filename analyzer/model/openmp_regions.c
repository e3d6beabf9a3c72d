#include "analyzer/model/pass.h"

/* Records come from the target, so a depth must not size an array unchecked. */
enum { DEEPEST_REGION = 1 << 12 };

void openmp_regions_deinit(struct openmp_regions *regions)
{
    ARRAY_FOREACH(member, &regions->threads)
        ARRAY_DEINIT(&member->levels);
    ARRAY_DEINIT(&regions->threads);
    table_deinit(&regions->sampled_openers);
}

static struct openmp_level *level_at(struct pass *pass, uint32_t thread, uint64_t depth)
{
    struct openmp_member *member = ARRAY_EXTEND_TO(&pass->openmp.threads, thread);
    return ARRAY_EXTEND_TO(&member->levels, MIN(depth, DEEPEST_REGION));
}

static struct openmp_opening *opening_before(struct openmp_level *level, uint64_t age)
{
    return &level->latest[(level->count - 1 - age) % OPENMP_REMEMBERED_REGIONS];
}

static struct openmp_opener *totals_of(struct pass *pass, uint32_t path)
{
    struct openmp_paths *paths = &pass->model->openmp;
    struct key key = {.first = pass->event.process, .second = path};
    struct openmp_opener *totals =
        ARRAY_EXTEND_TO(&paths->openers, numbering_get(&paths->opener_keys, key));
    totals->process = pass->event.process;
    return totals;
}

static void take_close(struct pass *pass, const struct event *event)
{
    struct openmp_level *level = level_at(pass, event->thread, event->record->region_close.depth);
    struct openmp_opening *opening = opening_before(level, 0);
    opening->close_ns = event->time_ns;
    if (!pass->is_first || opening->path == ROOT_PATH)
        return;
    struct openmp_opener *totals = totals_of(pass, opening->path);
    totals->count++;
    totals->total_ns += opening->close_ns - opening->open_ns;
    totals->team_size = MAX(totals->team_size, level->team_size);
}

static void take_join(struct pass *pass, const struct event *event)
{
    const struct record_region_join *join = &event->record->region_join;
    struct openmp_member *member = ARRAY_EXTEND_TO(&pass->openmp.threads, event->thread);
    member->opener = model_find_thread(pass->model, event->process, join->opener, event->time_ns);
    member->has_joined = member->opener != ANY_THREAD;
    member->depth = join->depth;
    member->number = join->member;
}

bool openmp_is_time(const struct record *record)
{
    return record->kind == RECORD_CLOCK || record->kind == RECORD_OFFCPU ||
           record->kind == RECORD_COUNTER_HIT || record->kind == RECORD_WAIT_BEGIN;
}

bool openmp_take_record(struct pass *pass, const struct event *event)
{
    const struct record *record = event->record;
    if (record->kind < RECORD_REGION_OPEN || record->kind > RECORD_REGION_JOIN)
        return false;
    if (event->thread == ANY_THREAD)
        return true;
    if (record->kind == RECORD_REGION_OPEN) {
        struct openmp_level *level = level_at(pass, event->thread, record->region_open.depth);
        level->count++;
        *opening_before(level, 0) =
            (struct openmp_opening){stack_builder_original_path(&pass->model->builder, event->path),
                                    event->time_ns, UINT64_MAX};
    } else if (record->kind == RECORD_REGION_CLOSE) {
        take_close(pass, event);
    } else if (record->kind == RECORD_REGION_TEAM) {
        level_at(pass, event->thread, record->region_team.depth)->team_size =
            record->region_team.size;
    } else {
        take_join(pass, event);
    }
    return true;
}

/* The region of the thread's opener that was open at that time, or NULL. */
static const struct openmp_opening *recorded_region(struct pass *pass, struct openmp_member member,
                                                    bool is_at_work, uint64_t time_ns)
{
    struct openmp_level *level = level_at(pass, member.opener, member.depth);
    if (!is_at_work && member.number >= level->team_size)
        return NULL;
    for (uint64_t age = 0; age < MIN(level->count, OPENMP_REMEMBERED_REGIONS); age++) {
        const struct openmp_opening *opening = opening_before(level, age);
        if (opening->open_ns <= time_ns)
            return time_ns < opening->close_ns ? opening : NULL;
    }
    return NULL;
}

static uint64_t *sampled_opener(struct pass *pass, const char *body)
{
    return table_insert(&pass->openmp.sampled_openers,
                        (hash_number((uintptr_t)body) + pass->event.process) >> 1);
}

/* Notes where a thread that is no worker has opened a region, or that it is outside all. */
static void note_opener(struct pass *pass, struct openmp_shape shape)
{
    uint32_t opener = shape.opener;
    if (opener != ROOT_PATH && openmp_shape_of(pass->model, opener).has_runtime)
        opener = stack_builder_original_path(&pass->model->builder,
                                             openmp_place(pass->model, opener, ROOT_PATH, false));
    if (opener != ROOT_PATH && pass->is_first)
        totals_of(pass, opener);
    if (opener != ROOT_PATH && shape.body)
        *sampled_opener(pass, shape.body) = opener;
    *sampled_opener(pass, NULL) = opener;
}

static uint32_t place_by_samples(struct pass *pass, uint32_t path, struct openmp_shape shape,
                                 bool is_time)
{
    uint32_t region = *sampled_opener(pass, shape.body);
    if (shape.body && pass->is_first)
        pass->model->estimated_region_events++;
    if (shape.body && region == ROOT_PATH)
        return path;
    return openmp_place(pass->model, path, region, is_time);
}

uint32_t openmp_shown_path(struct pass *pass, uint32_t path, bool is_time, uint64_t start_ns,
                           uint64_t *until_ns)
{
    uint32_t thread = pass->event.thread;
    if (path <= UNATTRIBUTED_PATH || thread == ANY_THREAD)
        return path;
    struct openmp_shape shape = openmp_shape_of(pass->model, path);
    if (!shape.is_worker) {
        if (shape.opener != ROOT_PATH || (is_time && *sampled_opener(pass, NULL)))
            note_opener(pass, shape);
        return shape.has_runtime ? openmp_place(pass->model, path, ROOT_PATH, is_time) : path;
    }
    struct openmp_member member = *ARRAY_EXTEND_TO(&pass->openmp.threads, thread);
    const struct openmp_opening *opening =
        member.has_joined ? recorded_region(pass, member, shape.has_program, start_ns) : NULL;
    if (opening && until_ns && !shape.has_program)
        *until_ns = opening->close_ns;
    if (opening && opening->path != ROOT_PATH)
        return openmp_place(pass->model, path, opening->path, is_time);
    if (member.has_joined && !shape.body)
        return openmp_place(pass->model, path, ROOT_PATH, is_time);
    return place_by_samples(pass, path, shape, is_time);
}
