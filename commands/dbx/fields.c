#include "commands/dbx/fields.h"

#include "commands/dbx/cause_words.h"
#include "commands/dbx/handler_syntax.h"
#include "common/os/signal_names.h"
#include "common/symbols/source_file.h"
#include "common/text.h"
#include "engine/code_places.h"
#include "engine/memory_tools.h"
#include "engine/process_list.h"
#include "engine/running.h"
#include "engine/thread_list.h"

/* To read a frame's variables, the session holds every frame up to it. */
enum { MOST_FRAMES_HELD = 10000 };

void fields_of_address(struct session *session, uint64_t address)
{
    AUTO_FREE char *name = results_are_wanted() ? session_address_name(session, address) : NULL;
    result_address("address", address);
    result_text("symbol", name);
}

static void fields_of_line(const char *file, int line)
{
    result_text("file", file);
    if (file)
        result_number("line", line);
}

void fields_of_place(const struct frame_info *frame)
{
    result_text("function", frame->function);
    fields_of_line(frame->file, frame->line);
    result_text("module", frame->module_path);
    result_address("pc", frame->pc);
}

void fields_of_frame(struct session *session, const struct frame_info *frame)
{
    static const char *const kinds[] = {[FRAME_CALL] = "call",
                                        [FRAME_INLINED] = "inlined",
                                        [FRAME_TAIL_CALL] = "tail_call",
                                        [FRAME_SIGNAL] = "signal",
                                        [FRAME_PYTHON] = "python"};
    if (frame->number)
        result_count(frame->kind == FRAME_PYTHON ? "python_number" : "number", frame->number);
    fields_of_place(frame);
    result_text("kind", kinds[frame->kind]);
    if (frame->cfa)
        result_address("frame_address", frame->cfa);
    if (frame->arguments && frame->handle.index < MOST_FRAMES_HELD)
        fields_of_arguments(session, frame->handle);
    else
        result_text("arguments_text", frame->arguments);
}

void fields_of_focus(struct session *session)
{
    struct thread_info thread;
    if (!results_are_wanted())
        return;
    if (!error_occurred(session_thread(session, session_current_thread(session), &thread))) {
        result_number("thread", thread.number);
        result_number("tid", thread.tid);
    }
    if (session_pid(session)) {
        result_number("process", session_current_process(session));
        result_number("pid", session_pid(session));
    }
}

void fields_of_source(struct session *session, const char *file, int line)
{
    const struct source_file *source =
        results_are_wanted() ? session_source_file(session, file) : NULL;
    if (source && line >= 1 && line <= source->line_count)
        result_text("source", source->lines[line - 1]);
}

void fields_of_instruction(struct session *session, const struct instruction *instruction)
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (!results_are_wanted())
        return;
    struct source_position source = session_line_at(session, instruction->address);
    for (size_t i = 0; i < instruction->size; i++) {
        AUTO_BUFFER struct buffer byte = {0};
        if (session_format_memory(session, instruction->address + i, (struct memory_format){'x', 1},
                                  &byte))
            buffer_append_string(&bytes, byte.bytes + strlen("0x"));
    }
    fields_of_address(session, instruction->address);
    result_text("instruction", instruction->text);
    result_text("bytes", buffer_string(&bytes));
    fields_of_line(source.file, source.line);
    if (instruction->target || instruction->reference) {
        RESULT_OBJECT("target");
        fields_of_address(session, instruction->target ?: instruction->reference);
    }
}

void fields_of_signal(int number)
{
    result_text("signal", signals_name(number).text);
    result_number("signal_number", number);
}

void fields_of_delivery(const siginfo_t *signal)
{
    fields_of_signal(signal->si_signo);
    result_number("signal_code", signal->si_code);
    result_text("signal_cause", signals_cause(signal));
}

/* Times are in seconds, as in the reports. */
static void fields_of_cause_field(const struct cause_field *field)
{
    if (field->type == CAUSE_FIELD_TEXT) {
        result_text(field->name, field->text);
    } else if (field->type == CAUSE_FIELD_ADDRESS) {
        result_address(field->name, field->number);
    } else if (field->type == CAUSE_FIELD_FLAG) {
        result_flag(field->name, field->number);
    } else if (text_ends_with(field->name, "_ns")) {
        AUTO_FREE char *key =
            string_format("%.*s_seconds", (int)(strlen(field->name) - strlen("_ns")), field->name);
        result_seconds(key, field->number);
    } else {
        result_number(field->name, field->number);
    }
}

static void fields_of_cause_item(const struct stop_cause *cause)
{
    for (size_t i = 0; i < CAUSE_MOST_FIELDS && cause->fields[i].name; i++)
        fields_of_cause_field(&cause->fields[i]);
    ARRAY_FOREACH(item, &cause->items) {
        RESULT_ITEM("items");
        fields_of_cause_item(item);
    }
}

void fields_of_cause(const struct stop_cause *cause)
{
    AUTO_BUFFER struct buffer words = {0};
    if (!results_are_wanted())
        return;
    RESULT_ITEM("causes");
    result_text("kind", cause->kind);
    if (cause->handler)
        result_number("handler", cause->handler);
    fields_of_cause_item(cause);
    cause_words_append(&words, cause);
    result_text("description", words.size ? words.bytes : NULL);
}

void fields_of_stop(const struct stop *stop)
{
    static const char *const reasons[] = {[STOP_NONE] = "none",
                                          [STOP_STEP] = "step",
                                          [STOP_HANDLER] = "handler",
                                          [STOP_SIGNAL] = "signal",
                                          [STOP_INTERRUPTED] = "interrupted",
                                          [STOP_ATTACHED] = "attached",
                                          [STOP_DETACHED] = "detached",
                                          [STOP_EXITED] = NULL,
                                          [STOP_KILLED] = NULL};
    result_text("reason", reasons[stop->reason]);
    if (stop->reason == STOP_EXITED)
        result_number("code", stop->exit_code);
    if (stop->reason == STOP_SIGNAL || stop->reason == STOP_KILLED)
        fields_of_delivery(&stop->signal);
    if (reasons[stop->reason])
        result_list("causes");
    ARRAY_FOREACH(cause, &stop->causes)
        fields_of_cause(cause);
}

void fields_of_cost(const struct cost *cost)
{
    RESULT_OBJECT("cost");
    result_seconds("wall_seconds", cost->wall_ns);
    if (cost->has_cpu)
        result_seconds("cpu_seconds", cost->cpu_ns);
    result_text("hottest", cost->hottest);
    if (cost->hottest)
        result_real("hottest_percent", 100 * cost->hottest_share);
    if (cost->has_heap)
        result_number("heap_bytes", cost->heap_bytes);
    if (cost->has_locks) {
        result_count("lock_waits", cost->lock_waits);
        result_seconds("lock_seconds", cost->lock_wait_ns);
    }
    if (cost->has_io) {
        result_count("io_calls", cost->io_calls);
        result_seconds("io_seconds", cost->io_ns);
        result_count("io_read_bytes", cost->io_read_bytes);
        result_count("io_written_bytes", cost->io_write_bytes);
    }
    result_flag("of_call", cost->is_of_call);
    result_flag("paused", cost->is_paused);
}

static void count_unless_zero(const char *key, uint64_t count)
{
    if (count)
        result_count(key, count);
}

static void fields_of_request(const struct handler_request *request)
{
    result_text("condition", request->condition);
    result_text("within", request->within);
    count_unless_zero("thread", request->thread);
    count_unless_zero("tid", request->tid);
    count_unless_zero("process", request->process);
    count_unless_zero("limit", request->limit == HANDLER_NEVER ? 0 : request->limit);
    count_unless_zero("ignore", request->ignore_count);
    count_unless_zero("times", request->times);
    result_text("commands", request->body);
    result_flag("enabled", !request->is_disabled);
    result_flag("temporary", request->is_temporary);
    result_flag("hidden", request->is_unlisted);
    result_flag("only_counts", request->limit == HANDLER_NEVER);
}

static void fields_of_locations(struct session *session, int id)
{
    AUTO_ARRAY handler_location_array locations = {0};
    if (session_handler_locations(session, id, &locations))
        result_list("locations");
    ARRAY_FOREACH(location, &locations) {
        RESULT_ITEM("locations");
        result_address("address", location->address);
        result_text("function", location->function);
        fields_of_line(location->file, location->line);
    }
    result_flag("pending", session_handler_is_pending(session, id, &(struct missing_place){0}));
}

void fields_of_handler(struct session *session, const struct handler_info *handler)
{
    static const char *const actions[] = {
        [HANDLER_STOP] = "stop", [HANDLER_WHEN] = "when", [HANDLER_TRACE] = "trace"};
    const struct handler_request *request = handler->request;
    if (!results_are_wanted())
        return;
    AUTO_FREE char *definition = handler_syntax_describe(handler);
    RESULT_ITEM("handlers");
    result_number("id", handler->id);
    result_text("definition", definition);
    result_text("action", actions[request->action]);
    result_text("kind", request->event.kind);
    if (request->event.line) {
        fields_of_line(request->event.name, handler->line);
    } else {
        result_text("name", request->event.name);
        result_text("file", request->event.file);
    }
    result_text("expression", request->event.expression);
    if (request->event.has_number)
        result_number("number", request->event.number);
    if (request->event.time_ns)
        result_seconds("time_seconds", request->event.time_ns);
    count_unless_zero("bytes", request->event.bytes);
    fields_of_request(request);
    result_count("hits", handler->hit_count);
    result_count("count", handler->count);
    result_flag("caused_stop", handler->caused_stop);
    result_text("means", session_watch_means(session, handler->id, &(bool){0}));
    struct handler_means means = session_handler_means(session, handler->id);
    count_unless_zero("probes", means.probe_count);
    count_unless_zero("traps", means.trap_count);
    result_text("trap_reason", means.reason);
    fields_of_locations(session, handler->id);
}

void fields_of_program(struct session *session)
{
    result_text("program", session_program(session));
    result_list("arguments");
    for (char **argument = session_launch(session)->arguments; *argument; argument++)
        result_text("arguments", *argument);
}
