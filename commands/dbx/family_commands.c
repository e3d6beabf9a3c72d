#include "commands/dbx/family_commands.h"

#include "commands/dbx/fields.h"
#include "commands/dbx/show.h"
#include "commands/dbx/thread_commands.h"
#include "commands/shell/terminal.h"
#include "common/os/signal_names.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/handlers.h"
#include "engine/process_list.h"
#include "engine/running.h"
#include "engine/step_control.h"
#include "engine/thread_list.h"

#define HOW_TO_FOLLOW "\"dbxenv follow_fork_mode both\""

enum { MOST_DEATHS_SHOWN = 20 };

struct family_notes {
    bool is_applying; /* a command is being run in each process */

    /* What the user has been told of children that run free. */
    bool has_advised;           /* once in a session */
    bool has_forks, has_spawns; /* in this run */
    unsigned death_count;
};

static const struct dbx_family family;

struct error *family_commands_find(struct session *session, const char *name, int *number)
{
    uint64_t typed = 0;
    struct process_info process = {0};
    error_destroy(
        units_parse_count(name + (text_starts_with(name, "p@") ? 2 : 0), 1, INT_MAX, &typed));
    *number = session_process_pid(session, (int)typed)
                  ? (int)typed
                  : session_process_by_pid(session, (pid_t)typed);
    AUTO_ERROR struct error *error = session_process(session, *number, &process);
    free(process.title);
    if (error && error->kind == ERROR_NOT_FOUND)
        return error_of_kind(ERROR_NOT_FOUND, "there is no process %s; \"processes\" lists them",
                             name);
    return TAKE(error);
}

void family_commands_complete(struct shell *shell, struct completion *completion)
{
    for (int number = 0; (number = session_process_after(session_of(shell), number));) {
        AUTO_FREE char *name = string_format("%d", number);
        completion_offer(completion, name);
    }
}

static void show_name(FILE *stream, int number, pid_t pid)
{
    fprintf(stream, "process %d (pid %d)", number, pid);
}

void family_commands_show_prefix(struct session *session, FILE *stream)
{
    if (!session_has_family(session))
        return;
    show_name(stream, session_current_process(session), session_pid(session));
    fputc(' ', stream);
}

void family_commands_set_variables(struct dbx *dbx)
{
    if (!session_pid(dbx->session))
        return;
    AUTO_FREE char *pid = string_format("%d", session_pid(dbx->session));
    AUTO_FREE char *number = string_format("%d", session_current_process(dbx->session));
    shell_set_variable(dbx->shell, "pid", pid);
    shell_set_variable(dbx->shell, "process", number);
}

static char *describe_state(const struct process_info *process)
{
    static const char *const states[] = {[PROCESS_HELD] = "held",
                                         [PROCESS_CAUSED_STOP] = "stopped",
                                         [PROCESS_HAS_STOP_DUE] = "stop pending",
                                         [PROCESS_ENDING] = "exiting",
                                         [PROCESS_NEWBORN] = "just forked"};
    return process->signal ? string_format("signal %s", signals_name(process->signal).text)
                           : string_copy(states[process->activity]);
}

static void name_process(struct session *session, const struct process_info *process)
{
    static const char *const states[] = {[PROCESS_HELD] = "held",
                                         [PROCESS_CAUSED_STOP] = "stopped",
                                         [PROCESS_HAS_STOP_DUE] = "stop_pending",
                                         [PROCESS_ENDING] = "exiting",
                                         [PROCESS_NEWBORN] = "just_forked"};
    result_number("process", process->number);
    result_number("pid", process->pid);
    if (process->parent)
        result_number("parent", process->parent);
    result_text("state", states[process->activity]);
    if (process->signal)
        fields_of_signal(process->signal);
    result_text("function", process->function);
    result_text("title", process->title);
    result_count("thread_count", process->thread_count);
    result_flag("current", process->number == session_current_process(session));
}

static struct error *show_process(struct session *session, int number)
{
    struct process_info process;
    TRY(session_process(session, number, &process));
    AUTO_FREE char *title = process.title;
    AUTO_FREE char *state = describe_state(&process);
    AUTO_FREE char *parent = process.parent ? string_format("%d", process.parent) : NULL;
    AUTO_FREE char *place = process.function ? string_format("in %s()", process.function) : NULL;
    RESULT_ITEM("processes");
    name_process(session, &process);
    terminal_print(stdout, "%c%c %-3d pid %-7d parent %-3s %-13s %-32s \"%s\"",
                   process.activity == PROCESS_CAUSED_STOP ? '*' : ' ',
                   number == session_current_process(session) ? '>' : ' ', number, process.pid,
                   parent ?: "-", state, place ?: "", title);
    if (process.thread_count > 1)
        printf("  %zu threads", process.thread_count);
    putchar('\n');
    return NULL;
}

static struct error *run_processes(struct shell *shell, UNUSED const struct invocation *call)
{
    struct session *session = session_of(shell);
    int number = session_process_after(session, 0);
    do /* Without any process, `number` is 0 and show_process() gives the error. */
        TRY(show_process(session, number));
    while ((number = session_process_after(session, number)));
    return NULL;
}

static struct error *select_process(struct dbx *dbx, int number)
{
    TRY(session_select_process(dbx->session, number));
    family_commands_set_variables(dbx);
    return NULL;
}

bool family_commands_has_others(struct dbx *dbx)
{
    const struct family_notes *state = dbx_state(dbx, &family);
    return !state->is_applying && session_has_family(dbx->session) &&
           session_process_after(dbx->session, session_process_after(dbx->session, 0));
}

struct error *family_commands_enter_thread(struct dbx *dbx, const char **name)
{
    const char *dot = strchr(*name, '.');
    uint64_t tid = 0;
    int number = 0;
    if (dot && dot > *name) {
        AUTO_FREE char *process = string_copy_part(*name, dot - *name);
        TRY(family_commands_find(dbx->session, process, &number));
        *name = dot + 1;
    } else if (text_starts_with(*name, "l@") &&
               !error_occurred(units_parse_count(*name + 2, 1, INT_MAX, &tid))) {
        number = session_process_by_pid(dbx->session, (pid_t)tid);
    }
    int current = session_current_process(dbx->session);
    if (!number || number == current)
        return NULL;
    TRY(select_process(dbx, number));
    struct error *error = thread_commands_find(dbx->session, *name, &(int){0});
    if (error)
        error_destroy(select_process(dbx, current));
    return error;
}

/* Processes that join meanwhile, and those that cannot be current, are left out. */
struct error *family_commands_apply(struct dbx *dbx, const char *commands)
{
    struct session *session = dbx->session;
    int current = session_current_process(session), last = 0;
    TRY(select_process(dbx, current));
    while (session_process_after(session, last))
        last = session_process_after(session, last);
    struct family_notes *state = dbx_state(dbx, &family);
    bool was_applying = state->is_applying;
    struct error *error = NULL;
    result_list("results");
    state->is_applying = true;
    for (int number = 0;
         !error && (number = session_process_after(session, number)) && number <= last;) {
        struct process_info process = {0};
        error = session_process(session, number, &process);
        free(process.title);
        if (error || process.activity == PROCESS_NEWBORN ||
            error_occurred(select_process(dbx, number)))
            continue;
        RESULT_COMMANDS(RESULT_AS_LIST);
        result_number("process", number);
        show_name(stdout, number, process.pid);
        printf(":\n");
        error = shell_run_text(dbx->shell, commands);
    }
    state->is_applying = was_applying;
    error_destroy(select_process(dbx, current)); /* The process may have ended. */
    return error;
}

static struct error *run_process(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    struct session *session = dbx->session;
    int number = session_current_process(session);
    struct frame_info frame;
    struct thread_info thread;
    if (call->argc > 3 && strcmp(call->argv[1], "apply") == 0 &&
        strcmp(call->argv[2], "all") == 0 && strstr(call->text, "all"))
        return family_commands_apply(dbx, strstr(call->text, "all") + strlen("all"));
    if (call->argc > 2)
        return command_usage_error(call->command);
    if (call->argc == 1) {
        if (!number)
            return session_select_process(session, number); /* It says why there is none. */
        fields_of_focus(session);
        printf("current process: %d (pid %d)\n", number, session_pid(session));
        return NULL;
    }
    TRY(family_commands_find(session, call->argv[1], &number));
    TRY(select_process(dbx, number));
    TRY(session_thread(session, session_current_thread(session), &thread));
    TRY(session_current_frame(session, &frame));
    session_name_wait(session, &frame);
    show_name(stdout, number, session_pid(session));
    if (session_is_threaded(session))
        printf(" t@%d (l@%d)", thread.number, thread.tid);
    printf(" stopped ");
    show_place(dbx, &frame);
    return NULL;
}

/* The first enabled handler on a place in the code, or 0. With `is_idle`, it must not have counted
 * an event, which a handler with a limit cannot show. */
static int find_breakpoint(struct session *session, bool is_idle, bool must_be_pending)
{
    struct handler_info handler;
    struct missing_place missing;
    for (int id = 0; session_handler(session, id = session_handler_after(session, id), &handler);) {
        const struct handler_request *request = handler.request;
        const char *kind = request->event.kind;
        bool has_place =
            text_starts_with(kind, "in") || strcmp(kind, "at") == 0 || strcmp(kind, "returns") == 0;
        if (has_place && !request->is_disabled && !request->is_unlisted &&
            !(is_idle && (handler.count || request->limit)) &&
            (!must_be_pending || session_handler_is_pending(session, id, &missing)))
            return id;
    }
    return 0;
}

void family_commands_note_resumption(struct dbx *dbx)
{
    struct family_notes *state = dbx_state(dbx, &family);
    if (state->has_advised || !state->has_forks || !terminal_is_screen(stderr) ||
        !find_breakpoint(dbx->session, false, false))
        return;
    state->has_advised = true;
    terminal_note("the program's children run free, with no breakpoints in them; " HOW_TO_FOLLOW
                  " debugs them too");
}

/* A spawned child runs another program, in which only a pending breakpoint is likely to be. */
static void advise_at_end(struct dbx *dbx, const struct stop *stop)
{
    struct family_notes *state = dbx_state(dbx, &family);
    bool has_given_up = stop->reason == STOP_EXITED || stop->reason == STOP_KILLED ||
                        stop->reason == STOP_INTERRUPTED || stop->signal.si_signo == SIGINT;
    if (!has_given_up || state->has_advised || !(state->has_forks || state->has_spawns))
        return;
    int id = find_breakpoint(dbx->session, true, !state->has_forks);
    state->has_advised = id != 0;
    if (id)
        terminal_note("handler %d has not fired, but it is not set in the program's children, "
                      "which run free; " HOW_TO_FOLLOW " debugs them too",
                      id);
}

static void announce_death(const struct session_event *event)
{
    RESULT_EVENT("child_killed");
    result_number("pid", event->pid);
    fields_of_signal(event->signal);
}

static void name_event_process(const struct session_event *event)
{
    result_number("process", event->process);
    result_number("pid", event->pid);
}

static void show_death(struct dbx *dbx, const struct session_event *event)
{
    struct family_notes *state = dbx_state(dbx, &family);
    unsigned earlier = state->death_count++;
    if (earlier > MOST_DEATHS_SHOWN)
        return;
    announce_death(event);
    terminal_warning("child process %d, which is not debugged, was terminated by signal %s%s",
                     event->pid, signals_name(event->signal).text,
                     earlier == 0 && !dbx_setting_is(dbx, "follow_fork_mode", "both")
                         ? "; " HOW_TO_FOLLOW " debugs children too"
                     : earlier == MOST_DEATHS_SHOWN ? "; no more are reported in this run"
                                                    : "");
}

/* The end of the run is shown as a stop, and a command that ends or detaches says so itself. */
static void show_end(struct dbx *dbx, const struct session_event *event)
{
    const struct stop *how = event->stop;
    bool is_last = session_process_after(dbx->session, 0) == 0;
    if (!session_has_family(dbx->session) || (is_last && event->process == 1) ||
        session_state(dbx->session) != SESSION_RUNNING || how->reason == STOP_DETACHED ||
        (how->reason != STOP_KILLED && !dbx_setting_is_on(dbx, "output_process_events")))
        return;
    RESULT_EVENT("process_exited");
    name_event_process(event);
    fields_of_stop(how);
    show_name(stdout, event->process, event->pid);
    if (how->reason == STOP_EXITED)
        printf(" exited with code %d\n", how->exit_code);
    else
        printf(" terminated by signal %s (%s)\n", signals_name(how->signal.si_signo).text,
               signals_cause(&how->signal));
}

static void show_arrival(struct dbx *dbx, const struct session_event *event)
{
    if (!session_has_family(dbx->session) || !dbx_setting_is_on(dbx, "output_process_events"))
        return;
    RESULT_EVENT(event->kind == SESSION_EVENT_PROCESS_EXECUTED ? "process_executed"
                 : event->kind == SESSION_EVENT_PROCESS_FORKED ? "process_forked"
                                                               : "process_attached");
    name_event_process(event);
    if (event->kind == SESSION_EVENT_PROCESS_EXECUTED)
        result_text("program", event->text);
    else
        result_number("parent", event->parent);
    show_name(stdout, event->process, event->pid);
    if (event->kind == SESSION_EVENT_PROCESS_EXECUTED)
        terminal_print(stdout, " executes %s\n", event->text);
    else if (event->kind == SESSION_EVENT_PROCESS_FORKED)
        printf(" is forked by process %d\n", event->parent);
    else
        printf(" is attached too, as a child of process %d\n", event->parent);
}

void family_commands_listen(struct dbx *dbx, const struct session_event *event)
{
    struct family_notes *state = dbx_state(dbx, &family);
    switch (event->kind) {
    case SESSION_EVENT_LAUNCHED:
    case SESSION_EVENT_ATTACHED:
        *state =
            (struct family_notes){.is_applying = state->is_applying,
                                  .has_advised = state->has_advised,
                                  .has_forks = dbx_setting_is(dbx, "follow_fork_mode", "parent") &&
                                               session_has_free_children(dbx->session)};
        family_commands_set_variables(dbx);
        break;
    case SESSION_EVENT_PROCESS_ATTACHED:
        state->has_forks = false;
        /* fall through */
    case SESSION_EVENT_PROCESS_FORKED:
    case SESSION_EVENT_PROCESS_EXECUTED:
        show_arrival(dbx, event);
        break;
    case SESSION_EVENT_PROCESS_LEFT:
        show_end(dbx, event);
        break;
    case SESSION_EVENT_CHILD_LET_GO:
        state->has_forks = true;
        family_commands_note_resumption(dbx);
        break;
    case SESSION_EVENT_SPAWN_LET_GO:
        state->has_spawns = true;
        break;
    case SESSION_EVENT_CHILD_KILLED:
        show_death(dbx, event);
        break;
    case SESSION_EVENT_STOPPED:
        advise_at_end(dbx, event->stop);
        break;
    default:
        break;
    }
}

static void set_fork_mode(struct dbx *dbx, const char *value)
{
    session_follow_forks(dbx->session, strcmp(value, "both") == 0    ? FORK_BOTH
                                       : strcmp(value, "child") == 0 ? FORK_CHILD
                                                                     : FORK_PARENT);
}

static const struct command commands[] = {
    {
        .name = "processes",
        .summary = "List the processes that are being debugged",
        .help = "There are several after \"dbxenv follow_fork_mode both\". Each line has the\n"
                "number, the process ID, the parent, the state, the place and the command line.\n"
                "* marks the process that caused the stop, and > the current one.",
        .example = "processes",
        .flags = COMMAND_REDIRECTS | COMMAND_NO_ARGUMENTS,
        .run = run_processes,
    },
    {
        .name = "process",
        .synonyms = "inferior",
        .arguments = "[NUMBER | PID]\napply all COMMAND",
        .summary = "Make a process current, or show which one is",
        .help = "\"process apply all\" runs a command in each process in turn. At \"stop fork\",\n"
                "choosing the child debugs it as well as its parent.",
        .example = "process 2\nprocess apply all where 5",
        .flags = COMMAND_RUNS_COMMAND,
        .run = run_process,
        .complete = family_commands_complete,
    },
    {0},
};

static const struct dbx_setting settings[] = {
    {"follow_fork_mode", "parent", "parent|child|both", "Which process is debugged after a fork",
     set_fork_mode},
    {"output_process_events", "on", "on|off",
     "Whether each fork, exec and exit is shown when several processes are debugged", NULL},
    {0},
};

static const struct dbx_family family = {.title = "Processes",
                                         .order = 27,
                                         .commands = commands,
                                         .settings = settings,
                                         .state_size = sizeof(struct family_notes)};
DBX_FAMILY(family);
