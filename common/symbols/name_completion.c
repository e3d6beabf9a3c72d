#include "common/symbols/demangle.h"
#include "common/symbols/internal.h"
#include "common/text.h"

struct name_completion {
    const char *prefix;
    symbols_offer *offer;
    void *context;
};

/* Offers "a::b::c", "b::c" and "c", since each of them finds the function. */
static void offer_tails(const char *name, void *context)
{
    const struct name_completion *completion = context;
    for (const char *tail = name; tail;) {
        if (text_starts_with(tail, completion->prefix))
            completion->offer(tail, completion->context);
        tail = strpbrk(tail, ":<");
        tail = tail && tail[0] == ':' && tail[1] == ':' ? tail + 2 : NULL;
    }
}

static void offer_symbols(struct symbols *symbols, bool wants_code,
                          struct name_completion *completion)
{
    const struct symbol_table *table = symbol_table_load(symbols);
    const char *prefix = completion->prefix;
    for (size_t i = 0; i < table->list.count; i++) {
        const struct symbols_symbol *symbol = &table->list.items[i].symbol;
        bool is_code = symbol->kind == SYMBOLS_CODE || symbol->kind == SYMBOLS_INDIRECT_CODE;
        if (is_code != wants_code ||
            (!demangle_is_mangled(symbol->name) && !text_starts_with(symbol->name, prefix)))
            continue;
        AUTO_FREE char *name = demangle(symbol->name, false);
        offer_tails(name, completion);
    }
}

void symbols_complete_function(struct symbols *symbols, const char *prefix, symbols_offer *offer,
                               void *context)
{
    struct name_completion completion = {prefix, offer, context};
    offer_symbols(symbols, true, &completion);
    /* A function that is always inlined has no symbol. */
    if (debug_files_may_hold(symbols, ".debug_str", NULL, prefix))
        name_index_offer_functions(symbols, offer_tails, &completion);
}

void symbols_complete_variable(struct symbols *symbols, const char *prefix, symbols_offer *offer,
                               void *context)
{
    offer_symbols(symbols, false, &(struct name_completion){prefix, offer, context});
}
