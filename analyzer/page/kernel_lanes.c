/* What the timeline draws of the kernel's data: the hits of each tracepoint, and package energy. */
#include "analyzer/page/page.h"
#include "common/format/records.h"
#include "common/table.h"

enum { SLICE_COUNT = 8192 };

struct hit_lane {
    char *name;
    struct table hits_by_slice;
};

struct hit_lanes {
    const struct page *page;
    uint64_t slice_us;
    ARRAY(struct hit_lane) lanes;
    struct table lane_by_id; /* of the experiment being read */
};

/* Experiments may give one tracepoint different IDs. */
static void declare(struct hit_lanes *all, const struct record_tracepoint *tracepoint)
{
    AUTO_FREE char *name = string_format("%s/%s", tracepoint->group, tracepoint->name);
    size_t index = 0;
    while (index < all->lanes.count && strcmp(all->lanes.items[index].name, name) != 0)
        index++;
    if (index == all->lanes.count)
        ARRAY_PUSH(&all->lanes, (struct hit_lane){.name = TAKE(name)});
    *table_insert(&all->lane_by_id, (uint32_t)tracepoint->id) = index;
}

static struct error *take_event(void *context, const struct event *event)
{
    struct hit_lanes *all = context;
    const struct record *record = event->record;
    if (record->kind == RECORD_TRACEPOINT)
        declare(all, &record->tracepoint);
    if (record->kind != RECORD_TRACEPOINT_HIT || event->process == ANY_PROCESS)
        return NULL;
    const uint64_t *index = table_find(&all->lane_by_id, (uint32_t)record->tracepoint_hit.id);
    uint64_t time_us = page_time_us(all->page, event->process, event->time_ns);
    if (index)
        ++*table_insert(&all->lanes.items[*index].hits_by_slice, time_us / all->slice_us);
    return NULL;
}

static json_t *describe_lane(const struct hit_lane *lane, uint64_t slice_us)
{
    json_t *hits = json_array();
    TABLE_FOREACH(slice, &lane->hits_by_slice)
        json_array_append_new(hits, json_pack("[II]", (json_int_t)slice->key * (json_int_t)slice_us,
                                              (json_int_t)slice->value));
    return json_pack("{so so}", "name", export_json_text(lane->name), "hits", hits);
}

static struct error *describe_hits(const struct page *page, json_t *lanes)
{
    if (!catalog_has_data(page->catalog, DATA_TRACEPOINTS))
        return NULL;
    struct hit_lanes all = {.page = page, .slice_us = page->duration_us / SLICE_COUNT + 1};
    struct error *error = view_replay(&page->view, 0, take_event, &all);
    ARRAY_FOREACH(lane, &all.lanes) {
        if (lane->hits_by_slice.count > 0)
            json_array_append_new(lanes, describe_lane(lane, all.slice_us));
        free(lane->name);
        table_deinit(&lane->hits_by_slice);
    }
    ARRAY_DEINIT(&all.lanes);
    table_deinit(&all.lane_by_id);
    return error;
}

static json_t *describe_energy(const struct page *page)
{
    json_t *stretches = json_array();
    ARRAY_FOREACH(sample, &page->catalog->sample_points) {
        json_int_t from_us = page_time_us(page, sample->process, sample->previous_ns);
        json_int_t to_us = page_time_us(page, sample->process, sample->time_ns);
        if (sample->spent.energy_microjoules > 0 && to_us > from_us)
            json_array_append_new(
                stretches,
                json_pack("{sI sI sf}", "fromUs", from_us, "toUs", to_us, "watts",
                          (double)sample->spent.energy_microjoules / (double)(to_us - from_us)));
    }
    return stretches;
}

struct error *page_add_kernel_lanes(struct page *page)
{
    json_t *tracepoints = json_array();
    json_object_set_new(page->description, "tracepoints", tracepoints);
    json_object_set_new(page->description, "power", describe_energy(page));
    return describe_hits(page, tracepoints);
}
