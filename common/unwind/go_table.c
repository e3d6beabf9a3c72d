#include "common/unwind/go_table.h"

enum {
    WORD = 8,
    NOTE_GO_BUILD_ID = 4,
    FLAG_OUTERMOST = 1,
    FLAG_WRITES_SP = 2,
    INLINED_CALL_VALUES = 2, /* among a function's further tables of values */
};

/* What differs between the layouts. Places in `moduledata` are counted in words. */
static const struct go_layout {
    uint32_t magic;
    uint8_t entry_size; /* of a function's address or offset */
    uint8_t inlined_tree_index, inlined_call_size;
    uint8_t text_word, function_data_word;
} layouts[] = {
    [GO_1_2] = {0xfffffffb, 8, 4, 20, 0, 0},
    [GO_1_16] = {0xfffffffa, 8, 3, 20, 0, 0},
    [GO_1_18] = {0xfffffff0, 4, 3, 20, 22, 38},
    [GO_1_20] = {0xfffffff1, 4, 3, 16, 22, 40},
};

static struct cursor cursor_at_address(const struct unwind_image *image, uint64_t address)
{
    struct unwind_memory memory = unwind_image_memory(image, address);
    return unwind_cursor_at(&memory, 0);
}

static uint64_t number_at(const struct unwind_memory *memory, uint64_t offset, size_t size)
{
    struct cursor in = unwind_cursor_at(memory, offset);
    return cursor_fixed(&in, size);
}

static const char *string_at(const struct go_table *table, uint64_t offset)
{
    struct cursor in = unwind_cursor_at(&table->bytes, offset);
    return cursor_string(&in);
}

/* A pointer in a file is as linked. In a process the loader has added the bias. */
static uint64_t loaded(const struct unwind_image *image, uint64_t pointer)
{
    return image->file.data ? pointer + image->headers.bias : pointer;
}

bool go_table_is_announced(const struct unwind_image *image)
{
    const struct elf_headers *headers = &image->headers;
    for (size_t i = 0; i < headers->segment_count; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type != PT_NOTE)
            continue;
        struct cursor rest = cursor_at_address(image, headers->bias + segment->p_vaddr);
        struct cursor in = cursor_part(&rest, segment->p_filesz);
        while (!in.failed && cursor_left(&in)) {
            uint64_t name_size = cursor_fixed(&in, 4), size = cursor_fixed(&in, 4);
            uint64_t type = cursor_fixed(&in, 4);
            const uint8_t *name = cursor_bytes(&in, (name_size + 3) / 4 * 4);
            if (name && type == NOTE_GO_BUILD_ID && name_size == 4 && !memcmp(name, "Go\0", 4))
                return true;
            cursor_bytes(&in, (size + 3) / 4 * 4);
        }
    }
    return false;
}

static bool read_header(struct go_table *table)
{
    struct cursor in = unwind_cursor_at(&table->bytes, 0);
    uint64_t magic = cursor_fixed(&in, 4), padding = cursor_fixed(&in, 2);
    table->instruction_unit = (uint8_t)cursor_fixed(&in, 1);
    for (table->version = GO_1_2; layouts[table->version].magic != magic; table->version++)
        if (table->version == GO_1_20)
            return false;
    if (padding != 0 || cursor_fixed(&in, 1) != WORD)
        return false;
    table->function_count = cursor_fixed(&in, WORD);
    if (table->version == GO_1_2) {
        table->functions = 2 * WORD;
        table->files = (uint32_t)number_at(
            &table->bytes, table->functions + (2 * table->function_count + 1) * WORD, 4);
    } else {
        cursor_bytes(&in, table->version == GO_1_16 ? WORD : 2 * WORD);
        table->names = (uint32_t)cursor_fixed(&in, WORD);
        table->units = (uint32_t)cursor_fixed(&in, WORD);
        table->files = (uint32_t)cursor_fixed(&in, WORD);
        table->values = (uint32_t)cursor_fixed(&in, WORD);
        table->functions = (uint32_t)cursor_fixed(&in, WORD);
    }
    return !in.failed && table->function_count < table->bytes.size / WORD;
}

/* `moduledata` starts with the table's address. Soon after comes the address of a part just past
 * the header: of the names or, in the oldest layout, of the list of functions. */
static bool may_be_module(const uint64_t words[4])
{
    enum { LARGEST_HEADER = 128 };
    return words[0] && ((words[1] - words[0] - 1 < LARGEST_HEADER && words[2] == words[3]) ||
                        (words[3] - words[0] == 2 * (uint64_t)WORD && words[1] == words[2]));
}

static bool read_module(struct go_table *table, const struct unwind_image *image, uint64_t address)
{
    struct unwind_memory module = unwind_image_memory(image, address);
    *table = (struct go_table){.image = *image, .module = address};
    table->bytes = unwind_image_memory(image, loaded(image, number_at(&module, 0, WORD)));
    if (!read_header(table))
        return false;
    const struct go_layout *layout = &layouts[table->version];
    table->text = loaded(image, number_at(&module, (uint64_t)layout->text_word * WORD, WORD));
    table->function_data =
        loaded(image, number_at(&module, (uint64_t)layout->function_data_word * WORD, WORD));
    return true;
}

__attribute__((no_sanitize("address"))) static bool
search_segment(struct go_table *table, const struct unwind_image *image, struct unwind_memory data)
{
    uint64_t words[4];
    for (uint64_t offset = -data.address % WORD; offset + sizeof words <= data.size;
         offset += WORD) {
        __builtin_memcpy(words, data.data + offset, sizeof words);
        if (may_be_module(words) && read_module(table, image, data.address + offset))
            return true;
    }
    return false;
}

bool go_table_find(struct go_table *table, const struct unwind_image *image, uint64_t hint)
{
    if (hint && read_module(table, image, hint))
        return true;
    const struct elf_headers *headers = &image->headers;
    for (size_t i = headers->segment_count; i-- > 0;) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) &&
            search_segment(table, image,
                           unwind_image_memory(image, headers->bias + segment->p_vaddr)))
            return true;
    }
    return false;
}

/* The list has an address and an offset for each function, and then the end of the last. */
static uint64_t list_item(const struct go_table *table, uint64_t index)
{
    size_t size = layouts[table->version].entry_size;
    return number_at(&table->bytes, table->functions + index * size, size);
}

static uint64_t start_of(const struct go_table *table, uint64_t index)
{
    uint64_t start = list_item(table, 2 * index);
    return table->version >= GO_1_18 ? table->text + start : loaded(&table->image, start);
}

static bool is_one_of(const char *name, const char *const *names)
{
    for (; *names; names++)
        if (strcmp(name, *names) == 0)
            return true;
    return false;
}

/* The flags exist from Go 1.17. They do not tell which functions give up their goroutine. */
static void classify(struct go_function *function, unsigned flags)
{
    static const char *const outermost[] = {"runtime.goexit",
                                            "runtime.mstart",
                                            "runtime.rt0_go",
                                            "runtime.mcall",
                                            "runtime.morestack",
                                            "runtime.sigtramp",
                                            "runtime.sigreturn",
                                            "runtime.sigreturn__sigaction",
                                            NULL};
    static const char *const switching[] = {"runtime.systemstack", "runtime.asmcgocall",
                                            "runtime.nanotime1", "runtime.walltime1", NULL};
    function->is_outermost = (flags & FLAG_OUTERMOST) || is_one_of(function->name, outermost);
    function->switches_stacks = (flags & FLAG_WRITES_SP) || is_one_of(function->name, switching);
    function->is_callback =
        is_one_of(function->name,
                  (const char *const[]){"runtime.cgocallback", "runtime.cgocallback_gofunc", NULL});
    function->switches_stacks |= function->is_callback;
}

/* `in` is at the function's list of further data, which has `count` items. */
static uint64_t read_inlined_tree(const struct go_table *table, struct cursor *in, uint64_t count)
{
    const struct go_layout *layout = &layouts[table->version];
    if (count <= layout->inlined_tree_index)
        return 0;
    cursor_bytes(in, -unwind_offset_of(&table->bytes, in) % layout->entry_size +
                         (uint64_t)layout->inlined_tree_index * layout->entry_size);
    uint64_t place = cursor_fixed(in, layout->entry_size);
    if (table->version >= GO_1_18)
        return place == UINT32_MAX ? 0 : table->function_data + place;
    return place ? loaded(&table->image, place) : 0;
}

bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *function)
{
    uint64_t base = table->version == GO_1_2 ? 0 : table->functions;
    struct cursor in = unwind_cursor_at(&table->bytes, base + list_item(table, 2 * index + 1));
    *function =
        (struct go_function){.start = start_of(table, index), .end = start_of(table, index + 1)};
    cursor_bytes(&in, layouts[table->version].entry_size);
    function->name = string_at(table, table->names + cursor_fixed(&in, 4));
    cursor_bytes(&in, 8); /* the size of its arguments, and where it runs deferred calls */
    for (enum go_values which = GO_FRAME_SIZE; which <= GO_LINE; which++)
        function->values[which] = (uint32_t)cursor_fixed(&in, 4);
    uint64_t values_count = cursor_fixed(&in, 4);
    function->unit = table->version >= GO_1_16 ? (uint32_t)cursor_fixed(&in, 4) : 0;
    function->line = table->version >= GO_1_20 ? (int)cursor_fixed(&in, 4) : 0;
    const uint8_t *tail = cursor_bytes(&in, 4); /* an ID, flags, padding and a count */
    if (!tail || index >= table->function_count || function->end < function->start)
        return false;
    classify(function, table->version >= GO_1_16 ? tail[1] : 0);
    struct cursor values = cursor_part(&in, 4 * values_count);
    cursor_bytes(&values, 4 * (size_t)INLINED_CALL_VALUES);
    function->values[GO_INLINED_CALL] = (uint32_t)cursor_fixed(&values, 4);
    function->inlined_tree = read_inlined_tree(table, &in, tail[3]);
    return *function->name;
}

bool go_table_function_at(const struct go_table *table, uint64_t address,
                          struct go_function *function)
{
    uint64_t low = 0, high = table->function_count;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        *(start_of(table, middle) <= address ? &low : &high) = middle;
    }
    return go_table_function(table, low, function) && address >= function->start &&
           address < function->end;
}

/* A table is pairs: a change of the value, with its sign in the lowest bit, and the length of the
 * code that has the new value. */
int32_t go_table_value(const struct go_table *table, const struct go_function *function,
                       enum go_values which, uint64_t address)
{
    if (!function->values[which])
        return -1;
    struct cursor in =
        unwind_cursor_at(&table->bytes, (uint64_t)table->values + function->values[which]);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function->start; !in.failed;) {
        uint32_t change = (uint32_t)cursor_varint(&in);
        if (change == 0 && end != function->start)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += cursor_varint(&in) * table->instruction_unit;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

const char *go_table_file(const struct go_table *table, const struct go_function *function,
                          uint64_t address)
{
    int32_t file = go_table_value(table, function, GO_FILE, address);
    if (file < 0)
        return "";
    if (table->version == GO_1_2)
        return string_at(table, number_at(&table->bytes, table->files + 4 * (uint64_t)file, 4));
    uint64_t index = (uint64_t)function->unit + (uint64_t)file;
    return string_at(table, table->files + number_at(&table->bytes, table->units + 4 * index, 4));
}

bool go_table_inlined_call(const struct go_table *table, const struct go_function *function,
                           uint64_t address, struct go_inlined_call *call)
{
    int32_t index = go_table_value(table, function, GO_INLINED_CALL, address);
    if (index < 0 || !function->inlined_tree)
        return false;
    struct cursor in = cursor_at_address(
        &table->image,
        function->inlined_tree + (uint64_t)index * layouts[table->version].inlined_call_size);
    bool has_call_line = table->version < GO_1_20;
    cursor_bytes(&in, has_call_line ? 8 : 4);
    uint64_t call_line = has_call_line ? cursor_fixed(&in, 4) : 0;
    uint64_t name = table->names + cursor_fixed(&in, 4);
    call->name = string_at(table, name);
    call->call_address = function->start + cursor_fixed(&in, 4);
    call->line = has_call_line ? 0 : (int)cursor_fixed(&in, 4);
    /* The magic number does not change with every detail, so the call must agree with the rest. */
    if (has_call_line)
        return !in.failed && *call->name &&
               (int64_t)call_line == go_table_value(table, function, GO_LINE, call->call_address);
    return !in.failed && *call->name && call->call_address < function->end &&
           (name == table->names || !*string_at(table, name - 1));
}
