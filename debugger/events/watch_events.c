/* Events on data: `access` and `change`. */
#include "common/clock.h"
#include "debugger/control/observer.h"
#include "debugger/control/return_watch.h"
#include "debugger/events/data_watch.h"
#include "debugger/process/context.h"
#include "debugger/process/soft_watch.h"
#include "debugger/process/syscall.h"

#include <sys/wait.h>

/* A write by another thread may have been read along with a hit this long before its own. */
#define OVERLAP_NS NS_PER_S

/* How many system calls WATCH_SYSCALLS_AUTO looks at between two stops; each stops twice. */
enum { MOST_CALLS_WATCHED = 10000 };

/* `thread` is NULL if the end was not seen. As in gdb, a watch that follows stops the program. */
static void end_with_scope(struct handler *handler, struct thread *thread)
{
    struct data_watch *watch = handler->state;
    if (thread)
        debugger_warn(handler->debugger,
                      error_format("%s no longer exists, so handler %d is deleted", watch->text,
                                   handler->id));
    if (thread && handler->request.event.follows && handler->request.action == HANDLER_STOP &&
        handler_is_enabled(handler) && handler->request.limit != HANDLER_NEVER)
        debugger_request_stop(handler->debugger, thread, NULL);
    handler_delete(handler);
}

static void on_end_of_frame(void *data, struct thread *thread)
{
    struct handler *handler = data;
    ((struct data_watch *)handler->state)->end_of_frame = NULL;
    end_with_scope(handler, thread);
}

/* The frame whose stack holds `address`, or NULL. */
static const struct frame *find_holder(const struct frame *any, uint64_t address)
{
    const struct frame *frame = NULL;
    if (address >= context_free_stack(any->thread, 0))
        for (size_t index = 0; (frame = stack_frame(any->stack, index)); index++)
            if (address < frame->cfa)
                break;
    return frame;
}

/* Local variables, and any other object on the stack, are watched as long as their frame lives. */
static void tie_to_frame(struct handler *handler, const struct frame *frame)
{
    struct data_watch *watch = handler->state;
    if (!watch->follows)
        frame = find_holder(frame, watch->seen.object.address);
    else if (!watch->expression->syntax.uses_frame)
        return;
    if (frame)
        handler_warn(handler,
                     return_watch_for_frame(handler->debugger, frame, on_end_of_frame, handler,
                                            &watch->end_of_frame),
                     "the end of the frame that holds its object");
    if (!watch->follows && !expression_binding(watch->expression))
        watch->frame.block = (Dwarf_Die){0};
}

static void on_linked(void *data, struct process *process)
{
    struct handler *handler = data;
    struct data_watch *watch = handler->state;
    if (!watch || watch->process)
        return;
    AUTO_STACK struct stack *stack = stack_create(process->threads[0], 0);
    watch_frame_init(&watch->frame, handler->debugger, stack_frame(stack, 0), watch->expression);
    struct error *error =
        data_watch_recall_location(watch, process)
            ?: data_watch_locate(handler, watch->frame.has_register ? watch->frame.frame : NULL);
    debugger_warn(handler->debugger,
                  error_prefix(error, "handler %d watches nothing in this run", handler->id));
}

static void forget_process(struct handler *handler)
{
    struct data_watch *watch = handler->state;
    data_watch_disarm(handler);
    watch_frame_deinit(&watch->frame);
    watched_value_deinit(&watch->seen);
    watch->process = NULL;
    watch->last_writer = 0;
    watch->call_count = 0;
}

static void on_module_unloaded(void *data, struct module *module)
{
    struct handler *handler = data;
    struct data_watch *watch = handler->state;
    if (!watch || module != module->process->modules ||
        (watch->process && watch->process != module->process))
        return;
    forget_process(handler);
    if (watch->expression->syntax.uses_frame && !watch->pinned.pointer_type)
        handler_delete(handler);
}

static void on_thread_exiting(void *data, struct thread *thread)
{
    struct handler *handler = data;
    struct data_watch *watch = handler->state;
    if (!watch || !watch->frame.frame || watch->frame.frame->thread != thread)
        return;
    if (watch->follows && (watch->expression->syntax.uses_frame || watch->frame.has_register))
        handler_delete(handler);
    else
        watch_frame_deinit(&watch->frame);
}

/* An assignment by the user does not count as a change. */
static void on_released(void *data)
{
    struct handler *handler = data;
    struct data_watch *watch = handler->state;
    if (data_watch_is_armed(handler) && watch->write_count != watch->process->write_count &&
        debugger_state(handler->debugger) != RUN_HELD)
        data_watch_arm(handler);
}

/* The user may have freed some debug registers, or changed whether they are used. */
static void on_resuming(void *data)
{
    struct handler *handler = data;
    struct data_watch *watch = handler->state;
    if (!data_watch_is_armed(handler))
        return;
    on_released(handler);
    watch->last_write_ns = clock_now_ns();
    if (watch->call_count < MOST_CALLS_WATCHED)
        watch->call_count = 0;
    if ((watch->cover.soft.count || debugger_watch_options(handler->debugger)->avoids_registers) &&
        !watch_cover_has_waiting_hit(&watch->cover, watch->process)) {
        watch_cover_release(&watch->cover, watch->process);
        data_watch_cover(handler);
    }
}

static void destroy_watch(struct handler *handler)
{
    struct data_watch *watch = handler->state;
    if (!watch)
        return;
    forget_process(handler);
    return_watch_cancel(watch->end_of_frame);
    expression_destroy(watch->expression);
    ARRAY_DEINIT(&watch->inputs);
    free(watch->pinned.pointer_type);
}

static void set_watch_enabled(struct handler *handler, bool enabled)
{
    if (handler->state && enabled)
        data_watch_arm(handler);
    else if (handler->state)
        data_watch_disarm(handler);
}

static struct error *create_watch(struct handler *handler, struct data_watch wanted)
{
    const struct handler_origin *origin = handler->origin;
    struct data_watch *watch = handler->state = memory_copy(&wanted, sizeof wanted);
    watch->text = handler->request.event.expression;
    TRY(expression_compile(&origin->scope, watch->text, &watch->expression));
    if (expression_is_assignment(watch->expression))
        return error_of_kind(ERROR_USAGE, "%s assigns; to compare, use ==", watch->text);
    watch_frame_init(&watch->frame, handler->debugger, origin->frame, watch->expression);
    TRY(data_watch_locate(handler, origin->frame));
    if (handler->request.event.is_location)
        watch_frame_deinit(&watch->frame);
    else if (watch->process && origin->frame)
        tie_to_frame(handler, origin->frame);
    return NULL;
}

static struct error *create_change(struct handler *handler)
{
    return create_watch(handler, (struct data_watch){.is_change = true, .writes = true});
}

/* To watch for execution is to set a breakpoint. Such a handler has no state, and its cause is of
 * the kind `at`. */
static struct error *create_access(struct handler *handler)
{
    const struct event_request *event = &handler->request.event;
    struct data_watch watch = {.reads = event->options & EVENT_ON_READ,
                               .writes = event->options & EVENT_ON_WRITE};
    if (event->options == EVENT_ON_EXECUTE)
        return place_events_break_at_expression(handler);
    if (event->options & EVENT_ON_EXECUTE || !event->options)
        return error_of_kind(ERROR_USAGE, "x cannot be combined with r or w; make two handlers");
    if (event->size_expression)
        TRY(handler_evaluate(handler, event->size_expression, &watch.asked_size));
    if (event->size_expression && (!watch.asked_size || watch.asked_size > WATCHED_MOST_BYTES))
        return error_of_kind(ERROR_USAGE, "the size to watch must be 1 to %d bytes",
                             WATCHED_MOST_BYTES);
    return create_watch(handler, watch);
}

/* `access` is "read", "write", or NULL if that is unknown. `call` names a system call, or is
 * NULL. */
static void report(struct handler *handler, struct thread *thread,
                   const struct value_change *change, const char *access, const char *call)
{
    const struct data_watch *watch = handler->state;
    bool has_values = watch->is_change || watch->follows || handler->request.event.is_location;
    struct stop_cause cause = {
        .is_inside_library = call != NULL,
        .fields = {CAUSE_TEXT("expression", watch->text),
                   CAUSE_TEXT("old", has_values ? change->old : NULL),
                   CAUSE_TEXT("new", has_values ? change->new ?: watch->seen.shown : NULL),
                   CAUSE_TEXT("part", change->part), CAUSE_FLAG("has_more", change->has_more),
                   CAUSE_TEXT("syscall", call),
                   CAUSE_ADDRESS(watch->is_change ? NULL : "address", watch->seen.object.address),
                   CAUSE_NUMBER("bytes", watch->seen.object.extent), CAUSE_TEXT("access", access)}};
    handler_trigger(handler, thread, &cause);
}

/* A debug register stops a thread after its write, and another may write before the value is
 * read. The second hit then finds no change. */
static void check_overlap(struct handler *handler, const struct thread *thread, bool has_changed)
{
    struct data_watch *watch = handler->state;
    uint64_t now_ns = clock_now_ns();
    if (!has_changed && watch->last_writer && watch->last_writer != thread->number &&
        now_ns - watch->last_write_ns < OVERLAP_NS && !handler->has_warned) {
        handler->has_warned = true;
        debugger_warn(handler->debugger,
                      error_format("threads write %s at the same time, so handler %d may see "
                                   "several changes as one; \"dbxenv watch_registers off\" tells "
                                   "them apart, more slowly",
                                   watch->text, handler->id));
    }
    watch->last_writer = thread->number;
    watch->last_write_ns = now_ns;
}

/* Whether the instruction has touched the object, and nothing that leads to it. */
static bool touches_only_object(const struct data_watch *watch, const struct thread *thread,
                                unsigned slots)
{
    ARRAY_FOREACH(input, &watch->inputs)
        if (watch_cover_access(thread, slots, input))
            return false;
    return !(slots & watch->cover.slots) && !watch_frame_needs_steps(&watch->frame);
}

/* The processor does not tell a read from a write, but the value mostly does. A stepped
 * instruction tells. */
static void on_access(struct handler *handler, struct thread *thread,
                      const struct memory_range *access, const struct value_change *change)
{
    const struct data_watch *watch = handler->state;
    bool is_write = change->new || (access ? access->writes : !watch->reads);
    if (is_write && watch->writes)
        report(handler, thread, change, "write", NULL);
    else if (!is_write && watch->reads)
        report(handler, thread, change, !access && watch->writes ? NULL : "read", NULL);
}

static void on_hit(void *data, struct thread *thread, unsigned slots)
{
    struct handler *handler = data;
    struct data_watch *watch = handler->state;
    if (!data_watch_is_armed(handler) || !(watch_cover_is_hit(&watch->cover, thread, slots) ||
                                           (slots & WATCH_STEPPED && watch->frame.is_stepping &&
                                            thread == watch->frame.frame->thread)))
        return;
    if (watch_frame_has_left_block(&watch->frame, thread)) {
        end_with_scope(handler, thread);
        return;
    }
    const struct watched_bytes *object = &watch->seen.object;
    const struct memory_range *access = watch_cover_access(
        thread, slots, &(struct memory_range){object->address, object->extent, watch->reads, true});
    bool is_in_register = object->extent && slots & watch->cover.first_slots;
    CLEANUP(value_change_deinit) struct value_change change = {0};
    if (!access || !touches_only_object(watch, thread, slots) ||
        !watched_value_update(&watch->seen, access, &change))
        data_watch_refresh(handler, &change);
    if (access && access->size == UINT64_MAX && !change.new)
        access = NULL;
    if (watch->is_change && is_in_register)
        check_overlap(handler, thread, change.new != NULL);
    if (watch->is_change && change.new)
        report(handler, thread, &change, NULL, NULL);
    else if (!watch->is_change && (access || is_in_register))
        on_access(handler, thread, access, &change);
}

static bool wants_syscalls(void *data)
{
    struct handler *handler = data;
    const struct data_watch *watch = handler->state;
    enum watch_syscalls setting = debugger_watch_options(handler->debugger)->syscalls;
    if (!data_watch_is_armed(handler) || !watch->writes)
        return false;
    return setting == WATCH_SYSCALLS_AUTO
               ? !watch->process->attached && watch->call_count < MOST_CALLS_WATCHED
               : setting == WATCH_SYSCALLS_ON;
}

/* A soft watch stops at system calls in any case. */
static void count_call(struct handler *handler)
{
    struct data_watch *watch = handler->state;
    if (debugger_watch_options(handler->debugger)->syscalls == WATCH_SYSCALLS_AUTO &&
        wants_syscalls(handler) && !watch->process->soft.ranges.count &&
        ++watch->call_count == MOST_CALLS_WATCHED)
        debugger_warn(handler->debugger,
                      error_format("handler %d no longer looks at system calls, as there are too "
                                   "many, so the kernel's writes to %s do not stop the program; "
                                   "\"dbxenv watch_syscalls on\" sees them all, slowly",
                                   handler->id, watch->text));
}

/* Whether the value has changed with no hit to come for it. */
static bool find_unseen_change(struct handler *handler, struct value_change *change)
{
    struct data_watch *watch = handler->state;
    struct watched_value now;
    if (!data_watch_read_now(watch, &now))
        return false;
    CLEANUP(value_change_deinit) struct value_change first_look = {0};
    bool differs = watched_value_compare(&watch->seen, &now, &first_look) ||
                   now.object.address != watch->seen.object.address;
    /* The evaluation has replaced the types. */
    watch->seen.object.value = now.object.value;
    watched_value_deinit(&now);
    if (!differs)
        return false;
    debugger_hold(handler->debugger);
    return debugger_is_live(handler->debugger) &&
           !watch_cover_has_waiting_hit(&watch->cover, watch->process) &&
           data_watch_refresh(handler, change);
}

static void on_syscall(void *data, struct thread *thread, bool is_entry)
{
    struct handler *handler = data;
    struct data_watch *watch = handler->state;
    if (is_entry || !data_watch_is_armed(handler))
        return;
    count_call(handler);
    bool may_write = false;
    ARRAY_FOREACH(range, &watch->cover.ranges)
        may_write = may_write ||
                    soft_watch_call_may_touch(
                        thread, (struct memory_range){range->address, range->size, .writes = true});
    const char *call = syscall_name(syscall_original_number(thread)) ?: "??";
    CLEANUP(value_change_deinit) struct value_change change = {0};
    if (may_write && find_unseen_change(handler, &change) && watch->writes)
        report(handler, thread, &change, "write", call);
}

static void warn_of_unseen_change(struct handler *handler)
{
    struct data_watch *watch = handler->state;
    CLEANUP(value_change_deinit) struct value_change change = {0};
    if (data_watch_is_armed(handler) && watch->write_count == watch->process->write_count &&
        find_unseen_change(handler, &change) && watch->writes)
        debugger_warn(handler->debugger,
                      error_format("%s%s has changed from %s to %s since handler %d last saw it, "
                                   "by the kernel or another process",
                                   watch->text, change.part ?: "", change.old, change.new,
                                   handler->id));
}

static void on_stopped(void *handler, UNUSED const struct stop *stop)
{
    warn_of_unseen_change(handler);
}

static void on_exiting(void *handler, UNUSED struct thread *thread, int status)
{
    if (WIFEXITED(status))
        warn_of_unseen_change(handler);
}

static const struct observer observer = {.linked = on_linked,
                                         .module_unloaded = on_module_unloaded,
                                         .thread_exiting = on_thread_exiting,
                                         .resuming = on_resuming,
                                         .released = on_released,
                                         .stopped = on_stopped,
                                         .exiting = on_exiting,
                                         .wants_syscalls = wants_syscalls,
                                         .syscall = on_syscall,
                                         .watchpoint_hit = on_hit};

/* Kind      Takes                                         Fields of its cause
 * access    `expression`, `options`, `size_expression`    expression, address, bytes, and access:
 *                                                         "read", "write", or absent if unknown
 * change    `expression`                                  expression, old, new
 *
 * In a large object `old` and `new` are those of `part`, and `has_more` says that other parts have
 * changed too. `syscall` names the system call that wrote. With `follows` or `is_location`, an
 * access also has `new`, and after a change `old`. */
const struct event_kind watch_events[] = {
    {"access", EVENT_NEEDS_EXPRESSION, create_access, set_watch_enabled, destroy_watch, &observer},
    {"change", EVENT_NEEDS_EXPRESSION, create_change, set_watch_enabled, destroy_watch, &observer},
    {0},
};
