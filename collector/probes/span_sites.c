/* Where the probes of spans go. */
#include "collector/probes/call_requests.h"
#include "collector/probes/label_program.h"
#include "common/arch/arch.h"
#include "common/probes/probe_machine.h"
#include "common/symbols/inlined_copy.h"
#include "common/symbols/names.h"

#include <dwarf.h>
#include <gelf.h>
#include <sys/syscall.h>

enum { MOST_FOLLOWED = 32, MOST_RETURNS = 64 };

struct span_planning {
    struct probe_object *object;
    struct probed_span *span;
    struct table followed; /* by entry: 1 if its exits have probes or are getting them, 2 if not */
    size_t followed_count; /* for the present place */
    probe_address_array returns; /* those of the present place that have probes */
    uint64_t unsought_entry;     /* the place's entry, until its callers have been looked for */
    bool has_tails;
    uint16_t copy_count;
};

/* Hooks that own their data. */
typedef ARRAY(struct probe_hook) span_hook_array;

static void hooks_deinit(span_hook_array *hooks)
{
    ARRAY_FOREACH(hook, hooks)
        free((void *)hook->data);
    ARRAY_DEINIT(hooks);
}

#define AUTO_HOOKS CLEANUP(hooks_deinit)

/* Its frame is that of a function's first or last instruction. */
static struct span_site new_site(const struct span_planning *planning)
{
    const struct probed_span *span = planning->span;
    return (struct span_site){.slot = span->slot,
                              .serial = span->serial,
                              .frame_register = UNWIND_SP,
                              .frame_offset = span->request.until ? 0 : UNWIND_PUSHED_BY_CALL,
                              .needs_debugger = span->has_debugger,
                              .slow_ns = span->slow_ns};
}

/* `words` may be NULL. */
static void push_hook(span_hook_array *hooks, struct probe_point point, enum probe_entry entry,
                      struct span_site site, const struct buffer *words)
{
    struct buffer data = {0};
    site.count = words ? (uint16_t)(words->size / sizeof(uint64_t)) : 0;
    buffer_append(&data, &site, sizeof site);
    if (site.count)
        buffer_append(&data, words->bytes, words->size);
    ARRAY_PUSH(hooks, (struct probe_hook){point, entry, data.bytes, data.size});
}

static void push_event(span_hook_array *hooks, struct probe_point point, struct span_site site,
                       enum span_event event, const struct buffer *words)
{
    site.event = (uint8_t)event;
    push_hook(hooks, point, PROBE_ENTRY_SPAN_EVENT, site, words);
}

static void refuse(struct span_planning *planning, const char *loss, const char *reason)
{
    struct probed_span *span = planning->span;
    if (!span->has_debugger)
        probe_object_warn(planning->object, "%s: %s. `collector span` in cdbx has no such limit",
                          loss, reason);
    else if (!span->refusal)
        span->refusal = string_copy(reason);
}

static void refuse_calls(struct span_planning *planning, const char *function, bool is_inlined,
                         const char *reason)
{
    AUTO_FREE char *loss =
        string_format("%scalls of %s in %s are not timed", is_inlined ? "some inlined " : "",
                      function, symbols_name(planning->object->symbols));
    refuse(planning, loss, reason);
}

/* A probe after each direct call ends the spans that no exit can. */
static void probe_returns(struct span_planning *planning, uint64_t entry)
{
    struct symbols *symbols = planning->object->symbols;
    AUTO_ARRAY probe_address_array found = {0};
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(symbols_elf(symbols), i, &segment); i++) {
        size_t size = 0;
        const uint8_t *bytes = segment.p_type == PT_LOAD && (segment.p_flags & PF_X)
                                   ? symbols_bytes(symbols, segment.p_vaddr, &size)
                                   : NULL;
        if (bytes)
            probe_find_returns(bytes, size, segment.p_vaddr, entry, &found);
    }
    struct span_site site = new_site(planning);
    site.event = SPAN_EVENT_RETURNED;
    site.frame_offset = 0;
    for (size_t i = 0; i < MIN(found.count, MOST_RETURNS); i++) {
        struct probe_hook hook = {
            {.address = found.items[i]}, PROBE_ENTRY_SPAN_RETURN, &site, sizeof site};
        if (!probe_object_add(planning->object, &hook, 1))
            ARRAY_PUSH(&planning->returns, found.items[i]);
    }
}

static void push_tail_call(struct span_planning *planning, span_hook_array *hooks,
                           struct probe_point exit)
{
    AUTO_BUFFER struct buffer distances = {0};
    if (planning->unsought_entry && !planning->span->has_debugger)
        probe_returns(planning, planning->unsought_entry);
    planning->unsought_entry = 0;
    ARRAY_FOREACH(address, &planning->returns)
        buffer_append(&distances, &(uint64_t){*address - exit.address}, sizeof(uint64_t));
    push_event(hooks, exit, new_site(planning), SPAN_EVENT_TAIL_CALL, &distances);
}

/* The function of this file that the jump at `address` enters, or 0. */
static uint64_t tail_callee(struct symbols *symbols, uint64_t address)
{
    size_t available;
    const uint8_t *bytes = symbols_bytes(symbols, address, &available);
    struct probe_instruction jump;
    struct symbols_range range;
    if (!bytes || !probe_machine_decode(bytes, available, address, &jump) || !jump.target)
        return 0;
    const struct symbols_function *callee = symbols_code_at(symbols, jump.target, &range);
    return callee->kind != SYMBOLS_FUNCTION_STUB && range.start == jump.target ? jump.target : 0;
}

static bool follow(struct span_planning *planning, uint64_t entry);

/* A call lasts until its tail callee returns, so the callee's exits get probes in place of the
 * jump.
 */
static enum probe_refusal push_exits(struct span_planning *planning, span_hook_array *hooks,
                                     uint64_t entry)
{
    AUTO_ARRAY probe_point_array exits = {0};
    enum probe_refusal refusal = probe_planner_exits(planning->object->planner, entry, &exits);
    for (size_t i = 0; !refusal && i < exits.count; i++) {
        struct probe_point exit = exits.items[i];
        uint64_t callee =
            exit.is_tail_call ? tail_callee(planning->object->symbols, exit.address) : 0;
        planning->has_tails |= exit.is_tail_call;
        if (!exit.is_tail_call)
            push_hook(hooks, exit, PROBE_ENTRY_SPAN_END, new_site(planning), NULL);
        else if (!callee || !follow(planning, callee))
            push_tail_call(planning, hooks, exit);
    }
    return refusal;
}

static bool follow(struct span_planning *planning, uint64_t entry)
{
    const uint64_t *known = table_find(&planning->followed, entry);
    if (known || planning->followed_count == MOST_FOLLOWED)
        return known && *known == 1;
    AUTO_HOOKS span_hook_array hooks = {0};
    planning->followed_count++;
    *table_insert(&planning->followed, entry) = 1;
    bool is_followed =
        !push_exits(planning, &hooks, entry) &&
        (!hooks.count || !probe_object_add(planning->object, hooks.items, hooks.count));
    *table_insert(&planning->followed, entry) = is_followed ? 1 : 2;
    return is_followed;
}

/* Makes the site find the caller's stack pointer from the middle of a function. */
static bool find_frame(struct symbols *symbols, uint64_t address, struct span_site *site)
{
    Dwarf_CFI *tables = symbols_eh_frame(symbols);
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Op *rule;
    size_t count;
    if (!tables || dwarf_cfi_addrframe(tables, address, &frame) != 0 ||
        dwarf_frame_cfa(frame, &rule, &count) != 0 || count != 1 || rule->atom != DW_OP_bregx ||
        rule->number >= UNWIND_PC)
        return false;
    site->frame_register = (uint8_t)rule->number;
    site->frame_offset = (int32_t)rule->number2;
    return true;
}

/* Returns why the copy cannot be timed, or NULL. */
static const char *push_inlined_ends(struct span_planning *planning, span_hook_array *hooks,
                                     const struct symbols_place *place, struct span_site *begin)
{
    static const char no_frame[] = "its caller has no simple unwind information";
    struct symbols *symbols = planning->object->symbols;
    struct inlined_copy *copy =
        inlined_copy_create(symbols, planning->span->request.function, place->address);
    if (!copy)
        return "they have merged with their caller's code";
    const char *reason = find_frame(symbols, place->address, begin) ? NULL : no_frame;
    begin->copy = ++planning->copy_count;
    begin->flags |= copy->loops_to_entry ? SPAN_LOOPS : 0;
    ARRAY_FOREACH(address, &copy->ends) {
        struct span_site end = new_site(planning);
        end.copy = begin->copy;
        reason = find_frame(symbols, *address, &end) ? reason : no_frame;
        push_hook(hooks, (struct probe_point){*address, .moment = PROBE_REACHED},
                  PROBE_ENTRY_SPAN_END, end, NULL);
    }
    struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
    size_t count = symbols_resolve(symbols, place->address, frames);
    if (copy->has_tail_call && !follow(planning, frames[count - 1].entry))
        reason = "its caller's exits cannot have probes";
    inlined_copy_destroy(copy);
    return planning->span->is_watched ? "it is inlined" : reason;
}

static void compile_label(struct span_planning *planning, const struct symbols_place *place,
                          struct buffer *program)
{
    const struct probed_span *span = planning->span;
    const struct span_request *request = &span->request;
    struct label_place where = {planning->object->symbols, place->address, request->function};
    AUTO_ERROR struct error *error = span->is_watched ? label_compile_arguments(&where, program)
                                     : request->label
                                         ? label_compile(&where, request->label, program)
                                         : NULL;
    if (!error)
        return;
    AUTO_FREE char *loss =
        string_format("spans of %s in %s will lack the label %s", request->function,
                      symbols_name(where.symbols), request->label ?: "");
    refuse(planning, loss, error->message);
    buffer_deinit(program);
}

/* A call starts at the first instruction, which every call passes exactly once. Unoptimised code
 * has its parameters in place only after the prologue, and inlined copies have only that place. */
static void push_begin(struct span_planning *planning, span_hook_array *hooks,
                       const struct symbols_place *place, struct span_site site)
{
    AUTO_BUFFER struct buffer label = {0};
    struct probe_point body = {place->address, .moment = PROBE_REACHED};
    compile_label(planning, place, &label);
    bool is_later = label.size && !place->is_inlined && place->address != place->entry;
    site.flags |= (planning->span->is_watched ? SPAN_IS_WATCHED : 0) |
                  (planning->span->request.until ? SPAN_HAS_UNTIL : 0) |
                  (is_later ? SPAN_AWAITS_LABEL : 0);
    push_hook(hooks,
              place->is_inlined ? body : (struct probe_point){place->entry, .moment = PROBE_CALLED},
              PROBE_ENTRY_SPAN_BEGIN, site, is_later ? NULL : &label);
    if (is_later)
        push_event(hooks, body, new_site(planning), SPAN_EVENT_LABEL, &label);
}

/* Returns why the place's calls cannot be timed, or NULL. */
static const char *plan_place(struct span_planning *planning, const struct symbols_place *place)
{
    AUTO_HOOKS span_hook_array hooks = {0};
    AUTO_HOOKS span_hook_array ends = {0};
    struct span_site site = new_site(planning);
    bool has_own_end = !planning->span->request.until;
    enum probe_refusal refusal = PROBE_ACCEPTED;
    planning->followed_count = planning->returns.count = 0;
    planning->unsought_entry = place->is_inlined ? 0 : place->entry;
    planning->has_tails = false;
    if (has_own_end && place->is_inlined) {
        const char *reason = push_inlined_ends(planning, &hooks, place, &site);
        if (reason)
            return reason;
    } else if (has_own_end) {
        *table_insert(&planning->followed, place->entry) = 1;
        refusal = push_exits(planning, &ends, place->entry);
        site.flags |= planning->has_tails ? SPAN_HAS_TAILS : 0;
    }
    push_begin(planning, &hooks, place, site);
    ARRAY_FOREACH(end, &ends)
        ARRAY_PUSH(&hooks, *end);
    ends.count = 0;
    refusal = refusal ?: probe_object_add(planning->object, hooks.items, hooks.count);
    if (refusal && !place->is_inlined)
        *table_insert(&planning->followed, place->entry) = 2;
    return refusal ? probe_refusal_text(refusal) : NULL;
}

static const char *plan_until(struct span_planning *planning, const struct symbols_place *place)
{
    struct span_site site = new_site(planning);
    struct probe_hook hook = {
        {place->entry, .moment = PROBE_CALLED}, PROBE_ENTRY_SPAN_EVENT, &site, sizeof site};
    site.event = SPAN_EVENT_UNTIL;
    if (place->is_inlined)
        hook.point = (struct probe_point){place->address, .moment = PROBE_REACHED};
    enum probe_refusal refusal = probe_object_add(planning->object, &hook, 1);
    return refusal ? probe_refusal_text(refusal) : NULL;
}

static void plan_function(struct span_planning *planning, const char *function,
                          const char *(*plan)(struct span_planning *, const struct symbols_place *))
{
    AUTO_FREE struct symbols_place *places = NULL;
    size_t count =
        function ? symbols_find_function(planning->object->symbols, function, &places) : 0;
    for (size_t i = 0; i < count; i++) {
        const char *reason = places[i].is_indirect
                                 ? "the loader chooses among several versions of it"
                                 : plan(planning, &places[i]);
        if (reason)
            refuse_calls(planning, function, places[i].is_inlined, reason);
    }
}

static bool find_entry(const struct probe_object *object, const char *name, uint64_t *entry)
{
    struct symbols_symbol symbol;
    bool is_library = symbols_facts(object->symbols)->soname;
    if (!(is_library ? symbols_find_export : symbols_find_symbol)(object->symbols, name, &symbol))
        return false;
    *entry = symbol.address;
    return symbol.kind == SYMBOLS_CODE;
}

/* Without these probes, a span that is skipped ends only when its frame is used again. */
static void watch_jumps(struct probe_object *object)
{
    static const struct {
        const char *name;
        enum span_event event;
    } jumps[] = {{"longjmp", SPAN_EVENT_LONGJMP},
                 {"__longjmp_chk", SPAN_EVENT_LONGJMP},
                 {"__cxa_begin_catch", SPAN_EVENT_CATCH}};
    for (size_t i = 0; i < COUNT_OF(jumps); i++) {
        struct span_site site = {.event = (uint8_t)jumps[i].event};
        struct probe_hook hook = {
            {.moment = PROBE_CALLED}, PROBE_ENTRY_SPAN_EVENT, &site, sizeof site};
        if ((object->is_libc || jumps[i].event == SPAN_EVENT_CATCH) &&
            find_entry(object, jumps[i].name, &hook.point.address))
            probe_object_add(object, &hook, 1);
    }
}

/* Without these probes, a label asks the kernel about each page every time. */
static void watch_unmapping(struct probe_object *object)
{
    static const struct {
        const char *name;
        uint64_t number; /* 0 if the arguments do not say which memory goes */
    } calls[] = {{"mmap", SYS_mmap},         {"munmap", SYS_munmap}, {"mremap", SYS_mremap},
                 {"mprotect", SYS_mprotect}, {"brk", SYS_brk},       {"shmdt", 0}};
    static const uint64_t at_exit = 0;
    AUTO_ARRAY probe_point_array exits = {0};
    AUTO_ARRAY span_hook_array hooks = {0};
    uint64_t entries[COUNT_OF(calls)];
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (!find_entry(object, calls[i].name, &entries[i]) ||
            probe_planner_exits(object->planner, entries[i], &exits))
            return;
    ARRAY_FOREACH(exit, &exits)
        ARRAY_PUSH(&hooks, (struct probe_hook){*exit, PROBE_ENTRY_UNMAP, &at_exit, sizeof at_exit});
    if (probe_object_add(object, hooks.items, hooks.count))
        return;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        struct probe_hook hook = {{entries[i], .moment = PROBE_CALLED},
                                  PROBE_ENTRY_UNMAP,
                                  &calls[i].number,
                                  sizeof calls[i].number};
        if (calls[i].number)
            probe_object_add(object, &hook, 1);
    }
}

void span_sites_plan(struct call_requests *requests, struct probe_object *object)
{
    bool has_returns = false, has_labels = false;
    for (size_t slot = 0; slot < SPAN_SLOTS; slot++) {
        struct probed_span *span = &requests->spans[slot];
        struct span_planning planning = {.object = object, .span = span};
        if (!span->request.function)
            continue;
        plan_function(&planning, span->request.function, plan_place);
        plan_function(&planning, span->request.until, plan_until);
        table_deinit(&planning.followed);
        ARRAY_DEINIT(&planning.returns);
        has_returns |= !span->request.until;
        has_labels |= span->request.label || span->is_watched;
    }
    if (has_returns)
        watch_jumps(object);
    if (has_labels && object->is_libc)
        watch_unmapping(object);
}
