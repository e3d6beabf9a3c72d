#include "analyzer/model/split_functions.h"

#include "analyzer/model/call_sites.h"
#include "common/symbols/demangle.h"
#include "common/symbols/die.h"

#include <string.h>

/* GCC places the call of a part at the function's own declaration. Without columns, that is also
 * where a function written on one line calls itself. */
static bool is_inlined_part(struct symbols_frame *inner, const struct symbols_frame *outer)
{
    if (!inner->has_die || inner->function != outer->function)
        return false;
    int line = die_number(&inner->die, DW_AT_decl_line);
    int column = die_number(&inner->die, DW_AT_decl_column);
    return die_number(&inner->die, DW_AT_call_line) == line &&
           die_number(&inner->die, DW_AT_call_column) == column && (column || inner->line != line);
}

size_t split_drop_inlined_heads(struct symbols_frame *levels, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct symbols_frame level = levels[i];
        if (i + 1 < count && is_inlined_part(&level, &levels[i + 1]))
            level.is_inlined = levels[++i].is_inlined;
        levels[kept++] = level;
    }
    return kept;
}

bool split_is_call_of_part(struct symbols *symbols, uint64_t address, bool is_inlined)
{
    /* A part that calls a part does so through a head that has no frame of its own. */
    const char *caller = symbols_linked_name_at(symbols, address);
    if (!caller || (!is_inlined && strstr(caller, "part.")))
        return false;
    uint64_t target = call_site_decode(symbols, address).target;
    const char *callee = target ? symbols_linked_name_at(symbols, target) : NULL;
    return callee && demangle_is_fragment(callee);
}
