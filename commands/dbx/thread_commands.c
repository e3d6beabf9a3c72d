#include "commands/dbx/thread_commands.h"

#include "commands/dbx/family_commands.h"
#include "commands/dbx/fields.h"
#include "commands/dbx/id_ranges.h"
#include "commands/dbx/show.h"
#include "commands/shell/terminal.h"
#include "common/os/signal_names.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/process_list.h"
#include "engine/thread_list.h"

#include <ctype.h>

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

/* With a signal, `*signal` is set to its number. */
static const char *state_of(const struct thread_info *thread, const struct stop *stop, int *signal)
{
    enum stop_reason reason = thread->number == stop->thread ? stop->reason : STOP_NONE;
    *signal = reason == STOP_SIGNAL ? stop->signal.si_signo : 0;
    return reason == STOP_SIGNAL                          ? "signal"
           : reason == STOP_HANDLER                       ? "breakpoint"
           : reason == STOP_STEP                          ? "single stepped"
           : thread->activity == THREAD_ENDING            ? "exiting"
           : thread->activity == THREAD_WAITING_IN_KERNEL ? "sleeping"
                                                          : "running";
}

static struct error *show_thread(struct session *session, int number)
{
    const struct stop *stop = session_last_stop(session);
    struct thread_info thread;
    struct thread_details details;
    TRY(session_thread(session, number, &thread));
    TRY(session_thread_details(session, number, &details));
    AUTO_FREE char *name = details.name;
    int signal;
    const char *word = state_of(&thread, stop, &signal);
    AUTO_FREE char *state =
        signal ? string_format("%s %s", word, signals_name(signal).text) : string_copy(word);
    AUTO_FREE char *start = string_format("%s()", details.start_function);
    RESULT_ITEM("threads");
    result_number("thread", number);
    result_number("tid", thread.tid);
    result_text("name", name);
    result_text("state", word);
    if (signal)
        fields_of_signal(signal);
    result_text("function", details.function);
    result_text("start_function", details.start_function);
    result_text("syscall", thread.syscall_name);
    result_flag("current", number == session_current_thread(session));
    result_flag("caused_stop", number == stop->thread);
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
    if (family_commands_has_others(dbx_of(shell)))
        terminal_note(
            "these are the threads of process %d; \"process apply all threads\" lists all",
            session_current_process(session));
    return NULL;
}

struct thread_application {
    ARRAY(int) threads;
    bool is_quiet, shows_errors, hides_errors; /* gdb's -q, -c and -s */
};

/* Threads that start later are left out. */
static struct error *add_threads(struct session *session, const char *word,
                                 struct thread_application *application)
{
    struct id_range range = {1, INT_MAX};
    size_t count = application->threads.count;
    if (strcmp(word, "all") != 0 && !(strchr(word, '-') && id_range_parse(word, &range)))
        return thread_commands_find(session, word, ARRAY_PUSH(&application->threads, 0));
    for (int number = 0; (number = session_thread_after(session, number));)
        if (id_range_holds(range, number))
            ARRAY_PUSH(&application->threads, number);
    return application->threads.count > count ? NULL
                                              : thread_commands_find(session, word, &(int){0});
}

/* Reads the threads and options, and leaves `*text` at the command. */
static struct error *parse_application(struct session *session, const char **text,
                                       struct thread_application *application)
{
    for (;; *text += strcspn(*text, " \t")) {
        *text += strspn(*text, " \t");
        AUTO_FREE char *word = string_copy_part(*text, strcspn(*text, " \t"));
        if (isdigit((unsigned char)*word) || (*word && word[1] == '@') || !strcmp(word, "all"))
            TRY(add_threads(session, word, application));
        else if (strcmp(word, "-q") == 0)
            application->is_quiet = true;
        else if (strcmp(word, "-c") == 0)
            application->shows_errors = true;
        else if (strcmp(word, "-s") == 0)
            application->hides_errors = true;
        else if (strcmp(word, "-ascending") != 0 && strcmp(word, "--") != 0)
            return NULL;
    }
}

/* A command may call a function, during which threads end. */
static struct error *apply_to_thread(struct shell *shell, int number, const char *commands,
                                     const struct thread_application *application)
{
    struct thread_info thread;
    if (error_occurred(session_thread(session_of(shell), number, &thread)))
        return NULL;
    TRY(session_select_thread(session_of(shell), number));
    RESULT_COMMANDS(RESULT_AS_LIST);
    result_number("thread", number);
    if (!application->is_quiet)
        printf("t@%d (l@%d):\n", number, thread.tid);
    AUTO_ERROR struct error *error = shell_run_text(shell, commands);
    if (!application->shows_errors && !application->hides_errors)
        return TAKE(error);
    if (error && application->shows_errors)
        terminal_print(stdout, "%s\n", error->message);
    return shell_check_abandoned(shell);
}

static struct error *apply(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    const char *commands = call->text + strcspn(call->text, " \t");
    struct thread_application application = {0};
    struct thread_info current;
    TRY(session_thread(session, session_current_thread(session), &current));
    result_list("results");
    struct error *error = parse_application(session, &commands, &application);
    if (!error && (!*commands || !application.threads.count))
        error = error_of_kind(ERROR_USAGE, "usage: thread apply all|THREAD... COMMAND");
    ARRAY_FOREACH(number, &application.threads)
        error = error ?: apply_to_thread(shell, *number, commands, &application);
    ARRAY_DEINIT(&application.threads);
    error_destroy(session_select_thread(session, current.number)); /* The thread may have ended. */
    return error;
}

static struct error *apply_in_each_process(struct shell *shell, const struct invocation *call)
{
    AUTO_FREE char *command = string_format("thread %s", call->text);
    return family_commands_apply(dbx_of(shell), command);
}

static struct error *run_thread(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    int number = session_current_thread(session);
    struct thread_info thread;
    struct frame_info frame;
    const char *name = call->argv[1];
    if (call->argc > 2 && text_starts_with("apply", name))
        return strcmp(call->argv[2], "all") == 0 && family_commands_has_others(dbx_of(shell))
                   ? apply_in_each_process(shell, call)
                   : apply(shell, call);
    if (call->argc > 2)
        return command_usage_error(call->command);
    if (call->argc == 2) {
        TRY(family_commands_enter_thread(dbx_of(shell), &name));
        TRY(thread_commands_find(session, name, &number));
    }
    TRY(session_thread(session, number, &thread));
    TRY(session_select_thread(session, number));
    AUTO_ERROR struct error *has_no_frame = session_current_frame(session, &frame);
    if (call->argc == 1 || has_no_frame) {
        fields_of_focus(session);
        printf("current thread: t@%d (l@%d)\n", number, thread.tid);
        return NULL;
    }
    session_focus_on_source(session);
    family_commands_show_prefix(session, stdout);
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
        .arguments = "[t@N | l@N | PROCESS.N]\napply all|THREAD... [-q] [-c | -s] COMMAND",
        .summary = "Make a thread current, or show which one is",
        .help =
            "\"thread apply\" runs a command in each thread in turn; 2-4 names several. -q leaves\n"
            "out the headings. After an error, -c prints it and goes on, and -s just goes on.",
        .example = "thread t@2\nthread apply all where 5",
        .flags = COMMAND_RUNS_COMMAND,
        .run = run_thread,
        .complete = complete_thread,
    },
    {0},
};

static const struct dbx_family family = {.title = "Processes", .order = 26, .commands = commands};
DBX_FAMILY(family);
