/* What is kept while the values of one context are shown, and the bounds on time and depth. */
#include "debugger/natvis/natvis_run.h"

#include "common/clock.h"
#include "common/symbols/die.h"
#include "common/symbols/names.h"

/* The manual states the first two. */
enum { ALLOWED_SECONDS = 2, MOST_DEPTH = 64, STEPS_PER_READING = 32 };

static void destroy_state(struct value_cache *cache)
{
    struct natvis_state *state = CONTAINER_OF(cache, struct natvis_state, cache);
    ARRAY_FOREACH(syntax, &state->syntaxes) {
        type_pool_deinit(&(*syntax)->types);
        free(*syntax);
    }
    ARRAY_DEINIT(&state->syntaxes);
    table_deinit(&state->matches);
    table_deinit(&state->compiled);
    free(state);
}

struct natvis_state *natvis_state_of(struct value_context *context)
{
    if (context->cache)
        return CONTAINER_OF(context->cache, struct natvis_state, cache);
    struct natvis_library *library = context->process ? context->process->host->natvis : NULL;
    if (!library || library->files.count == 0)
        return NULL;
    struct natvis_state *state = memory_allocate(sizeof *state);
    state->cache.destroy = destroy_state;
    state->library = library;
    context->cache = &state->cache;
    return state;
}

void *natvis_allocate(struct value_context *context, size_t size)
{
    return arena_allocate(&context->scratch.memory, MAX(size, 1));
}

void *natvis_grow(struct value_context *context, void *items, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    void *larger = natvis_allocate(context, MAX(2 * count, 1) * item_size);
    return count ? memcpy(larger, items, count * item_size) : larger;
}

struct error *natvis_step(struct value_context *context)
{
    struct natvis_state *state = natvis_state_of(context);
    if (!state->cache.deadline_ns || state->generation != context->process->generation) {
        state->cache.deadline_ns =
            clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + ALLOWED_SECONDS * NS_PER_S;
        state->generation = context->process->generation;
        state->is_out_of_time = false;
    }
    if (++state->steps % STEPS_PER_READING == 0 && !state->is_out_of_time)
        state->is_out_of_time = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) > state->cache.deadline_ns;
    return state->is_out_of_time
               ? error_format("the views of this value take over %d seconds", ALLOWED_SECONDS)
               : NULL;
}

void natvis_allow_time(struct value_context *context, uint64_t more_ns)
{
    if (context->cache->deadline_ns)
        context->cache->deadline_ns += more_ns;
}

struct error *natvis_descend(struct value_context *context)
{
    if (natvis_state_of(context)->depth++ >= MOST_DEPTH)
        return error_format("views or functions are nested over %d levels deep", MOST_DEPTH);
    return natvis_step(context);
}

void natvis_ascend(struct value_context *context)
{
    natvis_state_of(context)->depth--;
}

/* The name as the source may write it, without its inline namespaces. */
static const char *visible_name(struct value_context *context, struct type *type)
{
    char *name = arena_adopt(&context->scratch.memory, string_copy(type->name));
    Dwarf_Die inner = type->die, scope;
    for (int depth = 0; depth < DIE_MAX_DEPTH && symbols_die_parent(&inner, &scope); depth++) {
        inner = scope;
        if (dwarf_tag(&scope) != DW_TAG_namespace || !dwarf_hasattr(&scope, DW_AT_export_symbols))
            continue;
        AUTO_FREE char *part = string_format("%s::", dwarf_diename(&scope) ?: "?");
        char *found = strstr(name, part);
        if (found)
            memmove(found, found + strlen(part), strlen(found) - strlen(part) + 1);
    }
    return name;
}

static bool is_better(const struct natvis_pattern *one, const struct natvis_pattern *other)
{
    bool is_for_view = natvis_attribute(one->entry, "IncludeView");
    if (is_for_view != (natvis_attribute(other->entry, "IncludeView") != NULL))
        return is_for_view;
    if (one->specificity != other->specificity)
        return one->specificity > other->specificity;
    return one->priority > other->priority;
}

static void add_matches(struct value_context *context, const struct natvis_file *file,
                        struct type *type, const char *const names[2], struct natvis_match **first)
{
    AUTO_FREE char *head = natvis_head_of(names[0]);
    AUTO_FREE char *other_head = natvis_head_of(names[1]);
    ARRAY_FOREACH(pattern, &file->patterns) {
        struct natvis_match match;
        bool is_other = strcmp(pattern->head, head) != 0;
        if ((is_other && strcmp(pattern->head, other_head) != 0) ||
            !natvis_name_matches(pattern->text, names[is_other], &match.captures))
            continue;
        struct natvis_match **place = first;
        while (*place && !is_better(pattern, (*place)->pattern))
            place = &(*place)->next;
        match.pattern = pattern;
        match.type = type;
        match.next = *place;
        *place = arena_copy(&context->scratch.memory, &match, sizeof match);
    }
}

const struct natvis_match *natvis_matches(struct value_context *context, struct type *type)
{
    struct natvis_state *state = natvis_state_of(context);
    if (state->version != state->library->version)
        table_deinit(&state->matches);
    state->version = state->library->version;
    /* A structure of C often has no name but that of its typedef. */
    struct type *named = type_bare(type);
    for (; !type_bare(type)->name && type != type_bare(type); type = type->target)
        named = type->kind == TYPE_TYPEDEF ? type : named;
    if (!named->name || !named->symbols)
        return NULL;
    uint64_t *known = table_find(&state->matches, (uintptr_t)named->die.addr);
    if (known)
        return (const struct natvis_match *)(uintptr_t)*known;
    const char *names[] = {named->name, visible_name(context, named)};
    struct natvis_match *first = NULL;
    for (size_t i = state->library->files.count; i-- > 0;)
        add_matches(context, state->library->files.items[i], named, names, &first);
    *table_insert(&state->matches, (uintptr_t)named->die.addr) = (uintptr_t)first;
    return first;
}
