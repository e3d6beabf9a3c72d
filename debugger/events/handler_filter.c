#include "debugger/events/handler_filter.h"

#include "debugger/control/breakpoint.h"
#include "debugger/events/condition.h"
#include "debugger/process/address_space.h"
#include "debugger/process/thread_control.h"

/* Scanning a file takes about 10 ms for each megabyte of code, so for a large one it waits until
 * traps have cost a good part of that. */
enum { LARGE_CODE_BYTES = 16 << 20, EVENTS_BEFORE_LARGE_SCAN = 5000 };

bool handler_filter_note_event(struct handler *handler)
{
    struct handler_probing *known = &handler->probing;
    return ++known->events_seen == EVENTS_BEFORE_LARGE_SCAN ||
           (known->tid && !known->thread_pointer);
}

static bool is_frequent(const struct handler *handler)
{
    return handler->probing.events_seen >= EVENTS_BEFORE_LARGE_SCAN;
}

static bool chooses_thread(const struct handler *handler)
{
    return handler->request.thread || handler->request.tid;
}

bool handler_filter_counts(const struct handler *handler)
{
    return handler->request.limit > 1 || handler->request.ignore_count;
}

bool handler_filter_is_wanted(const struct handler *handler)
{
    return handler_is_enabled(handler) && place_events_fires_at_breakpoint(handler) &&
           (handler->condition || chooses_thread(handler) || handler->request.process ||
            handler_filter_counts(handler));
}

/* Any thread that the handler is for, or NULL. */
static struct thread *find_thread(const struct handler *handler, const struct process *process)
{
    for (size_t index = 0; index < process->thread_count; index++)
        if (handler_chooses(handler, process->threads[index]))
            return process->threads[index];
    return NULL;
}

/* A probe tells threads apart by their thread pointers. A new thread is looked at before it runs.
 */
static void note_thread(struct handler_probing *known, struct thread *thread)
{
    struct process *process = thread->process;
    if (known->tid != thread->tid || !known->thread_pointer) {
        thread_stop(thread);
        known->tid = thread->tid;
        known->thread_pointer = 0;
        known->shares_thread_pointer = false;
    }
    if (thread->state == THREAD_STOPPED) {
        uint64_t pointer = thread_register(thread, REGISTER_THREAD_POINTER);
        known->thread_pointer = filter_hook_knows_thread(process, pointer) ? pointer : 0;
    }
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *other = process->threads[index];
        known->shares_thread_pointer |=
            other != thread && other->state == THREAD_STOPPED && !thread_is_ending(other) &&
            !thread_is_ending(thread) &&
            thread_register(other, REGISTER_THREAD_POINTER) == known->thread_pointer;
    }
}

uint64_t handler_filter_key(struct handler *handler, struct process *process)
{
    struct handler_probing *known = &handler->probing;
    struct thread *thread = find_thread(handler, process);
    bool has_thread = thread && chooses_thread(handler);
    if (has_thread)
        note_thread(known, thread);
    const uint64_t parts[] = {(uint64_t)handler->id,
                              known->condition_changes,
                              handler_filter_counts(handler),
                              handler->lowest_cfa != 0,
                              is_frequent(handler),
                              thread != NULL,
                              has_thread ? known->thread_pointer + known->shares_thread_pointer
                                         : 0};
    uint64_t key = 0;
    for (size_t index = 0; index < COUNT_OF(parts); index++)
        key = hash_number(key + parts[index] + 1);
    return key;
}

static bool has_hidden_module(const struct process *process)
{
    const struct module *module = process->modules;
    while (module && !module->is_hidden)
        module = module->next;
    return module != NULL;
}

/* A probe may count only the events that the debugger would count. */
static struct error *add_budget(struct handler *handler, struct module *module,
                                struct handler_budgets *budgets, struct filter_clause *clause)
{
    const struct handler_probing *known = &handler->probing;
    if (!budgets)
        return error_format("another handler counts there");
    if (handler->request.within || handler->lowest_cfa)
        return error_format("only the debugger can look at the callers");
    if (chooses_thread(handler) && (!known->thread_pointer || known->shares_thread_pointer))
        return error_format("the thread has no thread-local storage of its own");
    if (module_is_system(module) && has_hidden_module(module->process))
        return error_format("the collector's own calls must not count");
    return handler_budget_address(budgets, handler, module->process, &clause->budget);
}

/* The debugger has to see each call of a function that the collector wraps; see breakpoint.c. */
static bool has_hidden_location(const struct handler *handler, const struct process *process)
{
    if (!has_hidden_module(process) || handler->breakpoint->place.kind >= PLACE_LINE)
        return false;
    ARRAY_FOREACH(location, &handler->breakpoint->locations) {
        const struct module *module = process_module_at(process, location->address);
        if (module && module->is_hidden)
            return true;
    }
    return false;
}

struct error *handler_filter_make(struct handler *handler, struct process *process,
                                  const struct breakpoint_location *location,
                                  struct handler_budgets *budgets, struct handler_clause *result)
{
    static const struct probe_step never = {.operation = STEP_CONSTANT};
    struct scope scope = scope_at(process, location->address, location->unentered_inlines);
    struct filter_clause *clause = &result->clause;
    struct expression *expression;
    *result = (struct handler_clause){0};
    if (!scope.module || scope.module->is_hidden || has_hidden_location(handler, process))
        return error_format(scope.module ? "the collector wraps the function"
                                         : "the code is in no file");
    if (scope.module->spare_start > scope.module->start + LARGE_CODE_BYTES && !is_frequent(handler))
        return error_format("in so large a file, a probe is made only after %d hits",
                            EVENTS_BEFORE_LARGE_SCAN);
    if (!find_thread(handler, process)) {
        *clause = (struct filter_clause){&never, .step_count = 1};
        return NULL;
    }
    clause->thread_pointer = chooses_thread(handler) ? handler->probing.thread_pointer : 0;
    AUTO_ERROR struct error *error = NULL;
    if (handler->condition)
        error = condition_expression_at(handler->condition, &scope, &expression)
                    ?: lowering_make_test(expression, &scope, &result->program);
    clause->steps = result->program.steps.items;
    clause->step_count = result->program.steps.count;
    if (!error && handler_filter_counts(handler))
        error = add_budget(handler, scope.module, budgets, clause);
    result->program.is_partial |= error != NULL;
    result->program.is_bound |= error != NULL;
    if (clause->step_count || clause->thread_pointer || clause->budget)
        return NULL;
    return TAKE(error)
               ?: error_format(chooses_thread(handler)
                                   ? "the thread has no thread-local storage yet"
                                   : "every hit in this process counts");
}
