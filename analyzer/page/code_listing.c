/* Functions with their instructions and source files, and the advice about them. Code goes into the
 * page in order of cost, until a limit on its size is reached. */
#include "analyzer/page/page.h"
#include "analyzer/reports/listings/annotation.h"
#include "analyzer/reports/ranking.h"
#include "common/hash.h"
#include "common/symbols/abbreviate.h"

enum { MOST_INSTRUCTIONS = 150000, MOST_SOURCE_LINES = 200000, EXCLUSIVE_PER_INCLUSIVE = 8 };

struct page_file {
    UT_hash_handle hh;
    const char *path;
    json_int_t number;
    bool is_wanted; /* a function in the profile is defined in it */
};

static struct page_file *find_file(struct page *page, const char *path)
{
    struct page_file *file = NULL;
    HASH_FIND_STR(page->files, path, file);
    if (!file) {
        file = memory_allocate(sizeof *file);
        *file = (struct page_file){.path = path, .number = HASH_COUNT(page->files)};
        HASH_ADD_KEYPTR(hh, page->files, path, strlen(path), file);
    }
    return file;
}

json_int_t page_file_number(struct page *page, const char *path)
{
    return path ? find_file(page, path)->number : -1;
}

/* Returns the number of lines that it added. */
static size_t add_text(struct page *page, const char *path, json_t *described)
{
    const struct source_file *source = NULL;
    AUTO_ERROR struct error *error =
        annotation_open_source(&page->view, path, &page->report, &source);
    if (error) {
        json_object_set_new(described, "problem", export_json_text(error->message));
        return 0;
    }
    json_t *lines = json_array();
    for (int i = 0; i < source->line_count; i++) {
        AUTO_FREE char *text = annotation_source_text(source->lines[i]);
        json_array_append_new(lines, export_json_text(text));
    }
    json_object_set_new(described, "lines", lines);
    return source->line_count;
}

void page_add_files(struct page *page)
{
    json_t *files = json_array();
    size_t line_count = 0;
    for (const struct page_file *file = page->files; file; file = file->hh.next) {
        json_t *described = json_pack("{so}", "path", export_json_text(file->path));
        if (file->is_wanted && line_count < MOST_SOURCE_LINES)
            line_count += add_text(page, file->path, described);
        json_array_append_new(files, described);
    }
    json_object_set_new(page->description, "files", files);
}

void page_files_deinit(struct page *page)
{
    HASH_FREE_ALL(page->files);
}

/* Returns the number of instructions that it added. */
static size_t add_instructions(struct page *page, const struct frame_index *index,
                               uint32_t function, json_t *described)
{
    AUTO_MACHINE_CODE struct machine_code code;
    machine_code_of_function(&code, index, function);
    if (code.instructions.count == 0)
        return 0;
    json_auto_t *instructions = json_array();
    ARRAY_FOREACH(item, &code.instructions) {
        AUTO_FREE char *text = machine_code_text(&code, &item->instruction);
        json_array_append_new(instructions,
                              json_pack("[IIoIi]", (json_int_t)item->instruction.address,
                                        (json_int_t)item->instruction.size, export_json_text(text),
                                        page_file_number(page, item->own_file), item->own_line));
    }
    /* As text, so that the browser parses only the listings that are opened. */
    AUTO_FREE char *listing = json_dumps(instructions, JSON_COMPACT);
    json_object_set_new(described, "instructions", json_string(listing));
    return code.instructions.count;
}

static void rank_by(const struct page *page, const struct profile *profile,
                    const struct sums *costs, ranking *ranks)
{
    for (uint32_t function = 0; function < page->stacks->functions.count; function++) {
        struct ranked rank = {.group = function,
                              .name = page->stacks->functions.items[function].name};
        ARRAY_FOREACH(metric, &page->metrics)
            if (profile->totals[*metric] > 0)
                rank.cost =
                    MAX(rank.cost, sums_get(costs, *metric, function) / profile->totals[*metric]);
        if (rank.cost > 0)
            ARRAY_PUSH(ranks, rank);
    }
    ranking_sort(ranks, NULL);
}

/* Lists the functions whose code is wanted, the most wanted first. A function may come more than
 * once. The greatest exclusive shares of any metric take turns with the greatest inclusive ones,
 * which are fewer because a program's outer functions are often its longest. */
static struct error *order_functions(const struct page *page, number_array *order)
{
    const struct profile *profile = NULL;
    TRY(view_profile(&page->view, &profile));
    AUTO_GROUPING struct grouping costs;
    profile_by_function(profile, page->stacks, &costs);
    AUTO_ARRAY ranking exclusive = {0};
    AUTO_ARRAY ranking inclusive = {0};
    rank_by(page, profile, &costs.exclusive, &exclusive);
    rank_by(page, profile, &costs.inclusive, &inclusive);
    for (size_t i = 0, next = 0; i < inclusive.count; i++) {
        for (; next < MIN(exclusive.count, (i + 1) * EXCLUSIVE_PER_INCLUSIVE); next++)
            ARRAY_PUSH(order, exclusive.items[next].group);
        ARRAY_PUSH(order, inclusive.items[i].group);
    }
    ARRAY_FOREACH(linked, &page->linked_stacks)
        for (uint32_t stack = *linked; stack != ROOT_STACK;
             stack = page->stacks->stacks.items[stack].parent)
            ARRAY_PUSH(order, stacks_frame(page->stacks, stack)->function);
    return NULL;
}

static json_t *describe_function(struct page *page, const struct function *function)
{
    AUTO_FREE char *label = abbreviate_name(function->name);
    return json_pack("{so so si sI si}", "name", export_json_text(function->name), "label",
                     export_json_text(label), "object", function->object, "file",
                     page_file_number(page, function->file), "line", function->line);
}

static void add_functions(struct page *page, const number_array *order)
{
    const struct stacks *stacks = page->stacks;
    ARRAY_FOREACH(function, order)
        if (stacks->functions.items[*function].file)
            find_file(page, stacks->functions.items[*function].file)->is_wanted = true;
    json_t *functions = json_array();
    ARRAY_FOREACH(function, &stacks->functions)
        json_array_append_new(functions, describe_function(page, function));
    CLEANUP(frame_index_deinit) struct frame_index index;
    frame_index_init(&index, stacks);
    size_t instruction_count = 0;
    AUTO_ARRAY number_array listed = {0};
    ARRAY_FOREACH(function, order)
        if (instruction_count < MOST_INSTRUCTIONS && export_mark(&listed, *function))
            instruction_count +=
                add_instructions(page, &index, *function, json_array_get(functions, *function));
    json_object_set_new(page->description, "functions", functions);
}

static json_t *describe_advice(struct page *page, const finding_array *findings)
{
    json_t *advice = json_array();
    ARRAY_FOREACH(finding, findings) {
        const struct code_frame *place = &finding->place;
        json_array_append_new(
            advice,
            json_pack("{ss so ss si sI si sI}", "title", finding->rule->title, "evidence",
                      export_json_text(finding->evidence), "remedy", finding->rule->remedy,
                      "function", place->function == TOTAL_FUNCTION ? -1 : (int)place->function,
                      "file", page_file_number(page, place->file), "line", place->line, "address",
                      (json_int_t)place->address));
        if (finding->time.to_ns)
            json_object_set_new(
                json_array_get(advice, json_array_size(advice) - 1), "phase",
                json_pack("{si sI sI}", "process", finding->process, "fromUs",
                          page_time_us(page, finding->process, finding->time.from_ns), "toUs",
                          page_time_us(page, finding->process, finding->time.to_ns)));
        if (finding->rule->is_about_data)
            report_warn(&page->report, "%s. %s", finding->rule->title, finding->evidence);
    }
    return advice;
}

struct error *page_add_code(struct page *page)
{
    AUTO_FINDINGS finding_array findings = {0};
    AUTO_ARRAY number_array order = {0};
    TRY(advice_find(&page->view, &findings));
    TRY(order_functions(page, &order));
    add_functions(page, &order);
    json_object_set_new(page->description, "advice", describe_advice(page, &findings));
    return NULL;
}
