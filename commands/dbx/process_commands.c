/* debug, attach, detach and kill. */
#include "commands/dbx/dbx.h"
#include "commands/dbx/default_handlers.h"
#include "commands/dbx/family_commands.h"
#include "commands/dbx/fields.h"
#include "commands/dbx/launch_commands.h"
#include "commands/dbx/stops.h"
#include "commands/shell/terminal.h"
#include "common/os/candidates.h"
#include "common/os/procfs.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/process_list.h"

#include <unistd.h>

static struct error *find_by_name(const char *name, pid_t *pid)
{
    CLEANUP(candidates_deinit) candidate_array found = {0};
    candidates_find(name, &found);
    if (found.count == 0)
        return error_of_kind(ERROR_NOT_FOUND,
                             "no process is named \"%s\"; give its name or its process ID", name);
    *pid = found.items[0].pid;
    if (found.count == 1)
        return NULL;
    ARRAY_FOREACH(candidate, &found) {
        RESULT_ITEM("candidates");
        result_number("pid", candidate->pid);
        result_text("title", candidate->command_line);
        terminal_print(stdout, "%8d  %s\n", candidate->pid, candidate->command_line);
    }
    return error_format("%zu processes are named \"%s\"; attach to one by its ID", found.count,
                        name);
}

static void announce_attach(const struct dbx *dbx, pid_t pid)
{
    RESULT_EVENT("attached");
    result_text("program", session_program(dbx->session));
    result_number("pid", pid);
    printf("Attached to process %d\n", pid);
}

static struct error *attach(struct dbx *dbx, const char *program, const char *process)
{
    uint64_t number = 0;
    pid_t pid = 0;
    if (text_is_number(process)) {
        TRY(error_prefix(units_parse_count(process, 1, INT_MAX, &number), "the process ID"));
        pid = (pid_t)number;
    } else {
        TRY(find_by_name(process, &pid));
    }
    TRY(session_attach(dbx->session, program, pid));
    announce_attach(dbx, pid);
    default_handlers_add(dbx);
    stops_show(dbx);
    return NULL;
}

static struct error *run_attach(struct shell *shell, const struct invocation *call)
{
    if (call->argc > 3)
        return command_usage_error(call->command);
    const char *program = call->argc == 3 && strcmp(call->argv[1], "-") != 0 ? call->argv[1] : NULL;
    return attach(dbx_of(shell), program, call->argv[call->argc - 1]);
}

static void announce_program(const struct dbx *dbx, const char *core)
{
    RESULT_EVENT("loaded");
    result_text("program", session_program(dbx->session));
    result_text("core", core);
    if (!dbx->quiet)
        terminal_print(stdout, "Reading %s\n", basename(session_program(dbx->session)));
}

static struct error *show_program(struct dbx *dbx)
{
    const char *program = session_program(dbx->session);
    if (!program)
        return error_of_kind(ERROR_STATE, "no program is loaded; use \"debug PROGRAM\"");
    AUTO_FREE char *arguments = launch_commands_describe(session_launch(dbx->session));
    fields_of_program(dbx->session);
    fields_of_focus(dbx->session);
    terminal_print(stdout, "Debugging: %s%s\n", program, arguments);
    if (session_pid(dbx->session))
        printf("(process id %d)\n", session_pid(dbx->session));
    return NULL;
}

static struct error *run_debug(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    if (call->argc == 1)
        return show_program(dbx);
    const char *program = strcmp(call->argv[1], "-") == 0 ? NULL : call->argv[1];
    const char *subject = call->argv[2];
    if (call->argc > 3 || (!program && !subject))
        return command_usage_error(call->command);
    if (!subject) {
        if (text_is_number(program) && access(program, F_OK) != 0)
            return error_of_kind(ERROR_NOT_FOUND,
                                 "there is no program %s; for a process, put - before its ID",
                                 program);
        TRY(session_load(dbx->session, program));
        announce_program(dbx, NULL);
        default_handlers_add(dbx);
        return NULL;
    }
    if (text_is_number(subject))
        return attach(dbx, program, subject);
    struct error *error = session_load_core(dbx->session, program, subject);
    if (error && program)
        return error_prefix(error, "the second name must be a core file (the program's arguments "
                                   "go to \"run\")");
    TRY(error);
    announce_program(dbx, subject);
    stops_show(dbx);
    return NULL;
}

/* The IDs of the processes that the arguments name, or without any of all. gdb puts "inferiors"
 * before them. */
static struct error *find_processes(struct session *session, const struct invocation *call,
                                    pid_array *pids)
{
    int first = 1 + (call->argc > 2 && text_starts_with("inferiors", call->argv[1])), number = 0;
    for (int index = first; index < call->argc; index++) {
        TRY(family_commands_find(session, call->argv[index], &number));
        ARRAY_PUSH(pids, session_process_pid(session, number));
    }
    while (call->argc == 1 && (number = session_process_after(session, number))) {
        ARRAY_PUSH(pids, session_process_pid(session, number));
        if (!session_has_family(session)) /* A child that waits at its fork runs free. */
            break;
    }
    return NULL;
}

/* kill, and with `data` detach. */
static struct error *run_release(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    struct session *session = dbx->session;
    bool detaches = call->command->data != NULL;
    int current = session_current_process(session);
    AUTO_ARRAY pid_array pids = {0};
    TRY(find_processes(session, call, &pids));
    if (call->argc == 1)
        TRY(detaches ? session_detach(session) : session_kill(session));
    if (call->argc == 1 && detaches && session_last_stop(session)->reason != STOP_DETACHED) {
        stops_show(dbx);
        return NULL;
    }
    ARRAY_FOREACH(pid, &pids) {
        int number = session_process_by_pid(session, *pid);
        if (number)
            TRY(detaches ? session_detach_process(session, number)
                         : session_kill_process(session, number));
        if (!number && call->argc > 1)
            continue;
        result_list("pids");
        result_number("pids", *pid);
        printf("%s process %d\n", detaches ? "Detached from" : "Killed", *pid);
    }
    family_commands_set_variables(dbx);
    if (session_pid(session) && session_current_process(session) != current)
        return shell_run_text(shell, "process");
    return NULL;
}

static const struct command commands[] = {
    {
        .name = "debug",
        .arguments = "[PROGRAM [PID | CORE]]\n- PID | CORE",
        .summary = "Load a program, a process or a core file, or show which is loaded",
        .help = "Loading another program deletes the handlers, except those made with -perm.",
        .example = "debug ./server\ndebug - core",
        .flags = COMMAND_ENDS_RUN,
        .run = run_debug,
        .complete = completion_files,
    },
    {
        .name = "attach",
        .arguments = "[PROGRAM] PID\nNAME",
        .summary = "Stop a running process and debug it",
        .help = "If several processes have the name, they are listed. Quitting detaches.",
        .example = "attach 4711\nattach nginx",
        .flags = COMMAND_ENDS_RUN | COMMAND_NEEDS_ARGUMENTS,
        .run = run_attach,
    },
    {
        .name = "detach",
        .arguments = "[PROCESS...]",
        .summary = "Let every process, or those named, run on without the debugger",
        .example = "detach\ndetach 2",
        .data = "detaches",
        .flags = COMMAND_ENDS_RUN,
        .run = run_release,
        .complete = family_commands_complete,
    },
    {
        .name = "kill",
        .arguments = "[PROCESS...]",
        .summary = "End every process, or those named; the program and the handlers stay",
        .example = "kill\nkill 2 3",
        .flags = COMMAND_ENDS_RUN,
        .run = run_release,
        .complete = family_commands_complete,
    },
    {0},
};

static const struct dbx_family family = {.title = "Processes", .order = 25, .commands = commands};
DBX_FAMILY(family);
