#include "engine/memory_tools.h"

#include "debugger/events/data_watch.h"
#include "debugger/process/core_writer.h"
#include "debugger/process/memory_search.h"
#include "debugger/process/page_guard.h"
#include "engine/session_state.h"

enum { LONGEST_PATTERN = 1 << 20 };

void session_watch_with_registers(struct session *session, bool uses_registers)
{
    debugger_watch_options(session->debugger)->avoids_registers = !uses_registers;
}

void session_watch_syscalls(struct session *session, enum watch_syscalls setting)
{
    debugger_watch_options(session->debugger)->syscalls = setting;
}

const char *session_watch_means(const struct session *session, int id, bool *is_slow)
{
    const struct handler *handler = handler_find(session->handlers, id);
    return handler ? data_watch_means(handler, is_slow) : NULL;
}

void session_set_sanitizer_stops(struct session *session, enum sanitizer_stops stops)
{
    sanitizers_set_stops(session->sanitizers, stops);
}

struct error *session_append_pattern(struct session *session, const char *text, size_t size,
                                     struct buffer *pattern)
{
    struct scope scope = focus_scope(session);
    AUTO_EXPRESSION struct expression *expression = NULL;
    struct value *value;
    uint64_t number;
    TRY(expression_compile(&scope, text, &expression));
    TRY(expression_evaluate(expression, scope.process, focus_frame(session), &value));
    bool is_text = expression->syntax.root->kind == NODE_STRING;
    if ((size && !is_text) || type_bare(value->type)->kind == TYPE_FUNCTION) {
        TRY(value_as_integer(value, &number));
        buffer_append(pattern, &number, size ?: sizeof number);
        return NULL;
    }
    size = type_size(value->type);
    if (!size || size > LONGEST_PATTERN)
        return error_format("%s takes %zu bytes, and a value to find must take 1 to %d", text, size,
                            LONGEST_PATTERN);
    AUTO_FREE uint8_t *bytes = memory_allocate(size);
    TRY(value_read(value, bytes, size));
    buffer_append(pattern, bytes, size);
    return NULL;
}

static bool is_interrupted(void *data)
{
    return debugger_has_interrupt(((struct session *)data)->debugger);
}

struct error *session_find_memory(struct session *session, uint64_t first, uint64_t last,
                                  const struct buffer *pattern,
                                  bool (*found)(void *data, uint64_t address), void *data,
                                  uint64_t *readable_bytes)
{
    TRY(session_need_program(session));
    struct memory_search search = {first, last, pattern->bytes, pattern->size, found, data};
    return memory_search_run(debugger_process(session->debugger), &search,
                             &(struct patience){is_interrupted, session}, readable_bytes);
}

struct error *session_write_core(struct session *session, const char *path)
{
    if (session_state(session) == SESSION_CORE)
        return error_of_kind(ERROR_STATE, "this is a core file already; copy it");
    TRY(debugger_require_live(session->debugger));
    struct process *process = debugger_process(session->debugger);
    const struct stop *stop = session_last_stop(session);
    struct thread *first =
        stop->reason == STOP_SIGNAL ? process_thread_by_number(process, stop->thread) : NULL;
    siginfo_t signal = first ? stop->signal : (siginfo_t){0};
    first = first ?: debugger_thread(session->debugger);
    if (!first || process_has_running_thread(process))
        return error_of_kind(ERROR_STATE, "the program is running; interrupt it first");
    page_guard_lift(process, NULL);
    return core_write(first, &signal, path, &(struct patience){is_interrupted, session});
}
