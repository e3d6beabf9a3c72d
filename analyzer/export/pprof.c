/* pprof's format: one gzipped Profile message. Protocol buffers that follow one another merge, so
 * it is written as many small ones. Functions, locations and mappings are the model's functions,
 * frames and objects, each numbered from 1. */
#include "analyzer/export/profile.pb-c.h"
#include "analyzer/export/support.h"
#include "common/text.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>
#include <zlib.h>

struct pprof {
    ProtobufCBuffer sink;
    gzFile file;
    const struct stacks *stacks;
    int64_t string_count;
    number_array written_frames;
};

static void append(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes)
{
    gzfwrite(bytes, 1, size, CONTAINER_OF(sink, struct pprof, sink)->file);
}

#define PUT(out, ...)                                                                              \
    pprof__profile__pack_to_buffer(                                                                \
        &(Pprof__Profile){PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor), __VA_ARGS__},      \
        &(out)->sink)

static int64_t put_string(struct pprof *out, const char *text)
{
    if (out->string_count && (!text || !*text))
        return 0;
    AUTO_FREE char *safe = text_safe(text);
    PUT(out, .n_string_table = 1, .string_table = &safe);
    return out->string_count++;
}

static void put_header(struct pprof *out, const struct catalog *catalog,
                       const number_array *metrics)
{
    static const char *const units[] = {
        [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes"};
    put_string(out, "");
    PUT(out, .time_nanos = (int64_t)export_realtime_ns(catalog),
        .duration_nanos = (int64_t)(catalog->end_ns - catalog->start_ns));
    ARRAY_FOREACH(metric, metrics) {
        Pprof__ValueType type = PPROF__VALUE_TYPE__INIT, *types = &type;
        type.type = put_string(out, catalog->metrics[*metric].name);
        type.unit = put_string(out, units[catalog->metrics[*metric].unit]);
        PUT(out, .n_sample_type = 1, .sample_type = &types,
            .default_sample_type = metric == metrics->items ? type.type : 0);
    }
    ARRAY_FOREACH(warning, &catalog->warnings) {
        int64_t comment = put_string(out, *warning);
        PUT(out, .n_comment = 1, .comment = &comment);
    }
}

static void put_names(struct pprof *out)
{
    for (size_t number = NO_OBJECT + 1; number < out->stacks->objects.count; number++) {
        const struct load_object *object = &out->stacks->objects.items[number];
        Pprof__Mapping mapping = PPROF__MAPPING__INIT, *mappings = &mapping;
        mapping.id = number;
        mapping.memory_limit = UINT64_MAX;
        mapping.filename = put_string(out, object->path);
        mapping.build_id = put_string(out, object->build_id);
        mapping.has_functions = mapping.has_filenames = true;
        mapping.has_line_numbers = mapping.has_inline_frames = true;
        PUT(out, .n_mapping = 1, .mapping = &mappings);
    }
    ARRAY_FOREACH(known, &out->stacks->functions) {
        Pprof__Function function = PPROF__FUNCTION__INIT, *functions = &function;
        function.id = known - out->stacks->functions.items + 1;
        function.name = put_string(out, known->name);
        function.filename = put_string(out, known->file);
        function.start_line = known->line;
        PUT(out, .n_function = 1, .function = &functions);
    }
}

static void put_location(struct pprof *out, uint32_t stack)
{
    const struct stack_node *all = out->stacks->stacks.items;
    Pprof__Location location = PPROF__LOCATION__INIT, *locations = &location;
    location.id = all[stack].frame + 1;
    location.mapping_id = stacks_function(out->stacks, stack)->object;
    location.address = stacks_frame(out->stacks, stack)->address;
    location.n_line = all[stack].depth - all[stacks_outside_inlining(out->stacks, stack)].depth + 1;
    AUTO_FREE Pprof__Line *lines = memory_allocate_array(location.n_line, sizeof *lines);
    AUTO_FREE Pprof__Line **pointers = memory_allocate_array(location.n_line, sizeof *pointers);
    for (size_t i = 0; i < location.n_line; i++, stack = all[stack].parent) {
        pprof__line__init(pointers[i] = &lines[i]);
        lines[i].function_id = stacks_frame(out->stacks, stack)->function + 1;
        lines[i].line = stacks_frame(out->stacks, stack)->line;
    }
    location.line = pointers;
    PUT(out, .n_location = 1, .location = &locations);
}

static void put_sample(struct pprof *out, const struct profile *profile,
                       const number_array *metrics, uint32_t stack)
{
    int64_t values[METRIC_LIMIT];
    for (size_t i = 0; i < metrics->count; i++)
        values[i] = llround(sums_get(&profile->by_stack, metrics->items[i], stack));
    const struct stack_node *all = out->stacks->stacks.items;
    AUTO_ARRAY ARRAY(uint64_t) locations = {0};
    for (; stack != ROOT_STACK; stack = all[stacks_outside_inlining(out->stacks, stack)].parent) {
        if (export_mark(&out->written_frames, all[stack].frame))
            put_location(out, stack);
        ARRAY_PUSH(&locations, all[stack].frame + 1);
    }
    Pprof__Sample sample = PPROF__SAMPLE__INIT, *samples = &sample;
    sample.n_location_id = locations.count;
    sample.location_id = locations.items;
    sample.n_value = metrics->count;
    sample.value = values;
    PUT(out, .n_sample = 1, .sample = &samples);
}

static struct error *write_pprof(const struct view *view, FILE *output)
{
    AUTO_ARRAY number_array metrics = {0};
    const struct profile *profile;
    TRY(export_metrics(view, &metrics));
    TRY(view_profile(view, &profile));
    struct pprof out = {.sink.append = append, .stacks = analysis_stacks(view->analysis)};
    out.file = gzdopen(dup(fileno(output)), "wb");
    if (!out.file)
        return error_system(errno, "cannot compress the profile");

    put_header(&out, analysis_catalog(view->analysis), &metrics);
    put_names(&out);
    for (uint32_t stack = 0; stack < out.stacks->stacks.count; stack++)
        if (sums_has_any(&profile->by_stack, stack))
            put_sample(&out, profile, &metrics, stack);
    ARRAY_DEINIT(&out.written_frames);
    int state;
    gzerror(out.file, &state);
    if (gzclose(out.file) != Z_OK || state != Z_OK)
        return error_system(errno, "cannot write the profile");
    return NULL;
}

static const struct exporter pprof = {
    .name = "pprof",
    .write = write_pprof,
};
REGISTRY_ADD(exporters, pprof);
