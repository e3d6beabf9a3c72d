#include "commands/dbx/thread_commands.h"

#include "commands/dbx/show.h"
#include "commands/shell/terminal.h"
#include "common/os/signal_names.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/thread_list.h"

struct error *thread_commands_find(struct session *session, const char *name, int *number)
{
    bool is_tid = text_starts_with(name, "l@");
    uint64_t typed = 0;
    struct thread_info thread;
    AUTO_ERROR struct error *malformed = units_parse_count(
        name + (is_tid || text_starts_with(name, "t@") ? 2 : 0), 1, INT_MAX, &typed);
    *number = malformed ? 0 : is_tid ? session_thread_by_tid(session, (pid_t)typed) : (int)typed;
    AUTO_ERROR struct error *error = session_thread(session, *number, &thread);
    if (error && error->kind == ERROR_NOT_FOUND)
        return error_of_kind(ERROR_NOT_FOUND, "there is no thread %s; \"threads\" lists them",
                             name);
    return TAKE(error);
}

static char *describe_state(const struct thread_info *thread, const struct stop *stop)
{
    enum stop_reason reason = thread->number == stop->thread ? stop->reason : STOP_NONE;
    if (reason == STOP_SIGNAL)
        return string_format("signal %s", signals_name(stop->signal.si_signo).text);
    return string_copy(reason == STOP_HANDLER                         ? "breakpoint"
                       : reason == STOP_STEP                          ? "single stepped"
                       : thread->activity == THREAD_ENDING            ? "exiting"
                       : thread->activity == THREAD_WAITING_IN_KERNEL ? "sleeping"
                                                                      : "running");
}

static struct error *show_thread(struct session *session, int number)
{
    const struct stop *stop = session_last_stop(session);
    struct thread_info thread;
    struct thread_details details;
    TRY(session_thread(session, number, &thread));
    TRY(session_thread_details(session, number, &details));
    AUTO_FREE char *name = details.name;
    AUTO_FREE char *state = describe_state(&thread, stop);
    AUTO_FREE char *start = string_format("%s()", details.start_function);
    terminal_print(stdout, "%c%c t@%-3d l@%-7d %-20s %-14s in %s()",
                   number == stop->thread ? '*' : ' ',
                   number == session_current_thread(session) ? '>' : ' ', number, thread.tid, start,
                   state, details.function);
    terminal_print(stdout, name ? "  \"%s\"\n" : "\n", name);
    return NULL;
}

static struct error *run_threads(struct shell *shell, UNUSED const struct invocation *call)
{
    struct session *session = session_of(shell);
    int number = session_thread_after(session, 0);
    do /* Without any thread, `number` is 0 and show_thread() gives the error. */
        TRY(show_thread(session, number));
    while ((number = session_thread_after(session, number)));
    return NULL;
}

/* A command may call a function, during which threads start and end. New threads are left out. */
static struct error *apply_to_all(struct shell *shell, const char *commands)
{
    struct session *session = session_of(shell);
    struct thread_info current, thread;
    TRY(session_thread(session, session_current_thread(session), &current));
    int last = 0;
    while (session_thread_after(session, last))
        last = session_thread_after(session, last);
    struct error *error = NULL;
    for (int number = 0;
         !error && (number = session_thread_after(session, number)) && number <= last;) {
        if ((error = session_thread(session, number, &thread)
                         ?: session_select_thread(session, number)))
            break;
        printf("t@%d (l@%d):\n", number, thread.tid);
        error = shell_run_text(shell, commands);
    }
    error_destroy(session_select_thread(session, current.number)); /* The thread may have ended. */
    return error;
}

static struct error *run_thread(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    int number = session_current_thread(session);
    struct thread_info thread;
    struct frame_info frame;
    if (call->argc > 3 && strcmp(call->argv[1], "apply") == 0 &&
        strcmp(call->argv[2], "all") == 0 && strstr(call->text, "all"))
        return apply_to_all(shell, strstr(call->text, "all") + strlen("all"));
    if (call->argc > 2)
        return command_usage_error(call->command);
    if (call->argc == 2)
        TRY(thread_commands_find(session, call->argv[1], &number));
    TRY(session_thread(session, number, &thread));
    TRY(session_select_thread(session, number));
    AUTO_ERROR struct error *has_no_frame = session_current_frame(session, &frame);
    if (call->argc == 1 || has_no_frame) {
        printf("current thread: t@%d (l@%d)\n", number, thread.tid);
        return NULL;
    }
    session_focus_on_source(session);
    printf("t@%d (l@%d) stopped ", number, thread.tid);
    show_place(dbx_of(shell), &frame);
    return NULL;
}

static void complete_thread(struct shell *shell, struct completion *completion)
{
    for (int number = 0; (number = session_thread_after(session_of(shell), number));) {
        AUTO_FREE char *name = string_format("t@%d", number);
        completion_offer(completion, name);
    }
}

static const struct command commands[] = {
    {
        .name = "threads",
        .synonyms = "lwps",
        .summary = "List the threads",
        .help =
            "Each line has the thread, the kernel's ID for it, the function that it started in,\n"
            "its state, where it is and its name. * marks the thread that caused the stop,\n"
            "and > the current one.",
        .example = "threads",
        .flags = COMMAND_REDIRECTS | COMMAND_NO_ARGUMENTS,
        .run = run_threads,
    },
    {
        .name = "thread",
        .synonyms = "lwp",
        .arguments = "[t@N | l@N]\napply all COMMAND",
        .summary = "Make a thread current, or show which one is",
        .help = "\"thread apply all\" runs a command in each thread in turn.",
        .example = "thread t@2\nthread apply all where 5",
        .flags = COMMAND_RUNS_COMMAND,
        .run = run_thread,
        .complete = complete_thread,
    },
    {0},
};

static const struct dbx_family family = {.title = "Processes", .order = 26, .commands = commands};
DBX_FAMILY(family);
