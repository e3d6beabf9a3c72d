/* Listing and choosing threads. */
#include "commands/dbx/threads.h"

#include "commands/dbx/show.h"
#include "commands/shell/terminal.h"
#include "common/os/procfs.h"
#include "common/text.h"
#include "common/units.h"
#include "debugger/process/signals.h"
#include "debugger/process/syscall.h"

static struct error *require_threads(const struct session *session)
{
    if (!debugger_thread(session->debugger))
        return error_format("the program is not running; use \"run\"");
    return NULL;
}

struct error *threads_find(struct session *session, const char *name, struct thread **result)
{
    TRY(require_threads(session));
    const struct process *process = debugger_process(session->debugger);
    bool is_tid = text_starts_with(name, "l@");
    uint64_t number = 0;
    AUTO_ERROR struct error *error = units_parse_count(
        name + (is_tid || text_starts_with(name, "t@") ? 2 : 0), 1, INT_MAX, &number);
    *result = error    ? NULL
              : is_tid ? process_thread_by_tid(process, (pid_t)number)
                       : process_thread_by_number(process, (int)number);
    return *result ? NULL : error_format("there is no thread %s; \"threads\" lists them", name);
}

static char *describe_state(struct thread *thread, const struct stop *stop)
{
    if (thread == stop->thread && stop->reason == STOP_SIGNAL)
        return string_format("signal %s", signals_name(stop->signal.si_signo).text);
    if (thread == stop->thread && stop->reason == STOP_HANDLER)
        return string_copy("breakpoint");
    if (thread == stop->thread && stop->reason == STOP_STEP)
        return string_copy("single stepped");
    if (thread->halt == HALT_EXIT)
        return string_copy("exiting");
    return string_copy(syscall_will_restart(thread) ? "sleeping" : "running");
}

/* The outermost function that is not the C library's or the start-up code. */
static const char *start_function(struct stack *stack)
{
    enum { MOST_FRAMES = 10000 };
    const char *name = "??";
    const struct frame *frame;
    for (size_t index = 0; index < MOST_FRAMES && (frame = stack_frame(stack, index)); index++)
        if (frame->module && !module_is_c_library(frame->module) && !frame_is_hidden(frame) &&
            strcmp(frame_function_name(frame), "_start") != 0)
            name = frame_function_name(frame);
    return name;
}

static void show_thread(const struct debugger *debugger, struct thread *thread)
{
    const struct stop *stop = debugger_last_stop(debugger);
    bool is_current = thread == debugger_thread(debugger);
    struct stack *stack = stack_create(thread, is_current ? stop->hidden_inline_frames : 0);
    const struct frame *frame = frame_skip_hidden(stack_frame(stack, 0));
    AUTO_FREE char *state = describe_state(thread, stop);
    AUTO_FREE char *start = string_format("%s()", start_function(stack));
    terminal_print(stdout, "%c%c t@%-3d l@%-7d %-20s %-14s in %s()",
                   thread == stop->thread ? '*' : ' ', is_current ? '>' : ' ', thread->number,
                   thread->tid, start, state, frame ? frame_function_name(frame) : "??");
    AUTO_FREE char *name =
        debugger_is_live(debugger) ? procfs_status_field(thread->tid, "Name") : NULL;
    terminal_print(stdout, name ? "  \"%s\"\n" : "\n", name);
    stack_destroy(stack);
}

static struct error *run_threads(struct shell *shell, UNUSED const struct invocation *call)
{
    struct session *session = session_of(shell);
    TRY(require_threads(session));
    const struct process *process = debugger_process(session->debugger);
    for (size_t index = 0; index < process->thread_count; index++)
        show_thread(session->debugger, process->threads[index]);
    return NULL;
}

/* By number, since a command may make a call, during which threads come and go. */
static struct error *apply_to_all(struct shell *shell, const char *commands)
{
    struct debugger *debugger = session_of(shell)->debugger;
    TRY(require_threads(session_of(shell)));
    int current = debugger_thread(debugger)->number;
    int last = debugger_process(debugger)->last_thread_number;
    struct error *error = NULL;
    for (int number = 1; !error && number <= last; number++) {
        struct thread *thread = process_thread_by_number(debugger_process(debugger), number);
        if (!thread)
            continue;
        debugger_select_thread(debugger, thread);
        printf("t@%d (l@%d):\n", thread->number, thread->tid);
        error = shell_run_text(shell, commands);
    }
    struct thread *thread = process_thread_by_number(debugger_process(debugger), current);
    if (thread)
        debugger_select_thread(debugger, thread);
    return error;
}

static struct error *run_thread(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    struct thread *thread = debugger_thread(session->debugger);
    if (call->argc > 3 && strcmp(call->argv[1], "apply") == 0 &&
        strcmp(call->argv[2], "all") == 0 && strstr(call->text, "all"))
        return apply_to_all(shell, strstr(call->text, "all") + strlen("all"));
    if (call->argc > 2)
        return command_usage_error(call->command);
    TRY(call->argc == 2 ? threads_find(session, call->argv[1], &thread) : require_threads(session));
    debugger_select_thread(session->debugger, thread);
    thread = debugger_thread(session->debugger);
    const struct frame *frame = visit_frame(session);
    if (call->argc == 1 || !frame) {
        printf("current thread: t@%d (l@%d)\n", thread->number, thread->tid);
        return NULL;
    }
    printf("t@%d (l@%d) stopped ", thread->number, thread->tid);
    show_place(session, frame);
    return NULL;
}

static void complete_thread(struct shell *shell, struct completion *completion)
{
    const struct process *process = debugger_process(session_of(shell)->debugger);
    for (size_t index = 0; process && index < process->thread_count; index++) {
        AUTO_FREE char *name = string_format("t@%d", process->threads[index]->number);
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
        .run = run_thread,
        .complete = complete_thread,
    },
    {0},
};

static const struct session_family family = {
    .title = "Processes", .order = 26, .commands = commands};
SESSION_FAMILY(family);
