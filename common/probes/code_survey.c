#include "common/probes/code_survey.h"

#include "common/probes/probe_machine.h"
#include "common/symbols/internal.h"
#include "common/unwind/encoding.h"

#include <limits.h>
#include <linux/rseq.h>

typedef ARRAY(uint64_t) boundary_array;

struct survey_pass {
    struct code_survey *survey;
    struct intervals functions;
    const struct code_part *part; /* that is being scanned */
};

void code_survey_mark(struct code_survey *survey, enum code_mark mark, uint64_t address)
{
    uint64_t bit = address - survey->code.start;
    if (symbols_range_holds(survey->code, address))
        survey->marks[mark][bit / CHAR_BIT] |= 1U << bit % CHAR_BIT;
}

bool code_survey_has(const struct code_survey *survey, enum code_mark mark, uint64_t address)
{
    uint64_t bit = address - survey->code.start;
    return symbols_range_holds(survey->code, address) &&
           (survey->marks[mark][bit / CHAR_BIT] >> bit % CHAR_BIT & 1);
}

struct code_part *code_survey_part_at(const struct code_survey *survey, uint64_t address)
{
    struct code_part *parts = survey->parts.items;
    size_t index = PARTITION_POINT(at, survey->parts.count, parts[at].end <= address);
    return index < survey->parts.count && parts[index].start <= address ? &parts[index] : NULL;
}

static struct unwind_memory memory_at(const struct symbols *symbols, uint64_t address)
{
    size_t size = 0;
    const uint8_t *bytes = symbols_bytes(symbols, address, &size);
    return (struct unwind_memory){address, bytes ? size : 0, bytes};
}

/* The table's layout is that of the Itanium C++ ABI's personality routines, which C and Rust share.
 */
static void mark_landing_pads(struct code_survey *survey, const struct eh_frame_entry *entry)
{
    struct unwind_memory table = memory_at(survey->symbols, entry->exception_table);
    struct cursor in = unwind_cursor_at(&table, 0);
    uint8_t encoding = cursor_fixed(&in, 1);
    uint64_t base =
        encoding == DW_EH_PE_omit ? entry->range.start : unwind_read_pointer(&table, &in, encoding);
    if (cursor_fixed(&in, 1) != DW_EH_PE_omit)
        unwind_read_pointer(&table, &in, DW_EH_PE_uleb128); /* the offset of the types */
    encoding = cursor_fixed(&in, 1);
    struct cursor calls = cursor_part(&in, unwind_read_pointer(&table, &in, DW_EH_PE_uleb128));
    while (cursor_left(&calls)) {
        unwind_read_pointer(&table, &calls, encoding); /* the start and the length of the calls */
        unwind_read_pointer(&table, &calls, encoding);
        uint64_t pad = unwind_read_pointer(&table, &calls, encoding);
        unwind_read_pointer(&table, &calls, DW_EH_PE_uleb128); /* the action */
        if (pad)
            code_survey_mark(survey, MARK_ENTERED, base + pad);
    }
    if (calls.failed)
        intervals_add(&survey->managed, entry->range, 0);
}

static void add_unwind_entry(const struct eh_frame_entry *entry, void *context)
{
    struct survey_pass *pass = context;
    intervals_add(&pass->functions, entry->range, 0);
    if (entry->is_signal_frame)
        intervals_add(&pass->survey->managed, entry->range, 0);
    if (entry->exception_table)
        mark_landing_pads(pass->survey, entry);
}

static void find_functions(struct survey_pass *pass)
{
    eh_frame_visit(pass->survey->symbols, add_unwind_entry, pass);
    ARRAY_FOREACH(each, &symbol_table_load(pass->survey->symbols)->list) {
        const struct symbols_symbol *symbol = &each->symbol;
        if (symbol->kind != SYMBOLS_CODE && symbol->kind != SYMBOLS_INDIRECT_CODE)
            continue;
        code_survey_mark(pass->survey, MARK_ENTERED, symbol->address);
        code_survey_mark(pass->survey, MARK_CERTAIN, symbol->address);
        if (symbol->size)
            intervals_add(&pass->functions,
                          (struct symbols_range){symbol->address, symbol->address + symbol->size},
                          0);
    }
    intervals_finish(&pass->functions);
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void divide_section(struct survey_pass *pass, const GElf_Shdr *section)
{
    struct code_survey *survey = pass->survey;
    struct unwind_memory memory = memory_at(survey->symbols, section->sh_addr);
    struct symbols_range whole = {memory.address,
                                  memory.address + MIN(memory.size, section->sh_size)};
    if (survey->parts.count && ARRAY_LAST(&survey->parts)->end > whole.start)
        return;
    AUTO_ARRAY boundary_array boundaries = {0};
    ARRAY_PUSH(&boundaries, whole.end);
    ARRAY_FOREACH(function, &pass->functions) {
        if (symbols_range_holds(whole, function->range.start))
            ARRAY_PUSH(&boundaries, function->range.start);
        if (symbols_range_holds(whole, function->range.end))
            ARRAY_PUSH(&boundaries, function->range.end);
    }
    ARRAY_SORT(&boundaries, compare_numbers);
    uint64_t start = whole.start;
    ARRAY_FOREACH(end, &boundaries) {
        if (*end == start)
            continue;
        bool is_function = intervals_find(&pass->functions, start);
        if (is_function || start == whole.start) {
            ARRAY_PUSH(&survey->parts,
                       (struct code_part){start, is_function ? *end : start, *end,
                                          .bytes = memory.data + (start - whole.start)});
            code_survey_mark(survey, MARK_ENTERED, start);
        }
        start = ARRAY_LAST(&survey->parts)->end = *end;
    }
}

static void take_address(struct code_survey *survey, uint64_t address)
{
    code_survey_mark(survey, MARK_ENTERED, address);
    code_survey_mark(survey, MARK_ADDRESS_TAKEN, address);
}

/* A file that can be loaded anywhere has its pointers in relocations or, if those are packed, in
 * data that the loader can write. */
static void scan_data(struct code_survey *survey, const GElf_Shdr *section)
{
    const char *name = elf_file_section_name(survey->symbols->file.elf, section) ?: "";
    if (!(section->sh_flags & SHF_WRITE) && section->sh_type != SHT_RELA &&
        !(survey->is_absolute && section->sh_type == SHT_PROGBITS && !strstr(name, ".eh_frame")))
        return;
    struct unwind_memory memory = memory_at(survey->symbols, section->sh_addr);
    struct cursor in = cursor_over(memory.data, MIN(memory.size, section->sh_size));
    cursor_bytes(&in, -section->sh_addr % sizeof(uint64_t));
    while (cursor_left(&in) >= sizeof(uint64_t))
        take_address(survey, cursor_fixed(&in, sizeof(uint64_t)));
}

/* The kernel restarts such a sequence only if it finds the pc inside. */
static void find_restartable_sequences(struct code_survey *survey)
{
    GElf_Shdr section;
    if (!elf_file_section(survey->symbols->file.elf, "__rseq_cs", &section))
        return;
    struct unwind_memory memory = memory_at(survey->symbols, section.sh_addr);
    struct rseq_cs entry;
    for (size_t at = 0; at + sizeof entry <= MIN(memory.size, section.sh_size);
         at += sizeof entry) {
        memcpy(&entry, memory.data + at, sizeof entry);
        symbols_relocate(survey->symbols, memory.address + at, (uint8_t *)&entry, sizeof entry);
        intervals_add(
            &survey->managed,
            (struct symbols_range){entry.start_ip, entry.start_ip + entry.post_commit_offset}, 0);
    }
}

static bool has_text_relocations(Elf *elf)
{
    Elf_Data *data = elf_getdata(elf_file_section_of_type(elf, SHT_DYNAMIC, NULL), NULL);
    GElf_Dyn entry;
    for (int index = 0; gelf_getdyn(data, index, &entry); index++)
        if (entry.d_tag == DT_TEXTREL || (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL))
            return true;
    return false;
}

static void note_reference(void *context, uint64_t address, bool is_branch)
{
    struct survey_pass *pass = context;
    struct code_survey *survey = pass->survey;
    if (is_branch && (address < pass->part->start || address >= pass->part->end))
        code_survey_mark(survey, MARK_ENTERED, address);
    else if (!is_branch && symbols_range_holds(survey->code, address))
        take_address(survey, address);
    if (!is_branch && address % sizeof(int32_t) == 0 &&
        symbols_range_holds(survey->symbols->facts.image, address))
        ARRAY_PUSH(&survey->tables, address);
}

uint64_t code_survey_table_entry(const struct code_survey *survey, uint64_t table, size_t index)
{
    const uint64_t *tables = survey->tables.items;
    size_t next = PARTITION_POINT(at, survey->tables.count, tables[at] <= table);
    bool is_relative = next > 0 && tables[next - 1] == table;
    size_t size = is_relative ? sizeof(int32_t) : sizeof(uint64_t);
    struct unwind_memory memory = memory_at(survey->symbols, table + index * size);
    if (memory.size < size || (next < survey->tables.count && memory.address >= tables[next]))
        return 0;
    struct cursor in = unwind_cursor_at(&memory, 0);
    uint64_t target = unwind_read_signed(&in, size) + (is_relative ? table : 0);
    return symbols_range_holds(survey->code, target) ? target : 0;
}

/* A table's length is not known, so it is read as far as it leads to code, or up to the next one. A
 * wrong mark from the data behind it only costs a probe. */
static void mark_jump_tables(struct code_survey *survey)
{
    ARRAY_SORT(&survey->tables, compare_numbers);
    size_t kept = 0;
    ARRAY_FOREACH(table, &survey->tables) {
        struct unwind_memory memory = memory_at(survey->symbols, *table);
        struct cursor in = unwind_cursor_at(&memory, 0);
        uint64_t first = unwind_read_signed(&in, sizeof(int32_t));
        if (first && symbols_range_holds(survey->code, *table + first) &&
            (!kept || survey->tables.items[kept - 1] != *table))
            survey->tables.items[kept++] = *table;
    }
    survey->tables.count = kept;
    ARRAY_FOREACH(table, &survey->tables)
        for (uint64_t index = 0, target; (target = code_survey_table_entry(survey, *table, index));
             index++)
            code_survey_mark(survey, MARK_ENTERED, target);
}

void code_survey_init(struct code_survey *survey, struct symbols *symbols)
{
    Elf *elf = symbols->file.elf;
    GElf_Ehdr header;
    GElf_Shdr section;
    *survey =
        (struct code_survey){symbols, symbols->code,
                             .is_absolute = gelf_getehdr(elf, &header) && header.e_type == ET_EXEC};
    if (survey->code.end - survey->code.start > PROBE_REACH)
        survey->code = (struct symbols_range){0};
    for (int mark = 0; mark < MARK_KINDS; mark++)
        survey->marks[mark] =
            memory_allocate((survey->code.end - survey->code.start) / CHAR_BIT + 1);
    struct survey_pass pass = {.survey = survey};
    find_functions(&pass);
    for (Elf_Scn *each = NULL; survey->code.end && (each = elf_nextscn(elf, each));) {
        if (!gelf_getshdr(each, &section) || !(section.sh_flags & SHF_ALLOC) ||
            section.sh_type == SHT_NOBITS)
            continue;
        if (section.sh_flags & SHF_EXECINSTR)
            divide_section(&pass, &section);
        else
            scan_data(survey, &section);
    }
    free(pass.functions.items);
    ARRAY_FOREACH(part, &survey->parts) {
        pass.part = part;
        probe_machine_scan(part->bytes, part->end - part->start, part->start, survey->is_absolute,
                           note_reference, &pass);
    }
    mark_jump_tables(survey);
    find_restartable_sequences(survey);
    if (elf_file_section(elf, ".go.buildinfo", NULL) || elf_file_section(elf, ".gopclntab", NULL) ||
        has_text_relocations(elf))
        intervals_add(&survey->managed, survey->code, 0);
    intervals_finish(&survey->managed);
}

void code_survey_deinit(struct code_survey *survey)
{
    ARRAY_FOREACH(part, &survey->parts)
        free(part->details);
    ARRAY_DEINIT(&survey->parts);
    ARRAY_DEINIT(&survey->tables);
    free(survey->managed.items);
    for (int mark = 0; mark < MARK_KINDS; mark++)
        free(survey->marks[mark]);
}
