#include "commands/dbx/stops.h"

#include "commands/dbx/show.h"
#include "commands/shell/terminal.h"
#include "common/file.h"
#include "debugger/control/observer.h"
#include "debugger/events/handler.h"
#include "debugger/process/signals.h"
#include "debugger/process/syscall.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/wait.h>

struct stop_state {
    FILE *trace_file;     /* NULL for standard output */
    size_t visited_index; /* of the frame that the last stop made current */
};

static const struct session_family family;

static void set_number(struct session *session, const char *name, long number)
{
    AUTO_FREE char *text = string_format("%ld", number);
    shell_set_variable(session->shell, name, text);
}

static void set_place_variables(struct session *session)
{
    struct shell *shell = session->shell;
    const struct frame *frame = visit_frame(session);
    int signal = debugger_last_stop(session->debugger)->signal.si_signo;
    AUTO_FREE char *thread = frame ? string_format("t@%d", frame->thread->number) : NULL;
    shell_set_variable(shell, "thread", thread);
    shell_set_variable(shell, "func", frame ? frame_function_name(frame) : NULL);
    shell_set_variable(shell, "file", frame ? frame->source.file : NULL);
    set_number(session, "lineno", frame ? frame->source.line : 0);
    long call = frame ? syscall_original_number(frame->thread) : -1;
    set_number(session, "syscode", call);
    shell_set_variable(shell, "sysname", syscall_name(call) ?: "");
    set_number(session, "sig", signal);
    shell_set_variable(shell, "sigstr", signal ? signals_name(signal).text : "");
}

static void show_thread_prefix(const struct thread *thread, FILE *stream)
{
    if (thread && thread->process->last_thread_number > 1)
        fprintf(stream, "t@%d (l@%d) ", thread->number, thread->tid);
}

static void show_returned_value(struct thread *thread, uint64_t function)
{
    AUTO_FREE char *text = handler_describe_return(thread, function);
    terminal_print(stdout, "%s\n", text);
}

static bool has_fault_address(const siginfo_t *signal)
{
    return (signal->si_signo == SIGSEGV || signal->si_signo == SIGBUS) && signal->si_code > 0 &&
           signal->si_code != SI_KERNEL;
}

static void show_live_stop(struct session *session, const struct stop *stop, bool shows_instruction)
{
    struct thread *thread = debugger_thread(session->debugger);
    const struct frame *frame = visit_frame(session);
    if (stop->returned_from)
        show_returned_value(thread, stop->returned_from);
    if (stop->message)
        terminal_print(stdout, "%s\n", stop->message);
    show_thread_prefix(thread, stdout);
    if (stop->reason == STOP_SIGNAL)
        printf("%ssignal %s (%s) ",
               debugger_is_live(session->debugger) ? "" : "program terminated by ",
               signals_name(stop->signal.si_signo).text, signals_cause(&stop->signal));
    else
        printf("stopped ");
    if (frame)
        show_place(session, frame);
    else
        printf("at an unknown place\n");
    if (frame && frame->source.file && shows_instruction)
        show_instruction(thread->process, frame->pc);
    if (stop->reason == STOP_SIGNAL && has_fault_address(&stop->signal))
        printf("the fault address is 0x%" PRIxPTR "\n", (uintptr_t)stop->signal.si_addr);
    struct stop_state *state = session_state(session, &family);
    state->visited_index = frame ? visit_frame(session)->index : 0;
    set_place_variables(session);
    show_displays(session);
    session_stop_shown(session);
}

static void set_fired_handlers(struct session *session)
{
    AUTO_BUFFER struct buffer ids = {0};
    for (const struct handler *handler = handler_after(session->debugger, 0); handler;
         handler = handler_after(session->debugger, handler->id))
        if (handler->caused_stop)
            buffer_format(&ids, "%s%d", ids.size ? " " : "", handler->id);
    shell_set_variable(session->shell, "firedhandlers", buffer_string(&ids));
}

void stops_show(struct session *session, bool shows_instruction)
{
    const struct stop *stop = debugger_last_stop(session->debugger);
    if (debugger_termination_signal(session->debugger) || shell_is_quitting(session->shell))
        return;
    set_fired_handlers(session);
    if (debugger_thread(session->debugger)) {
        show_live_stop(session, stop, shows_instruction);
    } else if (stop->reason == STOP_EXITED) {
        printf("\nexecution completed, exit code is %d\n", stop->exit_code);
    } else if (stop->reason == STOP_KILLED) {
        printf("\nprogram terminated by signal %s (%s)\n", signals_name(stop->signal.si_signo).text,
               signals_cause(&stop->signal));
    }
}

size_t stops_shown_frame(struct session *session)
{
    const struct stop_state *state = session_state(session, &family);
    const struct debugger *debugger = session->debugger;
    return debugger_thread(debugger) == debugger_last_stop(debugger)->thread ? state->visited_index
                                                                             : 0;
}

static void trace_place(struct session *session, const struct frame *frame, FILE *stream)
{
    const struct symbols_frame *source = &frame->source;
    if (!source->file) {
        terminal_print(stream, "in %s at 0x%" PRIx64 "\n", frame_function_name(frame), frame->pc);
        return;
    }
    terminal_print(stream, "in %s at line %d in file \"%s\"\n", frame_function_name(frame),
                   source->line, basename(source->file));
    if (stream == stdout)
        show_source_line(session, source->file, source->line);
}

static void trace(struct session *session, const struct handler *handler, const char *message)
{
    const struct stop_state *state = session_state(session, &family);
    FILE *stream = state->trace_file ? state->trace_file : stdout;
    const struct frame *frame = visit_frame(session);
    fputs("trace: ", stream);
    show_thread_prefix(debugger_thread(session->debugger), stream);
    if (message)
        terminal_print(stream, "%s", message);
    if (!frame || (message && handler->message_names_place)) {
        fputc('\n', stream);
        return;
    }
    fputs(message ? " " : "", stream);
    trace_place(session, frame, stream);
}

/* A body that fails stops the program, which a script must not miss. */
static void run_body(struct session *session, const struct handler *handler, struct thread *thread)
{
    AUTO_FREE char *body = string_copy(handler->body); /* it may delete its handler */
    int id = handler->id;

    set_place_variables(session);
    set_number(session, "firedhandlers", id);
    struct error *error = shell_run_text(session->shell, body);
    if (error || shell_is_quitting(session->shell))
        debugger_request_stop(session->debugger, thread, NULL);
    shell_report(session->shell, error_prefix(error, "in handler %d", id));
}

static void on_handler_fired(void *data, struct handler *handler, struct thread *thread,
                             const char *message)
{
    if (handler->action == HANDLER_TRACE)
        trace(data, handler, message);
    else
        run_body(data, handler, thread);
}

static void on_started(void *data, struct process *process)
{
    set_number(data, "pid", process->pid);
}

static void on_thread_created(void *data, struct thread *thread)
{
    AUTO_FREE char *name = string_format("t@%d", thread->number);
    shell_set_variable(((struct session *)data)->shell, "newthread", name);
}

static void on_exiting(void *data, UNUSED struct thread *thread, int status)
{
    if (WIFEXITED(status))
        set_number(data, "exitcode", WEXITSTATUS(status));
}

static void on_warning(UNUSED void *data, const char *message)
{
    terminal_warning("%s", message);
}

static const struct observer observer = {.started = on_started,
                                         .thread_created = on_thread_created,
                                         .exiting = on_exiting,
                                         .handler_fired = on_handler_fired,
                                         .warning = on_warning};

struct error *stops_trace_to(struct session *session, const char *path)
{
    struct stop_state *state = session_state(session, &family);
    FILE *file = NULL;
    if (path && !(file = fopen(path, "ae")))
        return error_system(errno, "cannot write to %s", path);
    if (file)
        setvbuf(file, NULL, _IOLBF, 0);
    FILE *earlier = state->trace_file;
    state->trace_file = file;
    return earlier ? file_close_written(earlier, "the trace file") : NULL;
}

static void init(struct session *session, UNUSED void *state)
{
    static const char *const replaced[] = {"pthread_*lock", "mtx_*", "cnd_*", "thrd_*",
                                           "sem_*",         "exec*", "sig*",  "*signal",
                                           "reallocarray",  NULL};
    debugger_hide_libraries(session->debugger, "libcollector", replaced);
    debugger_subscribe(session->debugger, &observer, session);
}

static void deinit(struct session *session, UNUSED void *state)
{
    terminal_report(stops_trace_to(session, NULL));
    debugger_unsubscribe(session->debugger, &observer, session);
}

static const struct session_family family = {
    .order = 10, .state_size = sizeof(struct stop_state), .init = init, .deinit = deinit};
SESSION_FAMILY(family);
