#include "debugger/events/data_watch.h"

#include "debugger/control/observer.h"
#include "debugger/process/soft_watch.h"
#include "debugger/values/declaration.h"

#include <inttypes.h>

#define BY_REGISTERS "debug registers"
#define BY_PROTECTION "page protection"
#define BY_STEPPING "single-stepping"

static struct error *find_object(struct data_watch *watch, struct value *value)
{
    uint64_t address;
    watch->object = *value;
    if (watch->is_change)
        return NULL;
    TRY(value_as_integer(value, &address));
    struct type *type = value_target_size(value) ? type_bare(value->type)->target : NULL;
    if (!type || (watch->asked_size && watch->asked_size != type_size(type)))
        type = type_array_of(&value->context->scratch,
                             type_builtin(value->context->types, BUILTIN_UNSIGNED_CHAR),
                             watch->asked_size ?: 1);
    watch->object = value_at(value->context, type, address);
    return NULL;
}

static struct error *evaluate(struct data_watch *watch, struct process *process,
                              const struct frame *frame)
{
    struct value *value;
    watch->inputs.count = 0;
    process->read_log = watch->follows ? &watch->inputs : NULL;
    struct error *error =
        expression_evaluate(watch->expression, process, frame, &value) ?: find_object(watch, value);
    process->read_log = NULL;
    size_t count = watch->inputs.count;
    ARRAY_REMOVE_IF(input, &watch->inputs, !input->size);
    watch->has_bad_address = watch->inputs.count < count;
    return error;
}

bool data_watch_read_now(struct data_watch *watch, struct watched_value *now)
{
    AUTO_STACK struct stack *stack = NULL;
    AUTO_ERROR struct error *error =
        watch->follows ? evaluate(watch, watch->process, watch_frame_now(&watch->frame, &stack))
                       : NULL;
    bool is_absent = error ? !watch->has_bad_address : value_problem(&watch->object) != NULL;
    if (is_absent && watch_frame_needs_steps(&watch->frame))
        return false;
    if (error)
        watched_value_set_unreadable(now);
    else
        error_destroy(watched_value_read(now, &watch->object));
    /* An address stays watched while nothing is mapped there. */
    if (!now->object.bytes && !watch->follows &&
        !error_occurred(value_address(&watch->object, &now->object.address)))
        now->object.extent = value_size(&watch->object);
    return true;
}

static void add_range(memory_range_array *ranges, struct memory_range range)
{
    ARRAY_FOREACH(known, ranges)
        if (range.address >= known->address &&
            range.address + range.size <= known->address + known->size)
            return;
    if (range.size)
        ARRAY_PUSH(ranges, range);
}

static void note_means(struct handler *handler)
{
    struct data_watch *watch = handler->state;
    const char *obstacle = watch->cover.soft.count ? soft_watch_obstacle(watch->process) : NULL;
    bool follows_frame = watch_frame_needs_steps(&watch->frame);
    watch->is_slow = watch->cover.soft.count || follows_frame;
    watch->means = obstacle || follows_frame ? BY_STEPPING
                   : watch->is_slow          ? BY_PROTECTION
                                             : BY_REGISTERS;
    if (!watch->is_slow || watch->has_said_slow)
        return;
    watch->has_said_slow = true;
    struct error *note =
        follows_frame ? error_format("it depends on a register, so its function is stepped; a "
                                     "change is seen only where it is not optimized out")
        : obstacle    ? error_format("every instruction is stepped, because %s", obstacle)
                      : error_format("with no debug registers for it, its pages are protected, "
                                        "and each %s them stops the program briefly",
                                  watch->reads ? "access to" : "write to");
    debugger_warn(handler->debugger,
                  error_prefix(note, "watching %s %s slow", watch->text,
                               obstacle || follows_frame ? "is very" : "may be"));
    if (watch->process->attached)
        debugger_warn(handler->debugger,
                      error_format("if cdbx is killed while process %d runs under this watch, the "
                                   "process may die too; `quit` and `detach` are safe",
                                   watch->process->pid));
}

void data_watch_cover(struct handler *handler)
{
    struct data_watch *watch = handler->state;
    const struct watched_bytes *object = &watch->seen.object, *contents = &watch->seen.contents;
    memory_range_array ranges = {0};
    add_range(&ranges, (struct memory_range){object->address, object->extent, watch->reads, true});
    if (watch->is_change)
        add_range(&ranges, (struct memory_range){contents->address, contents->extent, false, true});
    ARRAY_FOREACH(input, &watch->inputs)
        add_range(&ranges, (struct memory_range){input->address, input->size, false, true});
    watch_cover_set(&watch->cover, handler->debugger, &ranges,
                    !debugger_watch_options(handler->debugger)->avoids_registers);
    if (debugger_is_live(handler->debugger))
        note_means(handler);
}

bool data_watch_refresh(struct handler *handler, struct value_change *change)
{
    struct data_watch *watch = handler->state;
    struct watched_value now;
    if (!data_watch_read_now(watch, &now))
        return false;
    bool has_changed = watch->seen.object.bytes || watch->seen.shown
                           ? watched_value_compare(&watch->seen, &now, change)
                           : false;
    watched_value_deinit(&watch->seen);
    watch->seen = now;
    data_watch_cover(handler);
    return has_changed;
}

bool data_watch_is_armed(const struct handler *handler)
{
    const struct data_watch *watch = handler->state;
    return watch && watch->process && watch->process == debugger_process(handler->debugger) &&
           handler_is_enabled(handler);
}

void data_watch_arm(struct handler *handler)
{
    struct data_watch *watch = handler->state;
    CLEANUP(value_change_deinit) struct value_change ignored = {0};
    if (!data_watch_is_armed(handler))
        return;
    watch->write_count = watch->process->write_count;
    watch_frame_set_stepping(&watch->frame, true);
    if (!data_watch_refresh(handler, &ignored))
        data_watch_cover(handler);
}

void data_watch_disarm(struct handler *handler)
{
    struct data_watch *watch = handler->state;
    watch_cover_release(&watch->cover, watch->process);
    watch_frame_set_stepping(&watch->frame, false);
    watch->means = NULL;
}

static struct error *check_object(struct data_watch *watch, const struct process *process)
{
    uint64_t address;
    if (!type_size(watch->object.type))
        return error_format("the size of %s is unknown; cast it to a type", watch->text);
    if (watch->follows && watch->is_change && !watch->inputs.count &&
        !watch->frame.has_moving_variable && !watch->frame.has_register &&
        process->kind == PROCESS_LIVE && error_occurred(value_address(&watch->object, &address)))
        return value_problem(&watch->object)
                   ? error_format("%s: %s", watch->text, value_problem(&watch->object))
                   : error_format("%s is a constant, so it cannot change", watch->text);
    if (process->kind != PROCESS_LIVE && type_size(watch->object.type) <= WATCHED_MOST_BYTES)
        return NULL;
    watched_value_deinit(&watch->seen);
    return watched_value_read(&watch->seen, &watch->object);
}

static void pin(struct data_watch *watch)
{
    const struct watched_bytes *object = &watch->seen.object;
    if (watch->pinned.pointer_type || !object->extent ||
        !(watch->inputs.count || watch->expression->syntax.uses_frame))
        return;
    watch->pinned.pointer_type = declaration_of(type_pointer_to(watch->object.type), "");
    watch->pinned.address = object->address;
    watch->pinned.size = object->extent;
}

static struct error *compile_location(struct data_watch *watch, struct process *process,
                                      const char *pointer_type)
{
    struct scope scope = scope_global(process);
    struct expression *expression;
    AUTO_FREE char *text = string_format("%s(%s)%#" PRIx64, watch->is_change ? "*" : "",
                                         pointer_type, watch->pinned.address);
    TRY(expression_compile(&scope, text, &expression));
    expression_destroy(watch->expression);
    watch->expression = expression;
    return NULL;
}

/* Not every type has a name that is known outside its function. */
struct error *data_watch_recall_location(struct data_watch *watch, struct process *process)
{
    if (!watch->pinned.pointer_type ||
        !error_occurred(compile_location(watch, process, watch->pinned.pointer_type)))
        return NULL;
    AUTO_FREE char *bytes = string_format("unsigned char (*)[%" PRIu64 "]", watch->pinned.size);
    return compile_location(watch, process, bytes);
}

struct error *data_watch_locate(struct handler *handler, const struct frame *frame)
{
    struct data_watch *watch = handler->state;
    struct process *process = debugger_process(handler->debugger);
    bool is_asked = handler->request.event.follows;
    uint64_t address;
    watch->follows = true;
    AUTO_ERROR struct error *error = evaluate(watch, process, frame);
    if (!error) {
        bool has_address = !error_occurred(value_address(&watch->object, &address));
        bool moves = watch->frame.has_moving_variable && expression_binding(watch->expression);
        bool calls = watch->expression->context.has_call;
        if (calls && !has_address)
            return error_format("%s calls a function; watch the data that it reads", watch->text);
        if (handler->request.event.is_location && !has_address)
            return error_format("%s is not in memory, so it has no location to watch", watch->text);
        watch->follows = !calls && !handler->request.event.is_location &&
                         (is_asked || !has_address || (watch->is_change && moves));
        error = check_object(watch, process);
    }
    bool may_come = is_asked || (!handler->request.event.is_location && !watch->has_bad_address &&
                                 watch->frame.has_moving_variable);
    if (error && !watch->pinned.pointer_type &&
        !(may_come && watch->follows && error->kind == ERROR_UNAVAILABLE))
        return TAKE(error);
    if (handler->request.event.is_location)
        pin(watch);
    if (!watch->follows) {
        watch->inputs.count = 0;
        watch->frame.has_moving_variable = watch->frame.has_register = false;
    }
    watch->process = process_is_live(process) ? process : NULL;
    data_watch_arm(handler);
    return NULL;
}

const char *data_watch_means(const struct handler *handler, bool *is_slow)
{
    const char *kind = handler->kind->name;
    const struct data_watch *watch =
        strcmp(kind, "change") == 0 || strcmp(kind, "access") == 0 ? handler->state : NULL;
    *is_slow = watch && watch->is_slow;
    return watch ? watch->means : NULL;
}
