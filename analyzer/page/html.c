/* `export html`: one file with the style, the script and the data. The data is compressed and in
 * base64, so nothing from the target is ever parsed as markup. */
#include "analyzer/page/page.h"
#include "analyzer/reports/compare.h"
#include "analyzer/reports/coverage.h"
#include "common/clock.h"
#include "common/units.h"

#include <resolv.h>
#include <zlib.h>

/* Made from body.html, style/ and script/; see local.mk. */
extern const char page_body[], page_style[], page_script[];

/* Of zlib's 1 to 9. Higher levels take much longer and save little. */
enum { COMPRESSION_LEVEL = 4 };

static const char page_head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>cdbx</title>\n";

static void add_fact(json_t *facts, char *text)
{
    json_array_append_new(facts, export_json_text(text));
    free(text);
}

static json_t *describe_run(const struct page *page)
{
    const struct catalog *catalog = page->catalog;
    const struct catalog_experiment *first = &catalog->experiments.items[0];
    const struct selection *selection = &page->view.selection;
    json_t *facts = export_json_texts(&catalog->inputs);
    char date[64] = "";
    struct tm parts;
    if (localtime_r(&(time_t){(time_t)(first->realtime_ns / NS_PER_S)}, &parts))
        strftime(date, sizeof date, "%Y-%m-%d %H:%M", &parts);
    json_array_append_new(facts, export_json_text(date));
    if (first->interval_ns)
        add_fact(facts, string_format("clock profiling every %s",
                                      units_format_time(first->interval_ns).text));
    for (size_t part = 0; part < SELECTION_PARTS; part++)
        if (selection->parts[part].description)
            add_fact(facts, string_format("only %s", selection->parts[part].description));
    if (selection->focus)
        add_fact(facts, string_format("only stacks through %s", selection->focus));
    if (selection->exclude)
        add_fact(facts, string_format("no stacks through %s", selection->exclude));
    return facts;
}

/* Each host's cores count once. */
static json_int_t count_cpus(const struct catalog *catalog)
{
    json_int_t count = 0;
    ARRAY_FOREACH(experiment, &catalog->experiments) {
        const struct catalog_experiment *same_host = catalog->experiments.items;
        while (same_host->host != experiment->host)
            same_host++;
        count += same_host == experiment ? experiment->cpu_count : 0;
    }
    return MAX(count, 1);
}

static void add_summary(struct page *page, bool hides_external)
{
    const struct catalog *catalog = page->catalog;
    json_t *warnings = export_json_texts(&catalog->warnings);
    json_auto_t *own_warnings = export_json_texts(&page->report.warnings);
    json_array_extend(warnings, own_warnings);
    json_t *objects = json_array();
    ARRAY_FOREACH(object, &page->stacks->objects)
        json_array_append_new(objects, json_pack("{so sb}", "name", export_json_text(object->name),
                                                 "isExternal", object->is_external));
    const char *command =
        catalog->processes.count ? catalog->processes.items[0].command : catalog->inputs.items[0];
    json_object_update_new(
        page->description,
        json_pack("{so so so so sI sI sb sI sI}", "command", export_json_text(command), "facts",
                  describe_run(page), "warnings", warnings, "objects", objects, "cpuCount",
                  count_cpus(catalog), "durationUs", (json_int_t)page->duration_us, "hidesExternal",
                  hides_external, "frameCount", (json_int_t)page->stacks->frames.count,
                  "stackCount", (json_int_t)page->stacks->stacks.count));
}

static void put_stacks(struct page *page, struct buffer *out)
{
    const struct stacks *stacks = page->stacks;
    ARRAY_FOREACH(frame, &stacks->frames)
        page_put_number(out, frame->function);
    ARRAY_FOREACH(frame, &stacks->frames)
        page_put_number(out, page_file_number(page, frame->file) + 1);
    ARRAY_FOREACH(frame, &stacks->frames)
        page_put_number(out, frame->line);
    ARRAY_FOREACH(frame, &stacks->frames)
        page_put_number(out, frame->address);
    ARRAY_FOREACH(stack, &stacks->stacks)
        page_put_number(out, stack - stacks->stacks.items - stack->parent);
    ARRAY_FOREACH(stack, &stacks->stacks)
        page_put_number(out, stack->frame);
}

/* For a Python program: the stack that each stack becomes with each other choice of frames. */
static void put_frame_choices(struct page *page, const struct view *view, struct buffer *out)
{
    static const char *const names[] = {
        [FRAMES_MIXED] = "mixed", [FRAMES_PYTHON] = "python", [FRAMES_NATIVE] = "native"};
    size_t count = page->catalog->has_python ? page->stacks->stacks.count : 0;
    for (enum selection_frames frames = FRAMES_PYTHON; frames <= FRAMES_NATIVE; frames++) {
        AUTO_FREE uint32_t *shown = analysis_choose_frames(view->analysis, frames, count);
        for (size_t stack = 0; stack < count; stack++)
            page_put_number(out, shown[stack]);
    }
    enum selection_frames first = count == 0         ? FRAMES_MIXED
                                  : view->has_frames ? view->selection.frames
                                                     : FRAMES_PYTHON;
    json_object_update_new(page->description, json_pack("{ss sI}", "firstFrames", names[first],
                                                        "mixedCount", (json_int_t)count));
}

static int append_json(const char *bytes, size_t size, void *buffer)
{
    buffer_append(buffer, bytes, size);
    return 0;
}

/* The description, a NUL, and the columns. */
static struct error *gather(const struct view *view, struct buffer *data)
{
    CLEANUP(page_deinit) struct page page;
    page_init(&page, view);
    if (view->is_comparing)
        TRY(compare_check_inputs(view, &page.report));
    TRY(export_metrics(view, &page.metrics));
    TRY(coverage_check(view, &page.report));
    TRY(page_add_metrics(&page));
    TRY(page_add_live_heap(&page));
    TRY(page_add_timeline(&page));
    TRY(page_add_kernel_lanes(&page));
    page_add_reports(&page);
    AUTO_BUFFER struct buffer choices = {0};
    put_frame_choices(&page, view, &choices);
    TRY(page_add_code(&page));
    AUTO_BUFFER struct buffer stacks = {0};
    put_stacks(&page, &stacks);
    page_add_files(&page);
    add_summary(&page, view->selection.hide_external);
    json_object_update_new(page.description,
                           json_pack("{so sb}", "inputs", export_json_texts(&page.catalog->inputs),
                                     "isComparing", view->is_comparing));

    json_dump_callback(page.description, append_json, data, JSON_COMPACT);
    buffer_append_char(data, '\0');
    buffer_append(data, stacks.bytes, stacks.size);
    buffer_append(data, buffer_string(&choices), choices.size);
    buffer_append(data, buffer_string(&page.series), page.series.size);
    return NULL;
}

static void write_base64(FILE *output, const uint8_t *bytes, size_t size)
{
    size_t room = (size + 2) / 3 * 4 + 1;
    AUTO_FREE char *text = memory_allocate(room);
    b64_ntop(bytes, size, text, room);
    fputs(text, output);
}

static struct error *write_html(const struct view *view, FILE *output)
{
    AUTO_BUFFER struct buffer data = {0};
    TRY(gather(view, &data));
    uLongf size = compressBound(data.size);
    AUTO_FREE Bytef *packed = memory_allocate(size);
    if (compress2(packed, &size, (const Bytef *)data.bytes, data.size, COMPRESSION_LEVEL) != Z_OK)
        return error_format(
            "there is not enough memory to compress the page; select less of the experiment");
    fprintf(output, "%s<style>\n%s</style>\n</head>\n<body aria-busy=\"true\">\n%s", page_head,
            page_style, page_body);
    fputs("<script id=\"data\" type=\"application/octet-stream\">", output);
    write_base64(output, packed, size);
    fprintf(output, "</script>\n<script>\n%s</script>\n</body>\n</html>\n", page_script);
    return NULL;
}

static const struct exporter html = {
    .name = "html",
    .write = write_html,
};
REGISTRY_ADD(exporters, html);
