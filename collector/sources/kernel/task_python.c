#include "collector/sources/kernel/task_python.h"

#include "collector/recording/program.h"
#include "common/format/python_address.h"

#include <sys/uio.h>

enum { CACHED_PAGES = 16, FIRST_CAPACITY = 64 };

void task_python_deinit(struct task_python *python)
{
    table_deinit(&python->defined);
    *python = (struct task_python){0};
}

void task_python_inherit(struct task_python *python, const struct task_python *parent)
{
    *python = *parent;
    python->defined = (struct table){0};
}

static uint64_t find_export(const struct code_mapping *mapping, const char *name)
{
    struct symbols_symbol symbol;
    return symbols_find_export(mapping->file->symbols, name, &symbol)
               ? symbol.address + mapping->bias
               : 0;
}

struct interpreter_search {
    const struct code_space *code;
    const struct code_mapping *mapping;
};

static uint64_t find_symbol(void *context, const char *name)
{
    const struct interpreter_search *search = context;
    struct symbols_symbol hidden;
    if (!code_file_is_python(search->mapping->file))
        return symbols_find_symbol(search->mapping->file->symbols, name, &hidden)
                   ? hidden.address + search->mapping->bias
                   : 0;
    uint64_t address = find_export(search->mapping, name);
    if (!address || strcmp(name, "Py_Version") == 0) /* a copy has no value in its file */
        return address;
    ARRAY_FOREACH(mapping, &search->code->mappings)
        if (symbols_facts(mapping->file->symbols)->interpreter)
            address = find_export(mapping, name) ?: address;
    return address;
}

static bool read_file(void *context, uint64_t address, void *into, size_t size)
{
    const struct code_mapping *mapping = context;
    size_t available = 0;
    const uint8_t *bytes =
        symbols_bytes(mapping->file->symbols, address - mapping->bias, &available);
    return bytes && available >= size && memcpy(into, bytes, size);
}

static void search(struct task_python *python, const struct code_space *code)
{
    python->was_sought = true;
    ARRAY_FOREACH(mapping, &code->mappings) {
        struct symbols *symbols = mapping->file->symbols;
        struct symbols_symbol symbol;
        if (!code_file_is_python(mapping->file) &&
            !(program_hides_python(symbols) &&
              symbols_find_symbol(symbols, PYTHON_INTERPRETER_SYMBOL, &symbol)))
            continue;
        struct python_reader reader = {.read = read_file, .context = mapping};
        python->obstacle = python_identify(&python->interpreter, &reader, find_symbol,
                                           &(struct interpreter_search){code, mapping});
        python->start = mapping->start;
        python->end = mapping->end;
        return;
    }
}

static bool is_in_interpreter(const struct task_python *python, uint64_t address)
{
    return address >= python->start && address < python->end;
}

void task_python_observe(struct task_python *python, const struct code_space *code,
                         const uint64_t *addresses, size_t count, struct stream *stream,
                         uint64_t time_ns)
{
    if (python->was_seen)
        return;
    if (!python->was_sought && !python->end)
        search(python, code);
    for (size_t i = 0; python->end && i < count; i++)
        python->was_seen |= is_in_interpreter(python, addresses[i]);
    if (!python->was_seen)
        return;
    char version[PYTHON_VERSION_SIZE];
    python_describe_version(&python->interpreter, version);
    STREAM_WRITE(stream, python_interpreter, time_ns, .address = python->start, .version = version,
                 .obstacle = python->obstacle);
}

struct remote_pages {
    pid_t tid;
    uint64_t starts[CACHED_PAGES];
    uint8_t bytes[CACHED_PAGES][ARCH_SMALLEST_PAGE];
};

static bool read_remote(void *context, uint64_t address, void *into, size_t size)
{
    struct remote_pages *pages = context;
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (address + done) % ARCH_SMALLEST_PAGE;
        uint64_t start = address + done - offset;
        size_t index = start / ARCH_SMALLEST_PAGE % CACHED_PAGES;
        struct iovec here = {pages->bytes[index], ARCH_SMALLEST_PAGE};
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's */
        struct iovec there = {(void *)start, ARCH_SMALLEST_PAGE};
        if (start == 0 || (pages->starts[index] != start &&
                           process_vm_readv(pages->tid, &here, 1, &there, 1, 0) <= 0))
            return false;
        pages->starts[index] = start;
        part = MIN(size - done, ARCH_SMALLEST_PAGE - offset);
        memcpy((uint8_t *)into + done, pages->bytes[index] + offset, part);
    }
    return true;
}

typedef ARRAY(struct python_frame) python_frame_array;

static enum python_walk read_frames(const struct python_reader *reader, uint64_t thread,
                                    uint64_t high, python_frame_array *frames)
{
    enum python_walk status = PYTHON_TOO_DEEP;
    for (size_t capacity = FIRST_CAPACITY;
         status == PYTHON_TOO_DEEP && capacity <= PYTHON_MOST_FRAMES; capacity *= 4) {
        ARRAY_RESIZE(frames, capacity);
        status = python_read_frames(reader, thread, frames->items, capacity, &frames->count);
        if (status == PYTHON_WHOLE)
            status =
                python_read_outer_frames(reader, high, frames->items, capacity, &frames->count);
    }
    return status;
}

/* Leaves `frames` empty for a thread that runs no Python code. */
static enum python_walk find_frames(const struct python_reader *reader, struct blocked_stack *stack,
                                    python_frame_array *frames)
{
    uint64_t low = stack->sps[0], high = stack->sps[stack->count - 1];
    if (stack->thread_state && !python_has_subinterpreters(reader) &&
        read_frames(reader, stack->thread_state, high, frames) == PYTHON_WHOLE &&
        frames->count > 0 && frames->items[0].anchor >= low && frames->items[0].anchor < high)
        return PYTHON_WHOLE;
    frames->count = 0;
    stack->thread_state = python_find_thread(reader, low, high);
    return stack->thread_state ? read_frames(reader, stack->thread_state, high, frames)
                               : PYTHON_WHOLE;
}

static uint64_t define(struct task_python *python, const struct python_function *function,
                       struct stream *stream, uint64_t time_ns)
{
    uint64_t start = python_address_of(function->name, function->file, function->first_line);
    uint64_t *is_defined = table_insert(&python->defined, start);
    if (!*is_defined)
        *is_defined = STREAM_WRITE(stream, python_function, time_ns, .start = start,
                                   .first_line = function->first_line, .name = function->name,
                                   .file = function->file);
    return start;
}

static uint64_t address_of(struct task_python *python, const struct python_reader *reader,
                           const struct python_frame *frame, struct stream *stream,
                           uint64_t time_ns)
{
    struct python_function function;
    if (python_code_is_internal(reader, frame->code) ||
        !python_read_function(reader, frame->code, &function))
        return 0;
    return python_address_of_line(
        define(python, &function, stream, time_ns), function.first_line,
        python_code_line(reader, frame->code, python_frame_offset(reader, frame)));
}

/* The made-up frame goes between the interpreter and the C library. */
static void add_gil_frame(struct task_python *python, const struct blocked_stack *stack,
                          size_t first_in_interpreter, python_frame_array *frames,
                          struct stream *stream, uint64_t time_ns)
{
    static const struct python_function waiting = {.name = PYTHON_GIL_FUNCTION};
    ARRAY_PUSH(frames, (struct python_frame){0});
    memmove(frames->items + 1, frames->items, (frames->count - 1) * sizeof *frames->items);
    frames->items[0] = (struct python_frame){.address = define(python, &waiting, stream, time_ns),
                                             .anchor = stack->sps[first_in_interpreter - 1]};
}

bool task_python_add_frames(struct task_python *python, struct blocked_stack *stack,
                            struct stream *stream, uint64_t time_ns)
{
    size_t first = 0;
    while (first < stack->count && !is_in_interpreter(python, stack->addresses[first]))
        first++;
    if (first == stack->count)
        return true;
    AUTO_FREE struct remote_pages *pages = memory_allocate(sizeof *pages);
    pages->tid = stack->tid;
    struct python_reader reader = {&python->interpreter, read_remote, pages};
    AUTO_ARRAY python_frame_array frames = {0};
    if (find_frames(&reader, stack, &frames) == PYTHON_BROKEN)
        return false;
    ARRAY_FOREACH(frame, &frames)
        frame->address = address_of(python, &reader, frame, stream, time_ns);
    struct python_gil gil;
    stack->awaits_gil = first > 0 && stack->futex && python_find_gil(&reader, stack->futex, &gil);
    if (stack->awaits_gil)
        add_gil_frame(python, stack, first, &frames, stream, time_ns);
    stack->count = python_splice(stack->addresses, stack->sps, stack->count, frames.items,
                                 MIN(frames.count, stack->capacity - stack->count));
    return true;
}
