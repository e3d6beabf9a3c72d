#include "analyzer/export/slices.h"

#include "analyzer/model/kind_reader.h"
#include "analyzer/model/spans.h"
#include "common/format/records.h"

/* Markers that have begun. Each owns its text. */
typedef ARRAY(struct timeline_slice) slice_array;

struct slicer {
    const struct view *view;
    slice_visitor *visit;
    void *context;
    slice_array *open; /* by thread */
};

static void visit_if_selected(const struct slicer *slicer, const struct timeline_slice *slice)
{
    const struct selection *selection = &slicer->view->selection;
    uint32_t process =
        analysis_catalog(slicer->view->analysis)->threads.items[slice->thread].process;
    if (selection_takes(selection, process, slice->thread, slice->end_ns) ||
        selection_overlap_ns(selection, process, slice->thread,
                             (struct time_interval){slice->start_ns, slice->end_ns}))
        slicer->visit(slicer->context, slice);
}

static void begin_marker(struct slicer *slicer, const struct event *event)
{
    const struct record_marker_begin *marker = &event->record->marker_begin;
    ARRAY_PUSH(&slicer->open[event->thread],
               (struct timeline_slice){.kind = SLICE_MARKER,
                                       .thread = event->thread,
                                       .start_ns = event->time_ns,
                                       .category = string_copy(marker->category),
                                       .name = string_copy(marker->name)});
}

static void end_marker(struct slicer *slicer, slice_array *open, size_t index, uint64_t end_ns)
{
    struct timeline_slice *slice = &open->items[index];
    slice->end_ns = MAX(end_ns, slice->start_ns);
    visit_if_selected(slicer, slice);
    free((char *)slice->category);
    free((char *)slice->name);
    ARRAY_REMOVE(open, index);
}

static void end_latest_marker(struct slicer *slicer, const struct event *event)
{
    slice_array *open = &slicer->open[event->thread];
    for (size_t index = open->count; index--;) {
        if (strcmp(open->items[index].category, event->record->marker_end.category) == 0) {
            end_marker(slicer, open, index, event->time_ns);
            return;
        }
    }
}

static struct error *visit_marker(void *context, const struct event *event)
{
    if (event->thread != ANY_THREAD && event->record->kind == RECORD_MARKER_BEGIN)
        begin_marker(context, event);
    else if (event->thread != ANY_THREAD && event->record->kind == RECORD_MARKER_END)
        end_latest_marker(context, event);
    return NULL;
}

static struct error *visit_event(void *context, const struct event *event)
{
    struct slicer *slicer = context;
    const struct kind_reader *reader = kind_reader_of_record[event->record->kind];
    if (event->thread != ANY_THREAD && reader->name_slice) {
        struct timeline_slice slice = {.thread = event->thread,
                                       .start_ns = event->start_ns,
                                       .end_ns = event->time_ns,
                                       .stack = event->stack};
        AUTO_FREE char *name = reader->name_slice(slicer->view->analysis, event, &slice);
        slice.name = name;
        if (name)
            slicer->visit(slicer->context, &slice);
    }
    return selection_has_windows(&slicer->view->selection) ? NULL : visit_marker(slicer, event);
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct span *)a)->start_ns, ((const struct span *)b)->start_ns);
}

static struct error *visit_spans(const struct slicer *slicer)
{
    AUTO_SPANS span_array spans = {0};
    TRY(spans_read(slicer->view->analysis, &spans));
    ARRAY_SORT(&spans, by_start);
    ARRAY_FOREACH(span, &spans) {
        AUTO_FREE char *name =
            string_format("%s%s%s", span->name, *span->label ? ": " : "", span->label);
        visit_if_selected(slicer, &(struct timeline_slice){.kind = SLICE_SPAN,
                                                           .thread = span->thread,
                                                           .start_ns = span->start_ns,
                                                           .end_ns = span->end_ns,
                                                           .category = "span",
                                                           .name = name});
    }
    return NULL;
}

struct error *slices_replay(const struct view *view, slice_visitor *visit, void *context)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    AUTO_FREE slice_array *open = memory_allocate_array(catalog->threads.count, sizeof *open);
    struct slicer slicer = {view, visit, context, open};
    /* Either end of a marker may lie outside the selection. */
    struct error *error = view_replay(view, 0, visit_event, &slicer);
    if (!error && selection_has_windows(&view->selection))
        error = analysis_replay(view->analysis, &(struct selection){0}, 0, visit_marker, &slicer);
    for (size_t thread = 0; thread < catalog->threads.count; thread++) {
        while (open[thread].count)
            end_marker(&slicer, &open[thread], open[thread].count - 1,
                       catalog->threads.items[thread].end_ns);
        ARRAY_DEINIT(&open[thread]);
    }
    return error ? error : visit_spans(&slicer);
}
