#include "collector/live/call_follower.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/symbols/inlined_copy.h"
#include "common/symbols/names.h"
#include "debugger/control/breakpoint.h"
#include "debugger/control/observer.h"
#include "debugger/control/return_watch.h"

struct open_call {
    struct timed_call call;
    struct call_follower *follower;
    struct open_call *outer; /* in the same thread */
    uint64_t stack_pointer;  /* at the entry */
    bool awaits_description;
    bool keeps_end;
    struct return_watch *watch;
    /* With `until`: the stack pointer at the entry that has ended the call for now, or 0. */
    uint64_t end_stack_pointer;

    /* Without `until`, in an inlined copy: where it began, its host's frame, and its ends. */
    uint64_t entry, cfa;
    bool ends_with_host;
    ARRAY(struct breakpoint *) ends;
};

/* A call starts at the first instruction, which every call passes exactly once. Unoptimised code
 * has its parameters in place only after the prologue, and inlined copies have only that place. */
enum {
    ENTRY_BREAKPOINT,
    BODY_BREAKPOINT,
    UNTIL_ENTRY_BREAKPOINT,
    UNTIL_BODY_BREAKPOINT,
    BREAKPOINT_COUNT
};

struct call_follower {
    struct call_plan plan;
    struct stopwatch *stopwatch;
    struct breakpoint *breakpoints[BREAKPOINT_COUNT];
    struct table innermost;  /* by thread ID: a struct open_call */
    struct table is_inlined; /* by address of a body breakpoint */
    struct table copies;     /* by that address too: a struct inlined_copy, once it is needed */
    bool has_warned_of_inlining;
};

static struct open_call *innermost_call(const struct call_follower *follower, pid_t tid)
{
    const uint64_t *call = table_find(&follower->innermost, tid);

    return call ? (struct open_call *)(uintptr_t)*call : NULL;
}

static void read_end(struct open_call *open)
{
    open->call.end = stopwatch_read(open->follower->stopwatch, open->call.pid, open->call.tid);
}

static void unlink_call(struct open_call *open)
{
    struct open_call *inner = innermost_call(open->follower, open->call.tid);

    if (inner == open) {
        *table_find(&open->follower->innermost, open->call.tid) = (uintptr_t)open->outer;
        return;
    }
    while (inner->outer != open)
        inner = inner->outer;
    inner->outer = open->outer;
}

static void finish_call(struct open_call *open, struct thread *returned)
{
    const struct call_plan *plan = &open->follower->plan;

    unlink_call(open);
    return_watch_cancel(open->watch);
    ARRAY_FOREACH(end, &open->ends)
        breakpoint_destroy(*end);
    ARRAY_DEINIT(&open->ends);
    if (!open->end_stack_pointer && !open->keeps_end)
        read_end(open);
    open->call.is_unfinished = !returned && !open->end_stack_pointer;
    plan->ended(plan->context, &open->call, returned);
    free(open->call.description);
    free(open);
}

static void finish_thread(struct call_follower *follower, pid_t tid)
{
    for (struct open_call *open; (open = innermost_call(follower, tid));)
        finish_call(open, NULL);
}

static void forget_code(struct call_follower *follower)
{
    TABLE_FOREACH(entry, &follower->copies)
        inlined_copy_destroy((struct inlined_copy *)(uintptr_t)entry->value);
    table_deinit(&follower->copies);
    table_deinit(&follower->is_inlined);
}

static void finish_all(struct call_follower *follower)
{
    TABLE_FOREACH(entry, &follower->innermost)
        finish_thread(follower, (pid_t)entry->key);
    table_deinit(&follower->innermost);
    forget_code(follower);
}

static void on_return(void *data, struct thread *thread)
{
    struct open_call *open = data;

    open->watch = NULL;
    finish_call(open, !open->cfa || open->ends_with_host ? thread : NULL);
}

/* Past the prologue of optimised code there may be an inlined callee, whose names are not meant. */
static const struct frame *frame_of_function(struct stack *stack, const char *function)
{
    const struct frame *frame = stack_frame(stack, 0);

    while (frame && frame->kind == FRAME_INLINED &&
           !symbols_name_matches(frame->source.function->name, function))
        frame = stack_frame(stack, frame->index + 1);
    return frame;
}

static void describe_call(struct open_call *open, struct thread *thread)
{
    const struct call_plan *plan = &open->follower->plan;
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    const struct frame *frame = plan->describe ? frame_of_function(stack, plan->function) : NULL;

    open->awaits_description = false;
    if (frame)
        open->call.description = plan->describe(plan->context, frame);
}

static void on_inlined_end(void *data, struct thread *thread)
{
    struct open_call *open = data;
    uint64_t cfa, return_address;

    if (thread->tid == open->call.tid && frame_innermost_return(thread, &cfa, &return_address) &&
        cfa == open->cfa)
        finish_call(open, thread);
}

static struct error *watch_inlined_ends(struct open_call *open, struct thread *thread,
                                        const struct inlined_copy *copy)
{
    struct debugger *debugger = open->follower->stopwatch->debugger;
    uint64_t return_address;

    open->entry = thread_register(thread, REGISTER_PC);
    open->ends_with_host = copy->has_tail_call;
    if (!frame_innermost_return(thread, &open->cfa, &return_address) || !return_address)
        return error_format("a call of %s cannot be timed: there is no unwind information",
                            open->follower->plan.function);

    uint64_t bias = process_module_at(thread->process, open->entry)->bias;
    ARRAY_FOREACH(end, &copy->ends) {
        struct place place = {.kind = PLACE_ADDRESS, .address = *end + bias};
        struct breakpoint *breakpoint;

        TRY(breakpoint_create(debugger, &place, on_inlined_end, open, &breakpoint));
        ARRAY_PUSH(&open->ends, breakpoint);
    }
    return return_watch_create(debugger, thread, return_address, open->cfa, on_return, open,
                               &open->watch);
}

/* `copy` is NULL unless the call is inlined and is to be followed to its own end. */
static void start_call(struct call_follower *follower, struct thread *thread, bool has_parameters,
                       const struct inlined_copy *copy)
{
    const struct call_plan *plan = &follower->plan;
    struct debugger *debugger = follower->stopwatch->debugger;
    uint64_t stack_pointer = thread_register(thread, REGISTER_SP);
    uint64_t hit_ns = clock_now_ns();
    struct open_call *outer;

    while ((outer = innermost_call(follower, thread->tid)) && outer->end_stack_pointer &&
           outer->stack_pointer <= stack_pointer)
        finish_call(outer, NULL);
    if (plan->wants_call && !plan->wants_call(plan->context))
        return;

    struct open_call *open = memory_allocate(sizeof *open);
    *open = (struct open_call){.call = {thread->process->pid, thread->tid},
                               .follower = follower,
                               .outer = outer,
                               .stack_pointer = stack_pointer,
                               .awaits_description = true};
    *table_insert(&follower->innermost, thread->tid) = (uintptr_t)open;
    if (copy)
        debugger_warn(debugger, watch_inlined_ends(open, thread, copy));
    else if (!plan->until)
        debugger_warn(debugger,
                      return_watch_at_entry(debugger, thread, on_return, open, &open->watch));
    if (has_parameters)
        describe_call(open, thread);
    stopwatch_excuse(follower->stopwatch, thread->tid, hit_ns);
    open->call.start = stopwatch_read(follower->stopwatch, open->call.pid, thread->tid);
}

/* Whether a hit of the body breakpoint in slot `body` is in an inlined copy. */
static bool is_in_inlined_copy(struct call_follower *follower, struct thread *thread, int body)
{
    const char *function = body == BODY_BREAKPOINT ? follower->plan.function : follower->plan.until;
    uint64_t pc = thread_register(thread, REGISTER_PC);
    const uint64_t *known = table_find(&follower->is_inlined, pc);

    if (known)
        return *known;

    struct module *module = process_module_at(thread->process, pc);
    struct symbols *symbols = module ? module_symbols(module) : NULL;
    AUTO_FREE struct symbols_place *places = NULL;
    size_t count = symbols ? symbols_find_function(symbols, function, &places) : 0;
    bool is_inlined = false;
    for (size_t i = 0; i < count; i++)
        is_inlined |= places[i].is_inlined && places[i].address + module->bias == pc;
    *table_insert(&follower->is_inlined, pc) = is_inlined;
    return is_inlined;
}

static void on_entry(void *data, struct thread *thread)
{
    struct call_follower *follower = data;

    start_call(follower, thread,
               breakpoint_location_at(follower->breakpoints[BODY_BREAKPOINT],
                                      thread_register(thread, REGISTER_PC)),
               NULL);
}

static const struct inlined_copy *copy_at(struct call_follower *follower, struct thread *thread,
                                          uint64_t pc)
{
    uint64_t *known = table_insert(&follower->copies, pc);
    struct module *module = process_module_at(thread->process, pc);

    if (!*known)
        *known = (uintptr_t)inlined_copy_create(module_symbols(module), follower->plan.function,
                                                pc - module->bias);
    if (!*known && !follower->has_warned_of_inlining) {
        follower->has_warned_of_inlining = true;
        debugger_warn(follower->stopwatch->debugger,
                      error_format("some calls of %s have merged with their caller's code, and are "
                                   "not timed; mark it noinline, or follow its caller",
                                   follower->plan.function));
    }
    return (const struct inlined_copy *)(uintptr_t)*known;
}

/* An open call at the same place in the same frame is either looping, or was left by a jump. */
static void start_inlined_call(struct call_follower *follower, struct thread *thread)
{
    uint64_t hit_ns = clock_now_ns(), pc = thread_register(thread, REGISTER_PC);
    const struct inlined_copy *copy = copy_at(follower, thread, pc);
    struct open_call *open = innermost_call(follower, thread->tid);
    uint64_t cfa, return_address;

    stopwatch_excuse(follower->stopwatch, thread->tid, hit_ns);
    if (!copy)
        return;
    if (open && open->entry == pc && frame_innermost_return(thread, &cfa, &return_address) &&
        cfa == open->cfa) {
        if (copy->loops_to_entry)
            return;
        finish_call(open, NULL);
    }
    start_call(follower, thread, true, copy);
}

static void on_body(void *data, struct thread *thread)
{
    struct call_follower *follower = data;
    struct open_call *open = innermost_call(follower, thread->tid);
    uint64_t hit_ns = clock_now_ns();
    bool is_inlined = is_in_inlined_copy(follower, thread, BODY_BREAKPOINT);

    if (!is_inlined && open && open->awaits_description)
        describe_call(open, thread);
    stopwatch_excuse(follower->stopwatch, thread->tid, hit_ns);
    if (is_inlined && follower->plan.until)
        start_call(follower, thread, true, NULL);
    else if (is_inlined)
        start_inlined_call(follower, thread);
}

/* The call that an entry of the `until` function ends, or NULL.
 *
 * Libraries call their own closing functions: SQLite finalizes statements of its own while it
 * prepares the user's. So an entry from deeper in the stack than the call's start ends the call
 * only for now, and a later one from further out, which no other call waits for, takes over. */
static struct open_call *call_ended_at(struct call_follower *follower, pid_t tid,
                                       uint64_t stack_pointer)
{
    struct open_call *open;

    while ((open = innermost_call(follower, tid)) && open->end_stack_pointer) {
        const struct open_call *outer = open->outer;
        bool outer_waits = outer && !outer->end_stack_pointer;
        bool caller_waits = outer_waits && outer->stack_pointer > open->stack_pointer;
        bool is_further_out = stack_pointer > open->end_stack_pointer;

        if (!is_further_out && !outer_waits)
            return NULL;
        if (is_further_out && (!outer || (stack_pointer <= open->stack_pointer && !caller_waits)))
            break;
        finish_call(open, NULL);
    }
    return open;
}

static void on_until_entry(void *data, struct thread *thread)
{
    uint64_t stack_pointer = thread_register(thread, REGISTER_SP);
    struct open_call *open = call_ended_at(data, thread->tid, stack_pointer);

    if (!open)
        return;
    read_end(open);
    open->end_stack_pointer = stack_pointer;
    if (stack_pointer >= open->stack_pointer)
        finish_call(open, NULL);
}

static void on_until_body(void *data, struct thread *thread)
{
    if (is_in_inlined_copy(data, thread, UNTIL_BODY_BREAKPOINT))
        on_until_entry(data, thread);
}

static void on_thread_exiting(void *data, struct thread *thread)
{
    struct call_follower *follower = data;

    finish_thread(follower, thread->tid);
    table_remove(&follower->innermost, thread->tid, NULL);
}

static void on_image_gone(void *data, struct process *process)
{
    struct call_follower *follower = data;

    TABLE_FOREACH(entry, &follower->innermost) {
        const struct open_call *open = innermost_call(follower, (pid_t)entry->key);

        if (open && open->call.pid == process->pid)
            finish_thread(follower, (pid_t)entry->key);
    }
    forget_code(follower);
}

static void on_module_unloaded(void *data, UNUSED struct module *module)
{
    forget_code(data);
}

static void on_exited(void *data, UNUSED const struct stop *stop)
{
    finish_all(data);
}

static const struct observer observer = {
    .thread_exiting = on_thread_exiting,
    .module_unloaded = on_module_unloaded,
    .executed = on_image_gone,
    .detaching = on_image_gone,
    .exited = on_exited,
};

static struct error *create_breakpoints(struct call_follower *follower)
{
    static breakpoint_callback *const callbacks[] = {on_entry, on_body, on_until_entry,
                                                     on_until_body};
    const struct call_plan *plan = &follower->plan;
    const struct place places[] = {
        [ENTRY_BREAKPOINT] = {.kind = PLACE_ENTRY, .name = plan->function},
        [BODY_BREAKPOINT] = {.kind = PLACE_FUNCTION, .name = plan->function},
        [UNTIL_ENTRY_BREAKPOINT] = {.kind = PLACE_ENTRY, .name = plan->until},
        [UNTIL_BODY_BREAKPOINT] = {.kind = PLACE_FUNCTION, .name = plan->until},
    };

    for (size_t i = 0; i < BREAKPOINT_COUNT && places[i].name; i++)
        TRY(breakpoint_create(follower->stopwatch->debugger, &places[i], callbacks[i], follower,
                              &follower->breakpoints[i]));
    return NULL;
}

struct error *call_follower_create(struct stopwatch *stopwatch, const struct call_plan *plan,
                                   struct call_follower **result)
{
    struct call_follower *follower = memory_allocate(sizeof *follower);

    follower->plan = *plan;
    follower->stopwatch = stopwatch;
    debugger_subscribe(stopwatch->debugger, &observer, follower);

    struct error *error = create_breakpoints(follower);
    if (error)
        call_follower_destroy(follower);
    else
        *result = follower;
    return error;
}

void call_follower_destroy(struct call_follower *follower)
{
    if (!follower)
        return;
    finish_all(follower);
    for (size_t i = 0; i < BREAKPOINT_COUNT; i++)
        breakpoint_destroy(follower->breakpoints[i]);
    debugger_unsubscribe(follower->stopwatch->debugger, &observer, follower);
    free(follower);
}

void call_follower_set_enabled(struct call_follower *follower, bool enabled)
{
    if (!enabled)
        finish_all(follower);
    for (size_t i = 0; i < BREAKPOINT_COUNT && follower->breakpoints[i]; i++)
        breakpoint_set_enabled(follower->breakpoints[i], enabled);
}

void call_follower_take_over(struct call_follower *follower, struct thread *thread,
                             const struct timed_call *call, uint64_t return_address,
                             uint64_t stack_pointer)
{
    struct debugger *debugger = follower->stopwatch->debugger;
    struct open_call *open = memory_allocate(sizeof *open);

    *open = (struct open_call){.call = *call,
                               .follower = follower,
                               .outer = innermost_call(follower, thread->tid),
                               .stack_pointer = stack_pointer,
                               .keeps_end = call->end.time_ns != 0};
    open->call.description = string_copy(call->description);
    *table_insert(&follower->innermost, thread->tid) = (uintptr_t)open;
    debugger_warn(debugger, return_watch_create(debugger, thread, return_address, stack_pointer,
                                                on_return, open, &open->watch));
}

struct breakpoint *call_follower_breakpoint(const struct call_follower *follower)
{
    return follower->breakpoints[BODY_BREAKPOINT];
}

const char *call_follower_missing_function(const struct call_follower *follower)
{
    const struct call_plan *plan = &follower->plan;

    if (breakpoint_address_count(follower->breakpoints[BODY_BREAKPOINT]) == 0)
        return plan->function;
    return plan->until &&
                   breakpoint_address_count(follower->breakpoints[UNTIL_BODY_BREAKPOINT]) == 0
               ? plan->until
               : NULL;
}

void call_follower_each_open(struct call_follower *follower,
                             void (*visit)(void *context, const struct timed_call *call))
{
    TABLE_FOREACH(entry, &follower->innermost) {
        for (struct open_call *open = innermost_call(follower, (pid_t)entry->key); open;
             open = open->outer) {
            open->call.is_unfinished = !open->end_stack_pointer;
            if (open->call.is_unfinished)
                read_end(open);
            visit(follower->plan.context, &open->call);
        }
    }
}
