#include "analyzer/model/model.h"

void model_init(struct model *model)
{
    *model = (struct model){0};
    catalog_init(&model->catalog);
    stack_builder_init(&model->builder);
    object_finder_init(&model->finder, &model->builder);
}

static void experiment_state_deinit(struct experiment_state *state)
{
    reader_destroy(state->reader);
    ARRAY_DEINIT(&state->nodes);
    table_deinit(&state->processes);
    table_deinit(&state->counters);
    table_deinit(&state->identities);
    table_deinit(&state->last_uses);
    code_map_deinit(&state->kernel);
}

void model_deinit(struct model *model)
{
    ARRAY_FOREACH(state, &model->experiments)
        experiment_state_deinit(state);
    ARRAY_FOREACH(state, &model->processes) {
        range_map_deinit(&state->objects);
        code_map_deinit(&state->code);
        code_map_deinit(&state->perf_map);
    }
    ARRAY_DEINIT(&model->experiments);
    ARRAY_DEINIT(&model->processes);
    ARRAY_DEINIT(&model->threads);
    ARRAY_DEINIT(&model->remark_counts);
    table_deinit(&model->threads_by_id);
    table_deinit(&model->python_functions);
    numbering_deinit(&model->remarks);
    openmp_paths_deinit(&model->openmp);
    object_finder_deinit(&model->finder);
    stack_builder_deinit(&model->builder);
    catalog_deinit(&model->catalog);
}

void model_resolve_wait(struct model *model, struct lock_wait *wait)
{
    wait->stack = stack_builder_resolve(&model->builder, wait->path);
    wait->release_stack = stack_builder_resolve(&model->builder, wait->release_path);
}
