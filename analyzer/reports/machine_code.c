#include "analyzer/reports/machine_code.h"

#include "common/symbols/abbreviate.h"
#include "common/symbols/demangle.h"
#include "common/symbols/intervals.h"
#include "common/symbols/names.h"

#include <inttypes.h>

/* Code with no symbol and no unwind data may be a whole section, which nobody wants listed. */
enum { LONGEST_RANGE_BYTES = 1 << 20 };

typedef ARRAY(struct symbols_range) range_array;

void frame_index_init(struct frame_index *index, const struct stacks *stacks)
{
    *index = (struct frame_index){
        .stacks = stacks,
        .first = memory_allocate_array(stacks->functions.count, sizeof *index->first),
        .next = memory_allocate_array(stacks->frames.count, sizeof *index->next),
    };
    for (uint32_t frame = 1; frame < stacks->frames.count; frame++) {
        uint32_t function = stacks->frames.items[frame].function;
        index->next[frame] = index->first[function];
        index->first[function] = frame;
    }
}

void frame_index_deinit(struct frame_index *index)
{
    free(index->first);
    free(index->next);
}

static bool ranges_hold(const range_array *ranges, uint64_t address)
{
    ARRAY_FOREACH(range, ranges)
        if (symbols_range_holds(*range, address))
            return true;
    return false;
}

/* The outermost of the `count` levels that is in the function `name`, or NULL. */
static struct symbols_frame *level_named(struct symbols_frame *levels, size_t count,
                                         const char *name)
{
    while (count-- > 0)
        if (strcmp(levels[count].function->name, name) == 0)
            return &levels[count];
    return NULL;
}

static void add_copy_at(range_array *ranges, struct symbols *symbols, const char *name,
                        uint64_t address)
{
    struct symbols_frame levels[SYMBOLS_MAX_FRAMES];
    struct symbols_frame *level =
        level_named(levels, symbols_resolve(symbols, address, levels), name);
    struct symbols_range range;
    Dwarf_Addr base = 0;
    if (level && level->has_die) {
        for (ptrdiff_t next = 0;
             (next = dwarf_ranges(&level->die, next, &base, &range.start, &range.end)) > 0;)
            ARRAY_PUSH(ranges, range);
    } else if (level) {
        symbols_code_at(symbols, address, &range);
        ARRAY_PUSH(ranges, range);
    }
}

static void add_instruction(struct machine_code *code, const struct instruction *instruction,
                            const char *name)
{
    struct symbols_frame levels[SYMBOLS_MAX_FRAMES];
    size_t count = symbols_resolve(code->symbols, instruction->address, levels);
    const struct symbols_frame *own = level_named(levels, count, name);
    ARRAY_PUSH(&code->instructions,
               (struct listed_instruction){*instruction, levels[0], own ? own->file : NULL,
                                           own ? own->line : 0});
}

static int compare_ranges(const void *left, const void *right)
{
    return COMPARE(((const struct symbols_range *)left)->start,
                   ((const struct symbols_range *)right)->start);
}

static void decode_ranges(struct machine_code *code, range_array *ranges, const char *name)
{
    ARRAY_SORT(ranges, compare_ranges);
    uint64_t address = 0;
    ARRAY_FOREACH(range, ranges) {
        uint64_t end = MIN(range->end, range->start + LONGEST_RANGE_BYTES);
        struct instruction instruction;
        for (address = MAX(address, range->start); address < end; address += instruction.size) {
            size_t available = 0;
            const uint8_t *bytes = symbols_bytes(code->symbols, address, &available);
            if (!bytes)
                break;
            instruction_decode(bytes, available, address, &instruction);
            add_instruction(code, &instruction, name);
        }
    }
}

void machine_code_of_function(struct machine_code *code, const struct frame_index *index,
                              uint32_t function)
{
    const struct stacks *stacks = index->stacks;
    const struct function *wanted = &stacks->functions.items[function];
    *code = (struct machine_code){.symbols = stacks->objects.items[wanted->object].symbols};
    AUTO_ARRAY range_array ranges = {0};
    for (uint32_t frame = index->first[function]; frame && code->symbols;
         frame = index->next[frame]) {
        uint64_t address = stacks->frames.items[frame].address;
        size_t known_count = ranges.count;
        if (!ranges_hold(&ranges, address))
            add_copy_at(&ranges, code->symbols, wanted->name, address);
        /* Compilers list the range with the entry first. */
        if (ranges.count > known_count && !stacks->frames.items[frame].is_inlined)
            code->entry = ranges.items[known_count].start;
    }
    decode_ranges(code, &ranges, wanted->name);
}

void machine_code_of_name(struct machine_code *code, struct symbols *symbols, const char *name)
{
    *code = (struct machine_code){.symbols = symbols};
    AUTO_ARRAY range_array ranges = {0};
    ranges.count = symbols_function_ranges(symbols, name, &ranges.items);
    decode_ranges(code, &ranges, name);
}

void machine_code_deinit(struct machine_code *code)
{
    ARRAY_DEINIT(&code->instructions);
}

static int compare_with_instruction(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct instruction *instruction = &((const struct listed_instruction *)item)->instruction;
    return address < instruction->address ? -1
                                          : address >= instruction->address + instruction->size;
}

const struct listed_instruction *machine_code_find(const struct machine_code *code,
                                                   uint64_t address)
{
    return ARRAY_SEARCH(&code->instructions, &address, compare_with_instruction);
}

size_t machine_code_start(const struct machine_code *code)
{
    const struct listed_instruction *entry = machine_code_find(code, code->entry);
    return entry ? (size_t)(entry - code->instructions.items) : 0;
}

static char *text_with_comment(const struct instruction *instruction, const char *full_name,
                               uint64_t offset)
{
    AUTO_FREE char *name = abbreviate_name(full_name);
    return offset ? string_format("%s  # %s+0x%" PRIx64, instruction->text, name, offset)
                  : string_format("%s  # %s", instruction->text, name);
}

char *machine_code_text(const struct machine_code *code, const struct instruction *instruction)
{
    uint64_t offset = 0;
    const char *variable = instruction->reference
                               ? symbols_variable_at(code->symbols, instruction->reference, &offset)
                               : NULL;
    if (variable)
        return text_with_comment(instruction, variable, offset);
    /* Rust and -fno-plt call through the global offset table. */
    bool leaves = instruction->kind == INSTRUCTION_CALL || instruction->kind == INSTRUCTION_JUMP;
    const char *linked = leaves && instruction->reference
                             ? symbols_slot_name(code->symbols, instruction->reference)
                             : NULL;
    if (linked) {
        AUTO_FREE char *name = demangle(linked, false);
        return text_with_comment(instruction, name, 0);
    }
    bool is_local =
        instruction->kind != INSTRUCTION_CALL && machine_code_find(code, instruction->target);
    if (!instruction->target || is_local)
        return string_copy(instruction->text);
    struct symbols_range range;
    const struct symbols_function *target =
        symbols_code_at(code->symbols, instruction->target, &range);
    return text_with_comment(instruction, target->short_name, instruction->target - range.start);
}
