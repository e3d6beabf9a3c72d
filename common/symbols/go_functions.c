/* Names, lines and inlined calls of a Go program, for one that has no symbols or no DWARF. */
#include "common/symbols/internal.h"

static bool has_go_section(Elf *elf)
{
    return elf_file_section(elf, ".noptrdata", NULL) || elf_file_section(elf, ".gopclntab", NULL);
}

static const struct go_table *table_of(struct symbols *symbols)
{
    if (!symbols->go.was_sought) {
        size_t size = 0;
        const char *bytes = elf_rawfile(symbols->file.elf, &size);
        struct unwind_image image = {.file = {0, size, (const uint8_t *)bytes}};
        symbols->go.was_sought = true;
        symbols->go.is_found =
            bytes && elf_headers_read(&image.headers, bytes, size, 0) &&
            (has_go_section(symbols->file.elf) || go_table_is_announced(&image)) &&
            go_table_find(&symbols->go.table, &image, 0);
    }
    return symbols->go.is_found ? &symbols->go.table : NULL;
}

bool symbols_is_go(struct symbols *symbols)
{
    return table_of(symbols);
}

void go_functions_add_symbols(struct symbols *symbols)
{
    const struct go_table *table = table_of(symbols);
    struct go_function function;
    for (uint64_t i = 0; table && i < table->function_count; i++)
        if (go_table_function(table, i, &function))
            ARRAY_PUSH(&symbols->table.list,
                       (struct table_symbol){.symbol = {function.name, function.start,
                                                        function.end - function.start, SYMBOLS_CODE,
                                                        true}});
}

static const char *pooled_file(struct symbols *symbols, const struct go_function *function,
                               uint64_t address)
{
    const char *path = go_table_file(&symbols->go.table, function, address);
    return *path ? name_pool_add(&symbols->pool.strings, path) : NULL;
}

static const struct symbols_function *pooled_function(struct symbols *symbols, const char *name,
                                                      const char *file, int line)
{
    name = name_pool_add(&symbols->pool.strings, name);
    return pool_function(&symbols->pool,
                         (struct symbols_function){
                             .name = name, .short_name = name, .file = file, .line = MAX(line, 0)});
}

size_t go_functions_resolve(struct symbols *symbols, uint64_t address,
                            struct symbols_frame frames[SYMBOLS_MAX_FRAMES])
{
    const struct go_table *table = table_of(symbols);
    struct go_function function;
    if (!table || !go_table_function_at(table, address, &function))
        return 0;
    for (size_t count = 0;; count++) {
        struct symbols_frame *frame = &frames[count];
        struct go_inlined_call call;
        int line = go_table_value(table, &function, GO_LINE, address);
        *frame = (struct symbols_frame){
            .file = pooled_file(symbols, &function, address),
            .line = MAX(line, 0),
            .is_inlined = count + 1 < SYMBOLS_MAX_FRAMES &&
                          go_table_inlined_call(table, &function, address, &call),
            .entry = function.start,
        };
        if (!frame->is_inlined) {
            frame->function = pooled_function(
                symbols, function.name, pooled_file(symbols, &function, function.start),
                function.line ?: go_table_value(table, &function, GO_LINE, function.start));
            return count + 1;
        }
        frame->function = pooled_function(symbols, call.name, frame->file, call.line);
        address = call.call_address;
    }
}
