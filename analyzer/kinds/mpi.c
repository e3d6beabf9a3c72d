/* MPI calls. analyzer/model/mpi_matching.c pairs the messages of different ranks. */
#include "common/format/mpi.h"
#include "analyzer/model/pass.h"

static void note_rank(struct model *model, const struct event *event)
{
    if (event->record->kind == RECORD_MPI_RANK)
        model->catalog.experiments.items[event->experiment].rank =
            event->record->mpi_rank.rank & INT32_MAX;
}

static void charge_call(const struct catalog_experiment *experiment, struct event *event)
{
    const struct record_mpi_call *call = &event->record->mpi_call;
    uint64_t duration_ns = event->record->time_ns - MIN(call->start_ns, event->record->time_ns);
    event->start_ns = event->time_ns - duration_ns;
    if (experiment->gaps.count)
        duration_ns = catalog_recorded_ns(experiment,
                                          (struct time_interval){event->start_ns, event->time_ns});
    event_charge(event, METRIC_MPI_TIME, duration_ns);
    event_charge(event, METRIC_MPI_BYTES_SENT, call->bytes_sent);
    event_charge(event, METRIC_MPI_BYTES_RECEIVED, call->bytes_received);
}

static void take_mpi(struct pass *pass, struct event *event)
{
    if (event->record->kind == RECORD_MPI_CALL)
        charge_call(&pass->model->catalog.experiments.items[event->experiment], event);
    pass_deliver(pass, event);
}

static char *name_call_slice(UNUSED struct analysis *analysis, const struct event *event,
                             struct timeline_slice *slice)
{
    if (event->record->kind != RECORD_MPI_CALL)
        return NULL;
    slice->kind = SLICE_CALL;
    slice->category = "MPI";
    return string_copy(mpi_function_name(event->record->mpi_call.function));
}

static const struct kind_reader mpi_reader = {
    .kind = DATA_MPI,
    .note = note_rank,
    .take = take_mpi,
    .name_slice = name_call_slice,
};
REGISTRY_ADD(kind_readers, mpi_reader);
