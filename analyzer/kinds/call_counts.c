/* Exact counts of calls. */
#include "analyzer/model/pass.h"

/* A function's first instruction may belong to a call that is inlined there. */
static void take_calls(struct pass *pass, struct event *event)
{
    struct stack_builder *builder = &pass->model->builder;
    uint32_t stack = stack_builder_resolve(builder, event->path);
    uint32_t outermost = stacks_outside_inlining(&builder->stacks, stack);
    if (outermost != stack)
        event->path = stack_builder_path_of(builder, outermost);
    event_charge(event, METRIC_CALLS, (double)event->record->calls.count);
    pass_deliver(pass, event);
}

static const struct kind_reader calls_reader = {.kind = DATA_CALLS, .take = take_calls};
REGISTRY_ADD(kind_readers, calls_reader);
