#include "analyzer/model/filter.h"

#include "analyzer/model/function_choice.h"

void filter_init(struct filter *filter, struct model *model, const struct selection *selection,
                 event_visitor *visit, void *context)
{
    *filter = (struct filter){
        .model = model,
        .has_windows = selection_has_windows(selection),
        .changes_stacks = selection_has_functions(selection) || selection->hide_external ||
                          selection->shows_recorded_stacks || selection->frames != FRAMES_MIXED,
        .choice.frames = selection->frames,
        .visit = visit,
        .context = context};
    selection_copy(&filter->selection, selection);
    ARRAY_PUSH(&filter->stacks, (struct filtered_stack){ROOT_STACK, 0});
}

void filter_deinit(struct filter *filter)
{
    selection_deinit(&filter->selection);
    frame_choice_deinit(&filter->choice);
    ARRAY_DEINIT(&filter->stacks);
    ARRAY_DEINIT(&filter->roles);
}

static unsigned roles_of(struct filter *filter, uint32_t function)
{
    const struct stacks *stacks = &filter->model->builder.stacks;
    while (filter->roles.count <= function) {
        const struct function *next = &stacks->functions.items[filter->roles.count];
        ARRAY_PUSH(&filter->roles, function_choice_roles(&filter->selection, next));
    }
    return filter->roles.items[function];
}

/* A parent has a lower number than its child, so each answer follows from an earlier one. */
static struct filtered_stack filter_stack(struct filter *filter, uint32_t wanted)
{
    struct stack_builder *builder = &filter->model->builder;
    for (uint32_t number = filter->stacks.count; number <= wanted; number++) {
        struct stack_node stack = builder->stacks.stacks.items[number];
        struct filtered_stack result = filter->stacks.items[stack.parent];
        result.roles |= roles_of(filter, builder->stacks.frames.items[stack.frame].function);
        result.shown = filter->selection.hide_external
                           ? stack_builder_call_folded(builder, result.shown, stack.frame)
                           : number;
        ARRAY_PUSH(&filter->stacks, result);
    }
    return filter->stacks.items[wanted];
}

static bool take_path(struct filter *filter, uint32_t *path)
{
    if (!filter->changes_stacks)
        return true;
    struct stack_builder *builder = &filter->model->builder;
    if (filter->selection.shows_recorded_stacks)
        *path = openmp_recorded_path(&filter->model->openmp, *path);
    uint32_t stack = stack_builder_resolve(builder, *path);
    uint32_t shown =
        filter_stack(filter, frame_choice_apply(&filter->choice, builder, stack)).shown;
    if (filter->selection.hide_external || filter->selection.frames != FRAMES_MIXED)
        *path = stack_builder_path_of(builder, shown);
    return function_choice_takes_roles(&filter->selection, filter_stack(filter, stack).roles);
}

bool filter_block(struct filter *filter, uint32_t process, struct block *block)
{
    return (!filter->has_windows ||
            selection_takes(&filter->selection, process, block->thread, block->time_ns)) &&
           take_path(filter, &block->path);
}

/* An event with a duration is charged for the part of it that is selected. Its bytes count only if
 * its end is selected, and its count does if any part is. Returns whether the event is taken. */
static bool take_time(const struct filter *filter, struct event *event)
{
    const struct selection *selection = &filter->selection;
    bool has_end = selection_takes(selection, event->process, event->thread, event->time_ns);
    struct time_interval whole = {event->start_ns, event->time_ns};
    if (whole.from_ns == whole.to_ns)
        return has_end;
    uint64_t overlap_ns = selection_overlap_ns(selection, event->process, event->thread, whole);
    if (!overlap_ns || overlap_ns == whole.to_ns - whole.from_ns)
        return overlap_ns;
    const struct catalog *catalog = &filter->model->catalog;
    double taken_ns = catalog_selected_ns(&catalog->experiments.items[event->experiment], selection,
                                          event->process, event->thread, whole);
    for (struct charge *charge = event->charges; charge < event->charges + event->charge_count;
         charge++) {
        enum metric_unit unit = catalog->metrics[charge->metric].unit;
        if (unit == UNIT_NANOSECONDS)
            charge->value = MIN(charge->value, taken_ns);
        else if (unit == UNIT_BYTES && !has_end)
            charge->value = 0;
    }
    return taken_ns > 0 || has_end;
}

struct error *filter_visit(void *context, const struct event *original)
{
    struct filter *filter = context;
    if ((!filter->has_windows && !filter->changes_stacks) || model_is_structure(original->record))
        return filter->visit(filter->context, original);

    struct event event = *original;
    struct block block;
    struct lock_wait wait;
    bool is_stack_taken = take_path(filter, &event.path) || original->path == ROOT_PATH;
    if (event.released) {
        block = *event.released;
        event.released = &block;
        if (!filter_block(filter, event.process, &block))
            return NULL;
    } else if (!is_stack_taken || (filter->has_windows && !take_time(filter, &event))) {
        return NULL;
    }
    if (event.wait) {
        wait = *event.wait;
        event.wait = &wait;
        wait.path = event.path;
        take_path(filter, &wait.release_path);
    }
    return filter->visit(filter->context, &event);
}
