/* Unwind tables and stacks. The input is an ELF image, or else the sizes of an index and of a stack
 * followed by those and the frame descriptions. */
#include "common/unwind/unwind.h"
#include "testsuite/fuzz/fuzz.h"

enum { TABLES_ADDRESS = 0x1000, STACK_ADDRESS = 0x8000, MOST_FRAMES = 64 };

static bool find_object(void *context, UNUSED uint64_t address, struct unwind_object *object)
{
    *object = *(const struct unwind_object *)context;
    return true;
}

/* A copy of its own, so that the sanitizer sees a read past its end. */
static struct unwind_memory take_memory(struct cursor *in, uint64_t address, uint64_t size)
{
    size = MIN(size, cursor_left(in));
    return (struct unwind_memory){address, size, memory_copy(cursor_bytes(in, size), size)};
}

static void run(const uint8_t *bytes, size_t size)
{
    static struct unwind_cache cache;
    struct cursor in = cursor_over(bytes, size);
    uint64_t pc = cursor_fixed(&in, 2), index_size = cursor_fixed(&in, 1);
    struct unwind_memory stack = take_memory(&in, STACK_ADDRESS, cursor_fixed(&in, 1));
    struct unwind_memory index = take_memory(&in, TABLES_ADDRESS, index_size);
    struct unwind_memory frames = take_memory(&in, TABLES_ADDRESS + index.size, cursor_left(&in));
    struct unwind_object object;
    if (!unwind_object_from_file(&object, bytes, size, 0))
        object = (struct unwind_object){.index = index, .frames = frames};

    unwind_cache_forget(&cache);
    struct unwind_space space = {.cache = &cache, .find_object = find_object, .context = &object};
    struct unwind_cursor cursor;
    unwind_begin_at_return(&cursor, &space, &stack, pc, STACK_ADDRESS, STACK_ADDRESS + 16);
    uint64_t addresses[MOST_FRAMES];
    size_t count;
    unwind_stack(&cursor, addresses, COUNT_OF(addresses), &count);
    free((void *)stack.data);
    free((void *)index.data);
    free((void *)frames.data);
}

FUZZ_HARNESS("unwind", run);
