#include "analyzer/page/page.h"

#include "common/clock.h"
#include "common/format/coding.h"

static uint64_t elapsed_us(const struct catalog_experiment *experiment, uint64_t time_ns)
{
    uint64_t elapsed_ns =
        MAX(MIN(time_ns, experiment->end_ns), experiment->origin_ns) - experiment->origin_ns;
    return (elapsed_ns + NS_PER_US - 1) / NS_PER_US;
}

void page_init(struct page *page, const struct view *view)
{
    *page = (struct page){.view = *view,
                          .catalog = analysis_catalog(view->analysis),
                          .stacks = analysis_stacks(view->analysis),
                          .duration_us = 1,
                          .description = json_object()};
    page->view.selection.hide_external = false;
    page->view.selection.frames = FRAMES_MIXED;
    ARRAY_FOREACH(experiment, &page->catalog->experiments)
        page->duration_us = MAX(page->duration_us, elapsed_us(experiment, experiment->end_ns));
}

void page_deinit(struct page *page)
{
    ARRAY_DEINIT(&page->metrics);
    ARRAY_DEINIT(&page->linked_stacks);
    json_decref(page->description);
    buffer_deinit(&page->series);
    page_files_deinit(page);
    report_deinit(&page->report);
}

json_int_t page_time_us(const struct page *page, uint32_t process, uint64_t time_ns)
{
    const struct catalog *catalog = page->catalog;
    uint32_t experiment = process == ANY_PROCESS ? 0 : catalog->processes.items[process].experiment;
    return (json_int_t)elapsed_us(&catalog->experiments.items[experiment], time_ns);
}

uint32_t page_owner(const struct page *page, uint32_t process, uint32_t thread)
{
    if (thread != ANY_THREAD)
        return thread;
    return page->catalog->threads.count + MIN(process, page->catalog->processes.count);
}

void page_put_number(struct buffer *column, uint64_t number)
{
    uint8_t bytes[VARINT_LIMIT];
    buffer_append(column, bytes, (size_t)(coding_put_number(bytes, number) - bytes));
}
