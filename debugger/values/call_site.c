#include "debugger/values/call_site.h"

#include "common/symbols/die.h"
#include "debugger/values/location.h"
#include "debugger/values/scope.h"

enum { MAX_VISITS = 256 }; /* functions looked at in one search */

/* An entry, with the module that it describes. */
struct module_die {
    struct module *module;
    Dwarf_Die die;
};

/* DWARF 5 renamed each of GNU's call site attributes. */
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned standard, unsigned gnu,
                               Dwarf_Attribute *result)
{
    return dwarf_attr(die, standard, result) ?: dwarf_attr(die, gnu, result);
}

static bool is_call_site(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_call_site || dwarf_tag(die) == DW_TAG_GNU_call_site;
}

static bool is_block(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_lexical_block || dwarf_tag(die) == DW_TAG_inlined_subroutine;
}

/* In the file; 0 if the site does not say. */
static uint64_t return_address_of(Dwarf_Die *site)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address;
    return dwarf_formaddr(either(site, DW_AT_call_return_pc, DW_AT_low_pc, &attribute), &address)
               ? 0
               : address;
}

static bool find_function(struct process *process, uint64_t address, struct module_die *function,
                          uint64_t *entry)
{
    struct scope scope = scope_at(process, address, SYMBOLS_MAX_FRAMES);
    struct symbols_frame host;
    if (!scope_function(&scope, &host))
        return false;
    *function = (struct module_die){scope.module, host.die};
    *entry = host.entry + scope.module->bias;
    return host.has_die;
}

static bool find_in_block(Dwarf_Die *block, uint64_t return_address, unsigned depth,
                          Dwarf_Die *result)
{
    DIE_FOREACH_CHILD(child, block) {
        if (is_call_site(&child) && return_address_of(&child) == return_address) {
            *result = child;
            return true;
        }
        if (is_block(&child) && depth < DIE_MAX_DEPTH &&
            (dwarf_haspc(&child, return_address - 1) == 1 || !die_has_code(&child)) &&
            find_in_block(&child, return_address, depth + 1, result))
            return true;
    }
    return false;
}

/* The search reads all of a function's entries, and each stop has much the same callers. */
static bool find_site(struct process *process, uint64_t return_address, struct module_die *site)
{
    struct module_die function;
    uint64_t entry;
    if (!find_function(process, return_address - 1, &function, &entry))
        return false;
    uint64_t in_file = return_address - function.module->bias;
    uint64_t *known = table_insert(&function.module->call_sites, in_file);
    Dwarf_Die *die = (Dwarf_Die *)(uintptr_t)*known;
    if (!die) {
        die = memory_allocate(sizeof *die);
        *known = (uintptr_t)die;
        find_in_block(&function.die, in_file, 0, die);
    }
    *site = (struct module_die){function.module, *die};
    return die->addr != NULL;
}

static bool named_callee(struct module_die *site, Dwarf_Die *result)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(
               either(&site->die, DW_AT_call_origin, DW_AT_abstract_origin, &attribute), result) !=
           NULL;
}

/* The address that a direct call goes to, or 0. */
static uint64_t direct_target(struct module_die *site)
{
    Dwarf_Die callee;
    Dwarf_Addr base, start, end;
    if (!named_callee(site, &callee))
        return 0;
    if (dwarf_ranges(&callee, 0, &base, &start, &end) > 0)
        return start + site->module->bias;
    const char *name = die_linked_name(&callee);
    struct symbols_symbol symbol;
    if (name && symbols_find_symbol(module_symbols(site->module), name, &symbol))
        return symbol.address + site->module->bias;
    return name ? process_symbol_address(site->module->process, name) : 0;
}

static uint64_t entry_of(const struct frame *host)
{
    return host->source.entry + host->module->bias;
}

/* Recognizes the usual case, a direct call of the running function, with no symbol table. */
static bool names_function(struct module_die *site, const struct frame *host)
{
    Dwarf_Die callee, function = host->source.die;
    if (!host->source.has_die || !named_callee(site, &callee))
        return false;
    if (callee.addr == function.addr)
        return true;
    const char *wanted = die_linked_name(&callee), *name = die_linked_name(&function);
    return wanted && name && strcmp(wanted, name) == 0 && die_flag(&function, DW_AT_external) &&
           !dwarf_hasattr(&function, DW_AT_abstract_origin);
}

bool call_site_is_direct(const struct frame *frame)
{
    const struct frame *caller = frame_native_caller(frame);
    struct module_die site;
    Dwarf_Die callee, function = frame->source.die;
    return caller && frame->source.has_die &&
           find_site(frame->thread->process, caller->pc, &site) && named_callee(&site, &callee) &&
           die_origin(&callee, false).addr == die_origin(&function, false).addr;
}

/* A search of every path of tail calls that leads to `goal`. */
struct tail_call_search {
    struct process *process;
    uint64_t goal;
    unsigned visits;
    bool is_unsure; /* some jump goes to an unknown place */
    uint64_t path[CALL_SITE_MAX_TAIL_CALLS];
    size_t length;
    /* The first path found, outermost first, and how much of each end all the others share. */
    uint64_t found[CALL_SITE_MAX_TAIL_CALLS];
    size_t found_length, shared_start, shared_end;
};

static void record_path(struct tail_call_search *search)
{
    size_t length = search->length;
    if (search->found_length == 0) {
        memcpy(search->found, search->path, sizeof search->found);
        search->found_length = search->shared_start = search->shared_end = length;
        return;
    }
    size_t start = 0, end = 0;
    while (start < MIN(search->shared_start, length) && search->found[start] == search->path[start])
        start++;
    while (end < MIN(search->shared_end, length) &&
           search->found[search->found_length - 1 - end] == search->path[length - 1 - end])
        end++;
    search->shared_start = start;
    search->shared_end = end;
}

static void search_function(struct tail_call_search *search, uint64_t entry);

static void follow_tail_call(struct tail_call_search *search, struct module_die *site)
{
    uint64_t address = return_address_of(&site->die), target = direct_target(site);
    if (!address || !target || search->length == CALL_SITE_MAX_TAIL_CALLS) {
        search->is_unsure = true;
        return;
    }
    address += site->module->bias;
    for (size_t i = 0; i < search->length; i++)
        if (search->path[i] == address)
            return;
    search->path[search->length++] = address;
    if (target == search->goal)
        record_path(search);
    else
        search_function(search, target);
    search->length--;
}

static void search_block(struct tail_call_search *search, struct module_die *block, unsigned depth)
{
    Dwarf_Attribute attribute;
    DIE_FOREACH_CHILD(child, &block->die) {
        struct module_die site = {block->module, child};
        if (search->is_unsure)
            return;
        if (is_block(&child) && depth < DIE_MAX_DEPTH)
            search_block(search, &site, depth + 1);
        else if (is_call_site(&child) &&
                 either(&child, DW_AT_call_tail_call, DW_AT_GNU_tail_call, &attribute))
            follow_tail_call(search, &site);
    }
}

static void search_function(struct tail_call_search *search, uint64_t entry)
{
    struct module_die function;
    uint64_t actual_entry;
    if (++search->visits > MAX_VISITS ||
        !find_function(search->process, entry, &function, &actual_entry) || actual_entry != entry)
        search->is_unsure = true;
    else
        search_block(search, &function, 0);
}

size_t call_site_tail_calls(const struct frame *callee, uint64_t return_address,
                            uint64_t sites[CALL_SITE_MAX_TAIL_CALLS])
{
    struct module_die site;
    if (!callee->symbols || !find_site(callee->thread->process, return_address, &site) ||
        names_function(&site, callee))
        return 0;
    struct tail_call_search search = {.process = callee->thread->process, .goal = entry_of(callee)};
    uint64_t target = direct_target(&site);
    if (!target || target == search.goal)
        return 0;
    search_function(&search, target);

    size_t count = 0;
    for (size_t i = search.found_length; !search.is_unsure && i-- > 0;)
        if (i < search.shared_start || i >= search.found_length - search.shared_end)
            sites[count++] = search.found[i];
    return count;
}

/* A function that can reach itself by tail calls may have other arguments than its caller passed.
 */
static bool may_reenter(const struct frame *host)
{
    struct tail_call_search search = {.process = host->thread->process, .goal = entry_of(host)};
    search_function(&search, search.goal);
    return search.is_unsure || search.found_length > 0;
}

static bool site_calls(struct module_die *site, const struct frame *caller,
                       const struct frame *host)
{
    Dwarf_Attribute attribute;
    if (!either(&site->die, DW_AT_call_target, DW_AT_GNU_call_site_target, &attribute))
        return names_function(site, host) || direct_target(site) == entry_of(host);
    struct location_context context = location_context_of(caller, NULL);
    struct piece target = location_of_attribute(&context, &attribute, NULL);
    if (target.kind == PIECE_REGISTER)
        memcpy(&target.address, target.bytes, sizeof target.address);
    return target.kind != PIECE_MISSING && target.address == entry_of(host);
}

static bool is_argument(Dwarf_Die *argument, const struct call_site_key *key)
{
    Dwarf_Attribute attribute;
    Dwarf_Die parameter;
    Dwarf_Op *place;
    size_t count;
    if (key->parameter)
        return dwarf_formref_die(
                   either(argument, DW_AT_call_parameter, DW_AT_abstract_origin, &attribute),
                   &parameter) &&
               parameter.addr == key->parameter->addr;
    if (dwarf_getlocation(dwarf_attr(argument, DW_AT_location, &attribute), &place, &count) != 0 ||
        count != 1)
        return false;
    if (place->atom >= DW_OP_reg0 && place->atom <= DW_OP_reg31)
        return (uint64_t)(place->atom - DW_OP_reg0) == key->register_number;
    return place->atom == DW_OP_regx && place->number == key->register_number;
}

static bool find_argument(Dwarf_Die *site, const struct call_site_key *key,
                          Dwarf_Attribute *expression)
{
    DIE_FOREACH_CHILD(argument, site) {
        if (!is_argument(&argument, key))
            continue;
        if (key->wants_target)
            return either(&argument, DW_AT_call_data_value, DW_AT_GNU_call_site_data_value,
                          expression) != NULL;
        return either(&argument, DW_AT_call_value, DW_AT_GNU_call_site_value, expression) != NULL;
    }
    return false;
}

bool call_site_argument(const struct frame *frame, const struct call_site_key *key,
                        const struct frame **caller, Dwarf_Attribute *expression)
{
    const struct frame *host = frame->host;
    struct module_die site;
    *caller = frame_native_caller(host);
    return *caller && host->symbols && find_site(host->thread->process, (*caller)->pc, &site) &&
           site_calls(&site, *caller, host) && find_argument(&site.die, key, expression) &&
           !may_reenter(host);
}

bool call_site_outgoing(const struct frame *frame, const struct call_site_key *key,
                        Dwarf_Attribute *expression)
{
    struct module_die site;
    return frame->pc != frame->code_pc && find_site(frame->thread->process, frame->pc, &site) &&
           find_argument(&site.die, key, expression);
}
