#include "analyzer/model/analysis.h"

#include "analyzer/model/alignment.h"
#include "analyzer/model/group.h"
#include "analyzer/model/race_caveat.h"
#include "analyzer/model/tally.h"
#include "common/file.h"
#include "common/format/experiment.h"
#include "common/log.h"
#include "common/symbols/addresses.h"

#include <inttypes.h>
#include <unistd.h>

/* Only this many experiments keep their reader open. The others are opened again when needed, to
 * save descriptors and memory. */
enum { READERS_KEPT = 16 };
enum { PATHS_PER_STEP = 64 }; /* of progress */

struct analysis {
    const struct analysis_options *options;
    struct model model;
    struct pass first;
    struct tally *whole, *prepared; /* fed by the first pass; `prepared` may be NULL */
    struct tally *answer;           /* concluded, for the last selection; NULL if out of date */
    uint32_t resolved_count;        /* the paths below this number are all resolved */
};

static struct error *visit_first(void *context, const struct event *event)
{
    struct analysis *analysis = context;
    if (analysis->prepared)
        TRY(filter_visit(&analysis->prepared->filter, event));
    return analysis->whole->filter.visit(analysis->whole, event);
}

static struct error *visit_first_heap(void *context, const struct heap_changes *changes)
{
    struct analysis *analysis = context;
    tally_add_heap(analysis->whole, changes);
    return analysis->prepared ? heap_changes_each_event(changes, &analysis->model, filter_visit,
                                                        &analysis->prepared->filter)
                              : NULL;
}

struct analysis *analysis_create(const struct analysis_options *options)
{
    struct analysis *analysis = memory_allocate(sizeof *analysis);
    analysis->options = options;
    model_init(&analysis->model);
    if (options->buildid_directory)
        object_finder_add_store(&analysis->model.finder, options->buildid_directory);
    analysis->first = (struct pass){.model = &analysis->model,
                                    .is_first = true,
                                    .matches_blocks = true,
                                    .visit = visit_first,
                                    .visit_heap = visit_first_heap,
                                    .context = analysis};
    pass_init(&analysis->first);
    analysis->whole = tally_create(&analysis->model, &(struct selection){0});
    return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
    if (!analysis)
        return;
    tally_destroy(analysis->answer);
    tally_destroy(analysis->prepared);
    tally_destroy(analysis->whole);
    pass_deinit(&analysis->first);
    model_deinit(&analysis->model);
    free(analysis);
}

void analysis_borrow_symbols(struct analysis *analysis, symbols_lender *lend, void *context)
{
    analysis->model.finder.lend = lend;
    analysis->model.finder.lender_context = context;
}

void analysis_skip_heap_profile(struct analysis *analysis)
{
    analysis->first.skips_releases = analysis->whole->skips_heap_profile = true;
}

static void add_experiment(struct model *model, const char *path, struct reader *reader)
{
    struct name_pool *names = &model->builder.names;
    AUTO_FREE char *archive = path_join(path, EXPERIMENT_ARCHIVE_NAME);
    bool has_archive = access(archive, F_OK) == 0;
    if (has_archive)
        object_finder_add_store(&model->finder, archive);
    ARRAY_PUSH(
        &model->catalog.experiments,
        (struct catalog_experiment){.path = name_pool_add(names, path),
                                    .archive = has_archive ? name_pool_add(names, archive) : NULL,
                                    .input = model->catalog.inputs.count,
                                    .rank = NO_RANK,
                                    .host = name_pool_add(names, ""),
                                    .clock_engine = "",
                                    .version = "",
                                    .folder = "",
                                    .settings = ""});
    struct experiment_state *state =
        ARRAY_PUSH(&model->experiments, (struct experiment_state){.reader = reader});
    ARRAY_RESIZE(&state->nodes, NODE_FIRST);
    state->nodes.items[NODE_TRUNCATED] =
        (struct path_node){.path = TRUNCATED_PATH, .is_truncated = true};
}

struct error *analysis_add(struct analysis *analysis, const char *path)
{
    struct model *model = &analysis->model;
    CLEANUP(string_array_deinit) string_array paths = {0};
    TRY(group_expand(path, &paths));
    AUTO_FREE struct reader **readers = memory_allocate_array(paths.count, sizeof *readers);
    struct error *error = NULL;
    for (size_t i = 0; i < paths.count && !error; i++) {
        error = reader_open(paths.items[i], &readers[i]);
        if (model->experiments.count + i >= READERS_KEPT)
            reader_destroy(TAKE(readers[i]));
    }
    for (size_t i = 0; i < paths.count; i++)
        if (error)
            reader_destroy(readers[i]);
        else
            add_experiment(model, paths.items[i], readers[i]);
    if (!error)
        ARRAY_PUSH(&model->catalog.inputs, string_copy(path));
    return error;
}

/* A fraction of 1 ends the display. */
static void show_progress(const struct analysis *analysis, double fraction)
{
    if (analysis->options->progress)
        analysis->options->progress(analysis->options->progress_context, fraction);
}

/* With less than this left to read, a second thread would gain little time. */
enum { LONG_READ_BYTES = 1 << 20 };

/* Adds the number of records to `*total`. */
static struct error *read_to_end(struct analysis *analysis, struct pass *pass, uint32_t experiment,
                                 struct reader *reader, size_t *total)
{
    const struct reader_status *status = reader_status(reader);
    for (size_t count = 1; count; *total += count) {
        double part =
            (double)MIN(status->read_bytes, status->size_bytes) / (double)(status->size_bytes + 1);
        show_progress(analysis, (experiment + part) / (double)analysis->model.experiments.count);
        if (pass->is_first && status->size_bytes > status->read_bytes + LONG_READ_BYTES)
            stack_builder_prefetch(&analysis->model.builder);
        TRY(pass_read(pass, experiment, reader, &count));
    }
    return NULL;
}

static void copy_status(struct model *model, uint32_t index)
{
    struct catalog_experiment *experiment = &model->catalog.experiments.items[index];
    experiment->status = *reader_status(model->experiments.items[index].reader);
    experiment->status.damage = name_pool_add(&model->builder.names, experiment->status.damage);
}

static struct error *update_experiment(struct analysis *analysis, uint32_t index, size_t *total)
{
    struct model *model = &analysis->model;
    struct experiment_state *state = &model->experiments.items[index];
    const struct catalog_experiment *experiment = &model->catalog.experiments.items[index];
    if (!state->reader)
        TRY(reader_open(experiment->path, &state->reader));
    copy_status(model, index);
    if (!state->is_started)
        TRY(read_to_end(analysis, &analysis->first, index, state->reader, total));
    state->is_started = true;
    if (experiment->status.is_open) {
        reader_refresh(state->reader);
        copy_status(model, index);
        TRY(read_to_end(analysis, &analysis->first, index, state->reader, total));
    }
    copy_status(model, index);
    state->is_finished = !experiment->status.is_open;
    if (state->is_finished && index >= READERS_KEPT)
        reader_destroy(TAKE(state->reader));
    return NULL;
}

/* An experiment's offset is fixed before its first record is read, so that times never jump. */
static struct error *align_new_experiments(struct model *model)
{
    size_t count = model->experiments.count;
    if (count < 2 || ARRAY_LAST(&model->experiments)->is_started)
        return NULL;
    AUTO_FREE const char **paths = memory_allocate_array(count, sizeof *paths);
    AUTO_FREE int64_t *offsets_ns = memory_allocate_array(count, sizeof *offsets_ns);
    for (size_t i = 0; i < count; i++)
        paths[i] = model->catalog.experiments.items[i].path;
    TRY(alignment_find_offsets(paths, count, offsets_ns));
    for (size_t i = 0; i < count; i++)
        if (!model->experiments.items[i].is_started)
            model->catalog.experiments.items[i].clock_offset_ns = offsets_ns[i];
    return NULL;
}

struct error *analysis_update(struct analysis *analysis)
{
    struct model *model = &analysis->model;
    struct error *error = NULL;
    size_t total = 0;
    model->update_count++;
    TRY(align_new_experiments(model));
    for (uint32_t i = 0; i < model->experiments.count && !error; i++)
        if (!model->experiments.items[i].is_finished)
            error = update_experiment(analysis, i, &total);
    prefetch_stop(&model->builder.prefetch);
    show_progress(analysis, 1);
    if (total) {
        log_message(LOG_VERBOSE, 1, "read %zu records; there are %zu stacks in %zu objects", total,
                    model->builder.paths.count, model->builder.stacks.objects.count - 1);
        tally_destroy(TAKE(analysis->answer));
    }
    model_fill_in_times(model);
    model_list_warnings(model);
    return error;
}

const struct catalog *analysis_catalog(struct analysis *analysis)
{
    return &analysis->model.catalog;
}

/* Shows progress, since with much debug information this can take longer than reading the
 * records. */
static void resolve_paths(struct analysis *analysis)
{
    struct stack_builder *builder = &analysis->model.builder;
    if (analysis->resolved_count == builder->paths.count)
        return;
    for (; analysis->resolved_count < builder->paths.count; analysis->resolved_count++) {
        if (analysis->resolved_count % PATHS_PER_STEP == 0)
            show_progress(analysis,
                          (double)analysis->resolved_count / (double)builder->paths.count);
        stack_builder_resolve(builder, analysis->resolved_count);
    }
    show_progress(analysis, 1);
}

const struct stacks *analysis_stacks(struct analysis *analysis)
{
    resolve_paths(analysis);
    return analysis_known_stacks(analysis);
}

const struct stacks *analysis_known_stacks(const struct analysis *analysis)
{
    return &analysis->model.builder.stacks;
}

uint32_t *analysis_choose_frames(struct analysis *analysis, enum selection_frames frames,
                                 size_t count)
{
    CLEANUP(frame_choice_deinit) struct frame_choice choice = {.frames = frames};
    uint32_t *shown = memory_allocate_array(count, sizeof *shown);
    for (uint32_t stack = 0; stack < count; stack++)
        shown[stack] = frame_choice_apply(&choice, &analysis->model.builder, stack);
    return shown;
}

size_t analysis_path_count(const struct analysis *analysis)
{
    return analysis->model.builder.paths.count;
}

uint32_t analysis_path_stack(struct analysis *analysis, uint32_t path)
{
    return stack_builder_resolve(&analysis->model.builder, path);
}

static struct error *replay_experiment(struct analysis *analysis, struct pass *pass, uint32_t index)
{
    struct experiment_state *state = &analysis->model.experiments.items[index];
    if (!state->is_started)
        return NULL;
    AUTO_READER struct reader *reader = state->reader ? reader_replay(state->reader) : NULL;
    if (!reader)
        TRY(reader_open(analysis->model.catalog.experiments.items[index].path, &reader));
    size_t total = 0;
    return read_to_end(analysis, pass, index, reader, &total);
}

/* A comparison reads each run by itself, and need not read the others each time. */
static bool is_left_out(const struct catalog *catalog, const struct selection *selection,
                        uint32_t experiment)
{
    const struct window_set *side = &selection->parts[SELECT_INPUT];
    for (size_t i = 0; i < side->count; i++)
        if (catalog->processes.items[side->windows[i].process].experiment == experiment)
            return false;
    return side->description != NULL;
}

static struct error *replay(struct analysis *analysis, struct filter *filter, bool matches_blocks,
                            bool adds_unfinished)
{
    CLEANUP(pass_deinit)
    struct pass pass = {.model = &analysis->model,
                        .matches_blocks = matches_blocks,
                        .visit = filter_visit,
                        .context = filter};
    pass_init(&pass);
    struct error *error = NULL;
    for (uint32_t i = 0; i < analysis->model.experiments.count && !error; i++) {
        if (is_left_out(&analysis->model.catalog, &filter->selection, i))
            continue;
        error = replay_experiment(analysis, &pass, i);
        if (!error && adds_unfinished)
            error = pass_each_unfinished(&pass, i, filter_visit, filter);
    }
    show_progress(analysis, 1);
    return error;
}

struct replay_visitor {
    struct analysis *analysis;
    event_visitor *visit;
    void *context;
    unsigned flags;
};

static struct error *visit_replayed(void *context, const struct event *original)
{
    const struct replay_visitor *visitor = context;
    if (original->is_abandoned && !(visitor->flags & REPLAY_ABANDONED))
        return NULL;
    struct event event = *original;
    struct block block;
    struct lock_wait wait;
    event.stack = analysis_path_stack(visitor->analysis, event.path);
    if (event.released) {
        block = *event.released;
        block.stack = analysis_path_stack(visitor->analysis, block.path);
        event.released = &block;
    }
    if (event.wait) {
        wait = *event.wait;
        model_resolve_wait(&visitor->analysis->model, &wait);
        event.wait = &wait;
    }
    return visitor->visit(visitor->context, &event);
}

struct error *analysis_replay(struct analysis *analysis, const struct selection *selection,
                              unsigned flags, event_visitor *visit, void *context)
{
    struct replay_visitor visitor = {analysis, visit, context, flags};
    resolve_paths(analysis);
    CLEANUP(filter_deinit) struct filter filter;
    filter_init(&filter, &analysis->model, selection, visit_replayed, &visitor);
    return replay(analysis, &filter, flags & REPLAY_BLOCKS, true);
}

static bool is_tally_of(const struct tally *tally, const struct selection *selection)
{
    return tally && selection_equal(&tally->filter.selection, selection);
}

static struct error *make_answer(struct analysis *analysis, const struct selection *selection)
{
    tally_destroy(TAKE(analysis->answer));
    struct error *error = NULL;
    if (is_tally_of(analysis->whole, selection)) {
        analysis->answer = tally_copy(analysis->whole);
    } else if (is_tally_of(analysis->prepared, selection)) {
        analysis->answer = tally_copy(analysis->prepared);
    } else {
        analysis->answer = tally_create(&analysis->model, selection);
        error = replay(analysis, &analysis->answer->filter, true, false);
    }
    error = error ?: tally_conclude(analysis->answer, &analysis->first);
    if (error)
        tally_destroy(TAKE(analysis->answer));
    return error;
}

struct error *analysis_path_profile(struct analysis *analysis, const struct selection *selection,
                                    const struct profile **result)
{
    if (!is_tally_of(analysis->answer, selection))
        TRY(make_answer(analysis, selection));
    *result = &analysis->answer->profile;
    return NULL;
}

struct error *analysis_profile(struct analysis *analysis, const struct selection *selection,
                               const struct profile **result)
{
    TRY(analysis_path_profile(analysis, selection, result));
    resolve_paths(analysis);
    tally_add_stacks(analysis->answer);
    return NULL;
}

void analysis_prepare(struct analysis *analysis, const struct selection *selection)
{
    tally_destroy(TAKE(analysis->answer));
    tally_destroy(analysis->prepared);
    analysis->prepared = tally_create(&analysis->model, selection);
}

uint32_t analysis_event_stack(struct analysis *analysis, const struct event *event, uint32_t node)
{
    return analysis_path_stack(analysis,
                               model_node(&analysis->model, event->experiment, node)->path);
}

void analysis_openmp_openers(struct analysis *analysis, openmp_opener_array *openers)
{
    const struct openmp_paths *paths = &analysis->model.openmp;
    for (size_t i = 0; i < paths->openers.count; i++)
        ARRAY_PUSH(openers, paths->openers.items[i])->stack =
            analysis_path_stack(analysis, paths->opener_keys.keys.items[i].second);
}

uint32_t analysis_find_thread(const struct analysis *analysis, uint32_t process, uint32_t tid)
{
    return model_find_thread(&analysis->model, process, tid, UINT64_MAX);
}

uint32_t analysis_find_process(const struct analysis *analysis, uint32_t pid)
{
    const struct catalog *catalog = &analysis->model.catalog;
    for (size_t i = catalog->processes.count; i--;)
        if (catalog->processes.items[i].pid == pid)
            return i;
    return ANY_PROCESS;
}

char *analysis_variable_name(struct analysis *analysis, uint32_t process, uint64_t address)
{
    struct model *model = &analysis->model;
    const struct mapped_range *mapping =
        process == ANY_PROCESS ? NULL
                               : range_map_find(&model->processes.items[process].objects, address);
    struct symbols *symbols =
        mapping ? object_finder_symbols(&model->finder, mapping->data[0]) : NULL;
    uint64_t offset;
    const char *name =
        symbols ? symbols_variable_at(symbols, address - mapping->data[1], &offset) : NULL;
    return name && offset ? string_format("%s+%" PRIu64, name, offset) : string_copy(name);
}

struct binary_search {
    struct object_finder *finder;
    binary_array found;
};

static void add_binary(void *context, const struct mapped_range *mapping)
{
    struct binary_search *search = context;
    struct symbols *symbols = object_finder_symbols(search->finder, mapping->data[0]);
    if (symbols)
        ARRAY_PUSH(&search->found, symbols);
}

char *analysis_race_caveat(struct analysis *analysis, uint32_t process)
{
    struct binary_search search = {.finder = &analysis->model.finder};
    if (process != ANY_PROCESS)
        range_map_each(&analysis->model.processes.items[process].objects, add_binary, &search);
    char *caveat = race_caveat_describe(&search.found);
    ARRAY_DEINIT(&search.found);
    return caveat;
}

struct block_walk {
    struct analysis *analysis;
    block_visitor *visit;
    void *context;
};

static void visit_block(void *context, const struct block *live, bool is_mapping, double scale)
{
    const struct block_walk *walk = context;
    struct block block = *live;
    block.stack = analysis_path_stack(walk->analysis, block.path);
    walk->visit(walk->context, &block, is_mapping, scale);
}

void analysis_each_block(struct analysis *analysis, uint32_t process, block_visitor *visit,
                         void *context)
{
    pass_each_block(&analysis->first, process, visit_block,
                    &(struct block_walk){analysis, visit, context});
}
