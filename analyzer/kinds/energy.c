/* Package energy. Each record belongs to the sample point before it. */
#include "analyzer/model/pass.h"

static void note_energy(struct model *model, const struct event *event)
{
    uint32_t last_point = model->experiments.items[event->experiment].last_point;
    if (event->record->kind != RECORD_ENERGY || !last_point)
        return;
    struct sample_point *point = &model->catalog.sample_points.items[last_point - 1];
    uint64_t total = event->record->energy.microjoules;
    point->spent.energy_microjoules += total - MIN(total, point->use.energy_microjoules);
    point->use.energy_microjoules = total;
    model->catalog.has_energy = true;
}

static const struct kind_reader energy_reader = {.kind = DATA_ENERGY, .note = note_energy};
REGISTRY_ADD(kind_readers, energy_reader);
