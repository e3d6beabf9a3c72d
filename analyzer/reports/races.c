/* The `races` report. Races between the same two source lines are one row. */
#include <inttypes.h>

#include "analyzer/reports/own_place.h"
#include "analyzer/reports/report.h"
#include "common/table.h"

struct access {
    char *what;
    uint32_t thread, stack;
};

struct race {
    char *kind, *variable;
    uint64_t address, size, count;
    struct access later, earlier;
    uint32_t allocation_stack;
    uint32_t traced_stack; /* of the same allocation, from heap tracing; or ROOT_STACK */
    uint32_t process;
    uint64_t time_ns; /* of the report, a little after the race */
};

struct race_list {
    const struct view *view;
    ARRAY(struct race) list;
    struct table positions; /* in `list`, from 1 */
    bool has_detector;      /* its record is essential, so no selection drops it */
};

static void races_deinit(struct race_list *races)
{
    ARRAY_FOREACH(race, &races->list) {
        free(race->kind);
        free(race->variable);
        free(race->later.what);
        free(race->earlier.what);
    }
    ARRAY_DEINIT(&races->list);
    table_deinit(&races->positions);
}

static char *name_variable(struct analysis *analysis, const struct event *event)
{
    const struct record_race *race = &event->record->race;
    char *name = analysis_variable_name(analysis, event->process, race->address);
    return name ? name : string_copy(*race->location ? race->location : "unknown");
}

static struct error *take_race(void *context, const struct event *event)
{
    struct race_list *races = context;
    races->has_detector |= event->record->kind == RECORD_RACE_DETECTOR;
    if (event->record->kind != RECORD_RACE)
        return NULL;
    struct analysis *analysis = races->view->analysis;
    const struct record_race *race = &event->record->race;
    uint32_t earlier = analysis_event_stack(analysis, event, (uint32_t)race->previous_stack);
    AUTO_FREE char *variable = name_variable(analysis, event);
    uint64_t key = own_place_key(races->view, event->stack) + own_place_key(races->view, earlier);
    /* The elements of an array are one variable. */
    for (const char *letter = variable; *letter && *letter != '+'; letter++)
        key = hash_number(key + (unsigned char)*letter);
    uint64_t *position = table_insert(&races->positions, key >> 1);
    if (!*position) {
        ARRAY_PUSH(
            &races->list,
            (struct race){
                .kind = string_copy(race->kind),
                .variable = TAKE(variable),
                .address = race->address,
                .size = race->size,
                .process = event->process,
                .time_ns = event->time_ns,
                .later = {string_copy(race->access),
                          analysis_find_thread(analysis, event->process, (uint32_t)race->tid),
                          event->stack},
                .earlier = {string_copy(race->previous_access),
                            analysis_find_thread(analysis, event->process,
                                                 (uint32_t)race->previous_tid),
                            earlier},
                .allocation_stack =
                    analysis_event_stack(analysis, event, (uint32_t)race->location_stack),
            });
        *position = races->list.count;
    }
    races->list.items[*position - 1].count++;
    return NULL;
}

/* Whether the stack that the sanitizer reported could be this allocation's stack without its
 * innermost function. */
static bool is_called_from(const struct view *view, uint32_t allocation, uint32_t reported)
{
    const struct stacks *stacks = analysis_stacks(view->analysis);
    uint64_t place = own_place_key(view, reported);
    for (uint32_t each = allocation; each != ROOT_STACK; each = stacks->stacks.items[each].parent)
        if (own_place_key(view, each) == place)
            return true;
    return own_place_stack(view, reported) == reported; /* nothing of the program is left */
}

/* When the collector wraps the sanitizer's malloc, the sanitizer takes the wrapper for the caller
 * and misses the function that allocated. The traced allocation has the whole stack. */
static struct error *take_allocation(void *context, const struct event *event)
{
    struct race_list *races = context;
    const struct record_allocation *block = &event->record->allocation;
    if (event->record->kind != RECORD_ALLOCATION)
        return NULL;
    ARRAY_FOREACH(race, &races->list) {
        if (race->address - block->address < block->size && race->process == event->process &&
            event->time_ns <= race->time_ns && race->allocation_stack != ROOT_STACK &&
            is_called_from(races->view, event->stack, race->allocation_stack))
            race->traced_stack = event->stack;
    }
    return NULL;
}

static struct sheet *add_sheet(const struct view *view, struct report *report)
{
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_RECORDS, "Races");
    sheet_add_column(sheet, "race", "Race", COLUMN_COUNT);
    sheet_add_column(sheet, "kind", "Kind", COLUMN_TEXT);
    sheet_add_column(sheet, "variable", "Variable", COLUMN_TEXT);
    sheet_add_column(sheet, "address", "Address", COLUMN_TEXT);
    sheet_add_column(sheet, "size_bytes", "Bytes", COLUMN_BYTES);
    sheet_add_column(sheet, "count", "Times reported", COLUMN_COUNT);
    sheet_add_column(sheet, "access", "Access", COLUMN_TEXT);
    view_add_thread_column(view, sheet, "thread", "By thread");
    own_place_add_columns(sheet, "", "In");
    sheet_add_column(sheet, "previous_access", "Earlier access", COLUMN_TEXT);
    view_add_thread_column(view, sheet, "previous_thread", "By thread");
    own_place_add_columns(sheet, "previous_", "In");
    own_place_add_columns(sheet, "allocation_", "Allocated in");
    sheet_add_column(sheet, "caveat", "Caveat", COLUMN_TEXT);
    return sheet;
}

static void put_access(const struct view *view, struct sheet *sheet, const struct access *access)
{
    sheet_put_text(sheet, access->what);

    view_put_thread(view, sheet, access->thread);
    own_place_put(view, sheet, access->stack);
}

static struct error *explain_absence(const struct race_list *races, struct report *report)
{
    if (!catalog_has_data(analysis_catalog(races->view->analysis), DATA_RACES))
        return error_format(
            "races were not looked for: build the program with -fsanitize=thread "
            "-g, and record it with `collector tha race` or `cdbx-collect -r race`");
    if (!races->has_detector)
        return error_format("races could not be detected: compile and link the program with "
                            "-fsanitize=thread -g, by GCC or Clang, and record it again");
    report_note(report, "ThreadSanitizer found no races in the code that ran.");
    return NULL;
}

static struct error *build_races(const struct view *view, struct report *report)
{
    CLEANUP(races_deinit) struct race_list races = {.view = view};
    TRY(view_replay(view, 0, take_race, &races));
    if (!races.list.count)
        TRY(explain_absence(&races, report));
    else if (catalog_has_data(analysis_catalog(view->analysis), DATA_HEAP))
        TRY(analysis_replay(view->analysis, &(struct selection){0}, 0, take_allocation, &races));
    struct sheet *sheet = add_sheet(view, report);
    size_t shown = view_limit_stacks(view, races.list.count, "races", report);
    AUTO_FREE char *caveat = NULL;
    for (size_t i = 0; i < shown; i++) {
        const struct race *race = &races.list.items[i];
        if (i == 0 || race->process != race[-1].process) {
            free(caveat);
            caveat = analysis_race_caveat(view->analysis, race->process);
        }
        sheet_add_row(sheet, 0);
        sheet_link_row(sheet, (struct occurrence){race->time_ns, race->time_ns, race->later.thread,
                                                  race->later.stack});
        sheet_put_number(sheet, (double)(i + 1));
        sheet_put_text(sheet, race->kind);
        sheet_put_text(sheet, race->variable);
        sheet_put_format(sheet, "0x%" PRIx64, race->address);
        sheet_put_number(sheet, (double)race->size);
        sheet_put_number(sheet, (double)race->count);
        put_access(view, sheet, &race->later);
        put_access(view, sheet, &race->earlier);
        own_place_put(view, sheet, race->traced_stack ?: race->allocation_stack);
        sheet_put_text(sheet, caveat);
    }
    return NULL;
}

static const struct report_kind races_report = {
    .name = "races",
    .summary = "Data races, each with its variable and both accesses",
    .help = "Needs a program built with -fsanitize=thread, recorded with `collector tha race`\n"
            "or `cdbx-collect -r race`.",
    .build = build_races,
};
REGISTRY_ADD(reports, races_report);
