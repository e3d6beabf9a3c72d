/* The kernel's functions, from /proc/kallsyms. A zeroed table has none. */
#pragma once

#include "common/array.h"
#include "common/buffer.h"

#include <stdbool.h>
#include <stdint.h>

struct kernel_symbol {
    uint64_t start, size;
    const char *name;
    bool is_announced; /* to the experiment */
};

struct kernel_symbols {
    struct buffer text;
    ARRAY(struct kernel_symbol) functions;
};

/* Does nothing a second time. Where the kernel withholds its addresses, all the kernel is one
 * function. */
void kernel_symbols_load(struct kernel_symbols *symbols);
void kernel_symbols_deinit(struct kernel_symbols *symbols);

/* Or NULL. */
struct kernel_symbol *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address);
