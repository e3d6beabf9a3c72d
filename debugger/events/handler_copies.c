#include "debugger/events/handler_copies.h"

#include "debugger/control/family.h"
#include "debugger/control/observer.h"

struct handler_copies {
    ARRAY(struct handler *) all;

    /* Where the original was made, in terms that hold in another process. */
    const struct symbols *program, *file; /* `file` is NULL for the global scope */
    struct scope scope;                   /* its address is that in `file` */
    const struct symbols_function *function;
    uint64_t cfa;
    bool has_warned;
};

struct handler *handler_copies_at(struct handler *handler, size_t index)
{
    struct handler *original = handler->original ?: handler;
    const struct handler_copies *copies = original->copies;
    return !index                                 ? original
           : copies && index <= copies->all.count ? copies->all.items[index - 1]
                                                  : NULL;
}

static struct process *process_of(const struct handler *handler)
{
    return debugger_process_numbered(handler->debugger, handler->process_number);
}

void handler_copies_delete(struct handler *copy)
{
    DEBUGGER_VISIT(copy->debugger, process_of(copy));
    ARRAY_REMOVE_IF(each, &copy->original->copies->all, *each == copy);
    debugger_unsubscribe(copy->debugger, copy->kind->observer, copy);
    copy->kind->destroy(copy);
    free(copy->state);
    free(copy);
}

static struct handler *find_copy(const struct handler *original, const struct process *process)
{
    ARRAY_FOREACH(copy, &original->copies->all)
        if ((*copy)->process_number == process->number)
            return *copy;
    return NULL;
}

static struct scope find_scope(const struct handler_copies *copies, struct process *process)
{
    for (struct module *module = process->modules; copies->file && module; module = module->next) {
        if (module_symbols(module) == copies->file) {
            struct scope scope =
                scope_at(process, copies->scope.address + module->bias, copies->scope.inline_depth);
            scope.is_file = copies->scope.is_file;
            return scope;
        }
    }
    return scope_global(process);
}

/* A fork keeps the frames of the thread that made it, at the same addresses. */
static const struct frame *find_frame(const struct handler_copies *copies, struct stack *stack)
{
    const struct frame *frame;
    for (size_t index = 0; copies->function && (frame = stack_frame(stack, index)); index++)
        if (frame->cfa == copies->cfa && frame->source.function == copies->function)
            return frame;
    return NULL;
}

/* In another program the names and addresses would mean something else, so that gets no copy. */
static struct error *make_copy(struct handler *original, struct process *process)
{
    struct handler_copies *copies = original->copies;
    DEBUGGER_VISIT(original->debugger, process);
    if (process->number == original->process_number || find_copy(original, process) ||
        module_symbols(process->modules) != copies->program || process->sites.lender)
        return NULL;
    debugger_hold(original->debugger);
    if (!debugger_thread_of(process))
        return NULL;
    AUTO_STACK struct stack *stack = stack_create(debugger_thread_of(process), 0);
    struct handler_origin origin = {find_frame(copies, stack), find_scope(copies, process)};
    struct handler *copy = memory_allocate(sizeof *copy);
    *copy = (struct handler){.id = original->id,
                             .request = original->request,
                             .debugger = original->debugger,
                             .set = original->set,
                             .kind = original->kind,
                             .context = original->context,
                             .origin = &origin,
                             .process_number = process->number,
                             .original = original};
    ARRAY_PUSH(&copies->all, copy);
    struct error *error = copy->kind->create(copy);
    copy->origin = NULL;
    if (error)
        handler_copies_delete(copy);
    else
        debugger_subscribe_to_process(copy->debugger, copy->kind->observer, copy,
                                      &copy->process_number);
    /* A local variable is only in the processes that have its frame. */
    if (error && error->kind == ERROR_STATE && copies->function && !origin.frame)
        error_destroy(TAKE(error));
    return error;
}

static void copy_or_warn(void *data, struct process *process)
{
    struct handler *original = data;
    struct error *error = make_copy(original, process);
    if (!error || original->copies->has_warned) {
        error_destroy(error);
        return;
    }
    original->copies->has_warned = true;
    debugger_warn(original->debugger,
                  error_prefix(error, "handler %d does not watch process %d, and perhaps others",
                               original->id, process->number));
}

static void on_joined(void *original, struct process *process, bool was_forked)
{
    if (was_forked && debugger_is_linked(((struct handler *)original)->debugger))
        copy_or_warn(original, process);
}

static void on_executed(void *original, struct process *process)
{
    struct handler *copy = find_copy(original, process);
    if (copy)
        handler_copies_delete(copy);
}

static void on_left(void *original, struct process *process, UNUSED const struct stop *how)
{
    on_executed(original, process);
}

/* The program may have been rebuilt since the handler was made. */
static void on_started(void *original, struct process *process, UNUSED enum start_origin origin)
{
    ((struct handler *)original)->copies->program = module_symbols(process->modules);
}

static const struct observer observer = {.started = on_started,
                                         .process_joined = on_joined,
                                         .linked = copy_or_warn,
                                         .executed = on_executed,
                                         .process_left = on_left};

void handler_copies_start(struct handler *original)
{
    const struct handler_origin *origin = original->origin;
    struct process *process = debugger_process(original->debugger);
    struct handler_copies *copies = original->copies = memory_allocate(sizeof *copies);
    copies->program = process ? module_symbols(process->modules) : NULL;
    copies->file = module_symbols(origin->scope.module);
    copies->scope = origin->scope;
    copies->scope.address -= copies->file ? origin->scope.module->bias : 0;
    copies->function = origin->frame ? origin->frame->source.function : NULL;
    copies->cfa = origin->frame ? origin->frame->cfa : 0;
    debugger_subscribe(original->debugger, &observer, original);
    for (int number = 0; (process = debugger_process_after(original->debugger, number));) {
        number = process->number;
        DEBUGGER_VISIT(original->debugger, process);
        on_joined(original, process, true);
    }
}

void handler_copies_end(struct handler *original)
{
    if (!original->copies)
        return;
    while (original->copies->all.count)
        handler_copies_delete(*ARRAY_LAST(&original->copies->all));
    debugger_unsubscribe(original->debugger, &observer, original);
    ARRAY_DEINIT(&original->copies->all);
    free(TAKE(original->copies));
}

void handler_copies_set_enabled(struct handler *original, bool enabled)
{
    struct handler *each;
    for (size_t index = 0; (each = handler_copies_at(original, index)); index++) {
        DEBUGGER_VISIT(each->debugger, process_of(each));
        each->kind->set_enabled(each, enabled);
    }
}
