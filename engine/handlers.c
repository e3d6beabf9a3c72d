#include "engine/handlers.h"

#include "common/symbols/names.h"
#include "debugger/control/breakpoint.h"
#include "debugger/events/handler_probes.h"
#include "debugger/process/syscall.h"
#include "debugger/values/language.h"
#include "engine/program_names.h"
#include "engine/session_state.h"
#include "engine/user_variables.h"

const char *session_failure_event(struct session *session)
{
    struct scope scope = scope_global(debugger_process(session->debugger));
    return session_state(session) == SESSION_CORE ? NULL : language_of_scope(&scope)->failure_event;
}

/* Events are found with native stacks, so a handler cannot use the names of a Python frame. */
static struct handler_origin origin_of_handlers(struct session *session)
{
    struct handler_origin origin = {focus_frame(session), focus_scope(session)};
    if (origin.frame && origin.frame->kind == FRAME_PYTHON)
        origin.frame = origin.frame->host;
    if (origin.scope.python.function)
        origin.scope = scope_global(origin.scope.process);
    return origin;
}

/* Passes `error` through. */
static struct error *explain_python(struct session *session, struct error *error)
{
    return error && error->kind == ERROR_NOT_FOUND && focus_scope(session).python.function
               ? error_prefix(error, "handlers know only native code and variables")
               : error;
}

struct error *session_add_handler(struct session *session, const struct handler_request *request,
                                  int *id)
{
    struct handler_request whole = *request;
    if (whole.event.line && !whole.event.name &&
        !(whole.event.name = session_source_position(session).file))
        return error_of_kind(ERROR_STATE, "there is no current source file; write FILE:LINE");
    struct handler_origin origin = origin_of_handlers(session);
    struct handler *handler;
    TRY(explain_python(session, handler_create(session->handlers, &whole, &origin, &handler)));
    *id = handler->id;
    if (!request->is_unlisted)
        session_set_integer(session, "bpnum", *id);
    return NULL;
}

int session_handler_after(const struct session *session, int id)
{
    const struct handler *handler = handler_after(session->handlers, id);
    return handler ? handler->id : 0;
}

bool session_handler(const struct session *session, int id, struct handler_info *result)
{
    const struct handler *handler = handler_find(session->handlers, id);
    if (!handler)
        return false;
    *result = (struct handler_info){id, &handler->request, handler->count, handler->line,
                                    .hit_count = handler->hit_count};
    ARRAY_FOREACH(cause, &session_last_stop(session)->causes)
        result->caused_stop |= cause->handler == id;
    return true;
}

void session_delete_handler(struct session *session, int id)
{
    struct handler *handler = handler_find(session->handlers, id);
    if (handler)
        handler_delete(handler);
}

void session_enable_handler(struct session *session, int id, bool enabled)
{
    struct handler *handler = handler_find(session->handlers, id);
    if (handler)
        handler_enable(handler, enabled);
}

void session_set_handler_count(struct session *session, int id, uint64_t count, uint64_t limit)
{
    struct handler *handler = handler_find(session->handlers, id);
    if (!handler)
        return;
    handler->count = count;
    handler->request.limit = limit;
}

void session_set_handler_ignore_count(struct session *session, int id, uint64_t count)
{
    struct handler *handler = handler_find(session->handlers, id);
    if (handler)
        handler->request.ignore_count = count;
}

void session_set_handler_times(struct session *session, int id, uint64_t times)
{
    struct handler *handler = handler_find(session->handlers, id);
    if (handler)
        handler->request.times = times;
}

void session_make_handler_temporary(struct session *session, int id)
{
    struct handler *handler = handler_find(session->handlers, id);
    if (handler)
        handler->request.is_temporary = true;
}

void session_set_handler_body(struct session *session, int id, const char *body)
{
    struct handler *handler = handler_find(session->handlers, id);
    if (handler)
        handler_set_body(handler, body);
}

struct error *session_set_handler_condition(struct session *session, int id, const char *condition)
{
    struct handler *handler = handler_find(session->handlers, id);
    struct handler_origin origin = origin_of_handlers(session);
    return handler ? handler_set_condition(handler, condition, &origin) : NULL;
}

static bool is_at_line(const struct breakpoint *breakpoint, const char *file, int line)
{
    const struct place *place = &breakpoint->place;
    if (place->kind == PLACE_LINE && place->line == line &&
        (symbols_path_matches(place->name, file) || symbols_path_matches(file, place->name)))
        return true;
    ARRAY_FOREACH(location, &breakpoint->locations)
        if (location->file && location->line == line && symbols_path_matches(location->file, file))
            return true;
    return false;
}

/* A handler for a group of functions is not that of any one of them. */
static bool is_at_function(struct session *session, const struct breakpoint *breakpoint,
                           const struct handler_place *wanted)
{
    const struct place *place = &breakpoint->place;
    const struct process *process = debugger_process(session->debugger);
    if (place->name && place->kind != PLACE_LINE && place->kind != PLACE_ADDRESS &&
        strcmp(place->name, wanted->function) == 0 &&
        (!wanted->file || strcmp(wanted->file, place->file ?: "") == 0))
        return true;
    if (place->kind == PLACE_CLASS || place->kind == PLACE_FILE || place->kind == PLACE_PATTERN)
        return false;
    for (struct module *module = process ? process->modules : NULL; module; module = module->next) {
        struct symbols *symbols = module_searchable_symbols(module);
        AUTO_FREE struct symbols_place *starts = NULL;
        size_t count = symbols ? symbols_find_function(symbols, wanted->function, &starts) : 0;
        for (const struct symbols_place *start = starts; count--; start++)
            if ((!wanted->file ||
                 symbols_path_matches(start->function->file ?: "", wanted->file)) &&
                (breakpoint_location_at(breakpoint, module->bias + start->address) ||
                 breakpoint_location_at(breakpoint, module->bias + start->entry)))
                return true;
    }
    return false;
}

bool session_handler_is_at(struct session *session, int id, const struct handler_place *place)
{
    const struct handler *handler = handler_find(session->handlers, id);
    if (!handler || !handler->breakpoint || handler->fires_elsewhere)
        return false;
    if (place->function)
        return is_at_function(session, handler->breakpoint, place);
    if (place->line)
        return is_at_line(handler->breakpoint, place->file, place->line);
    if (place->address)
        return breakpoint_location_at(handler->breakpoint, place->address);
    const struct frame *frame = focus_frame(session);
    return frame &&
           breakpoint_location_at(handler->breakpoint, thread_register(frame->thread, REGISTER_PC));
}

static struct handler_location describe_location(struct process *process,
                                                 const struct breakpoint_location *location)
{
    struct handler_location result = {location->address, .file = location->file,
                                      .line = location->line};
    struct scope scope = scope_at(process, location->address, location->unentered_inlines);
    struct symbols_frame frame;
    result.module = scope.module ? scope.module->name : NULL;
    if (!scope_function(&scope, &frame))
        return result;
    result.function = frame.function->name;
    if (!result.file) {
        result.file = frame.file;
        result.line = frame.line;
    }
    return result;
}

bool session_handler_locations(struct session *session, int id, handler_location_array *result)
{
    const struct handler *handler = handler_find(session->handlers, id);
    if (!handler || !handler->breakpoint)
        return false;
    ARRAY_FOREACH(location, &handler->breakpoint->locations)
        ARRAY_PUSH(result, describe_location(debugger_process(session->debugger), location))
            ->means = handler_probes_means_at(handler_set_probes(session->handlers), handler,
                                              location->address);
    /* It may have addresses in another process, or wait only for the choice of a variant. */
    return result->count || !breakpoint_address_count(handler->breakpoint);
}

void session_set_probes(struct session *session, bool enabled)
{
    debugger_set_probes(session->debugger, enabled);
}

void session_prepare_probes(struct session *session)
{
    handler_probes_prepare(handler_set_probes(session->handlers));
}

struct handler_means session_handler_means(struct session *session, int id)
{
    struct handler *handler = handler_find(session->handlers, id);
    return handler ? handler_probes_means(handler_set_probes(session->handlers), handler)
                   : (struct handler_means){0};
}

bool session_handler_is_pending(struct session *session, int id, struct missing_place *result)
{
    const struct handler *handler = handler_find(session->handlers, id);
    const struct process *process = debugger_process(session->debugger);
    /* `throw` waits for the C++ library, which the user has not named and cannot have misspelt. */
    if (!handler || !process || !handler->breakpoint ||
        breakpoint_address_count(handler->breakpoint) || strcmp(handler->kind->name, "throw") == 0)
        return false;
    const struct place *place = &handler->breakpoint->place;
    *result = (struct missing_place){MISSING_FILE, place->name};
    if (place->kind == PLACE_LINE || place->kind == PLACE_FILE)
        return true;
    struct symbols *program = module_symbols(process->modules);
    if (program && process->kind == PROCESS_IMAGE && symbols_imports(program, place->name))
        return false;
    AUTO_FREE char *nearest = place->kind == PLACE_ENTRY
                                  ? session_nearest_name(session, NAMES_FUNCTIONS, place->name)
                                  : NULL;
    result->kind = place->kind == PLACE_CLASS                     ? MISSING_CLASS
                   : nearest && strcmp(nearest, place->name) == 0 ? MISSING_UNINLINED_COPY
                                                                  : MISSING_FUNCTION;
    return true;
}

struct error *session_parse_syscall(const char *text, long *number)
{
    return syscall_parse(text, number);
}
