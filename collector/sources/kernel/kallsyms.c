#include "collector/sources/kernel/kallsyms.h"

#include "collector/arch/arch.h"
#include "common/os/procfs.h"
#include "common/text.h"

/* The file gives no sizes; this keeps the last function of a region from covering the gap after. */
enum { LARGEST_FUNCTION = 1 << 17 };

static int compare_starts(const void *a, const void *b)
{
    const struct kernel_symbol *left = a, *right = b;
    return COMPARE(left->start, right->start) ?: COMPARE(left->name, right->name);
}

/* A line is "ADDRESS TYPE NAME", perhaps with a tab and a module after it. */
static void add_line(struct kernel_symbols *symbols, char *line)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    if (start < KERNEL_LOWEST_ADDRESS || strnlen(rest, 4) < 4 || !strchr("tTwW", rest[1]))
        return;
    char *name = rest + 3;
    name[strcspn(name, "\t")] = '\0';
    if (!text_starts_with(name, "__pfx_")) /* padding before a function */
        ARRAY_PUSH(&symbols->functions, (struct kernel_symbol){.start = start, .name = name});
}

void kernel_symbols_load(struct kernel_symbols *symbols)
{
    if (symbols->functions.count > 0)
        return;
    char *rest = procfs_read_text(&symbols->text, "/proc/kallsyms") ? symbols->text.bytes : NULL;
    for (char *line; (line = strsep(&rest, "\n"));)
        add_line(symbols, line);
    ARRAY_SORT(&symbols->functions, compare_starts);
    ARRAY_FOREACH(function, &symbols->functions) {
        bool is_last = function == ARRAY_LAST(&symbols->functions);
        uint64_t next = is_last ? UINT64_MAX : function[1].start;
        function->size = MIN(next - function->start, LARGEST_FUNCTION);
    }
    if (symbols->functions.count == 0)
        ARRAY_PUSH(&symbols->functions, (struct kernel_symbol){.start = KERNEL_LOWEST_ADDRESS,
                                                               .size = ~KERNEL_LOWEST_ADDRESS,
                                                               .name = "<Kernel>"});
}

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
    buffer_deinit(&symbols->text);
    ARRAY_DEINIT(&symbols->functions);
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct kernel_symbol *function = item;
    return address < function->start ? -1 : address - function->start >= function->size;
}

struct kernel_symbol *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address)
{
    return ARRAY_SEARCH(&symbols->functions, &address, compare_address);
}
