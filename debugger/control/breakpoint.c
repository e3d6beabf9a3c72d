#include "debugger/control/breakpoint.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/control/debugger_state.h"
#include "debugger/control/return_watch.h"
#include "debugger/process/call.h"
#include "debugger/process/ptrace.h"
#include "debugger/values/frame.h"

#include <fnmatch.h>
#include <inttypes.h>

static bool uses_sites(const struct breakpoint *breakpoint)
{
    const struct process *process = breakpoint->debugger->tracee->process;
    return breakpoint->enabled && process && process->kind == PROCESS_LIVE;
}

const struct breakpoint_location *breakpoint_location_at(const struct breakpoint *breakpoint,
                                                         uint64_t address)
{
    ARRAY_FOREACH(location, &breakpoint->locations)
        if (location->address == address)
            return location;
    return NULL;
}

size_t breakpoint_address_count(const struct breakpoint *breakpoint)
{
    size_t count = breakpoint->locations.count + breakpoint->resolvers.count;
    ARRAY_FOREACH(other, &breakpoint->elsewhere)
        count = count ?: other->locations.count + other->resolvers.count;
    return count;
}

void breakpoints_switch(struct debugger *debugger, size_t from_slot, size_t to_slot)
{
    ARRAY_FOREACH(entry, &debugger->breakpoints) {
        struct breakpoint *breakpoint = *entry;
        if (!breakpoint)
            continue;
        *ARRAY_EXTEND_TO(&breakpoint->elsewhere, from_slot) = (struct breakpoint_placement){
            breakpoint->locations, breakpoint->resolvers, breakpoint->resolution};
        struct breakpoint_placement *next = ARRAY_EXTEND_TO(&breakpoint->elsewhere, to_slot);
        breakpoint->locations = next->locations;
        breakpoint->resolvers = next->resolvers;
        breakpoint->resolution = next->resolution;
        *next = (struct breakpoint_placement){0};
    }
}

static struct error *add_location(struct breakpoint *breakpoint,
                                  struct breakpoint_location location)
{
    if (breakpoint_location_at(breakpoint, location.address))
        return NULL;
    if (uses_sites(breakpoint))
        TRY(site_acquire(breakpoint->debugger->tracee->process, location.address));
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "breakpoint %s resolves to %#" PRIx64,
                breakpoint->place.name ?: "by address", location.address);
    ARRAY_PUSH(&breakpoint->locations, location);
    return NULL;
}

void breakpoints_inherit(struct debugger *debugger, size_t parent_slot)
{
    ARRAY_FOREACH(entry, &debugger->breakpoints) {
        if (!*entry || parent_slot >= (*entry)->elsewhere.count)
            continue;
        const struct breakpoint_placement *parent = &(*entry)->elsewhere.items[parent_slot];
        ARRAY_FOREACH(location, &parent->locations)
            debugger_warn(debugger, add_location(*entry, *location));
        ARRAY_FOREACH(resolver, &parent->resolvers)
            ARRAY_PUSH(&(*entry)->resolvers, *resolver);
    }
}

static void add_address(struct breakpoint *breakpoint, uint64_t address)
{
    debugger_warn(breakpoint->debugger,
                  add_location(breakpoint, (struct breakpoint_location){.address = address}));
}

/* The inlined calls that begin at the place, inside the function that was asked for. */
static unsigned count_unentered_inlines(struct symbols *symbols, const struct symbols_place *place)
{
    if (!place->file)
        return 0;
    struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
    size_t count = symbols_resolve(symbols, place->address, frames);
    for (unsigned index = 0; index < count; index++)
        if (frames[index].function == place->function)
            return index;
    return 0;
}

static void add_place(struct breakpoint *breakpoint, const struct module *module,
                      const struct symbols_place *place)
{
    const char *file = breakpoint->place.file;
    if (file && !(place->function->file && symbols_path_matches(place->function->file, file)))
        return;
    if (place->is_indirect) {
        ARRAY_PUSH(&breakpoint->resolvers, module->bias + place->entry);
    } else if (breakpoint->place.kind != PLACE_ENTRY) {
        struct breakpoint_location location = {.address = module->bias + place->address,
                                               .file = place->file,
                                               .line = place->line,
                                               .unentered_inlines =
                                                   count_unentered_inlines(module->symbols, place)};
        debugger_warn(breakpoint->debugger, add_location(breakpoint, location));
    } else if (!place->is_inlined) {
        add_address(breakpoint, module->bias + place->entry);
    }
}

struct group_search {
    const char *pattern; /* or NULL */
    string_array names;
};

static void collect_name(const char *name, void *context)
{
    struct group_search *search = context;
    if (!search->pattern || fnmatch(search->pattern, name, 0) == 0)
        ARRAY_PUSH(&search->names, string_copy(name));
}

/* Lists the names of functions that may be in the group. A pattern that starts with a wildcard
 * would match much of the system's libraries, so it leaves those out. */
static void list_group(const struct place *wanted, const struct module *module,
                       struct symbols *symbols, string_array *names)
{
    const char *file = wanted->kind == PLACE_FILE ? wanted->name : wanted->file;
    struct group_search search = {.pattern = wanted->kind == PLACE_PATTERN ? wanted->name : NULL};
    AUTO_FREE char *prefix =
        wanted->kind == PLACE_CLASS
            ? string_format("%s::", wanted->name)
            : string_copy_part(wanted->name, search.pattern ? strcspn(wanted->name, "*?[\\") : 0);
    if (file ? symbols_find_file(symbols, file) != NULL
             : *prefix || module == module->process->modules || !module_is_system(module))
        symbols_complete_function(symbols, prefix, collect_name, &search);
    *names = search.names;
    ARRAY_SORT(names, text_compare_items);
}

static void search_group(struct breakpoint *breakpoint, const struct module *module,
                         struct symbols *symbols)
{
    const struct place *wanted = &breakpoint->place;
    bool is_file = wanted->kind == PLACE_FILE;
    CLEANUP(string_array_deinit) string_array names = {0};
    list_group(wanted, module, symbols, &names);
    ARRAY_FOREACH(name, &names) {
        if (name > names.items && strcmp(name[-1], *name) == 0)
            continue;
        AUTO_FREE struct symbols_place *places = NULL;
        size_t count = symbols_find_function(symbols, *name, &places);
        for (const struct symbols_place *place = places; count--; place++)
            if (!is_file || (place->file && symbols_path_matches(place->file, wanted->name)))
                add_place(breakpoint, module, place);
    }
}

/* Whether the place is one of `replaced_functions` that `hidden` defines, as `symbol`. */
static bool is_replaced(const struct breakpoint *breakpoint, struct module *hidden,
                        struct symbols_symbol *symbol)
{
    const struct place *place = &breakpoint->place;
    if ((place->kind != PLACE_FUNCTION && place->kind != PLACE_ENTRY) || place->file)
        return false;
    for (const char *const *name = breakpoint->debugger->replaced_functions; *name; name++)
        if (strcmp(*name, place->name) == 0)
            return module_symbols(hidden) &&
                   symbols_find_export(module_symbols(hidden), place->name, symbol);
    return false;
}

static void search_module(struct breakpoint *breakpoint, struct module *module)
{
    const struct place *wanted = &breakpoint->place;
    if (wanted->kind == PLACE_ADDRESS) {
        if (wanted->name && strcmp(wanted->name, module->name) == 0)
            add_address(breakpoint, module->bias + wanted->address);
        return;
    }
    struct symbols_symbol wrapper;
    if (module->is_hidden && is_replaced(breakpoint, module, &wrapper))
        add_address(breakpoint, module->bias + wrapper.address);
    /* The vDSO's functions are reached through the C library's of the same names. */
    struct symbols *symbols = module->path[0] == '[' ? NULL : module_searchable_symbols(module);
    if (!symbols)
        return;
    if (wanted->kind == PLACE_CLASS || wanted->kind == PLACE_FILE ||
        wanted->kind == PLACE_PATTERN) {
        search_group(breakpoint, module, symbols);
        return;
    }
    AUTO_FREE struct symbols_place *places = NULL;
    size_t count = wanted->kind == PLACE_LINE
                       ? symbols_find_line(symbols, wanted->name, wanted->line, &places)
                       : symbols_find_function(symbols, wanted->name, &places);
    for (size_t index = 0; index < count; index++)
        add_place(breakpoint, module, &places[index]);
}

static void search_process(struct breakpoint *breakpoint, struct tracee *tracee)
{
    struct debugger *debugger = breakpoint->debugger;
    DEBUGGER_VISIT(debugger, tracee->process);
    for (struct module *module = tracee->process ? tracee->process->modules : NULL; module;
         module = module->next)
        search_module(breakpoint, module);
    if (breakpoint->resolvers.count && debugger_is_live(debugger) && debugger_is_linked(debugger))
        breakpoints_resolve_indirect(debugger, tracee->event_thread ?: tracee->thread);
}

struct error *breakpoint_create(struct debugger *debugger, const struct place *place,
                                breakpoint_callback *callback, void *data,
                                struct breakpoint **result)
{
    AUTO_FREE struct breakpoint *breakpoint = memory_allocate(sizeof *breakpoint);
    *breakpoint = (struct breakpoint){
        .debugger = debugger, .place = *place, .callback = callback, .data = data, .enabled = true};
    if (!place->name) {
        TRY(debugger_require_live(debugger));
        TRY(add_location(breakpoint, (struct breakpoint_location){.address = place->address}));
    }
    breakpoint->place.name = string_copy(place->name);
    breakpoint->place.file = string_copy(place->file);
    *result = *ARRAY_PUSH(&debugger->breakpoints, TAKE(breakpoint));
    if (place->name)
        TRACEE_FOREACH(each, debugger)
    search_process(*result, each);
    return NULL;
}

void breakpoint_set_enabled(struct breakpoint *breakpoint, bool enabled)
{
    struct debugger *debugger = breakpoint->debugger;
    if (breakpoint->enabled == enabled)
        return;
    breakpoint->enabled = enabled;
    TRACEE_FOREACH(each, debugger)
    {
        if (!each->process || each->process->kind != PROCESS_LIVE)
            continue;
        /* A copy, as setting a site may collect an event, whose callback visits another process. */
        breakpoint_location_array locations =
            each == debugger->tracee
                ? breakpoint->locations
                : ARRAY_EXTEND_TO(&breakpoint->elsewhere, each->slot)->locations;
        ARRAY_FOREACH(location, &locations) {
            if (enabled) {
                debugger_warn(debugger, site_acquire(each->process, location->address));
            } else {
                site_trust_filter(each->process, location->address, 0);
                site_release(each->process, location->address);
            }
        }
    }
}

void breakpoint_destroy(struct breakpoint *breakpoint)
{
    if (!breakpoint)
        return;
    breakpoint_set_enabled(breakpoint, false);
    ARRAY_FOREACH(entry, &breakpoint->debugger->breakpoints)
        if (*entry == breakpoint)
            *entry = NULL;
    ARRAY_DEINIT(&breakpoint->locations);
    ARRAY_DEINIT(&breakpoint->resolvers);
    ARRAY_FOREACH(hook, &breakpoint->resolver_hooks)
        breakpoint_destroy(*hook);
    ARRAY_DEINIT(&breakpoint->resolver_hooks);
    return_watch_cancel(breakpoint->resolution);
    ARRAY_FOREACH(other, &breakpoint->elsewhere) {
        ARRAY_DEINIT(&other->locations);
        ARRAY_DEINIT(&other->resolvers);
        return_watch_cancel(other->resolution);
    }
    ARRAY_DEINIT(&breakpoint->elsewhere);
    free((char *)breakpoint->place.name);
    free((char *)breakpoint->place.file);
    free(breakpoint);
}

void breakpoints_add_module(struct debugger *debugger, struct module *module)
{
    ARRAY_FOREACH(entry, &debugger->breakpoints)
        if (*entry)
            search_module(*entry, module);
}

/* Whether `address` is unmapped with `module`. An address in no module counts as the program's. */
static bool belongs_to(const struct module *module, uint64_t address)
{
    const struct module *holder = process_module_at(module->process, address);
    return holder ? holder == module : module == module->process->modules;
}

void breakpoints_drop_module(struct debugger *debugger, const struct module *module)
{
    ARRAY_FOREACH(entry, &debugger->breakpoints) {
        struct breakpoint *breakpoint = *entry;
        if (!breakpoint)
            continue;
        ARRAY_REMOVE_IF(location, &breakpoint->locations, belongs_to(module, location->address));
        ARRAY_REMOVE_IF(resolver, &breakpoint->resolvers, belongs_to(module, *resolver));
    }
}

bool breakpoint_is_inside_tool_call(struct thread *thread)
{
    enum { MOST_FRAMES = 16 };
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    const struct frame *entered = NULL, *frame = stack_frame(stack, 0);
    while (frame && frame->index < MOST_FRAMES && frame->module && !frame_is_hidden(frame) &&
           module_is_system(frame->module)) {
        entered = frame;
        frame = stack_frame(stack, frame->index + 1);
    }
    return entered && frame && frame_is_hidden(frame) && frame->symbols &&
           symbols_imports(frame->symbols, frame_function_name(entered));
}

/* Whether a hit is to be ignored because of a hidden library. If the library only imports the
 * function, the call is the library's own. If the library wraps the function, the call is the
 * program's, but for a replaced function it has counted already, at the wrapper's entry. */
static bool is_call_of_tool(const struct breakpoint *breakpoint, struct thread *thread,
                            uint64_t address)
{
    const struct place *place = &breakpoint->place;
    struct process *process = thread->process;
    struct module *hidden = process->modules, *callee = process_module_at(process, address);
    while (hidden && !hidden->is_hidden)
        hidden = hidden->next;
    uint64_t cfa, return_address;
    if (hidden && place->kind == PLACE_PATTERN)
        return breakpoint_is_inside_tool_call(thread);
    if (!hidden || (place->kind != PLACE_FUNCTION && place->kind != PLACE_ENTRY) || !callee ||
        !(callee->is_hidden || module_is_system(callee)) ||
        !frame_innermost_return(thread, &cfa, &return_address))
        return false;
    if (callee->is_hidden) {
        thread->replaced_call.cfa = cfa;
        thread->replaced_call.return_address = return_address;
        return false;
    }
    struct module *caller = process_module_at(process, return_address);
    struct symbols_symbol wrapper;
    if (!caller || !caller->is_hidden)
        return (thread->replaced_call.cfa == cfa &&
                thread->replaced_call.return_address == return_address &&
                is_replaced(breakpoint, hidden, &wrapper)) ||
               (caller && module_is_system(caller) && breakpoint_is_inside_tool_call(thread));
    return is_replaced(breakpoint, caller, &wrapper) ||
           (module_symbols(caller) && symbols_imports(module_symbols(caller), place->name));
}

void breakpoints_dispatch(struct debugger *debugger, struct thread *thread, uint64_t address)
{
    size_t count = debugger->breakpoints.count; /* one that a callback adds is for later hits */
    for (size_t index = 0; index < count && !thread_is_gone(thread); index++) {
        struct breakpoint *breakpoint = debugger->breakpoints.items[index];
        if (breakpoint && breakpoint->enabled && breakpoint_location_at(breakpoint, address) &&
            !is_call_of_tool(breakpoint, thread, address))
            breakpoint->callback(breakpoint->data, thread);
    }
    const struct module *module = thread->replaced_call.cfa && !thread_is_gone(thread)
                                      ? process_module_at(thread->process, address)
                                      : NULL;
    if (module && !module->is_hidden)
        thread->replaced_call.cfa = 0;
}

void breakpoints_resolve_indirect(struct debugger *debugger, struct thread *thread)
{
    for (size_t index = 0; thread && index < debugger->breakpoints.count; index++) {
        struct breakpoint *breakpoint;
        while ((breakpoint = debugger->breakpoints.items[index]) && breakpoint->resolvers.count) {
            struct call call = {.function =
                                    breakpoint->resolvers.items[--breakpoint->resolvers.count],
                                .timeout_ns = NS_PER_S};
            struct error *error = thread_call(thread, &call);
            if (!error && debugger->breakpoints.items[index])
                add_address(breakpoint, call.registers.value[REGISTER_RESULT]);
            debugger_warn(debugger, error_prefix(error, "cannot tell which variant of an indirect "
                                                        "function is in use"));
        }
    }
}

static void on_resolved(void *data, struct thread *thread)
{
    struct breakpoint *breakpoint = data;
    breakpoint->resolution = NULL;
    if (thread)
        add_address(breakpoint, thread_register(thread, REGISTER_RESULT));
}

static void on_resolver(void *data, struct thread *thread)
{
    struct breakpoint *breakpoint = data;
    if (!breakpoint->resolution)
        debugger_warn(breakpoint->debugger,
                      return_watch_at_entry(breakpoint->debugger, thread, on_resolved, breakpoint,
                                            &breakpoint->resolution));
}

void breakpoints_await_indirect(struct debugger *debugger)
{
    for (size_t index = 0; index < debugger->breakpoints.count; index++) {
        struct breakpoint *breakpoint = debugger->breakpoints.items[index], *hook;
        while (breakpoint && breakpoint->resolvers.count) {
            struct place place = {.address =
                                      breakpoint->resolvers.items[--breakpoint->resolvers.count]};
            struct error *error =
                breakpoint_create(debugger, &place, on_resolver, breakpoint, &hook);
            if (!error)
                ARRAY_PUSH(&breakpoint->resolver_hooks, hook);
            debugger_warn(debugger, error);
        }
    }
}
