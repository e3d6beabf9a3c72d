#include "commands/dbx/stops.h"

#include "commands/dbx/cause_words.h"
#include "commands/dbx/family_commands.h"
#include "commands/dbx/fields.h"
#include "commands/dbx/json_mode.h"
#include "commands/dbx/launch_commands.h"
#include "commands/dbx/show.h"
#include "commands/dbx/value_commands.h"
#include "commands/shell/standard_output.h"
#include "commands/shell/terminal.h"
#include "common/file.h"
#include "common/os/signal_names.h"
#include "common/text.h"
#include "engine/handlers.h"
#include "engine/step_control.h"
#include "engine/thread_list.h"
#include "engine/user_variables.h"

#include <errno.h>
#include <inttypes.h>

static void set_number(struct dbx *dbx, const char *name, long number)
{
    AUTO_FREE char *text = string_format("%ld", number);
    shell_set_variable(dbx->shell, name, text);
}

static void set_thread(struct dbx *dbx, const char *name, int thread)
{
    AUTO_FREE char *text = thread ? string_format("t@%d", thread) : NULL;
    shell_set_variable(dbx->shell, name, text);
}

/* Gives the current thread and frame. Returns false, with empty results, if there are none. */
static bool find_place(struct session *session, struct thread_info *thread,
                       struct frame_info *frame)
{
    *thread = (struct thread_info){.syscall = -1};
    *frame = (struct frame_info){0};
    return !error_occurred(session_thread(session, session_current_thread(session), thread)
                               ?: session_current_frame(session, frame));
}

static void set_place_variables(struct dbx *dbx)
{
    struct thread_info thread;
    struct frame_info frame;
    int signal = session_last_stop(dbx->session)->signal.si_signo;
    find_place(dbx->session, &thread, &frame);
    family_commands_set_variables(dbx);
    set_thread(dbx, "thread", thread.number);
    shell_set_variable(dbx->shell, "func", frame.function);
    shell_set_variable(dbx->shell, "file", frame.file);
    set_number(dbx, "lineno", frame.line);
    set_number(dbx, "syscode", thread.syscall);
    shell_set_variable(dbx->shell, "sysname", thread.syscall_name ?: "");
    set_number(dbx, "sig", signal);
    shell_set_variable(dbx->shell, "sigstr", signal ? signals_name(signal).text : "");
}

static void show_thread_prefix(struct session *session, const struct thread_info *thread,
                               FILE *stream)
{
    family_commands_show_prefix(session, stream);
    if (session_is_threaded(session))
        fprintf(stream, "t@%d (l@%d) ", thread->number, thread->tid);
}

static bool has_fault_address(const siginfo_t *signal)
{
    return (signal->si_signo == SIGSEGV || signal->si_signo == SIGBUS) && signal->si_code > 0 &&
           signal->si_code != SI_KERNEL;
}

/* Prints a line for the cause that ended a step, or for each of the other causes. `sig` gets none,
 * as the line with the place names the signal. */
static void show_causes(const struct stop *stop, bool of_step)
{
    ARRAY_FOREACH(cause, &stop->causes) {
        AUTO_BUFFER struct buffer words = {0};
        if ((strcmp(cause->kind, CAUSE_STEPPED) == 0) == of_step && strcmp(cause->kind, "sig") != 0)
            cause_words_append(&words, cause);
        if (words.size)
            terminal_print(stdout, "%s\n", words.bytes);
    }
}

/* What the function that a step has left returns. */
static void name_result(struct dbx *dbx)
{
    struct format_options format = print_default_format(dbx);
    AUTO_FREE char *text = string_format("$%" PRIu64, session_result_number(dbx->session));
    variable_handle result;
    if (!results_are_wanted() ||
        error_occurred(session_evaluate(dbx->session, NULL, text, EVALUATE_TO_SHOW, &result)))
        return;
    RESULT_OBJECT("returned");
    fields_of_variable(dbx->session, result, &format);
    session_release_variables(dbx->session, result);
}

static void show_stop_place(struct dbx *dbx, const struct stop *stop)
{
    struct thread_info thread;
    struct frame_info frame;
    bool has_place = find_place(dbx->session, &thread, &frame);
    session_name_wait(dbx->session, &frame);
    show_thread_prefix(dbx->session, &thread, stdout);
    if (stop->reason == STOP_SIGNAL)
        printf("%ssignal %s (%s) ", session_pid(dbx->session) ? "" : "program terminated by ",
               signals_name(stop->signal.si_signo).text, signals_cause(&stop->signal));
    else
        printf("stopped ");
    if (has_place)
        show_place(dbx, &frame);
    else
        printf("at an unknown place\n");
    if (frame.file && dbx->shows_instruction)
        show_instruction(dbx, frame.pc);
    if (stop->reason == STOP_SIGNAL && has_fault_address(&stop->signal)) {
        result_address("fault_address", (uintptr_t)stop->signal.si_addr);
        printf("the fault address is 0x%" PRIxPTR "\n", (uintptr_t)stop->signal.si_addr);
    }
}

static void show_thread_stop(struct dbx *dbx, const struct stop *stop)
{
    if (session_result_number(dbx->session) && terminal_is_screen(stdout))
        terminal_print_styled(stdout, TERMINAL_DIM, "$%" PRIu64 ": ",
                              session_result_number(dbx->session));
    RESULT_EVENT("stopped");
    fields_of_stop(stop);
    fields_of_focus(dbx->session);
    if (stop->reason == STOP_STEP && session_result_number(dbx->session))
        name_result(dbx);
    show_causes(stop, true);
    show_causes(stop, false);
    if (!dbx->host.shows_places || stop->reason == STOP_SIGNAL)
        show_stop_place(dbx, stop);
    set_place_variables(dbx);
    ARRAY_FOREACH(each, &dbx->families)
        if (each->family->stop_shown)
            each->family->stop_shown(dbx);
}

static void set_fired_handlers(struct dbx *dbx)
{
    AUTO_BUFFER struct buffer ids = {0};
    struct handler_info handler;
    for (int id = 0;
         session_handler(dbx->session, id = session_handler_after(dbx->session, id), &handler);)
        if (handler.caused_stop)
            buffer_format(&ids, "%s%d", ids.size ? " " : "", id);
    shell_set_variable(dbx->shell, "firedhandlers", buffer_string(&ids));
}

static bool is_silent(const char *commands)
{
    commands += strspn(commands, "; \t\n");
    return text_starts_with(commands, "silent") && strchr("; \t\n", commands[strlen("silent")]);
}

void stops_forget_commands(struct dbx *dbx)
{
    ARRAY_FOREACH(commands, &dbx->stop_commands)
        free(commands->text);
    ARRAY_DEINIT(&dbx->stop_commands);
}

/* Returns whether the stop is to be shown: it is, unless every cause has silent commands. */
static bool take_commands(struct dbx *dbx, const struct stop *stop)
{
    bool is_shown = stop->reason != STOP_HANDLER || !stop->causes.count;
    stops_forget_commands(dbx);
    ARRAY_FOREACH(cause, &stop->causes) {
        const char *commands = cause_text(cause, "commands");
        if (commands)
            ARRAY_PUSH(&dbx->stop_commands,
                       (struct stop_commands){cause->handler, string_copy(commands)});
        is_shown |= !commands || !is_silent(commands);
    }
    return is_shown;
}

static void show_end(const struct stop *stop)
{
    RESULT_EVENT("exited");
    fields_of_stop(stop);
    if (stop->reason == STOP_EXITED)
        printf("\nexecution completed, exit code is %d\n", stop->exit_code);
    else
        printf("\nprogram terminated by signal %s (%s)\n", signals_name(stop->signal.si_signo).text,
               signals_cause(&stop->signal));
}

void stops_show(struct dbx *dbx)
{
    const struct stop *stop = session_last_stop(dbx->session);
    if (session_termination_signal(dbx->session) || shell_is_quitting(dbx->shell))
        return;
    if (stop->reason == STOP_INTERRUPTED ||
        (stop->reason == STOP_SIGNAL && stop->signal.si_signo == SIGINT))
        shell_end_loops(dbx->shell);
    json_mode_flush_output(dbx);
    set_fired_handlers(dbx);
    if (!take_commands(dbx, stop))
        set_place_variables(dbx);
    else if (session_current_thread(dbx->session))
        show_thread_stop(dbx, stop);
    else if (stop->reason == STOP_EXITED || stop->reason == STOP_KILLED)
        show_end(stop);
}

/* A command that resumes the target ends the others with an error, and leaves those of the new stop
 * to this loop. So a million hits need no more stack than one. */
static struct error *run_stop_commands(struct dbx *dbx)
{
    struct error *error = NULL;
    dbx->is_in_stop_commands = true;
    while (!error && dbx->stop_commands.count && !shell_is_quitting(dbx->shell)) {
        AUTO_FREE char *commands = dbx->stop_commands.items[0].text;
        RESULT_COMMANDS(RESULT_AS_EVENTS);
        result_number("handler", dbx->stop_commands.items[0].handler);
        ARRAY_REMOVE(&dbx->stop_commands, 0);
        error = shell_run_text(dbx->shell, commands);
        if (dbx->has_resumed)
            error_destroy(TAKE(error));
        dbx->has_resumed = false;
        error = error ?: shell_check_abandoned(dbx->shell);
    }
    dbx->is_in_stop_commands = false;
    stops_forget_commands(dbx);
    return error_prefix(error, "in the commands of a handler");
}

struct error *stops_await(struct dbx *dbx, struct error *outcome, bool shows_instruction)
{
    TRY(outcome);
    family_commands_note_resumption(dbx);
    standard_output_release();
    dbx->shows_instruction = shows_instruction;
    if (dbx->host.wait)
        dbx->host.wait(dbx->host.context);
    else
        session_wait(dbx->session);
    dbx->shows_instruction = false;
    if (!dbx->is_in_stop_commands) {
        struct error *error = run_stop_commands(dbx);
        result_flag("alive", session_pid(dbx->session));
        return error;
    }
    dbx->has_resumed = true;
    results_excuse_error();
    return error_format("the program has been resumed, which ends the commands of a handler");
}

static void name_trace(struct dbx *dbx, const struct stop_cause *cause,
                       const struct frame_info *frame)
{
    fields_of_focus(dbx->session);
    if (frame)
        fields_of_place(frame);
    if (frame && cause_text(cause, "arguments"))
        fields_of_arguments(dbx->session, frame->handle);
    fields_of_cause(cause);
}

static void trace(struct dbx *dbx, const struct stop_cause *cause)
{
    FILE *stream = dbx->trace_file ?: stdout;
    AUTO_BUFFER struct buffer words = {0};
    struct thread_info thread;
    struct frame_info frame;
    bool has_place = find_place(dbx->session, &thread, &frame);
    cause_words_append(&words, cause);
    RESULT_EVENT("trace");
    if (!dbx->trace_file)
        name_trace(dbx, cause, has_place ? &frame : NULL);
    fputs("trace: ", stream);
    show_thread_prefix(dbx->session, &thread, stream);
    terminal_print(stream, "%s", buffer_string(&words));
    if (!has_place || cause_words_name_place(cause)) {
        fputc('\n', stream);
        return;
    }
    fputs(words.size ? " " : "", stream);
    show_place_line(&frame, stream);
    if (stream == stdout)
        show_source_line(dbx, frame.file, frame.line);
}

/* A body that fails stops the program, since a script must not miss the failure. */
static void run_body(struct dbx *dbx, const struct handler_info *handler)
{
    AUTO_FREE char *body =
        string_copy(handler->request->body); /* the body may delete its handler */
    set_place_variables(dbx);
    set_number(dbx, "firedhandlers", handler->id);
    int thread = session_current_thread(dbx->session);
    RESULT_COMMANDS(RESULT_AS_EVENTS);
    result_number("handler", handler->id);
    struct error *error = shell_run_text(dbx->shell, body);
    if (error || shell_is_quitting(dbx->shell))
        session_stop_after_action(dbx->session, thread);
    shell_fail(dbx->shell, error_prefix(error, "in handler %d", handler->id));
}

static void act(struct dbx *dbx, const struct stop_cause *cause)
{
    struct handler_info handler;
    if (!session_handler(dbx->session, cause->handler, &handler))
        return;
    if (handler.request->action == HANDLER_TRACE)
        trace(dbx, cause);
    else
        run_body(dbx, &handler);
}

static void show_launch(struct dbx *dbx, pid_t pid)
{
    AUTO_FREE char *arguments = launch_commands_describe(session_launch(dbx->session));
    RESULT_EVENT("started");
    fields_of_program(dbx->session);
    result_number("pid", pid);
    terminal_print(stdout, "Running: %s%s\n(process id %d)\n",
                   basename(session_program(dbx->session)), arguments, pid);
}

static void show_notice(enum notice_kind kind, const char *text)
{
    if (kind == NOTICE_WARNING) {
        terminal_warning("%s", text);
    } else if (kind == NOTICE_INFORMATION) {
        terminal_note("%s", text);
    } else {
        RESULT_EVENT("notice");
        result_text("text", text);
        terminal_print(stdout, "%s\n", text);
        fflush(stdout);
    }
}

void stops_listen(void *context, const struct session_event *event)
{
    struct dbx *dbx = context;
    if (dbx->host.take_event && dbx->host.take_event(dbx->host.context, event))
        return;
    if (event->kind != SESSION_EVENT_NOTICE) /* The pager must not hold back a running target. */
        standard_output_release();
    /* Text that no event below takes is a notice, and not the result of the running command. */
    RESULT_EVENT("notice");
    switch (event->kind) {
    case SESSION_EVENT_LAUNCHED:
        shell_forbid_repeat(dbx->shell);
        show_launch(dbx, event->pid);
        break;
    case SESSION_EVENT_THREAD_CREATED:
        set_thread(dbx, "newthread", event->thread);
        break;
    case SESSION_EVENT_EXITING:
        set_number(dbx, "exitcode", event->exit_code);
        break;
    case SESSION_EVENT_ACTION:
        act(dbx, event->cause);
        break;
    case SESSION_EVENT_STOPPED:
        stops_show(dbx);
        break;
    case SESSION_EVENT_NOTICE:
        show_notice(event->notice, event->text);
        break;
    default:
        break;
    }
    family_commands_listen(dbx, event);
}

struct error *stops_trace_to(struct dbx *dbx, const char *path)
{
    FILE *file = NULL;
    if (path && !(file = fopen(path, "ae")))
        return error_system(errno, "cannot write to %s", path);
    if (file)
        setvbuf(file, NULL, _IOLBF, 0);
    FILE *earlier = dbx->trace_file;
    dbx->trace_file = file;
    return earlier ? file_close_written(earlier, "the trace file") : NULL;
}
